package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A slice of a constant capacity can stay on the stack.
const usualReplicas = 3

func (h *History) judgePartition(o *Observation, limits Limits, id int, missing []int) Partition {
	segment, present := o.Ideal.Newest[id]
	track := h.partition(id)
	p := Partition{Finding: Finding{Status: Healthy}, ID: id, Segment: segment.Name, Sequence: segment.Sequence, Expected: len(segment.Replicas)}
	p.Retention, p.RetentionLeft = o.topic(id).Retention, o.retentionLeft(id, limits)
	if p.Backfill = o.Config.StreamOf(id).Backfill; p.Backfill {
		limits.MaxLag = 0
	}

	stream, _ := o.Config.Locate(id)
	if o.Pause.Active || o.PausedTopics[stream] {
		*track = partitionTrack{episode: episode{wasClear: true}, lastPause: o.Time, ends: track.ends, served: track.served}
		p.Status = Paused
		p.PausedBacklog = o.pausedBacklog(id)
		p.Staleness = h.judgeStaleness(o, limits, &p)
		return p
	}
	if present && segment.Count(pinot.Online) < len(segment.Replicas) {
		h.judgeReplicas(o, limits, segment, &p)
	} else {
		track.replicas = nil
		track.standingCopy = standingCopy{}
	}
	own := h.ownFinding(o, limits, id, missing)
	if own.graverThan(p.Finding) {
		p.Finding = own
	}
	if o.isOfRemovedTopic(id) && p.Status != StalledCommit {
		p.Finding = removedTopicFinding(id)
	}
	if len(p.Replicas) == 0 && own.Status == StalledCommit {
		p.Consuming = new(0)
	}
	h.judgePace(o, limits, &p)
	return p
}

// judgePace says how far behind a partition is, and how fast it goes.
func (h *History) judgePace(o *Observation, limits Limits, p *Partition) {
	track := h.partition(p.ID)
	slowest, isRead := p.slowest()
	if isRead {
		if slowest.Consumer.Segment != track.commits.segment {
			track.share = o.shareOfLimit(p.ID)
		}
		p.Flow = track.flow.measure(flowSample{at: o.Time, lag: *slowest.Lag, end: *slowest.Upstream})
		p.Flow.evenOut(track.share, o.Config.StreamOf(p.ID).RateLimit)
		track.commits.note(o, slowest, h.sinceLastLook(o))
	}
	p.LastCommit = track.commits.last
	p.Staleness = h.judgeStaleness(o, limits, p)
	if isRead && p.Flow.keepsUp(*p.Lag, limits) && p.Staleness.AtLeast < lateFrom {
		track.flow.noteKeptUp(p.Flow)
		track.commits.noteKeptUp()
	}
	if limits.MaxStaleness > 0 && p.Staleness.AtLeast > limits.MaxStaleness && p.Status == Healthy {
		p.Finding = Finding{Status: CriticalLag, Cause: Lagging}
	}
	isLate := p.Staleness.AtLeast >= lateFrom || p.Cause == Lagging
	if isLate && p.Flow != nil && (p.Status == Healthy || p.Status == CriticalLag) {
		p.Late = &Lateness{
			Server:       slowest.Server,
			CommitShare:  track.commits.share(slowest, *p.Flow),
			hasCommitted: track.commits.hasFinished,
			isSteady:     h.readsSteadily(slowest.Server),
			share:        track.share,
			usual:        track.flow.usual,
		}
	}
	if p.Cause == Lagging {
		p.Evidence = p.LateEvidence()
	}
}

// slowest returns the replica whose lag is the partition's.
func (p *Partition) slowest() (_ Replica, isRead bool) {
	for _, r := range p.Replicas {
		if p.Lag != nil && r.Lag != nil && *r.Lag == *p.Lag {
			return r, true
		}
	}
	return Replica{}, false
}

// sinceLastLook is 0 at the first.
func (h *History) sinceLastLook(o *Observation) time.Duration {
	if h.previous.IsZero() {
		return 0
	}
	return o.Time.Sub(h.previous)
}

