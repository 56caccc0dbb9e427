package app

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func (s *site) output(args ...string) string {
	out, _ := remediator.Run(s.T, "", append(args, s.config, "--remediator.url="+s.URL)...)
	return out
}

func (s *site) awaitStatus(wants ...string) {
	s.Helper()
	clitest.Await(s.T, func() string { return s.output("status") }, wants...)
}

// raiseStorm stalls six tables, and sends their alerts in one webhook.
func (s *site) raiseStorm() {
	s.Helper()
	var alerts []string
	for i := range 6 {
		name := fmt.Sprint("table", i)
		s.cluster.AddTable(pinottest.TableSpec{Name: name}).TakeOffline(0)
		alerts = append(alerts, fmt.Sprintf(`{"labels": {"alertname": "PinotStalledCommit", "table": %q}}`, name))
	}
	if status, text := s.call(http.MethodPost, "/webhook", `{"alerts": [`+strings.Join(alerts, ",")+`]}`); status != http.StatusOK {
		s.Fatal(status, text)
	}
	s.awaitStatus("as 6 tables stalled together", "Open incidents: 6", "!observing")
}

func TestAStormIsRaisedSeenEndedAndHealedWithTheCommands(t *testing.T) {
	s := newSite(t).serve()
	s.raiseStorm()
	s.command("", "status", 2, "At fault: 6 incidents are open", "dry run: it was started without --auto-remediate and --no-dry-run", "the brake is on until", "all_replicas_offline  refused  storm")
	if summary := s.output("history", "--summary"); strings.Count(summary, "1 validate") != 6 {
		t.Errorf("the storm hides plans:\n%s", summary)
	}
	s.command("y\n", "heal --all", 2, "6 can be repaired", "The service is in dry run")

	s.Stop()
	s.serve(gatesOpen...).AwaitMetrics(t, "pinot_remediator_storm 1")
	s.command("", "release", 0, "nothing was released", "The storm brake is on until", "release --storm", "!is repaired at")
	s.command("", "ack table0", 0, "The storm brake is on until", "!is repaired at")
	s.command("", "release --storm --by=night-shift", 0, "The storm brake is released by night-shift", "at its next notification", "one table goes first")
	s.awaitSlack("The storm brake is released by night-shift")
	s.AwaitMetrics(t, "pinot_remediator_storm 0")
	s.command("n\n", "heal --all", 2, "Nothing was changed")
	s.changes(0)

	out, code := remediator.Run(t, "y\n", "heal", "--all", "--by=night-shift", s.config, "--remediator.url="+s.URL)
	t.Log(out)
	missing := clitest.Missing(out, "Of 7 tables watched, 6 can be repaired", "POST /periodictask/run?tableName=table5", "6/6", "Done: 6 healed.")
	if code != 0 || missing != nil || strings.Count(out, "Go ahead?") != 1 {
		t.Fatalf("exit code %d, and no %q", code, missing)
	}
	s.changes(6)
	s.command("", "heal --all", 0, "Nothing needs healing in the 7 tables watched")

	s.Stop()
	s.serve(gatesOpen...).awaitStatus("Storm    none", "Open incidents: 0", "released by night-shift", "heal --all was confirmed by night-shift", "has ended: 6 healed")
}

func TestEndingAStormStartsTheQueue(t *testing.T) {
	s := newSite(t).serve(gatesOpen...)
	s.raiseStorm()
	status := decoded[status.Status](t, s.output("status", "--output=json"))
	if status.Storm.Phase != policy.StormOn || len(status.Queue) != 6 || len(status.Open) != 6 || !status.Live {
		t.Errorf("%+v", status)
	}
	s.command("", "release --storm", 0, "The tables in the queue (6) are repaired worst first")
	s.awaitStatus("Open incidents: 0", "Storm    none")
	s.changes(6)
	s.command("", "release --storm", 0, "The storm brake is not on")
}

func TestHealAllUnderTheStormBrakeAndAHold(t *testing.T) {
	s := newSite(t).serve(gatesOpen...)
	s.raiseStorm()
	s.command("", "hold table5", 0)
	s.command("", "heal --all --yes", 2, "Refused (on_hold)", "Done: 5 healed.", "left out 1 table", "The storm brake is still on")
	s.changes(5)
}

