package audit

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// A topicSearch finds where a partition went over to the topic that the config names now.
type topicSearch struct {
	*auditor
	id   int
	held offsets.Range
	// segments is a copy of the partition's, in which the open one has its rows and events too.
	segments []account.Segment
	isOpen   bool
	origins  map[int]account.Origin // by position in segments
}

// findTopicChanges marks the segments that were read from an earlier topic. It costs a partition whose topic is the same two reads of Kafka.
func (a *auditor) findTopicChanges(ctx context.Context, history map[int]chain, open map[int]openSegment) {
	if a.Kafka == nil {
		return
	}
	lastEdit := a.lastEdit(ctx)
	var doubtful []int
	var openNames []string
	for id, c := range history {
		p := a.partitions[id]
		if p == nil || p.Held == nil || a.config.StreamOf(id).Backfill {
			continue
		}
		if showsNoSign := lastEdit.Before(c.segments[0].Created) && !c.goesBack(*p.Held); showsNoSign && !a.Deep {
			continue
		}
		doubtful = append(doubtful, id)
		if c.isOpen && c.newest().Replicas > 0 {
			openNames = append(openNames, c.newest().Name)
		}
	}
	if len(doubtful) == 0 {
		return
	}
	column := a.timeColumn(ctx)
	var copies map[string]pinot.Copy
	if len(openNames) > 0 {
		var err error
		copies, err = a.Pinot.Copies(ctx, a.Table, pinot.CopyQuery{Segments: openNames, Column: column})
		a.goOnUnlessCommitting("the events of the consuming segments", err)
	}
	for _, id := range doubtful {
		c := history[id]
		s := topicSearch{auditor: a, id: id, held: *a.partitions[id].Held, segments: slices.Clone(c.segments), isOpen: c.isOpen, origins: map[int]account.Origin{}}
		if c.isOpen {
			s.fillOpen(copies[c.newest().Name], open[id])
		}
		earlier, isUnsure := s.run(ctx, lastEdit)
		for i := range earlier {
			c.segments[i].OfEarlierTopic = true
		}
		if c.isOpen {
			c.newest().OldestEvent = copies[c.newest().Name].Oldest
		}
		a.partitions[id].TopicIsUnsure = isUnsure
	}
}

// lastEdit is zero for a config that was never edited. Without the /zk routes, it may have been edited just now.
func (a *auditor) lastEdit(ctx context.Context) time.Time {
	const clocksDifferBy = time.Minute
	revision, err := a.Pinot.ConfigRevision(ctx, a.Table)
	switch {
	case err != nil:
		return time.Now().Add(clocksDifferBy)
	case revision.Edits == 0:
		return time.Time{}
	}
	return revision.Written.Add(clocksDifferBy)
}

func (c *chain) goesBack(held offsets.Range) bool {
	var reached int64
	for _, s := range c.segments {
		if !s.Unplaced && (s.From < reached || s.To < s.From) {
			return true
		}
		reached = max(reached, s.To)
	}
	return reached > held.To
}

func (s *topicSearch) fillOpen(found pinot.Copy, open openSegment) {
	segment := &s.segments[len(s.segments)-1]
	segment.Rows = found.Rows
	segment.OldestEvent = found.Oldest
	segment.NewestEvent = found.Newest
	segment.To = segment.From + found.Rows
	if seen := open.sighting; open.Name == segment.Name && seen != nil && len(seen.Rows) > 0 {
		segment.To += max(0, seen.Least-segment.From-slices.Max(seen.Rows))
	}
}

