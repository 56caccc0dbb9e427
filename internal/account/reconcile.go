package account

import (
	"cmp"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// A reconciler builds the Result of one Partition.
type reconciler struct {
	Partition
	result Result
	// skipped is what the present topic has before the offset at which Pinot went over to it.
	skipped offsets.Range
	// hasNoSegment is of the partition as it was given.
	hasNoSegment bool
}

// A piece is some consecutive offsets that a segment has read. A segment with a jump has two.
type piece struct {
	offsets.Range
	segment *Segment
	// after is the kind of finding for the offsets just before it, if they are a jump of its own segment.
	after Kind
}

// Reconcile accounts for a partition's offsets, from the start of its oldest segment to the end of the stream.
func Reconcile(p Partition) Result {
	r := reconciler{Partition: p, hasNoSegment: len(p.Segments) == 0, result: Result{tallied: map[Kind]int{}}}
	r.Segments = slices.Clone(p.Segments)
	r.closeOpenSegment()
	r.leaveOutChangedTopic()
	r.leaveOutRewound()

	var pieces []piece
	bySegment := make([][]piece, len(r.Segments))
	for i := range r.Segments {
		bySegment[i] = r.piecesOf(&r.Segments[i])
		pieces = append(pieces, bySegment[i]...)
	}
	read, twice := r.walk(pieces)
	for i, segment := range r.Segments {
		r.compareRows(segment, bySegment[i], twice)
	}
	r.noteOverlaps(twice)
	if read != nil {
		read.From = r.explainStart(*read)
	}
	r.noteUnread(read)

	slices.SortStableFunc(r.result.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.Kind.Explain().Weight, a.Kind.Explain().Weight), cmp.Compare(a.From, b.From))
	})
	return r.result
}

// closeOpenSegment ends the consuming segment where its rows were counted. That moment lies between two
// reads of the offsets, so rows fall short only of what every replica had read before the count.
func (r *reconciler) closeOpenSegment() {
	if r.Open == nil {
		return
	}
	segment := &r.Segments[len(r.Segments)-1]
	segment.To = r.Open.Least
	segment.Uncounted = len(r.Open.Rows) == 0
	if segment.Uncounted {
		return
	}
	segment.Rows = slices.Max(r.Open.Rows)
	if !r.Splits {
		needed := segment.Rows + segment.leastJumped(r.Open.Least)
		segment.To = min(max(segment.From+needed, r.Open.Least), r.Open.Most)
	}

	spread := r.Open.Most - r.Open.Least
	fewest := slices.Min(r.Open.Rows)
	splits := r.Splits || fewest > r.Open.Most-segment.From // a decoder can split records too
	// A replica that reads a compacted topic again finds fewer records.
	canCompare := r.Open.AllHeard && r.Cleanup != stream.Compacted && (spread == 0 || !splits)
	if canCompare && segment.Rows-fewest > spread {
		r.result.Findings = append(r.result.Findings, Finding{
			Kind:    ReplicasDiverged,
			Range:   offsets.Range{From: min(segment.From, segment.To), To: segment.To},
			Segment: segment.Name,
			Places:  1,
			Rows:    slices.Sorted(slices.Values(r.Open.Rows)),
		})
	}
}

// leaveOutRewound drops the segments whose offsets are provably those of another topic of the same name.
func (r *reconciler) leaveOutRewound() {
	beyondStream := func(s Segment) bool { return r.Held != nil && max(s.From, s.To) > r.Held.To }
	for i, segment := range slices.Backward(r.Segments) {
		wentBack := segment.WentBack || segment.To < segment.From
		if segment.Unplaced || !wentBack && !beyondStream(segment) {
			continue
		}
		r.result.note(Rewind, offsets.Range{From: segment.To, To: segment.To}, segment.Name, Classes{})
		r.Segments = r.Segments[i+1:]
		r.IsWhole = false
		r.skipped = offsets.Range{}
		if wentBack { // it has gone over to the new topic, and the account starts where it has come to
			segment.From = segment.To
			segment.Rows = 0
			r.Segments = append([]Segment{segment}, r.Segments...)
		}
		return
	}
}

// walk goes through the pieces by offset, and accounts for what lies between them.
// It returns the range that they span, or nil if there are none, and the offsets that more than one has read.
func (r *reconciler) walk(pieces []piece) (read *offsets.Range, twice offsets.Set) {
	if len(pieces) == 0 {
		return nil, nil
	}
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(a.From, b.From) })
	read = &offsets.Range{From: pieces[0].From, To: pieces[0].From}
	var overlaps []offsets.Range
	for _, p := range pieces {
		if p.From > read.To {
			r.explainGap(offsets.Range{From: read.To, To: p.From}, p)
		} else {
			overlaps = append(overlaps, p.Below(read.To))
		}
		read.To = max(read.To, p.To)
	}
	return read, offsets.NewSet(overlaps...)
}

// explainStart accounts for the offsets before those that have been read, and returns where the account begins.
func (r *reconciler) explainStart(read offsets.Range) int64 {
	if skipped := r.skipped.Below(read.From); skipped.Size() > 0 {
		r.noteUncopied(TopicSkipped, offsets.Range{From: skipped.From, To: read.From}, "")
		return skipped.From
	}
	if oldest := r.Segments[0]; !oldest.Unplaced && oldest.From == read.From {
		return r.explainOldest(oldest)
	}
	return read.From
}

func (r *reconciler) noteOverlaps(twice offsets.Set) {
	for _, overlap := range twice {
		if r.Dedup { // the second reading made no rows, unless its keys had been forgotten
			r.result.tally(RowsNotOffsets, overlap, "", Classes{NotKnown: overlap.Size()})
		} else {
			r.result.note(Overlap, overlap, "", Classes{Repeated: overlap.Size()})
		}
	}
}

// noteUnread accounts for the offsets after those that have been read, and sets the result's range.
func (r *reconciler) noteUnread(read *offsets.Range) {
	switch {
	case read != nil:
	case r.Held != nil:
		read = &offsets.Range{From: r.Held.From, To: r.Held.From}
	default:
		return
	}
	unread := offsets.Range{From: read.To, To: max(read.To, r.StreamEnd)}
	r.result.Range = offsets.Range{From: read.From, To: unread.To}
	r.result.ReadTo = read.To
	if r.Unheard {
		r.result.note(Unheard, unread, "", Classes{NotKnown: unread.Size()})
		return
	}
	if r.hasNoSegment && !r.Paused && unread.Size() > 0 {
		r.noteMissing(PartitionUnread, unread, "")
		return
	}
	var expired offsets.Range
	if r.Held != nil {
		expired = unread.Below(r.Held.From)
	}
	if r.Open != nil { // the replica that is furthest ahead holds what a slower one has yet to read
		expired.From = max(expired.From, r.Open.Most)
	}
	switch {
	case expired.Size() > r.MarkerLag:
		r.result.note(ExpiredUnread, expired, "", Classes{MissingExpired: expired.Size()})
	case expired.Size() > 0: // a consumer stops before the marker that follows the last record
		r.result.tally(MaybeMarkers, expired, "", Classes{NotKnown: expired.Size()})
	}
	r.result.Classes.NotYetRead += unread.Size() - expired.Size()
}
