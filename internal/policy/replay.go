package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A replay drops what a consumer holds, and reads the segment again from its start offset. The consumer's memory may
// be the only copy of those rows, so the stream must still hold the same records, and not only the same offsets.
//
// replayChecks each look for one sign that it does not. They run in order, and the first objection wins.
var replayChecks = []func(evidence) Objection{
	streamCanBeRead,
	uncountedRowsAreSafe,

	// Is it still the same stream?
	noOffsetWentBack,
	streamIsNotShorter,
	noMoreRowsThanOffsets,
	streamIsOlderThanSegment,
	firstRecordWasThereToRead,
	lastRowIsInStream,
	firstRowsAreInStream,
	silentRowsAreInStream,
	copiesAgreeOrGetDroppedRows,

	// Does it still hold the segment's first record? Kafka says so,
	startIsHeld,
	startWillBeHeld,
	// and without its records only these can.
	noJumpReported,
	recordsAreYoung,
	offsetsBecameRows,
	freezeIsNoExpiry,
}

const (
	// usualRetention stands in for a max_replay_age of 0. It proves nothing, and is only the age from which records are taken to be gone.
	usualRetention = 6 * time.Hour
	// retentionMargin is the time that a replay is given to get ahead of retention.
	retentionMargin = 10 * time.Minute
	// clockSlack is how far two times may differ before one counts as later than the other.
	clockSlack = 2 * time.Second
	// An event time that is this close to the stream's own time at the last row is taken to follow it.
	closeToStreamTime = time.Minute
	// A few offsets with no row are transaction markers, tombstones or records that cannot be decoded.
	fewOffsets      = 10
	fewOffsetsShare = 100
)

// evidence is all that is known of one partition's newest segment.
type evidence struct {
	Case
	facts.Examination
	p         health.Partition
	segment   pinot.SegmentMetadata
	consumers []pinot.Consumer
	// start, and the offsets below, mean something only if numeric is set.
	start   int64
	numeric bool
	// lowest and highest are the replicas' offsets before the rows were counted, and highestLater is the highest afterwards.
	lowest, highest, highestLater int64
	// held is known only with kafka set.
	held  offsets.Range
	kafka bool
}

func (c Case) evidenceOn(p health.Partition) evidence {
	e := evidence{Case: c, Examination: c.Examined[p.ID], p: p, segment: c.Segments[p.Segment], consumers: c.ConsumersOf(p.ID)}
	e.start, e.numeric = e.segment.Start.Number()
	e.held, e.kafka = c.Held(p.ID)
	e.kafka = e.kafka && e.numeric
	if slices.ContainsFunc(e.Later, func(later pinot.Consumer) bool { return later.Sequence > p.Sequence }) {
		e.Census = facts.Census{} // the segment was committed while its rows were counted, so they are safe
	}
	var before, later []int64
	for _, consumer := range e.consumers {
		offset, _ := consumer.Offset.Number()
		laterOffset, _ := e.LaterOf(consumer).Offset.Number()
		before = append(before, offset)
		later = append(later, max(offset, laterOffset))
	}
	if len(before) == 0 {
		before = []int64{e.start}
		later = before
	}
	e.lowest = slices.Min(before)
	e.highest = slices.Max(before)
	e.highestLater = slices.Max(later)
	return e
}

// readsRecords is false if we have only Kafka's offsets, or not even those. The checks by time stamp then see nothing.
func (e evidence) readsRecords() bool { return e.kafka && !e.RecordsDenied }

// replayObjection says why a partition's newest segment may not be read again.
func (c Case) replayObjection(p health.Partition) Objection {
	if objection := c.examinationOf(p); objection != none {
		return objection
	}
	return c.evidenceOn(p).objection()
}

func (e evidence) objection() Objection { return firstOf(replayChecks, e) }

// later is false if either time is unknown.
func later(a, b time.Time) bool { return !a.IsZero() && !b.IsZero() && a.Sub(b) > clockSlack }

func (e evidence) changed(format string, args ...any) Objection {
	sign := StreamChanged.because(format, args...).Detail
	return StreamChanged.because("The stream no longer holds the records that partition %d has read, as when a topic is made again: %s. "+
		"Do not reset the partition or restart its servers. %s", e.p.ID, sign, e.acceptLoss())
}

func streamCanBeRead(e evidence) Objection {
	if failure := e.TopicError(e.p.ID); failure != "" {
		return EvidenceIncomplete.because("Kafka could not say what it holds of partition %d: %s. Restore access to it.", e.p.ID, failure)
	}
	return none
}

// A consumer whose offset is out of range goes to the end of the log, and reads on into the same segment.
func noOffsetWentBack(e evidence) Objection {
	if e.numeric && e.lowest < e.start {
		return e.changed("a replica is at offset %d, before its segment's start at %d", e.lowest, e.start)
	}
	return none
}

