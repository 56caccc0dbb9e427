package ledger

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// RecordLoss writes a loss that a person has accepted to the ledger, as a gap that is lost. It needs neither Pinot nor Run.
// A second call for the same segment widens the first one's gap, if the two ranges meet.
func (k *Keeper) RecordLoss(table string, loss journal.Loss) error {
	if loss.From < 0 || loss.To < loss.From {
		return fmt.Errorf("record the loss of %s: %d to %d is not a range of offsets", loss.Segment, loss.From, loss.To)
	}
	err := k.note(context.Background(), table, func(l *journal.Ledger) {
		gap := acceptLoss(l, table, loss, time.Now())
		yieldTo(l, gap)
	})
	if err != nil {
		return fmt.Errorf("record the loss of %s: %w", loss.Segment, err)
	}
	level.Warn(k.world.Logger).Log("msg", "A person has accepted a loss", "table", table, "segment", loss.Segment, "from", loss.From, "to", loss.To, "rows", loss.Rows)
	return nil
}

func acceptLoss(l *journal.Ledger, table string, loss journal.Loss, now time.Time) journal.Gap {
	acceptance := &journal.Acceptance{Segment: loss.Segment, Rows: loss.Rows, Reason: loss.Reason, Incident: loss.Incident}
	i := slices.IndexFunc(l.Gaps, func(g journal.Gap) bool {
		meets := g.From <= loss.To && loss.From <= g.To
		return g.Accepted != nil && g.Accepted.Segment == loss.Segment && meets
	})
	if i < 0 {
		lost := journal.Gap{Table: table, Partition: loss.Partition, Topic: loss.Topic, Found: now, State: journal.GapLost, Accepted: acceptance}
		lost.Before.Sequence = loss.Sequence + 1 // the successor has no name yet
		g := appendGap(l, lost, loss.Range)
		g.Next = loss.To
		return *g
	}
	g := &l.Gaps[i]
	if wider := loss.From < g.From || loss.To > g.To; wider {
		g.From = min(g.From, loss.From)
		g.To = max(g.To, loss.To)
		g.Next = g.To
		acceptance.Rows = max(acceptance.Rows, g.Accepted.Rows)
		g.Accepted = acceptance
	}
	return *g
}

// yieldTo takes accepted offsets out of the gaps that a scan found first, unless their copy has begun.
func yieldTo(l *journal.Ledger, accepted journal.Gap) {
	yields := func(g journal.Gap) bool {
		sameOffsets := sameSeam(g, accepted) && g.Overlaps(accepted.Range)
		uncopied := g.Records == 0 && g.Pending == nil
		return g.Accepted == nil && sameOffsets && uncopied
	}
	for _, g := range takeOut(l, yields) {
		g.CopiedAhead = nil
		g.Lost = nil // the copier finds again what retention has taken of the rest
		if g.State == journal.GapLost {
			g.State = journal.GapOpen
			g.LossAccepted = false
		}
		addGap(l, g)
	}
}

// acceptedIn reports whether a gap is the accepted loss of one of the segments.
func acceptedIn(segments map[int][]pinot.Segment, g journal.Gap) bool {
	return g.Accepted != nil && slices.ContainsFunc(segments[g.Partition], func(s pinot.Segment) bool { return s.Name == g.Accepted.Segment })
}
