package engine_test

import (
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

func TestARemovedTopic(t *testing.T) {
	run(t, "nothing is cured until it is back", spec{Rate: 100, Partitions: 1, Topics: 2}, func(w *world) {
		putBack := w.RemoveTopic(0)
		w.planIsRefused(policy.Request{Partition: new(10000), Remedy: config.Reset, AcceptLoss: true}, policy.TopicRemoved)
		w.TakeOffline(0, 0)
		w.alert().refused(policy.TopicRemoved).sent()
		putBack()
		w.alert().healed().sent(forceCommit)
	})
	run(t, "one stream is left, and it has committed", spec{Rate: 100, Partitions: 1, Topics: 2}, func(w *world) {
		w.RemoveTopic(1)
		w.Seal(10000)
		w.TakeOffline(0)
		if plan := w.plan(policy.Request{}); len(plan.Actions) != 1 || plan.Actions[0].Remedy != config.Validate {
			w.Errorf("want a validation, have %+v", plan)
		}
	})
	run(t, "with several streams left, no pause could be lifted", spec{Rate: 100, Partitions: 1, Topics: 3}, func(w *world) {
		w.RemoveTopic(2)
		w.Seal(20000)
		w.TakeOffline(0, 0)
		w.planIsRefused(policy.Request{Remedy: config.PauseResume}, policy.TopicRemoved)
		w.alert().healed().sent(forceCommit)
	})
	run(t, "no server of it is restarted for another table", spec{Rate: 100, Upsert: "PARTIAL"}, func(w *world) {
		w.addTable("clicks", spec{Rate: 100, Partitions: 1, Topics: 2}).RemoveTopic(1)
		w.deadUpsertReplica().alert().refused(policy.TopicRemoved).restarted()
	}, withRestarts, vouching)
}
