package policy

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// ErrorSettleTime is how long a replica in ERROR is watched before it is cured.
	ErrorSettleTime = 35 * time.Second
	// slowStream is how long the reads that reach the stream may take before validation is held back.
	slowStream        = 3 * time.Second
	maxCompletionTime = 5 * time.Minute
	// retentionMargin is the time that a replay is given to get ahead of retention.
	retentionMargin = 10 * time.Minute
)

func tableWasRead(c Case) Objection {
	if c.Failure != "" {
		return EvidenceIncomplete.because("The table could not be read: %s", c.Error)
	}
	return none
}

// Resuming clears any pause, and pausing on top of one of Pinot's own turns off its automatic resume.
func notPausedByOthers(c Case) Objection {
	switch {
	case c.Pause.Disabled:
		return TableDisabled.because("The table is disabled.")
	case c.Pause.Active:
		return PausedByOthers.because("The table is paused (%s).", cmp.Or(strings.TrimSpace(c.Pause.Reason+" "+c.Pause.Comment), "with no comment"))
	}
	return none
}

// A rebalance moves replicas and forces commits, so the views differ by design.
func notRebalancing(c Case) Objection {
	if c.Rebalancing() {
		return Rebalancing.because("A rebalance of the table is in progress.")
	}
	return none
}

// reach returns the partitions that an action may touch.
func (c Case) reach(a Action) []health.Partition {
	return slices.DeleteFunc(slices.Clone(c.Verdict.Partitions), func(p health.Partition) bool {
		return p.Status == health.Paused || !a.validates() && !a.aims(p.ID)
	})
}

// replayed returns the partitions whose newest segment the action makes some server read again from its start.
// Validation does that to each one that is wholly OFFLINE, and from 1.5 to each one that is wholly in ERROR.
func (c Case) replayed(a Action) []health.Partition {
	return slices.DeleteFunc(c.reach(a), func(p health.Partition) bool {
		if !a.validates() {
			return a.Remedy != config.Reset || a.Segment != p.Segment
		}
		ideal, external := c.Ideal.Newest[p.ID], c.External.Newest[p.ID]
		return !wholly(ideal, pinot.Offline) && (external.Name != p.Segment || !wholly(external, pinot.Error))
	})
}

func wholly(segment pinot.Segment, state pinot.State) bool {
	return len(segment.Replicas) > 0 && segment.Count(state) == len(segment.Replicas)
}

// Dropping a consuming segment deletes its keys without restoring their earlier rows, so a replay merges
// into nothing. And in a forced commit a replica that is behind can win, after which the replicas differ.
func keepsUpsertValues(c Case, a Action) Objection {
	replayed := c.replayed(a)
	if !c.Config.OrderSensitive || len(replayed) == 0 && !a.commits() {
		return none
	}
	var servers []string
	for _, p := range c.reach(a) {
		for _, r := range p.Replicas {
			if r.Status == health.StalledCommit || p.ID == a.Partition && p.Status != health.StalledCommit {
				servers = append(servers, r.Server)
			}
		}
	}
	slices.Sort(servers)
	return OrderSensitive.because("On a partial or out-of-order upsert table, %s would leave wrong values. "+
		"Restart %s now, before Pinot's own hourly validation replays the segment.", a.Remedy, cmp.Or(strings.Join(slices.Compact(servers), " and "), "the table's servers"))
}

// A restart brings its replicas back by itself, and a commit forced now would go ahead without them.
func noServerRestarting(c Case, a Action) Objection {
	for _, p := range c.reach(a) {
		for _, r := range p.Replicas {
			state := c.Servers[r.Server]
			if (r.Activity == health.Restarting || state.Restarting || state.Down) && (a.Server == "" || a.Server == r.Server) {
				return ServerRestarting.because("%s is down or restarting. Wait for it, or start it.", r.Server)
			}
		}
	}
	return none
}

func evidenceComplete(c Case, a Action) Objection {
	if c.Gap != nil {
		return EvidenceIncomplete.because("A read that the repair needs has failed: %v", c.Gap)
	}
	for _, p := range c.reach(a) {
		findings := []health.Finding{p.Finding}
		if len(p.Replicas) > 0 {
			findings = nil
		}
		for _, r := range p.Replicas {
			if r.Activity != health.Committing { // noCommitPending weighs those
				findings = append(findings, r.Finding)
			}
		}
		for _, f := range findings {
			if blind(f) {
				return EvidenceIncomplete.because("Partition %d cannot be judged: %s. %s", p.ID, f.Explain().Summary, f.Explain().NextStep)
			}
		}
	}
	return none
}

