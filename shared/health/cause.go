package health

import "slices"

// A Status sums up a replica, a partition or a table.
type Status string

// The statuses.
const (
	Paused              Status = "PAUSED"
	StalledCommit       Status = "STALLED_COMMIT"
	NoConsumingSegments Status = "NO_CONSUMING_SEGMENTS"
	DroppingRecords     Status = "DROPPING_RECORDS"
	CriticalLag         Status = "CRITICAL_LAG"
	Unknown             Status = "UNKNOWN"
	Healthy             Status = "HEALTHY"
)

var precedence = []Status{Paused, StalledCommit, NoConsumingSegments, DroppingRecords, CriticalLag, Unknown, Healthy}

func (s Status) before(other Status) bool {
	return slices.Index(precedence, s) < slices.Index(precedence, other)
}

// A Cause says why something does not consume as it should.
type Cause string

// The causes.
const (
	BadRecord             Cause = "bad_record"
	ConsumerDead          Cause = "consumer_dead"
	ReplicaError          Cause = "replica_error"
	AllReplicasOffline    Cause = "all_replicas_offline"
	SomeReplicasOffline   Cause = "some_replicas_offline"
	NoSuccessor           Cause = "no_successor"
	CommitsBlocked        Cause = "commits_blocked"
	CommitHalfFinished    Cause = "commit_half_finished"
	PauselessCommitStuck  Cause = "pauseless_commit_stuck"
	CommitFailing         Cause = "commit_failing"
	OffsetAheadOfStream   Cause = "offset_ahead_of_stream"
	OffsetBehindRetention Cause = "offset_behind_retention"
	BlockedByErrorSegment Cause = "blocked_by_error_segment"
	BlockedByTransactions Cause = "blocked_by_transactions"
	ConsumerParked        Cause = "consumer_parked"
	ConsumerFrozen        Cause = "consumer_frozen"
	ConsumerNotStarted    Cause = "consumer_not_started"
	PartitionMissing      Cause = "partition_missing"
	ServerDown            Cause = "server_down"
	Lagging               Cause = "lagging"
	FaultyCopies          Cause = "faulty_copies"
	RowsDropped           Cause = "rows_dropped"
)

// A Kind groups causes by how long one should wait before believing them.
type Kind string

// The kinds.
const (
	Dead   Kind = "dead"   // will not pass by itself, so there is no point in waiting
	Stuck  Kind = "stuck"  // only time tells it from a slow moment
	Outage Kind = "outage" // one event that many tables share
	Notice Kind = "notice" // not a stall
)

// An Explanation puts a cause, or a reason for not knowing, in plain words.
type Explanation struct {
	Kind    Kind // empty for a Reason
	Summary string
	// NextStep says what to look into. It changes nothing in Pinot, as no cure is safe for every table.
	NextStep string
}

type explainedCause struct {
	cause Cause
	Explanation
}

// causes are in order of precedence: a partition or a table is given the first that it has.
var causes = []explainedCause{
	{AllReplicasOffline, Explanation{Dead, "every replica gave up consuming, and Pinot took them OFFLINE",
		"Find the exception in the servers' logs."}},
	{BadRecord, Explanation{Dead, "a record makes the segment's build fail, on every replica and after every reset",
		"Do not reset a replica or restart its server before the table's config has been changed, as it would fail again."}},
	{ConsumerDead, Explanation{Dead, "the consumer thread has died, most often in a failed segment build",
		"Check the server's disk and memory."}},
	{ReplicaError, Explanation{Dead, "the replica is in ERROR, so its consumer never started",
		"Find the failed state transition in the server's log."}},
	{NoSuccessor, Explanation{Dead, "the newest segment is sealed and no new one was started",
		"Look for a deleted segment, or a resume that came before its pause had drained."}},
	{SomeReplicasOffline, Explanation{Dead, "a replica gave up consuming and is OFFLINE while its peers go on",
		"Find the exception in that server's log."}},
	{CommitsBlocked, Explanation{Stuck, "many partitions are waiting to commit at once",
		"Look for slow stream calls in the controller's log, and check the deep store. Do not pause, resume or run validation."}},
	{CommitHalfFinished, Explanation{Stuck, "the segment is recorded as committed, but the ideal state still has it consuming",
		"Look for a restart in the controller's log. Do not pause or reset."}},
	{PauselessCommitStuck, Explanation{Stuck, "a pauseless segment is still not in the deep store",
		"Check the deep store. Do not reset."}},
	{CommitFailing, Explanation{Stuck, "the segment is full and its commit does not finish",
		"Check the deep store and the controller's log. Do not pause or reset."}},
	{OffsetAheadOfStream, Explanation{Stuck, "the offset is past the end of the stream, as when a topic is recreated",
		"Find out whether the topic was made again or truncated."}},
	{OffsetBehindRetention, Explanation{Stuck, "the stream no longer holds the records at the consumer's offset",
		"Raise the topic's retention, so that no more records are lost."}},
	{BlockedByErrorSegment, Explanation{Stuck, "the consumer waits for an older segment that is in ERROR on its server",
		"Find out in the server's log why the older segment did not load."}},
	{BlockedByTransactions, Explanation{Stuck, "one fetch does not get the consumer past aborted records or a transaction's marker",
		"Do not reset. First raise the stream's max.partition.fetch.bytes to the size in the evidence of check, or follow the runbook if that has none."}},
	{ConsumerParked, Explanation{Stuck, "Pinot has parked the consumer to protect its server's heap (OOM protection)",
		"Search the server's log for \"OOM protection\". If that is active, free some heap, and the consumer goes on by itself. " +
			"If not, take a thread dump. Do not reset or restart."}},
	{ConsumerFrozen, Explanation{Stuck, "the consumer says that it is consuming, but does not read the records that wait",
		"Take a thread dump of the server."}},
	{ConsumerNotStarted, Explanation{Stuck, "the server has not started a consumer for the segment",
		"Look in the server's log for a state transition that hangs."}},
	{PartitionMissing, Explanation{Stuck, "the stream has a partition for which Pinot has no segment",
		"Check that the table is meant to read that partition."}},
	{ServerDown, Explanation{Outage, "the replica's server is down",
		"Start the server."}},
	{Lagging, Explanation{Notice, "the partition is not stalled, but is far behind",
		"If it is not catching up, check the rate limit and the server's load, or add partitions."}},
	{FaultyCopies, Explanation{Notice, "a finished segment lacks a copy, or its replicas differ",
		"Leave its servers running, as one of them may have the only whole copy."}},
	{RowsDropped, Explanation{Notice, "offsets move but no row is indexed: all records are filtered out or cannot be decoded",
		"If that is not intended, compare the producer's format with the table's decoder, schema, transforms and filter. Do not commit, pause or reload the table, as the records are easiest to get back before a commit."}},
}

