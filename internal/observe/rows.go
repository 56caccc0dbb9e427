package observe

import (
	"context"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	firstRows = 10
	// Other queries take their turns at the replicas too, so each replica is asked for several times.
	queriesPerReplica = 4
)

func (e examiner) readRows(ctx context.Context, partitions []int, shape pinot.Shape) error {
	var segments []pinot.Segment
	for _, id := range partitions {
		segments = append(segments, e.look.Ideal.Newest[id])
	}
	column, err := eventTimeColumn(ctx, e.Pinot, e.look.Table, e.look.Config)
	if err != nil {
		return err
	}
	census := newCensus(e.Pinot, e.look, shape)
	found, err := census.count(ctx, segments, pinot.CopyQuery{Column: column})
	if err != nil {
		return err
	}
	var later pinot.Consumers
	if !e.look.IsJudgedByRows() {
		if later, err = e.Pinot.Consumers(ctx, e.look.Table); err != nil {
			return err
		}
	}
	if err := census.sample(ctx, found, segments, shape.SteadyColumns, positionsIn(found)); err != nil {
		return err
	}
	var first map[string]facts.Census
	if column.Unit > 0 {
		if first, err = census.count(ctx, segments, pinot.CopyQuery{Column: column, FirstRows: firstRows}); err != nil {
			return err
		}
	}
	for i, id := range partitions {
		x := e.found[id]
		x.Census = found[segments[i].Name]
		x.FirstRowsTime = endOfUnit(earliestNewest(first[segments[i].Name].Copies), column)
		x.TimeUnit = column.Unit
		x.Later = facts.OfPartition(later, id)
	}
	e.explainDifferences(ctx, partitions)
	return nil
}

// positionsIn returns, by segment, the rows that stand for each of its copies.
func positionsIn(found map[string]facts.Census) map[string][]int64 {
	positions := map[string][]int64{}
	for name, census := range found {
		for _, counted := range census.Copies {
			positions[name] = append(positions[name], facts.Positions(counted.Rows)...)
		}
	}
	return positions
}

// earliestNewest passes over a replica that holds no row.
func earliestNewest(copies []pinot.Copy) (earliest time.Time) {
	for _, c := range copies {
		if !c.Newest.IsZero() && (earliest.IsZero() || c.Newest.Before(earliest)) {
			earliest = c.Newest
		}
	}
	return earliest
}

// eventTimeColumn has no Unit if the column's value for a record is not the same at every reading.
func eventTimeColumn(ctx context.Context, client *pinot.Client, table string, config pinot.TableConfig) (pinot.TimeColumn, error) {
	if config.TimeColumn == "" || config.TimeFromClock {
		return pinot.TimeColumn{}, nil
	}
	return client.TimeColumn(ctx, table, config.TimeColumn)
}

// explainDifferences reads what may account for rows that do not match their offsets.
// A read that fails here leaves the difference unexplained, which the guards take as a risk.
func (e examiner) explainDifferences(ctx context.Context, partitions []int) {
	partitions = slices.DeleteFunc(slices.Clone(partitions), func(id int) bool { return e.look.RowsMatchOffsets(id, *e.found[id]) })
	if len(partitions) == 0 {
		return
	}
	previous := func(id, sequence int) bool {
		return slices.Contains(partitions, id) && sequence == e.look.Ideal.Newest[id].Sequence-1
	}
	segments, _ := e.Pinot.Segments(ctx, e.look.Table, previous)
	for _, id := range partitions {
		x := e.found[id]
		if list := segments[id]; len(list) > 0 && previous(id, list[0].Sequence) {
			metadata, _ := e.Pinot.SegmentMetadata(ctx, e.look.Table, list[0].Name)
			x.UsualRowsPerOffset = rowsPerOffset(metadata)
		}
		if _, known := e.look.Held(id); !known {
			x.ReportedJump, x.JumpUnknown = e.Pinot.ReportedJump(ctx, e.look.Table, e.look.Ideal.Newest[id].Name)
		}
	}
}

func rowsPerOffset(segment pinot.SegmentMetadata) float64 {
	start, _ := segment.Start.Number()
	end, known := segment.End.Number()
	if !known || end <= start {
		return 0
	}
	return float64(segment.Rows) / float64(end-start)
}
