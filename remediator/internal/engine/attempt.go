package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/pausenote"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// undoTime is what the deadline of a pause or an auto reset allows for its undo, beyond the wait for the commits.
const undoTime = time.Minute

// longestWait is how long a repair may wait after its look, and still act on it.
const longestWait = 5 * time.Second

// attempt handles one notification, or with a request one of a person's.
func (w *worker) attempt(request *policy.Request) {
	if objection := w.objectionOnSight(request); objection.Refusal != "" {
		w.conclude(result{outcome: journal.Refused, Objection: objection})
		return
	}
	c, waited, found := w.gatherAndSurvey(request)
	if found && request == nil {
		c, found = w.awaitPlace(c, waited)
	}
	if !found {
		return
	}
	if !w.live() {
		w.conclude(rehearse(c))
		return
	}
	plan, _ := policy.Plan(c)
	r := w.repair(c, len(plan), policy.Progress{})
	r.unattended = request == nil
	// A repair that shutdown has cut short stays in the journal, for the next start.
	if w.ctx.Err() == nil || r.outcome == journal.Healed {
		w.conclude(r)
	}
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
	watches := noLimit
	if request == nil && !w.holdsPlace() {
		watches = w.watches
	}
	if !watches.Take(w.ctx) {
		return c, 0, false
	}
	defer watches.Leave()
	symptom := w.current().Symptom()
	look := w.observe(w.ctx, w.lookTurns(), w.watch, symptom)
	if look == nil {
		return c, 0, false
	}
	if look.Gone {
		w.conclude(noSuchTable)
		return c, 0, false
	}
	w.lastWatched = time.Now()
	w.edit(func() {
		w.looked = true
		w.noteEvidence(look)
		w.metrics.expect(w.table)
		if request == nil {
			w.countTowardsStorm(look)
			w.noteGuardsAsked(look)
			w.severity = policy.SeverityOf(look, w.incident.Began)
		}
	})
	looks := w.lookTurns()
	if !looks.Take(w.ctx) {
		return c, 0, false
	}
	defer looks.Leave()
	waited = time.Since(w.lastWatched)
	return w.newCase(w.ctx, noLimit, w.table, look, symptom, request), waited, true
}

// awaitPlace returns the case on which an unattended repair may start. If none may, the attempt is over.
func (w *worker) awaitPlace(c policy.Case, waited time.Duration) (_ policy.Case, mayStart bool) {
	if policy.Decide(c).Action != nil {
		waited += w.awaitSuspects()
	}
	if w.ctx.Err() != nil { // reads that shutdown has cut short are no grounds for a refusal
		return c, false
	}
	if decision := w.takePlace(&c); decision.Action == nil {
		r := nothingDone(c, decision.Objection)
		if !w.live() && r.Refusal.Passes() { // the look has been paid for, so the plan costs no request
			r.plan = policy.PlanPastBrakes(c)
		}
		w.conclude(r)
		return c, false
	}
	if w.live() && waited > longestWait {
		fresh, _, found := w.gatherAndSurvey(nil) // with its place, it waits for no turn
		return fresh, found
	}
	return c, true
}

func rehearse(c policy.Case) result {
	plan, objection := policy.Plan(c)
	if len(plan) == 0 {
		return nothingDone(c, objection)
	}
	return result{outcome: journal.DryRun, plan: plan, surveys: c.Surveys}
}

func nothingDone(c policy.Case, objection policy.Objection) result {
	switch {
	case objection.Refusal != "":
		return result{outcome: journal.Refused, Objection: objection}
	case c.Request != nil && c.NoLongerNeeded():
		return result{outcome: journal.Refused, Objection: policy.NoLongerStalled}
	case c.Request != nil:
		return result{outcome: journal.Refused, Objection: policy.PlanOutdated}
	}
	return result{outcome: journal.NotStalled}
}

