package engine_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

func TestAWriteThatHangs(t *testing.T) {
	const hang = 8 * time.Minute
	cycle(t, "does not hold the resume back, and a person is told", func(w *world) {
		w.after(pause, func() { w.disk.hangFor.Store(int64(hang)) })
		w.notify("orders")
		_, trouble := w.wait(2*time.Minute).running().sent(pause, resume).told()
		if !strings.Contains(trouble, "the disk has not answered") || w.process.Status().JournalWritable {
			w.Errorf("trouble: %q", trouble)
		}
		w.wait(hang).restart()
		w.settle().healed().sent(pause, resume)
	})
	run(t, "and then fails does not lose the next notification", busy, func(w *world) {
		var writes atomic.Int32
		w.disk.beforeWrite = func() error {
			if writes.Add(1) > 1 {
				return nil
			}
			time.Sleep(5 * time.Second)
			return errLost
		}
		w.TakeOffline(0)
		go func() { _ = w.process.Notify([]engine.Alert{{Table: "orders"}}) }()
		w.wait(time.Second).alert().healed()
	})
	run(t, "starts no repair", busy, func(w *world) {
		w.TakeOffline(0)
		w.notify("orders")
		w.wait(3 * time.Second).disk.hangFor.Store(int64(hang))
		w.wait(2*hang).ends(journal.Failed, "").says("the disk has not answered").sent()
		w.alert().healed()
	})
}
