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
)

func tableWasRead(c Case) Objection {
	if c.Failure != "" {
		return EvidenceIncomplete.because("The table could not be read: %s. Try again once it can be.", c.Error)
	}
	return none
}

// Resuming clears any pause, and pausing on top of one of Pinot's own turns off its automatic resume.
func notPausedByOthers(c Case) Objection {
	switch {
	case c.Pause.Disabled:
		return TableDisabled.because("The table is disabled. Whoever disabled it must enable it.")
	case c.Pause.Active:
		why := cmp.Or(strings.TrimSpace(c.Pause.Reason+" "+c.Pause.Comment), "with no comment")
		return PausedByOthers.because("The table is paused (%s). Whoever paused it must resume it.", why)
	}
	return none
}

// A rebalance moves replicas and forces commits, so the views differ by design.
func notRebalancing(c Case) Objection {
	if c.Rebalancing() {
		return Rebalancing.because("A rebalance of the table is in progress. Wait until it has ended.")
	}
	return none
}

// A restart brings its replicas back by itself, and a commit forced now would go ahead without them.
func noServerRestarting(c Case, a Action) Objection {
	for _, p := range c.reached(a) {
		for _, r := range a.targets(p) {
			server, known := c.Servers[r.Server]
			if !known && !c.seenLive(r.Server) {
				return EvidenceIncomplete.because("Nothing shows that %s is running. Start it, or let the remediator read /liveinstances.", r.Server)
			}
			inTheWay := server.Down && !a.Restarts()
			if r.Activity == health.Restarting || server.Restarting || inTheWay {
				return ServerRestarting.because("%s is down or restarting. Wait for it, or start it.", r.Server)
			}
		}
	}
	return none
}

// seenLive is for when the live servers may not be listed. Helix takes a server that is down out of the external view.
func (c Case) seenLive(server string) bool {
	for _, segment := range c.External.Newest {
		if segment.Replicas[server] != "" {
			return true
		}
	}
	return false
}

func evidenceComplete(c Case, a Action) Objection {
	if c.FailedRead != nil {
		return EvidenceIncomplete.because("A read that the repair needs has failed: %v. Try again once it succeeds.", c.FailedRead)
	}
	for _, p := range c.reached(a) {
		if c.isSilentBystander(p, a) {
			continue
		}
		for _, f := range findingsOf(p) {
			isTheFault := c.Unqueried && f.Reason == health.ServersNotAnswering
			if mayHideFault(f) && !isTheFault {
				return EvidenceIncomplete.because("Partition %d cannot be judged: %s. %s", p.ID, f.Explain().Summary, f.Explain().NextStep)
			}
		}
	}
	return none
}

// Validation leaves a partition that is CONSUMING alone, so its server's silence does not matter. A table
// that no server reports may be cut off from its stream, though, and validation would then block its commits.
func (c Case) isSilentBystander(p health.Partition, a Action) bool {
	untouched := !a.aims(p.ID) && !a.Commits() && wholly(c.Ideal.Newest[p.ID], pinot.Consuming)
	onlySilent := !slices.ContainsFunc(p.Replicas, func(r health.Replica) bool { return mayHideFault(r.Finding) && r.Rows == nil })
	return untouched && onlySilent && len(c.Consumers.List) > 0
}

// findingsOf leaves out the replicas that are committing, which noCommitPending weighs.
func findingsOf(p health.Partition) []health.Finding {
	if len(p.Replicas) == 0 {
		return []health.Finding{p.Finding}
	}
	var findings []health.Finding
	for _, r := range p.Replicas {
		if r.Activity != health.Committing {
			findings = append(findings, r.Finding)
		}
	}
	return findings
}

// A server reports some failed starts 30 s late, and that report would take a freshly reset replica OFFLINE.
func errorHasSettled(c Case, a Action) Objection {
	if a.Cause == health.ReplicaError && HasFreshError(c.Verdict) && !c.byHand { // the advice says to wait
		return EvidenceIncomplete.because("A replica has been in ERROR for less than %s, and its server may yet take it OFFLINE. Try again in a moment.", ErrorSettleTime)
	}
	return none
}

// HasFreshError reports whether a replica has been in ERROR for less than ErrorSettleTime.
func HasFreshError(t health.Table) bool {
	fresh := func(r health.Replica) bool { return r.Cause == health.ReplicaError && r.For < ErrorSettleTime }
	return slices.ContainsFunc(t.Partitions, func(p health.Partition) bool { return slices.ContainsFunc(p.Replicas, fresh) })
}

