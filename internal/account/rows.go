package account

import (
	"cmp"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// compareRows accounts for the offsets that only this segment has read.
func (r *reconciler) compareRows(s Segment, pieces []piece, twice offsets.Set) {
	if s.Unserved {
		r.result.tally(Unreachable, s.Range, s.Name, Classes{})
		r.result.Findings[r.result.tallied[Unreachable]].unserved += s.Size()
	}
	var read, once int64
	for _, p := range pieces {
		read += p.Size()
		once += p.Size() - twice.Count(p.Range)
	}
	shortfall := read - s.Rows
	switch {
	case once == 0:
	case s.Uncounted:
		r.result.tally(RowsNotCounted, s.Range, s.Name, Classes{NotKnown: once})
	case shortfall == 0 && !r.Splits:
		r.result.Classes.InPinot += once
	case r.Splits || shortfall < 0 || once < read:
		r.result.tally(RowsNotOffsets, s.Range, s.Name, Classes{NotKnown: once})
	case r.Drops || s.Rewritten:
		r.result.Classes.InPinot += s.Rows
		r.result.Classes.DroppedByConfig += shortfall
	default:
		r.result.Classes.InPinot += s.Rows
		r.explainShortfall(s, r.withoutCopies(s, pieces))
	}
}

// withoutCopies accounts for the backfilled part of a jump that no server remembers, and returns the rest of the segment.
func (r *reconciler) withoutCopies(s Segment, pieces []piece) (rest []offsets.Range) {
	backfill := cmp.Or(r.Backfill, &Backfill{})
	var whole []offsets.Range
	for _, p := range pieces {
		whole = append(whole, p.Range)
		rest = append(rest, backfill.Covered.Outside(p.Range)...)
	}
	if offsets.Total(rest) < s.Rows { // the segment has some of those records too
		return whole
	}
	for _, p := range pieces {
		r.countCopies(backfill, p.Range)
	}
	return rest
}

// explainShortfall tells the offsets that held no record from the records that became no row. Only Kafka can show which is which.
func (r *reconciler) explainShortfall(s Segment, pieces []offsets.Range) {
	shortfall := offsets.Total(pieces) - s.Rows
	if shortfall == 0 {
		return
	}
	var held, records int64
	counted := r.Held != nil
	for _, p := range pieces {
		if r.Held == nil {
			break
		}
		part := p.Within(*r.Held)
		n, known := r.recordsIn(part)
		held += part.Size()
		records += n
		counted = counted && known
	}
	if !counted {
		kind := RowsShort
		switch {
		case r.isBeyondMarkers(s, shortfall) && s.From < r.Held.From: // while Kafka has it all, a count can still find tombstones
			kind = RowsFarShort
		case r.ReadCommitted:
			kind = ShortTransaction
		}
		r.result.tally(kind, s.Range, s.Name, Classes{NotKnown: shortfall})
		return
	}

	// Compaction may have removed records since Pinot read them, so there can be more empty offsets than the shortfall.
	dropped := max(0, records-s.Rows)
	empty := min(held-records, shortfall-dropped)
	r.result.Classes.NotARecord += empty
	if dropped > 0 {
		r.result.tally(RowsDropped, s.Range, s.Name, Classes{DroppedOtherwise: dropped})
	}
	hasNoMarkers := held > 0 && records == held && r.Cleanup == stream.NeverCompacted && !r.ReadCommitted
	switch rest := shortfall - dropped - empty; {
	case r.isBeyondMarkers(s, rest):
		r.result.tally(RowsFarShort, s.Range, s.Name, Classes{NotKnown: rest})
	case rest > r.MarkerLag && hasNoMarkers:
		r.result.tally(ShortUnexplained, s.Range, s.Name, Classes{NotKnown: rest})
	case rest > 0:
		r.result.tally(ShortAndExpired, s.Range, s.Name, Classes{NotKnown: rest})
	}
}

// A transaction has at least one record for its marker. Without compaction and aborted
// records, the offsets that hold no record therefore cannot outnumber those that do.
func (r *reconciler) isBeyondMarkers(s Segment, shortfall int64) bool {
	return r.Held != nil && r.Cleanup == stream.NeverCompacted && !r.ReadCommitted && shortfall > s.Rows+r.MarkerLag
}
