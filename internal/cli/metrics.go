package cli

import (
	"compress/gzip"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"golang.org/x/sync/semaphore"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

const mostScrapes = 10

// Families yields the metrics of one scrape. A family need only stay valid until the next is asked for.
type Families = iter.Seq[*dto.MetricFamily]

// A metricsHandler answers as promhttp's does, but writes each family before it asks for the next.
// promhttp wants them all at once, at about 200 bytes a series for each scrape that is open.
type metricsHandler struct {
	registry prometheus.Gatherer
	more     []Families
	scrapes  *semaphore.Weighted
}

func newMetricsHandler(registry prometheus.Gatherer, more []Families) metricsHandler {
	return metricsHandler{registry: registry, more: more, scrapes: semaphore.NewWeighted(mostScrapes)}
}

func (h metricsHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !h.scrapes.TryAcquire(1) {
		http.Error(w, fmt.Sprintf("Limit of concurrent requests reached (%d), try again later.", mostScrapes), http.StatusServiceUnavailable)
		return
	}
	defer h.scrapes.Release(1)
	registered, err := h.registry.Gather()
	if err != nil {
		http.Error(w, "An error has occurred while serving metrics:\n\n"+err.Error(), http.StatusInternalServerError)
		return
	}

	cleanLabels(registered)

	format := expfmt.NegotiateAccept(r.Header, expfmt.DefaultAcceptedFormats()...)
	w.Header().Set("Content-Type", string(format))
	w.Header().Add("Vary", "Accept")
	w.Header().Add("Vary", "Accept-Encoding")
	var body io.Writer = w
	if qualityOf("gzip", r.Header) > qualityOf("identity", r.Header) {
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		defer zipped.Close()
		body = zipped
	}

	// No name of ours needs escaping, and looking for one would copy each family.
	encoder := expfmt.NewEncoder(body, format.WithEscapingScheme(model.NoEscaping))
	names := r.URL.Query()["name[]"]
	for _, families := range append([]Families{slices.Values(registered)}, h.more...) {
		for family := range families {
			if len(names) > 0 && !slices.Contains(names, family.GetName()) {
				continue
			}
			if err := encoder.Encode(family); err != nil {
				return // the client has gone
			}
		}
	}
}

// cleanLabels leaves each pair as it is, since a collector goes on using it.
func cleanLabels(families []*dto.MetricFamily) {
	for _, family := range families {
		for _, metric := range family.Metric {
			pairs := make([]*dto.LabelPair, len(metric.Label))
			for i, pair := range metric.Label {
				pairs[i] = &dto.LabelPair{Name: pair.Name, Value: new(untrusted.PublicLine(pair.GetValue()))}
			}
			metric.Label = pairs
		}
	}
}

// qualityOf says how much a client wants an encoding, from 0 to 1.
func qualityOf(encoding string, header http.Header) (best float64) {
	for entry := range strings.SplitSeq(strings.Join(header.Values("Accept-Encoding"), ","), ",") {
		name, weight, isWeighted := strings.Cut(strings.ReplaceAll(entry, " ", ""), ";q=")
		if name != encoding && name != "*" {
			continue
		}
		quality := 1.0
		if isWeighted {
			quality, _ = strconv.ParseFloat(weight, 64) // 0 if it is no number
		}
		best = max(best, quality)
	}
	return best
}
