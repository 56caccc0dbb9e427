package freshness

import (
	"context"
	"maps"
	"time"
)

const (
	// A table is searched at most once in hintEvery, and for no longer than hintTimeout.
	hintEvery   = time.Minute
	hintTimeout = time.Minute
	// mostHints bounds the queue. Alertmanager repeats an alert that found no room.
	mostHints = 1000
)

// Hint has a table searched for holes and jumps soon. It never blocks, and needs Run.
func (k *Keeper) Hint(table string) {
	if !k.world.Includes(table) {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	maps.DeleteFunc(k.hinted, func(_ string, searched time.Time) bool {
		return !searched.IsZero() && time.Since(searched) >= hintEvery
	})
	if _, recent := k.hinted[table]; recent {
		return
	}
	select {
	case k.hints <- table:
		k.hinted[table] = time.Time{}
	default:
	}
}

// followHints searches one table at a time, and gives way to the reads of a repair.
func (k *Keeper) followHints(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case table := <-k.hints:
			k.followHint(ctx, table)
		}
	}
}

func (k *Keeper) followHint(ctx context.Context, table string) {
	bounded, cancel := context.WithTimeout(ctx, hintTimeout)
	defer cancel()
	k.logFailedSearch(ctx, table, k.scanAndSearch(bounded, k.world.Clients().Pinot.Routine(), table))
	k.mu.Lock()
	defer k.mu.Unlock()
	k.hinted[table] = time.Now()
}
