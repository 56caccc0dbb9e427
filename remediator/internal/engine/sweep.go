package engine

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/pausenote"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	sweepEvery      = 10 * time.Minute
	sweepRetryAfter = 30 * time.Second
)

// A stray is a pause or an auto reset of this installation's, found on a table.
type stray struct {
	temporary
	note pausenote.Note
}

// sweepForever looks for strays that the journal does not know of:
// the journal was lost, or the call reached Pinot long after we had given up on it.
func (e *Engine) sweepForever() {
	due := map[string]time.Time{}
	for sleep.For(e.ctx, e.sweep(due)) {
		e.mu.Lock()
		if e.writeFailure != nil {
			e.saveSoon()
		}
		e.mu.Unlock()
	}
}

// sweep returns how long to wait for the next. due has each table's next turn, so one that cannot be read costs the others no reads.
func (e *Engine) sweep(due map[string]time.Time) time.Duration {
	client := e.client().Routine()
	tables, err := e.listTables(e.ctx, client)
	if err != nil && len(tables) == 0 && e.ctx.Err() == nil {
		level.Warn(e.world.Logger).Log("msg", "Cannot list the tables", "err", err)
		return sweepRetryAfter
	}
	started := time.Now()
	maps.DeleteFunc(due, func(_ string, turn time.Time) bool { return !turn.After(started) })
	next := sweepEvery
	for _, table := range tables {
		if !e.world.Includes(table) || e.ctx.Err() != nil {
			continue
		}
		if _, notYet := due[table]; !notYet {
			due[table] = started.Add(e.sweepTable(client, table))
		}
		next = min(next, due[table].Sub(started))
	}
	return next
}

// sweepTable returns how long to wait for the table's next turn.
func (e *Engine) sweepTable(client *pinot.Client, table string) time.Duration {
	next := sweepEvery
	strays, err := e.findStrays(e.ctx, client, table)
	if err != nil && !errors.Is(err, errDisabled) {
		next = sweepRetryAfter
	}
	for _, s := range strays {
		// Until its deadline, it may be the work of another process with our name, such as a heal.
		if wait := time.Until(s.note.Deadline); wait > 0 {
			next = min(next, wait)
		} else if !e.adopt(table, s) {
			next = min(next, sweepRetryAfter)
		}
	}
	return next
}

func (e *Engine) findStrays(ctx context.Context, client *pinot.Client, table string) ([]stray, error) {
	var strays []stray
	var failures error
	for _, t := range []temporary{temporaryPause(), temporaryAutoReset()} {
		found, err := t.find(ctx, client, table)
		failures = errors.Join(failures, err)
		if found.note != nil && found.note.Installation == e.Installation {
			strays = append(strays, stray{t, *found.note})
		}
	}
	return strays, failures
}

// adopt hands a stray to a worker, as if it had been in the journal. It fails if the table's worker is busy.
func (e *Engine) adopt(table string, s stray) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	existing := e.workers[table]
	if e.ctx.Err() != nil || (existing != nil && existing.busy()) {
		return false
	}
	now := time.Now()
	step := &journal.Step{Action: policy.Action{Remedy: s.remedy}}
	step.SetToUndo(s.note)
	w := e.workerFor(table, now)
	w.requested = false
	w.startStep(step)
	w.incident.SetSymptom(policy.SymptomOf(s.remedy))
	w.incident.Add(now, journal.EvidenceEvent, "The table has "+s.name+" of ours that is past its deadline, and not in the journal: "+s.note.String())
	e.markChanged(w.incident)
	e.saveSoon()
	w.jobs <- w.recover
	return true
}
