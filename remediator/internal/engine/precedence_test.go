package engine_test

import (
	"fmt"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

func TestABrakeNeverHidesAGuardsRefusal(t *testing.T) {
	partial := spec{Rate: 100, Upsert: "PARTIAL"}
	run(t, "a hold", partial, func(w *world) {
		w.hold()
		w.TakeOffline(0)
		w.alert().refused(policy.OrderSensitive)
		w.planIsRefused(policy.Request{}, policy.OrderSensitive)
	})
	run(t, "a remedy that is not allowed", partial, func(w *world) {
		w.TakeOffline(0)
		w.alert().refused(policy.OrderSensitive)
	}, func(w *world) { w.settings.Remedies = []config.Remedy{config.Reset} })
	run(t, "a storm, also at the next notification", partial, func(w *world) {
		names := append(w.failMany(5), "orders")
		w.TakeOffline(0)
		for range 2 {
			w.notify(names...)
			w.settle().sent().tally("map[refusedorder_sensitive_upsert:1 refusedstorm:5]")
		}
	})
	run(t, "a spent budget", twoReplicas, func(w *world) {
		w.failAgain().healed().KillConsumers(0)
		w.DeleteRecords(0, w.Records(0).Start+200)
		w.alert().refused(policy.RecordsExpired).sent(standDown0, forceCommit)
	}, withKafka, func(w *world) { w.settings.Budget = 1 })
	for braked, guarded := range []int{1, 0} {
		run(t, fmt.Sprintf("the cooldown of partition %d", braked), busy, func(w *world) {
			w.KillConsumers(braked, 0)
			w.alert().healed()
			w.KillConsumers(braked)
			w.KillConsumers(guarded)
			w.DeleteRecords(guarded, 200)
			w.alert().refused(policy.RecordsExpired).sent(standDown0, fmt.Sprint("/forceCommit?segments=orders__", braked))
		}, withKafka)
	}
}
