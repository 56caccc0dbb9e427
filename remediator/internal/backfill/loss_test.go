package backfill

import (
	"errors"
	"testing"
	"time"

	"github.com/go-kit/log"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
)

func lossOf(r offsets.Range) journal.Loss {
	return journal.Loss{Topic: "orders/0", Segment: "orders__0__0__20260101T0000Z", Range: r, Rows: 150, Reason: "The records have expired.", Incident: 7}
}

// metric returns the value of one of the keeper's series, with the state label if it has one.
func (w *world) metric(name string, state journal.GapState) float64 {
	w.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(w.keeper)
	families, err := registry.Gather()
	w.must(err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			hasState := state == "" || m.GetLabel()[0].GetValue() == string(state)
			if family.GetName() == "pinot_remediator_"+name && hasState {
				return m.GetGauge().GetValue()
			}
		}
	}
	w.Fatalf("no series %s %s", name, state)
	return 0
}

func TestAcceptedLoss(t *testing.T) {
	run(t, "is recorded once, never copied, and not counted again at its seam", func(w *world) {
		for range 2 {
			w.must(w.keeper.RecordLoss("orders", lossOf(span(0, 200))))
		}
		r := w.restart().skip(200).wait(time.Hour).gaps("0:0-200 lost")[0]
		const want = "A person accepted the loss of 150 rows of orders__0__0__20260101T0000Z in incident 7: The records have expired."
		if r.Note() != want || r.Percent() != 0 {
			w.Error(r.Note(), r.Percent())
		}
		lost := w.metric("gap_missing_offsets", journal.GapLost)
		if accepted := w.metric("gap_accepted_offsets", ""); lost != 200 || accepted != 200 {
			w.Error(lost, accepted)
		}
		if _, err := w.keeper.Backfill(w.Context(), "orders", 1); !errors.Is(err, ledger.ErrRefused) {
			w.Error(err)
		}
		w.copied()
	})
	run(t, "leaves the offsets on both sides of it to the ledger", func(w *world) {
		w.must(w.keeper.RecordLoss("orders", lossOf(span(100, 200))))
		w.skip(300).wait(time.Hour).gaps("0:100-200 lost", "0:0-100 closed", "0:200-300 closed")
		w.copied(span(0, 100), span(200, 300))
	})
	run(t, "takes its offsets from a gap that was found first", func(w *world) {
		w.locked(func() { w.settings.Freshness = false })
		w.skip(300).must(w.keeper.RecordLoss("orders", lossOf(span(0, 200))))
		w.gaps("0:0-200 lost", "0:200-300 reported")
	})
	run(t, "grows when more has expired by the next attempt", func(w *world) {
		w.must(w.keeper.RecordLoss("orders", lossOf(span(0, 200))))
		w.must(w.keeper.RecordLoss("orders", lossOf(span(0, 250))))
		w.gaps("0:0-250 lost")
	})
	run(t, "may have rows and no offsets", func(w *world) {
		w.must(w.keeper.RecordLoss("orders", lossOf(span(5, 5))))
		if r := w.gaps("0:5-5 lost")[0]; r.Done != 0 || r.Words() != "partition 0, at offset 5" {
			w.Errorf("%+v", r)
		}
		if w.keeper.RecordLoss("orders", lossOf(span(5, 4))) == nil {
			w.Error("a range that runs backwards was taken")
		}
	})
	run(t, "is stored once a disk that hangs answers again", func(w *world) {
		hangs := make(chan struct{})
		w.wait(time.Minute).locked(func() { w.diskHangs = hangs })
		for _, lost := range []offsets.Range{span(0, 200), span(0, 250)} {
			if w.keeper.RecordLoss("orders", lossOf(lost)) == nil {
				w.Error("no error")
			}
			w.wait(time.Second)
		}
		close(hangs)
		w.wait(time.Minute).restart().gaps("0:0-250 lost")
	})
	run(t, "needs no service, and leaves the first look to come", func(w *world) {
		w.stop()
		clear(w.ledgers)
		keeper := ledger.New(ledger.World{Writer: (&process{world: w}).journalWriter(), Logger: log.NewNopLogger()}, nil)
		w.must(keeper.RecordLoss("orders", lossOf(span(0, 200))))
		w.Produce(0, 300)
		w.Jump(0)
		w.restart().wait(time.Hour).gaps("0:0-200 lost", "0:200-300 reported")
	})
}
