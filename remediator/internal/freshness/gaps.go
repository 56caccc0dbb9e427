package freshness

import (
	"cmp"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// firstLookBack is how many of a table's newest segments are searched when it is first seen. Before Pinot 1.0, each costs a request.
	firstLookBack = 64
	// keptGaps bounds the settled gaps of a table.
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

// addGap adds what no earlier gap at the same seam covers, and returns the new gaps.
// A consuming segment can be deleted and made again further on, and a person may have accepted the loss of some offsets.
func addGap(ledger *journal.Ledger, gap journal.Gap) (added []journal.Gap) {
	// A jump is of no account once its segment has been given up, and the seam after that segment shows what Pinot lacks.
	ledger.Gaps = slices.DeleteFunc(ledger.Gaps, func(g journal.Gap) bool { return isReplaceable(g) && sameRecords(g, gap) })
	var covered []journal.Range
	for _, earlier := range ledger.Gaps {
		holeOrJump := !earlier.Is(journal.KindGap) && sameRecords(earlier, gap)
		if sameSeam(earlier, gap) || holeOrJump {
			covered = append(covered, earlier.Range)
		}
	}
	for _, part := range gap.Without(covered...) {
		added = append(added, *appendGap(ledger, gap, part))
	}
	return added
}

// appendGap adds a part of a gap under a new id.
func appendGap(ledger *journal.Ledger, gap journal.Gap, part journal.Range) *journal.Gap {
	ledger.LastID++
	gap.ID = ledger.LastID
	gap.Range = part
	gap.Next = part.From
	gap.Progressed = gap.Found
	ledger.Gaps = append(ledger.Gaps, gap)
	return &ledger.Gaps[len(ledger.Gaps)-1]
}

// prune drops the oldest settled gaps beyond keptGaps. One that waits for a copy, a person or a notice always stays.
// So does one that a search would otherwise report again.
func prune(ledger *journal.Ledger, wouldBeFoundAgain func(journal.Gap) bool) {
	droppable := func(g journal.Gap) bool {
		// An accepted loss keeps its seam from being reported, and is needed until that has been searched.
		searched := ledger.Seen[g.Partition].Sequence >= g.Before.Sequence
		return g.Settled() && !g.Unannounced && searched && !wouldBeFoundAgain(g)
	}
	excess := -keptGaps
	for _, g := range ledger.Gaps {
		if droppable(g) {
			excess++
		}
	}
	ledger.Gaps = slices.DeleteFunc(ledger.Gaps, func(g journal.Gap) bool {
		if excess <= 0 || !droppable(g) {
			return false
		}
		excess--
		return true
	})
}

// stopCopy leaves an open gap to a person.
func stopCopy(g *journal.Gap, reason string) {
	g.State = journal.GapReported
	g.Reason = reason
	g.Unannounced = true
}

// advance moves a gap's next offset on, to one at least as far as to that has no copy yet.
func advance(g *journal.Gap, to int64, now time.Time) {
	g.Next = max(g.Next, to)
	for len(g.CopiedAhead) > 0 && g.CopiedAhead[0].From <= g.Next {
		g.Next = max(g.Next, g.CopiedAhead[0].To)
		g.CopiedAhead = g.CopiedAhead[1:]
	}
	g.Progressed = now
}

// uncopied returns the first of a gap's stretches that have no copy.
func uncopied(g journal.Gap) journal.Range {
	if len(g.CopiedAhead) > 0 {
		return journal.Range{From: g.Next, To: g.CopiedAhead[0].From}
	}
	return journal.Range{From: g.Next, To: g.To}
}

// union adds a range to others that are in order, and joins those that meet.
func union(ranges []journal.Range, added journal.Range) []journal.Range {
	var joined []journal.Range
	for _, r := range ranges {
		if r.To < added.From || added.To < r.From {
			joined = append(joined, r)
			continue
		}
		added = journal.Range{From: min(r.From, added.From), To: max(r.To, added.To)}
	}
	joined = append(joined, added)
	slices.SortFunc(joined, func(a, b journal.Range) int { return cmp.Compare(a.From, b.From) })
	return joined
}

// rereads reports whether Pinot has gone back to read a gap itself, so that a copy would repeat its records.
func (s seam) rereads(g journal.Gap) bool {
	start, ok := s.start.Number()
	afterGap := s.partition == g.Partition && s.right.Sequence >= g.Before.Sequence
	return ok && afterGap && start < g.To
}

// lose gives up what has no copy of a gap's offsets below start, where the stream now begins.
func lose(g *journal.Gap, start int64, now time.Time) {
	expired := journal.Range{From: g.Next, To: min(start, g.To)}
	for _, part := range expired.Without(g.CopiedAhead...) {
		g.Lost = union(g.Lost, part)
		advance(g, part.To, now)
	}
}

// regain takes offsets out of a gap's losses, as they turn out to have been copied before retention reached them.
func regain(g *journal.Gap, copied journal.Range) {
	var lost []journal.Range
	for _, r := range g.Lost {
		lost = append(lost, r.Without(copied)...)
	}
	g.Lost = lost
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
	g.Records += batch.Records
	regain(g, journal.Range{From: batch.From, To: batch.Next})
	advance(g, batch.Next, now)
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

// offsetsToCopy is the offsets that are still to be copied.
func offsetsToCopy(gaps []journal.Gap) (offsets int64) {
	for _, g := range gaps {
		if g.State == journal.GapOpen {
			offsets += g.To - g.Next
		}
	}
	return offsets
}

func findGap(l *journal.Ledger, id int) *journal.Gap {
	i := slices.IndexFunc(l.Gaps, func(g journal.Gap) bool { return g.ID == id })
	if i < 0 {
		return nil
	}
	return &l.Gaps[i]
}
