package observe

import (
	"context"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// SegmentsFrom returns, by partition, the segment with a given sequence number and all that follow it, oldest first.
func (c *Cluster) SegmentsFrom(ctx context.Context, table string, sequences map[int]int) (map[int][]facts.Segment, error) {
	client := c.Sources().Pinot
	wanted := func(id, sequence int) bool {
		first, asked := sequences[id]
		return asked && sequence >= first
	}
	segments, err := client.Segments(ctx, table, wanted)
	if err != nil {
		return nil, err
	}
	found := map[int][]facts.Segment{}
	for id := range sequences {
		for _, segment := range segments[id] {
			metadata, err := client.SegmentMetadata(ctx, table, segment.Name)
			if err != nil {
				return nil, err
			}
			found[id] = append(found[id], facts.Segment{Segment: segment, SegmentMetadata: metadata})
		}
	}
	return found, nil
}

// CountCopies returns, by segment, the different counts that the replicas give.
func (c *Cluster) CountCopies(ctx context.Context, table string, segments []facts.Segment) (map[string][]pinot.Copy, error) {
	if len(segments) == 0 {
		return nil, nil
	}
	rows := sampler{client: c.Sources().Pinot, table: table}
	return rows.copies(ctx, placements(segments), pinot.TimeColumn{}, queriesPerReplica)
}

// A Recount asks every replica of some segments what it holds after a repair.
type Recount struct {
	census *census
	column pinot.TimeColumn
}

// NewRecount takes a look from after the repair.
func (c *Cluster) NewRecount(ctx context.Context, table string, look *facts.Look) (Recount, error) {
	client := c.Sources().Pinot
	shape, err := client.Shape(ctx, table)
	if err != nil {
		return Recount{}, err
	}
	column, err := eventTimeColumn(ctx, client, table, look.Config)
	return Recount{newCensus(client, look, shape), column}, err
}

// Reorders reports whether a commit of the table moves rows to other positions.
func (r Recount) Reorders() bool { return r.census.shape.Sorted }

// Count returns a census by segment. With until set, it leaves out later rows.
func (r Recount) Count(ctx context.Context, segments []facts.Segment, until time.Time) (map[string]facts.Census, error) {
	return r.census.count(ctx, placements(segments), pinot.CopyQuery{Column: r.column, Until: until})
}

// Sample adds to what Count has found the rows at some positions, by segment.
func (r Recount) Sample(ctx context.Context, found map[string]facts.Census, segments []facts.Segment, columns []string, positions map[string][]int64) error {
	return r.census.sample(ctx, found, placements(segments), columns, positions)
}

func placements(segments []facts.Segment) []pinot.Segment {
	list := make([]pinot.Segment, len(segments))
	for i, segment := range segments {
		list[i] = segment.Segment
	}
	return list
}
