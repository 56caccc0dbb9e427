package app

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/remediator/internal/api"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func (s *site) awaitPage(path string, wants ...string) {
	s.Helper()
	clitest.Await(s.T, func() string {
		_, text := s.call(http.MethodGet, path, "")
		return text
	}, wants...)
}

func TestATableIsProtectedHoweverItIsSpelled(t *testing.T) {
	for _, spelling := range []string{"Orders", "orders_realtime", "orders,clicks", "ord*"} {
		t.Run("flag "+spelling, func(t *testing.T) {
			s := newSite(t).serve(append([]string{"--pinot.table-exclude=" + spelling}, gatesOpen...)...)
			s.orders.TakeOffline(0)
			s.alert("orders")
			s.awaitHistory("table_excluded")
			s.command("", "history --summary", 0, "false\n")
			s.changes(0)
		})
		t.Run("rule "+spelling, func(t *testing.T) {
			s := newSite(t).configure("remediation: {tables: [{match: '" + spelling + "', remedies: []}]}").serve(gatesOpen...)
			s.orders.TakeOffline(0)
			s.alert("orders")
			s.awaitHistory("remedy_not_allowed")
			s.changes(0)
		})
	}
}

func TestAPatternThatMatchesNoTableShowsUntilOneDoes(t *testing.T) {
	s := newSite(t).configure("remediation: {tables: [{match: 'orders,paymnts', remedies: []}]}").serve("--pinot.table-exclude=ordrs")
	s.AwaitMetrics(t,
		`pinot_remediator_unmatched_pattern{pattern="ordrs",setting="--pinot.table-exclude"} 1`,
		`pinot_remediator_unmatched_pattern{pattern="paymnts",setting="remediation.tables"} 1`, `!pattern="orders"`)
	s.command("", "status", 2, `Ignored  "ordrs" in --pinot.table-exclude matches no real-time table; did you mean orders?`, `"paymnts" in remediation.tables`)
	s.awaitPage("/", "A setting does nothing.", "paymnts", "!All clear")
	s.cluster.AddTable(pinottest.TableSpec{Name: "paymnts"})
	s.AwaitMetrics(t, `pattern="ordrs"`, `!pattern="paymnts"`)
}

func TestTablesGoLiveOneRuleAtATime(t *testing.T) {
	s := newSite(t).configure("remediation: {dry_run: true, tables: [{match: clicks, dry_run: false}]}")
	clicks := s.cluster.AddTable(pinottest.TableSpec{Name: "clicks"})
	s.serve(gatesOpen...)
	s.AwaitMetrics(t, `pinot_remediator_table_dry_run{table="orders"} 1`, `!pinot_remediator_table_dry_run{table="clicks"}`, "pinot_remediator_live 1")
	s.command("", "status", 3, "live for 1 of 2 tables", "The config keeps orders in dry run.")
	s.awaitPage("/", "live for some tables", "The config keeps 1 table in dry run.")
	s.orders.TakeOffline(0)
	clicks.TakeOffline(0)
	s.command("", "heal orders --yes", 2, "validate", "Set dry_run: false")
	s.command("", "heal --all --yes", 2, "1 can be repaired", "clicks: healed", "The config keeps orders in dry run.")
	s.changes(1)
	s.alert("orders")
	s.awaitHistory("dry_run")
	s.command("", "history orders --summary", 0, "1 validate", "false\n")
	s.command("", "history clicks --summary", 0, "1 validate", "true\n")
}

func TestTheLogAndTheStatusSayWhatIsOff(t *testing.T) {
	t.Run("by default", func(t *testing.T) {
		s := newSite(t).serve()
		clitest.Await(t, s.Log.String, "Kafka access is off", "is left to a person", "restart-server is off", "!Slack is off")
		s.command("", "status", 3, "Off      Kafka access. Without it, a stalled replica that serves rows", "--kafka.enabled")
	})
	t.Run("with Kafka access", func(t *testing.T) {
		s := newSite(t).configure("kafka: {clusters: [{enabled: false}]}").serve("--kafka.enabled")
		s.command("", "status", 3, "!Kafka access.", "restart-server.")
	})
}

