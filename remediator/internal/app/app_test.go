package app

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

const key = "the-key"

var remediator = clitest.Program(Run)

// A site is a simulated Pinot with the table "orders", a Slack, and the flags of a remediator for them.
type site struct {
	*testing.T
	clitest.Service
	cluster *pinottest.Cluster
	orders  *pinottest.Table
	slack   chan string
	config  string
	flags   []string
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s, dir := &site{T: t, cluster: pinottest.New(), slack: make(chan string, 100)}, t.TempDir()
	s.orders = s.cluster.AddTable(pinottest.TableSpec{Name: "orders"})
	controller := httptest.NewServer(s.cluster)
	slack := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.slack <- string(body)
	}))
	t.Cleanup(controller.Close)
	t.Cleanup(slack.Close)
	for name, text := range map[string]string{"key": key + "\n", "slack": slack.URL, "guard.yml": "webhook: {key_file: key}\nslack: {webhook_url_file: slack}"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s.config = "--config.file=" + filepath.Join(dir, "guard.yml")
	s.flags = []string{s.config, "--pinot.controller-url=" + controller.URL, "--storage.path=" + dir, "--observe.window=200ms", "--pinot.max-requests-per-second=0", "--new-journal"}
	return s
}

var gatesOpen = []string{"--auto-remediate", "--no-dry-run"}

func (s *site) serve(flags ...string) *site {
	s.Service = remediator.Serve(s.T, append(flags, s.flags...)...)
	return s
}

func (s *site) call(method, path, body string) (int, string) {
	return s.Call(s.T, method, path, body, "Authorization", "Bearer "+key)
}

func (s *site) alert(table string) {
	s.Helper()
	name, _ := json.Marshal(table)
	if status, text := s.call(http.MethodPost, "/webhook", fmt.Sprintf(`{"alerts": [{"labels": {"alertname": "PinotStalledCommit", "table": %s}}]}`, name)); status != http.StatusOK {
		s.Fatal(status, text)
	}
}

func (s *site) awaitHistory(wants ...string) {
	s.Helper()
	clitest.Await(s.T, func() string {
		out, _ := remediator.Run(s.T, "", "history", s.config, "--remediator.url="+s.URL)
		return out
	}, wants...)
}

// command runs a command through the service.
func (s *site) command(input, args string, code int, wants ...string) {
	s.Helper()
	s.exactly(input, append(strings.Fields(args), s.config, "--remediator.url="+s.URL), code, wants...)
}

func (s *site) exactly(input string, args []string, code int, wants ...string) {
	s.Helper()
	if out, got := remediator.Run(s.T, input, args...); got != code || clitest.Missing(out, wants...) != nil {
		s.Errorf("%s: want exit code %d and %q, have %d and\n%s", args[0], code, wants, got, out)
	}
}

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err, text)
	}
	return value
}

func (s *site) changes(want int) {
	s.Helper()
	if calls := s.cluster.Changes(); len(calls) != want {
		s.Fatalf("want %d changes, have %q", want, calls)
	}
}

func TestEverythingButMetricsAndHealthNeedsTheKey(t *testing.T) {
	s := newSite(t).serve()
	basic := func(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }
	for _, route := range []string{
		"POST /webhook", "GET /", "GET /history", "GET /gaps", "GET /incidents/1", "GET /api/v1/status", "GET /api/v1/incidents", "GET /api/v1/incidents/1", "GET /api/v1/summary",
		"POST /api/v1/hold", "POST /api/v1/release", "POST /api/v1/ack", "POST /api/v1/plan", "POST /api/v1/heal",
		"POST /api/v1/release/tables", "POST /api/v1/release/storm", "POST /api/v1/plan/all", "POST /api/v1/heal/all", "GET /api/v1/heal/all",
		"GET /api/v1/can-restart", "GET /api/v1/caught-up", "GET /api/v1/explain", "GET /api/v1/gaps", "POST /api/v1/gaps/backfill", "POST /api/v1/gaps/dismiss", "POST /api/v1/setup",
	} {
		method, path, _ := strings.Cut(route, " ")
		for header, passes := range map[string]bool{"": false, "Bearer ": false, "Bearer wrong": false, basic(key + ":"): false, "bearer " + key: true, basic("anyone:" + key): true} {
			if status, _ := s.Call(t, method, path, "", "Authorization", header); (status != http.StatusUnauthorized) != passes {
				t.Errorf("%s with %q: %d", route, header, status)
			}
		}
	}
	for _, path := range []string{"/metrics", "/-/healthy", "/-/ready"} {
		if status, _ := s.Call(t, http.MethodGet, path, ""); status != http.StatusOK {
			t.Errorf("%s: %d", path, status)
		}
	}
	if status, _ := s.Call(t, http.MethodPost, "/api/v1/release", "", "Authorization", basic(":"+key), "Sec-Fetch-Site", "cross-site"); status != http.StatusForbidden {
		t.Errorf("another site's form got %d", status)
	}
}

