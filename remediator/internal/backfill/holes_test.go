package backfill

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// commit ends the partition's segment once Pinot has read all there is.
func (w *world) commit(partition int) *world {
	segment := fmt.Sprintf("orders__%d__%d__20260101T0000Z", partition, w.wait(10*time.Second).Records(partition).Sequence)
	w.must(pinottest.NewClient(w.cluster).Apply(w.Context(), pinot.ForceCommit("orders", segment)))
	return w.wait(2 * time.Second)
}

// fill gives partition 0 some more finished segments, of 100 records each.
func (w *world) fill(segments int) *world {
	for range segments {
		w.Produce(0, 100)
		w.commit(0)
	}
	return w
}

func (w *world) deleteSegments(sequences ...int) *world {
	for _, sequence := range sequences {
		w.DeleteSegment(0, sequence)
	}
	return w
}

func (w *world) search() *world {
	w.Helper()
	_, err := w.keeper.Search(w.Context(), "orders")
	w.must(err)
	return w
}

func (w *world) dismiss(id int) *world {
	w.Helper()
	_, err := w.keeper.Dismiss(w.Context(), "orders", id)
	w.must(err)
	return w
}

// replaceInReplies has Pinot say one text for another from now on.
func (w *world) replaceInReplies(text, with string) *world {
	w.locked(func() { w.edit = func(_, body string) string { return strings.ReplaceAll(body, text, with) } })
	return w
}

const mergeTask = `"task": {"taskTypeConfigsMap": {"MergeRollupTask": {}}}, "segmentsConfig"`

func (w *world) refused(err error, texts ...string) {
	w.Helper()
	for _, text := range texts {
		if !errors.Is(err, ledger.ErrRefused) || !strings.Contains(err.Error(), text) {
			w.Fatalf("want a refusal with %q, have %v", text, err)
		}
	}
}

func (w *world) backfillRefused(texts ...string) {
	w.Helper()
	_, err := w.keeper.Backfill(w.Context(), "orders", 1)
	w.refused(err, texts...)
}

