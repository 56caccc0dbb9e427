package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

var errTaskCutShort = errors.New("the remediator was stopped before it ended; run the command again, which does what is left")

// Perform is for a change that a person has confirmed, and that is no repair. If the gates, the table filters and the
// stops allow it, it writes the intent down as an incident, and runs do, which makes the calls.
func (e *Engine) Perform(ctx context.Context, table, by, purpose string, calls []string, do func(ctx context.Context) error) error {
	if why := e.objectionToChange(table); why != "" {
		return fmt.Errorf("%w: %s", status.ErrRefused, why)
	}
	r, err := e.reserveForPerson(table, cmp.Or(by, "A person")+" asked for "+purpose+".", func(o *openIncident, isNew bool) {
		o.startObserving()
		if isNew {
			o.incident.Task = purpose
			o.incident.AskedBy = by
			o.incident.Calls = calls
		}
		for _, call := range calls {
			o.incident.Add(time.Now(), journal.NoteEvent, "Planned: "+call)
		}
	})
	if err == nil {
		err = e.fleet.confirm(r)
	}
	if err != nil {
		return err
	}
	err = do(ctx)
	f := e.fleet.lock()
	defer f.unlock()
	if err == nil {
		for _, call := range calls {
			r.open.incident.Add(time.Now(), journal.CallEvent, call+": accepted")
		}
	}
	f.endTask(r.open, err)
	return err
}

func (e *Engine) objectionToChange(table string) string {
	env := e.parts.Env
	switch {
	case !env.IsLive(table):
		return env.WhyDryRun(table)
	case !env.Includes(table):
		return status.Excluded.Detail
	}
	return e.Brakes().For(table, nil, env.Settings(), time.Now()).Stop(table).Detail
}

// endTask leaves an incident that was open before the task as it was.
func (f *fleet) endTask(o *openIncident, err error) {
	now := time.Now()
	outcome := journal.Done
	var objection policy.Objection
	if err != nil {
		outcome = journal.Failed
		objection.Detail = err.Error()
	}
	f.history.markChanged(o.incident)
	if o.incident.Task == "" {
		o.dropAttempt()
		o.incident.Add(now, journal.NoteEvent, journal.Incident{Task: "it", Outcome: outcome, Objection: objection}.Account())
		return
	}
	o.finish(outcome, objection, now)
	o.announce()
	f.closeIncident(o, ending(err == nil), "")
}

// CopyObjection says why no gap of a table may be copied now.
func (e *Engine) CopyObjection(table string) string {
	switch {
	case !e.IsLive(table):
		return e.parts.Env.WhyDryRun(table)
	case e.IsHeld(table):
		return "Repairs are on hold. The stream may delete these records meanwhile, so end the hold, or raise the topic's retention."
	}
	return ""
}

// Observe watches a table that a person has named, for the whole window.
func (e *Engine) Observe(ctx context.Context, table string) (*facts.Look, error) {
	return e.parts.Inspector.ObserveNamed(ctx, table, policy.Lag)
}

// IsLive reports whether a table may be changed.
func (e *Engine) IsLive(table string) bool { return e.parts.Env.IsLive(table) }

// IsHeld reports whether a hold covers a table.
func (e *Engine) IsHeld(table string) bool { return e.Brakes().HoldOf(table, time.Now()) != nil }
