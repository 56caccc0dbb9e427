package observe

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A young segment starts at old records after a long pause, after a long time OFFLINE, or when the table is far behind.
// An OFFLINE one is not asked about, as validation starts its successor at the oldest record that is left.
func (e examiner) readPrecedingTime(ctx context.Context, id int, x *facts.Examination) error {
	const mostSegments = 10
	newest := e.look.Ideal.Newest[id]
	_, kafka := e.look.Held(id)
	kafka = kafka && !x.RecordsDenied
	hasRows := slices.ContainsFunc(x.Copies, func(c pinot.Copy) bool { return c.Rows > 0 })
	if kafka || hasRows || newest.Sequence == 0 || newest.Count(pinot.Consuming) == 0 {
		return nil
	}
	precedes := func(partition, sequence int) bool {
		return partition == id && sequence >= newest.Sequence-mostSegments && sequence < newest.Sequence
	}
	segments, err := e.Pinot.Segments(ctx, e.look.Table, precedes)
	if err != nil {
		return err
	}
	for _, segment := range slices.Backward(segments[id]) {
		if !precedes(id, segment.Sequence) {
			continue
		}
		metadata, err := e.Pinot.SegmentMetadata(ctx, e.look.Table, segment.Name)
		if err != nil {
			return err
		}
		if metadata.Rows > 0 {
			lastRow, err := e.newestRowOf(ctx, segment.Name)
			x.PrecedingTime = cmp.Or(lastRow, x.PrecedingTime)
			return err
		}
		x.PrecedingTime = metadata.Created // it kept nothing, so it may have been opened for the same records
	}
	return nil
}

// newestRowOf returns zero if the table has no event time.
func (e examiner) newestRowOf(ctx context.Context, segment string) (time.Time, error) {
	column, err := eventTimeColumn(ctx, e.Pinot, e.look.Table, e.look.Config)
	if err != nil || column.Unit == 0 {
		return time.Time{}, err
	}
	copies, err := e.Pinot.Copies(ctx, e.look.Table, pinot.CopyQuery{Segments: []string{segment}, Column: column})
	return endOfUnit(copies[segment].Newest, column), err
}

// endOfUnit returns the latest time that a value of the column can stand for. A column in days says only which day it was.
func endOfUnit(value time.Time, column pinot.TimeColumn) time.Time {
	if value.IsZero() {
		return value
	}
	return value.Add(column.Unit)
}
