package page

import (
	"fmt"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

func (w *world) hold(tables config.Tables) {
	hold := policy.Hold{Since: opened, Tables: tables, Owner: "platform", Reason: "upgrade", Expires: opened.Add(time.Hour)}
	w.status.Holds = append(w.status.Holds, status.HoldStatus{Hold: hold})
	if tables.IsZero() {
		w.status.Hold = &hold
	}
}

func TestTheStateIsToldTruly(t *testing.T) {
	const live, allClear = "] live Holds", "All clear"
	for name, c := range map[string]struct {
		change func(*world)
		wants  []string
	}{
		"all is well": {func(*world) {}, []string{"[good] " + allClear, "Repairs [good] live", "Holds [plain] none", "Storm brake [plain] off", "Pinot [good] 200 tables", "Exporter [good] 200 tables"}},
		"one gate is closed": {func(w *world) {
			w.status.Live = false
			w.status.DryRun = true
		}, []string{"Repairs [warn] dry run", "runs without --no-dry-run."}},
		"both gates are closed": {func(w *world) { w.status = status.Status{DryRun: true} }, []string{"without --auto-remediate and --no-dry-run."}},
		"a hold":                {func(w *world) { w.hold(config.Tables{}) }, []string{"!" + allClear, "Repairs [warn] on hold", "platform", "upgrade", "until 2025-03-10 00:58", "pinot-remediator release"}},
		"many holds": {func(w *world) {
			for i := range 5 {
				w.hold(config.OneTable(fmt.Sprint("t", i)))
			}
		}, []string{"[warn] live for some tables", "Holds [warn] 5", "release t2", "!release t3", "2 more holds are in force"}},
		"a storm": {func(w *world) {
			w.status.Storm.Phase = policy.StormOn
			w.status.StormUntil = opened
		}, []string{"!" + allClear, "!" + live, "Storm brake [bad] on", "until 2025-03-09 23:58:00 UTC", "release --storm", "heal --all"}},
		"after a storm": {func(w *world) { w.status.Storm.Phase = policy.StormProbing }, []string{"[warn] lifting", "One table goes first"}},
		"no controller": {func(w *world) {
			w.status.Pinot.Reachable = false
			w.status.Pinot.Failure = "connection refused"
		}, []string{"[warn] Cannot tell: Pinot does not answer", "connection refused", "!" + allClear, "!" + live}},
		"a controller that hangs": {func(w *world) { w.status.Pinot.Answered = opened }, []string{"[warn] Cannot tell: Pinot's answer is overdue", "last answered at 2025-03-09", "!" + live}},
		"before the first answer": {func(w *world) { w.status.Pinot = status.PinotView{} }, []string{"no answer yet", "!" + allClear, "!" + live}},
		"half an answer":          {func(w *world) { w.status.Pinot.Failure = "database b: 403" }, []string{"answers in part", "database b: 403", "!" + allClear}},
		"no tables":               {func(w *world) { w.status.Pinot.Tables = 0 }, []string{"No table is guarded", "!" + allClear}},
		"no heartbeat yet":        {func(w *world) { w.heard.Heartbeat.Last = time.Time{} }, []string{"[warn] not heard yet", "!" + allClear}},
		"a heartbeat that ended":  {func(w *world) { w.heard.Heartbeat.Last = opened }, []string{"[warn] Cannot tell: no heartbeat", "Alertmanager [warn] heard", "Exporter [warn] unknown"}},
		"no exporter": {func(w *world) {
			w.heard.Heartbeat.Findings = []status.Finding{{Name: "exporter_blind", Kind: status.Doubt, Count: 1}}
		}, []string{"[warn] Cannot tell: an exporter is down", "Check each exporter's process", "Exporter [bad] down or blind"}},
		"a full disk": {func(w *world) { w.status.JournalWritable = false }, []string{"[bad] At fault: alerts cannot be recorded", "!" + live}},
		"lost rows": {func(w *world) {
			w.status.Shortfalls = map[string]policy.Shortfall{"orders": {Incident: 7, Before: 500, After: 20}}
		}, []string{"[bad] At fault: 1 table has lost rows", "A repair of orders lost rows, in incident 7", "500", "ack", "!" + live}},
		"a server that is not back": {func(w *world) {
			w.status.RestartsStopped = &policy.RestartFailure{Server: "Server_a_8098", Table: "orders", Incident: 7, Missing: "it is not running"}
		}, []string{"[bad] At fault: a server did not come back", "Server_a_8098", "it is not running", "ack orders", "[warn] live without restarts", "!" + allClear}},
		"a command": {func(w *world) {
			w.status.Controls = []journal.Control{{Time: opened, By: "platform", Text: "The storm brake was ended."}}
		}, []string{"2025-03-09 23:58:00 UTC · platform The storm brake was ended."}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			c.change(w)
			w.expect(t, "/", c.wants...)
		})
	}
}

func TestOpenIncidentsAreCountedAndHideNothing(t *testing.T) {
	w := newWorld()
	w.add("payments")
	w.add("clicks", recovered)
	for i := range 200 {
		w.add(fmt.Sprint("t", i), func(i *journal.Incident) { i.Refusal = policy.Storm })
	}
	w.addGap("metrics", journal.GapReported)
	w.gaps[0].Steps = []ledger.Step{{Text: "To copy them", Command: "pinot-remediator freshness backfill metrics 1"}}
	w.expect(t, "/",
		"[bad] At fault: 201 incidents are open 1 incident needs a person. 1 gap needs a person",
		"201 consumer_dead [bad] payments #1 [bad] open [bad] refused",
		"[warn] t191 #194 [warn] open", "!t190",
		"Pinot lacks 18,422 of 18,422 records", "pinot-remediator freshness backfill metrics 1",
		"[plain] clicks #2 [plain] closed [plain] refused")
}

