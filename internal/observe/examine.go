package observe

import (
	"cmp"
	"context"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// Examine returns a copy of a look in which some more partitions are examined.
func (c *Cluster) Examine(ctx context.Context, look *facts.Look, partitions []int) *facts.Look {
	if len(partitions) == 0 {
		return look
	}
	e := examiner{Sources: c.Sources(), look: look, found: map[int]*facts.Examination{}}
	for _, id := range partitions {
		e.found[id] = &facts.Examination{}
	}
	if withRows := slices.DeleteFunc(slices.Clone(partitions), look.HoldsNothing); len(withRows) > 0 {
		shape, err := c.ReadShape(ctx, e.Pinot, look.Table)
		if err == nil && !look.Unqueried {
			err = e.readRows(ctx, withRows, shape.Shape)
		}
		for _, id := range withRows {
			e.found[id].Shape = shape
			e.found[id].Err = err
		}
	}
	examined := map[int]facts.Examination{}
	for id, x := range e.found {
		x.Err = cmp.Or(x.Err, e.readRecords(ctx, id, x), e.readPrecedingTime(ctx, id, x))
		e.readRestarts(ctx, id, x)
		examined[id] = *x
	}
	return look.WithExamined(examined)
}

type examiner struct {
	Sources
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
	if failure == nil && !e.look.RowsMatchOffsets(id, *x) && !e.look.Config.DropsWhileConsuming() {
		x.EmptyShare = e.emptyShare(ctx, id, offsets.Range{From: start, To: held.To}.Within(held))
	}
	index, _ := e.look.Config.Locate(id)
	x.RecordsDenied = mayNotRead(failure) || e.look.DoneWithout[index] != nil
	if mayNotRead(failure) {
		return nil
	}
	return failure
}

// emptyShare is nil if Kafka does not say. The shortfall is then not put down to markers or tombstones.
func (e examiner) emptyShare(ctx context.Context, id int, r offsets.Range) *float64 {
	const mostOffsets = 10_000
	var reached int64
	for _, consumer := range e.look.ConsumersOf(id) {
		offset, _ := consumer.Offset.Number()
		reached = max(reached, offset)
	}
	sample := r.Within(offsets.Range{From: reached - mostOffsets, To: reached})
	empty := sample.Size()
	for record, err := range stream.Records(ctx, e.Kafka, stream.PositionOf(e.look.Config, id, sample.From), sample.To) {
		if err != nil {
			return nil
		}
		if !stream.IsTombstone(record) {
			empty--
		}
	}
	return new(float64(empty) / float64(max(1, sample.Size())))
}

func (e examiner) readRestarts(ctx context.Context, id int, x *facts.Examination) {
	segment := e.look.Ideal.Newest[id]
	hasKeys := e.look.Config.OrderSensitive || e.look.Config.Dedup
	if !hasKeys || segment.Count(pinot.Offline) < len(segment.Replicas) {
		return
	}
	x.Restarted = map[string]bool{}
	for server := range segment.Replicas {
		restarted, err := e.Pinot.RestartedSince(ctx, e.look.Table, segment.Name, server)
		if err != nil {
			x.RestartUnknown = err
			continue
		}
		x.Restarted[server] = restarted
	}
}