// A server reports some failed starts 30 s late, and that report would take a freshly reset replica OFFLINE.
func errorHasSettled(c Case, a Action) Objection {
	if a.Cause == health.ReplicaError && HasFreshError(c.Verdict) {
		return EvidenceIncomplete.because("A replica has been in ERROR for less than %s, and its server may yet take it OFFLINE.", ErrorSettleTime)
	}
	return none
}

// HasFreshError reports whether a replica has been in ERROR for less than ErrorSettleTime.
func HasFreshError(t health.Table) bool {
	return slices.ContainsFunc(t.Partitions, func(p health.Partition) bool {
		return slices.ContainsFunc(p.Replicas, func(r health.Replica) bool { return r.Cause == health.ReplicaError && r.For < ErrorSettleTime })
	})
}

// A failing deep store looks like a frozen consumer. A reset would only fail again, a forced commit
// would stop one more partition, and validation would take the lock that waiting commits need.
func noCommitPending(c Case, a Action) Objection {
	for _, p := range c.Verdict.Partitions {
		// Those two are what validation is for, once Pinot no longer thinks that the commit may finish.
		if a.Remedy == config.Validate && (p.Cause == health.CommitHalfFinished || p.Cause == health.PauselessCommitStuck) {
			if p.ID == a.Partition && p.For < maxCompletionTime {
				return CommitPending.because("Pinot's validation leaves partition %d alone until its commit is five minutes old.", p.ID)
			}
			continue
		}
		uploading := len(c.Committing[p.ID]) > 0 && p.ID == a.Partition && a.Remedy != config.Validate
		waiting := uploading || p.Cause == health.PauselessCommitStuck || p.Cause == health.CommitsBlocked
		dead := false
		for _, r := range p.Replicas {
			// Among many partitions one is always committing. That matters only where the action would meet it.
			committing := r.Activity == health.Committing && (r.Standing >= c.Window || a.aims(p.ID) || a.Remedy == config.PauseResume)
			waiting = waiting || committing || r.Cause == health.CommitFailing || r.Also == health.CommitFailing || r.Cause == health.CommitHalfFinished
			dead = dead || r.Cause == health.ConsumerDead
		}
		// When the committer's build fails, its peers wait for it: there the dead thread is the cause.
		explained := dead && c.Segments[p.Segment].Status == pinot.InProgress && len(c.Committing[p.ID]) == 0 && a.Remedy == config.Reset
		if waiting && !explained {
			return CommitPending.because("Partition %d is waiting to commit. If that lasts, check the deep store and the controller's log.", p.ID)
		}
	}
	return none
}

// Dropped keys should come back with the replay, but a metadata TTL or an older segment can let duplicates in.
func dedupOptedIn(c Case, a Action) Objection {
	if c.Config.Dedup && !c.Settings.ReplayDedup && (a.Remedy == config.Reset || len(c.replayed(a)) > 0) {
		return DedupNotOptedIn.because("Reading a segment of a dedup table again can let duplicates in. Set replay_dedup to allow it, or restart the server.")
	}
	return none
}

// A consumer's memory may be the last copy of its rows, and Kafka's client answers an expired offset by jumping to the end of the log.
func streamStillHoldsRecords(c Case, a Action) Objection {
	for _, p := range c.replayed(a) {
		segment := c.Segments[p.Segment]
		start, numeric := segment.Start.Number()
		held, known := c.Held(p.ID)
		switch age := c.Time.Sub(segment.Created); {
		case known && numeric && (start < held.Start || start > held.End):
			return RecordsExpired.because("Partition %d would be read again from offset %d, but the stream holds %d to %d. Decide by hand what to keep.", p.ID, start, held.Start, held.End)
		case p.RetentionLeft != nil && *p.RetentionLeft < retentionMargin:
			return RecordsExpired.because("The stream is about to delete records that partition %d would have to read again. Raise the topic's retention first.", p.ID)
		case (!known || !numeric) && age > time.Duration(c.Settings.MaxReplayAge):
			return SegmentTooOld.because("%s is older than max_replay_age (%s), so the stream may no longer hold its records. "+
				"Turn on Kafka access, or raise that bound to below the topic's retention.", p.Segment, c.Settings.MaxReplayAge)
		}
	}
	for _, p := range c.reach(a) {
		// Committing keeps what the consumer holds, but the successor would start at an offset that the stream does not have.
		if (p.Cause == health.OffsetAheadOfStream || p.Cause == health.OffsetBehindRetention) && (a.Remedy == config.PauseResume || a.Remedy == config.Reset) {
			return RecordsExpired.because("Partition %d: %s. %s", p.ID, p.Explain().Summary, p.Explain().NextStep)
		}
	}
	return none
}

