package ledger

import (
	"cmp"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// firstLookBack is how many of a table's newest segments are scanned when it is first seen. Before Pinot 1.0, each costs a request.
const firstLookBack = 64

// A seam is where a partition's segment meets the next. One that was deleted or merged leaves none, as nothing says what it held.
type seam struct {
	partition   int
	left, right pinot.Segment
	// predatesLedger means that it was there before the ledger began, so someone may have backfilled it already.
	predatesLedger bool
	// start is where the right segment begins, once that has been read.
	start pinot.Offset
}

// newSeams returns the seams that the ledger has not scanned. segments go back to the one before each partition's mark.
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
			scanned := known && (right.Sequence < mark.Sequence || right.Name == mark.Segment)
			if adjacent && !scanned {
				seams = append(seams, seam{partition: partition, left: left, right: right, predatesLedger: firstLook})
			}
		}
	}
	slices.SortFunc(seams, func(a, b seam) int {
		return cmp.Or(a.partition-b.partition, a.right.Sequence-b.right.Sequence)
	})
	return seams
}

// gap returns the offsets that neither segment of a seam holds.
func (s seam) gap(metadata metadataByName) (_ offsets.Range, found bool) {
	left := account.SegmentOf(s.left, metadata[s.left.Name])
	// A segment that went OFFLINE holds nothing. While a replica may have rows of it, a copy could repeat them.
	mayHoldRows := metadata[s.left.Name].Status == pinot.InProgress && s.left.Count(pinot.Offline) < len(s.left.Replicas)
	// Only the right one's start matters: if its offsets go back later, that brings back nothing.
	start, hasStart := s.start.Number()
	if mayHoldRows || !hasStart {
		return offsets.Range{}, false
	}
	right := account.Segment{Sequence: s.right.Sequence, Range: offsets.Range{From: start, To: start}}
	return account.Reconcile(account.Partition{Segments: []account.Segment{left, right}}).First(account.Gap)
}

// stopRereadGaps stops the copy of each gap that Pinot has gone back to read itself, as it would repeat records.
func (s seam) stopRereadGaps(l *journal.Ledger) {
	start, hasStart := s.start.Number()
	for i, g := range l.Gaps {
		afterGap := s.partition == g.Partition && s.right.Sequence >= g.Before.Sequence
		if g.IsOpen() && afterGap && hasStart && start < g.To {
			l.Gaps[i].StopCopy("Pinot has gone back to read these offsets itself.")
		}
	}
}

// madeAgain reports whether every partition that has segments has gone back, or has another one where its mark was.
func madeAgain(seen map[int]journal.Mark, segments map[int][]pinot.Segment) bool {
	back := false
	for partition, list := range segments {
		m, known := seen[partition]
		newest := list[len(list)-1].Sequence
		replaced := slices.ContainsFunc(list, func(s pinot.Segment) bool { return s.Sequence == m.Sequence && s.Name != m.Segment })
		if known && newest >= m.Sequence && !replaced {
			return false
		}
		younger := slices.ContainsFunc(list, func(s pinot.Segment) bool { return s.Sequence < m.Sequence && pinot.MadeAfter(s.Name, m.Segment) })
		wentBack := newest < m.Sequence-1 || younger
		back = back || (known && wentBack)
	}
	return back
}

// lacksSuccessor reports whether a partition ends in a finished segment. Its successor may have been deleted, which hides a gap until there is another.
func lacksSuccessor(segments map[int][]pinot.Segment) bool {
	for _, list := range segments {
		if list[len(list)-1].Count(pinot.Online) > 0 {
			return true
		}
	}
	return false
}
