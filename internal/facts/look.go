// Package facts has what is known of a table or a server, as plain data. Package observe reads it, and package policy decides on it.
// It does no I/O and reads no clock.
package facts

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/copies"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Look is an observation and the verdict on it. Nothing changes one that has been handed on: whoever adds to it makes a copy.
type Look struct {
	health.Observation
	// Table and Controller are for the commands that advice names.
	Table, Controller string

	Verdict health.Table
	Began   time.Time // before any of its reads
	Gone    bool      // the table does not exist
	// Earlier has the consumers as a look found them some seconds before, if there was one.
	Earlier []pinot.Consumer
	// FailedRead is the failure of a read that the verdict can do without, but a repair cannot.
	FailedRead error
	// ProbeError is the failure of a read of one of Kafka's records.
	ProbeError error
	// DoneWithout has, by position in Config.Streams, the lasting failures of Kafka reads that the verdict and the guards do without.
	DoneWithout map[int]error
	// Hung has the table's servers that keep the controller waiting. Only the exporter's polls know of them.
	Hung []string
	// OutOfReach has the other servers, if they then cannot be asked themselves.
	OutOfReach []string
	// Dropped has the replicas that a reset has taken from their server and never finished with. External has them OFFLINE.
	Dropped []pinot.Replica
	// Reused means that the reports were as before, so that the config and the details are those of an earlier look.
	Reused bool
	// IsBefore16 means that Pinot is known to be older than 1.6. That is asked only if Ideal.HasUploads.
	IsBefore16 bool
	// StreamLatency is how long the reads that reach the stream took.
	StreamLatency time.Duration
	// Examined has, by id, the partitions that have been examined.
	Examined map[int]Examination
	// Unqueried has an examination leave the rows alone, because queries would wait for a server that hangs.
	Unqueried bool
	// CopyReport is what is wrong with the finished segments. It is nil unless they have been examined.
	CopyReport *copies.Report
}

// Unread returns a look that has read nothing, for the decisions that need only the table's name and the time.
func Unread(table string, now time.Time) *Look {
	return &Look{Table: table, Observation: health.Observation{Time: now}}
}

// WithUnqueried returns a copy with that value of Unqueried.
func (l *Look) WithUnqueried(unqueried bool) *Look {
	look := *l
	look.Unqueried = unqueried
	return &look
}

// WithCopies returns a copy that has that report.
func (l *Look) WithCopies(report copies.Report) *Look {
	look := *l
	look.CopyReport = &report
	return &look
}

// WithExamined returns a copy that has these examinations too. Those that the look has already stand.
func (l *Look) WithExamined(more map[int]Examination) *Look {
	look := *l
	look.Examined = map[int]Examination{}
	maps.Copy(look.Examined, more)
	maps.Copy(look.Examined, l.Examined)
	return &look
}

// ConsumersOf returns the reported consumers of a partition's newest segment.
func (l *Look) ConsumersOf(id int) []pinot.Consumer {
	return slices.DeleteFunc(OfPartition(l.Consumers, id), func(c pinot.Consumer) bool { return c.Segment != l.Ideal.Newest[id].Name })
}

// OfPartition returns the consumers of one partition, in a new slice.
func OfPartition(consumers pinot.Consumers, id int) []pinot.Consumer {
	byPartition := func(c pinot.Consumer, id int) int { return cmp.Compare(c.Partition, id) }
	from, _ := slices.BinarySearchFunc(consumers.List, id, byPartition)
	to, _ := slices.BinarySearchFunc(consumers.List, id+1, byPartition)
	return slices.Clone(consumers.List[from:to])
}

// IsRead reports whether some consumer of a partition's newest segment is reported, or shows by its rows.
func (l *Look) IsRead(id int) bool {
	return len(l.ConsumersOf(id)) > 0 || len(l.Rows[l.Ideal.Newest[id].Name]) > 0
}

// HoldsNothing reports whether no server has any row of a partition's newest segment in its memory.
func (l *Look) HoldsNothing(id int) bool {
	segment := l.Ideal.Newest[id]
	if segment.Count(pinot.Consuming) == 0 {
		return true
	}
	consumers := l.ConsumersOf(id)
	external := l.External.Newest[id]
	someAreSilent := external.Name == segment.Name && external.Count(pinot.Consuming) > len(consumers)
	return !someAreSilent && !slices.ContainsFunc(consumers, l.hasRead)
}

func (l *Look) hasRead(c pinot.Consumer) bool {
	return c.Offset != l.Segments[c.Segment].Start || !c.LastRow.IsZero()
}

