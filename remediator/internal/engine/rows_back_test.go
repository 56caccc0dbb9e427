package engine_test

import (
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

func TestTheStopAfterLostRowsEndsOnceTheyAreBack(t *testing.T) {
	run(t, "a cause that lands just after the reset", spec{Rate: 100, Partitions: 1, Replicas: 1}, func(w *world) {
		w.KillConsumers(0)
		w.after("/reset", func() { w.Block(0, true) })
		w.alert().ends(journal.Failed, policy.RowsLost)
		if !w.wait(10 * time.Minute).latest().Open() {
			w.Fatal("the incident was closed while the rows were lacking")
		}
		w.Block(0, false)
		if incident := w.wait(10 * time.Minute).latest(); incident.Open() {
			w.Fatalf("the incident is still open: %+v", incident.Timeline)
		}
	}, withKafka)
}