// repair takes one action after another, each proved before the next, until the policy has no more.
// planned is the length of the plan, and progress is that of the last action that the case has tried.
func (w *worker) repair(c policy.Case, planned int, progress policy.Progress) result {
	var proofs []string
	if progress.Healed {
		proofs = append(proofs, progress.Text)
	}
	for {
		w.clearWayForRestart(&c)
		before := w.current()
		step, objection, err := w.nextStep(&c)
		switch {
		case err != nil:
			return failed("Nothing more was started: " + err.Error())
		case step == nil && len(c.Tried) == 0:
			return nothingDone(c, objection)
		case step == nil && progress.OnlyPrepared && !policy.Recovered(c.Verdict):
			return afterLastStep(progress, proofs, cmp.Or(objection, policy.CureUnfinished(w.table)))
		case step == nil && progress.Healed && c.Finished(planned):
			r := afterLastStep(progress, proofs, policy.Objection{})
			r.stillStalled = stillStalled(c)
			return r
		case step == nil:
			return afterLastStep(progress, proofs, objection)
		}
		progress, err = w.take(*step, c)
		refusal, wasRefused := errors.AsType[*restart.Refusal](err)
		switch {
		case wasRefused:
			w.withdrawRestart(before)
			return result{outcome: journal.Refused, Objection: objectionTo(refusal), proof: strings.Join(proofs, "; ")}
		case errors.Is(err, errNoStandDown):
			w.edit(w.forgetLastAction)
		case err != nil:
			return w.failedBy(err)
		case progress.Healed:
			proofs = append(proofs, progress.Text)
		case c.Request != nil || step.Action.Restarts(): // the next replica is left alone while this one is down
			return afterLastStep(progress, proofs, policy.Objection{Detail: step.Action.IfItFails(w.table)})
		}
		c.Tried = append(c.Tried, step.Action)
		if c.Symptom == policy.Stall { // one skip moves every partition, so nothing follows it
			w.lookAgain(&c)
		}
	}
}

// stillStalled takes the look after a repair's last step. A person may have asked for less than the table needs.
func stillStalled(c policy.Case) []int {
	if c.Symptom != policy.Stall || c.Failure != "" {
		return nil
	}
	var ids []int
	for _, p := range policy.Troubled(c.Look, c.Symptom, c.Window) {
		ids = append(ids, p.ID)
	}
	return ids
}

// lookAgain gives what is left as long a look as the first fault had: the cure may still be spreading.
func (w *worker) lookAgain(c *policy.Case) {
	c.Surveys = nil
	c.Look = w.watch.Look(w.ctx)
	if c.Stalled() || c.Failure != "" || c.HasRestarted() {
		c.Look = cmp.Or(w.observe(w.ctx, w.lookTurns(), w.watch, c.Symptom), c.Look)
	}
	w.edit(func() { w.notePartitions(c.Look) })
	c.Look = w.examine(w.ctx, w.lookTurns(), *c)
	w.surveyAsNeeded(c)
}

func (w *worker) failedBy(err error) result {
	if lost, isLoss := errors.AsType[rowsLost](err); isLoss {
		return w.stopTable(lost.Shortfall)
	}
	if notBack, isNotBack := errors.AsType[serverNotBack](err); isNotBack {
		return w.stopRestarts(notBack)
	}
	return failed(err.Error())
}

// afterLastStep takes the progress of the last step, and why no other follows.
func afterLastStep(progress policy.Progress, proofs []string, objection policy.Objection) result {
	proof := strings.Join(proofs, "; ")
	switch {
	case !progress.Healed:
		objection.Detail = strings.TrimSpace("The cure did not work: " + progress.Text + ". " + objection.Detail)
		return result{outcome: journal.Failed, Objection: objection}
	case objection.Refusal != "":
		return result{outcome: journal.Refused, Objection: objection, proof: proof}
	}
	return result{outcome: journal.Healed, proof: proof}
}

