// Package health judges a table's ingestion from observations over time. It does no I/O and reads no clock:
// the same observations always give the same verdicts.
package health

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// An Observation is one look at a table.
type Observation struct {
	Time time.Time
	// Failure is set if the table could not be read, and Error says why. The fields below are then void.
	Failure Reason
	Error   string

	Config     pinot.TableConfig
	Pause      pinot.Pause
	Ideal      pinot.View
	Consumers  pinot.Consumers
	Committing map[int][]string // on pauseless tables; nil is unknown
	// Unasked says why the controller was not asked for Consumers. They are then those of the servers that have answered themselves.
	Unasked string

	// The details are read only when History.Doubts names a partition.
	External pinot.View
	Servers  map[string]ServerState
	Segments map[string]pinot.SegmentMetadata
	Jobs     pinot.Jobs
	// FailedAt has when replicas went into ERROR, by their servers' clocks. A short look reads it.
	FailedAt map[pinot.Replica]time.Time
	// Followed has, by name, the external view of the older segments that a repair waits for.
	Followed map[string]pinot.Segment
	// Rows has, by segment, the different copies that the broker found of those that are Unheard.
	Rows map[string][]pinot.Copy
	// RowsFailure is set if that query failed, and RowsError says why.
	RowsFailure Reason
	RowsError   string
	// RowsTimeUnit is how much later than its time a row may have come.
	RowsTimeUnit time.Duration
	// PausedTopics has the positions in Config.Streams of topics that are paused by themselves. Nil is unknown.
	PausedTopics map[int]bool
	// Protection has, of the servers that History.StandingOn named, those that may park the table's consumers.
	Protection map[string]Protection
	// ServerLimits has the rate limits of those servers.
	ServerLimits map[string]pinot.ServerLimit

	// With Kafka access, Topics has an entry for each of Config.Streams.
	Topics []Topic
	// Records holds what Kafka has at the positions that History.Probes named.
	Records map[Probe]stream.Record
}

// A Topic is what Kafka says of one of the table's streams. It has no partitions if it is not Kafka's, or on Error.
type Topic struct {
	stream.Topic
	Error string
}

// Asked is false for a stream that is not Kafka's, or whose cluster is left out.
func (t Topic) Asked() bool { return t.Partitions != nil || t.Error != "" }

// ConfigIsHidden reports whether Kafka gives us the topic's offsets, and not its config.
func (t Topic) ConfigIsHidden() bool {
	return t.Partitions != nil && t.Cleanup == stream.CleanupUnknown
}

// A Probe is a position in a partition, by Pinot's id, whose next record is of interest.
type Probe struct {
	Partition int
	Offset    int64
}

// ServerState is what the controller knows of a server.
type ServerState struct {
	Down       bool
	Restarting bool
}

// Limits are the judge's allowances. The exporter leaves MaxStall, MaxLag and MaxStaleness at 0, as those thresholds are the alert rules'.
type Limits struct {
	CommitGrace  time.Duration // how long a commit may take
	RestartGrace time.Duration // how long a restarting server is excused while a peer is current
	ResumeGrace  time.Duration // how long partitions may take to come back after a pause
	MarkerLag    int64         // a lag up to this may be only transaction markers
	MaxStall     time.Duration // a Stuck cause that has lasted less is not yet a stall
	// MaxProvedStall takes the place of MaxStall for a cause that is Proved, unless it is 0.
	MaxProvedStall time.Duration
	MaxLag         int64 // more than this is CRITICAL_LAG; 0 is no limit
	// MaxStaleness is the same for how long a record is known to have waited.
	MaxStaleness time.Duration
	// MaxIdle is the longest that a user says a partition may get no record. It matters only where the stream's end is unknown. 0 is no limit.
	MaxIdle time.Duration
	// Backdate dates a freeze that began before the first observation from Pinot's timestamps. It is for short looks.
	Backdate bool
}

// DefaultLimits returns the allowances that suit Pinot's default settings.
func DefaultLimits() Limits {
	return Limits{CommitGrace: 5 * time.Minute, RestartGrace: 10 * time.Minute, ResumeGrace: 2 * time.Minute, MarkerLag: 10}
}

// Pinot itself gives up on a rebalance that has been silent for this long.
const rebalanceTimeout = time.Hour

// Rebalancing reports whether a rebalance is moving the table's replicas.
func (o *Observation) Rebalancing() bool {
	return !o.Jobs.RebalanceHeartbeat.IsZero() && o.Time.Sub(o.Jobs.RebalanceHeartbeat) < rebalanceTimeout
}

// Held returns the offsets that Kafka holds of a partition, if that is known.
func (o *Observation) Held(id int) (offsets.Range, bool) {
	_, partition := o.Config.Locate(id)
	held, ok := o.topic(id).Partitions[partition]
	return held, ok
}

func (o *Observation) topic(id int) Topic {
	if index, _ := o.Config.Locate(id); index < len(o.Topics) {
		return o.Topics[index]
	}
	return Topic{}
}

// ExternalState is that of a partition's newest segment. It is empty if the server has not taken that up.
func (o *Observation) ExternalState(id int, server string) pinot.State {
	if external := o.External.Newest[id]; external.Name == o.Ideal.Newest[id].Name {
		return external.Replicas[server]
	}
	return ""
}

// retired reports whether a partition that has segments is no longer meant to be read.
func (o *Observation) retired(id int) bool {
	s := o.Config.StreamOf(id)
	_, partition := o.Config.Locate(id)
	_, held := o.Held(id)
	return s.Type == "" ||
		o.isOfRemovedTopic(id) ||
		s.Type == "kinesis" || // a closed shard
		s.Partitions != nil && !slices.Contains(s.Partitions, partition) ||
		o.topic(id).Partitions != nil && !held
}
