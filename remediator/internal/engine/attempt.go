package engine

import (
	"context"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/inspect"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// longestWait is how long a repair may wait after its look, and still act on it.
const longestWait = 5 * time.Second

// attempt handles one notification, or with a request one of a person's.
func (w *worker) attempt(request *policy.Request) {
	objection := status.Excluded
	if w.Env.Includes(w.table) {
		objection = w.handle.objectionWithoutLook()
	}
	if objection.Refusal != "" {
		w.conclude(refused(objection))
		return
	}
	c, waited, found := w.gatherAndSurvey(request)
	if found && request == nil {
		c, found = w.awaitPlace(c, waited)
	}
	if !found {
		return
	}
	if !w.isLive() {
		w.conclude(rehearse(c))
		return
	}
	plan, _ := policy.Plan(c)
	r := w.takeSteps(c, len(plan), policy.Progress{})
	r.unattended = request == nil
	w.concludeRepair(r)
}

// gatherAndSurvey is gather, and then the surveys that a restart needs. Those wait for no turn of a look, and hold none.
func (w *worker) gatherAndSurvey(request *policy.Request) (c policy.Case, waited time.Duration, found bool) {
	c, waited, found = w.gather(request)
	if found {
		w.surveyAsNeeded(&c)
	}
	return c, waited, found && w.ctx.Err() == nil
}

// gather watches the table, and builds its case. If there is none, the attempt is over.
// waited is the time that it spent after the look, waiting for its turn to count the rows.
func (w *worker) gather(request *policy.Request) (c policy.Case, waited time.Duration, found bool) {
	turn := w.handle.turn()
	if request == nil && turn == inspect.InTurn {
		if w.watches.Acquire(w.ctx, 1) != nil {
			return c, 0, false
		}
		defer w.watches.Release(1)
	}
	symptom := w.handle.Incident().Symptom()
	look := w.Inspector.Observe(w.ctx, turn, w.watch, symptom)
	if look == nil {
		return c, 0, false
	}
	if look.Gone {
		w.conclude(noSuchTable)
		return c, 0, false
	}
	w.lastWatched = time.Now()
	w.Counters.Expect(w.table)
	w.handle.noteFirstLook(look)
	done, ok := w.Inspector.Await(w.ctx, turn)
	if !ok {
		return c, 0, false
	}
	defer done()
	waited = time.Since(w.lastWatched)
	c = w.Inspector.Complete(w.ctx, inspect.AtOnce, w.handle.newCase(look, symptom, request))
	return w.handle.withBrakes(c), waited, true
}

// awaitPlace returns the case on which an unattended repair may start. If none may, the attempt is over.
func (w *worker) awaitPlace(c policy.Case, waited time.Duration) (_ policy.Case, mayStart bool) {
	if policy.Decide(c).Action != nil {
		waited += w.awaitUncheckedAlerts()
	}
	if w.ctx.Err() != nil { // reads that shutdown has cut short are no grounds for a refusal
		return c, false
	}
	if decision := w.handle.takePlace(&c); decision.Action == nil {
		r := nothingDone(c, decision.Objection)
		if !w.isLive() && r.Refusal.Passes() { // the look has been paid for, so the plan costs no request
			r.plan = policy.PlanPastBrakes(c)
		}
		w.conclude(r)
		return c, false
	}
	if w.isLive() && waited > longestWait {
		fresh, _, found := w.gatherAndSurvey(nil) // with its place, it waits for no turn
		return fresh, found
	}
	return c, true
}

// concludeRepair leaves a repair that shutdown has cut short in the journal, for the next start.
func (w *worker) concludeRepair(r result) {
	if w.ctx.Err() == nil || r.outcome == journal.Healed {
		w.conclude(r)
	}
}

func (w *worker) conclude(r result) {
	if w.handle.Incident().Step != nil {
		r.tableRows = w.countTableRows()
	}
	w.handle.endAttempt(r)
}

// countTableRows is for people to read. It proves nothing, so a broker that is slow or down is not waited for.
func (w *worker) countTableRows() *int64 {
	ctx, cancel := context.WithTimeout(w.ctx, 3*time.Second)
	defer cancel()
	contents, err := w.Env.Client().Contents(ctx, w.table, pinot.TimeColumn{})
	if err != nil {
		level.Debug(w.handle.open.logger).Log("msg", "Cannot count the rows", "err", err)
		return nil
	}
	return &contents.Rows
}
