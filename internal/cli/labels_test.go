package cli

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

func TestALabelHasNoControlAndNoQuotation(t *testing.T) {
	registry := prometheus.NewRegistry()
	gauge := promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{Name: "gaps"}, []string{"table"})
	gauge.WithLabelValues("a\x1b\u202eb " + untrusted.Quote("jo@example.com")).Set(1)
	reply := httptest.NewRecorder()
	newMetricsHandler(registry, nil).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if !strings.Contains(reply.Body.String(), `gaps{table="a\\u001b\\u202eb [withheld]"} 1`) {
		t.Errorf("%q", reply.Body)
	}
}
