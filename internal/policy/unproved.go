package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// A stalled replica is stale, but it serves every old row. Its replay drops them, so it takes proof that they will come back.
// replay.go looks for the signs that they will not. That it finds none is no proof.
//
// replayProofs each return a sentence on what is not proved, or nothing. Its words do not change from look to look.
var replayProofs = []func(replay) string{
	noPeerCouldCommit,

	// The stream holds the same records.
	kafkaShowsTheRecords,
	topicIsNotCompacted,
	recordsPredateTheRows,
	jumpsCanBeRead,

	// The same records make the same rows.
	shapeIsAsItWas,
	functionsAreRepeatable,
	timesAreTheRecords,

	// The cause will not stop the replay too.
	notParked,
	serverReadsTheTable,
}

// A replay is one server's reading of a partition's newest segment again.
type replay struct {
	evidence
	server string
	// byRestart means that the server takes no queries until it has caught up.
	byRestart bool
}

// servesRows is true until it is known that no replica holds a row of a partition's newest segment.
func (c Case) servesRows(p health.Partition) bool {
	if c.HoldsNothing(p.ID) {
		return false
	}
	examination, done := c.Examined[p.ID]
	counted := done && examination.Err == nil && examination.Unseen == 0 && !c.Unqueried
	return !counted || c.evidenceOn(p).fullest().Rows > 0
}

// servedRowsReplayed returns the partitions of which the action drops rows, or gives queries a replica that has yet to read them.
func (c Case) servedRowsReplayed(a Action) []health.Partition {
	if a.Remedy != config.Reset && !a.Restarts() {
		return nil
	}
	return where(c.replayed(a), c.servesRows)
}

// unproved returns what stands between an action and the proof that it leaves the table no worse.
func (c Case) unproved(a Action) []string {
	gaps := c.unprovedCopies(a)
	for _, p := range c.servedRowsReplayed(a) {
		gaps = append(gaps, replay{c.evidenceOn(p), a.Server, a.Restarts()}.unproved(replayProofs)...)
	}
	if c.resetsBlindly(a) {
		gaps = append(gaps, "Without Kafka access, nothing shows that the stream still holds the segment's first record. If it does not, the consumer will jump to the end. "+
			"Turn it on, or vouch for the stream with max_replay_age.")
	}
	if a.Temporary() == Pause {
		gaps = append(gaps, c.unsafeResumes(a)...)
	}
	return withoutRepeats(gaps)
}