func TestHoles(t *testing.T) {
	run(t, "one behind the mark is reported once, and copied only when a person asks", func(w *world) {
		r := w.fill(5).wait(time.Hour).deleteSegments(1).wait(time.Hour).gaps("0:100-200 reported")[0]
		w.copied()
		const note = "Segments before orders__0__2__20260101T0000Z were deleted. Not being backfilled. The deletion may have been meant."
		w.steps("To copy them: pinot-remediator freshness backfill orders 1", toGiveUp)
		if r.Kind != journal.KindHole || r.TopicID != "source" || r.Note() != note || len(w.notices) != 1 {
			w.Errorf("%+v: %s; %d notices", r, r.Note(), len(w.notices))
		}
		w.restart().backfill(1).wait(time.Hour).gaps("0:100-200 closed")
		w.copied(span(100, 200))
	})
	run(t, "the deletion of the oldest segments is none", func(w *world) {
		w.fill(4).deleteSegments(0, 1).search().gaps()
	})
	run(t, "nor is what Pinot's retention has deleted", func(w *world) {
		w.replaceInReplies(`"timeColumnName"`, `"retentionTimeUnit": "HOURS", "retentionTimeValue": "1", "timeColumnName"`)
		w.fill(4).wait(2*time.Hour).fill(3).deleteSegments(1, 5).search().gaps("0:500-600 reported")
	})
	run(t, "nor what a task may have merged", func(w *world) {
		w.replaceInReplies(`"segmentsConfig"`, mergeTask).fill(4).deleteSegments(1).search().gaps()
	})
	run(t, "a task that is added later leaves the copy to a person's word", func(w *world) {
		w.fill(4).deleteSegments(1).search().replaceInReplies(`"segmentsConfig"`, mergeTask).backfillRefused("minion task", "--from=OFFSET")
		w.backfillFrom(100).wait(time.Minute).copied(span(100, 200))
	})
	run(t, "one that grows is one hole", func(w *world) {
		w.fill(5).deleteSegments(1).search().deleteSegments(2).search().gaps("0:100-300 reported")
	})
	run(t, "one that grows after its copy is copied only where it is new", func(w *world) {
		w.fill(5).deleteSegments(2).search().backfill(1).wait(time.Minute)
		w.deleteSegments(1, 3).search().gaps("0:200-300 closed", "0:100-200 reported", "0:300-400 reported")
		w.backfill(2).backfill(3).wait(time.Minute).copied(span(200, 300), span(100, 200), span(300, 400))
	})
	run(t, "a segment that is back is seen at the request, and the hole shrinks", func(w *world) {
		w.fill(5).deleteSegments(1, 2).search().RestoreSegment(0, 1)
		w.backfillRefused("orders__0__1__20260101T0000Z is back, with offsets 100 to 199", "--from=200")
		_, err := w.keeper.BackfillFrom(w.Context(), "orders", 1, 150)
		w.refused(err, "is back")
		w.search().gaps("0:200-300 reported")
		w.RestoreSegment(0, 2)
		w.wait(2 * time.Minute).gaps()
		w.copied()
	})
	run(t, "a segment that comes back stops the copy, which can go on after it", func(w *world) {
		w.locked(func() { w.objection = "hold" })
		w.fill(5).deleteSegments(1, 2).search().backfill(1).wait(time.Minute).stop()
		w.RestoreSegment(0, 1)
		w.locked(func() { w.objection = "" })
		w.restart().wait(time.Hour).gaps("0:100-300 reported")
		if reason := w.lastNotice().Reason; !strings.Contains(reason, "freshness backfill orders 1 --from=200") {
			w.Error(reason)
		}
		w.backfillFrom(200).wait(time.Minute).gaps("0:100-300 closed")
		w.copied(span(200, 300))
	})
	run(t, "one beside a gap leaves the gap out", func(w *world) {
		w.fill(1).skip(300).fill(2).wait(time.Minute).deleteSegments(2).search().gaps("0:100-400 closed", "0:400-500 reported")
		w.backfill(2).wait(time.Minute).copied(span(100, 500))
	})
	run(t, "one over a copied gap that the ledger has forgotten repeats nothing", func(w *world) {
		w.fill(1).skip(300).fill(2).wait(time.Minute).stop()
		w.deleteSegments(2).restore(nil).wait(time.Minute).gaps("0:100-500 reported")
		w.backfill(1).wait(time.Hour).gaps("0:100-500 closed")
		w.copied(span(100, 500))
	})
	run(t, "even if the ledger has closed a later gap", func(w *world) {
		w.fill(1).skip(300).fill(2).skip(50).wait(time.Minute).stop()
		ledgers := w.snapshot()
		pruned := ledgers["orders"].Clone()
		pruned.Gaps = pruned.Gaps[1:]
		w.restore(map[string]journal.Ledger{"orders": pruned}).deleteSegments(2).search().backfill(3)
		w.wait(time.Hour).copied(span(100, 400), span(600, 650), span(400, 500))
	})
	run(t, "one in the backfill stream is copied from the backfill topic", func(w *world) {
		w.commit(backfillPartition).skip(100).wait(time.Minute).commit(backfillPartition).DeleteSegment(backfillPartition, 1)
		w.wait(time.Hour).gaps("0:0-100 closed", "10000:0-101 reported")
		w.backfill(2).wait(time.Hour).gaps("0:0-100 closed", "10000:0-101 closed")
		w.copied(span(0, 100), span(0, 100))
	})
	run(t, "and keeps the gap open whose copy it held", func(w *world) {
		w.commit(backfillPartition).skip(20_000).commit(backfillPartition).DeleteSegment(backfillPartition, 1)
		reports := w.wait(time.Hour).keeper.Reports("orders")
		if r := reports[1]; r.State != journal.GapOpen || r.Waiting != "A segment with some of its copy was deleted. Backfill or dismiss gap 2." {
			w.Fatalf("%+v", reports)
		}
		if r := w.dismiss(2).wait(time.Minute).keeper.Reports("orders")[1]; r.State != journal.GapLost {
			w.Errorf("%+v", r)
		}
	})
	run(t, "a failed read opens nothing", func(w *world) {
		w.fill(3).deleteSegments(1).search().locked(func() { w.failing = "/segments" })
		if _, err := w.keeper.Backfill(w.Context(), "orders", 1); err == nil || errors.Is(err, ledger.ErrRefused) {
			w.Error(err)
		}
		w.wait(time.Hour).gaps("0:100-200 reported")
	})
	run(t, "dismissed ones are not reported again, however many", func(w *world) {
		const holes = keptGaps + 5
		w.fill(2*holes + 1)
		for i := range holes {
			w.deleteSegments(2*i + 1)
		}
		w.search()
		for id := 1; id <= holes; id++ {
			w.dismiss(id)
		}
		reports := w.wait(3 * time.Minute).keeper.Reports("orders")
		if len(reports) != holes || reports[0].ID != holes || len(w.notices) != holes {
			w.Errorf("%d gaps up to id %d, and %d notices", len(reports), reports[0].ID, len(w.notices))
		}
	})
	run(t, "one that a release with no kinds has rewritten is opened only on a person's word", func(w *world) {
		ledger := w.fill(3).deleteSegments(1).search().snapshot()["orders"].Clone()
		g := &ledger.Gaps[0]
		g.Kind = ""
		g.After = journal.Mark{}
		g.Provisional = false
		g.Unproved = true
		w.restore(map[string]journal.Ledger{"orders": ledger}).search().gaps("0:100-200 reported")
		w.backfillRefused("may have been meant")
	})
}

