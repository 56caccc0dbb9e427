package audit

import (
	"context"
	"time"
)

// refreshHistory reads the history if that is needed and the pace allows it.
func (r *round) refreshHistory(ctx context.Context) {
	switch {
	case r.turn != nil:
	case r.trails != nil && (r.hasChanged || r.isLost):
		r.waitsIn = &r.pace.changed
		r.turn = r.takeTurn()
	case r.isThoroughReadDue(), r.topics.isRetryDue():
		r.waitsIn = &r.pace.routine
		r.turn = r.takeTurn()
	}
	if r.turn == nil {
		return
	}
	started := time.Now()
	history, err := r.readHistory(ctx, r.recentHistory())
	if err == nil {
		r.takeCopies(ctx)
	}
	r.turn.leave(r.costOfHistory())
	if err != nil {
		r.goOnWithout("the table's history", err)
		return
	}
	r.historyRead = started
	r.searchTopics(ctx, history)
	r.takeHistory(history)
}

func (r *round) isThoroughReadDue() bool { return !time.Now().Before(r.nextThorough) }

func (r *round) takeCopies(ctx context.Context) {
	isThorough := r.isThoroughReadDue()
	r.withoutCopies(r.replicas.TakeHistory(ctx, r.comparer(), r.finished, isThorough))
	r.replicas.Step(ctx, r.comparer()) // or the first account after a start would end an alert that still holds
	switch {
	case isThorough && r.replicas.HasTotalled():
		r.nextThorough = time.Now().Add(RereadHistoryEvery)
	case isThorough:
		r.nextThorough = time.Now().Add(totalAgainAfter)
	}
}

func (r *round) recentHistory() scope {
	newest := r.look.Ideal.Newest
	share := max(2, mostSegments/max(1, len(newest)))
	wants := func(id, sequence int) bool { return sequence > newest[id].Sequence-share }
	return scope{wants: wants, oneByOne: mostOneByOne}
}

// costOfHistory is in segments.
func (r *round) costOfHistory() int {
	const requests = 3
	if r.isBeforeV1 {
		return (requests + r.metadataRead) * segmentsPerRequest
	}
	return requests*segmentsPerRequest + r.metadataRead
}

func (r *round) takeHistory(history map[int]chain) {
	r.isLost = false
	r.balance.ofHistory = r.historyBalance
	r.hasChanged = r.brokerBalance != nil && !r.balance.compare(*r.brokerBalance)
	r.reportsNoJumps = r.isBeforeV1
	trails := map[int]*trail{}
	for id, c := range history {
		// An unreachable segment is looked at again, since it often comes back.
		r.hasChanged = r.hasChanged || c.hasUnserved()
		if trails[id] = r.trails[id]; trails[id] == nil {
			trails[id] = newTrail(c, r.rules(id))
		} else {
			trails[id].renew(c, r.rules(id))
		}
	}
	r.trails = trails
}
