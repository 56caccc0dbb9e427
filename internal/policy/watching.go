package policy

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// watchTimes says at what percent of the window each look is taken. The first are close, as a plain stall needs no more.
var watchTimes = []time.Duration{0, 10, 20, 50, 75, 100}

// leastLooks lets two looks in a row show movement, and gives the stream's latency a median.
const leastLooks = 3

// PauseAfterLook returns the time until the next look of a watch that has had so many. hasNext is false once the window is over.
func PauseAfterLook(looks int, window time.Duration) (pause time.Duration, hasNext bool) {
	if looks >= len(watchTimes) {
		return 0, false
	}
	return window * (watchTimes[looks] - watchTimes[looks-1]) / 100, true
}

// statedCauses are those that Pinot or the stream states outright, and that no routine event resembles.
// A commit and a missing successor are each told from a passing state only by time.
var statedCauses = []health.Cause{
	health.BadRecord,
	health.ConsumerDead,
	health.ReplicaError,
	health.AllReplicasOffline,
	health.SomeReplicasOffline,
	health.PartitionMissing,
}

// WatchedEnough reports whether the looks so far leave no question about a stall that the rest of the window could answer.
func WatchedEnough(looks []*facts.Look, window time.Duration) bool {
	if len(looks) < leastLooks || slices.ContainsFunc(looks, isFlawed) {
		return false
	}
	last := looks[len(looks)-1]
	before := looks[len(looks)-2]
	return isPlain(before) && isPlain(last) && SameFaults(before, last) && !HasFreshError(last.Verdict) && freezesAreProved(last, window)
}

// A freeze that has lasted for a window need not be watched for another. The time of the last row does not show that by itself,
// as the stream may have been idle since. So Kafka must have dated the record that waits.
func freezesAreProved(look *facts.Look, window time.Duration) bool {
	for _, p := range look.Verdict.Partitions {
		for _, r := range p.Replicas {
			if r.Cause == health.ConsumerFrozen && (r.Proved < window || !isDatedByKafka(look, p, r)) {
				return false
			}
		}
	}
	return true
}

func isDatedByKafka(look *facts.Look, p health.Partition, r health.Replica) bool {
	if r.Consumer == nil {
		return false
	}
	offset, isNumber := r.Consumer.Offset.Number()
	return isNumber && !look.Records[health.Probe{Partition: p.ID, Offset: offset}].Time.IsZero()
}

func isFlawed(look *facts.Look) bool {
	readFailed := look.Failure != "" || look.FailedRead != nil || look.KafkaError() != ""
	return readFailed || look.Consumers.ServersFailing > 0 || look.StreamLatency > slowStream
}

// isPlain reports whether a table is stalled, and each of its replicas either has a plain fault or is seen to move.
// One that is idle or committing may prove to be stuck, which the guards must know. But the peer of a thread that has died
// in its build can only wait for it, so more looks would show nothing new.
func isPlain(look *facts.Look) bool {
	if look.Verdict.Status != health.StalledCommit {
		return false
	}
	for _, p := range look.Verdict.Partitions {
		onlyMoves := len(p.Replicas) > 0 && (p.Status == health.Healthy || p.Status == health.CriticalLag || p.Status == health.DroppingRecords)
		if p.Uneven || len(look.Committing[p.ID]) > 0 || (!onlyMoves && !isPlainFault(p.Finding, p)) {
			return false
		}
		for _, r := range p.Replicas {
			isFull := r.Consumer != nil && r.Consumer.Segment == p.Segment && look.IsAtFlushThreshold(p, r)
			waitsForDeadPeer := (p.Cause == health.ConsumerDead || p.Cause == health.BadRecord) && r.Activity == health.Committing && r.Status == health.Healthy && isFull
			if r.Rows != nil || (!moves(r) && !waitsForDeadPeer && !isPlainFault(r.Finding, p)) {
				return false
			}
		}
	}
	return true
}

func moves(r health.Replica) bool { return r.Activity == health.Moving && r.Status != health.Unknown }

func isPlainFault(f health.Finding, p health.Partition) bool {
	isLeftBehind := f.Cause == health.ConsumerFrozen && slices.ContainsFunc(p.Replicas, moves)
	return f.Status == health.StalledCommit && f.Also == "" && (isLeftBehind || slices.Contains(statedCauses, f.Cause))
}
