package backfill

import (
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func (w *world) read(records int64) *world {
	w.wait(time.Second).Produce(0, records)
	return w.wait(2 * time.Second)
}

// dropAfterRows leaves a consuming segment with 100 rows, and then one in so many of 500 records dropped.
func (w *world) dropAfterRows(oneIn int64) *world {
	w.locked(func() { w.hasStamps = true })
	w.read(100).PrefixRecords(0, oneIn)
	return w.read(500)
}

// setDecoders changes that of the backfill stream too, and starts it anew.
func (w *world) setDecoders() *world {
	w.SetDecoder(pinottest.AnyDecoder)
	w.Configure(1, "stream.kafka.decoder.class.name", pinottest.AnyDecoder)
	return w.commit(backfillPartition)
}

func (w *world) wayIs(want ledger.Way, gap string) ledger.Report {
	w.Helper()
	r := w.search().gaps(gap)[0]
	if r.Way != want || r.Kind != journal.KindDropped {
		w.Fatalf("want %s, have %+v", want, r)
	}
	return r
}

func TestDroppedRecords(t *testing.T) {
	run(t, "after the last row are one gap that grows, and are copied once after the commit", func(w *world) {
		began := time.Now()
		r := w.dropAfterRows(1).wayIs(ledger.ByReplay, "0:100-600 reported")
		if expires := w.metric("dropped_expiry_timestamp_seconds", ""); expires != float64(r.Drop.Expires.Unix()) || r.Drop.Expires.Sub(began).Round(time.Minute) != 7*24*time.Hour {
			w.Errorf("%v; %+v", expires, r)
		}
		w.backfillRefused("still consuming")
		w.read(200).wait(2 * time.Minute).gaps("0:100-800 reported")
		w.read(50).commit(0).restart().wayIs(ledger.ByBackfill, "0:100-850 reported")
		if len(w.notices) != 1 {
			w.Errorf("%d notices", len(w.notices))
		}
		w.SetDecoder(pinottest.AnyDecoder)
		w.backfillRefused("other decoder settings")
		w.wait(time.Second).Configure(1, "stream.kafka.decoder.class.name", pinottest.AnyDecoder)
		w.backfillRefused("would drop the copies too", "--partition=10000 --remedy=force-commit")
		w.commit(backfillPartition).backfill(1).wait(time.Hour).search().gaps("0:100-850 closed")
		w.copied(span(100, 850))
	})
	run(t, "that fill a segment need no earlier sighting", func(w *world) {
		w.fill(1).PrefixRecords(0, 1)
		w.fill(1).wait(time.Hour).gaps()
		w.setDecoders().wayIs(ledger.ByBackfill, "0:100-200 reported")
		w.backfill(1).wait(time.Hour).copied(span(100, 200))
	})
	run(t, "leave the ledger once a replay has read them", func(w *world) {
		w.dropAfterRows(1).wayIs(ledger.ByReplay, "0:100-600 reported")
		w.SetDecoder(pinottest.AnyDecoder)
		w.wayIs(ledger.ByCommit, "0:100-600 reported")
		w.restartServers(0, 1).search().gaps()
	})
	run(t, "are not copied if the committed replica has read them itself", func(w *world) {
		w.dropAfterRows(1).search().setDecoders()
		w.locked(func() { w.failing = "/tables/orders/consumingSegmentsInfo" })
		w.restartServers(0, 1).commit(0).backfillRefused("no longer has the 100 rows")
		w.copied()
	})
	run(t, "among good ones can be read again, and never copied", func(w *world) {
		if r := w.dropAfterRows(5).wayIs(ledger.ByReplay, "0:0-600 reported"); r.Drop.Records != 100 {
			w.Errorf("%+v", r)
		}
		w.setDecoders().commit(0).wayIs(ledger.NoWay, "0:0-600 reported")
		w.backfillRefused("cannot be told from the good records")
		w.wait(time.Hour).copied()
		w.dismiss(1).search().gaps("0:0-600 dismissed")
	})
	run(t, "at the end of a segment that nobody saw consume cannot be told apart", func(w *world) {
		w.dropAfterRows(1).commit(0).wayIs(ledger.NoWay, "0:0-600 reported")
	})
	run(t, "that good ones have followed cannot be told apart", func(w *world) {
		w.dropAfterRows(1).search().PrefixRecords(0, 0)
		w.read(100).commit(0).wayIs(ledger.NoWay, "0:0-700 reported")
	})
	run(t, "stay in the ledger however many good ones follow", func(w *world) {
		w.locked(func() { w.hasStamps = true })
		w.read(100).PrefixRecords(0, 1)
		w.read(20).search().PrefixRecords(0, 0)
		if r := w.read(30_000).wait(time.Minute).wayIs(ledger.ByReplay, "0:0-30120 reported"); r.Drop.Records != 20 {
			w.Errorf("%+v", r)
		}
	})
	run(t, "stay in the ledger until the last replica has read them", func(w *world) {
		w.dropAfterRows(1).search().SetDecoder(pinottest.AnyDecoder)
		w.restartServers(0).search().gaps("0:0-700 reported")
	})
	run(t, "are not tombstones, a stray record or a filter's work", func(w *world) {
		w.locked(func() { w.tombstonesBelow = 500 })
		w.ProduceTombstones(0, 500)
		w.wait(2 * time.Second).search().gaps()
		w.read(100).search().gaps()
		w.commit(0).read(100).PrefixRecords(0, 1)
		w.read(1).search().gaps()
		w.SetFilter("id > 0", 1)
		w.read(500).search().gaps()
	})
}
