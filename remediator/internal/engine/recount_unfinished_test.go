package engine_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func TestRowsYetToBeReadAreNotLost(t *testing.T) {
	slowReplay := spec{Rate: 100, Speed: 200, CommitTime: 10 * time.Second}
	failsWithNoStop := func(w *world) {
		w.Helper()
		w.ends(journal.Failed, "")
		if detail := w.latest().Detail; !strings.Contains(detail, "the rows could not be counted") {
			w.Errorf("want the reason why there is no count, have %q", detail)
		}
		if stops := w.process.Status().Shortfalls; len(stops) > 0 {
			w.Errorf("the table is stopped: %+v", stops)
		}
	}

	run(t, "a person pauses during the replay", slowReplay, func(w *world) {
		w.KillConsumers(0)
		w.after("/reset", func() { w.Pause(pinot.ReasonAdministrative, "maintenance") })
		failsWithNoStop(w.alert())
	}, vouching)

	run(t, "the partition goes OFFLINE while Pinot is out of reach", slowReplay, func(w *world) {
		w.KillConsumers(0)
		w.after("/reset", func() {
			w.TakeOffline(0)
			downUntil := time.Now().Add(w.options.VerifyTimeout + time.Minute)
			w.setNetwork(func(_ *http.Request, deliver func() *http.Response) (*http.Response, error) {
				if time.Now().Before(downUntil) {
					return nil, errLost
				}
				return deliver(), nil
			})
		})
		failsWithNoStop(w.alert())
	}, vouching)
}

func TestAPeerThatRestartsBeforeTheRecountHasLostNothing(t *testing.T) {
	run(t, "while it reads its rows again", spec{Rate: 10, Speed: 100, Partitions: 1}, func(w *world) {
		w.wait(3*time.Minute).FailStart(0, 1)
		w.after("/reset", func() {
			time.AfterFunc(4*time.Second, func() { w.cluster.SetServer(0, pinottest.Stopped) })
			time.AfterFunc(31*time.Second, func() { w.cluster.SetServer(0, pinottest.Up) })
		})
		w.alert().healed().sent(standDown1, reset1, forceCommit).holdsEveryRecord()
	}, withKafka)
}
