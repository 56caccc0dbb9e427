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

	// Census is empty if no replica holds anything. Shape is read only if one does.
	Census
	Shape Shape
	// Later is what the partition's consumers reported after those queries.
	Later []pinot.Consumer
	// FirstRowsTime is the newest time among the segment's first few rows, so that one late event does not move it.
	FirstRowsTime time.Time
	// TimeUnit is how much later than its time a row may have come.
	TimeUnit time.Duration
	// PrecedingTime is what the segments before say of the first record's age. It is read only if neither rows nor Kafka can tell.
	PrecedingTime time.Time
	// UsualRowsPerOffset is that of the segment before, or 0. It and ReportedJump are read only if rows and offsets differ.
	UsualRowsPerOffset float64
	ReportedJump       int64
	// JumpUnknown is why ReportedJump could not be read.
	JumpUnknown error

	// With Kafka access: the partition's oldest record, the segment's first, and the last that each server has read.
	OldestRecord, FirstRecord stream.Record
	LastRecords               map[string]stream.Record
	// RecordsDenied means that Kafka gives us its offsets, and refuses us its records.
	RecordsDenied bool

	// Restarted says, on a table with keys, which servers have been restarted since their replica went OFFLINE.
	Restarted map[string]bool
	// RestartUnknown is why that could not be read. The /zk routes may be closed to us.
	RestartUnknown error
}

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
		shape, err := c.ReadShape(ctx, e.Pinot, table)
		if err == nil && !look.Unqueried {
			err = e.readRows(ctx, holding, shape.Shape)
		}
		for _, id := range holding {
			e.found[id].Shape = shape
			e.found[id].Err = err
		}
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

// IsRead reports whether some consumer of a partition's newest segment is reported, or shows by its rows.
func (l *Look) IsRead(id int) bool {
	return len(l.ConsumersOf(id)) > 0 || len(l.Rows[l.Ideal.Newest[id].Name]) > 0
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
	return !someAreSilent && !slices.ContainsFunc(consumers, l.hasRead)
}

func (l *Look) hasRead(c pinot.Consumer) bool {
	return c.Offset != l.Segments[c.Segment].Start || !c.LastRow.IsZero()
}

// HasNoRow reports whether a consumer says itself that it holds no row.
func (l *Look) HasNoRow(c pinot.Consumer) bool { return c.NoRowYet || !l.hasRead(c) }

type examiner struct {
	Sources
	table string
	look  *Look
	found map[int]*Examination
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
	index, _ := e.look.Config.Locate(id)
	x.RecordsDenied = mayNotRead(failure) || e.look.DoneWithout[index] != nil
	if mayNotRead(failure) {
		return nil
	}
	return failure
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
