package pinottest

import (
	"cmp"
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
	if r.consumer == nil && !r.offline && !r.failed && !r.unassigned && t.cluster.servers[server].state == Up {
		r.consumer = &consumer{offset: p.start, position: p.start, shape: t.shapeNow(), fetchesFar: t.fetchesFar(), started: t.clock}
		p.wrongValues = p.wrongValues || (p.keysLost[server] && t.spec.Upsert == "PARTIAL")
		if !p.log.holds(p.start) {
			p.passedOver = append(p.passedOver, p.log.span(p.log.start, p.log.lastRecord))
		}
	}
}

func (t *Table) running(p *partition, server int) *consumer {
	c := p.replicas[server].consumer
	gated := (t.oldSegmentError[server] || len(p.unloaded) > 0) && (t.spec.Dedup || t.spec.Upsert == "PARTIAL")
	if c == nil || c.dead || c.frozen || p.wedged[server] || t.blocked[server] || gated || t.cluster.servers[server].state != Up {
		return nil
	}
	return c
}

func (t *Table) consume(p *partition) {
	for server := range p.replicas {
		t.startConsumer(p, server)
		if c := t.running(p, server); c != nil && !t.cluster.streamCut && p.status == pinot.InProgress && !t.isParked(server) {
			t.read(p, c, server)
		}
	}
}

func (t *Table) read(p *partition, c *consumer, server int) {
	// Kafka's client answers an offset that is out of range by going to the end. Pinot shows the old one until a record comes.
	if !p.log.holds(c.position) {
		c.position = p.log.end
	}
	room := (t.spec.FlushRows - t.fullness(c)) * c.shape.keepOneIn
	next := min(c.position+t.speedOf(c, server), p.log.lastRecord, c.position+room)
	if t.timeIsUp(p, c) { // it only catches up with the furthest replica
		next = min(next, t.furthest(p))
	}
	next = p.pastAborted(c, next)
	if c.position <= p.poison && next > p.poison {
		next, c.frozen = p.poison, true
	}
	isInBatch := func(offset int64) bool { return c.position <= offset && offset < next }
	if slices.ContainsFunc(p.undecodable, isInBatch) && t.cluster.is16 && t.streamSettings()[p.topic()]["stopOnDecodeError"] == "true" {
		*p.replicas[server] = replica{offline: true}
		return
	}
	if next <= c.position {
		return
	}
	if c.position != c.offset {
		c.jump.from, c.jump.to = c.offset, c.position
	}
	read := stretch{c.position, next, p.log, c.shape}
	c.held.add(read)
	t.payFor(c, next-c.position)
	p.noteRead(p.log.span(c.position, next))
	rows := t.rowsBetween(read, c.position, next)
	c.rows += rows
	c.offset, c.position = next, next
	if rows > 0 {
		c.lastRow = t.clock.Add(t.cluster.servers[server].skew).Truncate(time.Millisecond)
		c.lastRowAge = c.lastRow.Sub(p.log.timeOf(t.lastRowOf(read)).Truncate(time.Millisecond))
	}
}

// fullness is what counts towards the flush threshold. A table that drops every row rolls over all the same, so that tests see commits.
func (t *Table) fullness(c *consumer) (n int64) {
	for _, s := range c.held {
		n += s.to - s.from
	}
	return n / c.shape.keepOneIn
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
	return p.forced || len(c.held) > 0 && t.clock.Sub(p.created) >= flushTime
}

// commit needs one running replica whose segment is due. The others then download the result.
func (t *Table) commit(p *partition) {
	winner := t.winner(p)
	if winner == nil || p.status != pinot.InProgress {
		return
	}
	end := winner.offset
	winner.building = true
	if t.buildsBroken {
		winner.dead = true
		return
	}
	if !t.survivesBuild(p, winner) {
		return
	}
	if p.dueSince.IsZero() {
		p.dueSince = t.clock
	}
	switch {
	case t.clock.Sub(p.dueSince) < t.spec.CommitTime, t.deepStoreBroken && !t.spec.Pauseless:
	case t.locked:
		p.status, p.end, p.halfSince = pinot.Done, end, t.clock
		p.sealing = winner.held
	default:
		if t.deepStoreBroken && p.uploadStuck < 0 {
			p.uploadStuck = p.sequence
		}
		t.seal(p, end, winner.held)
		if !t.paused && !slices.Contains(t.pausedTopics, p.topic()) {
			t.openSegment(p, t.startAfter(p, end))
		}
	}
}

// winner is the replica whose copy is committed: that with the highest offset, however few rows it holds.
// Among equals Pinot takes any, so this takes the poorest.
func (t *Table) winner(p *partition) (winner *consumer) {
	for server := range p.replicas {
		c := t.running(p, server)
		if c == nil || (!t.timeIsUp(p, c) && t.fullness(c) < t.spec.FlushRows) {
			continue
		}
		isChosenAgain := p.fatal != nil && winner != nil && c.started.After(winner.started) // it was reset after it had died in its build
		if winner == nil || isChosenAgain || cmp.Or(cmp.Compare(c.offset, winner.offset), cmp.Compare(winner.rows, c.rows)) > 0 {
			winner = c
		}
	}
	return winner
}

// sealAt commits the segment as if a replica had read up to end.
func (t *Table) sealAt(p *partition, end int64) {
	t.seal(p, end, holding{{p.start, max(p.start, end), p.log, t.shapeNow()}})
}

func (t *Table) seal(p *partition, end int64, held holding) {
	p.status, p.end, p.sealed = pinot.Done, end, true
	if p.committed == nil {
		p.committed = map[int]holding{}
	}
	p.committed[p.sequence] = held
	p.keysLost = [2]bool{} // every server loads the segment, and has its keys again
	for _, r := range p.replicas {
		if c := r.consumer; c != nil && c.dropsRecord && c.offset < end {
			p.keepOwnCopy(p.sequence, append(c.held, stretch{c.offset + 1, end, p.log, c.shape}))
		}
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
		case !t.reads(p) || p.closed || slices.Contains(t.pausedTopics, p.topic()):
			continue
		case p.sequence < 0 && (p.id >= present || fromSmallest || t.cluster.is16): // a hole among the ids is missed otherwise
		case p.sequence < 0:
			continue
		case p.consuming() && p.status == pinot.Done && t.clock.Sub(p.halfSince) >= maxCompletionTime:
			t.seal(p, p.end, p.sealing)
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