func TestHeldTablesDoNotBuryAFailedRepair(t *testing.T) {
	w := newWorld()
	w.add("logins", failedThenRefused, func(i *journal.Incident) { i.Refusal = policy.Storm })
	w.add("payments")
	for i := range 20 {
		w.add(fmt.Sprint("t", i), func(i *journal.Incident) { i.Refusal = policy.OnHold })
	}
	w.hold(config.Tables{})
	w.expect(t, "/", "22 incidents need a person", "consumer_dead [bad] payments #2", "[bad] logins #1 [bad] open [bad] failed")
}

func TestTablesOfAHealAllNeedNoOtherPerson(t *testing.T) {
	w := newWorld()
	w.add("orders", func(i *journal.Incident) { i.Refusal = policy.Cooldown })
	w.add("payments")
	w.status.HealAll = &status.Batch{Started: opened, By: "platform", Tables: []status.BatchTable{
		{Table: "orders", State: status.BatchWaiting},
		{Table: "payments", State: status.BatchRefused},
	}}
	w.expect(t, "/", "1 incident needs a person", "A heal --all is running. platform started it", "1 refused, 1 waiting")
	w.expect(t, "/incidents/1", "it waits for its turn")
}

func TestALostGapStaysUntilAPersonAcceptsIt(t *testing.T) {
	w := newWorld()
	w.addGap("metrics", journal.GapClosed)
	w.addGap("metrics", journal.GapLost, partlyLost)
	w.gaps[1].Steps = []ledger.Step{{Text: "To accept the loss", Command: "pinot-remediator freshness dismiss metrics 2"}}
	w.expect(t, "/", "[bad] At fault: 1 gap needs a person", "Lost 13,922 of 18,422 records", "freshness dismiss metrics 2", "!100%", "!gap 1")
	w.gaps[1].LossAccepted = true
	w.expect(t, "/", "All clear", "!metrics")
	w.expect(t, "/gaps", "[bad] lost Lost 13,922 of 18,422 records", "[good] closed Backfilled 100%")
}

func TestOnlyAWholeGapLooksLikeSuccess(t *testing.T) {
	for want, c := range map[string]struct {
		state  journal.GapState
		change func(*ledger.Report)
	}{
		"[bad] lost Lost 13,922 of 18,422 records": {journal.GapLost, partlyLost},
		"[bad] lost Lost 400 of 18,422 records": {journal.GapLost, func(g *ledger.Report) {
			g.Records = 18422
			g.CopyLost = offsets.Range{From: 100, To: 500}
		}},
		"[bad] lost Lost an unknown part of 18,422":    {journal.GapLost, func(g *ledger.Report) { g.CopySkipped = true }},
		"[bad] lost Records were given up":             {journal.GapLost, func(g *ledger.Report) { g.Accepted = &journal.Acceptance{Incident: 1} }},
		"[bad] dismissed Gave up 18,000 of":            {journal.GapDismissed, func(g *ledger.Report) { g.Next = 422 }},
		"[warn] open Backfilled 50% of 18,422 records": {journal.GapOpen, func(g *ledger.Report) { g.Done = 0.5 }},
		"[bad] open Lost 13,922 records so far. Backfilled 4%": {journal.GapOpen, func(g *ledger.Report) {
			partlyLost(g)
			g.Done = 0.8
		}},
	} {
		w := newWorld()
		w.add("metrics", healed)
		w.addGap("metrics", c.state, c.change)
		for _, path := range []string{"/gaps", "/incidents/1", "/?table=metrics"} {
			w.expect(t, path, want, "![good]", "!100%")
		}
		w.expect(t, "/history", "healed", "![good]")
	}
}

func TestAFiringAlertIsListedWhereItsLinkLeads(t *testing.T) {
	w := newWorld()
	w.heard.Alerts = []status.Alert{
		{Name: "PinotCriticalLag", Table: "orders", Summary: "orders is far behind its stream", Since: opened},
		{Name: "PinotServerDown", Server: "Server_a_8098", Since: opened},
		{Name: "DiskFull", Since: opened},
	}
	w.expect(t, "/", "[bad] At fault: 3 alerts are firing", "[bad] PinotServerDown Server_a_8098 since 2025-03-09", "DiskFull", "![good]")
	w.expect(t, "/?table=orders", "[bad] PinotCriticalLag is firing", "orders is far behind its stream", "!Server_a")
	w.expect(t, "/?table=clicks", "[plain] No incident is open", "!PinotCriticalLag")
}

func TestABackfillThatStandsStillIsNotSaidToGoOn(t *testing.T) {
	w := newWorld()
	w.addGap("metrics", journal.GapOpen)
	w.expect(t, "/", "[warn] At fault: 1 gap is being backfilled")
	w.gaps[0].Waiting = "Repairs are on hold."
	w.expect(t, "/", "[bad] At fault: 1 gap's backfill stands still", "[bad] stands still", "Repairs are on hold.", "!being backfilled")
}
