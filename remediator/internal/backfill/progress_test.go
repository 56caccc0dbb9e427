package backfill

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
)

// asFirstRelease makes the backfill topic and the journal what the first release would have left, and returns that journal.
func (w *world) asFirstRelease() map[string]journal.Ledger {
	w.stop()
	w.locked(func() {
		for i := range w.topic {
			w.topic[i].headers = nil
		}
	})
	return inFirstFormat(w.snapshot())
}

func inFirstFormat(ledgers map[string]journal.Ledger) map[string]journal.Ledger {
	old := map[string]journal.Ledger{}
	for table, l := range ledgers {
		var gaps []journal.Gap
		for _, g := range l.Gaps {
			gap := journal.Gap{
				ID: g.ID, Table: g.Table, Partition: g.Partition, Topic: g.Topic, Range: g.Range, Found: g.Found, State: g.State, Progressed: g.Progressed,
				GapPlace:     journal.GapPlace{Before: g.Before},
				CopyProgress: journal.CopyProgress{Next: g.Next, Records: g.Records, Lost: g.Lost, BackfillTopic: g.BackfillTopic, Copy: g.Copy, CopyLost: g.CopyLost},
			}
			if g.Pending != nil {
				gap.Pending = &journal.Transaction{Next: g.Pending.Next, Records: g.Pending.Records, Copy: g.Pending.Copy}
			}
			gaps = append(gaps, gap)
		}
		old[table] = journal.Ledger{Seen: l.Seen, LastID: l.LastID, Gaps: gaps}
	}
	return old
}

// killAt kills the keeper at one of the coming points before and after a step that has an effect.
func (w *world) killAt(point int) {
	w.locked(func() {
		w.mishap = func() error {
			point--
			if point == -1 {
				return errKilled
			}
			return nil
		}
	})
}

func (w *world) backfill(id int) *world {
	w.Helper()
	_, err := w.keeper.Backfill(w.Context(), "orders", id)
	w.must(err)
	return w
}

func (w *world) lastNotice() (g journal.Gap) {
	w.locked(func() { g = w.notices[len(w.notices)-1] })
	return g
}

// unproved checks that the only gap has been left to a person, who has been told why and what to do.
func (w *world) unproved(gap, why string) {
	w.Helper()
	note := w.gaps(gap + " reported")[0].Note()
	if !strings.Contains(note, why) || !strings.Contains(w.lastNotice().Reason, "freshness backfill orders 1 --from=OFFSET") {
		w.Fatal(note, w.lastNotice())
	}
	if _, err := w.keeper.Backfill(w.Context(), "orders", 1); !errors.Is(err, ledger.ErrRefused) {
		w.Fatal("it was opened on nobody's word: ", err)
	}
}

func (w *world) backfillFrom(from int64) *world {
	w.Helper()
	_, err := w.keeper.BackfillFrom(w.Context(), "orders", 1, from)
	w.must(err)
	return w
}

