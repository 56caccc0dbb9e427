package docs_test

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func start(t *testing.T, name string, args ...string) clitest.Service {
	cmd := exec.CommandContext(t.Context(), filepath.Join(bin, name), append(args, "--web.listen-address=127.0.0.1:0")...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"PINOT_GUARD_WEBHOOK_KEY=key"}
	log, err := cmd.StderrPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start ", name, err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if address := regexp.MustCompile(`"Listening on" address=(\S+)`).FindStringSubmatch(lines.Text()); address != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return clitest.Service{URL: "http://" + address[1]}
		}
	}
	t.Fatal(name, " did not listen")
	return clitest.Service{}
}

// exported returns the names of all metrics: the exporter's golden file has those that need a fault, and a repair brings out the remediator's.
func exported(t *testing.T) []string {
	cluster := pinottest.New()
	controller := httptest.NewServer(cluster)
	t.Cleanup(controller.Close)
	cluster.AddTable(pinottest.TableSpec{Name: "orders"}).TakeOffline(0)
	exporter := start(t, "pinot-exporter", "--pinot.controller-url="+controller.URL, "--pinot.table-exclude=unknown")
	remediator := start(t, "pinot-remediator", "--pinot.controller-url="+controller.URL, "--observe.window=200ms", "--auto-remediate", "--no-dry-run", "--pinot.table-include=orders")
	for _, body := range []string{find(t, "(?s)```json\n(.*?)```", "api.md")[0], `{"alerts": [{"labels": {"alertname": "PinotStalledCommit", "table": "other"}}]}`} {
		remediator.Call(t, http.MethodPost, "/webhook", body, "Authorization", "Bearer key")
	}
	names := find(t, `# TYPE (\S+)`, "../exporter/internal/metrics/testdata/metrics.txt")
	names = append(names, ledgerMetrics(t)...)
	names = append(names, stateMetrics(t)...)
	text := exporter.AwaitMetrics(t, "pinot_up 1") + remediator.AwaitMetrics(t, "time_to_heal_seconds_count 1")
	for _, match := range regexp.MustCompile(`# TYPE (pinot_\S+)`).FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

// Those of the ledger need Kafka and a gap, so their names come from where they are declared.
func ledgerMetrics(t *testing.T) (names []string) {
	for _, name := range find(t, `= metric\("(\w+)"`, "../remediator/internal/ledger/metrics.go") {
		names = append(names, "pinot_remediator_"+name)
	}
	return names
}

// One of the engine's needs a repair that has lost rows, so these too come from where they are declared.
func stateMetrics(t *testing.T) (names []string) {
	for _, name := range find(t, `NewDesc\(prefix\+"(\w+)"`, "../remediator/internal/metrics/gauges.go") {
		names = append(names, "pinot_remediator_"+name)
	}
	return names
}

func TestMetricsExistAndAreDocumented(t *testing.T) {
	names := exported(t)
	mentions(t, "metrics.md", "`%s`", names...)

	names = append(names, find(t, `record: (\S+)`, "../alerts/*.yml")...)
	for _, used := range find(t, `\b(pinot_[a-z_:]*[a-z])\b`, "../README.md", "*.md", "../alerts/*.yml", "../alerts/tests/*.yml", "../dashboards/*.json") {
		if !slices.Contains(names, regexp.MustCompile(`(_seconds)_(sum|count|bucket)$`).ReplaceAllString(used, "$1")) {
			t.Errorf("there is no metric %s", used)
		}
	}
}
