package backfill

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// overtake has retention pass the consumers of partition 0, which jump over n records. Kafka keeps those from kept on. 100 more follow.
func (w *world) overtake(n, kept int64) *world {
	w.Produce(0, n)
	w.DeleteRecords(0, kept)
	w.wait(2*time.Second).Produce(0, 100)
	return w.wait(2 * time.Second)
}

// jumpInSecondSegment leaves a segment that starts at 100, and has jumped from 200 to 1200. Kafka holds the offsets from 500 on.
func (w *world) jumpInSecondSegment() *world {
	w.fill(1).Produce(0, 100)
	return w.wait(2*time.Second).overtake(1000, 500)
}

func (w *world) restartServers(servers ...int) *world {
	for _, server := range servers {
		w.cluster.SetServer(server, pinottest.Killed)
		w.cluster.SetServer(server, pinottest.Up)
	}
	w.wait(2*time.Second).Produce(0, 100)
	return w.wait(2 * time.Second)
}

// ranges checks the series of pinot_remediator_gap_range_offsets.
func (w *world) ranges(want ...string) {
	w.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(w.keeper)
	families, err := registry.Gather()
	w.must(err)
	var have []string
	for _, family := range families {
		if family.GetName() != "pinot_remediator_gap_range_offsets" {
			continue
		}
		for _, m := range family.GetMetric() {
			l := map[string]string{}
			for _, label := range m.GetLabel() {
				l[label.GetName()] = label.GetValue()
			}
			have = append(have, fmt.Sprintf("%s %s:%s-%s %s %v", l["table"], l["partition"], l["first"], l["last"], l["state"], m.GetGauge().GetValue()))
		}
	}
	if !slices.Equal(have, want) {
		w.Fatalf("want the ranges %q, have %q", want, have)
	}
}

