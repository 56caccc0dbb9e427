package audit

import (
	"cmp"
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
	// No server reports a partition for a moment after each commit, and before Pinot 1.5 none that is building a segment.
	// A table that commits often is in such a moment half of the time, so the sightings are many and close together.
	betweenSightings, mostSightings = 1500 * time.Millisecond, 15
)

// An openSegment is what was seen of the segment that a partition was consuming when the audit began.
type openSegment struct {
	pinot.Segment
	// sighting is nil if no server reported the segment.
	sighting *account.Sighting
	upstream int64
	// seen is a moment before its rows were counted.
	seen time.Time
	// hadRow means that some consumer had indexed a row by then.
	hadRow bool
}

func (o openSegment) isUnheard() bool { return o.sighting == nil && o.Count(pinot.Consuming) > 0 }

// isUnsettled reports whether it was seen in the middle of a commit, or else while something is wrong.
func (o openSegment) isUnsettled() bool {
	if o.sighting == nil {
		return o.isUnheard()
	}
	return len(o.sighting.Rows) == 0 || (o.hadRow && slices.Max(o.sighting.Rows) == 0)
}

// watchConsumers looks again while some partition is unsettled, and keeps the first settled sighting of each.
func (a *auditor) watchConsumers(ctx context.Context) (map[int]openSegment, error) {
	a.progress.show("Counting the rows of the consuming segments")
	open := map[int]openSegment{}
	for sightings := 1; ; sightings++ {
		seen, countErr, err := a.sight(ctx)
		if err != nil {
			return nil, err
		}
		for id, segment := range seen {
			if before, known := open[id]; !known || before.isUnsettled() {
				open[id] = segment
			}
		}
		if !slices.ContainsFunc(slices.Collect(maps.Values(open)), openSegment.isUnsettled) {
			return open, nil
		}
		if sightings == mostSightings || (a.HasKnownFault && sightings > 1) || !sleep.For(ctx, betweenSightings) {
			if countErr != nil {
				a.goOnWithout("the rows of the consuming segments", countErr)
			}
			return open, nil
		}
	}
}

func (a *auditor) cluster() *observe.Cluster {
	return &observe.Cluster{Sources: a.forLooks}
}

func (s Sources) forLooks() observe.Sources { return observe.Sources{Pinot: s.Pinot, Limits: s.Limits} }

// sight counts the rows of the consuming segments, between two reads of their offsets.
func (a *auditor) sight(ctx context.Context) (_ map[int]openSegment, countErr, _ error) {
	cluster := a.cluster()
	watch := cluster.Watch(a.Table)
	before := watch.Look(ctx)
	if before.Failure != "" {
		return nil, nil, errors.New(before.Error)
	}
	a.firstLook = cmp.Or(a.firstLook, before)
	var heard []facts.Segment
	for id, segment := range before.Ideal.Newest {
		if len(before.ConsumersOf(id)) > 0 {
			heard = append(heard, facts.Segment{Segment: segment})
		}
	}
	copies, countErr := cluster.CountCopies(ctx, a.Table, heard)
	after := watch.Look(ctx)
	if after.Failure != "" {
		return nil, nil, errors.New(after.Error)
	}

	open := map[int]openSegment{}
	for id, segment := range before.Ideal.Newest {
		consumers := before.ConsumersOf(id)
		if after.Ideal.Newest[id].Name == segment.Name {
			consumers = append(consumers, after.ConsumersOf(id)...)
		}
		seen := newOpenSegment(segment, consumers, copies[segment.Name], before.Time)
		seen.hadRow = slices.ContainsFunc(before.ConsumersOf(id), func(c pinot.Consumer) bool { return !c.LastRow.IsZero() })
		open[id] = seen
	}
	return open, countErr, nil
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
	hasRead := p.Open != nil && p.Open.Most > newest.From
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