// nextStep decides, and writes the intent down. It takes its place among the repairs under the
// same lock as it decides, so two workers cannot both take the last one.
func (w *worker) nextStep(c *policy.Case) (*journal.Step, policy.Objection, error) {
	first := len(c.Tried) == 0
	var tableRows *int64
	if first && policy.Decide(*c).Action != nil {
		tableRows = w.countTableRows()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	c.Fleet = w.fleet(w.table)
	c.Settings = w.world.Settings().For(w.table)
	decision := policy.Decide(c.AloneForRestart())
	if decision.Action != nil && c.Settings.DryRun {
		return nil, policy.Objection{Refusal: policy.RemedyNotAllowed, Detail: KeptInDryRun(w.table)}, nil
	}
	if decision.Action == nil || w.ctx.Err() != nil {
		return nil, decision.Objection, nil
	}
	now := time.Now()
	step := &journal.Step{Action: *decision.Action, Goals: policy.Goals(*c, *decision.Action)}
	step.Baselines = policy.Baselines(*c, step.Action, step.Goals)
	step.SetToUndo(w.newNote(rand.Text()))
	step.Restart = restartOf(*c, step.Action, now)

	incidentBefore := *w.incident
	attemptsBefore := w.brakes.Attempts[w.table]
	restartsBefore := w.brakes.Restarts
	w.startStep(step)
	w.holdServerOf(step.Action)
	w.incident.Add(now, journal.NoteEvent, "Starting "+step.Action.String()+".")
	if partial := step.Action.Partial; partial != nil {
		w.incident.Add(now, journal.NoteEvent, partial.Words())
	}
	w.markChanged(w.incident)
	if first {
		w.incident.RowsBefore = tableRows
	}
	if first && c.Request == nil {
		w.spendBudget(*c, now)
	}
	if c.Request == nil {
		w.editAttempt(func(a *policy.PastRepair) { a.Treat(*c, step.Action, step.Goals) })
	}
	w.recordRestart(*c, *step)
	if err := w.saveNow(); err != nil {
		w.withdrawStep(incidentBefore)
		w.brakes.Attempts[w.table] = attemptsBefore
		w.brakes.Restarts = restartsBefore
		w.brakesChanged = true
		return nil, policy.Objection{}, err
	}
	return step, policy.Objection{}, nil
}

func (e *Engine) newNote(token string) pausenote.Note {
	deadline := time.Now().Add(e.DrainTimeout + undoTime)
	return pausenote.Note{Installation: e.Installation, Token: token, Deadline: deadline.Truncate(time.Second)}
}

// spendBudget adds an attempt, and forgets those that no brake looks at any more. The caller holds the lock.
func (w *worker) spendBudget(c policy.Case, now time.Time) {
	keep := time.Duration(max(c.Settings.BudgetWindow, c.Settings.Cooldown))
	attempts := slices.Clone(w.brakes.Attempts[w.table])
	attempts = slices.DeleteFunc(attempts, func(a policy.PastRepair) bool { return now.Sub(a.Started) > keep })
	w.brakes.Attempts[w.table] = append(attempts, policy.NewPastRepair(c.Symptom, now))
	w.brakesChanged = true
}

// editAttempt changes the attempt under way. There is none if a person asked for the repair, or has acknowledged the table since.
// The caller holds the lock.
func (w *worker) editAttempt(change func(*policy.PastRepair)) {
	attempts := w.brakes.Attempts[w.table]
	if last := len(attempts) - 1; last >= 0 && attempts[last].Ended.IsZero() {
		change(&attempts[last])
		w.brakesChanged = true
	}
}

// countTableRows is for people to read. It proves nothing, so a broker that is slow or down is not waited for.
func (w *worker) countTableRows() *int64 {
	ctx, cancel := context.WithTimeout(w.ctx, 3*time.Second)
	defer cancel()
	contents, err := w.client().Contents(ctx, w.table, pinot.TimeColumn{})
	if err != nil {
		level.Debug(w.logger).Log("msg", "Cannot count the rows", "err", err)
		return nil
	}
	return &contents.Rows
}

// calls shows what a plan would send.
func (e *Engine) calls(table string, plan []policy.Action, surveys map[string]policy.Survey) []string {
	note := e.newNote("TOKEN").String()
	var calls []string
	for _, action := range plan {
		if action.Restarts() {
			calls = append(calls, restartCall(action.Server, surveys[action.Server].Target))
		}
		for _, call := range action.Calls(table, note) {
			calls = append(calls, call.String())
		}
	}
	return calls
}