func TestBadRequests(t *testing.T) {
	s := newSite(t).serve()
	for _, c := range []struct {
		path, body, want string
		status           int
	}{
		{"/webhook", "", "not Alertmanager's JSON", 400},
		{"/webhook", `{"alerts": "x"}`, "alerts cannot be a JSON string", 400},
		{"/webhook", `{"labels": {}}`, `no "alerts" list`, 400},
		{"/webhook", `{"alerts": [{"labels": {"alertname": "PinotStalledCommit"}}]}`, "alerts[0], label table: the table's name is missing", 400},
		{"/webhook", `{"alerts": [{"labels": {"alertname": "PinotStalledCommit", "table": "../zk"}}]}`, "is not a table's name", 400},
		{"/webhook", `{"alerts": []` + strings.Repeat(" ", 4<<20) + "}", "over 4 MiB", 413},
		{"/webhook", `{"alerts": [{"labels": {"alertname": "DiskFull"}}]}`, "recorded 0, ignored 1", 200},
		{"/api/v1/heal", `{"table": "orders"}`, "confirmed must hold", 400},
		{"/api/v1/plan", `{"table": "orders", "partiton": 1}`, "unknown field", 400},
		{"/api/v1/plan", `{"table": "orders", "remedy": "restart"}`, "is not one of", 400},
		{"/api/v1/hold", `{"tables": "orders("}`, "missing closing )", 400},
		{"/api/v1/hold", `{"tables": "clicks_*"}`, "not found", 404},
		{"/api/v1/hold", `{"for": "2"}`, "has no unit", 400},
		{"/api/v1/hold", `{"for": "0s"}`, "more than 0", 400},
		{"/api/v1/release", `{"tables": "orders"}`, "unknown field", 400},
		{"/api/v1/release/tables", `{"tables": " "}`, "is empty", 400},
		{"/api/v1/heal/all", `{}`, "confirmed must hold", 400},
		{"/api/v1/heal/all", `{"confirmed": [{"table": "orders"}]}`, "with its actions", 400},
		{"/api/v1/heal/all", `{"confirmed": [{"table": "orders", "actions": [{"remedy": "reset"}]}]}`, "dry run", 409},
		{"/api/v1/ack", `{"table": "orders"}`, "not found", 404},
	} {
		if status, text := s.call(http.MethodPost, c.path, c.body); status != c.status || !strings.Contains(text, c.want) {
			t.Errorf("%s %.60s: %d %s", c.path, c.body, status, text)
		}
	}
	s.command("", "history", 0, "No incidents.")
}

func TestFromDryRunToLive(t *testing.T) {
	s := newSite(t).serve("--auto-remediate", "--web.external-url=https://guard.test/pinot/")
	s.orders.TakeOffline(0)
	s.alert("orders_REALTIME")
	clitest.Await(t, func() string { return <-s.slack }, "orders would have been repaired", "POST /periodictask/run", "https://guard.test/pinot/incidents/1")
	s.command("", "history --summary", 0, "WOULD DO", "1 validate")
	s.command("y\n", "heal orders", 2, "all_replicas_offline", "The service is in dry run")
	s.command("", "hold --reason=upgrade", 0, "on hold")
	s.exactly("", append([]string{"serve", "--web.listen-address=127.0.0.1:0"}, s.flags...), 1, "another pinot-remediator is using it")

	s.Stop()
	s.serve(gatesOpen...).alert("orders")
	s.awaitHistory("refused", "on_hold")
	s.AwaitMetrics(t, "pinot_remediator_live 1", "pinot_remediator_hold 1", `pinot_remediator_refusals_total{refusal="on_hold"} 1`,
		`pinot_remediator_open_incident{outcome="refused",refusal="on_hold",table="orders"} 1`)
	s.changes(0)

	s.command("", "release", 0, "released")
	s.alert("orders")
	s.awaitHistory("healed")
	s.AwaitMetrics(t, `pinot_remediator_actions_total{remedy="validate",result="healed",table="orders"} 1`, "pinot_remediator_time_to_heal_seconds_count 1", "!open_incident")
	s.command("", "ack orders_REALTIME", 0, "attempts forgotten: 1")
	s.command("", "history --output=json --since=1d", 0, `{"incidents":[{"id":1,"table":"orders"`)
	s.command("", "history --since=7", 1, "has no unit")
	s.changes(1)
}

