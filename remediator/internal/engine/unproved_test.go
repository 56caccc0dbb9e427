package engine_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// Each server reads two of its partitions.
var wideAndAlone = spec{Rate: 100, Partitions: 4, Replicas: 1}

func (w *world) warns(request policy.Request, texts ...string) {
	w.Helper()
	plan := w.plan(request)
	for _, text := range texts {
		if !strings.Contains(strings.Join(plan.Warnings, " "), text) {
			w.Fatalf("want a warning with %q, have %+v", text, plan)
		}
	}
}

func TestAnUnprovedReplayIsRefused(t *testing.T) {
	die := func(w *world) { w.KillConsumers(0) }
	for _, c := range []struct {
		name   string
		table  spec
		access access
		fault  func(*world)
		gap    string
	}{
		{"nothing shows the stream", oneReplica, kafkaOff, die, "Without Kafka access"},
		{"the topic is compacted", spec{Rate: 100, Partitions: 1, Replicas: 1, Compacted: true}, kafkaOn, die, "is compacted"},
		{"a filter has been added", oneReplica, kafkaOn, func(w *world) {
			w.SetFilter("", 4)
			die(w)
		}, "has been edited"},
		{"a filter was there when the segment began", oneReplica, kafkaOn, func(w *world) {
			w.SetFilter("", 4)
			w.wait(10*time.Second).rollOver().SetFilter("", 1)
			die(w)
		}, "has been edited"},
		{"an edit came before the remediator's start", oneReplica, kafkaOn, func(w *world) {
			w.AddIndex()
			w.restart()
			die(w)
		}, "has been edited"},
		{"nothing dates the config", oneReplica, kafkaOn, func(w *world) {
			die(w.answering("/zk/", http.StatusForbidden))
		}, "/zk routes cannot be read"},
		{"the filter reads the clock", oneReplica, kafkaOn, func(w *world) {
			w.SetFilter(`"timestamp" < now() - 60000`, 1)
			die(w.wait(10 * time.Second).rollOver())
		}, `depend on "now"`},
		{"Pinot fills in the times", spec{Rate: 100, Partitions: 1, Replicas: 1, TimeFromClock: true}, kafkaOn, die, "from its clock"},
		{"the server reads no other partition", wideAndAlone, kafkaOn, func(w *world) {
			w.Block(0, true)
			w.wait(10 * time.Minute)
		}, "may hold a new one too"},
		{"nothing shows whether Pinot parks consumers", oneReplica, kafkaOn, func(w *world) {
			w.cluster.UpgradeTo16("ENABLE")
			w.cluster.FillHeap(0, true)
			w.answering("/cluster/configs", http.StatusForbidden).wait(10 * time.Minute)
		}, "may have parked"},
	} {
		c.access.run(t, c.name, c.table, func(w *world) {
			c.fault(w)
			w.alert().refused(policy.ReplayUnproven).says(c.gap, "pinot-remediator heal").sent()
			w.warns(policy.Request{}, "Not proved", c.gap, "For about")
			w.planIsRefused(policy.Request{OneOfMany: true}, policy.ReplayUnproven)
		})
	}
	run(t, "a jump could hide behind the filter, and the servers' reports cannot be read", oneFilteredReplica, func(w *world) {
		w.KillConsumers(0)
		w.answering("/debug/", http.StatusForbidden).alert().refused(policy.ReplayUnproven).says("/debug route").sent()
		w.setNetwork(nil)
		w.alert().healed().sent(reset0)
	}, vouching)
	run(t, "a consumer that Pinot has parked gets no cure", oneReplica, func(w *world) {
		w.cluster.UpgradeTo16("ENABLE")
		w.cluster.FillHeap(0, true)
		w.wait(10 * time.Minute).alert().refused(policy.NoSafeCure).says("Do not reset or restart").sent()
	}, withKafka)
	run(t, "a reset with no rows, where no validation can take its place", spec{Rate: 100, Partitions: 1, Replicas: 1, Topics: 2, FromLargest: true}, func(w *world) {
		w.FailStart(0)
		w.alert().refused(policy.ReplayUnproven).says("jump to the end").sent()
	})
	run(t, "a validation names the commit that must come first", busy, func(w *world) {
		w.TakeOffline(0, 0)
		w.DeleteRecords(0, 200)
		w.TakeOffline(1)
		if plan := w.planIsRefused(policy.Request{Partition: new(1), AcceptLoss: true}, policy.RecordsExpired); !strings.Contains(plan.Detail, "heal orders --partition=0, which commits") {
			w.Error(plan.Detail)
		}
		w.heal(policy.Request{}).healed().sent(forceCommit)
		w.heal(policy.Request{}).healed().sent(forceCommit, validation)
	}, withKafka)
	run(t, "a person's, if more is unproved than the plan said", oneReplica, func(w *world) {
		w.KillConsumers(0)
		w.heal(policy.Request{}, func() { w.SetFilter("", 4) }).refused(policy.NotApplicable).sent()
	})
	run(t, "a reset beside a live peer is for a person to name", twoReplicas, func(w *world) {
		w.KillConsumers(0, 0)
		w.warns(policy.Request{Remedy: config.Reset}, "Another replica may be live")
	}, withKafka)
	run(t, "on old Pinot, when no time shows the topic's age", spec{Rate: 100, Partitions: 1, Replicas: 1, TimeFromClock: true}, func(w *world) {
		w.SetRate(0)
		w.rollOver().wait(time.Minute).DeleteRecords(0, w.Records(0).Start)
		w.SetRate(100)
		w.wait(time.Minute).KillConsumers(0)
		w.alert().refused(policy.ReplayUnproven).says("No time stamp shows").sent()
	}, withKafka, onOldPinot)
}

