package freshness

import (
	"cmp"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// firstLookBack is how many of a table's newest segments are searched when it is first seen. Each costs a request.
	firstLookBack = 64
	// keptGaps bounds the gaps of a table that are not open.
	keptGaps = 200
)

// A seam is where a partition's segment meets the next. One that was deleted or merged leaves none, as nothing says what it held.
type seam struct {
	partition   int
	left, right pinot.Segment
	// predatesLedger means that it was there before the ledger began, so someone may have backfilled it already.
	predatesLedger bool
	// start is where the right segment begins, once that has been read.
	start pinot.Offset
}

// newSeams returns the seams that the ledger has not searched. segments go back to the one before each partition's mark.
func newSeams(ledger journal.Ledger, segments map[int][]pinot.Segment) []seam {
	var seams []seam
	for partition, list := range segments {
		mark, known := ledger.Seen[partition]
		firstLook := ledger.Seen == nil
		if firstLook {
			share := max(2, firstLookBack/len(segments))
			list = list[max(0, len(list)-share):]
		}
		for i := 1; i < len(list); i++ {
			left := list[i-1]
			right := list[i]
			leftHasTwin := i > 1 && list[i-2].Sequence == left.Sequence
			rightHasTwin := i+1 < len(list) && list[i+1].Sequence == right.Sequence
			adjacent := right.Sequence == left.Sequence+1 && !leftHasTwin && !rightHasTwin
			searched := known && (right.Sequence < mark.Sequence || right.Name == mark.Segment)
			if adjacent && !searched {
				seams = append(seams, seam{partition: partition, left: left, right: right, predatesLedger: firstLook})
			}
		}
	}
	slices.SortFunc(seams, func(a, b seam) int {
		return cmp.Or(a.partition-b.partition, a.right.Sequence-b.right.Sequence)
	})
	return seams
}

// between returns the offsets that neither segment of a seam holds. A segment that went OFFLINE holds none.
func (s seam) between(left, right pinot.SegmentMetadata) (journal.Range, bool) {
	end := left.End
	if left.Status == pinot.InProgress && s.left.Count(pinot.Offline) == len(s.left.Replicas) {
		end = left.Start
	}
	from, hasEnd := end.Number()
	to, hasStart := right.Start.Number()
	return journal.Range{From: from, To: to}, hasEnd && hasStart && from < to
}

func sameSeam(a, b journal.Gap) bool {
	return a.Partition == b.Partition && a.Before.Sequence == b.Before.Sequence
}

// addGap adds what no earlier gap at the same seam covers, and returns the new ids.
// A consuming segment can be deleted and made again further on, and a person may have accepted the loss of some offsets.
func addGap(ledger *journal.Ledger, gap journal.Gap) (ids []int) {
	var covered []journal.Range
	for _, earlier := range ledger.Gaps {
		if sameSeam(earlier, gap) {
			covered = append(covered, earlier.Range)
		}
	}
	for _, part := range gap.Without(covered...) {
		ledger.LastID++
		gap.ID = ledger.LastID
		gap.Range = part
		gap.Next = part.From
		gap.Progressed = gap.Found
		ledger.Gaps = append(ledger.Gaps, gap)
		ids = append(ids, gap.ID)
	}
	if len(ledger.Gaps) > keptGaps {
		if i := slices.IndexFunc(ledger.Gaps, func(g journal.Gap) bool { return g.State != journal.GapOpen }); i >= 0 {
			ledger.Gaps = slices.Delete(ledger.Gaps, i, i+1)
		}
	}
	return ids
}

// rereads reports whether Pinot has gone back to read a gap itself, so that a copy would repeat its records.
func (s seam) rereads(g journal.Gap) bool {
	start, ok := s.start.Number()
	afterGap := s.partition == g.Partition && s.right.Sequence >= g.Before.Sequence
	return ok && afterGap && start < g.To
}

// lose gives up what the stream no longer holds of a gap. A stream that ends before the gap does is a new one of the same name.
func lose(g *journal.Gap, held journal.Range, now time.Time) {
	lost := journal.Range{From: g.Next, To: min(held.From, g.To)}
	if held.To < g.To {
		lost.To = g.To
	}
	if lost.Size() <= 0 {
		return
	}
	if n := len(g.Lost); n > 0 && g.Lost[n-1].To == lost.From {
		g.Lost[n-1].To = lost.To
	} else {
		g.Lost = append(g.Lost, lost)
	}
	g.Next = lost.To
	g.Progressed = now
}

// loseCopy notes the part of a gap's copy that lay in offsets which the backfill topic has dropped.
func loseCopy(g *journal.Gap, dropped journal.Range) {
	if g.CopyLost.Size() == 0 {
		g.CopyLost.From = max(dropped.From, g.Copy.From)
	}
	g.CopyLost.To = min(dropped.To, g.Copy.To)
}

// commitBatch counts a gap's pending batch as copied.
func commitBatch(g *journal.Gap, now time.Time) {
	batch := g.Pending
	if g.Copy.Size() == 0 {
		g.Copy = batch.Copy
	}
	g.Copy.To = max(g.Copy.To, batch.Copy.To)
	g.Next = batch.Next
	g.Records += batch.Records
	g.Progressed = now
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

// finalState is how a consumed gap ends. What was lost of its copy is lost of it too.
func finalState(g journal.Gap, all []journal.Gap) journal.GapState {
	copySkipped := slices.ContainsFunc(all, func(other journal.Gap) bool {
		return other.Partition == policy.BackfillPartition() && other.State != journal.GapClosed && other.Overlaps(g.Copy)
	})
	if len(g.Lost) > 0 || g.CopyLost.Size() > 0 || copySkipped {
		return journal.GapLost
	}
	return journal.GapClosed
}

// offsetsToCopy is the offsets that are still to be copied.
func offsetsToCopy(gaps []journal.Gap) (offsets int64) {
	for _, g := range gaps {
		if g.State == journal.GapOpen {
			offsets += g.To - g.Next
		}
	}
	return offsets
}
