// Package backfill gives a table its backfill stream, and copies the ledger's open gaps to it, each record exactly once.
package backfill

import (
	"context"

	"github.com/go-kit/log"
	"golang.org/x/time/rate"

	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// A Gate is what the copiers need of the engine.
type Gate interface {
	// CopyObjection says why nothing of a table may be copied just now, or is empty.
	CopyObjection(table string) string
}

// World is what the copiers work with.
type World struct {
	Clients  func() ledger.Clients
	Settings func() config.Remediation
	Includes func(table string) bool
	Gate     Gate
	Logger   log.Logger
}

// Run keeps one copier at work for each table that has an open gap, until ctx ends.
func Run(ctx context.Context, keeper *ledger.Keeper, world World) {
	atWork := map[string]bool{}
	finished := make(chan string)
	for ctx.Err() == nil {
		for _, table := range keeper.TablesWithOpenGaps() {
			if atWork[table] {
				continue
			}
			atWork[table] = true
			c := &copier{world: world, keeper: keeper, table: table, logger: log.With(world.Logger, "table", table), limiter: rate.NewLimiter(0, 0)}
			go func() {
				c.run(ctx)
				finished <- table
			}()
		}
		select {
		case <-ctx.Done():
		case <-keeper.Changed():
		case table := <-finished:
			delete(atWork, table)
		}
	}
	for range atWork {
		<-finished
	}
}
