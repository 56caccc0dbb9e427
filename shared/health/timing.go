package health

import (
	"fmt"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// judge applies the rules, and then weighs what they found against time.
func (s subject) judge() Replica {
	var r Replica
	for _, rule := range replicaRules {
		var decided bool
		if r, decided = rule(s); decided {
			break
		}
	}
	if r.Cause == ConsumerFrozen {
		s.explainFreeze(&r.Finding)
	}
	s.remember(r)
	r.isDue = r.Cause == CommitFailing || r.Cause == CommitHalfFinished
	r.Waited = s.noteWaiting()
	r.Barren = s.noteBarren()
	r.Server, r.Consumer, r.Upstream = s.server, s.consumer, s.upstream
	if s.counted() {
		r.Rows = new(s.rows.least.Rows)
	}
	if s.lag != nil {
		r.Lag, r.LagTime = new(max(*s.lag, 0)), s.lagTime()
	}
	stuck := s.track.stuck
	stuckAt, _ := stuck.offset.Number()
	switch excuse := s.excuse(r); {
	case excuse == Restarting && r.Status != Healthy && !s.track.wasClear: // it may have been restarting for hours
		r.Finding, r.Activity = Finding{Status: Unknown, Reason: TooEarly, Evidence: s.server + " is restarting"}, excuse
	case excuse != "":
		s.track.clear()
		r.Finding, r.Activity = Finding{Status: Healthy}, excuse
	case r.Status == StalledCommit:
		s.time(&r)
		if s.consumer != nil && (r.Cause.isFreeze() || r.Cause == ConsumerDead) {
			s.track.stuck = position{s.consumer.Segment, s.consumer.Offset}
		}
		// A consumer under a rate limit stands still between its batches.
		if r.Status == Healthy && s.farBehind(r) {
			r.Status, r.Cause = CriticalLag, Lagging
		}
	case r.Activity == Moving && s.consumer == nil:
		s.track.clear()
	// A reset rewinds to the segment's start, and the same record may stop the replica again.
	case r.Activity == Moving && s.consumer.Segment == stuck.segment && s.offset <= stuckAt && s.work(s.Observation, s.limits):
		r.Finding = Finding{Status: Unknown, Reason: Replaying, Evidence: fmt.Sprintf("%s is at offset %d, and stuck at %d", s.server, s.offset, stuckAt)}
	case r.Status == Healthy:
		s.track.clear()
		s.track.leftBehindIn = ""
		s.track.stuck = position{}
		s.notices(&r)
		if r.Activity == Moving && s.work(s.Observation, s.limits) {
			s.track.turnTo(s.troubleOf(""))
			s.track.sight(s.Time, s.history.previous) // if it stands here next time, the freeze began now
		}
	}
	return r
}

// noteWaiting returns Replica.Waited.
func (s subject) noteWaiting() *time.Duration {
	t := s.track
	if s.consumer == nil || s.moved {
		t.looksLeftBehind = 0
	}
	if s.consumer == nil {
		return nil
	}
	if t.silent {
		t.backAt = s.Time
	}
	switch {
	case !s.work(s.Observation, s.limits):
		t.waitingSince = time.Time{}
	case s.moved || t.waitingSince.IsZero():
		t.waitingSince = s.Time
	default:
		return new(s.Time.Sub(t.waitingSince))
	}
	return nil
}

// remember keeps a fault that the server has reported, for the looks at which it is silent.
func (s subject) remember(r Replica) {
	switch {
	case s.consumer != nil && r.Status == StalledCommit:
		s.track.reportedFault = new(r)
	case s.consumer != nil || s.rows.grew || !s.isSilent(s.id, s.server) || s.track.lastSegment() != s.segment.Name:
		s.track.reportedFault = nil
	}
}

func (s subject) farBehind(r Replica) bool {
	return s.limits.MaxLag > 0 && r.Lag != nil && *r.Lag > s.limits.MaxLag
}

func (s subject) time(r *Replica) {
	e := &s.track.episode
	// A backlog behind a moving replica starts a freeze's clock, but is no first sighting of another fault.
	if e.wasClear && s.track.hadWork && (s.consumer == nil || s.consumer.Dead) {
		e.clear()
	}
	e.turnTo(s.troubleOf(r.Cause))
	previous := s.history.previous
	// A replica that is back where it was has stood still meanwhile. A long silence is another fault, such as a server that hung.
	isBack := s.track.silent && s.consumer != nil && !s.first && !s.moved
	if isBack && s.Time.Sub(e.seen) < s.limits.CommitGrace {
		previous = e.seen
	}
	e.sight(s.Time, previous)
	r.For = e.lasted
	dated := e.wasClear
	if age, ok := s.stoodFor(r.Cause); ok && !e.wasClear {
		r.For, dated = max(r.For, age), true
	}
	if dated && s.mayBeAsleep(*r) {
		r.Activity = Throttled
		r.Standing = r.For
		r.Finding = Finding{Status: Healthy}
		return
	}
	if r.Cause.isFreeze() && s.consumer != nil && s.peerLeftUs() && e.sightings > 2 {
		s.track.leftBehindIn = s.consumer.Segment
	}
	if r.Cause.isFreeze() && s.standsUnexplained() {
		r.Finding = s.weighIdleness(r.Finding, dated)
		return
	}
	if s.isPlainFreeze(*r) {
		r.IsMidway = true
		r.Proved = s.proveFreeze(r.For)
	}
	grace := s.graceFor(*r)
	if grace == 0 {
		s.history.noteDead(r.Finding)
	}
	if r.For < grace {
		r.Activity = Committing
	}
	r.Standing = r.For
	// By now any skew has shown. The date is kept, as a replay up to the same record would give a fresh last row.
	if r.Finding = s.limits.weigh(r.Finding, e, grace, dated); r.Status == StalledCommit && e.sightings > 2 {
		e.lasted = r.For
	}
}

// troubleOf names the segment that a cause is about.
func (s subject) troubleOf(cause Cause) trouble {
	last := s.track.about
	switch {
	case cause == ServerDown: // the time for which a server was away is not time for which its consumer was stuck
		return trouble{cause: cause}
	case cause == ConsumerNotStarted && last.cause == cause: // or a peer's frequent commits would hide a server that starts nothing
		return last
	case s.consumer != nil:
		return trouble{cause, s.consumer.Segment}
	}
	return trouble{cause, s.segment.Name}
}

// graceFor returns how long what looks like a fault may be only a commit.
func (s subject) graceFor(r Replica) time.Duration {
	switch {
	case r.Cause == ConsumerDead && r.Also == CommitFailing:
		return s.limits.shortCommitGrace()
	case r.Cause == CommitFailing || r.Also == CommitFailing || r.Cause == CommitHalfFinished:
		return s.limits.CommitGrace
	case !r.Cause.isFreeze() || s.peerLeftUs():
		return 0
	case s.isPlainFreeze(r): // some commits have a trigger that nothing shows: a full index, a reload, a pause between two polls
		return s.limits.shortCommitGrace()
	}
	return s.limits.CommitGrace
}

// weigh holds a cause back until it is confirmed and has outlasted its grace. Until then all is well if we
// know when it began. If we do not, it may be hours old, and calling it healthy would resolve a true alert.
func (l Limits) weigh(f Finding, e *episode, grace time.Duration, dated bool) Finding {
	isProved := l.MaxProvedStall > 0 && f.Proved >= l.MaxProvedStall
	if f.Cause.Explain().Kind == Stuck && !isProved {
		grace = max(grace, l.MaxStall)
	}
	switch {
	case e.confirmed() && f.For >= grace:
		return f
	case e.wasClear || dated && e.confirmed():
		return Finding{Status: Healthy}
	}
	return Finding{Status: Unknown, Reason: TooEarly, Evidence: f.Evidence}
}

// excuse names the routine event, if any, that accounts for a replica not being current.
func (s subject) excuse(r Replica) Activity {
	if r.Status == Healthy && !s.work(s.Observation, s.limits) || r.Cause == SomeReplicasOffline || r.Cause == AllReplicasOffline {
		return ""
	}
	was, out := s.history.outages[s.server]
	state := s.Servers[s.server]
	shuttingDown := state.Restarting && s.Time.Sub(was.began) < s.limits.RestartGrace
	// A consumer that died after its server came back has not died of the restart.
	back := out && was.over && r.Cause.Explain().Kind != Dead
	if (shuttingDown || back) && s.peerIsCurrent() {
		return Restarting
	}
	if s.Rebalancing() && r.Status == StalledCommit && r.Cause.Explain().Kind == Stuck && (s.consumer == nil || s.consumer.NoRowYet) {
		return Rebalancing
	}
	return ""
}

// peerIsCurrent counts a peer that has stopped to commit, which takes longer while a replica is away.
func (s subject) peerIsCurrent() bool {
	for server, state := range s.segment.Replicas {
		peer := s.history.read(s.Observation, s.id, server)
		if server == s.server || state != pinot.Consuming || peer.consumer == nil || peer.consumer.Dead {
			continue
		}
		if t := s.history.partition(s.id).known(server); peer.moved || !peer.work(s.Observation, s.limits) || t == nil || t.lasted < s.limits.CommitGrace {
			return true
		}
	}
	return false
}

func (s subject) notices(r *Replica) {
	switch {
	case r.Activity == Moving && s.farBehind(*r):
		r.Status, r.Cause = CriticalLag, Lagging
	case r.Barren.reports >= noticeReports && r.Activity == Moving:
		r.Cause, r.Evidence = RowsDropped, s.consumer.Segment+" on "+s.server+" reads records and indexes no row"
	}
}

func (s subject) lagTime() *time.Duration {
	record, probed := s.Records[Probe{s.id, s.offset}]
	switch {
	case *s.lag == 0 || probed && !record.Found:
		return new(time.Duration(0))
	case !record.Time.IsZero():
		return new(s.boundedWait(s.Time.Sub(record.Time)))
	case s.moved && s.consumer.AvailabilityLag != nil:
		return new(s.boundedWait(*s.consumer.AvailabilityLag))
	}
	return nil
}

func (s subject) boundedWait(byTimeStamp time.Duration) time.Duration {
	if longest, known := s.history.partition(s.id).ends.longestWait(s.offset, s.Time); known {
		byTimeStamp = min(byTimeStamp, longest)
	}
	return max(0, byTimeStamp)
}
