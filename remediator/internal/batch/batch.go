// Package batch runs heal --all. Each of its repairs is a heal, with a new look and every guard and stop.
package batch

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/brakes"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// A Confirmation is one table's part of a plan that a person has agreed to.
type Confirmation struct {
	Table    string          `json:"table"`
	Incident uint64          `json:"incident,omitempty"`
	Actions  []policy.Action `json:"actions"`
}

// Widest is the most repairs that a batch runs at once.
func Widest(settings config.Remediation) int {
	return max(settings.MaxConcurrent, settings.MaxConcurrentAfterStorm)
}

// PaceWords says how heal --all goes through its tables.
func PaceWords(widest int) string {
	return fmt.Sprintf("Each table is looked at again before its repair. One goes first, and each success makes room for one more, up to %d at once. "+
		"No more start after three failures in a row, or if a repair loses rows. A hold stops the tables that it covers.", widest)
}

// A Runner runs one batch at a time.
type Runner struct {
	ctx    context.Context // ends at shutdown
	env    *env.Env
	engine *engine.Engine

	starting sync.Mutex
	running  sync.WaitGroup
	latest   atomic.Pointer[status.Batch]
}

// NewRunner returns a runner that starts nothing once ctx has ended.
func NewRunner(ctx context.Context, env *env.Env, e *engine.Engine) *Runner {
	r := &Runner{ctx: ctx, env: env, engine: e}
	r.latest.Store(&status.Batch{Tables: []status.BatchTable{}})
	return r
}

// HealAll starts the confirmed repairs, in order and a few at a time.
func (r *Runner) HealAll(_ context.Context, confirmed []Confirmation, by string) (status.Batch, error) {
	r.starting.Lock()
	defer r.starting.Unlock()
	switch earlier := r.Running(); {
	case r.ctx.Err() != nil:
		return status.Batch{}, status.ErrStopping
	case !r.env.Live():
		return status.Batch{}, fmt.Errorf("%w: the remediator is in dry run", status.ErrRefused)
	case earlier != nil:
		return status.Batch{}, fmt.Errorf("%w: an earlier heal --all is still running, with %s", status.ErrRefused, earlier.Tally())
	}
	run := &run{env: r.env, engine: r.engine, batch: status.Batch{Started: time.Now(), By: by}}
	for _, c := range confirmed {
		run.batch.Tables = append(run.batch.Tables, status.BatchTable{Table: c.Table, State: status.BatchWaiting, Incident: c.Incident})
		run.turns = append(run.turns, turn{confirmed: c.Actions})
	}
	done := fmt.Sprintf("heal --all was confirmed%s, for %s.", brakes.ByWhom(by), cli.Names(run.batch.TablesIn(status.BatchWaiting)))
	record := brakes.NewCommand(journal.HealAllControl, by, done, run.batch.Started)
	if err := r.engine.Command(record); err != nil {
		return status.Batch{}, err
	}
	r.env.Announce(record.Control, []string{PaceWords(Widest(r.env.Settings()))})
	started := r.publish(run.batch)
	r.running.Go(func() {
		for run.advance(r.ctx) {
			r.publish(run.batch)
			sleep.For(r.ctx, min(r.env.Window, time.Second))
		}
		run.end()
		r.publish(run.batch)
	})
	return started, nil
}

func (r *Runner) publish(batch status.Batch) status.Batch {
	batch.Tables = slices.Clone(batch.Tables)
	r.latest.Store(&batch)
	return batch
}

// LastBatch returns the heal --all that runs, or else the last that ran. It has no tables if none has run since the start.
func (r *Runner) LastBatch(context.Context) (status.Batch, error) { return *r.latest.Load(), nil }

// Running returns the heal --all that runs, or nil.
func (r *Runner) Running() *status.Batch {
	if batch := r.latest.Load(); !batch.Started.IsZero() && batch.Ended.IsZero() {
		return batch
	}
	return nil
}

// Wait returns when no batch runs. It is for after shutdown.
func (r *Runner) Wait() {
	r.starting.Lock()
	defer r.starting.Unlock()
	r.running.Wait()
}
