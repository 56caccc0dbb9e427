package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// take performs a step that is in the journal, and waits for its proof. After an error the attempt must not go on.
func (w *worker) take(step journal.Step, c policy.Case) (policy.Progress, error) {
	action := step.Action
	w.metrics.starting(w.table, action.Remedy)
	ctx, done := w.contextFor(step)
	defer done()

	sendErr := w.perform(ctx, step)
	if _, wasRefused := errors.AsType[*restart.Refusal](sendErr); wasRefused {
		return policy.Progress{}, sendErr
	}
	if isTurnedAway(action, sendErr) {
		w.metrics.acted(w.table, action.Remedy, journal.Failed)
		return policy.Progress{Text: fmt.Sprintf("%s did not go through: %v", action, sendErr)}, errNoStandDown
	}
	// A call whose outcome is unknown is never sent again: the proof reads the state, where that can tell.
	proofCanTell := errors.Is(sendErr, pinot.ErrOutcomeUnknown) && !action.LeavesNoTrace()
	if sendErr != nil && !proofCanTell {
		w.metrics.acted(w.table, action.Remedy, journal.Failed)
		if len(action.Losses) > 0 { // an earlier call may have gone through
			w.noteLosses(ctx, step, w.watch.Look(ctx))
		}
		return policy.Progress{}, fmt.Errorf("%s did not go through: %w", action, sendErr)
	}
	if action.LeavesNoTrace() {
		sleep.For(ctx, w.Window) // for the reset to reach its server, before the peer's is sent
	}
	progress, err := w.prove(ctx, step)
	if progress.Healed {
		w.metrics.acted(w.table, action.Remedy, journal.Healed)
	} else {
		w.metrics.acted(w.table, action.Remedy, journal.Failed)
	}
	reachedPinot := sendErr == nil || progress.Healed
	if place, known := c.PlaceOf(action); known && reachedPinot && !action.Restarts() { // its record has had its places from the start
		w.edit(func() {
			w.editAttempt(func(a *policy.PastRepair) { a.Stuck = append(slices.Clone(a.Stuck), place) })
		})
	}
	return progress, err
}

// errNoStandDown does not end an attempt. A forced commit, or a reset of a replica with no rows, is then the cure.
var errNoStandDown = errors.New("no stand-down can be had")

// That reset can pass over records, so a failure that may pass is no grounds for it.
func isTurnedAway(action policy.Action, err error) bool {
	if action.Remedy == config.Validate && len(action.Drop) > 0 {
		return errors.Is(err, pinot.ErrDenied) || errors.Is(err, pinot.ErrNoRoute)
	}
	return action.StandsDown() && err != nil && !errors.Is(err, pinot.ErrOutcomeUnknown) && !errors.Is(err, errPausedMeanwhile)
}

// contextFor gives a step that has something to undo some time beyond shutdown.
func (w *worker) contextFor(step journal.Step) (context.Context, func()) {
	if step.ToUndo() == nil {
		return w.ctx, func() {}
	}
	ctx, done := w.outlastShutdown()
	name := temporaries()[step.Temporary()].name
	cli.DelayExit(ctx, fmt.Sprintf("making sure that %s is not left with %s of ours, and that it consumes. That takes up to %s", w.table, name, shutdownGrace))
	return ctx, done
}

// perform sends the action's calls.
func (w *worker) perform(ctx context.Context, step journal.Step) error {
	if step.Action.Restarts() {
		return w.sendRestart(ctx, step.Action)
	}
	if step.ToUndo() != nil {
		return w.setUseAndUndo(ctx, step)
	}
	calls := step.Action.Calls(w.table, "")
	for i, call := range calls {
		err := w.sendUnlessPaused(ctx, call)
		switch last := i == len(calls)-1; {
		case last:
			return err
		case errors.Is(err, pinot.ErrOutcomeUnknown) && call.IsBackstop():
			continue
		case errors.Is(err, pinot.ErrOutcomeUnknown):
			return leavingNothingToProve(err)
		case err != nil:
			return err
		}
	}
	return nil
}

