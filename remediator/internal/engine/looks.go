package engine

import (
	"context"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/internal/slots"
)

// looksPerWindow counts the looks after the first.
const looksPerWindow = policy.LooksPerWatch - 1

func (e *Engine) newWatch(table string) *observe.Watch {
	watch := e.cluster.Watch(table)
	watch.Thorough = true
	return watch
}

// lookInTurn waits its turn, and returns nil if ctx ends first.
func lookInTurn(ctx context.Context, turns slots.Slots, watch *observe.Watch) *facts.Look {
	if !turns.Take(ctx) {
		return nil
	}
	defer turns.Leave()
	look := watch.Look(ctx)
	if ctx.Err() != nil {
		return nil
	}
	return look
}

// observe returns the last look, or nil if ctx ends first. It watches a stall until the evidence is complete, and at most for
// the window. Lag always takes the whole window, since its growth is measured over it.
func (e *Engine) observe(ctx context.Context, turns slots.Slots, watch *observe.Watch, symptom policy.Symptom) *facts.Look {
	giveUp := time.Now().Add(e.Window + 2*policy.ErrorSettleTime)
	var looks []*facts.Look
	for {
		look := lookInTurn(ctx, turns, watch)
		if look == nil || look.Gone {
			return look
		}
		looks = append(looks, look)
		settling := policy.HasFreshError(look.Verdict) && time.Now().Before(giveUp)
		windowIsOver := len(looks) >= policy.LooksPerWatch && !settling
		if windowIsOver || (symptom == policy.Stall && policy.WatchedEnough(looks)) {
			look.StreamLatency = usualLatency(looks)
			return look
		}
		if !sleep.For(ctx, e.Window/looksPerWindow) {
			return nil
		}
	}
}

// usualLatency is the median: one slow answer is not a slow stream, and one quick answer is not a quick one.
func usualLatency(looks []*facts.Look) time.Duration {
	var latencies []time.Duration
	for _, look := range looks {
		if look.Failure == "" {
			latencies = append(latencies, look.StreamLatency)
		}
	}
	if len(latencies) == 0 {
		return 0
	}
	slices.Sort(latencies)
	return latencies[len(latencies)/2]
}

// examine returns the case's look with what the guards need to know of the rows. It waits its turn as a look does.
func (e *Engine) examine(ctx context.Context, turns slots.Slots, c policy.Case) *facts.Look {
	if !turns.Take(ctx) {
		return c.Look
	}
	defer turns.Leave()
	c.Look = c.WithUnqueried(c.QueriesWouldHang())
	for ids := policy.ToExamine(c); len(ids) > 0; ids = policy.ToExamine(c) {
		c.Look = e.cluster.Examine(ctx, c.Look, ids)
	}
	return c.Look
}

// newCase gathers all that a decision rests on.
func (e *Engine) newCase(ctx context.Context, turns slots.Slots, table string, look *facts.Look, symptom policy.Symptom, request *policy.Request) policy.Case {
	c := e.caseOf(table, look, symptom, request)
	if symptom == policy.Lag && c.Settings.Freshness && look.Failure == "" {
		c.Backfill = e.readBackfill(ctx, table, look)
	}
	c.Look = e.examine(ctx, turns, c)
	return e.withBrakes(table, c)
}

// caseOf asks Pinot nothing, and leaves the brakes out.
func (e *Engine) caseOf(table string, look *facts.Look, symptom policy.Symptom, request *policy.Request) policy.Case {
	c := policy.NewCase(look, e.world.Settings().For(table), e.Window)
	c.Symptom = symptom
	c.Request = request
	c.Suspect = e.suspectOf(table)
	c.OnlyCycle = e.OnlyCycle
	return c
}

func (e *Engine) withBrakes(table string, c policy.Case) policy.Case {
	e.mu.Lock()
	defer e.mu.Unlock()
	c.Fleet = e.fleetFor(table, c.Request)
	c.PastRepairs = e.attemptsAt(table, c.Symptom)
	return c
}

// attemptsAt returns a table's earlier attempts at a symptom. The caller holds the lock.
func (e *Engine) attemptsAt(table string, symptom policy.Symptom) []policy.PastRepair {
	return slices.DeleteFunc(slices.Clone(e.brakes.Attempts[table]), func(a policy.PastRepair) bool { return a.Symptom() != symptom })
}
