package ledger

import (
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// keptGaps bounds the settled gaps of a table.
const keptGaps = 200

func sameSeam(a, b journal.Gap) bool {
	return a.Partition == b.Partition && a.Before.Sequence == b.Before.Sequence
}

// addGap adds what no earlier gap at the same seam covers, and returns the new gaps.
// A consuming segment can be deleted and made again further on, and a person may have accepted the loss of some offsets.
func addGap(ledger *journal.Ledger, gap journal.Gap) (added []journal.Gap) {
	// A jump no longer matters once its segment has been given up, and the seam after that segment shows what Pinot lacks.
	ledger.Gaps = slices.DeleteFunc(ledger.Gaps, func(g journal.Gap) bool { return isReplaceable(g) && sameRecords(g, gap) })
	var covered []offsets.Range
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
func appendGap(ledger *journal.Ledger, gap journal.Gap, part offsets.Range) *journal.Gap {
	ledger.LastID++
	gap.ID = ledger.LastID
	gap.Range = part
	gap.Next = part.From
	gap.Progressed = gap.Found
	ledger.Gaps = append(ledger.Gaps, gap)
	return &ledger.Gaps[len(ledger.Gaps)-1]
}

// takeOut removes some gaps from a ledger, and returns them.
func takeOut(ledger *journal.Ledger, goes func(journal.Gap) bool) (gone []journal.Gap) {
	gone = slices.DeleteFunc(slices.Clone(ledger.Gaps), func(g journal.Gap) bool { return !goes(g) })
	ledger.Gaps = slices.DeleteFunc(ledger.Gaps, goes)
	return gone
}

// prune drops the oldest settled gaps beyond keptGaps. One that waits for a copy, a person or a notice always stays.
// So does one that a search would otherwise report again.
func prune(ledger *journal.Ledger, wouldBeFoundAgain func(journal.Gap) bool) (gone []journal.Gap) {
	var droppable []int // ids, oldest first
	for _, g := range ledger.Gaps {
		// An accepted loss keeps its seam from being reported, and is needed until that has been scanned.
		scanned := ledger.Seen[g.Partition].Sequence >= g.Before.Sequence
		if g.Settled() && !g.Unannounced && scanned && !wouldBeFoundAgain(g) {
			droppable = append(droppable, g.ID)
		}
	}
	oldest := droppable[:max(0, len(droppable)-keptGaps)]
	return takeOut(ledger, func(g journal.Gap) bool { return slices.Contains(oldest, g.ID) })
}
