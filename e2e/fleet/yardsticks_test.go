package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

func serveCollector(collect prometheus.CollectorFunc) (http.Handler, error) {
	registry := prometheus.NewRegistry()
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), registry.Register(unchecked{collect})
}

// unchecked keeps the registry from collecting once to learn the descriptions.
type unchecked struct{ prometheus.CollectorFunc }

func (unchecked) Describe(chan<- *prometheus.Desc) {}

type baselineTable struct {
	Consumers map[string][]struct {
		ServerName, ConsumerState string
		LastConsumedTimestamp     int64
		PartitionOffsetInfo       struct{ CurrentOffsetsMap, LatestUpstreamOffsetMap, AvailabilityLagMsMap map[string]string }
	} `json:"_segmentToConsumingInfoMap"`
	Ideal     map[string]map[string]string `json:"REALTIME"`
	PauseFlag bool
}

// newBaseline is the plain way to watch Pinot: three reads of every table at each scrape, with encoding/json.
// It judges nothing and exports one series a table, so that its CPU time is that of polling alone.
func newBaseline(controller string) (http.Handler, error) {
	desc := prometheus.NewDesc("consuming_segments", "Segments that servers report.", []string{"table"}, nil)
	fetch := func(path string, into any) error {
		resp, err := http.Get(controller + path)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		if err != nil || resp.StatusCode != http.StatusOK {
			return errors.Join(err, fmt.Errorf("GET %s: %s", path, resp.Status))
		}
		return json.Unmarshal(body, into)
	}
	return serveCollector(func(ch chan<- prometheus.Metric) {
		var list struct{ Tables []string }
		err := fetch("/tables?type=realtime", &list)
		// The consumers are kept to the end, as their series would be. With a tiny heap, Go would collect garbage all the time.
		tables := make([]baselineTable, len(list.Tables))
		for i, name := range list.Tables {
			for _, route := range []string{"/consumingSegmentsInfo", "/idealstate?tableType=realtime", "/pauseStatus"} {
				err = errors.Join(err, fetch("/tables/"+strings.TrimSuffix(name, "_REALTIME")+route, &tables[i]))
			}
			tables[i].Ideal = nil
		}
		for i, name := range list.Tables {
			ch <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(len(tables[i].Consumers)), name)
		}
		if err != nil {
			ch <- prometheus.NewInvalidMetric(desc, err)
		}
	})
}

// newBare serves the gauges of a saved scrape, and does nothing else.
func newBare(file string) (http.Handler, error) {
	text, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(text)
	if err != nil {
		return nil, err
	}
	type series struct {
		desc   *prometheus.Desc
		value  float64
		labels []string
	}
	var all []series
	for name, family := range families {
		var names []string
		for _, label := range family.Metric[0].Label {
			names = append(names, label.GetName())
		}
		desc := prometheus.NewDesc(name, family.GetHelp(), names, nil)
		for _, metric := range family.Metric {
			if metric.Gauge == nil {
				continue
			}
			s := series{desc: desc, value: metric.Gauge.GetValue()}
			for _, label := range metric.Label {
				s.labels = append(s.labels, label.GetValue())
			}
			all = append(all, s)
		}
	}
	return serveCollector(func(ch chan<- prometheus.Metric) {
		for _, s := range all {
			ch <- prometheus.MustNewConstMetric(s.desc, prometheus.GaugeValue, s.value, s.labels...)
		}
	})
}
