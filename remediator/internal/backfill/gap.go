package backfill

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// uncopied returns the first of a gap's stretches that have no copy.
func uncopied(g journal.Gap) offsets.Range {
	if len(g.CopiedAhead) > 0 {
		return offsets.Range{From: g.Next, To: g.CopiedAhead[0].From}
	}
	return offsets.Range{From: g.Next, To: g.To}
}

// lose gives up what has no copy of a gap's offsets below start, where the stream now begins.
func lose(g *journal.Gap, start int64, now time.Time) {
	expired := offsets.Range{From: g.Next, To: min(start, g.To)}
	for _, part := range expired.Without(g.CopiedAhead...) {
		g.Lost = g.Lost.With(part)
		g.Advance(part.To, now)
	}
}

// regain takes offsets out of a gap's losses, as they turn out to have been copied before retention reached them.
func regain(g *journal.Gap, copied offsets.Range) {
	var lost []offsets.Range
	for _, r := range g.Lost {
		lost = append(lost, r.Without(copied)...)
	}
	g.Lost = lost
}

// loseCopy notes the part of a gap's copy that lay in offsets which the backfill topic has dropped.
func loseCopy(g *journal.Gap, dropped offsets.Range) {
	if g.CopyLost.Size() == 0 {
		g.CopyLost.From = max(dropped.From, g.Copy.From)
	}
	g.CopyLost.To = min(dropped.To, g.Copy.To)
}

// commitPending counts a gap's pending transaction as copied.
func commitPending(g *journal.Gap, now time.Time) {
	pending := g.Pending
	if g.Copy.Size() == 0 {
		g.Copy = pending.Copy
	}
	g.Copy.To = max(g.Copy.To, pending.Copy.To)
	g.Records += pending.Records
	regain(g, offsets.Range{From: pending.From, To: pending.Next})
	g.Advance(pending.Next, now)
	g.Pending = nil
}

// consumed reports whether Pinot, whose replicas have all reached offset in the backfill topic, has read all of a gap's copy.
// It may have got there by a jump, which leaves a gap in the backfill stream itself.
func consumed(g journal.Gap, offset int64, all []journal.Gap) bool {
	jumped := slices.ContainsFunc(all, func(other journal.Gap) bool {
		return other.Partition == policy.BackfillPartition() && !other.Settled() && other.Overlaps(g.Copy)
	})
	copied := g.Next == g.To && g.Pending == nil
	return copied && offset >= g.Copy.To && !jumped
}

// finish ends a consumed gap. What was lost of its copy is lost of it too.
func finish(g *journal.Gap, all []journal.Gap, now time.Time) {
	g.CopySkipped = slices.ContainsFunc(all, func(other journal.Gap) bool {
		return other.Partition == policy.BackfillPartition() && other.State != journal.GapClosed && other.Overlaps(g.Copy)
	})
	g.State = journal.GapClosed
	if len(g.Lost) > 0 || g.CopyLost.Size() > 0 || g.CopySkipped {
		g.State = journal.GapLost
	}
	g.Progressed = now
	g.Unannounced = true
}
