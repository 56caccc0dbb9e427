package engine_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/batch"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

func keptInDryRun(table string) option {
	return func(w *world) {
		rule := config.TableRule{Match: config.OneTable(table), TableSettings: w.settings.TableSettings}
		rule.DryRun = true
		w.settings.Tables = []config.TableRule{rule}
	}
}

func TestATableThatTheConfigKeepsInDryRun(t *testing.T) {
	run(t, "is rehearsed beside one that is repaired, until its rule goes", busy, func(w *world) {
		w.addTable("clicks", busy).TakeOffline(0)
		w.TakeOffline(0)
		w.notify("orders", "clicks")
		w.settle().ends(journal.DryRun, "").sent("tableName=clicks")
		w.reload(func(w *world) { w.settings.Tables = nil })
		w.alert().healed().sent("tableName=clicks", validation)
	}, keptInDryRun("orders"))
	run(t, "is not changed by heal, heal --all, a task or a backfill", busy, func(w *world) {
		w.TakeOffline(0)
		plan := w.plan(policy.Request{})
		w.heal(policy.Request{}).ends(journal.DryRun, "")
		w.healAll([]batch.Confirmation{{Table: "orders", Actions: plan.Actions}}).batchEnds("1 not started")
		err := w.process.Perform(w.Context(), "orders", "", "a task", nil, nil)
		if plan.Live || !errors.Is(err, status.ErrRefused) || w.process.CopyObjection("orders") == "" {
			w.Errorf("%+v, %v", plan, err)
		}
		w.sent()
	}, keptInDryRun("orders"))
	run(t, "gets no further step of a repair that had begun", busy, func(w *world) {
		w.after("/segmentStoppedConsuming", func() { w.reload(keptInDryRun("orders")) })
		w.KillConsumers(0, 0)
		w.alert().refused(policy.RemedyNotAllowed).says("keeps orders in dry run").sent(standDown0)
	})
	run(t, "keeps its server from being restarted for another table", partialUpsert, func(w *world) {
		w.addTable("clicks", busy)
		w.deadUpsertReplica().alert().refused(policy.OtherTableStopped).says("keeps clicks in dry run").restarted()
	}, withRestarts, vouching, keptInDryRun("clicks"))
}

func TestAHoldsOwner(t *testing.T) {
	ann := policy.Request{By: "ann", DespiteHold: true}
	refuses := func(w *world, request policy.Request) {
		w.Helper()
		if plan := w.plan(request); plan.Refusal != policy.OnHold {
			w.Errorf("%+v gets %+v", request, plan)
		}
	}
	run(t, "heals by saying so, is named, and keeps the hold", busy, func(w *world) {
		w.must(w.tryHold("ord*", "ann", 0))
		w.TakeOffline(0)
		refuses(w, policy.Request{By: "ann"})
		refuses(w, policy.Request{By: "bob", DespiteHold: true})
		incident := w.heal(ann).healed().latest()
		isAnns := func(e journal.Event) bool { return e.Text == "ann asked for a repair, despite their own hold." }
		if incident.AskedBy != "ann" || incident.Attempts[0].By != "ann" || !slices.ContainsFunc(incident.Timeline, isAnns) {
			w.Errorf("%+v", incident)
		}
		w.failAgain().refused(policy.OnHold)
	})
	run(t, "passes no hold of another, or of nobody", busy, func(w *world) {
		w.TakeOffline(0)
		w.must(w.tryHold("orders", "ann", 0))
		w.must(w.tryHold("orders", "bob", time.Hour))
		refuses(w, ann)
		w.wait(time.Hour).must(w.tryHold("orders", "", 0))
		refuses(w, policy.Request{DespiteHold: true})
		refuses(w, ann)
	})
	run(t, "stops the repair with a new hold", busy, func(w *world) {
		w.must(w.tryHold("orders", "ann", 0))
		w.after("/segmentStoppedConsuming", func() { w.must(w.tryHold("orders", "ann", 0)) })
		w.KillConsumers(0, 0)
		w.heal(ann).refused(policy.OnHold).sent(standDown0)
	})
	run(t, "gives the next alert no way past the hold", busy, func(w *world) {
		w.must(w.tryHold("orders", "ann", 0))
		w.TakeOffline(0)
		w.alert().refused(policy.OnHold)
		w.heal(ann, func() { w.Rebalance(true) }).refused(policy.Rebalancing)
		w.Rebalance(false)
		w.wait(time.Hour).alert().refused(policy.OnHold).sent()
	})
	run(t, "restarts a server past a hold of that table, and of no other", partialUpsert, func(w *world) {
		w.addTable("orders_eu", busy)
		w.must(w.tryHold("orders*", "ann", 0))
		refuses(w.deadUpsertReplica(), ann)
		_, err := w.process.Release(w.tables("Orders.*"), "ann")
		w.must(err)
		w.must(w.tryHold("orders", "ann", 0))
		w.heal(ann).healed().restarted(0)
	}, withRestarts, vouching)
}
