package check

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// A fault needs two sightings, and telling a frozen replica from a moving one needs a look before those.
const (
	leastLooks   = 3
	longestPause = 15 * time.Second
	// moreLooks are for a verdict that may pass.
	moreLooks = 2
	// quickPause is enough for a consumer that is well to read what waits.
	quickPause = 2 * time.Second
)

func watchAll(ctx context.Context, cluster *observe.Cluster, names []string, o Options, done func()) []policy.Case {
	cases := make([]policy.Case, len(names))
	var watching sync.WaitGroup
	for i, name := range names {
		watching.Go(func() {
			defer done()
			c := policy.ForAdvice(watch(ctx, cluster.Watch(name), o), o.Settings.For(name))
			for ids := policy.ToExamine(c); len(ids) > 0; ids = policy.ToExamine(c) {
				c.Look = cluster.Examine(ctx, c.Look, ids)
			}
			cases[i] = c
		})
	}
	watching.Wait()
	return cases
}

// watch returns the last look.
func watch(ctx context.Context, w *observe.Watch, o Options) *facts.Look {
	look := w.Look(ctx)
	left := o.Window
	if o.EndsEarly && sleep.For(ctx, quickPause) {
		if look = w.Look(ctx); leavesNoDoubt(look) {
			return look
		}
		left -= quickPause
	}
	pauses := max(leastLooks-1, int((left+longestPause-1)/longestPause))
	pause := left / time.Duration(pauses)
	for n := 0; n < pauses && sleep.For(ctx, pause); n++ {
		look = w.Look(ctx)
	}
	for n := 0; n < moreLooks && mayPass(look.Verdict.Reason) && sleep.For(ctx, pause); n++ {
		look = w.Look(ctx)
	}
	return look
}

// leavesNoDoubt reports whether each replica is seen to be idle, or to make rows and keep up.
func leavesNoDoubt(look *facts.Look) bool {
	isOdd := func(r health.Replica) bool {
		makesNoRow := r.Barren.Size() > 0 && !look.Config.Filters
		return makesNoRow || (r.Activity != health.Moving && (r.Activity != health.Idle || r.Lag == nil || *r.Lag > 1))
	}
	isInDoubt := func(p health.Partition) bool {
		isFresh := p.Backfill || (p.Staleness.HasMost && p.Staleness.AtMost < longestPause)
		return p.Status != health.Healthy || !isFresh || len(p.Replicas) == 0 || slices.ContainsFunc(p.Replicas, isOdd)
	}
	return look.Verdict.Status == health.Healthy && !slices.ContainsFunc(look.Verdict.Partitions, isInDoubt)
}

// mayPass reports whether a commit can give that reason for a moment.
func mayPass(reason health.Reason) bool {
	return reason == health.ServersNotAnswering || reason == health.TooEarly
}