func TestJumps(t *testing.T) {
	run(t, "what Kafka holds is copied after the commit, and the rest is accepted", func(w *world) {
		r := w.jumpInSecondSegment().wait(time.Hour).gaps("0:200-1200 reported")[0]
		if r.Kind != journal.KindJump || r.Inside.Sequence != 1 || !r.Provisional || len(w.notices) != 1 {
			w.Errorf("%+v; %d notices", r, len(w.notices))
		}
		w.ranges()
		w.backfillRefused("orders__0__1__20260101T0000Z is still consuming", "heal orders --partition=0 --remedy=force-commit")
		_, err := w.keeper.BackfillFrom(w.Context(), "orders", 1, 200)
		w.refused(err, "still consuming")

		w.commit(0).restart().wait(time.Hour).copied()
		w.backfill(1).ranges("orders 0:200-1199 open 1000")
		w.wait(time.Hour).gaps("0:200-1200 lost")
		w.copied(span(500, 1200))
		w.ranges()

		r = w.dismiss(1).dismiss(1).restart().gaps("0:200-1200 lost")[0]
		if r.Note() != "A consumer jumped over them inside orders__0__1__20260101T0000Z. Lost: offsets 200 to 499. A person has accepted the loss." {
			w.Error(r.Note())
		}
		w.ranges("orders 0:200-1199 accepted 1000", "orders 0:200-499 accepted 300")
		if accepted := w.metric("gap_accepted_offsets", ""); accepted != 300 {
			w.Error(accepted)
		}
		w.backfillRefused("already lost")
	})
	run(t, "one that a replica has not made is none", func(w *world) {
		w.Freeze(0, 1)
		w.overtake(1000, 500).search().gaps()
	})
	run(t, "a few offsets may be markers", func(w *world) {
		w.overtake(10, 5).search().gaps()
	})
	run(t, "one that Kafka cannot confirm is none", func(w *world) {
		w.locked(func() { w.kafkaLeftOut = true })
		w.jumpInSecondSegment().search().gaps()
	})
	run(t, "on a compacted topic, only a record in it confirms one", func(w *world) {
		w.locked(func() { w.compactedBelow = 1200 })
		w.jumpInSecondSegment().search().gaps()
		w.locked(func() { w.compactedBelow = 1199 })
		w.search().gaps("0:200-1200 reported")
	})
	run(t, "and a tombstone does not, since Pinot would have passed over it", func(w *world) {
		w.locked(func() {
			w.compactedBelow = 600
			w.tombstonesBelow = 1200
		})
		w.jumpInSecondSegment().search().gaps()
		w.locked(func() { w.tombstonesBelow = 1199 })
		w.search().gaps("0:200-1200 reported")
	})
	run(t, "replicas whose jumps overlap lack only what the jumps have in common", func(w *world) {
		w.locked(func() {
			w.edit = func(_, body string) string {
				return strings.Replace(body, "startOffset: 200 batchFirstOffset: 1200", "startOffset: 400 batchFirstOffset: 1250", 1)
			}
		})
		w.jumpInSecondSegment().search().gaps("0:400-1200 reported")
	})
	run(t, "a failed read is told, and the holes are kept", func(w *world) {
		w.locked(func() { w.failing = "/debug" })
		w.fill(3).deleteSegments(1).overtake(1000, 500)
		if _, err := w.keeper.Search(w.Context(), "orders"); !errors.Is(err, ledger.ErrIncomplete) {
			w.Error(err)
		}
		w.gaps("0:100-200 reported")
		w.locked(func() { w.failing = "" })
		w.wait(2*time.Minute).gaps("0:100-200 reported", "0:300-1300 reported")
	})
	run(t, "a release without the route has none", func(w *world) {
		w.stop()
		w.cluster.Old = true
		w.fill(3).deleteSegments(1).overtake(1000, 500).restore(nil).search().gaps("0:100-200 reported")
	})
	run(t, "replicas that differ have the offsets that both lack, until they agree", func(w *world) {
		w.jumpInSecondSegment().restartServers(1).search().gaps("0:200-1200 reported")
		w.restartServers(0, 1).search().gaps("0:100-1400 reported")
		w.commit(0).backfill(2).wait(time.Minute).copied(span(500, 1400))
	})
	run(t, "two in one segment are both counted", func(w *world) {
		w.jumpInSecondSegment().search().overtake(500, 1400).search().commit(0).backfill(2)
		w.wait(time.Minute).gaps("0:200-1200 reported", "0:1300-1800 lost")
		w.copied(span(1400, 1800))
	})
	run(t, "rows that do not fit need a person's word", func(w *world) {
		w.jumpInSecondSegment().search().restartServers(0, 1).commit(0)
		w.backfillRefused("has 100 rows, but its 1300 offsets less the 1000 that were jumped over make 300", "backfill orders 1 --from=OFFSET")
		w.backfillFrom(200).wait(time.Minute).copied(span(500, 1200))
	})
	run(t, "a segment with the records after all is not copied", func(w *world) {
		w.jumpInSecondSegment().search().Seal(0)
		w.backfillRefused("has 1200 rows")
	})
	run(t, "a filter hides what the rows say", func(w *world) {
		w.jumpInSecondSegment().search().commit(0).replaceInReplies(`"filterConfig": null`, `"filterConfig": {"filterFunction": "id = 1"}`)
		w.backfillRefused("need not become one row", "--from=OFFSET")
	})
	run(t, "its segment is deleted before the copy, and becomes one hole", func(w *world) {
		w.jumpInSecondSegment().search().commit(0).deleteSegments(1).backfillRefused("has been deleted or merged", "--from=OFFSET")
		w.search().gaps("0:100-1300 reported")
	})
	run(t, "its segment is deleted after the copy, which is not made again", func(w *world) {
		w.jumpInSecondSegment().search().commit(0).backfill(1).wait(time.Minute)
		w.deleteSegments(1).search().gaps("0:200-1200 lost", "0:100-200 reported", "0:1200-1300 reported")
		w.backfill(3).wait(time.Minute).copied(span(500, 1300))
	})
	run(t, "its segment is given up, and Pinot reads what Kafka holds itself", func(w *world) {
		w.jumpInSecondSegment().search().TakeOffline(0)
		w.backfillRefused("no segment beyond gap 1")
		w.Resume()
		_, err := w.keeper.BackfillFrom(w.Context(), "orders", 1, 200)
		w.refused(err, "gone back to offset 500")
		w.wait(time.Hour).gaps("0:100-500 lost")
		w.copied()
	})
}

func TestDecidedRanges(t *testing.T) {
	run(t, "closed, dismissed in mid-copy, and accepted for a repair", func(w *world) {
		w.skip(300).wait(time.Minute).ranges("orders 0:0-299 closed 300")
		w.locked(func() { w.objection = "hold" })
		w.skip(600).DeleteRecords(0, 400)
		w.wait(time.Minute).dismiss(2)
		w.must(w.keeper.RecordLoss("orders", journal.Loss{Partition: 1, Segment: "a", Range: span(5, 10)}))
		w.must(w.keeper.RecordLoss("orders", journal.Loss{Partition: 1, Segment: "b", Range: span(5, 10)}))
		w.must(w.keeper.RecordLoss("orders", journal.Loss{Partition: 1, Segment: "c", Range: span(20, 20)}))
		w.ranges("orders 0:0-299 closed 300", "orders 0:300-399 accepted 100", "orders 0:300-899 accepted 600", "orders 0:400-899 accepted 500", "orders 1:5-9 accepted 5")
	})
	run(t, "a dismissed jump is there once, and is not reported again", func(w *world) {
		r := w.jumpInSecondSegment().search().dismiss(1).wait(time.Hour).gaps("0:200-1200 dismissed")[0]
		w.ranges("orders 0:200-1199 accepted 1000")
		if strings.Contains(r.Note(), "backfill") {
			w.Error(r.Note())
		}
	})
}