// A failing deep store looks like a frozen consumer. A reset would only fail again, a forced commit
// would stop one more partition, and validation would take the lock that waiting commits need.
func noCommitPending(c Case, a Action) Objection {
	for _, p := range c.Verdict.Partitions {
		// Those two are what validation is for, once Pinot no longer thinks that the commit may finish.
		cutShort := p.Cause == health.CommitHalfFinished || p.Cause == health.PauselessCommitStuck
		if cutShort && a.Remedy == config.Validate {
			if p.ID == a.Partition && p.For < maxCompletionTime {
				return CommitPending.because("Pinot's validation leaves partition %d alone until its commit is five minutes old. Wait until then.", p.ID)
			}
			continue
		}
		if !c.waitsToCommit(p, a) || c.hasOnlyDeadCommitters(p, a) || c.maySleepUnderOldLimit(p, a) {
			continue
		}
		if c.peerWillTakeOver(p) {
			return AwaitingPeer.because("The replica that was to commit partition %d has died. Pinot lets its peer commit after about two minutes, "+
				"which keeps every row, so nothing is changed.", p.ID)
		}
		if p.Cause == health.ConsumerFrozen && c.Config.StreamOf(p.ID).FlushTimeIsGuess {
			return CommitPending.because("Partition %d may be waiting to commit, as its flush time is a placeholder. "+
				"Check the deep store. To have it told from a frozen consumer, write the flush time into the table's config.", p.ID)
		}
		return CommitPending.because("Partition %d is waiting to commit. If that lasts, check the deep store and the controller's log.", p.ID)
	}
	return none
}

func (c Case) waitsToCommit(p health.Partition, a Action) bool {
	uploading := len(c.Committing[p.ID]) > 0 && p.ID == a.Partition && a.Remedy != config.Validate
	if uploading || p.Cause == health.PauselessCommitStuck || p.Cause == health.CommitsBlocked {
		return true
	}
	// Among many partitions one is always committing. That matters only if it lasts, or where the action would meet it.
	meetsAction := a.aims(p.ID) || a.Temporary() == Pause
	return slices.ContainsFunc(p.Replicas, func(r health.Replica) bool {
		inTheWay := r.Activity == health.Committing && (meetsAction || r.Standing >= c.Window)
		failing := r.Cause == health.CommitFailing || r.Also == health.CommitFailing
		return inTheWay || failing || r.Cause == health.CommitHalfFinished
	})
}

// A consumer keeps its rate limit until its segment ends, and Pinot shows only the new one. So a person who has raised it
// may force that commit, though the config no longer explains the sleep.
func (c Case) maySleepUnderOldLimit(p health.Partition, a Action) bool {
	isAskedFor := c.Request.namesPartition() && a.Remedy == config.ForceCommit && a.Cause == ""
	isLimited := c.Config.StreamOf(p.ID).RateLimit.PerSecond > 0
	isMidway := func(r health.Replica) bool { return r.IsMidway }
	hasOtherReason := func(r health.Replica) bool { return !isLive(r) && !r.IsMidway }
	onlySleeps := slices.ContainsFunc(p.Replicas, isMidway) && !slices.ContainsFunc(p.Replicas, hasOtherReason)
	return isAskedFor && isLimited && onlySleeps && p.Status != health.StalledCommit && len(c.Committing[p.ID]) == 0
}

// With no peer that waits for a dead committer, there is no commit to wait for. The guards of the replay or of the commit decide.
func (c Case) hasOnlyDeadCommitters(p health.Partition, a Action) bool {
	peerWaits := slices.ContainsFunc(p.Replicas, func(r health.Replica) bool { return r.Consumer != nil && !r.Consumer.Dead })
	willDieToo := p.Cause == health.BadRecord
	startsAgain := a.Remedy == config.Reset || a.Restarts() || a.Remedy == config.Reopen
	return c.committerHasDied(p) && (!peerWaits || willDieToo) && (startsAgain || canDrain(c, a) != none)
}

// peerWillTakeOver is false once the peer has waited for longer than a commit may take.
func (c Case) peerWillTakeOver(p health.Partition) bool {
	waits := func(r health.Replica) bool { return r.Activity == health.Committing && r.Status == health.Healthy }
	return c.committerHasDied(p) && slices.ContainsFunc(p.Replicas, waits)
}

func (c Case) committerHasDied(p health.Partition) bool {
	dead := slices.ContainsFunc(p.Replicas, func(r health.Replica) bool { return r.Cause == health.ConsumerDead })
	return dead && c.Segments[p.Segment].Status == pinot.InProgress && len(c.Committing[p.ID]) == 0
}

