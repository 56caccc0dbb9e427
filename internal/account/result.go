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

// The kinds. A finding about the rows of segments is added up for its partition.
const (
	Hole          Kind = "hole"
	Gap           Kind = "gap"
	Jump          Kind = "jump"
	ExpiredUnread Kind = "expired_unread"
	Overlap       Kind = "overlap"

	OldestDeleted      Kind = "oldest_deleted"
	RetentionTookNew   Kind = "retention_took_new"
	TopicSkipped       Kind = "topic_start_skipped"
	PartitionUnread    Kind = "partition_unread"
	RecordsUndecodable Kind = "records_undecodable"
	RowsHidden         Kind = "rows_hidden"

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

	MaybeDropped       Kind = "maybe_dropped"
	MaybeHidden        Kind = "maybe_hidden"
	OldestUnknown      Kind = "oldest_unknown"
	NoKafkaAccess      Kind = "no_kafka_access"
	TopicUnknown       Kind = "topic_unknown"
	TopicChangePending Kind = "topic_change_pending"
	TopicsOverlap      Kind = "topics_overlap"
	TopicChanged       Kind = "topic_changed"
)

// A Weight says how much a finding matters. A greater one is worse.
type Weight int

// The weights.
const (
	// Remark is for what has been checked, and is no fault.
	Remark Weight = iota
	// Doubt is for what could not be checked, and so may be a loss.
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

	OldestDeleted:      {Lack, "the partition's oldest segments have been deleted before their time"},
	RetentionTookNew:   {Lack, "Pinot's retention has deleted segments soon after their commit, because their events were old"},
	TopicSkipped:       {Lack, "the table's topic has changed, and Pinot passed over the new topic's first records"},
	PartitionUnread:    {Lack, "the topic has records in a partition of which Pinot has no segment"},
	RecordsUndecodable: {Lack, "records are not JSON, so the table's decoder has made no row of them"},
	RowsHidden:         {Lack, "rows came after their time was moved to the offline table, so the time boundary hides them from queries"},

	Overlap:          {Flaw, "more than one segment covers these offsets, so they were read twice, or the topic was made again"},
	RowsDropped:      {Flaw, "Kafka has records that became no row, and the table's config explains no drop"},
	ReplicasDiverged: {Flaw, "the replicas of the consuming segment hold different rows for the same offsets"},
	Rewind:           {Flaw, "the offsets have gone back, as they do when a topic is made again"},

	RowsShort:        {Doubt, "segments have fewer rows than offsets, from transaction markers, compaction, or records that were dropped"},
	JumpUnconfirmed:  {Doubt, "a server has reported a jump, which a compacted topic causes too"},
	ShortUnexplained: {Doubt, "a segment has fewer rows than offsets, and what Kafka still holds of it has no marker to explain that"},
	MaybeBackfilled:  {Doubt, "no segment covers these offsets, but they may have been backfilled"},
	Unheard:          {Doubt, "no server said how far it has read the consuming segment"},

	MaybeMarkers:     {Doubt, "Pinot did not read these few offsets, which may have held only transaction markers"},
	ShortAndExpired:  {Doubt, "segments have fewer rows than offsets, and Kafka no longer has the records to compare them with"},
	ShortTransaction: {Doubt, "segments have fewer rows than offsets, as is usual on a read_committed table"},
	RowsNotOffsets:   {Doubt, "rows cannot be compared with offsets, because a record becomes several rows or was read more than once"},
	RowsNotCounted:   {Doubt, "the rows of these segments have not been counted"},
	SegmentsReplaced: {Doubt, "a minion task, an upload or the move to an offline table may have put these rows in other segments"},
	MaybeRetention:   {Doubt, "the partition's oldest segments have been deleted early, perhaps by Pinot's retention"},
	CopiesUnproved:   {Doubt, "no segment covers these offsets, and the backfill topic cannot show whether they were copied"},

	MaybeDropped:       {Doubt, "segments have fewer rows than offsets. A filter, a rollup, dedup or a task may explain that, but Pinot does not say what they drop"},
	MaybeHidden:        {Doubt, "the time boundary may hide rows that the offline table lacks"},
	OldestUnknown:      {Doubt, "the partition's oldest segments have been deleted, and nothing shows which records they held"},
	NoKafkaAccess:      {Doubt, "Kafka was not asked, so a new partition, a changed topic or records that expired unread would go unseen"},
	TopicUnknown:       {Doubt, "the config may have been edited, and the records do not show whether the older segments were read from the present topic"},
	TopicChangePending: {Doubt, "the consuming segment does not hold the records of the topic that the config names. The next will start at the same offset of that topic"},
	TopicsOverlap:      {Doubt, "the table's topic has changed, and the new one starts in a time that the earlier one covered, so records may be repeated"},

	TopicChanged: {Remark, "the table's topic has changed, or was made again. The counts are those of the present one"},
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

	// isBeforeOldest means that Pinot has no segment before these offsets.
	isBeforeOldest bool
}

// Offsets is how many offsets are in question.
func (f Finding) Offsets() int64 {
	c := f.Classes
	return c.Missing() + c.DroppedOtherwise + c.Repeated + c.NotKnown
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
	// Events are the offsets of which it matters when their events were.
	Events []int64 `json:"-"`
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
