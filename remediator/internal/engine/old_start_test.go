package engine_test

import (
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// Without Kafka access, and with no row in memory, only the segments before can say how old a segment's records are.
func TestEmptySegmentThatStartsAtOldRecords(t *testing.T) {
	stops := map[string]func(*world){
		"a pause":           func(w *world) { w.Pause(pinot.ReasonAdministrative, "maintenance") },
		"a time of OFFLINE": func(w *world) { w.TakeOffline(0) },
	}
	failToStartAfter := func(w *world, stopped time.Duration) {
		w.wait(stopped)
		w.Resume()
		w.FailStart(0)
	}
	for name, stop := range stops {
		run(t, "is not reset after "+name+" that was long", busy, func(w *world) {
			stop(w)
			failToStartAfter(w, time.Duration(w.settings.MaxReplayAge)+time.Minute)
			w.DeleteRecords(0, w.Records(0).Start+1)
			w.alert().refused(policy.SegmentTooOld).sent()
		}, vouching)
		run(t, "is reset after "+name+" that was short", busy, func(w *world) {
			stop(w)
			failToStartAfter(w, time.Minute)
			w.alert().healed().sent(reset0, standDown1, reset1, forceCommit)
		}, vouching)
	}
}

// A time column in days or minutes makes every row look older than it is.
func TestCoarseTimeColumn(t *testing.T) {
	kafkaOff.run(t, "the segment before is not taken for a day old", spec{Rate: 100, Partitions: 1, TimeUnit: 24 * time.Hour}, func(w *world) {
		w.wait(7 * time.Hour).rollOver().FailStart(0)
		w.alert().healed().sent(standDown0, reset0, standDown1, reset1, validation)
	})
	kafkaOn.run(t, "the first rows are not taken for those of an older topic", spec{Partitions: 1, Replicas: 1, TimeUnit: time.Minute}, func(w *world) {
		w.wait(time.Until(time.Now().Truncate(time.Minute).Add(110 * time.Second))).SetRate(100)
		w.wait(12 * time.Second).KillConsumers(0)
		w.alert().healed().sent(reset0).holdsEveryRecord()
	})
}

// The broker takes the replicas in turn, so either may answer first.
func TestAnEmptyReplicaDoesNotHideThatItsPeerHoldsRows(t *testing.T) {
	for server := range 2 {
		run(t, pinottest.Server(server), spec{Rate: 100, Partitions: 1, FlushRows: 50_000_000}, func(w *world) {
			w.Pause(pinot.ReasonAdministrative, "maintenance")
			w.wait(time.Duration(w.settings.MaxReplayAge) + time.Minute).Resume()
			w.KillConsumers(0, server)
			w.wait(time.Minute).DeleteRecords(0, w.Records(0).Start+1)
			w.alert().healed().sent("/segmentStoppedConsuming?instance="+pinottest.Server(server), forceCommit).holdsEveryRecord()
		}, vouching)
	}
}
