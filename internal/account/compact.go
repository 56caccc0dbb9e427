package account

import "slices"

// Compact returns the same history in fewer segments, for a caller that keeps it in memory. It joins each run of segments
// that follow one another and that Reconcile would judge alike. The losses stay the same, and the other counts may not.
//
// A run's first segment stays apart, since a finding before the run goes by its name, sequence and age. So does the newest.
func Compact(segments []Segment, rules Rules) []Segment {
	var kept []Segment
	for i, s := range segments {
		last := len(kept) - 1
		isInsideRun := i >= 2 && i < len(segments)-1 && rules.areAlike(segments[i-2], segments[i-1]) && rules.areAlike(segments[i-1], s)
		if !isInsideRun {
			kept = append(kept, s)
			continue
		}
		kept[last].Sequence = s.Sequence
		kept[last].To = s.To
		kept[last].Rows += s.Rows
		kept[last].joined += 1 + s.joined
	}
	return slices.Clone(kept) // which has no room to spare, as it is kept for each partition of a fleet
}

func (r Rules) areAlike(a, b Segment) bool {
	follows := a.To == b.From && a.Sequence == b.Sequence-b.joined-1
	if !follows || a.OfEarlierTopic != b.OfEarlierTopic || !a.isPlain() || !b.isPlain() {
		return false
	}
	fill := r.fillOf(a)
	return fill == r.fillOf(b) && fill != borderline
}

func (s Segment) isPlain() bool {
	isForward := !s.Unplaced && !s.WentBack && s.From <= s.To
	return isForward && !s.Unserved && len(s.Jumps) == 0
}

// A fill is how a segment's rows compare with its offsets. Two segments with the same fill have it together too.
type fill int

const (
	uncounted fill = iota
	explained      // by the config or by a task
	atLeastHalf
	overfull
	farShort
	borderline
)

func (r Rules) fillOf(s Segment) fill {
	shortfall := s.Size() - s.Rows
	switch {
	case s.Uncounted:
		return uncounted
	case r.Drops || r.Splits || r.ReadCommitted || s.Rewritten:
		return explained
	case shortfall < 0:
		return overfull
	case shortfall <= s.Rows:
		return atLeastHalf
	case shortfall > s.Rows+r.MarkerLag:
		return farShort
	}
	return borderline
}
