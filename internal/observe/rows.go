package observe

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	firstRows = 10
	// Other queries take their turns at the replicas too, so each replica is asked for several times.
	queriesPerReplica = 4
)

func (e examiner) readRows(ctx context.Context, partitions []int) {
	query := pinot.CopyQuery{}
	replicas := 1
	for _, id := range partitions {
		segment := e.look.Ideal.Newest[id]
		query.Segments = append(query.Segments, segment.Name)
		replicas = max(replicas, len(segment.Replicas))
	}
	var copies map[string][]pinot.Copy
	var first map[string][]pinot.Copy
	var later pinot.Consumers
	var err error
	if query.Column, err = eventTimeColumn(ctx, e.Pinot, e.table, e.look.Config); err == nil {
		copies, err = e.sampler().copies(ctx, query, replicas, queriesPerReplica)
	}
	if err == nil && !isJudgedByRows(e.look.Config) {
		later, err = e.Pinot.Consumers(ctx, e.table)
	}
	if err == nil && query.Column.Unit > 0 {
		query.FirstRows = firstRows
		if !oldestRowsDiffer(copies) {
			replicas = 1
		}
		first, err = e.sampler().copies(ctx, query, replicas, queriesPerReplica)
	}
	for _, id := range partitions {
		segment := e.look.Ideal.Newest[id].Name
		x := e.found[id]
		x.Err = err
		x.Copies = copies[segment]
		x.FirstRowsTime = endOfUnit(earliestNewest(first[segment]), query.Column)
		whole := slices.DeleteFunc(first[segment], func(c pinot.Copy) bool { return c.Rows < firstRows })
		x.FirstRowsDiffer = len(whole) > 1
		x.Later = ofPartition(later, id)
		if err == nil {
			x.HoleInCopy, x.Err = e.findHole(ctx, id, query.Column)
		}
	}
	if err == nil {
		e.explainDifferences(ctx, partitions)
	}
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

// A replica that has jumped over expired records, or gone over to a new topic, can hold more rows than a peer that stopped among them.
// Without a hole, every replica has at least the shortest copy's rows up to that copy's newest time.
func (e examiner) findHole(ctx context.Context, id int, column pinot.TimeColumn) (bool, error) {
	x := e.found[id]
	stands := func(c pinot.Consumer) bool { return x.LaterOf(c).Offset == c.Offset }
	if len(x.Copies) < 2 || !slices.ContainsFunc(e.look.ConsumersOf(id), stands) {
		return false, nil
	}
	shortest := slices.MinFunc(x.Copies, func(a, b pinot.Copy) int { return cmp.Compare(a.Rows, b.Rows) })
	if shortest.Oldest.Equal(shortest.Newest) { // its rows have no time, or one from the consumer's clock
		return false, nil
	}
	segment := e.look.Ideal.Newest[id]
	query := pinot.CopyQuery{Segments: []string{segment.Name}, Column: column, Until: shortest.Newest}
	copies, err := e.sampler().copies(ctx, query, len(segment.Replicas), queriesPerReplica)
	return slices.ContainsFunc(copies[segment.Name], func(c pinot.Copy) bool { return c.Rows < shortest.Rows }), err
}

// oldestRowsDiffer may only mean that one replica has read a late event, which the other has yet to reach.
func oldestRowsDiffer(copies map[string][]pinot.Copy) bool {
	for _, found := range copies {
		if slices.ContainsFunc(found, func(c pinot.Copy) bool { return !c.Oldest.Equal(found[0].Oldest) }) {
			return true
		}
	}
	return false
}

// eventTimeColumn has no Unit if the column's value for a record is not the same at every reading.
func eventTimeColumn(ctx context.Context, client *pinot.Client, table string, config pinot.TableConfig) (pinot.TimeColumn, error) {
	if config.TimeColumn == "" || config.TimeFromClock {
		return pinot.TimeColumn{}, nil
	}
	return client.TimeColumn(ctx, table, config.TimeColumn)
}

func (e examiner) sampler() *sampler {
	return &sampler{client: e.Pinot, table: e.table, mayLack: e.look.Dropped}
}

// RowsMatchOffsets reports whether each copy of a partition's newest segment has a row for each offset that some replica has read.
func (l *Look) RowsMatchOffsets(id int, x Examination) bool {
	segment := l.Ideal.Newest[id].Name
	start, numeric := l.Segments[segment].Start.Number()
	explained := func(found pinot.Copy) bool {
		return slices.ContainsFunc(l.ConsumersOf(id), func(before pinot.Consumer) bool {
			from, _ := before.Offset.Number()
			to, _ := x.LaterOf(before).Offset.Number()
			return from <= start+found.Rows && start+found.Rows <= to
		})
	}
	return numeric && !slices.ContainsFunc(x.Copies, func(found pinot.Copy) bool { return !explained(found) })
}

// LaterOf returns a consumer as it was after the queries. If it was not reported again, that is as it was before.
func (x Examination) LaterOf(before pinot.Consumer) pinot.Consumer {
	for _, later := range x.Later {
		if later.Server == before.Server && later.Segment == before.Segment {
			return later
		}
	}
	return before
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
	segments, _ := e.Pinot.Segments(ctx, e.table, previous)
	for _, id := range partitions {
		x := e.found[id]
		if list := segments[id]; len(list) > 0 && previous(id, list[0].Sequence) {
			metadata, _ := e.Pinot.SegmentMetadata(ctx, e.table, list[0].Name)
			x.UsualRowsPerOffset = rowsPerOffset(metadata)
		}
		if _, known := e.look.Held(id); !known {
			x.ReportedJump, _ = e.Pinot.ReportedJump(ctx, e.table, e.look.Ideal.Newest[id].Name)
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
