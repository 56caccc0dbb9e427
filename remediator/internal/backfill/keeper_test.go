package backfill

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func span(from, to int64) offsets.Range { return offsets.Range{From: from, To: to} }

func TestLedger(t *testing.T) {
	run(t, "several gaps on one partition are found unasked, and copied in order", func(w *world) {
		for _, n := range []int64{300, 200} {
			w.Produce(0, n)
			w.Jump(0)
			w.Produce(0, 50)
			w.wait(5 * time.Second)
		}
		w.wait(2*time.Minute).gaps("0:0-300 closed", "0:350-550 closed")
		w.copied(span(0, 300), span(350, 550))
		if w.locked(func() {}); len(w.notices) != 4 {
			w.Errorf("want each gap announced when found and when closed, have %+v", w.notices)
		}
	})
	run(t, "commits and repairs leave no gap", func(w *world) {
		w.SetRate(10)
		w.wait(7 * time.Hour).TakeOffline(0)
		w.wait(time.Minute).Resume()
		w.wait(time.Hour).gaps()
	})
	run(t, "where backfill is off, a gap is reported until a person decides", func(w *world) {
		w.locked(func() { w.settings.Freshness = false })
		w.skip(300).wait(time.Hour).gaps("0:0-300 reported")
		if _, err := w.keeper.Backfill(w.Context(), "orders", 1); !errors.Is(err, ledger.ErrRefused) {
			w.Error(err)
		}
		w.locked(func() { w.settings.Freshness = true })
		w.wait(time.Hour).copied()
		_, err := w.keeper.Backfill(w.Context(), "orders", 1)
		w.must(err)
		w.wait(time.Minute).gaps("0:0-300 closed")
		w.copied(span(0, 300))
		if _, err := w.keeper.Backfill(w.Context(), "orders", 1); !errors.Is(err, ledger.ErrRefused) {
			w.Error("a closed gap was opened again: ", err)
		}
		if _, err := w.keeper.Dismiss(w.Context(), "orders", 2); !errors.Is(err, ledger.ErrNoSuchGap) {
			w.Error(err)
		}
	})
	run(t, "a lost journal copies nothing twice", func(w *world) {
		w.skip(300).wait(time.Minute).stop()
		clear(w.ledgers)
		w.restart().wait(time.Hour).gaps("0:0-300 reported")
		w.copied(span(0, 300))
	})
	run(t, "a gap that Pinot goes back to read is not copied as well", func(w *world) {
		w.locked(func() { w.objection = "hold" })
		w.skip(300).Seal(0)
		w.must(pinottest.NewClient(w.cluster).Apply(w.Context(), pinot.ResumeFromSmallest("orders")))
		w.wait(2 * time.Minute).locked(func() { w.objection = "" })
		w.wait(time.Hour).gaps("0:0-300 reported")
		w.copied()
	})
	run(t, "a table that is deleted takes its ledger with it", func(w *world) {
		w.skip(30_000).wait(time.Minute).cluster.DropTable("orders")
		if w.wait(5 * time.Minute).gaps(); len(w.ledgers) > 0 {
			w.Error(w.ledgers)
		}
	})
}