func TestAProvedReplay(t *testing.T) {
	run(t, "is announced with its duration", oneReplica, func(w *world) {
		w.KillConsumers(0)
		w.alert().healed().sent(reset0).timelineHas("For about 13s, answers will lack up to 6000 rows").holdsEveryRecord()
	}, withKafka)
	run(t, "spares the fullest copy", twoReplicas, func(w *world) {
		w.KillConsumers(0, 1)
		w.wait(5*time.Minute).KillConsumers(0, 0)
		w.alert().healed().sent(reset1, standDown0, forceCommit)
	}, withKafka)
	run(t, "may rest on a user's word for the stream", oneReplica, func(w *world) {
		w.KillConsumers(0)
		w.alert().healed().sent(reset0)
	}, vouching)
	for name, edits := range map[string]int{"is not blocked by a new index": 1, "nor by several": 3} {
		run(t, name, oneReplica, func(w *world) {
			for range edits {
				w.AddIndex()
			}
			w.KillConsumers(0)
			w.alert().healed().sent(reset0)
		}, withKafka)
	}
	run(t, "is not blocked by a filter from before the segment", oneReplica, func(w *world) {
		w.SetFilter("", 4)
		w.wait(10 * time.Second).rollOver().KillConsumers(0)
		w.alert().healed().sent(reset0)
	}, withKafka)
	run(t, "of a frozen consumer needs another partition that is read there", wideAndAlone, func(w *world) {
		w.Freeze(0)
		w.wait(10 * time.Minute).alert().healed().sent(reset0).holdsEveryRecord()
	}, withKafka)
}

func TestAPauseIsRefusedIfItsResumeIsNotSafe(t *testing.T) {
	run(t, "a healthy partition's first records have expired", busy, func(w *world) {
		w.TakeOffline(0)
		w.DeleteRecords(1, 200)
		w.alert().refused(policy.ReplayUnproven).says("If partition 1 went OFFLINE during the pause").sent()
	}, withKafka, onlyCycle)
	run(t, "a dedup table", spec{Rate: 100, Dedup: true}, func(w *world) {
		w.Seal(0)
		w.alert().refused(policy.ReplayUnproven).says("duplicates").sent()
	}, withKafka, onlyCycle)
}

func TestNoPauseFollowsAFailedValidation(t *testing.T) {
	run(t, "as it would stop the healthy partition while the deep store is down", busy, func(w *world) {
		w.setNetwork(ignoring("/periodictask"))
		w.BreakDeepStore(true)
		w.TakeOffline(0)
		w.alert().healed().sent(resume)
	})
}

func TestARestartIsRefusedWithoutProofForEveryTable(t *testing.T) {
	run(t, "a neighbour's filter reads the clock", spec{Rate: 100, Partitions: 1, Upsert: "PARTIAL"}, func(w *world) {
		w.cluster.AddTable(pinottest.TableSpec{Name: "clicks", Rate: 100}).SetFilter("rand() > 0.5", 1)
		w.wait(time.Minute).TakeOffline(0)
		w.alert().refused(policy.ReplayUnproven).says("would touch clicks", `depend on "rand"`).restarted()
		w.warns(policy.Request{}, "On clicks:", `depend on "rand"`)
	}, withKafka, withRestarts)
}