// setUseAndUndo performs an action that has a temporary setting. Whatever else happens, it undoes that.
func (w *worker) setUseAndUndo(ctx context.Context, step journal.Step) error {
	u := w.newUndoing(step)
	set := step.Action.Calls(w.table, u.note.String())[0]
	setErr := w.sendUnlessPaused(ctx, set)
	if setErr != nil && !errors.Is(setErr, pinot.ErrOutcomeUnknown) {
		w.noteNothingToUndo()
		return setErr
	}
	var useErr error
	if setErr == nil || u.isOn(ctx) {
		u.seen, useErr = u.use(w, step)
	}
	if err := w.finishUndo(ctx, u); err != nil {
		return err
	}
	var afterErr error
	if u.afterUndo != nil {
		afterErr = u.afterUndo(w, ctx, step)
	}
	if u.seen {
		setErr = nil
	}
	return cmp.Or(useErr, afterErr, setErr)
}

// leavingNothingToProve keeps an error's words, and drops that the outcome is unknown: the calls after it were not sent.
func leavingNothingToProve(err error) error { return errors.New(err.Error()) }

var errPausedMeanwhile = errors.New("someone paused or disabled the table meanwhile")

// sendUnlessPaused leaves only the time between two requests for a person's pause to slip in unseen. Pinot has no compare-and-set.
func (w *worker) sendUnlessPaused(ctx context.Context, change pinot.Change) error {
	pause, err := w.client().Pause(ctx, w.table)
	if err != nil {
		return err
	}
	if pause.Active || pause.Disabled {
		return errPausedMeanwhile
	}
	return w.send(ctx, change)
}

func (w *worker) send(ctx context.Context, change pinot.Change) error {
	err := w.client().Apply(ctx, change)
	w.noteCall(change.String(), err)
	return err
}

func (w *worker) noteCall(call string, err error) {
	answer := "accepted"
	if err != nil {
		answer = err.Error()
	}
	w.edit(func() {
		calls := append(slices.Clone(w.incident.Calls), call)
		w.incident.Calls = slices.Compact(calls) // an undo may be sent many times
	})
	w.tell(journal.CallEvent, "%s: %s", call, answer)
}

// recover finishes a step that an earlier process began. It undoes what that left on the table, whatever the gates say, and starts nothing new.
// Only a restart or a stand-down is followed by the rest of its cure.
func (w *worker) recover() {
	step := *w.current().Step
	w.tell(journal.NoteEvent, "Finishing the %s that was left unfinished.", step.Action.Remedy)
	ctx, done := w.contextFor(step)
	defer done()

	var cutShort error
	if step.ToUndo() != nil {
		u := w.newUndoing(step)
		u.seen = step.Resuming
		u.mayBeAnothers = step.Resuming && time.Now().After(u.note.Deadline)
		if errors.Is(w.finishUndo(ctx, u), errStopped) {
			return
		}
		if u.afterUndo != nil {
			cutShort = u.afterUndo(w, ctx, step)
		}
	}
	var r result
	if cutShort != nil {
		r = failed("The repair was cut short: " + cutShort.Error() + ".")
	} else {
		r = w.proveUnfinished(ctx, step)
	}
	r.unattended = !step.Requested && !errors.Is(cutShort, errStraySkip)
	if w.ctx.Err() == nil || r.outcome == journal.Healed {
		w.conclude(r)
	}
}

func (w *worker) proveUnfinished(ctx context.Context, step journal.Step) result {
	progress, err := w.prove(ctx, step)
	switch {
	case err != nil:
		return w.failedBy(err)
	case progress.Healed && (step.Action.Restarts() || step.Action.StandsDown()):
		return w.goOnWithCure(progress)
	case progress.Healed && step.Action.Remedy == config.ForceCommit && !w.pinotWasToldToCommit(ctx, step.Action):
		return result{outcome: journal.NotStalled, Objection: commitNeverSent}
	case progress.Healed:
		return result{outcome: journal.Healed, proof: progress.Text}
	}
	return failed("The repair was cut short: " + progress.Text + ".")
}

var commitNeverSent = policy.Objection{Detail: "The table is consuming again. Nothing shows that the forced commit reached Pinot before the remediator was stopped, so Pinot may have recovered by itself."}

// pinotWasToldToCommit tells our commit from one of Pinot's own, which comes sooner or later and meets the same goal.
func (w *worker) pinotWasToldToCommit(ctx context.Context, commit policy.Action) bool {
	if slices.Contains(w.current().Calls, commit.Calls(w.table, "")[0].String()) {
		return true
	}
	jobs, err := w.client().Jobs(ctx, w.table)
	return err == nil && slices.Contains(jobs.ForceCommitted, commit.Segment)
}
