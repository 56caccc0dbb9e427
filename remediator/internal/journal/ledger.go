package journal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
)

// A Ledger is one table's gaps, and how far its segments have been searched for them.
type Ledger struct {
	Seen   map[int]Mark `json:"seen"` // by partition, the newest segment that has been scanned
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

// SameTopic reports whether nothing shows that the two are in different topics.
func (p Position) SameTopic(other Position) bool {
	return p.Topic == other.Topic && !TopicIDsDiffer(p.TopicID, other.TopicID)
}

// TopicIDsDiffer is false where either id is unknown.
func TopicIDsDiffer(a, b string) bool { return a != "" && b != "" && a != b }

// A Mark names a segment of a partition.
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

// Gap returns the gap with an id, or nil.
func (l Ledger) Gap(id int) *Gap {
	i := slices.IndexFunc(l.Gaps, func(g Gap) bool { return g.ID == id })
	if i < 0 {
		return nil
	}
	return &l.Gaps[i]
}

// HasOpenGap reports whether a copier has work.
func (l Ledger) HasOpenGap() bool { return slices.ContainsFunc(l.Gaps, Gap.IsOpen) }

// OffsetsToCopy counts what the open gaps still need.
func (l Ledger) OffsetsToCopy() (n int64) {
	for _, g := range l.Gaps {
		if g.IsOpen() {
			n += g.To - g.Next
		}
	}
	return n
}

// EarliestCopy returns an offset below which a gap has no copy, for one that was found without the topic's end being known.
// The segments are scanned just before a gap closes, so one that was found later did not exist then.
// That does not hold for a hole or a drop, which can span an old gap that has been copied and has left the ledger.
func (l Ledger) EarliestCopy(g Gap, topic string) (offset int64) {
	if !g.Is(KindGap) && !g.Is(KindJump) {
		return 0
	}
	for _, other := range l.Gaps {
		if other.IsFinished() && other.BackfillTopic == topic && other.Progressed.Before(g.Found) {
			offset = max(offset, other.Copy.To)
		}
	}
	return offset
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
	KindGap     GapKind = "gap"     // a segment starts beyond the end of the one before it
	KindHole    GapKind = "hole"    // the segments that held them have been deleted
	KindJump    GapKind = "jump"    // a consumer passed over them inside its segment
	KindDropped GapKind = "dropped" // a consumer read them, and made no row
)

// A Gap is some offsets of a partition that no segment holds. This is both the stored form and that of the JSON API.
type Gap struct {
	ID int `json:"id"` // within the table

	// What Pinot lacks.
	Table     string `json:"table"`
	Partition int    `json:"partition"` // Pinot's id
	Topic     string `json:"topic"`
	TopicID   string `json:"topic_id,omitempty"`
	offsets.Range
	Kind GapKind `json:"kind,omitempty"` // absent for KindGap
	GapPlace
	// Drop is set for KindDropped.
	Drop Drop `json:"drop,omitzero"`

	// How it stands.
	Found time.Time `json:"found"`
	State GapState  `json:"state"`
	// Provisional marks a hole or a jump that has never been opened, so that a later search may replace it.
	Provisional bool `json:"provisional,omitempty"`
	// Reason says why the copy was stopped or has not begun, or why the gap was given up, where no person asked for that.
	Reason string `json:"reason,omitempty"`
	// Unannounced is written together with a change of state that people must hear of, and cleared once they have been told.
	Unannounced bool `json:"unannounced,omitempty"`
	// Progressed is when the gap was opened, or last came nearer to closing.
	Progressed time.Time `json:"progressed"`

	CopyProgress
	CopyProof

	// Accepted is set if a person gave these offsets up to have a partition repaired. Such a gap is lost from the start.
	Accepted *Acceptance `json:"accepted,omitempty"`
	// LossAccepted is set if a person dismissed the gap after it had ended as lost.
	LossAccepted bool `json:"loss_accepted,omitempty"`
}

// A Drop is what the last search saw of some dropped records.
type Drop struct {
	// Records counts the offsets with no row, and Rows the rows of their segment.
	Records int64 `json:"records"`
	Rows    int64 `json:"rows"`
	// Mixed means that good records lie among them. Such a gap is Unproved too.
	Mixed bool `json:"mixed,omitempty"`
	// Consuming means that the segment has not been committed.
	Consuming bool `json:"consuming,omitempty"`
	// Expires is when Kafka may delete the first of them.
	Expires time.Time `json:"expires,omitzero"`
	// Decoder stands for the decoder's settings when they were found.
	Decoder uint32 `json:"decoder"`
	// Misfit says why the present decoder cannot read them, if their form shows that. RowsMisfit means that it cannot read the segment's good records.
	Misfit     string `json:"misfit,omitempty"`
	RowsMisfit bool   `json:"rows_misfit,omitempty"`
}

// A GapPlace is where a gap lies among its partition's segments.
type GapPlace struct {
	// After is, for a hole, the last segment before those that were deleted.
	After Mark `json:"after,omitzero"`
	// Inside is, for a jump or for dropped records, their segment.
	Inside Mark `json:"inside,omitzero"`
	// Before is the segment that starts where the gap ends. For a jump, it has only the sequence that follows Inside.
	Before Mark `json:"before"`
}

// CopyProgress is how far a gap has been copied, and what was lost on the way.
type CopyProgress struct {
	// Next is the first offset that has been neither copied nor lost.
	Next    int64 `json:"next"`
	Records int64 `json:"records_copied"`
	// Lost is what the source dropped before it was copied.
	Lost offsets.Set `json:"lost,omitempty"`
	// CopiedAhead is the offsets beyond Next whose copies have been found in BackfillTopic.
	CopiedAhead offsets.Set `json:"copied_ahead,omitempty"`

	BackfillTopic string `json:"backfill_topic,omitempty"`
	// Copy is where in BackfillTopic the copied records lie.
	Copy offsets.Range `json:"copy,omitzero"`
	// CopyLost is what BackfillTopic dropped of them before Pinot had read it.
	CopyLost offsets.Range `json:"copy_lost,omitzero"`
	// CopySkipped means that Pinot jumped over a part of Copy, and that this was not made good.
	CopySkipped bool `json:"copy_skipped,omitempty"`
}

// CopyProof is what keeps a record of a gap from being copied twice. Its offsets are those of the backfill topic.
type CopyProof struct {
	// Checked is how far the topic has been searched for copies of this gap. CopyProgress counts all that lie below it.
	Checked Position `json:"checked,omitzero"`
	// Pending is written before a transaction is committed. After a crash, the topic shows whether it was.
	Pending *Transaction `json:"pending,omitempty"`
	// Unmarked is where the first release wrote records of this gap. They do not say where they came from.
	Unmarked []offsets.Range `json:"unmarked,omitempty"`
	// Unproved means that the topic may hold copies of this gap which cannot be recognised. Only a person can have it copied.
	Unproved bool `json:"unproved,omitempty"`
	// Vouched is where the topic ended when a person said which offsets Pinot lacks. Nothing below it makes the gap Unproved.
	Vouched int64 `json:"vouched,omitempty"`
}

// A Loss is offsets that Pinot will never get, because a person has agreed to give them up so that a segment can be replaced.
type Loss struct {
	Partition int // Pinot's id
	Topic     string
	Segment   string // the one that is given up
	Sequence  int    // of Segment
	offsets.Range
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

// A Transaction is the part of a copy that is committed at once.
type Transaction struct {
	// From and Next bound the offsets of the source that it copies.
	From    int64         `json:"from,omitempty"`
	Next    int64         `json:"next"`
	Records int64         `json:"records"`
	Copy    offsets.Range `json:"copy"`
}

// Settled reports whether nothing more is to be done or decided about the gap.
func (g Gap) Settled() bool { return g.State != GapOpen && g.State != GapReported }

// IsOpen reports whether the gap is a copier's work.
func (g Gap) IsOpen() bool { return g.State == GapOpen }

// IsFinished reports whether the gap has come to a state that it never leaves.
func (g Gap) IsFinished() bool { return g.State == GapClosed || g.State == GapLost }

// HasUnacceptedLoss reports whether the gap has ended as lost, and no person has accepted that yet.
func (g Gap) HasUnacceptedLoss() bool {
	return g.State == GapLost && g.Accepted == nil && !g.LossAccepted
}

// StopCopy leaves an open gap to a person.
func (g *Gap) StopCopy(reason string) {
	g.State = GapReported
	g.Reason = reason
	g.Unannounced = true
}

// Advance moves Next on, to an offset at least as far as to that has no copy yet.
func (g *Gap) Advance(to int64, now time.Time) {
	g.Next = max(g.Next, to)
	for len(g.CopiedAhead) > 0 && g.CopiedAhead[0].From <= g.Next {
		g.Next = max(g.Next, g.CopiedAhead[0].To)
		g.CopiedAhead = g.CopiedAhead[1:]
	}
	g.Progressed = now
}

// Is reports whether the gap is of a kind.
func (g Gap) Is(kind GapKind) bool { return cmp.Or(g.Kind, KindGap) == kind }

// Cause says how the gap came about. It is empty for a gap between two segments.
func (g Gap) Cause() string {
	switch g.Kind {
	case KindHole:
		return fmt.Sprintf("Segments before %s were deleted.", g.Before.Segment)
	case KindJump:
		return fmt.Sprintf("A consumer jumped over them inside %s.", g.Inside.Segment)
	case KindDropped:
		if g.Drop.Mixed {
			return fmt.Sprintf("%d of them became no row in %s.", g.Drop.Records, g.Inside.Segment)
		}
		return strings.TrimSpace(fmt.Sprintf("They became no row in %s. %s", g.Inside.Segment, g.Drop.Misfit))
	}
	return ""
}

// Words names the gap's records.
func (g Gap) Words() string { return fmt.Sprintf("partition %d, %s", g.Partition, g.Phrase()) }
