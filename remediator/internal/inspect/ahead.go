package inspect

import (
	"context"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/sleep"
)

// Some things that a guard needs cannot be read once a table has stalled, so they are read ahead.
const (
	rereadShapeAfter   = time.Hour
	findNewTablesEvery = 10 * time.Second
	learnStartupsEvery = 5 * time.Minute
)

// ReadShapesForever reads what shapes each table's rows while it is well. Pinot keeps no earlier config,
// so only this can show later that an edit has left the rows alone, and need not block a replay.
func (in *Inspector) ReadShapesForever(ctx context.Context, tables func() []string) {
	read := map[string]time.Time{}
	for sleep.For(ctx, findNewTablesEvery) {
		before := read
		read = map[string]time.Time{}
		for _, table := range tables() {
			read[table] = before[table]
			if time.Since(before[table]) >= rereadShapeAfter && in.mayReplay(table) && ctx.Err() == nil {
				_, _ = in.Cluster.ReadShape(ctx, in.env.Client().Routine(), table) // without it, any edit blocks a replay
				read[table] = time.Now()
			}
		}
	}
}

func (in *Inspector) mayReplay(table string) bool {
	return in.env.Sources().Kafka != nil || in.env.Settings().For(table).MaxReplayAge > 0
}

// LearnStartupsForever gets the servers' settings, which a server that is down or hangs cannot give.
// No server is contacted unless the config says how to restart one.
func (in *Inspector) LearnStartupsForever(ctx context.Context) {
	wasFailing := false
	for {
		var err error
		if in.env.HasRestartWay() {
			err = in.Cluster.LearnStartups(ctx)
		}
		if err != nil && !wasFailing && ctx.Err() == nil {
			level.Warn(in.env.Logger).Log("msg", "Cannot read a server's settings, without which its restart is refused", "err", err)
		}
		wasFailing = err != nil
		if !sleep.For(ctx, learnStartupsEvery) {
			return
		}
	}
}
