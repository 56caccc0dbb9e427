package account

import (
	"fmt"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
)

// A deletion is what can be told of why the segments just before some segment are gone.
type deletion int

const (
	// byAge is Pinot's retention at its usual work.
	byAge deletion = iota
	// byOldEvents is that retention taking segments soon after their commit, since it goes by the time of the events.
	byOldEvents
	// byUpkeep is a task, or the move to an offline table.
	byUpkeep
	// byHand is what no setting is known to explain.
	byHand
)

// whyDeleted takes the segment that follows the deleted ones. It was created when the last of them was committed.
func (r *reconciler) whyDeleted(next Segment) deletion {
	hasRetention := r.Retention > 0 && !next.Created.IsZero()
	switch {
	case hasRetention && next.Created.Before(r.retainedFrom()):
		return byAge
	case r.TasksRemoveSegments:
		return byUpkeep
	case !hasRetention:
		return byHand
	}
	event, _ := r.lastEventBefore(next)
	switch {
	case event.IsZero() || !event.Before(r.retainedFrom()):
		return byHand
	case r.hasHadHalfItsTime(next):
		return byAge
	}
	return byOldEvents
}

func (r Rules) retainedFrom() time.Time { return r.Now.Add(-r.Retention) }

// Events come a little late, so retention always takes a segment a little before its time.
func (r Rules) hasHadHalfItsTime(next Segment) bool {
	return r.Retention > 0 && !next.Created.IsZero() && r.Now.Sub(next.Created) >= r.Retention/2
}

// lastEventBefore returns the time of the last deleted record's event. Without that record, the oldest event after it stands in.
func (r *reconciler) lastEventBefore(next Segment) (event time.Time, isOwn bool) {
	last := next.From - 1
	event, asked := r.EventAt[last]
	if !asked && r.Held != nil && r.Held.Has(last) {
		r.result.Events = append(r.result.Events, last)
	}
	if event.IsZero() {
		return next.OldestEvent, false
	}
	return event, true
}

// explainHole accounts for the offsets of deleted segments that lay between two others.
func (r *reconciler) explainHole(hole offsets.Range, next Segment) {
	known := len(r.result.Findings)
	switch why := r.whyDeleted(next); {
	case why == byAge: // an older segment with a later event outlives its neighbours
		r.result.Classes.DroppedByConfig += hole.Size()
	case why == byUpkeep, why == byOldEvents && r.Hybrid:
		r.result.tally(SegmentsReplaced, hole, next.Name, Classes{NotKnown: hole.Size()})
	case why == byOldEvents:
		r.noteUncopied(RetentionTookNew, hole, next.Name)
	default:
		r.noteUncopied(Hole, hole, next.Name)
	}
	if r.Retention > 0 {
		r.addRetentionWords(known, next)
	}
}

// explainOldest accounts for the segments before a partition's oldest, as sequences start at 0. It returns where the account begins.
func (r *reconciler) explainOldest(oldest Segment) (from int64) {
	if !r.IsWhole || oldest.Sequence == 0 || oldest.From == 0 {
		return oldest.From
	}
	why := r.whyDeleted(oldest)
	mayBeByAge := why == byHand && r.mayHaveAged(oldest)
	// A segment's last event may come a whole flush time before its commit.
	if why == byAge || mayBeByAge && oldest.Created.Add(-r.FlushTime).Before(r.retainedFrom()) {
		return oldest.From
	}
	before := offsets.Range{From: 0, To: oldest.From}
	var lacking offsets.Range
	if r.Held != nil && r.FromSmallest { // another table may have begun anywhere
		lacking = offsets.Range{From: r.Held.From, To: oldest.From}
	}
	known := len(r.result.Findings)
	from = oldest.From
	switch {
	case why == byUpkeep || r.Hybrid:
		r.result.tally(SegmentsReplaced, before, oldest.Name, Classes{})
		return from
	case mayBeByAge, why == byOldEvents && lacking.Size() == 0:
		r.result.note(MaybeRetention, before, oldest.Name, Classes{})
	case lacking.Size() == 0:
		r.result.note(OldestUnknown, before, oldest.Name, Classes{})
	case why == byOldEvents:
		r.noteUncopied(RetentionTookNew, lacking, oldest.Name)
		from = lacking.From
	default:
		r.noteUncopied(OldestDeleted, lacking, oldest.Name)
		from = lacking.From
	}
	r.addRetentionWords(known, oldest)
	if known < len(r.result.Findings) {
		r.result.Findings[known].isBeforeOldest = true
	}
	return from
}

func (r *reconciler) mayHaveAged(oldest Segment) bool {
	if !r.hasHadHalfItsTime(oldest) {
		return false
	}
	_, isOwn := r.lastEventBefore(oldest)
	return !isOwn
}

// addRetentionWords is for the findings from some position on.
func (r *reconciler) addRetentionWords(from int, next Segment) {
	for i := from; i < len(r.result.Findings); i++ {
		r.result.Findings[i].Evidence = r.retentionWords(next)
	}
}

// retentionWords says what part Pinot's retention may have had in a deletion.
func (r *reconciler) retentionWords(next Segment) string {
	if r.Retention == 0 {
		return "the table has no retention"
	}
	setting := "retentionTimeValue and retentionTimeUnit keep events for " + inWords(r.Retention)
	if r.whyDeleted(next) == byOldEvents {
		return setting + ", and these were older. " + r.dueWords()
	}
	if _, isOwn := r.lastEventBefore(next); isOwn {
		return setting + ", and these are younger"
	}
	return setting + ", which explains this only if these were older"
}

func (r *reconciler) dueWords() string {
	due := 0
	for _, s := range r.Segments {
		if !s.NewestEvent.IsZero() && s.NewestEvent.Before(r.retainedFrom()) {
			due++
		}
	}
	return fmt.Sprintf("Pinot will do so again with any segment whose events are all that old, of which the partition now has %d", due)
}

func inWords(d time.Duration) string {
	const day = 24 * time.Hour
	if d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	return d.String()
}
