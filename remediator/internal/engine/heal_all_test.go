package engine_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/batch"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

func (w *world) planAll(want ...string) (confirmed []batch.Confirmation) {
	w.Helper()
	plan, err := w.process.PlanAll(w.Context())
	w.must(err)
	var names []string
	for _, t := range plan.Tables {
		names = append(names, t.Table)
		confirmed = append(confirmed, batch.Confirmation{Table: t.Table, Incident: t.Incident, Actions: t.Actions})
	}
	if want != nil && !slices.Equal(names, want) {
		w.Fatalf("want a plan for %v, have %+v", want, plan)
	}
	return confirmed
}

func (w *world) healAll(confirmed []batch.Confirmation) *world {
	w.Helper()
	_, err := w.process.HealAll(w.Context(), confirmed, "night-shift")
	w.must(err)
	return w
}

// batchEnds returns how many tables were worked on at once, at most.
func (w *world) batchEnds(tally string) (widest int) {
	w.Helper()
	for range 3600 {
		batch, err := w.wait(time.Second).process.LastBatch(w.Context())
		w.must(err)
		widest = max(widest, len(batch.TablesIn(status.BatchWorking)))
		if batch.Ended.IsZero() {
			continue
		}
		if batch.Tally() != tally {
			w.Fatalf("want %s, have %+v", tally, batch)
		}
		w.toldOfControl("heal --all has ended: " + tally)
		return widest
	}
	w.Fatal("it does not end")
	return widest
}

func TestHealAll(t *testing.T) {
	run(t, "finds stalls that no alert has named, worst first, and no table that is well, paused or left out", busy, func(w *world) {
		tables := w.addTables([]string{"dead", "down", "frozen", "paused", "excluded"})
		tables[0].KillConsumers(0, 0)
		tables[1].TakeOffline(0)
		tables[2].Freeze(0, 0)
		tables[3].Pause(pinot.ReasonAdministrative, byAPerson)
		tables[4].TakeOffline(0)
		confirmed := w.wait(10*time.Minute).planAll("down", "dead", "frozen")
		w.sent().healAll(confirmed).batchEnds("3 healed")
	})
	run(t, "starts with one table, widens up to the limit, and tells in digests", busy, func(w *world) {
		w.failMany(20)
		confirmed := w.planAll()
		if batch, _ := w.healAll(confirmed).wait(5 * time.Second).process.LastBatch(w.Context()); batch.Tally() != "1 working, 19 waiting" {
			w.Error(batch.Tally())
		}
		if _, err := w.process.HealAll(w.Context(), confirmed, ""); !errors.Is(err, status.ErrRefused) {
			w.Errorf("a second one: %v", err)
		}
		if widest := w.batchEnds("20 healed"); widest != 4 || len(w.openInStorm) != 20 {
			w.Errorf("%d at once, and %d notices in digests", widest, len(w.openInStorm))
		}
	}, func(w *world) { w.settings.MaxConcurrentAfterStorm = 4 })
	run(t, "gives up after three failures in a row, and next time tries the others first", busy, func(w *world) {
		w.notify(w.failMany(5)...)
		w.settle().setNetwork(ignoring("/forceCommit"))
		confirmed := w.planAll()
		w.healAll(confirmed).batchEnds("3 failed, 2 not started")
		if again := w.planAll(); again[0].Table != confirmed[3].Table {
			w.Errorf("%s goes first", again[0].Table)
		}
	})
	run(t, "asks the guards again, and does only what was confirmed", busy, func(w *world) {
		tables := w.addTables([]string{"paused", "changed", "well"})
		for _, table := range tables {
			table.KillConsumers(0, 0)
		}
		confirmed := w.planAll()
		tables[0].Pause(pinot.ReasonAdministrative, byAPerson)
		tables[1].TakeOffline(0)
		w.notify("well")
		w.settle().healAll(confirmed).batchEnds("1 recovered, 2 refused")
		w.sent("&name=well__0__", "/tables/well/forceCommit")
	})
	run(t, "leaves a table that the queue has healed meanwhile", busy, func(w *world) {
		w.notify(w.failMany(5)...)
		confirmed := w.settle().planAll()
		w.releaseStorm().wait(3 * time.Minute).healAll(confirmed).batchEnds("5 recovered")
		w.tally("map[healed:5]")
	})
	run(t, "does not call a table healed of which a guard has kept a partition", busy, func(w *world) {
		w.KillConsumers(0, 0)
		w.KillConsumers(1)
		w.wait(time.Minute).DeleteRecords(1, 200)
		w.healAll(w.planAll("orders")).batchEnds("1 healed in part")
		w.sent(standDown0, forceCommit)
	}, withKafka)
	run(t, "starts no more once a repair has lost rows", oneReplica, func(w *world) {
		w.KillConsumers(0)
		w.wait(10*time.Minute).DeleteRecords(0, 30_000)
		w.failMany(2)
		w.healAll(w.planAll("orders", "t0", "t1")).batchEnds("1 failed, 2 not started")
		w.lostRows().toldOfControl("The repair of orders lost rows.")
	}, vouching)
	run(t, "a hold stops it for good", busy, func(w *world) {
		w.failMany(3)
		w.after("/forceCommit", func() { w.hold() })
		w.healAll(w.planAll()).batchEnds("1 healed, 2 not started")
		w.release().settle().sent(standDown0, "/tables/t0/forceCommit")
	})
	run(t, "a hold says which of its tables are given up", busy, func(w *world) {
		w.failMany(3)
		w.healAll(w.planAll("t0", "t1", "t2")).wait(time.Second)
		w.must(w.tryHold("t0|t2", "", 0))
		w.toldOfControl("The heal --all that is running gives up t2. Run it again").batchEnds("1 healed, 1 refused, 1 not started")
	})
	run(t, "a restart starts none of its tables, and its record says so", busy, func(w *world) {
		w.failMany(3)
		w.healAll(w.planAll()).wait(time.Second).process.terminate()
		w.start()
		w.settle().sent().tally("map[refused" + string(policy.NotApplicable) + ":1]")
		if last := w.process.Status().Controls[0].Text; last != "heal --all has ended: 2 not started, 1 working." {
			w.Error(last)
		}
	})
	run(t, "starts nothing that it cannot write down", busy, func(w *world) {
		w.failMany(2)
		confirmed := w.planAll()
		w.disk.fill(true)
		if _, err := w.process.HealAll(w.Context(), confirmed, ""); err == nil {
			w.Error("no error")
		}
		w.disk.fill(false)
		w.settle().sent().healAll(confirmed).batchEnds("2 healed")
	})
}
