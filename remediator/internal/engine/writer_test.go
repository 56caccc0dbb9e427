package engine_test

import (
	"strings"
	"testing"
	"time"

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
	run(t, "starts no repair", busy, func(w *world) {
		w.TakeOffline(0)
		w.notify("orders")
		w.wait(5 * time.Second).disk.hangFor.Store(int64(hang))
		w.wait(2*hang).ends(journal.Failed, "").says("the disk has not answered").sent()
		w.alert().healed()
	})
}