func TestHealAllWithoutAService(t *testing.T) {
	s := newSite(t).serve()
	s.Stop()
	s.orders.TakeOffline(0)
	nobodyListens := "--web.listen-address=" + strings.TrimPrefix(s.URL, "http://")
	s.exactly("", slices.Concat([]string{"heal", "--all", "--yes", nobodyListens}, gatesOpen, s.flags), 0, "Done: 1 healed.")
	s.changes(1)
}

func TestHoldsOfTables(t *testing.T) {
	s := newSite(t)
	s.cluster.AddTable(pinottest.TableSpec{Name: "orders_eu"})
	s.cluster.AddTable(pinottest.TableSpec{Name: "clicks"}).TakeOffline(0)
	s.orders.TakeOffline(0)
	s.serve(gatesOpen...)
	s.command("", "hold ordres", 1, "nothing is held", "did you mean orders?")
	s.command("", "hold orders.* --owner=payments --for=2h --reason=<!channel>", 0, "It covers orders, orders_eu.", "It ends by itself at", "release 'orders.*'")
	s.awaitSlack("Repairs are on hold for orders.*", "by payments", "!<!channel>", `!\u003c!channel`)
	s.AwaitMetrics(t, "pinot_remediator_hold 0", `pinot_remediator_table_held{table="orders"} 1`, `pinot_remediator_table_held{table="orders_eu"} 1`, `!table_held{table="clicks"}`,
		`pinot_remediator_hold_since_timestamp_seconds{owner="payments",tables="orders.*"}`, `pinot_remediator_hold_expiry_timestamp_seconds{owner="payments",tables="orders.*"}`)
	s.command("", "hold --owner=platform", 0, "all tables", "It lasts until pinot-remediator release.")
	s.AwaitMetrics(t, "pinot_remediator_hold 1", `hold_since_timestamp_seconds{owner="platform",tables=""}`, `!expiry_timestamp_seconds{owner="platform"`, `!table_held{table="clicks"}`)
	s.exactly("", []string{"release", "", s.config, "--remediator.url=" + s.URL}, 1, "is empty")

	s.Stop()
	s.serve(gatesOpen...).awaitStatus("by payments", "covers 2 tables", "by platform")
	s.command("", "release", 0, "The hold is released", "Repairs stay on hold for orders.*")
	s.command("", "release orders", 1, "It is covered by the hold for orders.*")
	s.alert("orders")
	s.alert("clicks")
	s.awaitHistory("on_hold", "healed")
	s.changes(1)
	s.command("", "release orders.*", 0, "The hold is released", "repaired at its next notification")
	s.AwaitMetrics(t, "!table_held{", "!hold_since_timestamp_seconds{")
	s.command("", "heal orders --yes", 0, "Healed")
}

func TestStatusSaysWhenPinotIsUnreachable(t *testing.T) {
	s := newSite(t)
	var down atomic.Bool
	controller := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		s.cluster.ServeHTTP(w, r)
	}))
	t.Cleanup(controller.Close)
	s.flags[1] = "--pinot.controller-url=" + controller.URL
	s.serve(gatesOpen...).awaitStatus("live: both are open", "has 1 table to guard", "Holds    none")
	down.Store(true)
	s.awaitStatus("is unreachable, and last answered", "no repair starts without it", "!is repaired at")
	s.AwaitMetrics(t, "pinot_remediator_pinot_up 0")
	s.command("", "hold new_table", 0, "Pinot could not be asked")
	s.command("", "heal --all", 1, "list the tables")
}

func TestALateAlertIsListedOnRequest(t *testing.T) {
	s := newSite(t).serve(gatesOpen...)
	s.orders.TakeOffline(0)
	s.alert("orders")
	s.awaitHistory("healed")
	s.alert("orders")
	clitest.Await(t, func() string { return s.output("history", "--late-alerts") }, "not_stalled")
	s.command("", "history", 0, "healed", "!not_stalled")
	if status, text := s.call(http.MethodGet, "/api/v1/incidents/2", ""); status != http.StatusOK || !strings.Contains(text, `"echo_of":1`) {
		t.Error(status, text)
	}
}