func TestBackfill(t *testing.T) {
	run(t, "keeps to its rate, and says how long is left", func(w *world) {
		r := w.skip(60_000).wait(5 * time.Minute).gaps("0:0-60000 open")[0]
		if n := len(w.copies()); n < 29_000 || n > 30_200 || r.Percent() < 47 || r.Percent() > 50 || *r.SecondsLeft < 290 || *r.SecondsLeft > 330 {
			w.Errorf("half-way, %d are copied: %+v, %v s left", n, r, *r.SecondsLeft)
		}
		if n := testutil.CollectAndCount(w.keeper); n != 12 {
			w.Errorf("%d series", n)
		}
	})
	run(t, "waits for Pinot, and closes only once every replica has the copy", func(w *world) {
		w.Freeze(backfillPartition, 1)
		r := w.skip(300).skip(60_000).wait(time.Hour).gaps("0:0-300 open", "0:300-60300 open")[0]
		if r.Waiting != "Pinot has stopped at offset 0 of the backfill stream." || r.SecondsLeft != nil {
			w.Errorf("%+v", r)
		}
		if n := len(w.copies()); n < 300 || n > 1200 {
			w.Errorf("%d records are copied ahead of Pinot", n)
		}
	})
	run(t, "reports what retention took, even behind closed gates", func(w *world) {
		w.locked(func() { w.objection = "The remediator is in dry run." })
		w.skip(1000).DeleteRecords(0, 200)
		w.wait(time.Minute).DeleteRecords(0, 400)
		if note := w.wait(time.Minute).gaps("0:0-1000 open")[0].Note(); note != "Lost: offsets 0 to 399. The remediator is in dry run." {
			w.Error(note)
		}
		w.copied()
		w.locked(func() { w.objection = "" })
		w.wait(time.Minute).gaps("0:0-1000 lost")
		w.copied(span(400, 1000))
	})
	run(t, "objects to another skip while a copy stands still", func(w *world) {
		table, err := pinottest.NewClient(w.cluster).TableConfig(w.Context(), "orders")
		w.must(err)
		if facts := w.skip(60_000).wait(time.Minute).keeper.ReadBackfill(w.Context(), "orders", table); facts.Refusal != "" {
			w.Error(facts)
		}
		w.Freeze(backfillPartition)
		if facts := w.wait(5*time.Minute).keeper.ReadBackfill(w.Context(), "orders", table); facts.Refusal != policy.BackfillNotReady {
			w.Error(facts)
		}
	})
	run(t, "reports a copy that expired before Pinot read it", func(w *world) {
		w.Freeze(backfillPartition)
		w.skip(100).wait(time.Minute).DeleteRecords(backfillPartition, 101)
		w.wait(time.Minute).Jump(backfillPartition)
		r := w.wait(time.Hour).gaps("0:0-100 lost", "10000:0-101 lost")[1]
		if r.Note() != "Lost from orders/1 before Pinot read them: offsets 0 to 99." {
			w.Error(r.Note())
		}
	})
	run(t, "copies nothing to a backfill topic that ends before Pinot's offset", func(w *world) {
		w.skip(3000).wait(2 * time.Minute).Freeze(backfillPartition)
		w.RecreateTopic()
		w.Produce(0, 3000)
		if r := w.skip(300).wait(time.Hour).gaps("0:0-3000 closed", "0:3000-3300 open")[0]; !strings.Contains(r.Waiting, "made again") {
			w.Errorf("%+v", r)
		}
		w.copied(span(0, 3000))
	})
	run(t, "copies nothing from a topic that has been made again", func(w *world) {
		w.locked(func() { w.objection = "hold" })
		w.skip(1000).wait(time.Second).remakeTopics() // between two rounds
		w.Produce(0, 500)
		w.locked(func() { w.objection = "" })
		w.wait(time.Minute).gaps("0:0-1000 lost")
		w.copied()
	})
	for key, value := range map[string]string{"realtime.segment.isBackfillTopic": "", "stream.kafka.isolation.level": "", "stream.kafka.topic.name": "orders/2"} {
		run(t, "stops when the backfill stream loses its "+key, func(w *world) {
			w.skip(60_000).wait(time.Minute).Configure(1, key, value)
			n := len(w.wait(roundTime).copies())
			if r := w.wait(time.Hour).gaps("0:0-60000 open")[0]; len(w.copies()) != n || r.Waiting == "" || r.SecondsLeft != nil {
				w.Errorf("it went from %d to %d records: %+v", n, len(w.copies()), r)
			}
		})
	}
	run(t, "a jump over the copy is a gap too, and keeps the first one open", func(w *world) {
		w.Freeze(backfillPartition)
		w.skip(100).wait(time.Minute).locked(func() { w.objection = "hold" })
		w.Jump(backfillPartition)
		w.wait(time.Minute).gaps("0:0-100 open", "10000:0-101 open")
		w.locked(func() { w.objection = "" })
		w.wait(time.Minute).gaps("0:0-100 closed", "10000:0-101 closed")
		w.copied(span(0, 100), span(0, 100))
	})
	run(t, "a dismissed gap is copied no further, and can be taken up again", func(w *world) {
		_, err := w.skip(6000).wait(20500*time.Millisecond).keeper.Dismiss(w.Context(), "orders", 1)
		w.must(err)
		if w.wait(time.Hour).gaps("0:0-6000 dismissed"); len(w.copies()) > 2200 {
			w.Error(len(w.copies()))
		}
		_, err = w.keeper.Backfill(w.Context(), "orders", 1)
		w.must(err)
		w.wait(time.Hour).copied(span(0, 6000))
	})
}

