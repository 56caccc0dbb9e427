// Package account reconciles a partition of a table with its stream: it puts each offset into one class.
// The audit, the exporter and the ledger of gaps all find missing offsets through it.
// It does no I/O and reads no clock. Where Kafka could settle something, the result names the range to read.
package account

import (
	"cmp"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// Rules are what a table's config says of how its records become rows.
type Rules struct {
	Drops  bool // some records become no row
	Splits bool // a record may become several rows
	Dedup  bool
	// ReadCommitted means that markers and aborted records are to be expected.
	ReadCommitted bool
	// TasksRemoveSegments means that a minion task merges or deletes segments.
	TasksRemoveSegments bool
	// Hybrid means that an offline table is known to take over the older rows.
	Hybrid bool
	// FromSmallest means that the partition's first segment began at the oldest record.
	FromSmallest bool
	FlushTime    time.Duration
	// Retention is how long before Now a segment's newest event may be. It is 0 if Pinot keeps everything.
	Retention time.Duration
	Now       time.Time
	// MarkerLag is the longest run of offsets that may be only transaction markers.
	MarkerLag int64
}

// RulesOf takes Pinot's id of a partition.
func RulesOf(config pinot.TableConfig, id int, markerLag int64, now time.Time) Rules {
	return Rules{
		Drops:               config.DropsByCommit(),
		Splits:              config.SplitsRecords,
		Dedup:               config.Dedup,
		ReadCommitted:       config.StreamOf(id).ReadCommitted,
		TasksRemoveSegments: config.TasksRewriteSegments,
		FromSmallest:        config.StreamOf(id).FromSmallest,
		FlushTime:           config.StreamOf(id).FlushTime,
		Retention:           config.Retention,
		Now:                 now,
		MarkerLag:           markerLag,
	}
}

// A Segment is the offsets that were read into a segment, and the rows that came of them.
// One that was given up before its commit is an empty range at its start.
type Segment struct {
	Name     string
	Sequence int
	Created  time.Time
	// OldestEvent and NewestEvent are zero if they are not known.
	OldestEvent, NewestEvent time.Time
	offsets.Range
	Rows int64
	// Uncounted means that Rows is not known, and Unplaced that Range is not.
	Uncounted, Unplaced bool
	// Unserved means that it is finished, and that no server has it ONLINE.
	Unserved bool
	// Rewritten means that a task or an upload has replaced it, and may have removed rows.
	Rewritten bool
	// Replicas counts those that consume it.
	Replicas int
	// Jumps has one for each replica that has reported one.
	Jumps []offsets.Range
	// Backlog is what the stream had for its consumers, a moment before they stopped standing still and were beyond all of it.
	Backlog offsets.Range
	// WentBack means that its offsets and the stream's end were seen to go back together.
	WentBack bool
	// OfEarlierTopic means that it was read from another topic than the present one, as were all before it.
	OfEarlierTopic bool

	// joined counts the earlier segments that Compact has added to it.
	joined int
}

// SegmentOf takes a segment of the ideal state, and its metadata.
func SegmentOf(ideal pinot.Segment, m pinot.SegmentMetadata) Segment {
	start, hasStart := m.Start.Number()
	end, hasEnd := m.End.Number()
	if m.Status == pinot.InProgress {
		end = start
		hasEnd = true
	}
	return Segment{
		Name:        ideal.Name,
		Sequence:    ideal.Sequence,
		Created:     m.Created,
		OldestEvent: m.OldestEvent,
		NewestEvent: m.NewestEvent,
		Range:       offsets.Range{From: start, To: end},
		Rows:        m.Rows,
		Uncounted:   m.Status == pinot.Committing,
		Unplaced:    !hasStart || !hasEnd,
		Rewritten:   m.Status == pinot.Uploaded,
		Replicas:    ideal.Count(pinot.Consuming),
	}
}

func (s Segment) everyReplicaJumped() bool { return len(s.Jumps) > 0 && len(s.Jumps) >= s.Replicas }

// CommonJump returns the offsets that every replica has passed over. Any of them may be the one whose copy is committed.
func (s Segment) CommonJump() offsets.Range {
	if !s.everyReplicaJumped() {
		return offsets.Range{}
	}
	common := s.Jumps[0]
	for _, jump := range s.Jumps {
		common = common.Within(jump)
	}
	return common
}

// leastJumped returns how many offsets below an offset each replica has passed over, at least. They need not be the same ones.
func (s Segment) leastJumped(below int64) int64 {
	if !s.everyReplicaJumped() {
		return 0
	}
	shortest := slices.MinFunc(s.Jumps, func(a, b offsets.Range) int { return cmp.Compare(a.Size(), b.Size()) })
	return shortest.Below(below).Size()
}

// A Partition is all that is known of one partition.
type Partition struct {
	Rules
	Segments []Segment // by sequence
	// IsWhole means that Pinot has no older segment than these.
	IsWhole bool
	// TopicIsUnsure means that the topic may have changed, and that nothing shows whether it has.
	TopicIsUnsure bool
	// Paused means that the table is not meant to read on.
	Paused bool
	// Open is what was seen of the newest segment while it was consuming. It gives that segment its end and its rows.
	Open *Sighting
	// Unheard means that the newest segment should be consuming, and that no server said how far it is.
	Unheard bool
	// StreamEnd is where the stream ends, or 0 if that is not known.
	StreamEnd int64
	// Held is what Kafka holds. It is nil without Kafka access.
	Held    *offsets.Range
	Cleanup stream.Cleanup
	// Backfill is nil if the partition's gaps have no backfill stream to be copied to.
	Backfill *Backfill

	// HasRecord answers Result.Probes, and Records answers Result.Counts.
	HasRecord map[offsets.Range]bool
	Records   map[offsets.Range]int64
	// Undecodable has those of the Records that the table's decoder is sure to fail on.
	Undecodable map[offsets.Range]Scatter
	// EventAt answers Result.Events, with zero for a record whose event cannot be read.
	EventAt map[int64]time.Time
}

// A Scatter is some offsets, and the range from the first to the last of them.
type Scatter struct {
	Count int64
	Span  offsets.Range
}

// Add takes offsets that come after its own.
func (s *Scatter) Add(later Scatter) {
	switch {
	case s.Count == 0:
		*s = later
	case later.Count > 0:
		s.Count += later.Count
		s.Span.To = later.Span.To
	}
}

// A Sighting is some counts of a consuming segment's rows, with its replicas' offsets before and after them.
type Sighting struct {
	Least, Most int64   // of all those offsets
	Rows        []int64 // the different counts; none if the queries failed
	// AllHeard means that every replica gave its offset both times.
	AllHeard bool
}

// Backfill is what Pinot has read of a partition through the backfill stream.
type Backfill struct {
	// Read means that the backfill topic has been searched, so that the fields below hold.
	Read bool
	// Used means that Pinot has read something through it. That matters only while Read is false.
	Used bool
	// Copied has the offsets of the records that were copied. Covered also has those between them that held no record.
	Copied, Covered offsets.Set
	// TrimmedBefore is set if the topic has dropped its oldest copies. It still has those of the gaps that arose later.
	TrimmedBefore time.Time
	// Unmarked means that it has records which do not say where they came from.
	Unmarked bool
}
