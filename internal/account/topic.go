package account

import (
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
)

// Pinot keeps a segment's offsets and the span of its events, but not the name of its topic.
// So only the records at those offsets can show whether it was read from the topic that the config names now.

// An Origin says which topic a segment was read from.
type Origin int

// The origins. Where two records disagree, the greater one holds.
const (
	OriginUnknown Origin = iota
	PresentTopic
	EarlierTopic
)

// A Witness is the record that the present topic has at one of a segment's offsets.
type Witness struct {
	// Event is the time that it gives its row, and Written is Kafka's timestamp. Either is zero if it is not known.
	Event, Written time.Time
}

// clocksDifferBy is allowed between a producer, Kafka and Pinot.
const clocksDifferBy = time.Minute

// OriginOf compares a segment with a record. committed is zero for a segment that is open, and unit is that of the time column.
func OriginOf(s Segment, committed time.Time, w Witness, unit time.Duration) Origin {
	within := func(t, from, to time.Time, margin time.Duration) bool {
		return !t.Before(from.Add(-margin)) && !t.After(to.Add(margin))
	}
	if !w.Event.IsZero() && !s.OldestEvent.IsZero() {
		switch {
		case within(w.Event, s.OldestEvent, s.NewestEvent, max(unit, time.Millisecond)):
			return PresentTopic
		case s.Rows == s.Size(): // otherwise this record may be one that made no row
			return EarlierTopic
		}
		return OriginUnknown
	}
	end := s.NewestEvent
	if committed.After(end) {
		end = committed
	}
	switch {
	case w.Written.IsZero(), !committed.IsZero() && w.Written.After(end.Add(clocksDifferBy)):
		return OriginUnknown // a producer may give a record any timestamp
	case !s.OldestEvent.IsZero() && within(w.Written, s.OldestEvent, end, clocksDifferBy), w.Written.After(s.Created):
		return PresentTopic
	}
	return OriginUnknown
}

// RestartsOnAnotherTopic reports whether a segment starts at an offset that an earlier one has a row of, and yet has no event of its time.
func RestartsOnAnotherTopic(earlier, later Segment) bool {
	hasEvents := !earlier.OldestEvent.IsZero() && !later.OldestEvent.IsZero()
	areComplete := earlier.Rows == earlier.Size() && later.Rows == later.Size()
	areApart := later.OldestEvent.After(earlier.NewestEvent) || earlier.OldestEvent.After(later.NewestEvent)
	return hasEvents && areComplete && earlier.Has(later.From) && areApart
}

// leaveOutChangedTopic accounts for the segments of an earlier topic by themselves, and leaves the others.
func (r *reconciler) leaveOutChangedTopic() {
	if r.TopicIsUnsure {
		r.result.note(TopicUnknown, offsets.Range{}, "", Classes{})
	}
	n := 0
	for ; n < len(r.Segments) && r.Segments[n].OfEarlierTopic; n++ {
		r.Segments[n].OfEarlierTopic = false
	}
	if n == 0 || r.Held == nil {
		return
	}
	earlier := r.Segments[:n]
	r.Segments = r.Segments[n:]
	for _, f := range Reconcile(Partition{Rules: r.Rules, Segments: earlier, IsWhole: r.IsWhole}).Findings {
		f.Evidence = "these offsets are those of the earlier topic"
		r.result.Findings = append(r.result.Findings, f)
	}
	r.IsWhole = false
	last := earlier[len(earlier)-1]
	if len(r.Segments) == 0 {
		r.noteNothingReadSince(last)
		return
	}
	first := &r.Segments[0]
	r.findRealStart(first)
	r.skipped = offsets.Range{From: r.Held.From, To: first.From}
	r.noteChange(TopicChanged, fmt.Sprintf("%s is the last of the earlier topic, and the present one is read from offset %d", last.Name, first.From))
	sharesTime := func(s Segment) bool {
		return !s.OldestEvent.IsZero() && !first.OldestEvent.Before(s.OldestEvent) && first.OldestEvent.Before(s.NewestEvent)
	}
	if i := slices.IndexFunc(earlier, sharesTime); i >= 0 {
		r.noteChange(TopicsOverlap, fmt.Sprintf("the events of %s begin in the time of %s", first.Name, earlier[i].Name))
	}
}

func (r *reconciler) noteNothingReadSince(last Segment) {
	kind := TopicChanged
	if r.Open != nil {
		kind = TopicChangePending
	}
	r.Open = nil
	r.noteChange(kind, last.Name+" was read from the earlier topic")
}

func (r *reconciler) noteChange(kind Kind, evidence string) {
	r.result.Findings = append(r.result.Findings, Finding{Kind: kind, Places: 1, Evidence: evidence})
}

// findRealStart is for a segment that began beyond the new topic's end. Kafka's client then goes to one end of the log,
// and Pinot shows the old offset until a record comes. Only the segment's rows show where it went.
func (r *reconciler) findRealStart(s *Segment) {
	isCounted := !s.Uncounted && !s.Unplaced && !r.Splits && !r.Drops
	switch {
	case s.Size() == 0 && s.Rows == 0 && s.To > r.Held.To:
		s.Range = offsets.Range{From: r.Held.To, To: r.Held.To}
	case isCounted && s.From > s.To-s.Rows && s.Rows <= s.To:
		s.From = s.To - s.Rows
		s.WentBack = false
	}
}
