package cli

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
)

type metricsReply struct {
	Status int
	Header http.Header
	Body   string
}

func askForMetrics(handler http.Handler, target string, header http.Header) metricsReply {
	request := httptest.NewRequest(http.MethodGet, target, nil)
	request.Header = header
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, request)
	return metricsReply{recorder.Code, recorder.Header(), recorder.Body.String()}
}

func registryWith(gauge string) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{Name: gauge}, []string{"table"}).WithLabelValues(`a "b"`).Set(1.5)
	return registry
}

func TestMetricsAreServedAsPromhttpServesThem(t *testing.T) {
	first := registryWith("first")
	second := registryWith("second")
	more, err := second.Gather()
	if err != nil {
		t.Fatal(err)
	}
	ours := newMetricsHandler(first, []Families{slices.Values(more)})
	theirs := promhttp.HandlerFor(prometheus.Gatherers{first, second}, promhttp.HandlerOpts{})

	headers := []http.Header{
		{},
		{"Accept": {"application/openmetrics-text;version=1.0.0;escaping=allow-utf-8;q=0.5,text/plain;version=0.0.4;q=0.2,*/*;q=0.1"}},
		{"Accept": {"application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited"}},
		{"Accept-Encoding": {"br", "gzip"}},
	}
	for _, encodings := range []string{"gzip", "deflate, gzip, zstd", "zstd", "*", "gzip;q=0", "gzip; q=0.5", "gzip;q=x", "gzip, identity", "identity;q=0.1, gzip"} {
		headers = append(headers, http.Header{"Accept-Encoding": {encodings}})
	}
	for _, target := range []string{"/metrics", "/metrics?name[]=second", "/metrics?name[]=first&name[]=absent"} {
		for _, header := range headers {
			if diff := cmp.Diff(askForMetrics(theirs, target, header), askForMetrics(ours, target, header)); diff != "" {
				t.Errorf("%s with %v (-promhttp +ours):\n%s", target, header, diff)
			}
		}
	}
}

func TestARegistryThatFailsFailsTheScrape(t *testing.T) {
	broken := prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) { return nil, errors.New("broken") })
	want := askForMetrics(promhttp.HandlerFor(broken, promhttp.HandlerOpts{}), "/metrics", nil)
	if diff := cmp.Diff(want, askForMetrics(newMetricsHandler(broken, nil), "/metrics", nil)); diff != "" {
		t.Errorf("(-promhttp +ours):\n%s", diff)
	}
}

func TestOneScrapeTooManyIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		slow := func(func(*dto.MetricFamily) bool) { <-release }
		handler := newMetricsHandler(registryWith("first"), []Families{slow})
		for range mostScrapes {
			go askForMetrics(handler, "/metrics", nil)
		}
		synctest.Wait()
		if status := askForMetrics(handler, "/metrics", nil).Status; status != http.StatusServiceUnavailable {
			t.Errorf("with %d scrapes open, one more got %d", mostScrapes, status)
		}
		close(release)
		synctest.Wait()
		if status := askForMetrics(handler, "/metrics", nil).Status; status != http.StatusOK {
			t.Errorf("after they had ended, a scrape got %d", status)
		}
	})
}
