package observe

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// ExamineAll examines the partitions that wanted names, until it names no more. What one shows can make another matter.
func (c *Cluster) ExamineAll(ctx context.Context, table string, look *facts.Look, wanted func() []int) {
	for partitions := wanted(); len(partitions) > 0; partitions = wanted() {
		c.Examine(ctx, table, look, partitions)
	}
}

// Examine adds the Examination of some partitions to a look.
func (c *Cluster) Examine(ctx context.Context, table string, look *facts.Look, partitions []int) {
	if len(partitions) == 0 {
		return
	}
	e := examiner{Sources: c.Sources(), table: table, look: look, found: map[int]*facts.Examination{}}
	for _, id := range partitions {
		e.found[id] = &facts.Examination{}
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
	examined := map[int]facts.Examination{}
	maps.Copy(examined, look.Examined)
	for id, x := range e.found {
		x.Err = cmp.Or(x.Err, e.readRecords(ctx, id, x), e.readPrecedingTime(ctx, id, x))
		e.readRestarts(ctx, id, x)
		examined[id] = *x
	}
	look.Examined = examined
}

type examiner struct {
	Sources
	table string
	look  *facts.Look
	found map[int]*facts.Examination
}

func (e examiner) readRecords(ctx context.Context, id int, x *facts.Examination) error {
	held, known := e.look.Held(id)
	start, numeric := e.look.Segments[e.look.Ideal.Newest[id].Name].Start.Number()
	if !known || !numeric {
		return nil
	}
	var failure error
	read := func(offset int64) (record stream.Record) {
		if failure == nil && held.From <= offset && offset < held.To {
			record, failure = e.Kafka.NextRecord(ctx, stream.PositionOf(e.look.Config, id, offset))
		}
		return record
	}
	x.OldestRecord = read(held.From)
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

func (e examiner) readRestarts(ctx context.Context, id int, x *facts.Examination) {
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
