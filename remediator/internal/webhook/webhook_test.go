package webhook

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-kit/log"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
)

func tables(t *testing.T, body, cluster string) string {
	n, err := parse([]byte(body), cluster)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, alert := range n.alerts {
		names = append(names, alert.Table)
	}
	return fmt.Sprint(names)
}

// The files are bodies that Alertmanager sent, with the alert renamed.
func TestAlertmanagersBodies(t *testing.T) {
	for file, want := range map[string]string{"am0.25-mixed": "[orders users]", "am0.35-mixed": "[orders users]", "am0.35-truncated-status-resolved": "[]"} {
		body, err := os.ReadFile("testdata/" + file + ".json")
		if err != nil {
			t.Fatal(err)
		}
		for cluster, want := range map[string]string{"": want, "demo": want, "another": "[]"} {
			if got := tables(t, string(body), cluster); got != want {
				t.Errorf("%s for cluster %q: have %s, want %s", file, cluster, got, want)
			}
		}
	}
}

const smallest = `{"alerts":[{"labels":{"alertname":"PinotStalledCommit","table":"orders"}}]}`

func TestOneUnusableAlertDoesNotHoldBackTheOthers(t *testing.T) {
	if got := tables(t, strings.Replace(smallest, "[", `[{"labels":{"alertname":"PinotStalledCommit"}},`, 1), "prod"); got != "[orders]" {
		t.Error(got)
	}
}

func TestWhatIsNotRecordedIsRetried(t *testing.T) {
	answer := httptest.NewRecorder()
	New(notifying(func([]engine.Alert) error { return errors.New("disk full") }), nil, "", prometheus.NewRegistry(), log.NewNopLogger()).
		ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/webhook", strings.NewReader(smallest)))
	if answer.Code != http.StatusServiceUnavailable || !strings.Contains(answer.Body.String(), "disk full") {
		t.Error(answer.Code, answer.Body)
	}
}

func TestAnAlertAboutAServerNeedsItsName(t *testing.T) {
	const body = `{"alerts":[
		{"labels":{"alertname":"PinotServerDown","server":"Server_a_8098","table":"orders"}},
		{"labels":{"alertname":"PinotServerHung","server":"Server_b_8098"}},
		{"labels":{"alertname":"PinotServerDown","server":"Server_c_8098"},"status":"resolved"},
		{"labels":{"alertname":"PinotServerDown","server":"Server_d_8098","cluster":"test"}},
		{"labels":{"alertname":"PinotServerDown"}},
		{"labels":{"alertname":"PinotServerHung","server":"../tables"}}]}`
	n, err := parse([]byte(body), "prod")
	want := []engine.Alert{{Server: "Server_a_8098", Text: "PinotServerDown fired"}, {Server: "Server_b_8098", Text: "PinotServerHung fired"}}
	if err != nil || !slices.Equal(n.alerts, want) || !strings.Contains(fmt.Sprint(n.unusable), "alerts[5], label server") {
		t.Error(n, err)
	}
}

func TestMissingRecordsStartASearchAndNoIncident(t *testing.T) {
	const body = `{"alerts":[
		{"labels":{"alertname":"PinotRecordsMissing","cluster":"prod","table":"orders_REALTIME"}},
		{"labels":{"alertname":"PinotRecordsMissing","cluster":"test","table":"clicks"}},
		{"labels":{"alertname":"PinotRecordsMissing","table":"users"},"status":"resolved"},
		{"labels":{"alertname":"PinotRecordsMissing","table":".."}}]}`
	var searched []string
	notify := func(alerts []engine.Alert) error { return fmt.Errorf("the engine got %v", alerts) }
	answer := httptest.NewRecorder()
	New(notifying(notify), func(table string) { searched = append(searched, table) }, "prod", prometheus.NewRegistry(), log.NewNopLogger()).
		ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/webhook", strings.NewReader(body)))
	if answer.Code != http.StatusOK || !strings.HasPrefix(answer.Body.String(), "recorded 1, ignored 2; alerts[3]") || fmt.Sprint(searched) != "[orders]" {
		t.Error(answer.Code, answer.Body, searched)
	}
}

// notifying is a receiver that only takes alerts.
func notifying(notify func([]engine.Alert) error) Receiver {
	return Receiver{Notify: notify, NoteIgnoredOverrides: func([]string) {}}
}