// replay.go has the checks.
func streamStillHoldsRecords(c Case, a Action) Objection {
	for _, p := range c.replayed(a) {
		objection := c.replayObjection(p)
		_, accepted := a.LossOf(p.ID)
		waived := accepted && objection.Refusal.isAboutLoss()
		if isBystander := !a.aims(p.ID) && a.definition().validates && hasLiveReplica(p); isBystander && objection.Refusal.isAboutLoss() && !waived {
			return objection.Refusal.because("Pinot's validation may read the OFFLINE replica of partition %d again, and the stream may not give it the same rows. "+
				"Run %s, which commits that partition, and then try again.", p.ID, c.healPartition(p.ID))
		}
		if objection != none && !waived {
			return objection
		}
	}
	return none
}

func keepsTheFullestCopy(c Case, a Action) Objection {
	for _, p := range c.leftToPeers(a) {
		if objection := c.examinationOf(p); objection != none {
			return objection
		}
		_, accepted := a.LossOf(p.ID)
		if objection := c.evidenceOn(p).commitObjection(); objection != none && !accepted {
			return objection
		}
	}
	return none
}

func (e evidence) commitObjection() Objection { return cmp.Or(copiesAgree(e), liveCopyIsFullest(e)) }

// A pauseless segment that is still COMMITTING may have no other copy.
func segmentIsNotCommitting(c Case, a Action) Objection {
	for _, segments := range c.Committing {
		if slices.Contains(segments, a.Segment) {
			return CommitPending.because("%s is still COMMITTING, and a reset could discard its only copy. Check the deep store, and wait for the commit.", a.Segment)
		}
	}
	return none
}

// Validation holds the table's ideal-state lock while it calls the stream, and commits wait behind it. A skip's commits call it too.
func streamIsQuick(c Case, a Action) Objection {
	switch {
	case !a.definition().callsStream:
	case c.KafkaError() != "":
		return StreamSlow.because("The stream cannot be read: %s. Restore access to it.", c.KafkaError())
	case c.StreamLatency > slowStream:
		return StreamSlow.because("Asking the stream for offsets takes %s, and %s would block the table's commits meanwhile. Wait until it answers quickly.", c.StreamLatency.Round(time.Second), a.Remedy)
	}
	return none
}

// With several topics, Pinot looks up where all but the last begin by the first topic's offset criterion, and starts no earlier than that.
func skipsNothing(c Case, a Action) Objection {
	severalTopics := len(c.Config.Streams) > 1
	if a.definition().validates && severalTopics && !c.Config.Streams[0].FromSmallest {
		return MaySkipRecords.because("With several topics, a resume or a validation can jump to the end of one. Set auto.offset.reset to smallest on the first stream.")
	}
	autoReset := slices.ContainsFunc(c.Config.Streams, func(s pinot.Stream) bool { return s.AutoReset && !s.Backfill })
	_, noBackfill := BackfillStream(c.Table, c.Config, c.Settings)
	backfilled := noBackfill == none && c.Topics != nil && !slices.ContainsFunc(c.Topics, func(t health.Topic) bool { return !t.Asked() })
	if a.definition().startsSegments && autoReset && !backfilled {
		return MaySkipRecords.because("Pinot's offset auto reset is on, so %s could jump to the end of the stream, and nothing would backfill the gap. Turn it off first.", a.Remedy)
	}
	return none
}

// consumeFrom reaches every partition that has no consuming replica, not only the one that it is meant for.
func repeatsNothing(c Case, a Action) Objection {
	for _, p := range c.reached(a) {
		startsAfresh := p.Segment != "" && (!c.hasConsumingReplica(p) || a.drops(p))
		allNew := a.FromOldest && c.wholeTopicIsUnread(p)
		if startsAfresh && !allNew && a.readsFromOldest() {
			return MayRepeatRecords.because("Partition %d would have no consuming replica either, and would be read again from the start of the topic. First run %s.", p.ID, c.healPartition(p.ID))
		}
	}
	return none
}

// A request to commit is a flag that the consume loop polls, so a dead or blocked thread never sees it.
// The table's other partitions would stay stopped while the pause waited for this one.
func canDrain(c Case, a Action) Objection {
	for _, p := range c.committed(a) {
		_, accepted := a.LossOf(p.ID) // a consumer behind retention stands still, alive or not, and only a pause can tell
		if !hasLiveReplica(p) && !isBlockedByTransactions(p) && !c.maySleepUnderOldLimit(p, a) && !accepted {
			return CannotDrain.because("Partition %d has no replica that is known to be alive, so it would never commit. %s", p.ID, c.insteadOfCommit(p))
		}
	}
	return none
}

// Before 1.3 a pause has no comment, so one that a person makes during ours would be lifted with it.
func pauseCanBeRecognised(c Case, _ Action) Objection {
	optedIn := c.Request != nil || c.Settings.PauseWithoutComment
	if !c.Pause.KeepsComments && !optedIn {
		return PauseNotOptedIn.because("This Pinot keeps no comment on a pause, so ours cannot be told from a person's. Set pause_without_comment to allow it.")
	}
	return none
}