func (r replay) unproved(proofs []func(replay) string) []string {
	var gaps []string
	for _, proof := range proofs {
		if gap := proof(r); gap != "" {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// Only a person can go on without the proof, and only without those parts of it that the plan named.
func replayIsProved(c Case, a Action) Objection {
	gaps := c.unproved(a)
	if len(gaps) == 0 {
		return none
	}
	if !c.Request.isAttended() {
		return ReplayUnproven.because("Nothing proves that %s would leave the table's rows as they are. %s %s", a, strings.Join(gaps, " "), goOnUnproved(c.heal()))
	}
	namesEveryGap := func(confirmed Action) bool {
		return a.same(confirmed) && !slices.ContainsFunc(gaps, func(gap string) bool { return !slices.Contains(confirmed.Unproved, gap) })
	}
	if c.Request.isConfirmed() && !slices.ContainsFunc(c.Request.Confirmed, namesEveryGap) && !c.repeatsConfirmed(a) {
		return PlanOutdated
	}
	return none
}

// repeatsConfirmed reports whether a person has named a remedy for each replica, and one has had it. That one is now a live peer.
func (c Case) repeatsConfirmed(a Action) bool {
	isTheSameElsewhere := func(tried Action) bool { return tried.Remedy == a.Remedy && tried.Partition == a.Partition }
	return c.Request.namesRemedy() && slices.ContainsFunc(c.Tried, isTheSameElsewhere)
}

// unsafeResumes is for a pause. The resume that ends it must be sent whatever has happened, and reads again each partition that has gone OFFLINE meanwhile.
func (c Case) unsafeResumes(a Action) []string {
	const risk = "If partition %d went OFFLINE during the pause, the resume would read it again, which %s."
	var gaps []string
	for _, p := range c.committed(a) {
		_, accepted := a.LossOf(p.ID)
		if refusal := c.replayObjection(p).Refusal; refusal.isAboutLoss() && !accepted {
			gaps = append(gaps, fmt.Sprintf(risk, p.ID, "may lose records ("+refusal+")"))
		} else if c.keysMatter() {
			gaps = append(gaps, fmt.Sprintf(risk, p.ID, "can let duplicates in"))
		}
	}
	const mostNamed = 3
	return gaps[:min(len(gaps), mostNamed)]
}

func noPeerCouldCommit(r replay) string {
	mayBeWell := func(peer health.Replica) bool { return peer.Server != r.server && !r.stalled(peer.Finding) }
	if !r.byRestart && r.p.Cause != health.BadRecord && slices.ContainsFunc(r.p.Replicas, mayBeWell) {
		return "Another replica may be live, and its commit would keep the rows with no replay."
	}
	return ""
}

// isVouchedFor reports whether a user has said how long the stream keeps its records. recordsAreYoung holds the segment to that.
func (r replay) isVouchedFor() bool {
	index, _ := r.Config.Locate(r.p.ID)
	accessFails := r.DoneWithout[index] != nil && !r.kafka
	return r.Settings.MaxReplayAge > 0 && !accessFails
}

func kafkaShowsTheRecords(r replay) string {
	switch {
	case r.readsRecords() || r.isVouchedFor():
		return ""
	case !r.Config.StreamOf(r.p.ID).IsKafka():
		return "Only Kafka can be asked whether it still holds the records. Vouch for this stream with max_replay_age."
	case r.KafkaTrouble() != "" || r.RecordsDenied:
		return "Kafka access fails, or lacks the right to read the topic, so nothing shows that the stream still holds the records. Mend the access."
	}
	return "Without Kafka access, nothing shows that the stream still holds the records. Turn it on, or vouch for the stream with max_replay_age."
}

func topicIsNotCompacted(r replay) string {
	if !r.readsRecords() {
		return ""
	}
	index, _ := r.Config.Locate(r.p.ID)
	switch cleanup := r.Topics[index].Cleanup; {
	case cleanup == stream.Compacted:
		return "The topic is compacted, so it may have lost records in the middle of the segment."
	case cleanup == stream.CleanupUnknown && !r.isVouchedFor():
		return "The topic's config cannot be read, so it may be compacted. Give the Kafka login DescribeConfigs on it."
	}
	return ""
}

// A topic that was made again has the same offsets. The signs of that all compare times, so some time must be there to compare.
func recordsPredateTheRows(r replay) string {
	if !r.readsRecords() || r.isVouchedFor() {
		return ""
	}
	knownToBeNoLater := func(record, mark time.Time) bool { return !record.IsZero() && !mark.IsZero() && !later(record, mark) }
	predates := knownToBeNoLater(r.OldestRecord.Time, r.segment.Created) || knownToBeNoLater(r.FirstRecord.Time, r.FirstRowsTime)
	for _, consumer := range r.consumers {
		predates = predates || knownToBeNoLater(r.FirstRecord.Time, facts.Latest(consumer.LastRow, streamTimeOfLastRow(consumer)))
	}
	if !predates {
		return "No time stamp shows that the stream's records are older than the rows, so the topic may have been made again."
	}
	return ""
}

// Without Kafka access, only a server's own report tells a jump over expired records from a filter's work.
func jumpsCanBeRead(r replay) string {
	if r.JumpUnknown != nil {
		return "A replica has fewer rows than offsets, and Pinot's /debug route, which would show a jump over expired records, cannot be read. Allow that route, or turn on Kafka access."
	}
	return ""
}

func shapeIsAsItWas(r replay) string {
	switch {
	case r.Shape.Undated != nil:
		return "Pinot's /zk routes cannot be read, so nothing shows that the table's config and schema are as they were when the segment began."
	case !r.Shape.HasHeldSince(r.segment.Created):
		return "The table's config or schema has been edited since the segment began, so the same records may now make other rows."
	}
	return ""
}

func functionsAreRepeatable(r replay) string {
	if function := r.Shape.Unrepeatable; function != "" {
		return fmt.Sprintf("The table's rows depend on %q, which is not known to give the same result twice.", function)
	}
	return ""
}

// Where a record has no time, a consumer gives its row the time at which that consumer started.
func timesAreTheRecords(r replay) string {
	rows := r.fullest()
	rowsTime := rows.Newest.Add(r.TimeUnit)
	hasOneTime := rows.Rows > 1 && !rows.Newest.IsZero() && rows.Oldest.Equal(rows.Newest)
	mayBeAStart := hasOneTime && !later(r.segment.Created, rowsTime)
	readLater := func(consumer pinot.Consumer) bool { return later(r.lastRecordTime(consumer), rowsTime) }
	if mayBeAStart && slices.ContainsFunc(r.consumers, readLater) {
		return "Every row has the same time, though the records came at different times, so Pinot may be filling the time column from its clock."
	}
	return ""
}

func (r replay) replica() health.Replica {
	own, _ := find(r.p.Replicas, func(replica health.Replica) bool { return replica.Server == r.server })
	return own
}

func (r replay) mayHave(cause health.Cause) bool {
	return r.replica().Cause == cause || r.replica().Also == cause
}

func notParked(r replay) string {
	if r.mayHave(health.ConsumerParked) {
		return "Pinot may have parked the consumer to protect the server's heap, and would park a new one too."
	}
	return ""
}

// Whatever holds a frozen consumer, such as a schema registry that does not answer, would hold a new one at its first record.
// That consumer may be another partition's, on the same server.
func serverReadsTheTable(r replay) string {
	neighbours := r.neighbours()
	isHeldUp := func(n health.Replica) bool { return n.Consumer != nil && !n.Consumer.Dead && !isLive(n) }
	isMoving := func(n health.Replica) bool { return n.Activity == health.Moving }
	mayHoldConsumers := r.replica().Cause == health.ConsumerFrozen || slices.ContainsFunc(neighbours, isHeldUp)
	peerServesMeanwhile := r.byRestart && hasLiveReplica(r.p)
	if !mayHoldConsumers || peerServesMeanwhile || slices.ContainsFunc(neighbours, isMoving) {
		return ""
	}
	return "No other partition of the table is being read on " + r.server + ", so what holds a consumer there may hold a new one too."
}

// neighbours returns the server's replicas of the topic's other partitions.
func (r replay) neighbours() []health.Replica {
	var neighbours []health.Replica
	for _, other := range r.Verdict.Partitions {
		sameStream := r.Config.StreamOf(other.ID).Topic == r.Config.StreamOf(r.p.ID).Topic
		if other.ID != r.p.ID && sameStream {
			neighbours = append(neighbours, Action{Server: r.server}.targets(other)...)
		}
	}
	return neighbours
}
