package page

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

func failedThenRefused(i *journal.Incident) {
	i.AddAttempt(journal.Attempt{Started: opened, Outcome: journal.Failed, Objection: policy.Objection{Detail: "It did not move."}, Actions: []policy.Action{{Remedy: "reset"}}})
	i.Objection = policy.Objection{Refusal: policy.Cooldown, Detail: "Too soon."}
	for range 3 {
		i.AddAttempt(journal.Attempt{Started: opened, Ended: opened, Outcome: journal.Refused, Objection: i.Objection})
	}
}

func stillStalled(i *journal.Incident) {
	i.Recovered = false
	i.SetPartition(journal.Partition{ID: 1, Cause: health.ConsumerDead})
}

func TestTheTopOfAnIncident(t *testing.T) {
	type changes = []func(*journal.Incident)
	for name, c := range map[string]struct {
		changes changes
		wants   []string
	}{
		"open":             {nil, []string{"[bad] Open: it needs a person", "Restart server 1 now.", "pinot-exporter check orders --pinot.controller-url=http://pinot:9000"}},
		"decided long ago": {changes{func(i *journal.Incident) { i.Decided = opened }}, []string{"consumer_dead (at least ", "so far)", "That was decided"}},
		"queued":           {changes{func(i *journal.Incident) { i.Refusal = policy.TooManyRepairs }}, []string{"[warn] Open: it waits for its turn"}},
		"at work":          {changes{func(i *journal.Incident) { i.Outcome = journal.Repairing }}, []string{"[warn] Open: the remediator is at work"}},
		"failed":           {changes{failedThenRefused}, []string{"[bad] open [bad] failed", "It did not move."}},
		"recovered":        {changes{recovered}, []string{"[plain] Over: the table was consuming again", "2025-03-10 00:03:00 UTC", "changed nothing", "!Restart", "![bad]"}},
		"expired":          {changes{expired}, []string{"Closed, but the table was not seen to recover", "!Restart", "!Over"}},
		"unproved":         {changes{failedThenRefused, recovered}, []string{"[plain] failed", "Nothing proves that the remediator ended the stall"}},
		"healed":           {changes{healed}, []string{"[good] Over", "Healed by reset"}},
		"healed at a cost": {
			changes{healed, func(i *journal.Incident) { i.Losses = []policy.Loss{{To: 40, Records: 40, Exact: true}} }},
			[]string{"[bad] lost records", "[bad] Over, but records were lost", "Lost: 40 records", "![good]"},
		},
		"healed in part, and open": {
			changes{healed, stillStalled, func(i *journal.Incident) { i.Closed = time.Time{} }},
			[]string{"[warn] healed in part", "Still stalled: partition 1", "![good]"},
		},
		"healed in part, and closed": {changes{healed, stillStalled}, []string{"not seen to recover", "Only some partitions were healed", "![good]"}},
		"rows were lost": {
			changes{recovered, func(i *journal.Incident) {
				i.AddAttempt(journal.Attempt{Objection: policy.Objection{Refusal: policy.RowsLost}})
			}},
			[]string{"[bad] Over, but records were lost", "fewer rows than before"},
		},
		"a task": {
			changes{expired, func(i *journal.Incident) {
				*i = journal.Incident{ID: 1, Table: i.Table, Closed: i.Closed, Task: "freshness setup", Outcome: journal.Done}
			}},
			[]string{"[good] Over", "Carried out freshness setup", "!recover"},
		},
	} {
		w := newWorld()
		w.add("orders", c.changes...)
		top, _, _ := strings.Cut(w.read("/incidents/1"), ": consumer_dead")
		if missing := clitest.Missing(top, c.wants...); missing != nil {
			t.Errorf("%s: want %q in\n%s", name, missing, top)
		}
	}
}

func TestAnIncidentShowsEveryPartitionAndAttempt(t *testing.T) {
	w := newWorld()
	w.add("orders", failedThenRefused, func(i *journal.Incident) {
		i.SetPartition(journal.Partition{ID: 0, Cause: health.ConsumerDead, Evidence: "Cannot create output dir", Recovered: opened})
		for id := 1; id <= 64; id++ {
			i.SetPartition(journal.Partition{ID: id, Cause: health.AllReplicasOffline, Began: opened})
		}
	})
	wants := []string{
		"all_replicas_offline on partitions 1, 2, 3, 4, 5, 6, 7, 8, 9, 10 and 54 more; consumer_dead on partition 0",
		"What is wrong: all_replicas_offline", "What was wrong: consumer_dead", "Partition 0 [plain] recovered", "Cannot create output dir",
		"[bad] failed 2025-03-09 23:58:00 UTC Tried: reset for partition 0. It did not move.", "[plain] refused cooldown", "3 times",
	}
	for id := 1; id <= 64; id++ {
		wants = append(wants, fmt.Sprintf("Partition %d [bad] failing since 2025-03-09", id))
	}
	w.expect(t, "/incidents/1", wants...)
}

func TestTheTimelineHasDatesAndSaysWhatItDropped(t *testing.T) {
	w := newWorld()
	w.add("orders", func(i *journal.Incident) {
		for n := range 230 {
			i.Add(opened.Add(time.Duration(n)*time.Minute), journal.NoteEvent, fmt.Sprint("n", n))
		}
	})
	w.expect(t, "/incidents/1", "Sunday, 2025-03-09, UTC 23:58:00 note n0", "n1 Monday, 2025-03-10, UTC 00:00:00 note n2", "n49 Entries that were dropped here: 30")
}

