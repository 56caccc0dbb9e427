package account

import (
	"cmp"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
)

// Classes counts offsets. Each is in exactly one class.
type Classes struct {
	InPinot            int64 `json:"in_pinot"`
	NotARecord         int64 `json:"not_a_record"`
	DroppedByConfig    int64 `json:"dropped_by_config"`
	DroppedOtherwise   int64 `json:"dropped_otherwise"`
	NotYetRead         int64 `json:"not_yet_read"`
	MissingRecoverable int64 `json:"missing_recoverable"`
	MissingExpired     int64 `json:"missing_expired"`
	// MissingUnchecked is for when there is no Kafka access to tell the two above apart.
	MissingUnchecked int64 `json:"missing_unchecked"`
	Repeated         int64 `json:"repeated"`
	NotKnown         int64 `json:"not_known"`
}

// Add adds other counts to these.
func (c *Classes) Add(other Classes) {
	c.InPinot += other.InPinot
	c.NotARecord += other.NotARecord
	c.DroppedByConfig += other.DroppedByConfig
	c.DroppedOtherwise += other.DroppedOtherwise
	c.NotYetRead += other.NotYetRead
	c.MissingRecoverable += other.MissingRecoverable
	c.MissingExpired += other.MissingExpired
	c.MissingUnchecked += other.MissingUnchecked
	c.Repeated += other.Repeated
	c.NotKnown += other.NotKnown
}

// Missing is the sum of the three classes of missing offsets.
func (c Classes) Missing() int64 { return c.MissingRecoverable + c.MissingExpired + c.MissingUnchecked }

// A Kind is a kind of finding.
type Kind string

// The kinds. Each finding of the first five is one range. Those of the others are added up for a partition.
const (
	Hole          Kind = "hole"
	Gap           Kind = "gap"
	Jump          Kind = "jump"
	ExpiredUnread Kind = "expired_unread"
	Overlap       Kind = "overlap"

	Unreachable      Kind = "segments_unreachable"
	RowsFarShort     Kind = "rows_far_short"
	RowsDropped      Kind = "rows_dropped"
	ReplicasDiverged Kind = "replicas_diverged"
	Rewind           Kind = "rewind"

	RowsShort        Kind = "rows_short"
	ShortUnexplained Kind = "short_unexplained"
	JumpUnconfirmed  Kind = "jump_unconfirmed"
	MaybeBackfilled  Kind = "maybe_backfilled"
	Unheard          Kind = "consumer_unheard"

	MaybeMarkers     Kind = "maybe_markers"
	ShortAndExpired  Kind = "short_and_expired"
	ShortTransaction Kind = "short_with_transactions"
	RowsNotOffsets   Kind = "rows_not_comparable"
	RowsNotCounted   Kind = "rows_not_counted"
	SegmentsReplaced Kind = "segments_replaced"
	MaybeRetention   Kind = "maybe_retention"
	CopiesUnproved   Kind = "backfill_unproved"
)

// A Weight says how much a finding matters. A greater one is worse.
type Weight int

// The weights.
const (
	// Remark is for numbers that cannot be compared, where nothing points to a loss.
	Remark Weight = iota
	// Doubt is for what may be a loss.
	Doubt
	// Flaw is for records that were read, and are not there exactly once.
	Flaw
	// Lack is for records that queries lack.
	Lack
)

// An Explanation is what a kind of finding means.
type Explanation struct {
	Weight  Weight
	Summary string
}

