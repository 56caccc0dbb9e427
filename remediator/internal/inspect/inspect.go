// Package inspect watches a table for as long as a decision needs, and puts what it saw into words. It only reads.
package inspect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/internal/suggest"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

const (
	// concurrentLooks keeps a flood of alerts from using up the request cap, which a resume has to get through too.
	concurrentLooks = 8
	// ConcurrentWatches has the first tables of a flood decided before the last are begun, and keeps each table's looks close together.
	ConcurrentWatches = 64
)

// A Turn says whether a read waits for those of other tables.
type Turn bool

// A repair reads AtOnce, so that it acts on fresh evidence. The brakes limit how many repairs there are.
const (
	InTurn Turn = true
	AtOnce Turn = false
)

// An Inspector is shared by all who look at tables.
type Inspector struct {
	Cluster *observe.Cluster
	env     *env.Env
	turns   *semaphore.Weighted
}

// New returns an inspector that has read nothing yet.
func New(env *env.Env) *Inspector {
	sources := func() observe.Sources {
		sources := env.Sources()
		sources.Limits.Backdate = true
		return sources
	}
	return &Inspector{Cluster: &observe.Cluster{Sources: sources}, env: env, turns: semaphore.NewWeighted(concurrentLooks)}
}

// Watch begins a series of looks at a table.
func (in *Inspector) Watch(table string) *observe.Watch {
	watch := in.Cluster.Watch(table)
	watch.Thorough = true
	return watch
}

// Await waits for a turn, and fails if ctx ends first.
func (in *Inspector) Await(ctx context.Context, turn Turn) (done func(), ok bool) {
	if turn == AtOnce {
		return func() {}, ctx.Err() == nil
	}
	return func() { in.turns.Release(1) }, in.turns.Acquire(ctx, 1) == nil
}

// Look returns nil if ctx ends first.
func (in *Inspector) Look(ctx context.Context, turn Turn, watch *observe.Watch) *facts.Look {
	done, ok := in.Await(ctx, turn)
	if !ok {
		return nil
	}
	defer done()
	look := watch.Look(ctx)
	if ctx.Err() != nil {
		return nil
	}
	return look
}

// Glance takes two looks, as one cannot tell which replicas move. It returns the last, or nil if ctx ends first.
func (in *Inspector) Glance(ctx context.Context, table string) *facts.Look {
	watch := in.Watch(table)
	if look := in.Look(ctx, InTurn, watch); look == nil || look.Gone {
		return look
	}
	sleep.For(ctx, in.env.LookInterval())
	return in.Look(ctx, InTurn, watch)
}

// Observe returns the last look, or nil if ctx ends first. It watches a stall until the evidence is complete, and at most for
// the window. Lag always takes the whole window, since its growth is measured over it.
func (in *Inspector) Observe(ctx context.Context, turn Turn, watch *observe.Watch, symptom policy.Symptom) *facts.Look {
	if symptom == policy.Copies { // they need no watching
		if look := in.Look(ctx, turn, watch); look != nil {
			return in.WithCopies(ctx, turn, look)
		}
		return nil
	}
	giveUp := time.Now().Add(in.env.Window + 2*policy.ErrorSettleTime)
	var looks []*facts.Look
	for {
		look := in.Look(ctx, turn, watch)
		if look == nil || look.Gone {
			return look
		}
		looks = append(looks, look)
		pause, goesOn := policy.PauseAfterLook(len(looks), in.env.Window)
		if !goesOn {
			pause = in.env.LookInterval()
			goesOn = policy.HasFreshError(look.Verdict) && time.Now().Before(giveUp)
		}
		if !goesOn || (symptom == policy.Stall && policy.WatchedEnough(looks, in.env.Window)) {
			look.StreamLatency = usualLatency(looks)
			return look
		}
		if !sleep.For(ctx, pause) {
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

// ObserveNamed is Observe for a table that a person has named, and may have mistyped.
func (in *Inspector) ObserveNamed(ctx context.Context, table string, symptom policy.Symptom) (*facts.Look, error) {
	look := in.Observe(ctx, InTurn, in.Watch(table), symptom)
	switch {
	case look == nil:
		return nil, ctx.Err()
	case look.Gone:
		return nil, in.NoSuchTable(ctx, table)
	}
	return look, nil
}

// NoSuchTable returns the error for a table that Pinot does not have, with the names that are close.
func (in *Inspector) NoSuchTable(ctx context.Context, table string) error {
	tables, _ := in.env.Client().Tables(ctx) // only for the suggestion
	return fmt.Errorf("real-time table %q %w%s", table, status.ErrNotFound, suggest.DidYouMean(table, tables))
}

// Examine returns the case's look with what the guards need to know of the rows.
func (in *Inspector) Examine(ctx context.Context, turn Turn, c policy.Case) *facts.Look {
	done, ok := in.Await(ctx, turn)
	if !ok {
		return c.Look
	}
	defer done()
	c.Look = c.WithUnqueried(c.QueriesWouldHang())
	for ids := policy.ToExamine(c); len(ids) > 0; ids = policy.ToExamine(c) {
		c.Look = in.Cluster.Examine(ctx, c.Look, ids)
	}
	return c.Look
}

// Complete adds to a new case what its look has left unread: the rows, and for a skip how its gap would be copied.
func (in *Inspector) Complete(ctx context.Context, turn Turn, c policy.Case) policy.Case {
	maySkip := c.Symptom == policy.Lag && c.Settings.Freshness && c.Failure == ""
	switch {
	case maySkip && in.env.Ledger == nil:
		c.Backfill = policy.Backfill{Objection: policy.WithoutService}
	case maySkip:
		c.Backfill = in.env.Ledger.ReadBackfill(ctx, c.Table, c.Config)
	}
	c.Look = in.Examine(ctx, turn, c)
	return c
}
