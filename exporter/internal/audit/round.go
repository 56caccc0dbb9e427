package audit

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// The next round goes on from where a search of the backfill topic has stopped.
const longestBackfillSearch = time.Minute

// A slice of a constant capacity can stay on the stack.
const usualReplicas = 3

// A round is one reconciliation by a Follower.
type round struct {
	*Follower
	*auditor
	look *facts.Look
	// turn is the lane in which the history may be read now.
	turn *lane
	// isOdd means that the replicas' rows are worth comparing, and isUrgent that the round should not wait.
	isOdd, isUrgent bool
	// hasOnset means that a partition seems to have begun to drop records.
	hasOnset bool

	// brokerBalance is nil if the broker was not asked, or did not say.
	brokerBalance *int

	open map[int]openSegment
	// hasCompared means that open has the rows of every replica, between two reads of their offsets.
	hasCompared bool
}

// seen returns what the look says of a partition's newest segment. Its one read of the offsets stands for both.
func (r *round) seen(id int, copies []pinot.Copy) openSegment {
	segment := r.look.Ideal.Newest[id]
	consumers := r.look.ConsumersOf(id)
	bothReads := make([]pinot.Consumer, 0, 2*usualReplicas)
	bothReads = append(bothReads, consumers...)
	bothReads = append(bothReads, consumers...)
	return newOpenSegment(segment, bothReads, copies, r.look.Time)
}

// keepUp is the part that runs at every poll.
func (r *round) keepUp(ctx context.Context) {
	if r.trails == nil || r.isLost {
		return
	}
	r.isLost = len(r.trails) != len(r.look.Ideal.Newest)
	isOverfull := false
	for id := range r.look.Ideal.Newest {
		t := r.trails[id]
		if t == nil {
			r.isLost = true
			return
		}
		keptUp, err := t.keepUp(ctx, r.auditor, r.look, id)
		if err != nil && !errors.Is(err, pinot.ErrNotFound) {
			r.goOnWithout("a segment's metadata", err)
		}
		if !keptUp {
			r.isLost = true
			return
		}
		isOverfull = t.noteOffsets(r.seen(id, nil), r.look.Began, r.rules(id)) || isOverfull
		r.isUrgent = r.isUrgent || t.cleared.Size() > 0
	}
	if isOverfull {
		r.wasOverfull = true
		r.isOdd = r.closeLook.isDue()
		r.isUrgent = r.isUrgent || r.isOdd
	}
}

func (r *round) run(ctx context.Context) Account {
	r.countRows(ctx)
	r.readSigns(ctx)
	r.refreshHistory(ctx)
	if r.trails == nil || r.isLost {
		return Account{Failures: r.failures}
	}
	r.watchBoundary(ctx)
	r.readHeld(ctx)
	r.explainShortfalls(ctx)
	r.markDrops(ctx)
	r.handOverDivergences()
	if r.isOdd || len(r.diverged) > 0 {
		r.compareReplicas(ctx)
	}
	for id, t := range r.trails {
		r.placeTrail(id, t)
	}
	r.readHeld(ctx) // again, so that no offset which Pinot has read lies beyond the stream's end
	search, cancel := context.WithTimeout(ctx, longestBackfillSearch)
	defer cancel()
	r.readBackfill(search, &r.copies)
	r.sparseRounds = max(0, r.sparseRounds-1)

	examined := r.replicas.Report()
	r.withoutCopies(examined.Err)

	result := Account{Time: r.look.Time}
	ofTable := r.boundary.findings
	for _, id := range slices.Sorted(maps.Keys(r.trails)) {
		found := r.accountFor(ctx, id, ofTable)
		ofTable = nil // they stand at the first partition
		found.Findings = append(found.Findings, examined.Findings(id)...)
		result.Partitions = append(result.Partitions, found)
	}
	result.Failures = r.failures
	return result
}

// readHeld goes by where a partition last began, if Kafka fails. What had expired then stays a loss.
func (r *round) readHeld(ctx context.Context) {
	if r.Kafka == nil {
		return
	}
	for _, p := range r.partitions {
		p.Held = nil
	}
	r.readTopics(ctx)
	for id, t := range r.trails {
		p := r.partition(id)
		switch {
		case p.Held != nil:
			t.held = p.Held
			t.cleanup = p.Cleanup
		case t.held != nil:
			p.Held = &offsets.Range{From: t.held.From, To: math.MaxInt64}
			p.StreamEnd = max(p.StreamEnd, t.held.From)
			p.Cleanup = t.cleanup
		}
	}
}

