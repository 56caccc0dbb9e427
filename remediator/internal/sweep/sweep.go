// Package sweep finds the pauses and auto resets of ours that no journal knows of:
// the journal was lost, or the call reached Pinot long after we had given up on it.
package sweep

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/listing"
	"github.com/pinot-guard/pinot-guard/remediator/internal/repair"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	sweepEvery = 10 * time.Minute
	retryAfter = 30 * time.Second
)

// A Sweep reads each table in turn.
type Sweep struct {
	Env     *env.Env
	Listing *listing.Listing
	// Adopt has a stray undone, as if it had been in the journal. It fails while the table is being worked on.
	Adopt func(repair.Stray) bool
}

// Run sweeps until ctx ends.
func (s Sweep) Run(ctx context.Context) {
	due := map[string]time.Time{}
	for ctx.Err() == nil {
		sleep.For(ctx, s.sweep(ctx, due))
	}
}

// sweep returns how long to wait for the next. due has each table's next turn, so one that cannot be read costs the others no reads.
func (s Sweep) sweep(ctx context.Context, due map[string]time.Time) time.Duration {
	client := s.Env.Client().Routine()
	tables, err := s.Listing.Refresh(ctx, client)
	if err != nil && len(tables) == 0 && ctx.Err() == nil {
		level.Warn(s.Env.Logger).Log("msg", "Cannot list the tables", "err", err)
		return retryAfter
	}
	started := time.Now()
	maps.DeleteFunc(due, func(_ string, turn time.Time) bool { return !turn.After(started) })
	next := sweepEvery
	for _, table := range tables {
		if !s.Env.Includes(table) || ctx.Err() != nil {
			continue
		}
		if _, notYet := due[table]; !notYet {
			due[table] = started.Add(s.sweepTable(ctx, client, table))
		}
		next = min(next, due[table].Sub(started))
	}
	return next
}

// sweepTable returns how long to wait for the table's next turn.
func (s Sweep) sweepTable(ctx context.Context, client *pinot.Client, table string) time.Duration {
	next := sweepEvery
	strays, err := repair.FindStrays(ctx, client, s.Env.Installation, table)
	if err != nil && !errors.Is(err, repair.ErrDisabled) {
		next = retryAfter
	}
	for _, stray := range strays {
		// Until its deadline, it may be the work of another process with our name, such as a heal.
		if wait := time.Until(stray.Note.Deadline); wait > 0 {
			next = min(next, wait)
		} else if !s.Adopt(stray) {
			next = min(next, retryAfter)
		}
	}
	return next
}