// ownFinding looks for the faults that are no one replica's.
func (h *History) ownFinding(o *Observation, limits Limits, id int, missing []int) Finding {
	segment, present := o.Ideal.Newest[id]
	track := h.partition(id)
	f := Finding{Status: StalledCommit}
	var grace time.Duration
	about := segment.Name
	switch {
	case !present && !slices.Contains(missing, id):
		return Finding{Status: Unknown, Reason: StreamUnreachable, Evidence: o.topic(id).Error}
	case track.committing != "" && track.sightings > 0 && o.Committing == nil:
		return Finding{Status: Unknown, Reason: ReadFailed, Evidence: "the segments that are COMMITTING could not be listed"}
	case !present:
		f.Cause, f.Evidence = PartitionMissing, fmt.Sprintf("Pinot has no segment of partition %d", id)
	case segment.Count(pinot.Online) == len(segment.Replicas) && o.Time.Sub(track.lastPause) >= limits.ResumeGrace:
		if o.PausedTopics == nil && len(o.Config.Streams) > 1 {
			return Finding{Status: Unknown, Reason: ReadFailed, Evidence: "its topic may be paused, which only the /zk routes show"}
		}
		f.Cause, f.Evidence = NoSuccessor, segment.Name+" is ONLINE, and no segment follows it"
	case len(o.Committing[id]) > 0:
		if !slices.Contains(o.Committing[id], track.committing) {
			if track.committing != "" {
				track.clear()
			}
			track.committing = o.Committing[id][0]
		}
		f.Cause, f.Evidence, grace = PauselessCommitStuck, track.committing+" is still COMMITTING", limits.CommitGrace
		about = track.committing
	case track.standingCopy.leftBehind && o.RowsFailure != "":
		return Finding{Status: Unknown, Reason: o.RowsFailure, Evidence: "the rows could not be counted: " + o.RowsError}
	case track.standingCopy.leftBehind:
		f.Cause, f.Evidence = ConsumerFrozen, track.standingCopy.evidence()
	default:
		track.clear()
		return Finding{Status: Healthy}
	}
	track.turnTo(trouble{f.Cause, about})
	track.sight(o.Time, h.previous)
	f.For = track.lasted
	dated := track.wasClear
	// A pauseless commit starts the successor first, so it is at least as old as the newest segment.
	if created := o.Segments[segment.Name].Created; f.Cause == PauselessCommitStuck && limits.Backdate && !dated && !created.IsZero() {
		f.For, dated = max(f.For, o.Time.Sub(created)), true
	}
	if age, known := track.standingCopy.stoodFor(o, limits.MaxIdle); f.Cause == ConsumerFrozen && limits.Backdate && known {
		f.For = max(f.For, age)
	}
	if f.Cause == PartitionMissing && limits.Backdate {
		limits.MaxStall = 0 // nothing dates it, and it is as certain after a short look as after a long one
	}
	if f.Cause == PartitionMissing {
		f.Proved = f.For
		h.hasFreshFault = h.hasFreshFault || f.For < provedIsFreshFor
	}
	h.noteDead(f)
	return limits.weigh(f, &track.episode, grace, dated)
}

func (h *History) judgeReplicas(o *Observation, limits Limits, segment pinot.Segment, p *Partition) {
	track := h.partition(p.ID)
	track.replicas = slices.DeleteFunc(track.replicas, func(r *replicaTrack) bool { return segment.Replicas[r.server] == "" })
	track.rows = o.countOf(segment.Name).since(track.rows)
	if !o.Config.StreamOf(p.ID).IsKafka() {
		track.standingCopy = track.standingCopy.after(segment.Name, track.rows)
		p.Uneven = track.standingCopy.ahead > track.standingCopy.fullest
	}
	subjects := make([]subject, 0, usualReplicas)
	for _, server := range slices.Sorted(maps.Keys(segment.Replicas)) {
		subjects = append(subjects, subject{h.read(o, p.ID, server), o, limits, h, track.replica(server), segment, track.rows})
	}
	p.Replicas = make([]Replica, 0, len(subjects))
	consuming, uncertain := 0, false
	for _, s := range subjects {
		r := s.judge()
		p.Replicas = append(p.Replicas, r)
		if r.graverThan(p.Finding) {
			p.Finding = r.Finding
		}
		excused := r.Activity == Restarting || r.Activity == Rebalancing
		if (r.Status == Healthy || r.Activity == Moving) && r.Activity != Restarting {
			consuming++
		}
		uncertain = uncertain || r.Status == Unknown
		if r.Lag != nil && !excused && !p.Backfill && (p.Lag == nil || *r.Lag > *p.Lag) {
			p.Lag, p.LagTime = r.Lag, r.LagTime
		}
	}
	if consuming > 0 || !uncertain {
		p.Consuming = &consuming
	}
	// Only now, since each replica was compared with its peers' previous reports.
	for _, s := range subjects {
		if s.track.looksMoved++; !s.moved {
			s.track.looksMoved = 0
		}
		s.track.hadWork = s.moved && !s.consumer.Dead && s.work(o, limits)
		switch {
		case s.counted() && !s.rows.grew:
		case s.moved || s.consumer == nil || !s.work(o, limits):
			s.track.endWhenStopped = nil
		default:
			s.track.endWhenStopped = cmp.Or(s.track.endWhenStopped, s.upstream)
		}
		if s.consumer != nil {
			s.track.consumers = s.consumers
		} else if !s.track.silent {
			s.track.silentSince = o.Time
			s.track.consumers = slices.Clone(s.track.consumers) // or the whole of that report would be kept
		}
		s.track.silent = s.consumer == nil
	}
}

func (o *Observation) pausedBacklog(id int) *int64 {
	from, isKnown := o.uncommitted(id)
	held, isHeld := o.Held(id)
	if !isKnown || !isHeld {
		return nil
	}
	return new(max(0, held.To-from))
}

func (o *Observation) retentionLeft(id int, limits Limits) *time.Duration {
	from, known := o.uncommitted(id)
	held, ok := o.Held(id)
	if !known || !ok {
		return nil
	}
	if held.From-from > limits.MarkerLag {
		return new(time.Duration(0))
	}
	if record, retention := o.Records[Probe{id, from}], o.topic(id).Retention; retention > 0 && !record.Time.IsZero() {
		return new(max(0, record.KeptFrom().Add(retention).Sub(o.Time)))
	}
	return nil
}
