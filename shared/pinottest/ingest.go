package pinottest

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// Pinot's validation leaves a half-finished commit alone for this long.
	maxCompletionTime = 5 * time.Minute
	flushTime         = 6 * time.Hour
)

// Advance simulates that much more time at once, which puts the table's clock ahead of time.Now.
func (t *Table) Advance(by time.Duration) { t.change(func() { t.advanceTo(t.clock.Add(by)) }) }

func (t *Table) advance() { t.advanceTo(time.Now()) }

func (t *Table) advanceTo(now time.Time) {
	for now.Sub(t.clock) >= time.Second {
		t.clock = t.clock.Add(time.Second)
		for _, p := range t.partitions {
			p.log.append(p.log.rate())
			if p.consuming() && !t.disabled {
				t.consume(p)
				t.commit(p)
			}
		}
	}
}

func (t *Table) startConsumer(p *partition, server int) {
	r := p.replicas[server]
	if r.consumer == nil && !r.offline && !r.failed && t.cluster.servers[server].state == Up {
		r.consumer = &consumer{offset: p.start}
	}
}

func (t *Table) running(p *partition, server int) *consumer {
	c := p.replicas[server].consumer
	gated := t.oldSegmentError[server] && (t.spec.Dedup || t.spec.Upsert == "PARTIAL")
	if c == nil || c.dead || c.frozen || gated || t.cluster.servers[server].state != Up {
		return nil
	}
	return c
}

func (t *Table) consume(p *partition) {
	for server := range p.replicas {
		t.startConsumer(p, server)
		c := t.running(p, server)
		if c == nil || t.cluster.streamCut || p.status != pinot.InProgress || c.offset < p.log.start {
			continue
		}
		next := min(c.offset+t.spec.Speed, p.log.lastRecord, p.start+t.spec.FlushRows)
		if t.timeIsUp(p, c) { // it only catches up with the furthest replica
			next = min(next, t.furthest(p))
		}
		if c.offset <= p.poison && next > p.poison {
			next, c.frozen = p.poison, true
		}
		if next <= c.offset {
			continue
		}
		if c.offset = next; !t.spec.DropAllRows {
			c.lastRow = t.clock.Add(t.cluster.servers[server].skew)
			c.lastRowAge = c.lastRow.Sub(p.log.timeOf(next - 1))
		}
	}
}

func (t *Table) furthest(p *partition) (offset int64) {
	for server := range p.replicas {
		if c := t.running(p, server); c != nil {
			offset = max(offset, c.offset)
		}
	}
	return offset
}

func (t *Table) timeIsUp(p *partition, c *consumer) bool {
	return p.forced || c.offset > p.start && t.clock.Sub(p.created) >= flushTime
}

// commit needs one running replica whose segment is due. The others then download the result.
func (t *Table) commit(p *partition) {
	end := int64(-1)
	for server := range p.replicas {
		if c := t.running(p, server); c != nil && (t.timeIsUp(p, c) || c.offset-p.start >= t.spec.FlushRows) {
			end = max(end, c.offset)
		}
	}
	if end < 0 || p.status != pinot.InProgress {
		return
	}
	if p.dueSince.IsZero() {
		p.dueSince = t.clock
	}
	switch {
	case t.clock.Sub(p.dueSince) < t.spec.CommitTime, t.deepStoreBroken && !t.spec.Pauseless:
	case t.locked:
		p.status, p.end, p.halfSince = pinot.Done, end, t.clock
	default:
		if t.deepStoreBroken && p.uploadStuck < 0 {
			p.uploadStuck = p.sequence
		}
		t.seal(p, end)
		if !t.paused && !slices.Contains(t.pausedTopics, p.topic()) {
			t.openSegment(p, t.startAfter(p, end))
		}
	}
}

func (t *Table) seal(p *partition, end int64) {
	p.status, p.end, p.sealed = pinot.Done, end, true
	p.rows += end - p.start
	for _, r := range p.replicas {
		*r = replica{}
	}
}

func (t *Table) reads(p *partition) bool {
	return t.spec.Subset == nil || slices.Contains(t.spec.Subset, p.id)
}

// validate is Pinot's RealtimeSegmentValidationManager. It never asks a server whether its thread is alive.
func (t *Table) validate(afterResume, fromSmallest bool) {
	if t.paused || t.cluster.streamCut {
		return
	}
	present := 0
	for _, p := range t.partitions {
		if p.sequence >= 0 {
			present++
		}
	}
	for _, p := range t.partitions {
		from := p.start
		switch {
		case !t.reads(p) || slices.Contains(t.pausedTopics, p.topic()):
			continue
		case p.sequence < 0 && (p.id >= present || fromSmallest): // a hole among the ids is missed otherwise
		case p.sequence < 0:
			continue
		case p.consuming() && p.status == pinot.Done && t.clock.Sub(p.halfSince) >= maxCompletionTime:
			t.seal(p, p.end)
			from = p.end
		case p.consuming(), p.sealed && t.cluster.Old && !afterResume:
			continue
		case p.sealed:
			from = p.end
		}
		if fromSmallest || p.sequence < 0 {
			from = 0
		}
		t.openSegment(p, max(from, p.log.start))
	}
}

func (t *Table) force(p *partition) {
	p.forced = p.forced || p.consuming()
}