var explanations = map[Kind]Explanation{
	Hole:          {Lack, "the segments that held these offsets have been deleted"},
	Gap:           {Lack, "a segment starts beyond the end of the one before it"},
	Jump:          {Lack, "a consumer passed over these offsets, as it does when retention overtakes it"},
	ExpiredUnread: {Lack, "Kafka has deleted records that Pinot had yet to read"},
	Unreachable:   {Lack, "no server has these finished segments ONLINE, so queries lack their rows"},
	RowsFarShort:  {Lack, "segments have far fewer rows than offsets, more than transaction markers can explain: a consumer jumped, or records were dropped"},

	Overlap:          {Flaw, "more than one segment covers these offsets, so they were read twice, or the topic was made again"},
	RowsDropped:      {Flaw, "Kafka has records that became no row, and the table's config explains no drop"},
	ReplicasDiverged: {Flaw, "the replicas of the consuming segment hold different rows for the same offsets"},
	Rewind:           {Flaw, "the offsets have gone back, as they do when a topic is made again"},

	RowsShort:        {Doubt, "segments have fewer rows than offsets, from transaction markers, compaction, or records that were dropped"},
	JumpUnconfirmed:  {Doubt, "a server has reported a jump, which a compacted topic causes too"},
	ShortUnexplained: {Doubt, "a segment has fewer rows than offsets, and what Kafka still holds of it has no marker to explain that"},
	MaybeBackfilled:  {Doubt, "no segment covers these offsets, but they may have been backfilled"},
	Unheard:          {Doubt, "no server said how far it has read the consuming segment"},

	MaybeMarkers:     {Remark, "Pinot did not read these few offsets, which may have held only transaction markers"},
	ShortAndExpired:  {Remark, "segments have fewer rows than offsets, and Kafka no longer has the records to compare them with"},
	ShortTransaction: {Remark, "segments have fewer rows than offsets, as is usual on a read_committed table"},
	RowsNotOffsets:   {Remark, "rows cannot be compared with offsets, because a record becomes several rows or was read more than once"},
	RowsNotCounted:   {Remark, "the rows of these segments have not been counted"},
	SegmentsReplaced: {Remark, "a minion task or an upload may have moved these rows to other segments"},
	MaybeRetention:   {Remark, "segments have been deleted beside one with events that are older than Pinot's retention, so that may have taken them"},
	CopiesUnproved:   {Remark, "no segment covers these offsets, and the backfill topic cannot show whether they were copied"},
}

// Explain returns what a kind means.
func (k Kind) Explain() Explanation { return cmp.Or(explanations[k], copyExplanations[k]) }

// A Finding is something that is wrong, or that cannot be told.
type Finding struct {
	Kind Kind `json:"kind"`
	// Range spans all the places that the finding stands for. Classes counts only the offsets in question.
	offsets.Range
	Classes Classes `json:"offsets"`
	// Segment is the first segment that it is about. For a hole or a gap, that is the one after it.
	Segment string `json:"segment,omitempty"`
	// Places is how many segments or ranges it stands for.
	Places int `json:"places"`
	// Rows has the counts of replicas that have diverged.
	Rows []int64 `json:"rows,omitempty"`
	// Evidence is what was seen, where offsets do not say it. It holds no value of a record.
	Evidence string `json:"evidence,omitempty"`

	// unserved counts the offsets of unreachable segments. They are in Pinot, so Classes does not have them.
	unserved int64
}

// Offsets is how many offsets are in question.
func (f Finding) Offsets() int64 {
	c := f.Classes
	return c.Missing() + c.DroppedOtherwise + c.Repeated + c.NotKnown + f.unserved
}

// A Result says what became of each of a partition's offsets. Its Classes add up to the size of its Range.
type Result struct {
	offsets.Range
	Classes  Classes   `json:"offsets"`
	Findings []Finding `json:"findings"`

	// ReadTo is where the offsets begin that Pinot is not known to have read.
	ReadTo int64 `json:"-"`
	// tallied has the position in Findings of each kind that is added up.
	tallied map[Kind]int
	// Probes are the ranges of which it matters whether Kafka has any record. Counts are those whose records are worth counting.
	Probes []offsets.Range `json:"-"`
	Counts []offsets.Range `json:"-"`
}

// First returns the offsets of the first finding of a kind.
func (r Result) First(kind Kind) (_ offsets.Range, found bool) {
	for _, f := range r.Findings {
		if f.Kind == kind {
			return f.Range, true
		}
	}
	return offsets.Range{}, false
}

// note counts a finding's offsets, and adds the finding.
func (r *Result) note(kind Kind, where offsets.Range, segment string, classes Classes) {
	r.Classes.Add(classes)
	r.Findings = append(r.Findings, Finding{Kind: kind, Range: where, Classes: classes, Segment: segment, Places: 1})
}

// tally is like note, but widens an earlier finding of the kind. A long history then gives few findings.
func (r *Result) tally(kind Kind, where offsets.Range, segment string, classes Classes) {
	i, exists := r.tallied[kind]
	if !exists {
		r.tallied[kind] = len(r.Findings)
		r.note(kind, where, segment, classes)
		return
	}
	r.Classes.Add(classes)
	f := &r.Findings[i]
	f.Classes.Add(classes)
	f.Range = offsets.Range{From: min(f.From, where.From), To: max(f.To, where.To)}
	f.Places++
}
