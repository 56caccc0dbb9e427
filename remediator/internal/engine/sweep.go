package engine

import (
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/pausenote"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	sweepEvery      = 10 * time.Minute
	sweepRetryAfter = 30 * time.Second
)

// sweepForever looks for pauses and auto resets of this installation's that the journal does not know of:
// the journal was lost, or the call reached Pinot long after we had given up on it.
func (e *Engine) sweepForever() {
	for sleep.For(e.ctx, e.sweep()) {
		e.mu.Lock()
		if e.writeFailure != nil {
			_ = e.save()
		}
		e.mu.Unlock()
	}
}

// sweep returns how long to wait for the next.
func (e *Engine) sweep() time.Duration {
	client, next := e.client().Routine(), sweepEvery
	tables, err := client.Tables(e.ctx)
	e.metrics.reachedPinot(err == nil || len(tables) > 0)
	if err != nil && len(tables) == 0 && e.ctx.Err() == nil {
		level.Warn(e.world.Logger).Log("msg", "Cannot list the tables", "err", err)
		return sweepRetryAfter
	}
	for _, table := range tables {
		if !e.world.Includes(table) || e.ctx.Err() != nil {
			continue
		}
		pause, _ := client.Pause(e.ctx, table) // what cannot be read shows no note, and is read again next time
		note, ours := pausenote.Of(pause)
		adopt := e.adoptPause
		if !ours {
			config, _ := client.TableConfig(e.ctx, table)
			note, ours = pausenote.OfSkip(config)
			adopt = e.adoptAutoReset
		}
		if !ours || note.Installation != e.Installation {
			continue
		}
		// Until its deadline, it may be the work of another process with our name, such as a heal.
		if wait := time.Until(note.Deadline); wait > 0 {
			next = min(next, wait)
		} else if !adopt(table, note) {
			next = min(next, sweepRetryAfter)
		}
	}
	return next
}

func (e *Engine) adoptAutoReset(table string, note pausenote.Note) bool {
	return e.adopt(table, &journal.Step{Action: policy.Action{Remedy: config.Skip}, AutoReset: &note}, "an auto reset", note)
}

func (e *Engine) adoptPause(table string, note pausenote.Note) bool {
	step := &journal.Step{Action: policy.Action{Remedy: config.PauseResume}, Pause: &note}
	ideal, _ := e.client().IdealState(e.ctx, table) // without it the pause is lifted all the same
	for id, segment := range ideal.Newest {
		goal := policy.Goal{Partition: id, Sequence: segment.Sequence}
		if segment.Count(pinot.Consuming) == 0 {
			goal.Sequence++
		}
		step.Goals = append(step.Goals, goal)
	}
	return e.adopt(table, step, "a pause", note)
}

// adopt hands a stray step to a worker, as if it had been in the journal. It fails if the table's worker is busy.
func (e *Engine) adopt(table string, step *journal.Step, what string, note pausenote.Note) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if w := e.workers[table]; w != nil && w.busy || e.ctx.Err() != nil {
		return false
	}
	now := time.Now()
	incident := e.openIncident(table, now)
	incident.Outcome, incident.Step, incident.Actions = journal.Repairing, step, []policy.Action{step.Action}
	incident.Freshness = step.AutoReset != nil
	incident.Add(now, journal.EvidenceEvent, "The table has "+what+" of ours that is past its deadline, and not in the journal: "+note.String())
	e.touch(incident)
	_ = e.save() // undoing our own work does not wait for the journal
	e.hire(incident).assign(nil)
	return true
}
