package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// ErrRefused means that a gate, a table filter or a stop forbids a change.
var ErrRefused = errors.New("refused")

// Perform is for a change that a person has confirmed, and that is no repair. If the gates, the table filters and the
// stops allow it, it writes the intent down as an incident, and runs do, which makes the calls.
func (e *Engine) Perform(ctx context.Context, table, by, purpose string, calls []string, do func(ctx context.Context) error) error {
	w, err := e.startTask(table, by, purpose, calls)
	if err != nil {
		return err
	}
	err = do(ctx)
	w.edit(func() { w.endTask(err) })
	return err
}

func (e *Engine) startTask(table, by, purpose string, calls []string) (*worker, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	stop := e.fleetFor(table, nil).Stop(table)
	switch {
	case e.ctx.Err() != nil:
		return nil, ErrStopping
	case !e.IsLive(table):
		return nil, fmt.Errorf("%w: %s", ErrRefused, e.whyDryRun(table))
	case !e.world.Includes(table):
		return nil, fmt.Errorf("%w: %s", ErrRefused, excluded.Detail)
	case stop.Refusal != "":
		return nil, fmt.Errorf("%w: %s", ErrRefused, stop.Detail)
	case e.workers[table] != nil && e.workers[table].busy():
		return nil, ErrBusy
	}
	now := time.Now()
	isOwn := e.workers[table] == nil
	w := e.workerFor(table, now)
	w.startObserving()
	if isOwn {
		w.incident.Task = purpose
		w.incident.AskedBy = by
		w.incident.Calls = calls
	}
	w.incident.Add(now, journal.AlertEvent, cmp.Or(by, "A person")+" asked for "+purpose+".")
	for _, call := range calls {
		w.incident.Add(now, journal.CallEvent, "To be sent: "+call)
	}
	e.markChanged(w.incident)
	if err := e.saveNow(); err != nil {
		w.dropAttempt()
		if isOwn {
			w.discard()
		}
		return nil, err
	}
	return w, nil
}

// endTask leaves an incident that was open before the task as it was. The caller holds the lock.
func (w *worker) endTask(err error) {
	now := time.Now()
	outcome := journal.Done
	var objection policy.Objection
	if err != nil {
		outcome = journal.Failed
		objection.Detail = err.Error()
	}
	if w.incident.Task == "" {
		w.dropAttempt()
		w.incident.Add(now, journal.NoteEvent, journal.Incident{Task: "it", Outcome: outcome, Objection: objection}.Account())
		return
	}
	w.finish(outcome, objection, now)
	w.announce()
	w.closeIncident(ending(err == nil), "")
}

var errTaskCutShort = errors.New("the remediator was stopped before it ended; run the command again, which does what is left")
