package ledger

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	scanOptedInEvery = time.Minute
	scanOthersEvery  = 10 * time.Minute
	// firstLookPause spreads the first scans of a large fleet, each of which has the controller read a table's whole history.
	firstLookPause = time.Second
	// A table is searched on a hint at most once in hintEvery, and for no longer than hintTimeout.
	hintEvery   = time.Minute
	hintTimeout = time.Minute
	// mostHints bounds the queue. Alertmanager repeats an alert that found no room.
	mostHints = 1000
)

// A patrol decides when each table is looked at. Its reads give way to those of a repair.
type patrol struct {
	keeper *Keeper
	world  World
}

// Run looks for gaps until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	p := patrol{keeper: k, world: k.world}
	var running sync.WaitGroup
	// Two loops, so that the tables which count on a backfill do not wait behind a thousand that do not.
	running.Go(func() { p.scanForever(ctx, scanOptedInEvery, p.scanOptedIn) })
	running.Go(func() { p.scanForever(ctx, scanOthersEvery, p.scanOthers) })
	running.Go(func() { k.hints.serve(ctx, p.followHint) })
	running.Wait()
}

func (p patrol) scanForever(ctx context.Context, every time.Duration, scanTables func(context.Context, *pinot.Client, []string)) {
	for ; ctx.Err() == nil; sleep.For(ctx, every) {
		client := p.world.Clients().Pinot.Routine()
		tables, err := client.Tables(ctx)
		if err == nil { // the engine reports a controller that does not answer
			scanTables(ctx, client, tables)
		}
	}
}

// scanOptedIn also forgets the tables that have been deleted.
func (p patrol) scanOptedIn(ctx context.Context, client *pinot.Client, tables []string) {
	for _, table := range tables {
		if p.world.optedIn(table) && p.world.Includes(table) {
			p.logFailedSearch(ctx, table, p.keeper.search(ctx, client, table, p.keeper.stateOf(table).metadata, knownDrops))
		}
	}
	for _, table := range p.keeper.Tables() {
		if slices.Contains(tables, table) {
			continue
		}
		// A table that our credentials no longer cover is missing from the list too.
		if _, err := client.TableConfig(ctx, table); !errors.Is(err, pinot.ErrNotFound) {
			continue
		}
		if err := p.keeper.forget(ctx, table); err != nil && ctx.Err() == nil {
			level.Warn(p.world.Logger).Log("msg", "Cannot drop the ledger of a deleted table", "table", table, "err", err)
		}
	}
}

func (p patrol) scanOthers(ctx context.Context, client *pinot.Client, tables []string) {
	for _, table := range tables {
		if p.world.optedIn(table) || !p.world.Includes(table) {
			continue
		}
		if p.keeper.hasUndecidedDrop(table) {
			p.logFailedSearch(ctx, table, p.keeper.search(ctx, client, table, p.keeper.stateOf(table).metadata, knownDrops))
			continue
		}
		firstLook := p.keeper.Ledger(table).Seen == nil
		p.logFailedSearch(ctx, table, p.keeper.scan(ctx, client, table))
		p.logFailedSearch(ctx, table, p.refreshReadiness(ctx, client, table))
		if firstLook {
			sleep.For(ctx, firstLookPause)
		}
	}
}

func (p patrol) logFailedSearch(ctx context.Context, table string, err error) {
	if err != nil && ctx.Err() == nil {
		level.Warn(p.world.Logger).Log("msg", "Cannot search for gaps", "table", table, "err", err)
	}
}

func (p patrol) followHint(ctx context.Context, table string) {
	bounded, cancel := context.WithTimeout(ctx, hintTimeout)
	defer cancel()
	p.logFailedSearch(ctx, table, p.keeper.search(bounded, p.world.Clients().Pinot.Routine(), table, p.keeper.stateOf(table).metadata, newDrops))
}

// refreshReadiness is for a table whose config no search reads.
func (p patrol) refreshReadiness(ctx context.Context, client *pinot.Client, table string) error {
	if !p.keeper.hasReportedGap(table) {
		return nil
	}
	config, err := client.TableConfig(ctx, table)
	if err != nil {
		return err
	}
	return p.keeper.noteReadiness(ctx, client, table, config)
}

// Hint has a table searched for holes and jumps soon. It never blocks, and needs Run.
func (k *Keeper) Hint(table string) {
	if k.world.Includes(table) {
		k.hints.add(table)
	}
}

type hintQueue struct {
	tables chan string

	mu sync.Mutex
	// searched has when a table was last searched on a hint. That is zero while it waits for its turn.
	searched map[string]time.Time
}

func (q *hintQueue) add(table string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	maps.DeleteFunc(q.searched, func(_ string, searched time.Time) bool {
		return !searched.IsZero() && time.Since(searched) >= hintEvery
	})
	if _, recent := q.searched[table]; recent {
		return
	}
	select {
	case q.tables <- table:
		q.searched[table] = time.Time{}
	default:
	}
}

// serve searches one table at a time, until ctx ends.
func (q *hintQueue) serve(ctx context.Context, search func(ctx context.Context, table string)) {
	for {
		select {
		case <-ctx.Done():
			return
		case table := <-q.tables:
			search(ctx, table)
			q.mu.Lock()
			q.searched[table] = time.Now()
			q.mu.Unlock()
		}
	}
}