func TestAClosedIncidentLeadsToItsNeighbours(t *testing.T) {
	w := newWorld()
	w.add("orders", healed)
	w.add("orders", recovered, func(i *journal.Incident) {
		i.Outcome = journal.NotStalled
		i.Objection = policy.Objection{}
		i.EchoOf = 1
	})
	w.add("orders")
	w.expect(t, "/incidents/2", "late alert of incident 1", "See incident 1", "another incident, which is open. See incident 3")
	w.expect(t, "/incidents/3", "!another incident")
	if code := get(w.site(), "/incidents/x").Code; code != http.StatusNotFound {
		t.Errorf("an incident with no number: %d", code)
	}
}

func TestWhereAnAlertsLinkLeads(t *testing.T) {
	w := newWorld()
	w.add("orders", healed)
	w.add("orders")
	w.add("clicks", healed)
	w.addGap("orders", journal.GapReported, func(g *ledger.Report) { g.Found = opened.Add(-time.Hour) })
	w.hold(config.OneTable("orders"))
	for path, want := range map[string]string{
		"/?table=orders":          "incidents/2",
		"/?table=orders_REALTIME": "incidents/2",
		"/?table=orders&page=2":   "history?page=2&table=orders",
		"/?table=clicks":          "",
		"/incidents":              "history",
		"/incidents/?state=open":  "../history?state=open",
	} {
		if to := get(w.site(), path).Header().Get("Location"); to != want {
			t.Errorf("%s leads to %q, and not to %q", path, to, want)
		}
	}
	w.expect(t, "/incidents/2", "Pinot lacks 18,422", "pinot-remediator release orders")
	w.expect(t, "/?table=clicks", "[plain] No incident is open for this table", "does not prove", "clicks #3", "!orders")
	w.expect(t, "/?table=clikcs", "no incident of a table with this name")
	w.expect(t, "/?table=excluded", "table filters leave this table out")
	w.expect(t, "/?table=", "1 incident is open")
}

func TestTextStaysText(t *testing.T) {
	const markup = `"><img src=x>`
	w := newWorld()
	w.status.Pinot.Failure = markup
	w.add(markup, func(i *journal.Incident) {
		i.Detail = markup
		i.SetPartition(journal.Partition{Cause: health.ConsumerDead, Evidence: markup})
		i.Add(opened, journal.EvidenceEvent, markup)
	})
	w.addGap(markup, journal.GapReported)
	w.heard.Alerts = []status.Alert{{Name: "Pinot" + markup, Table: markup, Server: markup, Summary: markup}}
	escaped := url.QueryEscape(markup)
	for _, path := range []string{"/", "/incidents/1", "/gaps", "/history?q=" + escaped, "/history?table=" + escaped, "/history?since=" + escaped, "/?table=x" + escaped} {
		if page := get(w.site(), path).Body.String(); strings.Contains(page, "<img") || !strings.Contains(page, "&lt;img") {
			t.Errorf("%s does not show markup as text", path)
		}
	}
	w.expect(t, "/?table="+url.QueryEscape("a';reboot"), `pinot-exporter check 'a'\'';reboot'`)
}

func TestAnIncidentKeepsItsLossWhenItsTableIsDropped(t *testing.T) {
	w := newWorld()
	w.add("orders", healed)
	w.addGap("orders", journal.GapLost, partlyLost)
	w.incidents[0].KeepGaps([]journal.Gap{w.gaps[0].Gap})
	if text := w.read("/incidents/1"); strings.Count(text, "Gap 1: Lost") != 1 {
		t.Errorf("a gap that the ledger still has is not told once:\n%s", text)
	}
	w.gaps = nil
	w.expect(t, "/incidents/1", "[bad] Over, but records were lost", "Lost 13,922 of 18,422 records", "![good]")
	w.expect(t, "/history?state=lost", "orders #1")
	w.expect(t, "/", "All clear")
}

func TestARefusalForAHoldEndsWithTheHold(t *testing.T) {
	for _, held := range []string{"orders", "another_table_of_its_server"} {
		w := newWorld()
		w.hold(config.OneTable(held))
		w.add("orders", func(i *journal.Incident) {
			i.Objection = policy.Objection{Refusal: policy.OnHold, Detail: "Repairs are on hold for " + w.status.Holds[0].Words()}
		})
		w.expect(t, "/incidents/1", "it needs a person", "Repairs are on hold", "!hold has ended")
		w.status.Holds = nil
		w.expect(t, "/incidents/1", "it waits for the next notification", "That hold has ended", "!Repairs are on hold")
		w.expect(t, "/", "That hold has ended", "!needs a person")
	}
}

func TestWhatIsNotKnownOfAnIncidentIsSaid(t *testing.T) {
	w := newWorld()
	w.add("orders", func(i *journal.Incident) {
		*i = journal.Incident{ID: 1, Table: i.Table, Opened: opened, Began: opened, Outcome: journal.Observing}
	})
	w.add("clicks", healed)
	w.add("logins", stillStalled)
	w.expect(t, "/history", "reported stall, no cause seen")
	w.expect(t, "/incidents/2", "Time to heal at least 6m")
	w.expect(t, "/incidents/3", "UTC or earlier")
}
