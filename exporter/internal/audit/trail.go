package audit

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/copies"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// A trail is what a Follower keeps of one partition.
type trail struct {
	chain
	// startIsAssumed means that the newest segment is taken to start where the one before it ends.
	startIsAssumed bool
	// sighting is the last one of the newest segment.
	sighting *account.Sighting
	// count is of the newest segment's rows. It waits for a poll that began after it, whose offsets are an upper bound for it.
	count     *int64
	countedAt time.Time

	// held and cleanup are Kafka's last answer.
	held    *offsets.Range
	cleanup stream.Cleanup

	// eventAt keeps what Kafka has said of deleted records, until the history is read again.
	eventAt map[int64]time.Time

	drops account.DropWindow
	// judged is how far the offsets with no record have been excused in drops.
	judged int64
	// isMarked means that this round's count has its mark in drops already.
	isMarked bool
	trend    dropTrend
	// clue is set while records are dropped.
	clue *health.Clue
	// usual is the yield of the last finished segment that has rows.
	usual account.Yield
	// fall is the last that was measured.
	fall float64

	// reached and streamEnd are the greatest that the polls have shown.
	reached, streamEnd int64
	// backlogs are what the stream had for the furthest replica at the last two polls, the older one first.
	backlogs [2]offsets.Range
	// cleared is a backlog that stood for two polls, and was gone at the next. It waits for a round.
	cleared offsets.Range
}

func newTrail(c chain, rules account.Rules) *trail {
	t := &trail{chain: c}
	for _, s := range c.segments {
		t.noteYield(s)
	}
	t.segments = account.Compact(c.segments, rules)
	t.restartDrops()
	return t
}

func (t *trail) noteYield(s account.Segment) {
	if yield := s.Yield(); yield.Rows > 0 && yield.Offsets > 0 {
		t.usual = yield
	}
}

// restartDrops starts the window at the newest segment. If that is finished, its rows will not be counted, so the window waits for the next.
func (t *trail) restartDrops() {
	t.drops = account.DropWindow{}
	t.judged = 0
	if t.isOpen {
		t.drops.MarkStart(t.newest().From)
	}
}

// renew takes a history that has been read again.
func (t *trail) renew(c chain, rules account.Rules) {
	known := map[string]account.Segment{}
	for _, s := range t.segments {
		known[s.Name] = s
	}
	for i := range c.segments {
		remember(&c.segments[i], known[c.segments[i].Name])
	}
	isSame := t.newest().Name == c.newest().Name && t.newest().From == c.newest().From && t.isOpen == c.isOpen
	t.chain = c
	t.eventAt = nil
	t.segments = account.Compact(c.segments, rules)
	t.startIsAssumed = false
	if !isSame {
		t.sighting = nil
		t.count = nil
		t.restartDrops()
	}
}

// remember gives a segment what was seen while it consumed, which Pinot does not keep.
func remember(s *account.Segment, old account.Segment) {
	s.Jumps = old.Jumps
	s.Backlog = old.Backlog
	s.WentBack = old.WentBack
	s.OfEarlierTopic = s.OfEarlierTopic || old.OfEarlierTopic
	s.Replicas = cmp.Or(s.Replicas, old.Replicas)
}

// keepUp follows a partition to the newest segment of a look, at one request for a commit. It reports whether it could.
func (t *trail) keepUp(ctx context.Context, a *auditor, look *facts.Look, id int) (bool, error) {
	ideal := look.Ideal.Newest[id]
	isSame := ideal.Name == t.newest().Name
	if !isSame && ideal.Sequence != t.newest().Sequence+1 {
		return false, nil
	}
	wasOpen := t.isOpen
	if wasOpen && (!isSame || isSealed(ideal)) {
		metadata, err := a.Pinot.SegmentMetadata(ctx, a.Table, t.newest().Name)
		if err != nil {
			return false, err
		}
		if metadata.Status != pinot.InProgress {
			a.committed = append(a.committed, copies.Segment{Name: t.newest().Name, Partition: id, Sequence: t.newest().Sequence, SegmentMetadata: metadata})
		}
		t.finish(metadata)
	}
	if isSame {
		if t.isOpen {
			t.newest().Replicas = ideal.Count(pinot.Consuming)
		}
		return true, nil
	}
	wasCommitted := wasOpen && !t.isOpen
	t.begin(ideal, a.rules(id))
	if metadata, known := look.Segments[ideal.Name]; known {
		t.setStart(metadata)
	}
	if !wasCommitted { // after a pause or a failure, Pinot may have started anywhere
		err := t.confirmStart(ctx, a)
		return err == nil, err
	}
	return true, nil
}

