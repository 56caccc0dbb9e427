package repair

import (
	"context"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// noteLosses finds what the table lacks of the segments that a step gave up or found OFFLINE. It goes
// into the incident, and what a person has accepted also into the ledger. The ledger finds the rest by itself.
func (r *Repair) noteLosses(ctx context.Context, step journal.Step, look *facts.Look) {
	holdings := slices.DeleteFunc(slices.Clone(step.Baselines), func(h policy.Baseline) bool { return h.Rows > 0 })
	if len(holdings) == 0 {
		return
	}
	segments, err := r.segmentsOf(ctx, holdings)
	for _, h := range holdings {
		accepted, wasAccepted := step.Action.LossOf(h.Partition)
		own := segments[h.Partition]
		passedOver, wentBack := h.PassedOver(look, own)
		switch {
		case wasAccepted && err != nil: // better a loss too many in the ledger than one too few
			r.recordAccepted(accepted)
		case wasAccepted:
			if loss, happened := h.AcceptedLoss(accepted, own); happened {
				r.recordAccepted(loss)
			}
		case err != nil:
			r.tell(journal.NoteEvent, "Where partition %d started again could not be read: %v. %s shows whether it passed over records.", h.Partition, err, command.Gaps(r.table))
		case wentBack:
			r.noteLoss(passedOver)
		case wasAbandoned(own):
			if gap, found := h.GapAfter(own); found && gap.Records > 0 {
				r.noteLoss(gap)
			}
		}
	}
}

func wasAbandoned(segments []facts.Segment) bool {
	return len(segments) > 0 && segments[0].Status == pinot.InProgress
}

func (r *Repair) noteLoss(loss policy.Loss) {
	r.reporter.Edit(func(i *journal.Incident) {
		i.Losses = slices.DeleteFunc(slices.Clone(i.Losses), func(l policy.Loss) bool { return l.Segment == loss.Segment })
		i.Losses = append(i.Losses, loss)
	})
	r.tell(journal.NoteEvent, "Lost: %s.", loss.Words())
}

func (r *Repair) recordAccepted(loss policy.Loss) {
	r.noteLoss(loss)
	err := r.env.RecordLoss(r.table, journal.Loss{
		Partition: loss.Partition,
		Topic:     loss.Topic,
		Segment:   loss.Segment,
		Sequence:  loss.Sequence,
		Range:     offsets.Range{From: loss.From, To: loss.To},
		Rows:      loss.Records,
		Reason:    string(loss.Reason),
		Incident:  r.reporter.Incident().ID,
	})
	if err != nil {
		r.tell(journal.NoteEvent, "That loss is not yet on the disk: %v.", err)
		r.env.Notifier.Trouble("The ledger of " + r.table + " could not yet store the accepted loss of " + loss.Words() + ": " + err.Error())
	}
}

// noteGaps is for the timeline, and starts the copy sooner. The ledger would find the gaps without it.
func (r *Repair) noteGaps(ctx context.Context, goals []policy.Goal) {
	if r.env.Ledger == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	gaps, _ := r.env.Ledger.Scan(ctx, r.table)
	for _, gap := range gaps {
		ours := slices.ContainsFunc(goals, func(g policy.Goal) bool {
			return g.Partition == gap.Partition && gap.Before.Sequence >= g.Sequence
		})
		if ours && gap.State == journal.GapOpen {
			r.tell(journal.NoteEvent, "Gap %d, to be backfilled: %s.", gap.ID, gap.Words())
		}
	}
}