// From 1.5, validation resets every replica of a finished segment that has one in ERROR, and with them the keys that they hold.
// A pauseless segment that is still COMMITTING may have no other copy.
func noErrorSegmentsAtRisk(c Case, a Action) Objection {
	for _, segments := range c.Committing {
		if a.Remedy == config.Reset && slices.Contains(segments, a.Segment) {
			return CommitPending.because("%s is still COMMITTING, and a reset could discard its only copy.", a.Segment)
		}
	}
	for _, segment := range c.External.Errors {
		finished := !slices.ContainsFunc(c.Verdict.Partitions, func(p health.Partition) bool { return p.Segment == segment.Name })
		if a.validates() && finished && (c.Config.Upsert || c.Config.Dedup) {
			return ErrorSegments.because("%s has a replica in ERROR, and validation would reset its healthy replicas too. Reset that one replica first.", segment.Name)
		}
	}
	return none
}

// Validation holds the table's ideal-state lock while it calls the stream, and commits wait behind it. A skip's commits call it too.
func streamIsQuick(c Case, a Action) Objection {
	switch {
	case !a.validates() && a.Remedy != config.Skip:
	case c.KafkaError() != "":
		return StreamSlow.because("The stream cannot be read: %s", c.KafkaError())
	case c.StreamLatency > slowStream:
		return StreamSlow.because("Asking the stream for offsets takes %s, and %s would block the table's commits meanwhile.", c.StreamLatency.Round(time.Second), a.Remedy)
	}
	return none
}

// With several topics, Pinot looks up where all but the last begin by the first topic's offset criterion, and starts no earlier than that.
func skipsNothing(c Case, a Action) Objection {
	if a.validates() && len(c.Config.Streams) > 1 && !c.Config.Streams[0].FromSmallest {
		return MaySkipRecords.because("With several topics, a resume or a validation can jump to the end of one. Set auto.offset.reset to smallest on the first stream.")
	}
	// Every cure but a reset starts a segment, which is when Pinot's auto reset jumps.
	jumps := slices.ContainsFunc(c.Config.Streams, func(s pinot.Stream) bool { return s.AutoReset && !s.Backfill })
	if _, objection := BackfillStream(c.Config, c.Settings); jumps && a.Remedy != config.Reset && (objection != none || c.Topics == nil) {
		return MaySkipRecords.because("Pinot's offset auto reset is on, so %s could jump to the end of the stream, and nothing would backfill the gap. Turn it off first.", a.Remedy)
	}
	return none
}

// consumeFrom reaches every partition that has no consuming replica, not only the missing one.
func repeatsNothing(c Case, a Action) Objection {
	for _, p := range c.reach(a) {
		if a.Remedy == config.FillPartition && p.Segment != "" && c.Ideal.Newest[p.ID].Count(pinot.Consuming) == 0 {
			return MayRepeatRecords.because("Partition %d has no consuming replica either, and would be read again from the start of the topic. Heal it first.", p.ID)
		}
	}
	return none
}

// A request to commit is a flag that the consume loop polls, so a dead or blocked thread never sees it.
// The table's other partitions would stay stopped while the pause waited for this one.
func canDrain(c Case, a Action) Objection {
	for _, p := range c.reach(a) {
		if a.commits() && c.Ideal.Newest[p.ID].Count(pinot.Consuming) > 0 && !c.hasLiveReplica(p) {
			return CannotDrain.because("Partition %d has no replica that is known to be alive, so it would never commit. %s", p.ID, p.Explain().NextStep)
		}
	}
	return none
}

// Before 1.3 a pause has no comment, so one that a person makes during ours would be lifted with it.
func pauseCanBeRecognised(c Case, a Action) Objection {
	if a.Remedy == config.PauseResume && c.Request == nil && !c.Pause.KeepsComments && !c.Settings.PauseWithoutComment {
		return PauseNotOptedIn.because("This Pinot keeps no comment on a pause, so ours cannot be told from a person's. Set pause_without_comment to allow it.")
	}
	return none
}