// countRows asks one replica of each newest segment, right after the poll that gave the offsets.
func (r *round) countRows(ctx context.Context) {
	var query pinot.CopyQuery
	for id, segment := range r.look.Ideal.Newest {
		if isSealed(segment) || len(r.look.ConsumersOf(id)) > 0 {
			query.Segments = append(query.Segments, segment.Name)
		}
	}
	slices.Sort(query.Segments)
	var copies map[string]pinot.Copy
	var reachable int
	if len(query.Segments) > 0 {
		var err error
		if copies, reachable, err = r.Pinot.CopiesAmong(ctx, r.table, query); err != nil {
			r.goOnWithout("the rows of the consuming segments", err)
		}
	}
	if reachable > 0 {
		r.brokerBalance = new(balanceOf(reachable, r.look.Ideal.Newest))
		r.hasChanged = r.hasChanged || !r.balance.agrees(*r.brokerBalance)
	}
	r.open = map[int]openSegment{}
	for id, segment := range r.look.Ideal.Newest {
		var counts []pinot.Copy
		if found, counted := copies[segment.Name]; counted {
			counts = append(counts, found)
		}
		r.open[id] = r.seen(id, counts)
	}
}

// sightingOf is nil unless the round has seen the trail's newest segment consume.
func (r *round) sightingOf(id int) *account.Sighting {
	if t := r.trails[id]; !t.isOpen || r.open[id].Name != t.newest().Name {
		return nil
	}
	return r.open[id].sighting
}

// explainShortfalls looks into each consuming segment whose rows do not match its offsets.
func (r *round) explainShortfalls(ctx context.Context) {
	someFallShort := false
	for id, t := range r.trails {
		sighting := r.sightingOf(id)
		mayHideJump := r.rules(id).Splits && sighting != nil
		if t.shortfall(sighting) > 0 || mayHideJump || r.isOdd {
			if err := t.confirmStart(ctx, r.auditor); err != nil {
				r.goOnWithout("a segment's metadata", err)
				delete(r.open, id) // its rows cannot be set against a start that is in doubt
				continue
			}
		}
		shortfall := t.shortfall(sighting)
		someFallShort = someFallShort || shortfall > 0 || mayHideJump
		if shortfall > r.Limits.MarkerLag || mayHideJump {
			r.askForJumps(ctx, id, t)
		}
		r.isOdd = r.isOdd || (t.isOpen && len(t.newest().Jumps) > 0) // only one replica may have jumped
		t.cleared = offsets.Range{}
	}
	switch {
	case r.isOdd:
	case someFallShort:
		r.isOdd = r.closeLook.isDue()
	case !r.wasOverfull:
		r.closeLook = backoff{}
	}
	r.wasOverfull = false
}

// askForJumps asks only where there is a sign of one: the segment's start has expired, or a backlog has vanished.
func (r *round) askForJumps(ctx context.Context, id int, t *trail) {
	held := r.partition(id).Held
	startHasExpired := held != nil && t.newest().From < held.From
	if r.reportsNoJumps || (!startHasExpired && t.cleared.Size() == 0) {
		return
	}
	jumps, err := r.Pinot.ReportedJumps(ctx, r.table, t.newest().Name)
	if err != nil {
		r.goOnWithout("the jumps that servers have reported", err)
	}
	t.noteJumps(jumps, r.Limits.MarkerLag)
}

// placeTrail lets the last sighting stand in while a segment cannot be counted, so that its jump does not come and go.
func (r *round) placeTrail(id int, t *trail) {
	r.place(id, t.chain, r.open[id])
	p := r.partitions[id]
	isCounted := p.Open != nil && len(p.Open.Rows) > 0
	switch {
	case isCounted:
		r.allowForLateCount(p, t.newest().From)
		t.sighting = p.Open
		t.count = new(slices.Max(p.Open.Rows))
		t.countedAt = time.Now()
	case t.isOpen && t.sighting != nil && len(t.newest().Jumps) > 0:
		p.Open = t.sighting
		p.Unheard = true
	case t.isOpen && r.open[id].Name != t.newest().Name: // it is younger than the look
		p.Unheard = true
	}
}

// allowForLateCount is for rows that were counted after the offsets were read, by when a busy consumer has read on.
// More rows than the stream has offsets are something else.
func (r *round) allowForLateCount(p *account.Partition, start int64) {
	reached := start + slices.Max(p.Open.Rows)
	if !r.hasCompared && !p.Splits && p.Held != nil && reached <= p.Held.To {
		p.Open.Most = max(p.Open.Most, reached)
	}
}
