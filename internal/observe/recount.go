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
	rows := sampler{client: c.Sources().Pinot, table: table}
	return rows.copiesOf(ctx, config, segments, until)
}

// RecountCopies is CountCopies after a repair. It leaves out the replicas that the look shows to be dropped.
func (c *Cluster) RecountCopies(ctx context.Context, table string, look *Look, segments []Segment, until time.Time) (map[string][]pinot.Copy, error) {
	rows := sampler{client: c.Sources().Pinot, table: table, mayLack: look.Dropped}
	return rows.copiesOf(ctx, look.Config, segments, until)
}

func (s *sampler) copiesOf(ctx context.Context, config pinot.TableConfig, segments []Segment, until time.Time) (map[string][]pinot.Copy, error) {
	column, err := eventTimeColumn(ctx, s.client, s.table, config)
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
	return s.copies(ctx, query, replicas, queriesPerReplica)
}
