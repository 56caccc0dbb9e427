package ledger

import (
	"slices"
	"sort"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A cut is a place where a partition's sequences leave some out.
type cut struct {
	partition int
	// left and right have the segments of the sequence on each side. Two can share a sequence.
	left, right []pinot.Segment
}

// cutsIn takes all of a partition's segments, oldest first.
func cutsIn(partition int, segments []pinot.Segment) (cuts []cut) {
	withSequenceOf := func(i int) []pinot.Segment {
		from := sort.Search(len(segments), func(j int) bool { return segments[j].Sequence >= segments[i].Sequence })
		to := sort.Search(len(segments), func(j int) bool { return segments[j].Sequence > segments[i].Sequence })
		return segments[from:to]
	}
	for i := 1; i < len(segments); i++ {
		if segments[i].Sequence > segments[i-1].Sequence+1 {
			cuts = append(cuts, cut{partition: partition, left: withSequenceOf(i - 1), right: withSequenceOf(i)})
		}
	}
	return cuts
}

// hole returns the offsets that were deleted at a cut, unless the table's upkeep explains that.
func (c cut) hole(rules account.Rules, metadata metadataByName) (journal.Gap, bool) {
	p := account.Partition{Rules: rules}
	for _, s := range slices.Concat(c.left, c.right) {
		p.Segments = append(p.Segments, account.SegmentOf(s, metadata[s.Name]))
	}
	deleted, found := account.Reconcile(p).First(account.Hole)
	place := journal.GapPlace{After: mark(c.left[0]), Before: mark(c.right[0])}
	return journal.Gap{Kind: journal.KindHole, Partition: c.partition, Range: deleted, GapPlace: place}, found
}

// returned lists the segments that stand where those of a hole were deleted.
func returned(hole journal.Gap, segments []pinot.Segment) (back []pinot.Segment) {
	for _, s := range segments {
		if hole.After.Sequence < s.Sequence && s.Sequence < hole.Before.Sequence {
			back = append(back, s)
		}
	}
	return back
}

// sameRecords reports whether two gaps have a record in common.
func sameRecords(a, b journal.Gap) bool {
	sameSource := a.Partition == b.Partition && a.Topic == b.Topic && !journal.TopicIDsDiffer(a.TopicID, b.TopicID)
	return sameSource && a.Overlaps(b.Range)
}

// isReplaceable reports whether a gap is a hole or a jump on which no person has decided.
func isReplaceable(g journal.Gap) bool { return g.Provisional && g.State == journal.GapReported }

// addMissing reports a hole or a jump, but for the offsets that the ledger has already.
// It replaces an earlier view of the same records: a hole can grow, and a replica that reads its segment again makes another jump.
func addMissing(l *journal.Ledger, found journal.Gap, now time.Time) {
	found.Found = now
	found.State = journal.GapReported
	found.Provisional = true
	found.Unannounced = true
	found.Reason = whatToDecide[found.Kind]
	var covered []offsets.Range
	for _, g := range l.Gaps {
		if sameRecords(g, found) && !isReplaceable(g) {
			covered = append(covered, g.Range)
		}
	}
	parts := found.Without(covered...)
	isPart := func(g journal.Gap, part offsets.Range) bool {
		return g.Kind == found.Kind && g.Range == part && g.After == found.After && g.Before == found.Before
	}
	l.Gaps = slices.DeleteFunc(l.Gaps, func(g journal.Gap) bool {
		stillHolds := slices.ContainsFunc(parts, func(part offsets.Range) bool { return isPart(g, part) })
		return isReplaceable(g) && sameRecords(g, found) && !stillHolds
	})
	for _, part := range parts {
		if !slices.ContainsFunc(l.Gaps, func(g journal.Gap) bool { return sameRecords(g, found) && isPart(g, part) }) {
			appendGap(l, found, part)
		}
	}
}

var whatToDecide = map[journal.GapKind]string{
	journal.KindHole: "The deletion may have been meant.",
	journal.KindJump: "It can be copied only once the segment has been committed.",
}

// dropRefilled takes out the undecided holes some of whose segments are back. What is left of one is found as a new hole.
func dropRefilled(l *journal.Ledger, segments map[int][]pinot.Segment) (dropped []journal.Gap) {
	return takeOut(l, func(g journal.Gap) bool {
		return g.Is(journal.KindHole) && isReplaceable(g) && len(returned(g, segments[g.Partition])) > 0
	})
}
