package observe

import (
	"context"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Segment is a segment of the ideal state, and its metadata.
type Segment struct {
	pinot.Segment
	pinot.SegmentMetadata
}

// SegmentsFrom returns, by partition, the segment with a given sequence number and all that follow it, oldest first.
func (c *Cluster) SegmentsFrom(ctx context.Context, table string, sequences map[int]int) (map[int][]Segment, error) {
	client := c.Sources().Pinot
	wanted := func(id, sequence int) bool {
		first, asked := sequences[id]
		return asked && sequence >= first
	}
	segments, err := client.Segments(ctx, table, wanted)
	if err != nil {
		return nil, err
	}
	found := map[int][]Segment{}
	for id := range sequences {
		for _, segment := range segments[id] {
			metadata, err := client.SegmentMetadata(ctx, table, segment.Name)
			if err != nil {
				return nil, err
			}
			found[id] = append(found[id], Segment{segment, metadata})
		}
	}
	return found, nil
}

// CountCopies returns, by segment, the different copies that the replicas hold. With until set, it leaves out later rows.
func (c *Cluster) CountCopies(ctx context.Context, table string, config pinot.TableConfig, segments []Segment, until time.Time) (map[string][]pinot.Copy, error) {
	client := c.Sources().Pinot
	column, err := eventTimeColumn(ctx, client, table, config)
	if err != nil || len(segments) == 0 {
		return nil, err
	}
	query := pinot.CopyQuery{Column: column, Until: until}
	replicas := 1
	for _, segment := range segments {
		query.Segments = append(query.Segments, segment.Name)
		replicas = max(replicas, len(segment.Replicas))
	}
	slices.Sort(query.Segments)
	return sampleCopies(ctx, client, table, query, replicas, queriesPerReplica)
}