// isFreeze reports whether the cause is a consumer that says that it is consuming, and stands before records.
func (c Cause) isFreeze() bool {
	return c == ConsumerFrozen || c == ConsumerParked || c == BlockedByTransactions
}

func (c Cause) rank() int {
	if i := slices.IndexFunc(causes, func(e explainedCause) bool { return e.cause == c }); i >= 0 {
		return i
	}
	return len(causes)
}

// Explain describes the cause.
func (c Cause) Explain() Explanation {
	if c == "" || c.rank() == len(causes) {
		return Explanation{}
	}
	return causes[c.rank()].Explanation
}

// Causes lists every cause, the gravest first.
func Causes() []Cause {
	all := make([]Cause, len(causes))
	for i, e := range causes {
		all[i] = e.cause
	}
	return all
}

// A Reason says why a status is UNKNOWN.
type Reason string

// The reasons.
const (
	ControllerUnreachable Reason = "controller_unreachable"
	AccessDenied          Reason = "access_denied"
	ReadFailed            Reason = "read_failed"
	TopicRemoved          Reason = "topic_removed"
	StreamUnreachable     Reason = "stream_unreachable"
	ServersNotAnswering   Reason = "servers_not_answering"
	NoStreamOffsets       Reason = "no_stream_offsets"
	BacklogUnconfirmed    Reason = "backlog_unconfirmed"
	Replaying             Reason = "replaying"
	TooEarly              Reason = "too_early"
	Stale                 Reason = "stale"
)

type explainedReason struct {
	reason Reason
	Explanation
}

var reasons = []explainedReason{
	{ControllerUnreachable, Explanation{"", "no controller answers", "Check the controllers and the network path to them."}},
	{AccessDenied, Explanation{"", "the controller refuses our credentials for this table", "Give the principal READ on the table."}},
	{ReadFailed, Explanation{"", "a read of this table failed", "Read the whole error in the evidence that a check of the table prints."}},
	{TopicRemoved, Explanation{"", "a topic has been removed from the table's config while it is read, so partitions may change topic at their next commit",
		"Put the topic back at its old position in the list of streams. Only if it was the last of the list, you can wait for its partitions to commit instead."}},
	{StreamUnreachable, Explanation{"", "neither Pinot's servers nor we can reach the stream", "Check Kafka and the network path to it."}},
	{ServersNotAnswering, Explanation{"", "a live server does not report its consumers: it hangs, or cannot reach the stream",
		"Check the stream first, then the server."}},
	{NoStreamOffsets, Explanation{"", "Pinot does not say where this stream ends, so idle and stuck look alike",
		"For Kafka, turn on Kafka access. For other streams, declare the table under never_idle in the config file."}},
	{BacklogUnconfirmed, Explanation{"", "no replica reads a backlog that may be only aborted or open transactions", "Turn on Kafka access."}},
	{Replaying, Explanation{"", "a replica is reading its segment again, and has yet to pass the offset where it stuck", "Wait."}},
	{Stale, Explanation{"", "the last poll is too old to go by",
		"Check the controller's response times. If they are short, raise the exporter's request cap, or add shards."}},
	{TooEarly, Explanation{"", "it has not been watched for long enough to tell", "Wait, or check with a longer window."}},
}

func (r Reason) rank() int {
	if i := slices.IndexFunc(reasons, func(e explainedReason) bool { return e.reason == r }); i >= 0 {
		return i
	}
	return len(reasons)
}

// Explain describes the reason.
func (r Reason) Explain() Explanation {
	if r.rank() == len(reasons) {
		return Explanation{}
	}
	return reasons[r.rank()].Explanation
}

// Reasons lists every reason.
func Reasons() []Reason {
	all := make([]Reason, len(reasons))
	for i, e := range reasons {
		all[i] = e.reason
	}
	return all
}
