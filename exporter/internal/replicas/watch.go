// Package replicas follows the copies of one table's segments beside the exporter's polls, at a small and steady cost.
package replicas

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/copies"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// The replica that did not commit has usually swapped its copy by then.
	compareAfter = 25 * time.Second
	// A comparison that fails, misses a replica or finds a difference is made again: soon at first, and then less often.
	compareAgainAfter = 45 * time.Second
	quickTries        = 5
	slowTryAfter      = 3 * time.Minute
	// mostTriedAgain bounds the segments of a table for which that is done. The others wait until those are in order.
	mostTriedAgain = 5
	// mostCaughtUp bounds the commits of one partition that are compared after the polls have missed some.
	mostCaughtUp = 10
)

// A Watch is not safe for concurrent use. It starts with TakeHistory.
type Watch struct {
	// kept has the finished segments that are at fault or yet to be compared, and each partition's last if the table has keys.
	kept map[string]*entry
	// taken has, by partition, the sequence up to which the commits have been seen.
	taken map[int]int
	shape *pinot.Shape
	// table has the excuses as they were last read.
	table copies.Table

	signs signs
	keys  keyWatch
	// failure is that of the last comparison of finished segments, and totalsErr that of the last totalling.
	failure, totalsErr error
	// faultCount is that of the last step.
	faultCount int
}

type entry struct {
	copies.Segment
	due   time.Time // zero if no comparison is wanted
	tries int
}

// NoteCommit takes a segment whose commit a poll has shown, and the servers that were consuming it.
func (w *Watch) NoteCommit(s copies.Segment, servers map[string]pinot.State) {
	s.Ideal = map[string]pinot.State{}
	for server := range servers {
		s.Ideal[server] = pinot.Online
	}
	s.External = s.Ideal
	w.kept[s.Name] = &entry{Segment: s, due: time.Now().Add(compareAfter)}
	w.taken[s.Partition] = s.Sequence
}

// TakeHistory takes the finished segments of a history that has just been read. A thorough read also has their rows totalled.
func (w *Watch) TakeHistory(ctx context.Context, c *observe.Comparer, finished []copies.Segment, isThorough bool) error {
	var excusesErr error
	w.table, excusesErr = c.WithExcuses(ctx, finished)
	var suspects []copies.Segment
	if isThorough {
		w.shape = nil
		comparable := slices.DeleteFunc(slices.Clone(finished), func(s copies.Segment) bool { return !w.table.CanCompare(s) })
		suspects, w.totalsErr = c.Suspects(ctx, comparable)
	}
	before := w.kept
	takenBefore := w.taken
	w.kept = map[string]*entry{}
	w.taken = map[int]int{}
	for _, s := range finished {
		known := cmp.Or(before[s.Name], &entry{})
		s.Comparison = known.Comparison
		e := &entry{Segment: s, due: known.due, tries: known.tries}
		if w.isNewlyFinished(s, takenBefore) || slices.ContainsFunc(suspects, func(suspect copies.Segment) bool { return suspect.Name == s.Name }) {
			e.due = time.Now()
		}
		if w.isWorthKeeping(e) { // a map that has held a whole history would never shrink
			w.kept[s.Name] = e
		}
		w.taken[s.Partition] = s.Sequence
	}
	return excusesErr
}

// At the start, each partition's last segment is compared. Replicas can differ in values alone, which the totals do not show.
func (w *Watch) isNewlyFinished(s copies.Segment, taken map[int]int) bool {
	sequence, isFollowed := taken[s.Partition]
	if !isFollowed {
		return w.table.IsLastFinished(s)
	}
	return s.Sequence > max(sequence, w.table.Ideal.Newest[s.Partition].Sequence-mostCaughtUp)
}

// HasTotalled reports whether the last thorough read got all its answers.
func (w *Watch) HasTotalled() bool { return w.totalsErr == nil }

// Step is for every poll. It reports whether the faults have changed, so that they should be published now.
func (w *Watch) Step(ctx context.Context, c *observe.Comparer) (hasChanged bool) {
	w.table.Config = c.Look.Config
	w.table.Time = c.Look.Time
	w.table.Ideal.Newest = c.Look.Ideal.Newest
	w.signs.note(c.Look)
	c.Shape = w.shape
	w.compareDue(ctx, c)
	w.keys.step(ctx, c, w.lastFinished)
	w.shape = c.Shape
	maps.DeleteFunc(w.kept, func(_ string, e *entry) bool { return !w.isWorthKeeping(e) })
	before := w.faultCount
	w.faultCount = len(w.Report().Faults)
	return w.faultCount != before
}

