package journal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// A Ledger is one table's gaps, and how far its segments have been searched for them.
type Ledger struct {
	Seen   map[int]Mark `json:"seen"` // by partition
	LastID int          `json:"last_id,omitempty"`
	Gaps   []Gap        `json:"gaps,omitempty"` // oldest first
	// BackfillEnd is where the backfill topic ended before Seen was last read. A gap that is found later has no copy below it.
	BackfillEnd Position `json:"backfill_end,omitzero"`
}

// A Position is a place in a backfill topic.
type Position struct {
	Topic string `json:"topic"`
	// TopicID tells a topic from an earlier one of the same name. Kafka has had it since 2.8.
	TopicID string `json:"topic_id,omitempty"`
	Offset  int64  `json:"offset"`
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
		l.Gaps[i].CopiedAhead = slices.Clone(l.Gaps[i].CopiedAhead)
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
	GapLost      GapState = "lost" // closed, but for the records that retention took first or that a person gave up
	GapDismissed GapState = "dismissed"
)

// A GapKind is how Pinot came to lack a gap's offsets.
type GapKind string

// The kinds of gap.
const (
	KindGap  GapKind = "gap"  // a segment starts beyond the end of the one before it
	KindHole GapKind = "hole" // the segments that held them have been deleted
	KindJump GapKind = "jump" // a consumer passed over them inside its segment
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
func (r Range) Words() string {
	if r.Size() == 0 {
		return fmt.Sprintf("at offset %d", r.From)
	}
	return fmt.Sprintf("offsets %d to %d", r.From, r.To-1)
}

// Without returns the parts of the range that lie in none of the others, in order.
func (r Range) Without(others ...Range) []Range {
	if r.Size() <= 0 {
		return nil
	}
	for i, other := range others {
		if other.Overlaps(r) {
			below := Range{From: r.From, To: other.From}.Without(others[i+1:]...)
			above := Range{From: other.To, To: r.To}.Without(others[i+1:]...)
			return append(below, above...)
		}
	}
	return []Range{r}
}

// A Gap is some offsets of a partition that no segment holds. This is both the stored form and that of the JSON API.
type Gap struct {
	ID        int    `json:"id"` // within the table
	Table     string `json:"table"`
	Partition int    `json:"partition"` // Pinot's id
	Topic     string `json:"topic"`
	TopicID   string `json:"topic_id,omitempty"`
	Range
	// Kind is absent for KindGap.
	Kind GapKind `json:"kind,omitempty"`
	// After is, for a hole, the last segment before those that were deleted. Inside is, for a jump, its segment.
	After  Mark `json:"after,omitzero"`
	Inside Mark `json:"inside,omitzero"`
	// Provisional marks a hole or a jump that has never been opened, so that a later search may replace it.
	// It is written as Unproved too: a release that knows no kinds cannot check it, and must not copy it on a plain request.
	Provisional bool `json:"provisional,omitempty"`
	// Before is the segment that starts where the gap ends. For a jump, it has only the sequence that follows Inside.
	Before Mark      `json:"before"`
	Found  time.Time `json:"found"`
	State  GapState  `json:"state"`
	// Reason says why the copy was stopped or has not begun, or why the gap was given up, where no person asked for that.
	Reason string `json:"reason,omitempty"`
	// Unannounced is written together with a change of state that people must hear of, and cleared once they have been told.
	Unannounced bool `json:"unannounced,omitempty"`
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
	// CopySkipped means that Pinot jumped over a part of Copy, and that this was not made good.
	CopySkipped bool `json:"copy_skipped,omitempty"`
	// Pending is written before a transaction is committed. After a crash, the backfill topic shows whether it was.
	Pending *Batch `json:"pending,omitempty"`

	// Checked is how far the backfill topic has been searched for copies of this gap. All that lie below it are counted above.
	Checked Position `json:"checked,omitzero"`
	// CopiedAhead is the offsets beyond Next whose copies that search has found, in order.
	CopiedAhead []Range `json:"copied_ahead,omitempty"`
	// Unmarked is where in BackfillTopic the first release wrote records of this gap. They do not say where they came from.
	Unmarked []Range `json:"unmarked,omitempty"`
	// Unproved means that the backfill topic may hold copies of this gap which cannot be recognised. Only a person can have it copied.
	Unproved bool `json:"unproved,omitempty"`
	// Vouched is where the backfill topic ended when a person said which offsets Pinot lacks. Nothing below it makes the gap Unproved.
	Vouched int64 `json:"vouched,omitempty"`

	// Accepted is set if a person gave these offsets up to have a partition repaired. Such a gap is lost from the start.
	Accepted *Acceptance `json:"accepted,omitempty"`
	// LossAccepted is set if a person dismissed the gap after it had ended as lost.
	LossAccepted bool `json:"loss_accepted,omitempty"`
}

// A Loss is what a person has agreed to give up, so that a segment can be replaced.
type Loss struct {
	Partition int // Pinot's id
	Topic     string
	Segment   string // the one that is given up
	Sequence  int    // of Segment
	Range
	Rows     int64 // 0 if unknown. It may be more or less than the size of the range
	Reason   string
	Incident uint64
}

// An Acceptance is what a gap keeps of a Loss, besides its offsets.
type Acceptance struct {
	Segment  string `json:"segment"`
	Rows     int64  `json:"rows,omitempty"` // absent if unknown
	Reason   string `json:"reason,omitempty"`
	Incident uint64 `json:"incident,omitempty"`
}

// Words says who gave up what, and why.
func (a Acceptance) Words() string {
	rows := "an unknown number of rows"
	if a.Rows > 0 {
		rows = fmt.Sprintf("%d rows", a.Rows)
	}
	text := fmt.Sprintf("A person accepted the loss of %s of %s", rows, a.Segment)
	if a.Incident > 0 {
		text += fmt.Sprintf(" in incident %d", a.Incident)
	}
	if a.Reason != "" {
		text += ": " + strings.TrimSuffix(a.Reason, ".")
	}
	return text + "."
}

// A Batch is one transaction of a copy.
type Batch struct {
	// From and Next bound the offsets of the source that it copies.
	From    int64 `json:"from,omitempty"`
	Next    int64 `json:"next"`
	Records int64 `json:"records"`
	Copy    Range `json:"copy"`
}

// Settled reports whether nothing more is to be done or decided about the gap.
func (g Gap) Settled() bool { return g.State != GapOpen && g.State != GapReported }

// Is reports whether the gap is of a kind.
func (g Gap) Is(kind GapKind) bool { return cmp.Or(g.Kind, KindGap) == kind }

// Cause says how a hole or a jump came about. It is empty for a gap between two segments.
func (g Gap) Cause() string {
	switch g.Kind {
	case KindHole:
		return fmt.Sprintf("Segments before %s were deleted.", g.Before.Segment)
	case KindJump:
		return fmt.Sprintf("A consumer jumped over them inside %s.", g.Inside.Segment)
	}
	return ""
}

// Words names the gap's records.
func (g Gap) Words() string { return fmt.Sprintf("partition %d, %s", g.Partition, g.Range.Words()) }
