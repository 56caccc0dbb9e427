package engine_test

import (
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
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
		})
		run(t, "is reset after "+name+" that was short", busy, func(w *world) {
			stop(w)
			failToStartAfter(w, time.Minute)
			w.alert().healed().sent(reset0, reset1)
		})
	}
}