func streamIsNotShorter(e evidence) Objection {
	if e.kafka && e.highest > e.held.To { // Kafka was asked after the consumers were
		return e.changed("it ends at offset %d, and Pinot has got to %d", e.held.To, e.highest)
	}
	for _, r := range e.p.Replicas {
		if r.Consumer == nil || r.Upstream == nil || r.Activity == health.Moving { // a moving one may be newer than its stream's end
			continue
		}
		if offset, _ := r.Consumer.Offset.Number(); offset > *r.Upstream {
			return e.changed("it ends at offset %d, and %s has got to %d", *r.Upstream, r.Server, offset)
		}
	}
	return none
}

// countsAreComparable reports whether a replica can have no more rows than offsets, and every replica's offset is known.
func (e evidence) countsAreComparable() bool {
	splits := e.Config.SplitsRecords || e.UsualRowsPerOffset > 1
	allReport := len(e.consumers) >= e.External.Newest[e.p.ID].Count(pinot.Consuming)
	return e.numeric && len(e.Copies) > 0 && allReport && !splits
}

func noMoreRowsThanOffsets(e evidence) Objection {
	const beingIndexed = 1 // a row shows before the offset moves past its record
	offsets := e.highestLater - e.start
	if rows := e.fullest().Rows; e.countsAreComparable() && rows > offsets+beingIndexed {
		return e.changed("a replica holds %d rows from only %d offsets", rows, offsets)
	}
	return none
}

// topicIsNewer reports whether even the partition's oldest record was written after Pinot had opened the segment.
func (e evidence) topicIsNewer() bool { return later(e.OldestRecord.Time, e.segment.Created) }

// The records before a segment's start were in the stream when the segment was opened. The oldest of them was written
// well before that, so the clocks get no slack here.
func streamIsOlderThanSegment(e evidence) Objection {
	oldestIsNewer := !e.segment.Created.IsZero() && e.OldestRecord.Time.After(e.segment.Created)
	if e.kafka && e.held.From < e.start && oldestIsNewer {
		return e.changed("its oldest record, at offset %d, is newer than the segment that starts at %d", e.held.From, e.start)
	}
	return none
}

func firstRecordWasThereToRead(e evidence) Objection {
	for _, consumer := range e.consumers {
		// By the server's clock and by the stream's, as either may be off.
		if later(e.FirstRecord.Time, consumer.LastRow) && later(e.FirstRecord.Time, streamTimeOfLastRow(consumer)) {
			return e.changed("its record at offset %d was written after %s had read its last row", e.start, consumer.Server)
		}
	}
	return none
}

// streamTimeOfLastRow is the stream's own time stamp of the record that became a consumer's last row, or zero.
func streamTimeOfLastRow(consumer pinot.Consumer) time.Time {
	if consumer.AvailabilityLag == nil {
		return time.Time{}
	}
	return consumer.LastRow.Add(-*consumer.AvailabilityLag)
}

func (e evidence) lastRecordTime(consumer pinot.Consumer) time.Time {
	return cmp.Or(streamTimeOfLastRow(consumer), e.LastRecords[consumer.Server].Time)
}

// Where every record became a row, the last row of a replica that stands still is the record just before its offset.
func lastRowIsInStream(e evidence) Objection {
	for _, consumer := range e.consumers {
		offset, _ := consumer.Offset.Number()
		standing := e.LaterOf(consumer).Offset == consumer.Offset
		everyRecord := slices.ContainsFunc(e.Copies, func(c pinot.Copy) bool { return c.Rows == offset-e.start })
		inStream := e.LastRecords[consumer.Server].Time
		inPinot := streamTimeOfLastRow(consumer)
		differs := later(inStream, inPinot) || later(inPinot, inStream)
		if standing && everyRecord && differs && !e.Config.SplitsRecords && !e.isHalfRecovered() {
			return e.changed("its record at offset %d has another time than the one that %s read there", offset-1, consumer.Server)
		}
	}
	return none
}

// eventTimeFollowsStream reports whether the time column can stand in for the stream's time stamps, and how far off it is at the last row.
func (e evidence) eventTimeFollowsStream() (offBy time.Duration, follows bool) {
	offBy = closeToStreamTime
	for _, consumer := range slices.Concat(e.consumers, e.Later) {
		streamTime := e.lastRecordTime(consumer)
		for _, c := range e.Copies {
			if !c.Newest.IsZero() && !streamTime.IsZero() {
				offBy = min(offBy, c.Newest.Sub(streamTime).Abs())
			}
		}
	}
	return offBy, offBy < closeToStreamTime
}

// When the stream has no record before the segment's start, this can be the only sign. A filter hides a rewind among the
// records that it drops, and a consumer reads on with no rewind at all if the new topic already reaches its offset.
func firstRowsAreInStream(e evidence) Objection {
	const margin = 3
	offBy, follows := e.eventTimeFollowsStream()
	noOtherSign := e.held.From == e.start
	rowsAreOlder := !e.FirstRowsTime.IsZero() && later(e.FirstRecord.Time, e.FirstRowsTime.Add(margin*offBy))
	if follows && noOtherSign && rowsAreOlder && e.topicIsNewer() {
		return e.changed("the segment's first rows are %s older than the stream's first record", e.FirstRecord.Time.Sub(e.FirstRowsTime).Round(time.Second))
	}
	return none
}