func isSealed(s pinot.Segment) bool { return s.Count(pinot.Online) > 0 }

// finish takes the metadata of the newest segment, which has been committed or given up.
func (t *trail) finish(metadata pinot.SegmentMetadata) {
	old := *t.newest()
	s := account.SegmentOf(pinot.Segment{Name: old.Name, Sequence: old.Sequence}, metadata)
	remember(&s, old)
	*t.newest() = s
	t.isOpen = metadata.Status == pinot.InProgress
	t.startIsAssumed = false
	t.sighting = nil
	t.count = nil

	isComparable := !t.isOpen && !s.Uncounted && !s.Unplaced && s.From == old.From
	if isComparable {
		t.drops.Excuse(s.Rows)
		t.noteYield(s)
	} else {
		t.drops = account.DropWindow{}
	}
}

func (t *trail) begin(ideal pinot.Segment, rules account.Rules) {
	end := t.newest().To
	next := account.Segment{
		Name:     ideal.Name,
		Sequence: ideal.Sequence,
		Created:  time.Now(),
		Range:    offsets.Range{From: end, To: end},
		Replicas: ideal.Count(pinot.Consuming),
	}
	t.segments = account.Compact(append(t.segments, next), rules)
	t.isOpen = true
	t.startIsAssumed = true
	t.drops.MarkStart(end)
}

func (t *trail) confirmStart(ctx context.Context, a *auditor) error {
	if !t.startIsAssumed {
		return nil
	}
	metadata, err := a.Pinot.SegmentMetadata(ctx, a.Table, t.newest().Name)
	if err == nil {
		t.setStart(metadata)
	}
	return err
}

func (t *trail) setStart(metadata pinot.SegmentMetadata) {
	start, isNumber := metadata.Start.Number()
	s := t.newest()
	s.Created = metadata.Created
	s.Unplaced = !isNumber
	t.startIsAssumed = false
	if start != s.From {
		s.Range = offsets.Range{From: start, To: start}
		t.restartDrops()
	}
}

// noteOffsets takes what a poll saw of the newest segment. It reports whether the last count had more rows than offsets.
func (t *trail) noteOffsets(open openSegment, began time.Time, rules account.Rules) (isOverfull bool) {
	if open.sighting == nil {
		return false
	}
	furthest := open.sighting.Most
	if t.count != nil && !began.Before(t.countedAt) {
		isOverfull = *t.count > furthest-t.newest().From && !rules.Splits
		if open.sighting.AllHeard && !t.isMarked {
			t.drops.Mark(furthest, *t.count)
		}
		t.count = nil
		t.isMarked = false
	}
	t.noteRewind(furthest, open.upstream)
	older := t.backlogs[0]
	hasStood := older.Size() > rules.MarkerLag && older.From == t.backlogs[1].From
	if hasStood && furthest >= older.To {
		t.cleared = older
	}
	t.backlogs = [2]offsets.Range{t.backlogs[1], {From: furthest, To: open.upstream}}
	return isOverfull
}

// noteRewind tells a stream that has gone back from a replica that reads its segment again. upstream is 0 if it is not known.
func (t *trail) noteRewind(furthest, upstream int64) {
	streamHasShrunk := upstream > 0 && upstream < min(t.reached, t.streamEnd)
	if streamHasShrunk && furthest < t.reached {
		t.newest().WentBack = true
		t.drops = account.DropWindow{}
		t.judged = 0
		t.reached = 0
		t.streamEnd = 0
	}
	t.reached = max(t.reached, furthest)
	t.streamEnd = max(t.streamEnd, upstream)
}

// shortfall is how many rows the newest segment lacks, at least, for the offsets that every replica has read.
func (t *trail) shortfall(s *account.Sighting) int64 {
	if s == nil || len(s.Rows) == 0 {
		return 0
	}
	return s.Least - t.newest().From - slices.Max(s.Rows)
}

// noteJumps keeps the reports of the newest segment's longest jump. A server keeps only its latest, which may be a marker's.
func (t *trail) noteJumps(reported []offsets.Range, markerLag int64) {
	s := t.newest()
	var jumps []offsets.Range
	for _, jump := range reported {
		if jump.Size() > markerLag {
			jumps = append(jumps, jump)
		}
	}
	if len(jumps) == 0 {
		return
	}
	isFirst := len(s.Jumps) == 0
	wasReadAgain := !isFirst && jumps[0].From < s.Jumps[0].From
	if isFirst || wasReadAgain || jumps[0].Size() >= s.Jumps[0].Size() {
		s.Jumps = jumps
	}
	if s.Backlog.Size() < t.cleared.Size() {
		s.Backlog = t.cleared
	}
}
