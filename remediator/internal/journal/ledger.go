package journal

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// A Ledger is one table's gaps, and how far its segments have been searched for them.
type Ledger struct {
	Seen   map[int]Mark `json:"seen"` // by partition
	LastID int          `json:"last_id,omitempty"`
	Gaps   []Gap        `json:"gaps,omitempty"` // oldest first
}

// A Mark is the newest segment of a partition that has been searched.
type Mark struct {
	Segment  string `json:"segment"`
	Sequence int    `json:"sequence"`
}

// Clone returns a ledger that can be changed without changing this one.
func (l Ledger) Clone() Ledger {
	l.Seen = maps.Clone(l.Seen)
	l.Gaps = slices.Clone(l.Gaps)
	for i := range l.Gaps {
		l.Gaps[i].Lost = slices.Clone(l.Gaps[i].Lost)
	}
	return l
}

// A GapState is how a gap stands.
type GapState string

// The states of a gap.
const (
	GapReported  GapState = "reported" // nothing copies it, unless a person asks
	GapOpen      GapState = "open"     // it is being copied, or Pinot has yet to consume the copy
	GapClosed    GapState = "closed"
	GapLost      GapState = "lost" // closed, but for the records that retention took first
	GapDismissed GapState = "dismissed"
)

// A Range is the offsets from From up to, and not including, To.
type Range struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// Size is the number of offsets. Transaction markers and compaction make the records fewer.
func (r Range) Size() int64 { return r.To - r.From }

// Overlaps reports whether the two have an offset in common.
func (r Range) Overlaps(other Range) bool { return max(r.From, other.From) < min(r.To, other.To) }

// Words gives the first and the last offset.
func (r Range) Words() string { return fmt.Sprintf("offsets %d to %d", r.From, r.To-1) }

// A Gap is the offsets of a partition that lie between two adjacent segments. This is both the stored form and that of the JSON API.
type Gap struct {
	ID        int    `json:"id"` // within the table
	Table     string `json:"table"`
	Partition int    `json:"partition"` // Pinot's id
	Topic     string `json:"topic"`
	Range
	// Before is the segment that starts where the gap ends.
	Before Mark      `json:"before"`
	Found  time.Time `json:"found"`
	State  GapState  `json:"state"`
	// Progressed is when the gap was opened, or last came nearer to closing.
	Progressed time.Time `json:"progressed"`

	// Next is the first offset that has been neither copied nor lost.
	Next    int64   `json:"next"`
	Records int64   `json:"records_copied"`
	Lost    []Range `json:"lost,omitempty"`
	// Copy is where in BackfillTopic the copied records lie.
	BackfillTopic string `json:"backfill_topic,omitempty"`
	Copy          Range  `json:"copy,omitzero"`
	// CopyLost is what BackfillTopic dropped of them before Pinot had read it.
	CopyLost Range `json:"copy_lost,omitzero"`
	// Pending is written before a transaction is committed. After a crash, the backfill topic shows whether it was.
	Pending *Batch `json:"pending,omitempty"`
}

// A Batch is one transaction of a copy.
type Batch struct {
	Next    int64 `json:"next"`
	Records int64 `json:"records"`
	Copy    Range `json:"copy"`
}

// Settled reports whether nothing more is to be done or decided about the gap.
func (g Gap) Settled() bool { return g.State != GapOpen && g.State != GapReported }

// Words names the gap's records.
func (g Gap) Words() string { return fmt.Sprintf("partition %d, %s", g.Partition, g.Range.Words()) }
