package release

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

const (
	exporter   = "pinot-exporter"
	remediator = "pinot-remediator"
	key        = "the-key"
)

// copyMetrics have series only while a gap is being copied, which needs Kafka. They are looked for in the program's file.
var copyMetrics = []string{"backfill_left_seconds", "backfill_last_progress_timestamp_seconds"}

// addRunningPrograms takes both programs through a repair, a refusal, a gap and a hold. It returns the journal of that.
func (n names) addRunningPrograms(t *testing.T, bin string) (journal []byte) {
	cluster := pinottest.New()
	controller := httptest.NewServer(cluster)
	t.Cleanup(controller.Close)
	cluster.AddTable(pinottest.TableSpec{Name: "orders"}).TakeOffline(0)
	skipped := cluster.AddTable(pinottest.TableSpec{Name: "clicks"})
	skipped.Freeze(0)
	skipped.Produce(0, 100)
	skipped.Jump(0)

	storage := t.TempDir()
	pinot := "--pinot.controller-url=" + controller.URL
	watching := start(t, filepath.Join(bin, exporter), pinot)
	repairing := start(t, filepath.Join(bin, remediator), pinot, "--storage.path="+storage,
		"--observe.window=200ms", "--auto-remediate", "--no-dry-run", "--pinot.table-exclude=other")
	post := func(path, body string) {
		if status, text := repairing.Call(t, http.MethodPost, path, body, "Authorization", "Bearer "+key); status != http.StatusOK {
			t.Fatalf("%s: %d %s", path, status, text)
		}
	}
	post("/webhook", `{"alerts": [{"labels": {"alertname": "PinotStalledCommit", "table": "orders"}}, {"labels": {"alertname": "PinotStalledCommit", "table": "other"}}]}`)

	n.addMetrics(t, watching.AwaitMetrics(t, "pinot_up 1", "requests_total{", "request_seconds_total{"))
	n.addMetrics(t, repairing.AwaitMetrics(t, "time_to_heal_seconds_count 1", `"table_excluded"} 1`, `table="clicks"`, "pinot_up 1"))
	// The exporter's own tests hold this file to its output for every kind of fault.
	n.addMetrics(t, read(t, root+"/exporter/internal/metrics/testdata/metrics.txt"))
	program := read(t, filepath.Join(bin, remediator))
	for _, name := range copyMetrics {
		if strings.Contains(program, name) {
			n.add("metric pinot_remediator_%s", name)
		}
	}
	n.addRoutes(t, exporter, watching)
	n.addRoutes(t, remediator, repairing)

	post("/api/v1/hold", `{"reason": "upgrade"}`)
	repairing.Stop()
	return []byte(read(t, filepath.Join(storage, "journal.db")))
}

func start(t *testing.T, program string, args ...string) clitest.Service {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer log.Close()
	cmd := exec.Command(program, append(args, "--web.listen-address=127.0.0.1:0")...)
	cmd.Env = []string{"PINOT_GUARD_WEBHOOK_KEY=" + key}
	cmd.Stderr = log
	must(t, cmd.Start())
	stop := sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // if it has ended already, Wait says how
		if err := cmd.Wait(); err != nil {
			t.Errorf("%s: %v\n%s", program, err, read(t, log.Name()))
		}
	})
	t.Cleanup(stop)
	text := clitest.Await(t, func() string { return read(t, log.Name()) }, "Listening on")
	return clitest.Service{URL: "http://" + regexp.MustCompile(`"Listening on" address=(\S+)`).FindStringSubmatch(text)[1], Stop: stop}
}

// addMetrics leaves out those of Go and of the process, which vary with the toolchain and the system.
func (n names) addMetrics(t *testing.T, text string) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	must(t, err)
	for name, family := range families {
		if !strings.HasPrefix(name, "pinot_") {
			continue
		}
		n.add("metric %s", name)
		n.add("metric %s type %s", name, strings.ToLower(family.GetType().String()))
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				n.add("metric %s label %s", name, label.GetName())
			}
		}
	}
}

// addRoutes asks for every route that a snapshot, the code or its tests name. It sends no key, so nothing is changed.
func (n names) addRoutes(t *testing.T, program string, service clitest.Service) {
	candidates := names{}
	for _, text := range goFiles(t) {
		for _, match := range regexp.MustCompile(`"((?:GET|POST|PUT|DELETE) /[\w/-]*)"`).FindAllStringSubmatch(text, -1) {
			candidates.add("%s", match[1])
		}
	}
	released, err := filepath.Glob("testdata/*/names.txt")
	must(t, err)
	for _, file := range released {
		for _, name := range releasedNames(t, filepath.Dir(file)) {
			if route, ok := strings.CutPrefix(name, "route "+program+" "); ok {
				candidates.add("%s", route)
			}
		}
	}
	exists := func(route string) bool {
		method, path, _ := strings.Cut(route, " ")
		status, _ := service.Call(t, method, path, "")
		return status != http.StatusNotFound && status != http.StatusMethodNotAllowed
	}
	if exists("GET /api/v1/no-such-route") {
		t.Fatalf("%s answers every path, so a route that is gone cannot be told", program)
	}
	for _, route := range candidates.sorted() {
		if exists(route) {
			n.add("route %s %s", program, route)
		}
	}
}
