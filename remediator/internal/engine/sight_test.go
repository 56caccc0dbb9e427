package engine_test

import (
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// refusesUnseen notifies of a table that has been refused, and wants the same refusal at once, with no look.
func (w *world) refusesUnseen(refusal policy.Refusal) {
	w.Helper()
	w.refused(refusal)
	looks := w.countLooks("orders")
	w.notify("orders")
	notified := time.Now()
	if w.wait(time.Millisecond).refused(refusal); looks.Load() > 0 || w.latest().Decided.Before(notified) {
		w.Errorf("%d looks, and decided at %s", looks.Load(), w.latest().Decided)
	}
}

func (w *world) hold() *world {
	_, err := w.process.Hold(w.Context(), policy.Hold{Since: time.Now()})
	w.must(err)
	return w
}

func (w *world) release() *world {
	_, err := w.process.Release(config.Tables{}, "")
	w.must(err)
	return w
}

func TestBrakesOnSight(t *testing.T) {
	run(t, "a hold", busy, func(w *world) {
		w.hold().failAgain().refusesUnseen(policy.OnHold)
		w.release()
		w.alert().healed()
	})
	run(t, "a storm", busy, func(w *world) {
		w.notify(w.failMany(5)...)
		w.settle().failAgain().refusesUnseen(policy.Storm)
	})
	run(t, "a cooldown", oneReplica, func(w *world) {
		w.failAgain().healed().failAgain().refusesUnseen(policy.Cooldown)
		w.ack().alert().healed()
	}, vouching)
	run(t, "a spent budget", oneReplica, func(w *world) {
		w.failAgain().healed().wait(time.Hour).failAgain().refusesUnseen(policy.BudgetSpent)
	}, vouching, func(w *world) { w.settings.Budget = 1 })
	run(t, "the same offset, within the cooldown", spec{Replicas: 1}, func(w *world) {
		w.failAgain().healed().failAgain().refusesUnseen(policy.SameOffset)
	})
	run(t, "no remedies", busy, func(w *world) {
		w.failAgain().refusesUnseen(policy.RemedyNotAllowed)
	}, func(w *world) { w.settings.Remedies = nil })
	run(t, "no room", busy, func(w *world) {
		w.setNetwork(ignoring("/forceCommit"))
		w.notify(w.failMany(2)...)
		w.wait(30*time.Second).KillConsumers(0, 0)
		w.notify("orders")
		w.wait(time.Minute).refusesUnseen(policy.TooManyRepairs)
	})
	run(t, "a guard's refusal stays", spec{Rate: 100, Upsert: "PARTIAL"}, func(w *world) {
		w.hold().TakeOffline(0)
		w.alert().refusesUnseen(policy.OrderSensitive)
	})
	run(t, "closed gates are no such brake", busy, func(w *world) {
		w.failAgain().ends(journal.DryRun, "").KillConsumers(1, 0)
		if plan := w.alert().ends(journal.DryRun, "").latest().Actions; len(plan) != 4 {
			w.Errorf("the plan is %v", plan)
		}
	}, func(w *world) { w.options.DryRun = true })
}

func TestGuardsAreAskedAgainUnderABrake(t *testing.T) {
	run(t, "when records are about to expire", spec{Rate: 100, Retention: 14 * time.Minute}, func(w *world) {
		w.hold().KillConsumers(0)
		w.alert().refused(policy.OnHold)
		w.wait(3 * time.Minute).alert().refused(policy.RecordsExpired).says("Raise the topic's retention")
	}, withKafka)
	run(t, "when the fault has changed", busy, func(w *world) {
		w.hold().failAgain().refused(policy.OnHold)
		w.KillConsumers(1)
		w.DeleteRecords(1, 200)
		w.wait(90 * time.Second).alert().refused(policy.RecordsExpired)
	}, withKafka)
	run(t, "after ten minutes", busy, func(w *world) {
		w.hold().KillConsumers(0)
		w.alert().refused(policy.OnHold).DeleteRecords(0, 200)
		w.wait(10 * time.Minute).alert().refused(policy.RecordsExpired)
	}, withKafka)
}