func TestHealThroughTheService(t *testing.T) {
	s := newSite(t).serve(gatesOpen...)
	s.command("", "heal orders", 0, "Nothing needs healing")
	s.command("", "heal order", 1, "did you mean orders?")
	for _, answer := range []string{"", "n\n"} {
		s.command(answer, "heal orders --partition=1", 2, "1. reset of orders__1__0__", "Go ahead?", "Nothing was changed")
	}
	s.command("", "heal orders --yes --pinot.controller-url=127.0.0.1:1", 1, "not http://127.0.0.1:1")
	s.changes(0)
	s.command("y\n", "heal orders --partition=1 --remedy=force-commit", 0, "/forceCommit?segments=orders__1__0__", "proof", "Healed by force-commit")
	s.changes(1)
}

func TestHealWithoutAService(t *testing.T) {
	s := newSite(t).serve()
	s.command("", "hold", 0)
	s.Stop()
	alone := func(code int, want string, flags ...string) {
		t.Helper()
		s.exactly("", append(append([]string{"heal", "orders", "--yes", "--web.listen-address=127.0.0.1:1"}, flags...), s.flags...), code, want)
	}
	s.orders.TakeOffline(0)
	alone(2, "Refused (on_hold)", gatesOpen...)
	s.serve().command("", "release", 0)
	alone(1, "another pinot-remediator is using it", gatesOpen...)
	s.Stop()
	alone(2, "Add --auto-remediate and --no-dry-run")
	s.changes(0)
	alone(0, "Healed by validate", gatesOpen...)
	s.changes(1)
}

func TestHealFirstLiftsAPauseThatWasLeftOn(t *testing.T) {
	s := newSite(t)
	s.orders.TakeOffline(0)
	// This controller goes away after the pause, so the service has to stop with the pause in its journal.
	failing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if paused, _ := s.orders.Paused(); paused {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		s.cluster.ServeHTTP(w, r)
	}))
	defer failing.Close()
	working := s.flags[1]
	s.flags[1] = "--pinot.controller-url=" + failing.URL
	s.serve(append(gatesOpen, "--remedy=pause-resume")...).alert("orders")
	clitest.Await(t, s.Log.String, "pauseConsumption")
	s.Stop()
	clitest.Await(t, func() string { return <-s.slack }, "may still be paused", "POST /tables/orders/resumeConsumption")

	s.flags[1] = working
	s.exactly("", append([]string{"heal", "orders", "--web.listen-address=127.0.0.1:1"}, s.flags...), 0, "First finishing", "resumeConsumption", "Nothing needs healing")
	s.changes(2)
}

func TestRefusesToStart(t *testing.T) {
	t.Setenv("PINOT_GUARD_WEBHOOK_KEY", " ")
	for flags, want := range map[string]string{
		"":                   "no key: set PINOT_GUARD_WEBHOOK_KEY",
		"--remedy=reset":     "is for heal",
		"--remedy=pause":     "did you mean pause-resume?",
		"--installation=a/b": "letters, digits",
	} {
		args := append(strings.Fields(flags), "--pinot.controller-url=127.0.0.1:1", "--web.listen-address=127.0.0.1:0", "--storage.path="+t.TempDir())
		if out, code := remediator.Run(t, "", args...); code != 1 || !strings.Contains(out, want) {
			t.Errorf("%q: exit code %d, %s", flags, code, out)
		}
	}
}
