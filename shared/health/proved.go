package health

import (
	"time"

	"github.com/pinot-guard/pinot-guard/internal/threshold"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A freeze is proved once nothing routine can explain it. The alert rules then wait for less time.

const (
	// After a pause of its JVM, a server can report once before its consumers have woken. So one look proves nothing.
	leastLooksLeftBehind = 2
	// A consumer under a rate limit may stand still for this many of its sleeps.
	sleepsAllowed = 2
	// A server's limit never hides a freeze for longer than any stall may take to show.
	longestServerSleep = threshold.Stall / sleepsAllowed
	// A server goes by its own clock when it commits for the flush time.
	mostClockSkew = 5 * time.Minute

	// A fault is Fresh until it has lasted as long as the shipped rules wait.
	deadIsFreshFor   = threshold.Dead
	provedIsFreshFor = threshold.Proved
)

// isPlainFreeze reports whether a replica has stopped in the middle of the newest segment, with no reason for a commit in sight.
// One that has yet to read there may be waiting for an older segment to be built or loaded.
func (s subject) isPlainFreeze(r Replica) bool {
	if !r.Cause.isFreeze() || r.Also == CommitFailing || len(s.consumers) != 1 || s.standsUnexplained() {
		return false
	}
	metadata, known := s.Segments[s.segment.Name]
	isMidway := known && s.consumer.Segment == s.segment.Name && s.consumer.Offset != metadata.Start
	// The rows are left out: a peer that has read further shows that they do not fill the segment.
	_, isDue := s.whyDue(s.id, 0)
	return isMidway && !isDue && !s.nearsFlushTime(metadata.Created) && !s.Rebalancing()
}

// A replica that was started late gets more time, and reads on while its peer builds the segment.
func (s subject) nearsFlushTime(created time.Time) bool {
	stream := s.Config.StreamOf(s.id)
	margin := min(mostClockSkew, stream.FlushTime/10)
	return stream.FlushTimeIsGuess || created.IsZero() || s.Time.Sub(created) >= stream.FlushTime-margin
}

// proveFreeze returns for how long a plain freeze that has lasted this long is proved, or 0.
func (s subject) proveFreeze(lasted time.Duration) time.Duration {
	if s.peerReadsOn() {
		s.track.looksLeftBehind++
	}
	if s.track.looksLeftBehind > 0 && lasted < provedIsFreshFor {
		s.history.hasFreshFault = true
	}
	commitIsRuledOut := s.track.looksLeftBehind >= leastLooksLeftBehind || lasted >= s.limits.shortCommitGrace()
	sleep, isKnown := s.longestSleep()
	if !commitIsRuledOut || !isKnown {
		return 0
	}
	if !s.track.backAt.IsZero() { // while its server was silent, it may have been the whole server that stood still
		lasted = min(lasted, s.Time.Sub(s.track.backAt))
	}
	return max(0, lasted-sleepsAllowed*sleep)
}

// mayBeAsleep reports whether the rate limit accounts for all the time that a replica has stood still.
func (s subject) mayBeAsleep(r Replica) bool {
	sleep, isKnown := s.longestSleep()
	return isKnown && r.For < sleepsAllowed*sleep && s.isPlainFreeze(r)
}

// longestSleep is the time that a consumer waits after a full batch, under its share of the topic's rate limit and of its server's.
// Other tables may take the server's too, and make the sleep longer.
func (s subject) longestSleep() (_ time.Duration, isKnown bool) {
	limit := s.Config.StreamOf(s.id).RateLimit
	sleep := s.history.topicSleep(s.Observation, s.id)
	if perSecond := s.ServerLimits[s.server].PerSecond; perSecond > 0 && !s.history.readsSteadily(s.server) {
		seconds := float64(limit.BatchOrDefault()*s.consumersOn(s.server)) / perSecond
		sleep += time.Duration(min(seconds, longestServerSleep.Seconds()) * float64(time.Second))
	}
	return sleep, !limit.IsGuess
}

// A consumer keeps the limit with which it started, though the config has been raised since.
func (h *History) topicSleep(o *Observation, id int) time.Duration {
	const mostSeconds = 24 * 3600
	limit := o.Config.StreamOf(id).RateLimit
	onOlderServer := o.shareOf(pinot.RateLimit{PerSecond: limit.Outranked}, id)
	var seconds float64
	for _, share := range []float64{o.shareOfLimit(id), h.partition(id).share, onOlderServer} {
		if share > 0 {
			seconds = max(seconds, float64(limit.BatchOrDefault())/share)
		}
	}
	return time.Duration(min(seconds, mostSeconds) * float64(time.Second))
}

// shareOfLimit is how many records a second the topic's rate limit leaves a partition, or 0 if there is none.
func (o *Observation) shareOfLimit(id int) float64 {
	return o.shareOf(o.Config.StreamOf(id).RateLimit, id)
}

func (o *Observation) shareOf(limit pinot.RateLimit, id int) float64 {
	if limit.PerSecond == 0 {
		return 0
	}
	stream, _ := o.Config.Locate(id)
	return limit.Share(o.partitionCount(stream))
}

// readsSteadily reports whether some consumer of a server has read on at several looks in a row.
// A server's limit lets its consumers go in turn, so none has then slept for longer than between two looks.
func (h *History) readsSteadily(server string) bool {
	const steadyLooks = 2
	for _, track := range h.partitions {
		if replica := track.known(server); replica != nil && replica.looksMoved >= steadyLooks {
			return true
		}
	}
	return false
}

func (o *Observation) consumersOn(server string) (n int) {
	for _, segment := range o.Ideal.Newest {
		if segment.Replicas[server] == pinot.Consuming {
			n++
		}
	}
	return n
}

// noteDead takes a finding that no grace holds back.
func (h *History) noteDead(f Finding) {
	if f.Cause.Explain().Kind == Dead && f.For < deadIsFreshFor {
		h.hasFreshFault = true
	}
}

// shortCommitGrace is the time for a commit that is unlikely: no reason for it is in sight, or no live peer waits for it.
// Polls, rules and the remediator's own look add up to 90 s to it, so the default is a minute shorter here.
// A CommitGrace that a user has chosen applies as it is.
func (l Limits) shortCommitGrace() time.Duration {
	if l.CommitGrace == DefaultLimits().CommitGrace {
		return l.CommitGrace - time.Minute
	}
	return l.CommitGrace
}