func (w *world) requestsInTenMinutes() (n int) {
	w.locked(func() { w.requests = 0 })
	w.wait(10 * time.Minute).locked(func() { n = w.requests })
	return n
}

func TestCost(t *testing.T) {
	run(t, "1,000 tables that are not opted in", func(w *world) {
		w.stop()
		w.settings.Freshness = false
		for i := range 1000 {
			w.cluster.AddTable(pinottest.TableSpec{Name: fmt.Sprint("table", i), History: 40})
		}
		w.start()
		// The engine's sweep takes 2,000 of the 4,000 that the remediator may send.
		if n := w.requestsInTenMinutes(); n > 1300 {
			w.Errorf("%d requests in the first 10 minutes", n)
		}
		if n := len(w.wait(10 * time.Minute).snapshot()); n != 1001 {
			w.Errorf("%d tables have been searched", n)
		}
		if n := w.requestsInTenMinutes(); n > 1030 {
			w.Errorf("%d requests in a later 10 minutes", n)
		}
	})
	run(t, "an opted-in table's old holes and trimmed topic cost nothing more", func(w *world) {
		before := w.fill(9).wait(time.Hour).requestsInTenMinutes()
		w.deleteSegments(1, 3, 5).DeleteRecords(0, 800)
		if after := w.wait(time.Hour).requestsInTenMinutes(); after != before || before > 62 {
			w.Errorf("%d requests in 10 minutes, and %d before", after, before)
		}
	})
	run(t, "a table that is not opted in is searched on a hint, once a minute at most", func(w *world) {
		w.locked(func() { w.settings.Freshness = false })
		w.fill(5).deleteSegments(1).wait(time.Hour).gaps()
		w.keeper.Hint("orders")
		w.wait(time.Second).gaps("0:100-200 reported")
		w.deleteSegments(3).keeper.Hint("orders")
		w.wait(time.Minute).gaps("0:100-200 reported")
		w.keeper.Hint("orders")
		w.wait(time.Second).gaps("0:100-200 reported", "0:300-400 reported")
	})
}