func TestHealWithNoServiceMakesNoJournalUnasked(t *testing.T) {
	s := newSite(t).serve(gatesOpen...)
	s.command("", "hold orders", 0)
	s.Stop()
	s.orders.TakeOffline(0)
	elsewhere := filepath.Join(t.TempDir(), "data")
	heal := []string{"heal", "orders", "--yes", "--web.listen-address=127.0.0.1:1"}
	astray := slices.Concat(heal, s.flags[:2], s.flags[3:5], []string{"--storage.path=" + elsewhere})

	s.exactly("", heal, 1, "--pinot.controller-url, --storage.path, --config.file")
	s.exactly("", slices.Concat(astray, gatesOpen), 1, "there is no journal at "+elsewhere, "--new-journal")
	s.exactly("", astray, 2, "validate", "This was a dry run")
	if _, err := os.Stat(elsewhere); err == nil {
		t.Error("a journal was made")
	}
	s.exactly("", slices.Concat(heal, s.flags[:5], gatesOpen), 2, "Refused (on_hold)")
	s.changes(0)
	s.exactly("", slices.Concat(astray, gatesOpen, []string{"--new-journal"}), 0, "Healed")
}

func TestTheOwnerOfAHoldHealsItsTable(t *testing.T) {
	s := newSite(t).serve(gatesOpen...)
	s.orders.TakeOffline(0)
	s.command("", "hold orders --owner=ann", 0)
	s.command("", "heal orders --yes --by=ann", 2, "Refused (on_hold)", "pinot-remediator heal orders --despite-hold --by=ann")
	s.command("", "heal orders --yes --by=bob --despite-hold", 2, "Refused (on_hold)")
	s.changes(0)
	s.command("", "heal orders --yes --by=ann --despite-hold", 0, "Healed")
	s.awaitPage("/incidents/1", "ann asked for a repair, despite their own hold.", "asked for by ann", "!A person asked")
	s.awaitSlack("Asked for by ann.")
	s.command("", "status", 2, "Holds    orders")
}

func TestExplain(t *testing.T) {
	s := newSite(t).configure("remediation:\n  budget: 5\n  tables:\n  - {match: 'ord*', remedies: [reset, force-commit]}\n  - {match: '*s', cooldown: 1m}")
	s.orders.SetRate(100)
	s.orders.Produce(0, 100)
	s.orders.Advance(time.Second)
	wants := []string{
		"[reset, force-commit]  the rule for ord*, line 6 of the config", "remediation, line 4 of the config", "nothing comes from the rule for *s, line 7",
		"Beside a live peer: ", "Cure: force-commit.", "Refused (remedy_not_allowed)", "Refused (replay_unproven)", "Without Kafka access", "Refused (freshness_off)",
	}
	storage := strings.TrimPrefix(s.flags[2], "--storage.path=")
	s.exactly("", slices.Concat([]string{"explain", "orders", "--web.listen-address=127.0.0.1:1"}, s.flags, gatesOpen), 0, wants...)
	if journals, _ := filepath.Glob(filepath.Join(storage, "journal*")); len(journals) > 0 {
		t.Errorf("it made %q", journals)
	}
	s.serve("--auto-remediate")
	s.command("", "explain orders_REALTIME", 0, append(wants, "started without --no-dry-run", "and the table were live")...)
	s.command("", "hold orders --owner=ann", 0)
	s.command("", "explain orders", 0, "Refused for now (on_hold). After that, the cure is force-commit.", "\non_hold: Repairs are on hold for orders")
	s.command("", "explain Orders", 1, "did you mean orders?")
	_, text := s.call(http.MethodGet, "/api/v1/explain?table=orders", "")
	explanation := decoded[api.Explanation](t, text)
	if !slices.Contains(explanation.Settings, config.Setting{Name: "cooldown", Value: "15m", From: "default"}) || len(explanation.Faults) == 0 {
		t.Error(text)
	}
	s.changes(0)
}

func TestOverridesThatDoNothingShowUntilTheyAreMended(t *testing.T) {
	s := newSite(t).serve()
	s.heartbeat(`threshold=lag_seconds names no threshold that exists\nthreshold=dead_seconds has no table, team or tier\n`)
	s.command("", "status", 2, "Ignored  The override threshold=lag_seconds names no threshold that exists.\n", "The override threshold=dead_seconds has no")
	s.awaitPage("/", "A setting does nothing.", "lag_seconds", "At fault: 2 settings do nothing")
	s.heartbeat("")
	s.awaitPage("/", "All clear")
	s.command("", "status", 0, "!Ignored")
}

func TestHistoryTakesTablesAsTheyAreTyped(t *testing.T) {
	s := newSite(t).serve()
	s.cluster.AddTable(pinottest.TableSpec{Name: "clicks"})
	s.alert("orders")
	s.AwaitMetrics(t, `table="clicks"`)
	for _, typed := range []string{"Orders", "orders_realtime", "orders_REALTIME", "ord*", "clicks,orders"} {
		s.command("", "history "+typed, 0, "  orders  ")
	}
	s.command("", "history clicks", 0, "No incidents.\n")
	s.command("", "history ordrs --summary", 0, `No incidents. "ordrs" in the filter matches no real-time table; did you mean orders?`)
	s.awaitPage("/history?table=Orders", "incidents/1")
}