func TestCopiesAreExactlyOnceThroughCrashes(t *testing.T) {
	for seed := range uint64(100) {
		run(t, fmt.Sprint("seed ", seed), func(w *world) {
			random, mishaps := rand.New(rand.NewPCG(seed, 0)), 0
			w.locked(func() {
				w.mishap = func() error {
					if roll := random.IntN(25); roll < 2 {
						mishaps++
						return []error{errKilled, errNetwork}[roll]
					}
					return nil
				}
			})
			w.skip(1250).skip(700)
			for range 30 {
				w.wait(20 * time.Second).restart()
			}
			if w.locked(func() { w.mishap = nil }); mishaps == 0 {
				w.Fatal("nothing went wrong")
			}
			w.restart().wait(5*time.Minute).gaps("0:0-1250 closed", "0:1250-1950 closed")
			w.copied(span(0, 1250), span(1250, 1950))
		})
	}
}

func TestNoGapGoesUnnoticed(t *testing.T) {
	run(t, "256 partitions jump at once, and only settled gaps make room", func(w *world) {
		wide := w.cluster.AddTable(pinottest.TableSpec{Name: "wide", Partitions: 256})
		scan := func() []journal.Gap {
			gaps, err := w.keeper.Scan(w.Context(), "wide")
			w.must(err)
			return gaps
		}
		scan()
		for partition := range 256 {
			wide.Produce(partition, 100)
			wide.Jump(partition)
		}
		if gaps := scan(); len(gaps) != 256 || len(w.notices) != 256 {
			w.Fatalf("%d gaps are kept, and %d announced", len(gaps), len(w.notices))
		}
		for id := 2; id <= 256; id++ {
			_, err := w.keeper.Dismiss(w.Context(), "wide", id)
			w.must(err)
		}
		if gaps := scan(); len(gaps) != keptGaps+1 || gaps[0].ID != 1 || gaps[1].ID != 57 {
			w.Errorf("%d gaps are kept, from %d and %d on", len(gaps), gaps[0].ID, gaps[1].ID)
		}
	})
	run(t, "a crash just after the write does not swallow the notice", func(w *world) {
		w.locked(func() { w.settings.Freshness = false })
		w.killAt(1)
		if w.skip(300); len(w.notices) != 0 {
			w.Fatal("the kill came too late")
		}
		w.restart().wait(time.Hour)
		if len(w.notices) != 1 {
			w.Error(w.notices)
		}
	})
	run(t, "a deleted table's open gap is announced", func(w *world) {
		w.skip(30_000).wait(time.Minute).cluster.DropTable("orders")
		if g := w.wait(5 * time.Minute).lastNotice(); g.State != journal.GapDismissed || g.Reason != "The table has been deleted." {
			w.Errorf("%+v", g)
		}
		w.locked(func() {
			if len(w.dropped) != 1 || w.dropped[0].Size() != 30_000 {
				w.Errorf("the incidents were handed %+v", w.dropped)
			}
		})
	})
	run(t, "and so is that of a table which is made again", func(w *world) {
		w.locked(func() { w.objection = "hold" })
		w.Jump(1)
		w.Jump(1)
		w.skip(300).skip(300).cluster.AddTable(pinottest.TableSpec{Name: "orders"})
		w.wait(5 * time.Minute).gaps()
		if g := w.lastNotice(); g.State != journal.GapDismissed || g.Reason != "The table has been made again." {
			w.Errorf("%+v", g)
		}
	})
	run(t, "one short end offset gives nothing up", func(w *world) {
		w.locked(func() {
			w.shortReads["orders/0"] = 1
			w.shortBy = 1
		})
		w.skip(1000).wait(time.Hour).gaps("0:0-1000 closed")
		w.copied(span(0, 1000))
	})
	run(t, "an end that stays short leaves the gap to a person, who can take it up again", func(w *world) {
		w.locked(func() {
			w.shortReads["orders/0"] = 1000
			w.shortBy = 1
		})
		w.skip(1000).wait(time.Hour).gaps("0:0-1000 reported")
		w.copied()
		if reason := w.lastNotice().Reason; !strings.Contains(reason, "ends before gap 1 does") {
			w.Error(reason)
		}
		w.locked(func() { clear(w.shortReads) })
		w.backfill(1).wait(time.Hour).copied(span(0, 1000))
	})
	run(t, "a dropped copy counts as lost, once", func(w *world) {
		w.Freeze(backfillPartition)
		w.skip(100).wait(time.Minute).DeleteRecords(backfillPartition, 101)
		if lost := w.wait(time.Minute).metric("gap_missing_offsets", journal.GapLost); lost != 100 {
			w.Error(lost)
		}
		w.Jump(backfillPartition)
		if lost := w.wait(time.Hour).metric("gap_missing_offsets", journal.GapLost); lost != 101 { // with the marker
			w.Error(lost)
		}
	})
}