// With no offset and no time of the last row from a server, only the rows can be held against the stream.
func silentRowsAreInStream(e evidence) Objection {
	if !e.kafka || len(e.consumers) > 0 {
		return none
	}
	rows := e.fullest()
	if offsets := max(0, e.held.To-e.start); rows.Rows > offsets && !e.Config.SplitsRecords {
		return e.changed("a replica holds %d rows, and the stream has only %d offsets from the segment's start", rows.Rows, offsets)
	}
	if e.topicIsNewer() && e.held.From == e.start && !e.FirstRowsTime.IsZero() && later(e.FirstRecord.Time, facts.Latest(rows.Newest, e.FirstRowsTime)) {
		return e.changed("every row of the segment is older than the stream's first record")
	}
	return none
}

// Kafka's client answers an expired offset by going to the end of the log, so a reset would also pass over all that is left.
func startIsHeld(e evidence) Objection {
	if e.kafka && e.start < e.held.From {
		return RecordsExpired.because("Partition %d would be read again from offset %d, but the stream holds %d to %d. "+
			"%s starts it at the oldest record that is left, and first says how many are lost.", e.p.ID, e.start, e.held.From, e.held.To, e.heal(command.AcceptLoss))
	}
	return none
}

func startWillBeHeld(e evidence) Objection {
	if left := e.p.RetentionLeft; left != nil && *left < retentionMargin {
		return RecordsExpired.because("The stream is about to delete records that partition %d would have to read again. "+
			"Raise the topic's retention first, or run %s.", e.p.ID, e.heal(command.AcceptLoss))
	}
	return none
}

func (e evidence) few() int64 { return max(fewOffsets, (e.highest-e.start)/fewOffsetsShare) }

func noJumpReported(e evidence) Objection {
	if e.ReportedJump > e.few() {
		return RecordsExpired.because("A replica of partition %d has jumped over %d offsets that the stream had deleted, so the segment's first records are gone too. %s", e.p.ID, e.ReportedJump, e.acceptLoss())
	}
	return none
}

// A consumer that is behind reads records that are much older than their segment.
func recordsAreYoung(e evidence) Objection {
	times := []time.Time{e.segment.Created, e.PrecedingTime}
	for _, consumer := range e.consumers {
		times = append(times, streamTimeOfLastRow(consumer))
	}
	if _, follows := e.eventTimeFollowsStream(); follows || len(e.consumers) == 0 {
		times = append(times, e.FirstRowsTime)
	}
	bound := cmp.Or(time.Duration(e.Settings.MaxReplayAge), usualRetention)
	for _, written := range times {
		age := e.Time.Sub(written)
		if !e.readsRecords() && !written.IsZero() && age > bound {
			return SegmentTooOld.because("%s has records that are %s old, which is over %s, so the stream may no longer hold them. "+
				"If the topic's retention is longer, set max_replay_age to that. %s", e.p.Segment, age.Round(time.Minute), bound, e.kafkaOrAcceptLoss())
		}
	}
	return none
}

// Offsets that became no row, with nothing to explain it, may be a jump over records that had expired.
func offsetsBecameRows(e evidence) Objection {
	configExplains := e.Config.DropsWhileConsuming() || e.Config.StreamOf(e.p.ID).ReadCommitted
	// The servers' report of a jump stands in for Kafka, and the plan says what that leaves unproved.
	recovers := e.asksToReadAgain() && e.p.Status != health.StalledCommit && e.JumpUnknown == nil
	if e.readsRecords() || configExplains || recovers || !e.countsAreComparable() || e.fullest().Rows == 0 {
		return none
	}
	offsets := e.highest - e.start
	missing := max(offsets-e.fullest().Rows, e.lowest-e.start-e.poorest().Rows)
	if e.unusualShortfall(missing, offsets) > 0 {
		return ReplayUnproven.because("Of the %d offsets that partition %d has read into its segment, %d became no row, and the table's config does not say why. "+
			"A replica may have jumped over records that had expired. %s", offsets, e.p.ID, missing, e.kafkaOrAcceptLoss())
	}
	return none
}

// With two candidate causes, the cure must be safe for both.
func freezeIsNoExpiry(e evidence) Objection {
	if slices.ContainsFunc(e.p.Replicas, func(r health.Replica) bool { return r.Also == health.OffsetBehindRetention }) {
		return ReplayUnproven.because("Partition %d may be frozen, or the stream may have deleted the records at its offset. "+
			"The next record that arrives will show which. %s", e.p.ID, e.kafkaOrAcceptLoss())
	}
	return none
}
