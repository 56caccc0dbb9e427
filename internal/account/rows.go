package account

import (
	"cmp"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// compareRows accounts for the offsets that only this segment has read.
func (r *reconciler) compareRows(s Segment, pieces []piece, twice offsets.Set) {
	var once []offsets.Range
	var read int64
	for _, p := range pieces {
		read += p.Size()
		once = append(once, twice.Outside(p.Range)...)
	}
	size := offsets.Total(once)
	shortfall := read - s.Rows
	switch {
	case s.Unserved:
		r.noteUnserved(s, once)
	case size == 0:
	case s.Uncounted:
		r.result.tally(RowsNotCounted, s.Range, s.Name, Classes{NotKnown: size})
	case r.Splits:
		r.explainSplit(s, once)
	case shortfall == 0:
		r.result.Classes.InPinot += size
	case shortfall < 0 || size < read:
		r.result.tally(RowsNotOffsets, s.Range, s.Name, Classes{NotKnown: size})
	default:
		r.result.Classes.InPinot += s.Rows
		r.explainShortfall(s, r.withoutCopies(s, pieces))
	}
}

func (r *reconciler) noteUnserved(s Segment, ranges []offsets.Range) {
	var classes Classes
	for _, missing := range ranges {
		classes.Add(r.classifyMissing(missing))
	}
	r.result.tally(Unreachable, s.Range, s.Name, classes)
}

// A census is what Kafka still holds of some offsets.
type census struct {
	held, records int64
	undecodable   Scatter
	// isTaken means that the records have been counted.
	isTaken bool
}

func (r *reconciler) censusOf(ranges []offsets.Range) census {
	if r.Held == nil {
		return census{}
	}
	c := census{isTaken: true}
	for _, whole := range ranges {
		part := whole.Within(*r.Held)
		records, counted := r.recordsIn(part)
		c.held += part.Size()
		c.records += records
		c.undecodable.Add(r.Undecodable[part])
		c.isTaken = c.isTaken && counted
	}
	return c
}

// explainSplit is for a segment whose rows say nothing of its records.
func (r *reconciler) explainSplit(s Segment, ranges []offsets.Range) {
	undecodable := r.censusOf(ranges).undecodable
	r.noteUndecodable(s, undecodable)
	r.tallySome(RowsNotOffsets, s, Classes{NotKnown: offsets.Total(ranges) - undecodable.Count})
}

func (r *reconciler) noteUndecodable(s Segment, records Scatter) {
	if records.Count > 0 {
		r.result.tally(RecordsUndecodable, records.Span, s.Name, Classes{DroppedOtherwise: records.Count})
	}
}

func (r *reconciler) tallySome(kind Kind, s Segment, classes Classes) {
	if classes != (Classes{}) {
		r.result.tally(kind, s.Range, s.Name, classes)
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
	mayDrop := r.Drops || s.Rewritten
	c := r.censusOf(pieces)
	if !c.isTaken {
		kind := RowsShort
		switch {
		case mayDrop:
			kind = MaybeDropped
		case r.isBeyondMarkers(s, shortfall) && s.From < r.Held.From: // while Kafka has it all, a count can still find tombstones
			kind = RowsFarShort
		case r.ReadCommitted:
			kind = ShortTransaction
		}
		r.result.tally(kind, s.Range, s.Name, Classes{NotKnown: shortfall})
		return
	}

	// Compaction may have removed records since Pinot read them, so there can be more empty offsets than the shortfall.
	undecodable := min(c.undecodable.Count, shortfall)
	dropped := max(0, c.records-undecodable-s.Rows)
	empty := min(c.held-c.records, shortfall-undecodable-dropped)
	rest := shortfall - undecodable - dropped - empty
	r.result.Classes.NotARecord += empty
	r.noteUndecodable(s, Scatter{Count: undecodable, Span: c.undecodable.Span})
	if mayDrop {
		r.tallySome(MaybeDropped, s, Classes{NotKnown: dropped + rest})
		return
	}
	r.tallySome(RowsDropped, s, Classes{DroppedOtherwise: dropped})
	hasNoMarkers := c.held > 0 && c.records == c.held && r.Cleanup == stream.NeverCompacted && !r.ReadCommitted
	kind := ShortAndExpired
	switch {
	case r.isBeyondMarkers(s, rest):
		kind = RowsFarShort
	case rest > r.MarkerLag && hasNoMarkers:
		kind = ShortUnexplained
	}
	r.tallySome(kind, s, Classes{NotKnown: rest})
}

// A transaction has at least one record for its marker. Without compaction and aborted
// records, the offsets that hold no record therefore cannot outnumber those that do.
func (r *reconciler) isBeyondMarkers(s Segment, shortfall int64) bool {
	return r.Held != nil && r.Cleanup == stream.NeverCompacted && !r.ReadCommitted && shortfall > s.Rows+r.MarkerLag
}