func TestReadBackfillOpensNoWriter(t *testing.T) {
	run(t, "with no copy under way", func(w *world) {
		table, err := pinottest.NewClient(w.cluster).TableConfig(w.Context(), "orders")
		w.must(err)
		if facts := w.keeper.ReadBackfill(w.Context(), "orders", table); facts.Refusal != "" || w.writers > 0 {
			w.Error(facts, w.writers)
		}
	})
}

func TestADiskThatFails(t *testing.T) {
	failAfter := func(w *world, points int) {
		w.locked(func() {
			w.mishap = func() error {
				points--
				if points < 0 {
					return errors.New("no space left on device")
				}
				return nil
			}
		})
	}
	run(t, "just after a gap is stored, does not repeat its notice", func(w *world) {
		failAfter(w.wait(time.Second), 2)
		if w.skip(300).wait(time.Hour).gaps("0:0-300 open"); len(w.notices) != 1 {
			w.Errorf("%d notices", len(w.notices))
		}
	})
	run(t, "nor that of a table which is made again", func(w *world) {
		w.locked(func() { w.objection = "hold" })
		w.Jump(1)
		w.Jump(1)
		failAfter(w.skip(300).skip(300).wait(time.Minute), 0)
		w.cluster.AddTable(pinottest.TableSpec{Name: "orders"})
		if w.wait(time.Hour).gaps(); len(w.notices) != 4 {
			w.Errorf("%d notices of two gaps", len(w.notices))
		}
	})
	run(t, "nor that of a deleted table", func(w *world) {
		failAfter(w.skip(30_000).wait(time.Minute), 0)
		w.cluster.DropTable("orders")
		if w.wait(time.Hour).gaps(); len(w.notices) != 2 {
			w.Errorf("%d notices", len(w.notices))
		}
	})
}

func TestADiskThatHangs(t *testing.T) {
	run(t, "holds up neither reports nor a search beyond its deadline", func(w *world) {
		hangs := make(chan struct{})
		w.skip(6000).wait(10500 * time.Millisecond).locked(func() { w.diskHangs = hangs })
		w.wait(5*time.Minute).Produce(0, 100)
		w.Jump(0)
		if r := w.gaps("0:0-6000 open")[0]; !strings.Contains(r.Waiting, "journal") || testutil.CollectAndCount(w.keeper) == 0 {
			w.Errorf("%+v", r)
		}
		ctx, cancel := context.WithTimeout(w.Context(), time.Second)
		defer cancel()
		started := time.Now()
		if _, err := w.keeper.Scan(ctx, "orders"); err == nil || time.Since(started) > time.Second {
			w.Error(time.Since(started), err)
		}
		close(hangs)
		w.wait(time.Hour).gaps("0:0-6000 closed", "0:6000-6100 closed")
		w.copied(span(0, 6100))
	})
}
