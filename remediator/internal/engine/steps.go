package engine

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/repair"
	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
	"github.com/pinot-guard/pinot-guard/remediator/internal/survey"
)

// takeSteps takes one action after another, each proved before the next, until the policy has no more.
// planned is the length of the plan, and progress is that of the last action that the case has tried.
func (w *worker) takeSteps(c policy.Case, planned int, progress policy.Progress) result {
	var proofs []string
	if progress.Healed {
		proofs = append(proofs, progress.Text)
	}
	for {
		w.clearWayForRestart(&c)
		step, reserved, objection := w.handle.reserveStep(&c, w.rowsBefore(c))
		if step == nil {
			return withNoMoreSteps(c, planned, progress, proofs, objection)
		}
		if err := w.handle.fleet.confirm(reserved); err != nil {
			return failed("Nothing more was started: " + err.Error())
		}
		var err error
		progress, err = w.take(*step, c)
		refusal, wasRefused := errors.AsType[*restart.Refusal](err)
		switch {
		case wasRefused:
			w.handle.cancel(reserved)
			return result{outcome: journal.Refused, Objection: survey.ObjectionTo(refusal), proof: strings.Join(proofs, "; ")}
		case errors.Is(err, repair.ErrTurnedAway):
			w.handle.Edit(forgetLastAction)
		case err != nil:
			return w.failedBy(err)
		case progress.Healed:
			proofs = append(proofs, progress.Text)
		case c.Request != nil || step.Action.Restarts(): // the next replica is left alone while this one is down
			return afterLastStep(progress, proofs, policy.Objection{Detail: step.Action.IfItFails(w.table)})
		}
		c.Tried = append(c.Tried, step.Action)
		if c.Symptom != policy.Lag { // one skip moves every partition, so nothing follows it
			w.lookAgain(&c)
		}
	}
}

// rowsBefore counts the table's rows if a repair is about to begin.
func (w *worker) rowsBefore(c policy.Case) *int64 {
	if len(c.Tried) > 0 || policy.Decide(c).Action == nil {
		return nil
	}
	return w.countTableRows()
}

// take has a step taken that is in the journal, and keeps count of it.
func (w *worker) take(step journal.Step, c policy.Case) (policy.Progress, error) {
	action := step.Action
	w.Counters.Starting(w.table, action.Remedy)
	taken, err := w.repair.Take(step, w.surveyed.targets[action.Server])
	if _, wasRefused := errors.AsType[*restart.Refusal](err); !wasRefused {
		w.Counters.Acted(w.table, action.Remedy, taken.Healed)
	}
	if place, known := c.PlaceOf(action); known && taken.ReachedPinot && !action.Restarts() { // its record has had its places from the start
		w.handle.noteStuck(place)
	}
	return taken.Progress, err
}

// lookAgain gives what is left as long a look as the first fault had: the cure may still be spreading.
func (w *worker) lookAgain(c *policy.Case) {
	turn := w.handle.turn()
	c.Surveys = nil
	sleep.For(w.ctx, w.Env.LookInterval()) // right after the proof's last look, a busy replica would seem to stand
	c.Look = w.watch.Look(w.ctx)
	if c.Stalled() || c.Failure != "" || c.HasRestarted() || c.Symptom == policy.Copies {
		c.Look = cmp.Or(w.Inspector.Observe(w.ctx, turn, w.watch, c.Symptom), c.Look)
	}
	w.handle.noteLaterLook(c.Look)
	c.Look = w.Inspector.Examine(w.ctx, turn, *c)
	w.surveyAsNeeded(c)
}

// failedBy puts on the stop that an error of a step calls for, if any.
func (w *worker) failedBy(err error) result {
	if lost, isLoss := errors.AsType[repair.RowsLost](err); isLoss {
		return result{outcome: journal.Failed, Objection: w.handle.stopTable(lost.Shortfall)}
	}
	if notBack, isNotBack := errors.AsType[repair.ServerNotBack](err); isNotBack {
		return result{outcome: journal.Failed, Objection: w.handle.stopRestarts(notBack)}
	}
	return failed(err.Error())
}

// finishStep ends a step that an earlier process began. Only a restart, a stand-down or a repair of copies is followed by the rest of its cure.
func (w *worker) finishStep() {
	step := *w.handle.Incident().Step
	progress, err := w.repair.Finish(step)
	var r result
	switch {
	case errors.Is(err, repair.ErrNeverSent):
		r = result{outcome: journal.NotStalled, Objection: commitNeverSent}
	case err != nil:
		r = w.failedBy(err)
	case progress.Healed && (step.Action.Restarts() || step.Action.StandsDown() || len(step.Action.Copies) > 0):
		r = w.goOnWithCure(progress)
	case progress.Healed:
		r = result{outcome: journal.Healed, proof: progress.Text}
	default:
		r = failed("The repair was cut short: " + progress.Text + ".")
	}
	cutShort, _ := errors.AsType[repair.CutShort](err)
	r.unattended = !step.Requested && !cutShort.WasStray()
	w.concludeRepair(r)
}

// goOnWithCure takes no action for a person's request, as the plan that was confirmed is gone, nor with the gates closed.
func (w *worker) goOnWithCure(progress policy.Progress) result {
	c := w.handle.withBrakes(w.handle.newCase(facts.Unread(w.table, time.Now()), w.handle.Incident().Symptom(), nil))
	c.Tried = w.handle.Incident().Actions
	last := len(c.PastRepairs) - 1
	unattended := last >= 0 && c.PastRepairs[last].Ended.IsZero()
	if unattended { // that entry is this repair's own
		c.PastRepairs = c.PastRepairs[:last]
	}
	w.lookAgain(&c)
	switch {
	case unattended && w.Env.IsGuardedLive(w.table) && !w.Env.Attended:
		return w.takeSteps(c, len(c.Tried), progress)
	case c.Symptom.Over(c.Look):
		return result{outcome: journal.Healed, proof: progress.Text}
	}
	return result{outcome: journal.Refused, Objection: policy.RepairCutShort(w.table), proof: progress.Text}
}
