package engine

import (
	"time"

	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

const (
	rereadShapeAfter   = time.Hour
	findNewTablesEvery = 10 * time.Second
)

// readShapesForever reads what shapes each table's rows while it is well. Pinot keeps no earlier config,
// so only this can show later that an edit has left the rows alone, and need not block a replay.
func (e *Engine) readShapesForever() {
	read := map[string]time.Time{}
	for sleep.For(e.ctx, findNewTablesEvery) {
		before := read
		read = map[string]time.Time{}
		e.mu.Lock()
		tables := e.knownTables(config.Tables{})
		e.mu.Unlock()
		for _, table := range tables {
			read[table] = before[table]
			if time.Since(before[table]) >= rereadShapeAfter && e.mayReplay(table) && e.ctx.Err() == nil {
				_, _ = e.cluster.ReadShape(e.ctx, e.client().Routine(), table) // without it, any edit blocks a replay
				read[table] = time.Now()
			}
		}
	}
}

func (e *Engine) mayReplay(table string) bool {
	return e.world.Sources().Kafka != nil || e.world.Settings().For(table).MaxReplayAge > 0
}
