package health

import (
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// stoodFor dates, from Pinot's timestamps, a stall that began before the first look.
func (s subject) stoodFor(cause Cause) (time.Duration, bool) {
	began, now := s.stoppedAt(cause)
	if !s.limits.Backdate || began.IsZero() {
		return 0, false
	}
	age := now.Sub(began)
	if record := s.Records[Probe{s.id, s.offset}]; s.consumer != nil && !record.Time.IsZero() {
		age = min(age, s.Time.Sub(record.Time)) // before that record came, it was idle
	}
	return age, age >= 0
}

// stoppedAt returns zero if nothing dates the stall. now is by the same clock, where that can be had, so that skew does not matter.
func (s subject) stoppedAt(cause Cause) (began, now time.Time) {
	switch {
	case cause == ReplicaError && s.consumer == nil:
		return s.failedAt(), s.Time
	case s.hasNeverRead(cause):
		return s.Segments[s.segment.Name].Created, s.Time
	case s.counted() && cause.isFreeze() && s.standsUnexplained():
		return s.idleSince(s.rows.most, s.segment.Name), s.Time
	case s.counted() && s.track.reportedFault == nil:
		return lastRowRead(s.rows.most, s.Segments[s.segment.Name].Created), s.Time
	case s.consumer == nil:
		return time.Time{}, s.Time
	}
	if clock, known := s.history.clocks[s.server]; known {
		return s.consumer.LastRow, clock
	}
	return s.consumer.LastRow, s.Time
}

// failedAt goes by the server's clock, which may be behind. But no replica has failed before its segment was made.
func (s subject) failedAt() time.Time {
	failed := s.FailedAt[pinot.Replica{Segment: s.segment.Name, Server: s.server}]
	created := s.Segments[s.segment.Name].Created
	if created.IsZero() || failed.Before(created) {
		return time.Time{}
	}
	return failed
}

// A replica in ERROR or OFFLINE may have read rows before it failed, so the segment's age says nothing of those.
func (s subject) hasNeverRead(cause Cause) bool {
	if s.consumer == nil {
		state, known := s.Servers[s.server]
		wasReset := s.ExternalState(s.id, s.server) == pinot.Offline
		return cause == ConsumerNotStarted && known && state == (ServerState{}) && !wasReset
	}
	atStart := s.consumer.Segment == s.segment.Name && s.consumer.Offset == s.Segments[s.segment.Name].Start
	return atStart && s.consumer.LastRow.IsZero()
}