func TestAnotherJournalRepeatsNothing(t *testing.T) {
	for when, copyTime := range map[string]time.Duration{"in mid-copy": 12 * time.Second, "after the copy": 2 * time.Minute} {
		run(t, "restored from before the gap, "+when, func(w *world) {
			snapshot := w.snapshot()
			r := w.skip(3000).wait(copyTime).restore(snapshot).wait(time.Hour).gaps("0:0-3000 closed")[0]
			w.copied(span(0, 3000))
			if r.Records != 3000 {
				w.Error(r.Records)
			}
		})
		run(t, "restored from early in the copy, "+when, func(w *world) {
			snapshot := w.skip(3000).wait(3 * time.Second).snapshot()
			w.wait(copyTime).restore(snapshot).wait(time.Hour).gaps("0:0-3000 closed")
			w.copied(span(0, 3000))
		})
		run(t, "lost, and a person asks for the copy, "+when, func(w *world) {
			w.skip(3000).wait(copyTime).restore(nil).wait(time.Minute).gaps("0:0-3000 reported")
			w.backfill(1).wait(time.Hour).gaps("0:0-3000 closed")
			w.copied(span(0, 3000))
		})
	}
	run(t, "restored after the source has expired, it reports no loss", func(w *world) {
		snapshot := w.snapshot()
		w.skip(300).wait(time.Minute).DeleteRecords(0, 300)
		w.restore(snapshot).wait(time.Hour).gaps("0:0-300 closed")
	})
	run(t, "restored, it still reports what the source had lost before the copy", func(w *world) {
		snapshot := w.snapshot()
		w.locked(func() { w.objection = "hold" })
		w.skip(300).DeleteRecords(0, 100)
		w.locked(func() { w.objection = "" })
		w.wait(time.Minute).DeleteRecords(0, 300)
		if note := w.restore(snapshot).wait(time.Hour).gaps("0:0-300 lost")[0].Note(); note != "Lost: offsets 0 to 99." {
			w.Error(note)
		}
	})
	run(t, "restored, with an end of the backfill topic that hides the last copies", func(w *world) {
		snapshot := w.snapshot()
		w.Freeze(backfillPartition)
		w.skip(300).wait(time.Minute).locked(func() {
			w.shortReads["orders/1"] = 10
			w.shortBy = 1000
		})
		w.restore(snapshot).wait(time.Hour).copied(span(0, 300))
	})
	run(t, "two live remediators share one copy, and one of them writes it", func(w *world) {
		other := w.startAnother()
		w.skip(60_000).wait(12 * time.Minute).gaps("0:0-60000 closed")
		w.copied(span(0, 60_000))
		if r := other.Reports("orders"); len(r) != 1 || r[0].State != journal.GapClosed || w.writers != 1 {
			w.Errorf("%d writers, and the other has %+v", w.writers, r)
		}
	})
	run(t, "two that start at the same moment do not go on cutting each other off", func(w *world) {
		other := w.startAnother()
		w.skip(60_000)
		_, err := other.Scan(w.Context(), "orders")
		w.must(err)
		w.wait(12 * time.Minute).gaps("0:0-60000 closed")
		w.copied(span(0, 60_000))
		if w.writers > 3 {
			w.Errorf("%d writers", w.writers)
		}
	})
	run(t, "the second goes on when the first has died", func(w *world) {
		w.startAnother()
		w.skip(30_000).wait(2 * time.Minute).stop()
		w.wait(10 * time.Minute).copied(span(0, 30_000))
	})
	run(t, "restored after the copies have expired, it leaves the gap to a person", func(w *world) {
		snapshot := w.snapshot()
		w.skip(300).wait(time.Minute).DeleteRecords(backfillPartition, 1000)
		w.restore(snapshot).wait(time.Hour).unproved("0:0-300", "has dropped its records below offset 303")
		w.backfillFrom(300).wait(time.Hour).gaps("0:0-300 closed")
		w.copied(span(0, 300))
	})
	run(t, "a backfill topic that is replaced leaves the gap to a person", func(w *world) {
		w.skip(3000).wait(10500 * time.Millisecond).locked(func() { w.objection = "hold" })
		w.wait(time.Minute).locked(func() {
			w.topicIDs["orders/1"] = "another"
			w.objection = ""
		})
		before := len(w.copies())
		w.wait(time.Hour).unproved("0:0-3000", "has been replaced")
		w.copied(span(0, int64(before)))
		w.backfillFrom(int64(before)).wait(time.Hour).copied(span(0, 3000))
	})
	run(t, "restored after the source was made again, it leaves the gap to a person", func(w *world) {
		snapshot := w.snapshot()
		w.skip(300).wait(time.Minute).locked(func() { w.topicIDs["orders/0"] = "another" })
		w.restore(snapshot).wait(time.Hour).unproved("0:0-300", "from another topic named orders/0")
		w.copied(span(0, 300))
	})
}

func TestWhatTheFirstReleaseLeft(t *testing.T) {
	for point := range 16 {
		run(t, fmt.Sprint("its own journal goes on, after a kill at point ", point), func(w *world) {
			w.skip(300).wait(time.Minute).DeleteRecords(backfillPartition, 1000)
			w.skip(2000).skip(500).wait(7500 * time.Millisecond).killAt(point)
			w.wait(5 * time.Second).restore(w.asFirstRelease())
			w.wait(time.Hour).gaps("0:0-300 closed", "0:300-2300 closed", "0:2300-2800 closed")
			w.copied(span(0, 2800))
		})
	}
	run(t, "its journal from before a finished copy", func(w *world) {
		snapshot := inFirstFormat(w.snapshot())
		w.skip(300).wait(time.Minute).asFirstRelease()
		w.restore(snapshot).wait(time.Hour).unproved("0:0-300", "do not say where they came from")
		w.copied(span(0, 300))
	})
	run(t, "its journal from earlier in the copy", func(w *world) {
		snapshot := inFirstFormat(w.skip(3000).wait(3500 * time.Millisecond).snapshot())
		w.wait(10 * time.Second).asFirstRelease()
		copied := int64(len(w.copies()))
		w.restore(snapshot).wait(time.Hour).unproved("0:0-3000", "do not say where they came from")
		for _, from := range []int64{-1, 0, 3001} {
			if _, err := w.keeper.BackfillFrom(w.Context(), "orders", 1, from); !errors.Is(err, ledger.ErrRefused) {
				w.Error(from, err)
			}
		}
		w.backfillFrom(copied).wait(time.Hour).gaps("0:0-3000 closed")
		w.copied(span(0, 3000))
	})
	run(t, "without its journal, an old gap needs a person's word, and a new one does not", func(w *world) {
		w.skip(300).wait(time.Minute).asFirstRelease()
		w.restore(nil).wait(time.Minute).backfill(1).wait(time.Minute).unproved("0:0-300", "do not say where they came from")
		w.skip(200).wait(time.Hour).gaps("0:0-300 reported", "0:300-500 closed")
		w.copied(span(0, 500))
	})
	run(t, "a person's word does not outweigh the origin of a copy", func(w *world) {
		w.skip(300).wait(time.Minute).restore(nil).wait(time.Minute)
		w.backfillFrom(0).wait(time.Hour).gaps("0:0-300 closed")
		w.copied(span(0, 300))
	})
}
