package engine

import (
	"context"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// noteLosses finds what the table lacks of the segments that a step gave up or found OFFLINE. It goes
// into the incident, and what a person has accepted also into the ledger. The ledger finds the rest by itself.
func (w *worker) noteLosses(ctx context.Context, step journal.Step, look *facts.Look) {
	holdings := slices.DeleteFunc(slices.Clone(step.Baselines), func(h policy.Baseline) bool { return h.Rows > 0 })
	if len(holdings) == 0 {
		return
	}
	segments, err := w.segmentsOf(ctx, holdings)
	for _, h := range holdings {
		accepted, wasAccepted := step.Action.LossOf(h.Partition)
		own := segments[h.Partition]
		passedOver, wentBack := h.PassedOver(look, own)
		switch {
		case wasAccepted && err != nil: // better a loss too many in the ledger than one too few
			w.recordAccepted(accepted)
		case wasAccepted:
			if loss, happened := h.AcceptedLoss(accepted, own); happened {
				w.recordAccepted(loss)
			}
		case err != nil:
			w.tell(journal.NoteEvent, "Where partition %d started again could not be read: %v. %s shows whether it passed over records.", h.Partition, err, command.Gaps(w.table))
		case wentBack:
			w.noteLoss(passedOver)
		case wasAbandoned(own):
			if gap, found := h.GapAfter(own); found && gap.Records > 0 {
				w.noteLoss(gap)
			}
		}
	}
}

func wasAbandoned(segments []facts.Segment) bool {
	return len(segments) > 0 && segments[0].Status == pinot.InProgress
}

func (w *worker) noteLoss(loss policy.Loss) {
	w.edit(func() {
		w.incident.Losses = slices.DeleteFunc(slices.Clone(w.incident.Losses), func(l policy.Loss) bool { return l.Segment == loss.Segment })
		w.incident.Losses = append(w.incident.Losses, loss)
	})
	w.tell(journal.NoteEvent, "Lost: %s.", loss.Words())
}

func (w *worker) recordAccepted(loss policy.Loss) {
	w.noteLoss(loss)
	err := w.world.RecordLoss(w.table, journal.Loss{
		Partition: loss.Partition,
		Topic:     loss.Topic,
		Segment:   loss.Segment,
		Sequence:  loss.Sequence,
		Range:     offsets.Range{From: loss.From, To: loss.To},
		Rows:      loss.Records,
		Reason:    string(loss.Reason),
		Incident:  w.current().ID,
	})
	if err != nil {
		w.tell(journal.NoteEvent, "The ledger does not have that loss: %v.", err)
		w.world.Notifier.Trouble("The ledger of " + w.table + " could not take the accepted loss of " + loss.Words() + ": " + err.Error())
	}
}
