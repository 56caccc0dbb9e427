package pinottest

import (
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

func (t *Table) change(do func()) {
	t.cluster.mu.Lock()
	defer t.cluster.mu.Unlock()
	t.advance()
	do()
}

// onReplicas takes no servers to mean all.
func (t *Table) onReplicas(partition int, servers []int, do func(*replica)) {
	t.change(func() {
		p := t.partition(partition)
		if len(servers) == 0 {
			servers = []int{0, 1}
		}
		for _, server := range servers {
			if r := p.replica(server); r != nil && !p.sealed {
				before := r.consumer
				do(r)
				p.noteDropped(server, before)
			}
		}
	})
}

// noteDropped takes the consumer that a server had before something was done to its replica.
func (p *partition) noteDropped(server int, before *consumer) {
	if before != nil && before.rows > 0 && p.replicas[server].consumer != before {
		p.keysLost[server] = true
	}
}

// Produce adds records to a partition at once.
func (t *Table) Produce(partition int, n int64) {
	t.change(func() {
		l := &t.partition(partition).log
		rate := l.rate()
		l.setRate(t.clock, 0)
		l.append(n)
		l.setRate(t.clock, rate)
	})
}

// ProduceInvisible takes up offsets as transaction markers and aborted records do.
func (t *Table) ProduceInvisible(partition int, n int64) {
	t.change(func() {
		l := &t.partition(partition).log
		l.holes = append(l.holes, Span{l.end, l.end + n})
		l.end += n
	})
}

// SetRate changes how many records each partition gets in a second.
func (t *Table) SetRate(rate int64) {
	t.change(func() {
		for _, p := range t.partitions {
			p.log.setRate(t.clock, rate)
		}
	})
}

// DeleteRecords does what retention does.
func (t *Table) DeleteRecords(partition int, below int64) {
	t.change(func() {
		l := &t.partition(partition).log
		l.start = min(below, l.end)
	})
}

// RecreateTopic empties the stream and stops its producers.
func (t *Table) RecreateTopic() {
	t.change(func() {
		for _, p := range t.partitions {
			p.log = log{runs: []run{{at: t.clock}}, remakes: p.log.remakes + 1}
		}
	})
}

// AddPartition grows the first topic. Pinot notices at its next validation.
func (t *Table) AddPartition() {
	t.change(func() {
		t.addPartition(t.spec.Partitions)
		t.spec.Partitions++
	})
}

// TakeOffline is what follows an exception in the consume loop. Here and below, naming no server means every server.
func (t *Table) TakeOffline(partition int, servers ...int) {
	t.onReplicas(partition, servers, func(r *replica) { *r = replica{offline: true} })
}

// FailStart leaves replicas in ERROR, with no consumer.
func (t *Table) FailStart(partition int, servers ...int) {
	t.onReplicas(partition, servers, func(r *replica) {
		r.failed = !r.offline
		r.failedAt = t.clock
		r.consumer = nil
	})
}

// KillConsumers ends consumer threads, as a failed segment build does.
func (t *Table) KillConsumers(partition int, servers ...int) {
	t.onReplicas(partition, servers, func(r *replica) {
		if r.consumer != nil {
			r.consumer.dead = true
		}
	})
}

// Freeze blocks consumer threads until they are reset.
func (t *Table) Freeze(partition int, servers ...int) {
	t.onReplicas(partition, servers, func(r *replica) {
		if r.consumer != nil {
			r.consumer.frozen = true
		}
	})
}

// FreezeInDecoder is Freeze for a thread that takes the interrupt at a commit for a record that cannot be decoded.
// It then catches up, and builds its own copy of the segment, which lacks that record.
func (t *Table) FreezeInDecoder(partition, server int) {
	t.onReplicas(partition, []int{server}, func(r *replica) {
		if r.consumer != nil {
			r.consumer.frozen, r.consumer.dropsRecord = true, true
		}
	})
}

// Wedge blocks a server's consumer in a way that no reset or commit ends, and only the server's restart does.
func (t *Table) Wedge(partition, server int) {
	t.change(func() { t.partition(partition).wedged[server] = true })
}

// Block holds every consumer of the table on a server, also a new one, as a schema registry that does not answer would.
func (t *Table) Block(server int, blocked bool) { t.change(func() { t.blocked[server] = blocked }) }

// ProduceUndecodable adds a record that becomes no row. From 1.6, under stopOnDecodeError, it takes each replica that reaches it OFFLINE.
func (t *Table) ProduceUndecodable(partition int) {
	t.change(func() {
		p := t.partition(partition)
		p.undecodable = append(p.undecodable, p.log.end)
	})
	t.ProduceInvisible(partition, 1)
}

// Poison makes the partition's next record freeze every consumer that reaches it, now or after a repair.
func (t *Table) Poison(partition int) {
	t.change(func() { t.partition(partition).poison = t.partition(partition).log.end })
}

// FailOldSegment puts a finished segment in ERROR on a server, and restarts that server's consumers. The table needs a History.
func (t *Table) FailOldSegment(server int) {
	t.change(func() {
		t.oldSegmentError[server] = true
		for _, p := range t.partitions {
			if r := p.replica(server); r != nil {
				r.consumer = nil
			}
		}
	})
}

// BreakDeepStore makes commits fail, or lets them succeed again.
func (t *Table) BreakDeepStore(broken bool) { t.change(func() { t.deepStoreBroken = broken }) }

// BreakBuilds kills each consumer that is to commit, or lets builds succeed again.
func (t *Table) BreakBuilds(broken bool) { t.change(func() { t.buildsBroken = broken }) }

// QuietenCluster has Helix work out the assignments once more, and from then on only at a pause or resume of this table.
// A replica that is in ERROR at such a time stays OFFLINE after its reset, until the next.
func (t *Table) QuietenCluster() {
	t.change(func() {
		t.quiet = true
		t.reassign()
	})
}

func (t *Table) reassign() {
	for _, p := range t.partitions {
		p.unloaded = nil
		p.loadAll()
		for _, r := range p.replicas {
			r.unassigned = t.quiet && r.failed && !t.cluster.is16
		}
	}
}

// SetStatus changes the status in the metadata of a partition's newest segment.
func (t *Table) SetStatus(partition int, status pinot.SegmentStatus) {
	t.change(func() { t.partition(partition).status = status })
}

// SetPauseless turns pauseless consumption on or off.
func (t *Table) SetPauseless(on bool) { t.change(func() { t.spec.Pauseless = on }) }

// LockIdealState makes commits stop half-way, until a validation finishes them.
func (t *Table) LockIdealState(locked bool) { t.change(func() { t.locked = locked }) }

// Seal commits a partition's segment and starts no other.
func (t *Table) Seal(partition int) {
	t.change(func() {
		p := t.partition(partition)
		t.sealAt(p, p.log.lastRecord)
	})
}

// UploadSegment adds an empty segment that belongs to no partition. Only the ideal state and the external view show it.
func (t *Table) UploadSegment() { t.change(func() { t.hasUpload = true }) }

// DeleteSegments removes a partition from Pinot.
func (t *Table) DeleteSegments(partition int) {
	t.change(func() {
		p := t.partition(partition)
		p.sequence, p.replicas = -1, nil
		clear(p.committed)
		clear(p.older)
		clear(p.deleted)
	})
}

// DeleteSegment removes one finished segment that is not its partition's newest.
func (t *Table) DeleteSegment(partition, sequence int) {
	t.change(func() {
		p := t.partition(partition)
		if p.deleted == nil {
			p.deleted = map[int]bool{}
		}
		p.deleted[sequence] = true
		delete(p.committed, sequence)
	})
}

// RewriteSegment gives a finished segment the metadata of one that a minion task has replaced with fewer rows.
func (t *Table) RewriteSegment(partition, sequence int, rows int64) {
	t.change(func() {
		p := t.partition(partition)
		if p.rewritten == nil {
			p.rewritten = map[int]int64{}
		}
		p.rewritten[sequence] = rows
	})
}

// Pause pauses the table as a person, or Pinot itself, would.
func (t *Table) Pause(reason, comment string) { t.change(func() { t.pause(reason, comment) }) }

func (t *Table) pause(reason, comment string) {
	t.paused, t.pauseReason, t.pauseComment = true, reason, comment
	t.reassign()
	for _, p := range t.partitions {
		t.force(p)
	}
}

// Resume resumes the table as a person would.
func (t *Table) Resume() { t.change(func() { t.resume(false) }) }

func (t *Table) resume(fromSmallest bool) {
	t.paused, t.pauseReason, t.pauseComment = false, pinot.ReasonAdministrative, ""
	t.reassign()
	t.validate(true, fromSmallest)
}

// Paused returns the pause flag and its comment.
func (t *Table) Paused() (paused bool, comment string) {
	t.change(func() { paused, comment = t.paused, t.pauseComment })
	return paused, comment
}

// PauseTopic pauses one of the table's topics.
func (t *Table) PauseTopic(index int) {
	t.change(func() {
		t.pausedTopics = append(t.pausedTopics, index)
		for _, p := range t.partitions {
			if p.topic() == index {
				t.force(p)
			}
		}
	})
}

// Disable turns the table off.
func (t *Table) Disable() { t.change(func() { t.disabled = true }) }

// Rebalance starts or ends a rebalance job.
func (t *Table) Rebalance(running bool) { t.change(func() { t.rebalancing = running }) }

// Mend ends the faults of a partition's consumers, and starts it again if it is OFFLINE.
func (t *Table) Mend(partition int) {
	t.onReplicas(partition, nil, func(r *replica) {
		if r.consumer != nil {
			r.consumer.dead = false
			r.consumer.frozen = false
		}
	})
	t.Resume()
}
