package observe

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// An Examination is the evidence on whether a partition's newest segment can be read again, or committed, without loss.
// It costs queries, so a look does not gather it by itself.
type Examination struct {
	// Err is the failure of a read that the rest cannot do without.
	Err error

	// Copies is what the broker found of the segment in several queries. It is empty if no replica holds anything.
	Copies []pinot.Copy
	// Later is what the partition's consumers reported after those queries.
	Later []pinot.Consumer
	// FirstRowsTime is the newest time among the segment's first few rows, so that one late event does not move it.
	FirstRowsTime time.Time
	// FirstRowsDiffer means that the replicas' copies do not begin with the same rows.
	FirstRowsDiffer bool
	// HoleInCopy means that a replica lacks rows which a replica that is behind it holds.
	HoleInCopy bool
	// PrecedingTime is what the segments before say of the first record's age. It is read only if neither rows nor Kafka can tell.
	PrecedingTime time.Time
	// UsualRowsPerOffset is that of the segment before, or 0. It and ReportedJump are read only if rows and offsets differ.
	UsualRowsPerOffset float64
	ReportedJump       int64

	// With Kafka access: the partition's oldest record, the segment's first, and the last that each server has read.
	OldestRecord, FirstRecord stream.Record
	LastRecords               map[string]stream.Record

	// Restarted says, on a table with keys, which servers have been restarted since their replica went OFFLINE.
	Restarted map[string]bool
	// RestartUnknown is why that could not be read. The /zk routes may be closed to us.
	RestartUnknown error
}

const (
	firstRows = 10
	// Other queries take their turns at the replicas too, so each replica is asked for several times.
	queriesPerReplica = 4
)

// ExamineAll examines the partitions that wanted names, until it names no more. What one shows can make another matter.
func (c *Cluster) ExamineAll(ctx context.Context, table string, look *Look, wanted func() []int) {
	for partitions := wanted(); len(partitions) > 0; partitions = wanted() {
		c.Examine(ctx, table, look, partitions)
	}
}

// Examine adds the Examination of some partitions to a look.
func (c *Cluster) Examine(ctx context.Context, table string, look *Look, partitions []int) {
	if len(partitions) == 0 {
		return
	}
	e := examiner{Sources: c.Sources(), table: table, look: look, found: map[int]*Examination{}}
	for _, id := range partitions {
		e.found[id] = &Examination{}
	}
	if holding := slices.DeleteFunc(slices.Clone(partitions), look.HoldsNothing); len(holding) > 0 {
		e.readRows(ctx, holding)
	}
	examined := map[int]Examination{}
	maps.Copy(examined, look.Examined)
	for id, x := range e.found {
		x.Err = cmp.Or(x.Err, e.readRecords(ctx, id, x), e.readPrecedingTime(ctx, id, x))
		e.readRestarts(ctx, id, x)
		examined[id] = *x
	}
	look.Examined = examined
}

// ConsumersOf returns the reported consumers of a partition's newest segment.
func (l *Look) ConsumersOf(id int) []pinot.Consumer {
	return slices.DeleteFunc(ofPartition(l.Consumers, id), func(c pinot.Consumer) bool { return c.Segment != l.Ideal.Newest[id].Name })
}

// ofPartition returns a new slice.
func ofPartition(consumers pinot.Consumers, id int) []pinot.Consumer {
	byPartition := func(c pinot.Consumer, id int) int { return cmp.Compare(c.Partition, id) }
	from, _ := slices.BinarySearchFunc(consumers.List, id, byPartition)
	to, _ := slices.BinarySearchFunc(consumers.List, id+1, byPartition)
	return slices.Clone(consumers.List[from:to])
}

// HoldsNothing reports whether no server has any row of a partition's newest segment in its memory.
func (l *Look) HoldsNothing(id int) bool {
	segment := l.Ideal.Newest[id]
	if segment.Count(pinot.Consuming) == 0 {
		return true
	}
	consumers := l.ConsumersOf(id)
	external := l.External.Newest[id]
	someAreSilent := external.Name == segment.Name && external.Count(pinot.Consuming) > len(consumers)
	hasRead := func(c pinot.Consumer) bool { return c.Offset != l.Segments[segment.Name].Start || !c.LastRow.IsZero() }
	return !someAreSilent && !slices.ContainsFunc(consumers, hasRead)
}