// run returns how many segments, from the oldest on, are of an earlier topic.
func (s *topicSearch) run(ctx context.Context, lastEdit time.Time) (earlier int, isUnsure bool) {
	var testable []int
	for i := range s.segments {
		if s.canBeTested(i) {
			testable = append(testable, i)
		}
	}
	isNotEarlier := func(n int) bool { return s.originOf(ctx, testable[n]) != account.EarlierTopic }
	first := 0
	if len(testable) > 0 && !isNotEarlier(0) {
		first = sort.Search(len(testable), isNotEarlier)
		earlier = testable[first-1] + 1
	}
	present := slices.IndexFunc(testable[first:], func(i int) bool { return s.origins[i] == account.PresentTopic })
	untold := len(s.segments)
	if present >= 0 {
		untold = testable[first+present] + 1
	}
	for i := max(1, earlier); i < untold; i++ {
		wentBack := !s.segments[i].Unplaced && s.segments[i].From < s.segments[i-1].To
		if wentBack && (earlier > 0 || s.restartsOnAnotherTopic(i, lastEdit)) {
			return i, false
		}
	}
	for earlier > 0 && earlier < len(s.segments) && s.wasCommittedEmpty(earlier) { // as a pause may leave one
		earlier++
	}
	isUnsure = first < len(testable) && s.origins[testable[first]] == account.OriginUnknown && s.segments[testable[first]].Created.Before(lastEdit)
	return earlier, isUnsure
}

func (s *topicSearch) isConsuming(i int) bool { return s.isOpen && i == len(s.segments)-1 }

func (s *topicSearch) wasCommittedEmpty(i int) bool {
	return !s.isConsuming(i) && s.segments[i].Rows == 0 && s.segments[i].From == s.segments[i].To
}

func (s *topicSearch) canBeTested(i int) bool {
	segment := s.segments[i]
	if s.isConsuming(i) && !s.held.Has(segment.From) {
		return false
	}
	return segment.Rows > 0 && !segment.Unplaced && !segment.Rewritten && segment.Size() > 0 && segment.To > s.held.From
}

func (s *topicSearch) restartsOnAnotherTopic(i int, lastEdit time.Time) bool {
	return !s.config.TimeFromClock && slices.ContainsFunc(s.segments[:i], func(earlier account.Segment) bool {
		return earlier.Created.Before(lastEdit) && account.RestartsOnAnotherTopic(earlier, s.segments[i])
	})
}

// originOf reads the first and the last record that Kafka has of a segment's offsets.
func (s *topicSearch) originOf(ctx context.Context, i int) account.Origin {
	if origin, known := s.origins[i]; known {
		return origin
	}
	segment := s.segments[i]
	held := segment.Within(s.held)
	places := []int64{held.From, held.To - 1}
	var committed time.Time
	if i+1 < len(s.segments) {
		committed = s.segments[i+1].Created
	}
	origin := account.OriginUnknown
	switch {
	case held.Size() == 0: // it lies beyond the topic's end
		origin = account.EarlierTopic
		places = nil
	case s.isConsuming(i):
		places = places[:1]
	}
	if s.config.OrderSensitive || s.config.SplitsRecords { // a row's time need not be its record's
		segment.Rows = 0
	}
	for _, offset := range places {
		witness := s.witness(ctx, s.id, offsets.Range{From: offset, To: held.To})
		origin = max(origin, account.OriginOf(segment, committed, witness, s.timeColumn(ctx).Unit))
	}
	s.origins[i] = origin
	return origin
}

// witness returns the times of the first record in a range, which are zero if there is none.
func (a *auditor) witness(ctx context.Context, id int, r offsets.Range) (w account.Witness) {
	const mostOffsets = 100
	for record, err := range a.records(ctx, id, r.Below(r.From+mostOffsets)) {
		switch {
		case err != nil:
			a.goOnWithout(fmt.Sprint("the records of partition ", id), err)
		case !stream.IsTombstone(record):
			if record.Timestamp.UnixMilli() > 0 {
				w.Written = record.Timestamp
			}
			if !a.config.TimeFromClock {
				w.Event = stream.EventTime(record, a.timeColumn(ctx))
			}
			return w
		}
	}
	return w
}

// timeColumn has no unit if the schema cannot be read.
func (a *auditor) timeColumn(ctx context.Context) pinot.TimeColumn {
	if a.column == nil {
		column, err := a.Pinot.TimeColumn(ctx, a.Table, a.config.TimeColumn)
		if err != nil {
			a.goOnWithout("the table's schema", err)
		}
		a.column = &column
	}
	return *a.column
}
