package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
	"github.com/pinot-guard/pinot-guard/remediator/internal/survey"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Result is how far a step has come.
type Result struct {
	policy.Progress
	// ReachedPinot means that its calls are known to have had their effect, whether or not that was a cure.
	ReachedPinot bool
}

// Take performs a step that is in the journal, and waits for its proof. target is for a restart.
// After a *restart.Refusal nothing has been changed. After any error but ErrTurnedAway the attempt must not go on.
func (r *Repair) Take(step journal.Step, target survey.Target) (Result, error) {
	action := step.Action
	ctx, done := r.contextFor(step)
	defer done()

	var sendErr error
	switch {
	case action.Restarts():
		sendErr = r.sendRestart(ctx, action, target)
	case step.ToUndo() != nil:
		sendErr = r.setUseAndUndo(ctx, step)
	default:
		sendErr = r.sendCalls(ctx, action)
	}
	if _, wasRefused := errors.AsType[*restart.Refusal](sendErr); wasRefused {
		return Result{}, sendErr
	}
	if isTurnedAway(action, sendErr) {
		return Result{Progress: policy.Progress{Text: fmt.Sprintf("%s did not go through: %v", action, sendErr)}}, ErrTurnedAway
	}
	// A call whose outcome is unknown is never sent again: the proof reads the state, where that can tell.
	proofCanTell := errors.Is(sendErr, pinot.ErrOutcomeUnknown) && !action.LeavesNoTrace()
	if sendErr != nil && !proofCanTell {
		if len(action.Losses) > 0 { // an earlier call may have gone through
			r.noteLosses(ctx, step, r.watch.Look(ctx))
		}
		return Result{}, fmt.Errorf("%s did not go through: %w", action, sendErr)
	}
	if action.LeavesNoTrace() {
		sleep.For(ctx, r.env.Window) // for the reset to reach its server, before the peer's is sent
	}
	progress, err := r.prove(ctx, step)
	return Result{Progress: progress, ReachedPinot: sendErr == nil || progress.Healed}, err
}

// ErrTurnedAway does not end an attempt. A forced commit, or a reset of a replica with no rows, is then the cure.
var ErrTurnedAway = errors.New("no stand-down can be had")

// That reset can pass over records, so a failure that may pass is no grounds for it.
func isTurnedAway(action policy.Action, err error) bool {
	if action.Remedy == config.Validate && len(action.Drop) > 0 {
		return errors.Is(err, pinot.ErrDenied) || errors.Is(err, pinot.ErrNoRoute)
	}
	return action.StandsDown() && err != nil && !errors.Is(err, pinot.ErrOutcomeUnknown) && !errors.Is(err, errPausedMeanwhile)
}

// contextFor gives a step that has something to undo some time beyond shutdown.
func (r *Repair) contextFor(step journal.Step) (context.Context, func()) {
	if step.ToUndo() == nil {
		return r.ctx, func() {}
	}
	ctx, done := OutlastShutdown(r.ctx)
	name := temporaries()[step.Temporary()].name
	cli.DelayExit(ctx, fmt.Sprintf("making sure that %s is not left with %s of ours, and that it consumes. That takes up to %s", r.table, name, shutdownGrace))
	return ctx, done
}

func (r *Repair) sendCalls(ctx context.Context, action policy.Action) error {
	calls := action.Calls(r.table, "")
	for i, call := range calls {
		err := r.sendUnlessPaused(ctx, call)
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
func (r *Repair) setUseAndUndo(ctx context.Context, step journal.Step) error {
	u := r.newUndoing(step)
	set := step.Action.Calls(r.table, u.note.String())[0]
	setErr := r.sendUnlessPaused(ctx, set)
	if setErr != nil && !errors.Is(setErr, pinot.ErrOutcomeUnknown) {
		r.noteNothingToUndo()
		return setErr
	}
	var useErr error
	if setErr == nil || u.isOn(ctx) {
		u.seen, useErr = u.use(r, step)
	}
	if err := r.finishUndo(ctx, u); err != nil {
		return err
	}
	var afterErr error
	if u.afterUndo != nil {
		afterErr = u.afterUndo(r, ctx, step)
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
func (r *Repair) sendUnlessPaused(ctx context.Context, change pinot.Change) error {
	pause, err := r.env.Client().Pause(ctx, r.table)
	if err != nil {
		return err
	}
	if pause.Active || pause.Disabled {
		return errPausedMeanwhile
	}
	return r.send(ctx, change)
}

func (r *Repair) send(ctx context.Context, change pinot.Change) error {
	err := r.env.Client().Apply(ctx, change)
	r.noteCall(change.String(), err)
	return err
}

func (r *Repair) noteCall(call string, err error) {
	answer := "accepted"
	if err != nil {
		answer = err.Error()
	}
	r.reporter.Edit(func(i *journal.Incident) {
		calls := append(slices.Clone(i.Calls), call)
		i.Calls = slices.Compact(calls) // an undo may be sent many times
	})
	r.tell(journal.CallEvent, "%s: %s", call, answer)
}