type examiner struct {
	Sources
	table string
	look  *Look
	found map[int]*Examination
}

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
		copies, err = sampleCopies(ctx, e.Pinot, e.table, query, replicas)
	}
	if err == nil {
		later, err = e.Pinot.Consumers(ctx, e.table)
	}
	if err == nil && query.Column.Unit > 0 {
		query.FirstRows = firstRows
		if !oldestRowsDiffer(copies) {
			replicas = 1
		}
		first, err = sampleCopies(ctx, e.Pinot, e.table, query, replicas)
	}
	for _, id := range partitions {
		segment := e.look.Ideal.Newest[id].Name
		x := e.found[id]
		x.Err = err
		x.Copies = copies[segment]
		if samples := first[segment]; len(samples) > 0 {
			x.FirstRowsTime = samples[0].Newest
		}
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

// A replica that has jumped over expired records can hold more rows than a peer that stopped among them.
// Without a hole, every replica has at least the shortest copy's rows up to that copy's newest time.
func (e examiner) findHole(ctx context.Context, id int, column pinot.TimeColumn) (bool, error) {
	x := e.found[id]
	stands := func(c pinot.Consumer) bool { return x.LaterOf(c).Offset == c.Offset }
	if len(x.Copies) < 2 || e.look.RowsMatchOffsets(id, *x) || !slices.ContainsFunc(e.look.ConsumersOf(id), stands) {
		return false, nil
	}
	shortest := slices.MinFunc(x.Copies, func(a, b pinot.Copy) int { return cmp.Compare(a.Rows, b.Rows) })
	if shortest.Oldest.Equal(shortest.Newest) { // its rows have no time, or one from the consumer's clock
		return false, nil
	}
	segment := e.look.Ideal.Newest[id]
	query := pinot.CopyQuery{Segments: []string{segment.Name}, Column: column, Until: shortest.Newest}
	copies, err := sampleCopies(ctx, e.Pinot, e.table, query, len(segment.Replicas))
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

// sampleCopies returns, by segment, the different answers to a query that is sent often enough to reach every replica.
func sampleCopies(ctx context.Context, client *pinot.Client, table string, query pinot.CopyQuery, replicas int) (map[string][]pinot.Copy, error) {
	queries := 1
	if replicas > 1 {
		queries = queriesPerReplica * replicas
	}
	samples := map[string][]pinot.Copy{}
	for range queries {
		copies, err := client.Copies(ctx, table, query)
		if err != nil {
			return nil, err
		}
		for segment, found := range copies {
			if !slices.Contains(samples[segment], found) {
				samples[segment] = append(samples[segment], found)
			}
		}
	}
	return samples, nil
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

func (e examiner) readRecords(ctx context.Context, id int, x *Examination) error {
	held, known := e.look.Held(id)
	start, numeric := e.look.Segments[e.look.Ideal.Newest[id].Name].Start.Number()
	if !known || !numeric {
		return nil
	}
	var failure error
	read := func(offset int64) (record stream.Record) {
		if failure == nil && held.Start <= offset && offset < held.End {
			record, failure = e.Kafka.NextRecord(ctx, positionOf(e.look.Config, health.Probe{Partition: id, Offset: offset}))
		}
		return record
	}
	x.OldestRecord = read(held.Start)
	x.FirstRecord = read(start)
	x.LastRecords = map[string]stream.Record{}
	for _, consumer := range e.look.ConsumersOf(id) {
		if offset, _ := consumer.Offset.Number(); offset > start {
			x.LastRecords[consumer.Server] = read(offset - 1)
		}
	}
	return failure
}

// A young segment starts at old records after a long pause, after a long time OFFLINE, or when the table is far behind.
// An OFFLINE one is not asked about, as validation starts its successor at the oldest record that is left.
func (e examiner) readPrecedingTime(ctx context.Context, id int, x *Examination) error {
	const mostSegments = 10
	newest := e.look.Ideal.Newest[id]
	_, kafka := e.look.Held(id)
	hasRows := slices.ContainsFunc(x.Copies, func(c pinot.Copy) bool { return c.Rows > 0 })
	if kafka || hasRows || newest.Sequence == 0 || newest.Count(pinot.Consuming) == 0 {
		return nil
	}
	precedes := func(partition, sequence int) bool {
		return partition == id && sequence >= newest.Sequence-mostSegments && sequence < newest.Sequence
	}
	segments, err := e.Pinot.Segments(ctx, e.table, precedes)
	if err != nil {
		return err
	}
	for _, segment := range slices.Backward(segments[id]) {
		if !precedes(id, segment.Sequence) {
			continue
		}
		metadata, err := e.Pinot.SegmentMetadata(ctx, e.table, segment.Name)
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
	column, err := eventTimeColumn(ctx, e.Pinot, e.table, e.look.Config)
	if err != nil || column.Unit == 0 {
		return time.Time{}, err
	}
	copies, err := e.Pinot.Copies(ctx, e.table, pinot.CopyQuery{Segments: []string{segment}, Column: column})
	return copies[segment].Newest, err
}

func (e examiner) readRestarts(ctx context.Context, id int, x *Examination) {
	segment := e.look.Ideal.Newest[id]
	hasKeys := e.look.Config.OrderSensitive || e.look.Config.Dedup
	if !hasKeys || segment.Count(pinot.Offline) < len(segment.Replicas) {
		return
	}
	x.Restarted = map[string]bool{}
	for server := range segment.Replicas {
		restarted, err := e.Pinot.RestartedSince(ctx, e.table, segment.Name, server)
		if err != nil {
			x.RestartUnknown = err
			continue
		}
		x.Restarted[server] = restarted
	}
}
