package webhook

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-kit/log"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// No body may bring a 5xx, which Alertmanager would send again for ever, or a name that leaves its place in a path.
func FuzzWebhook(f *testing.F) {
	sent, err := os.ReadFile("testdata/am0.35-mixed.json")
	if err != nil {
		f.Fatal(err)
	}
	for _, body := range []string{
		string(sent), smallest, `{"alerts":[null]}`, strings.Repeat("[", 20_000),
		strings.Replace(smallest, stallAlert, lackAlerts[0], 1),
		strings.Replace(smallest, "orders", ".._REALTIME_REALTIME", 1),
		strings.Replace(smallest, `{"labels"`, `{"startsAt":"2020-01-01T00:00:00+24:00","labels"`, 1),
	} {
		f.Add(body)
	}
	var alerts []engine.Alert
	search := func(table string) { alerts = append(alerts, engine.Alert{Table: table}) }
	handler := New(notifying(func(a []engine.Alert) error { alerts = a; return nil }), search, "demo", prometheus.NewRegistry(), log.NewNopLogger())
	f.Fuzz(func(t *testing.T, body string) {
		alerts = nil
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/webhook", strings.NewReader(body)))
		if accepted := answer.Code == http.StatusOK; answer.Code >= 500 || accepted && !json.Valid([]byte(body)) || !accepted && alerts != nil {
			t.Errorf("%d, with %d alerts", answer.Code, len(alerts))
		}
		for _, alert := range alerts {
			name := pinot.TableName(alert.Table) // as the client does again
			if route := "/tables/" + name + "/pauseStatus"; path.Clean(route) != route || strings.Count(route, "/") != 3 || !utf8.ValidString(name) {
				t.Errorf("the table %q", alert.Table)
			}
			if _, err := json.Marshal(alert.StartsAt); err != nil {
				t.Errorf("the journal could not hold it: %v", err)
			}
		}
	})
}
