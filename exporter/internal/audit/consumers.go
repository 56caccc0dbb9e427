package audit

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// A consumer starts a moment before the broker knows its segment, and until then the broker counts no row of it.
	brokerLearnsWithin = time.Minute
	// No server reports a partition for a moment after each commit.
	mostSightings, betweenSightings = 4, 1500 * time.Millisecond
)

// An openSegment is what was seen of the segment that a partition was consuming when the audit began.
type openSegment struct {
	pinot.Segment
	// sighting is nil if no server reported the segment.
	sighting *account.Sighting
	upstream int64
	// seen is a moment before its rows were counted.
	seen time.Time
}

func (o openSegment) isUnheard() bool { return o.sighting == nil && o.Count(pinot.Consuming) > 0 }

// watchConsumers looks again while some partition is unheard, and keeps the first sighting of each.
func (a *auditor) watchConsumers(ctx context.Context) (map[int]openSegment, error) {
	a.progress.show("Counting the rows of the consuming segments")
	open, err := a.sight(ctx)
	for n := 1; n < mostSightings && slices.ContainsFunc(slices.Collect(maps.Values(open)), openSegment.isUnheard); n++ {
		sleep.For(ctx, betweenSightings)
		again, err := a.sight(ctx)
		if err != nil {
			return nil, err
		}
		for id, segment := range again {
			if open[id].isUnheard() {
				open[id] = segment
			}
		}
	}
	return open, err
}

func (a *auditor) cluster() *observe.Cluster {
	return &observe.Cluster{Sources: a.forLooks}
}

func (s Sources) forLooks() observe.Sources { return observe.Sources{Pinot: s.Pinot, Limits: s.Limits} }

// sight counts the rows of the consuming segments, between two reads of their offsets.
func (a *auditor) sight(ctx context.Context) (map[int]openSegment, error) {
	cluster := a.cluster()
	watch := cluster.Watch(a.Table)
	before := watch.Look(ctx)
	if before.Failure != "" {
		return nil, errors.New(before.Error)
	}
	var heard []facts.Segment
	for id, segment := range before.Ideal.Newest {
		if len(before.ConsumersOf(id)) > 0 {
			heard = append(heard, facts.Segment{Segment: segment})
		}
	}
	copies, err := cluster.CountCopies(ctx, a.Table, heard)
	if err != nil {
		a.goOnWithout("the rows of the consuming segments", err)
	}
	after := watch.Look(ctx)
	if after.Failure != "" {
		return nil, errors.New(after.Error)
	}

	open := map[int]openSegment{}
	for id, segment := range before.Ideal.Newest {
		consumers := before.ConsumersOf(id)
		if after.Ideal.Newest[id].Name == segment.Name {
			consumers = append(consumers, after.ConsumersOf(id)...)
		}
		open[id] = newOpenSegment(segment, consumers, copies[segment.Name], before.Time)
	}
	return open, nil
}

// newOpenSegment takes the consumers of both reads.
func newOpenSegment(segment pinot.Segment, consumers []pinot.Consumer, copies []pinot.Copy, seen time.Time) openSegment {
	open := openSegment{Segment: segment, seen: seen}
	offsets := 0
	for _, consumer := range consumers {
		upstream, _ := consumer.Upstream.Number()
		open.upstream = max(open.upstream, upstream)
		offset, known := consumer.Offset.Number()
		if !known {
			continue
		}
		if open.sighting == nil {
			open.sighting = &account.Sighting{Least: offset, Most: offset}
		}
		open.sighting.Least = min(open.sighting.Least, offset)
		open.sighting.Most = max(open.sighting.Most, offset)
		offsets++
	}
	if open.sighting == nil {
		return open
	}
	open.sighting.AllHeard = offsets == 2*segment.Count(pinot.Consuming)
	for _, found := range copies {
		open.sighting.Rows = append(open.sighting.Rows, found.Rows)
	}
	return open
}

// addTo gives a partition what was seen of its newest segment, which has not been committed.
func (o openSegment) addTo(p *account.Partition, newest account.Segment) {
	if o.Name != newest.Name || o.Count(pinot.Consuming) == 0 { // it is younger than the audit, or holds nothing
		return
	}
	p.Open = o.sighting
	p.Unheard = o.isUnheard()
	hasRead := p.Open != nil && p.Open.Most != newest.From
	if hasRead && o.seen.Sub(newest.Created) < brokerLearnsWithin {
		p.Open.Rows = slices.DeleteFunc(p.Open.Rows, func(n int64) bool { return n == 0 })
	}
}

// readJumps asks the servers about each consuming segment that has fewer rows than offsets.
func (a *auditor) readJumps(ctx context.Context) {
	for id, p := range a.partitions {
		if p.Open == nil {
			continue
		}
		segment := &p.Segments[len(p.Segments)-1]
		hasEveryRow := len(p.Open.Rows) > 0 && segment.From+slices.Max(p.Open.Rows) >= p.Open.Least
		if hasEveryRow && !p.Splits {
			continue
		}
		a.progress.show("Asking the servers of partition %d for jumps", id)
		jumps, err := a.Pinot.ReportedJumps(ctx, a.Table, segment.Name)
		if err != nil {
			a.goOnWithout("the jumps that servers have reported", err)
			return
		}
		segment.Jumps = append(segment.Jumps, jumps...)
	}
}
