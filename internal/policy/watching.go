package policy

import (
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// LooksPerWatch is how many looks a whole observation window has.
const LooksPerWatch = 5

// statedCauses are those that Pinot or the stream states outright, and that no routine event resembles.
// A freeze, a commit and a missing successor are each told from a passing state only by time.
var statedCauses = []health.Cause{
	health.BadRecord,
	health.ConsumerDead,
	health.ReplicaError,
	health.AllReplicasOffline,
	health.SomeReplicasOffline,
	health.PartitionMissing,
}

// WatchedEnough reports whether the looks so far leave no question about a stall that the rest of the window could answer.
func WatchedEnough(looks []*facts.Look) bool {
	// The stream's latency is the median of a whole window's, which most of its looks settle.
	if len(looks) <= LooksPerWatch/2 || slices.ContainsFunc(looks, isFlawed) {
		return false
	}
	last := looks[len(looks)-1]
	before := looks[len(looks)-2]
	return isPlain(before) && isPlain(last) && SameFaults(before, last) && !HasFreshError(last.Verdict)
}

func isFlawed(look *facts.Look) bool {
	readFailed := look.Failure != "" || look.FailedRead != nil || look.KafkaError() != ""
	return readFailed || look.Consumers.ServersFailing > 0 || look.StreamLatency > slowStream
}

// isPlain reports whether a table is stalled, and each of its replicas either has a stated fault or is seen to move.
// One that is idle or committing may prove to be stuck, which the guards must know. But the peer of a thread that has died
// in its build can only wait for it, so more looks would show nothing new.
func isPlain(look *facts.Look) bool {
	if look.Verdict.Status != health.StalledCommit {
		return false
	}
	for _, p := range look.Verdict.Partitions {
		onlyMoves := len(p.Replicas) > 0 && (p.Status == health.Healthy || p.Status == health.CriticalLag || p.Status == health.DroppingRecords)
		if p.Uneven || len(look.Committing[p.ID]) > 0 || (!onlyMoves && !isStated(p.Finding)) {
			return false
		}
		for _, r := range p.Replicas {
			moves := r.Activity == health.Moving && r.Status != health.Unknown
			isFull := r.Consumer != nil && r.Consumer.Segment == p.Segment && look.IsAtFlushThreshold(p, r)
			waitsForDeadPeer := (p.Cause == health.ConsumerDead || p.Cause == health.BadRecord) && r.Activity == health.Committing && r.Status == health.Healthy && isFull
			if r.Rows != nil || (!moves && !waitsForDeadPeer && !isStated(r.Finding)) {
				return false
			}
		}
	}
	return true
}

func isStated(f health.Finding) bool {
	return f.Status == health.StalledCommit && f.Also == "" && slices.Contains(statedCauses, f.Cause)
}
