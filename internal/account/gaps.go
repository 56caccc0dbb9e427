package account

import (
	"cmp"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// piecesOf takes a segment's jump out of its offsets.
func (r *reconciler) piecesOf(s *Segment) []piece {
	if s.Unplaced {
		return nil
	}
	jump := r.jumpOf(*s)
	kind := r.judgeJump(jump, s.Backlog)
	if kind == "" {
		return []piece{{Range: s.Range, segment: s}}
	}
	return []piece{
		{Range: offsets.Range{From: s.From, To: jump.From}, segment: s},
		{Range: offsets.Range{From: jump.To, To: s.To}, segment: s, after: kind},
	}
}

// jumpOf returns the jump that the counted copy of a segment has made. Its rows may be those of a replica that made none.
func (r *reconciler) jumpOf(s Segment) (longest offsets.Range) {
	candidates := s.Jumps
	if s.Uncounted || r.Splits || r.Drops { // then the rows cannot show which replica they are from
		candidates = []offsets.Range{s.CommonJump()}
	}
	for _, jump := range candidates {
		leavesRoomForRows := r.Splits || s.Uncounted || s.Size()-jump.Size() >= s.Rows
		if s.Covers(jump) && leavesRoomForRows && jump.Size() > longest.Size() {
			longest = jump
		}
	}
	return longest
}

// judgeJump returns Jump, JumpUnconfirmed, or nothing. Pinot reports "Message loss" whenever a batch
// starts beyond the offset that it asked for, so also after a transaction marker and on a compacted topic.
func (r *reconciler) judgeJump(jump, backlog offsets.Range) Kind {
	switch {
	case jump.Size() <= r.MarkerLag:
		return ""
	case r.Held == nil && backlog.Size() > 0 && jump.Covers(backlog): // compaction spares the end of the log
		return Jump
	case r.Held == nil:
		return JumpUnconfirmed
	case r.Cleanup == stream.NeverCompacted && jump.From < r.Held.From:
		return Jump
	}
	held := jump.Within(*r.Held)
	hasRecord, asked := r.HasRecord[held]
	switch {
	case hasRecord:
		return Jump
	case !asked && held.Size() > 0:
		r.result.Probes = append(r.result.Probes, held)
		return JumpUnconfirmed
	case r.Cleanup == stream.CleanupUnknown && held != jump:
		return JumpUnconfirmed
	}
	return ""
}

// explainGap accounts for offsets that no segment has read. next is the piece that follows them.
func (r *reconciler) explainGap(gap offsets.Range, next piece) {
	name := next.segment.Name
	unknown := Classes{NotKnown: gap.Size()}
	before, isThere := slices.BinarySearchFunc(r.Segments, next.segment.Sequence-1, func(s Segment, sequence int) int {
		return cmp.Compare(s.Sequence, sequence)
	})
	switch {
	case next.after == JumpUnconfirmed:
		r.result.tally(JumpUnconfirmed, gap, name, unknown)
	case next.after == Jump:
		r.noteUncopied(Jump, gap, name)
	case isThere && !r.Segments[before].Unplaced:
		r.explainSkipped(gap, *next.segment)
	case isThere:
		r.result.tally(SegmentsReplaced, gap, name, unknown)
	default:
		r.explainHole(gap, *next.segment)
	}
}

// noteUncopied accounts for a hole or a jump. Those are copied only if a person asks, so what has no known copy is missing.
func (r *reconciler) noteUncopied(kind Kind, missing offsets.Range, segment string) {
	backfill := cmp.Or(r.Backfill, &Backfill{})
	if backfill.Used && !backfill.Read {
		r.result.tally(MaybeBackfilled, missing, segment, Classes{NotKnown: missing.Size()})
		return
	}
	r.countCopies(backfill, missing)
	for _, rest := range backfill.Covered.Outside(missing) {
		r.noteMissing(kind, rest, segment)
	}
}

// countCopies accounts for the offsets of a range that the backfill has covered.
func (r *reconciler) countCopies(backfill *Backfill, missing offsets.Range) {
	copied := backfill.Copied.Count(missing)
	r.result.Classes.InPinot += copied
	r.result.Classes.NotARecord += backfill.Covered.Count(missing) - copied
}

// explainSkipped accounts for the offsets between adjacent segments, which are backfilled unasked.
func (r *reconciler) explainSkipped(gap offsets.Range, next Segment) {
	backfill := cmp.Or(r.Backfill, &Backfill{Read: true})
	if !backfill.Read {
		r.result.tally(MaybeBackfilled, gap, next.Name, Classes{NotKnown: gap.Size()})
		return
	}
	r.countCopies(backfill, gap)
	for _, rest := range backfill.Covered.Outside(gap) {
		cannotBeRead := rest
		if r.Held != nil {
			cannotBeRead = rest.Below(r.Held.From)
		}
		unproved := offsets.Range{From: rest.From, To: rest.From}
		kind := CopiesUnproved
		switch {
		case backfill.Unmarked:
			unproved = rest
		case next.Created.Before(backfill.TrimmedBefore):
			unproved = cannotBeRead
		case rest == cannotBeRead && rest.Size() <= r.MarkerLag:
			unproved = rest
			kind = MaybeMarkers
		}
		if unproved.Size() > 0 {
			r.result.tally(kind, unproved, next.Name, Classes{NotKnown: unproved.Size()})
		}
		r.noteMissing(Gap, offsets.Range{From: unproved.To, To: rest.To}, next.Name)
	}
}

func (r *reconciler) noteMissing(kind Kind, missing offsets.Range, segment string) {
	if classes := r.classifyMissing(missing); classes.Missing() > 0 {
		r.result.note(kind, missing, segment, classes)
	} else {
		r.result.Classes.Add(classes)
	}
}

func (r *reconciler) classifyMissing(missing offsets.Range) Classes {
	if r.Held == nil {
		return Classes{MissingUnchecked: missing.Size()}
	}
	held := missing.Within(*r.Held)
	records, counted := r.recordsIn(held)
	if !counted {
		records = held.Size()
	}
	return Classes{
		MissingExpired:     missing.Size() - held.Size(),
		MissingRecoverable: records,
		NotARecord:         held.Size() - records,
	}
}

// recordsIn returns the number of records in a range that Kafka holds. If they have not been counted, it asks for that.
func (r *reconciler) recordsIn(held offsets.Range) (records int64, counted bool) {
	if held.Size() == 0 {
		return 0, true
	}
	records, counted = r.Records[held]
	if !counted {
		r.result.Counts = append(r.result.Counts, held)
	}
	return records, counted
}