// takeDue returns the entries whose time has come, and sets that of their next try.
func (w *Watch) takeDue() (due []*entry, isAnyWaiting bool) {
	triedAgain := 0
	for _, s := range w.segments() {
		e := w.kept[s.Name]
		if e.due.IsZero() {
			continue
		}
		if e.tries > 0 {
			triedAgain++
		}
		if time.Now().Before(e.due) || (e.tries > 0 && triedAgain > mostTriedAgain) {
			continue
		}
		e.tries++
		e.due = time.Now().Add(compareAgainAfter)
		if e.tries > quickTries {
			e.due = time.Now().Add(slowTryAfter)
		}
		due = append(due, e)
	}
	return due, triedAgain > 0
}

func (w *Watch) compareDue(ctx context.Context, c *observe.Comparer) {
	due, isAnyWaiting := w.takeDue()
	if len(due) == 0 && isAnyWaiting { // the last failure stands
		return
	}
	w.failure = nil
	var asked []copies.Segment
	for _, e := range due {
		if !copies.IsFinished(e.SegmentMetadata) { // a pauseless commit is still uploading when its successor starts
			w.failure = cmp.Or(w.failure, w.reread(ctx, c, e))
		}
		switch {
		case !copies.IsFinished(e.SegmentMetadata), e.IsSettling(), w.table.IsStillLoading(e.Segment):
			e.External = e.Ideal // the next try goes by the replicas' answers
		case w.table.CanCompare(e.Segment):
			asked = append(asked, e.Segment)
		default:
			e.Comparison = copies.Comparison{}
			e.due = time.Time{}
		}
	}
	compared, err := c.Finished(ctx, asked)
	w.failure = cmp.Or(w.failure, err)
	if err != nil {
		return
	}
	for _, s := range asked {
		if i := slices.IndexFunc(compared, func(other copies.Segment) bool { return other.Name == s.Name }); i >= 0 {
			w.settle(compared[i])
		} else {
			delete(w.kept, s.Name)
		}
	}
}

// settle takes a segment as it has been compared. Only the answers of all its replicas end a difference.
func (w *Watch) settle(s copies.Segment) {
	e := w.kept[s.Name]
	switch isSettled := w.table.IsSettledBy(s); {
	case isSettled && !s.Differs():
		*e = entry{Segment: s}
	case isSettled || s.Differs() || !e.Differs():
		e.Segment = s
	}
}

func (w *Watch) reread(ctx context.Context, c *observe.Comparer, e *entry) error {
	metadata, err := c.Pinot.SegmentMetadata(ctx, c.Look.Table, e.Name)
	if errors.Is(err, pinot.ErrNotFound) {
		delete(w.kept, e.Name)
		err = nil
	}
	if err == nil {
		e.SegmentMetadata = metadata
	}
	return err
}

func (w *Watch) isWorthKeeping(e *entry) bool {
	isNeededForKeys := w.table.Config.Upsert && w.table.IsLastFinished(e.Segment)
	return !e.due.IsZero() || isNeededForKeys || w.table.IsStillLoading(e.Segment) || len(w.table.FaultsOf(e.Segment)) > 0
}

func (w *Watch) segments() []copies.Segment {
	var segments []copies.Segment
	for _, e := range w.kept {
		segments = append(segments, e.Segment)
	}
	slices.SortFunc(segments, copies.InOrder)
	return segments
}

func (w *Watch) lastFinished() []copies.Segment {
	isOther := func(s copies.Segment) bool {
		return !w.table.IsLastFinished(s) || !copies.IsFinished(s.SegmentMetadata)
	}
	return slices.DeleteFunc(w.segments(), isOther)
}

// Awaits reports whether a segment's commit has been seen, and its replicas are yet to be compared.
func (w *Watch) Awaits(segment string) bool {
	e := w.kept[segment]
	return e != nil && !e.due.IsZero() && len(e.Digests) == 0
}

// Report has the faults that are known now.
func (w *Watch) Report() copies.Report {
	faults := append(w.table.Faults(w.segments()), w.keys.faults...)
	return copies.Report{Faults: faults, Err: cmp.Or(w.failure, w.totalsErr, w.keys.failure)}
}