func TestMistakesOnTheCommandLine(t *testing.T) {
	s := newSite(t).serve()
	for args, want := range map[string]string{
		"heal":                     "name a table, or give --all",
		"heal orders --all":        "either a table or --all",
		"heal --all --accept-loss": "are for one table",
		"heal --all --partition=0": "are for one table",
		"release orders --storm":   "either --storm or a table",
		"release storm":            "ends with pinot-remediator release --storm",
		"hold --for=0s":            "more than 0",
		"stauts":                   "there is no command stauts; did you mean status?",
		"freshness skpi":           "did you mean skip?",
	} {
		s.command("", args, 1, want)
	}
}

func TestTheHelpOfACommandIsAboutThatCommand(t *testing.T) {
	out, code := remediator.Run(t, "", "heal", "--help")
	t.Log(out)
	missing := clitest.Missing(out, "all ", "accept-loss", "--remedy", "--remediator.url", "!--drain.timeout", "!--web.config.file")
	if code != 0 || missing != nil || strings.Index(out, "accept-loss") > strings.Index(out, "--remediator.url") {
		t.Errorf("exit code %d, and no %q", code, missing)
	}
	out, _ = remediator.Run(t, "", "--help")
	if clitest.Missing(out, "--drain.timeout", "Commands:", "status") != nil {
		t.Error(out)
	}
}

func TestFreshnessWithoutKafkaFailsTheCheck(t *testing.T) {
	for _, c := range []struct {
		config, flags string
		valid         bool
	}{
		{"remediation: {freshness: true}", "", false},
		{"remediation: {tables: [{match: orders, freshness: true}]}", "", false},
		{"remediation: {freshness: true}", "--kafka.enabled", true},
		{"{remediation: {freshness: true}, kafka: {enabled: true}}", "", true},
		{"remediation: {budget: 1}", "", true},
	} {
		file := filepath.Join(t.TempDir(), "guard.yml")
		if err := os.WriteFile(file, []byte(c.config), 0o600); err != nil {
			t.Fatal(err)
		}
		out, code := remediator.Run(t, "", append(strings.Fields(c.flags), "--config.check", "--config.file="+file)...)
		if (code == 0) != c.valid || strings.Contains(out, "Kafka access is off") == c.valid {
			t.Errorf("%s %s: exit code %d, %s", c.config, c.flags, code, out)
		}
	}
}

func TestNoCounterIsBornAboveZero(t *testing.T) {
	s := newSite(t).serve(gatesOpen...)
	before := s.AwaitMetrics(t, "pinot_remediator_pinot_up 1")
	s.orders.TakeOffline(0)
	s.alert("orders")
	s.call(http.MethodPost, "/webhook", "")
	after := s.AwaitMetrics(t, "time_to_heal_seconds_count 1", `result="healed",table="orders"} 1`)
	for _, series := range regexp.MustCompile(`(?m)^pinot_remediator_\w+_(total|count)(\{.*\})? `).FindAllString(after, -1) {
		if !strings.Contains(before, series) {
			t.Errorf("%swas born at its first count", series)
		}
	}
}

func TestEveryRouteOfTheClientHasItsCounters(t *testing.T) {
	files, _ := filepath.Glob("../../../shared/pinot/*.go")
	named := regexp.MustCompile(`(?:\b(?:get|post|viewRequest)\(|\broute\w* *[=:] )"([a-z_]+)"`)
	var routes []string
	for _, file := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range named.FindAllStringSubmatch(string(text), -1) {
			routes = append(routes, match[1])
		}
	}
	slices.Sort(routes)
	routes = slices.Compact(routes)
	if !slices.Equal(routes, pinotRoutes) {
		t.Errorf("pinotRoutes should be %q", routes)
	}
}

func TestStatusOfAServiceThatHasNoHeadline(t *testing.T) {
	s := newSite(t)
	older := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"live": true, "hold": {"since": "2026-03-01T12:00:00Z"}, "journal_writable": true}`)
	}))
	defer older.Close()
	s.exactly("", []string{"status", s.config, "--remediator.url=" + older.URL}, 1, "older release")
}