// HasNoRow reports whether a consumer says itself that it holds no row.
func (l *Look) HasNoRow(c pinot.Consumer) bool { return c.NoRowYet || !l.hasRead(c) }

// Serves takes a segment of the ideal state. Of an older one, the look has the external view only if that shows an ERROR.
func (l *Look) Serves(server string, segment pinot.Segment) bool {
	isOn := func(state pinot.State) bool { return state == pinot.Online || state == pinot.Consuming }
	for _, external := range slices.AppendSeq(slices.Clone(l.External.Errors), maps.Values(l.External.Newest)) {
		if external.Name == segment.Name && !isOn(external.Replicas[server]) {
			return false
		}
	}
	state := l.Servers[server]
	return isOn(segment.Replicas[server]) && !state.Down && !state.Restarting
}

// HasDropped reports whether a server lacks a segment that Pinot's own external view says it consumes.
func (l *Look) HasDropped(server, segment string) bool {
	return slices.Contains(l.Dropped, pinot.Replica{Segment: segment, Server: server})
}

// TopicError says what went wrong, if anything, in reading the topic behind a partition.
func (l *Look) TopicError(partition int) string {
	if index, _ := l.Config.Locate(partition); index < len(l.Topics) {
		return l.Topics[index].Error
	}
	return ""
}

// KafkaError says what went wrong, if anything, in reading Kafka.
func (l *Look) KafkaError() string {
	for _, topic := range l.Topics {
		if topic.Error != "" {
			return topic.Error
		}
	}
	if l.ProbeError != nil {
		return l.ProbeError.Error()
	}
	return ""
}

// KafkaTrouble is KafkaError, or else a failure that the look has done without.
func (l *Look) KafkaTrouble() string {
	trouble := l.KafkaError()
	for _, index := range slices.Sorted(maps.Keys(l.DoneWithout)) {
		trouble = cmp.Or(trouble, l.DoneWithout[index].Error())
	}
	return trouble
}

// Partition returns the verdict on one partition.
func (l *Look) Partition(id int) (health.Partition, bool) {
	i := slices.IndexFunc(l.Verdict.Partitions, func(p health.Partition) bool { return p.ID == id })
	if i < 0 {
		return health.Partition{}, false
	}
	return l.Verdict.Partitions[i], true
}

// ConsumesOn goes by the ideal state, so that replica may be dead.
func (l *Look) ConsumesOn(p health.Partition, server string) bool {
	return l.Ideal.Newest[p.ID].Replicas[server] == pinot.Consuming
}

// Hangs reports whether a live server says nothing of its consumers, while others do. If none did, it could be the stream.
func (l *Look) Hangs(server string) bool {
	reports := slices.ContainsFunc(l.Consumers.List, func(consumer pinot.Consumer) bool { return consumer.Server == server })
	shouldReport := slices.ContainsFunc(l.Verdict.Partitions, func(p health.Partition) bool {
		return l.External.Newest[p.ID].Replicas[server] == pinot.Consuming
	})
	return shouldReport && !reports && len(l.Consumers.List) > 0
}

// IsStillDropping reports whether a server has been told to drop the newest segment, and has not finished. Its consumer's thread does not end.
func (l *Look) IsStillDropping(p health.Partition, server string) bool {
	return l.Ideal.Newest[p.ID].Replicas[server] == pinot.Offline && l.ExternalState(p.ID, server) == pinot.Consuming
}

// IsAtFlushThreshold reports whether a replica, which must have a consumer, has read as many offsets as its segment takes rows.
func (l *Look) IsAtFlushThreshold(p health.Partition, r health.Replica) bool {
	segment := l.Segments[p.Segment]
	start, _ := segment.Start.Number()
	offset, _ := r.Consumer.Offset.Number()
	return segment.FlushRows > 0 && offset-start >= segment.FlushRows
}

// IsJudgedByRows reports whether the table's consumers must not be asked for. For each replica, that would cost
// Kinesis a request, and leave Pulsar a new subscription that holds records back. Most releases would report none anyway.
func (l *Look) IsJudgedByRows() bool {
	return slices.ContainsFunc(l.Config.Streams, func(s pinot.Stream) bool { return s.Type == "kinesis" || s.Type == "pulsar" })
}

// HasOwnFault reports whether the table is stalled by more than a server that is down.
func (l *Look) HasOwnFault() bool {
	return l.Verdict.Status == health.StalledCommit && l.Verdict.Cause != health.ServerDown
}
