package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const longestVerifyPause = 3 * time.Second

func (e *Engine) client() *pinot.Client { return e.world.Sources().Pinot }

// take performs a step that is in the journal, and waits for its proof. After an error the attempt must not go on.
func (w *worker) take(step journal.Step, c policy.Case) (progress policy.Progress, err error) {
	w.metrics.starting(w.table, step.Action.Remedy)
	ctx := w.ctx
	var sendErr error
	if step.NeedsUndoing() {
		var done func()
		ctx, done = w.outlastShutdown()
		defer done()
	}
	switch {
	case step.Pause != nil:
		sendErr = w.cycle(ctx, *step.Pause)
	case step.AutoReset != nil:
		sendErr = w.skip(ctx, step)
	default:
		sendErr = w.sendUnlessPaused(ctx, step.Action.Calls(w.table, "")[0])
	}
	// A call whose outcome is unknown is never sent again: what follows reads the state.
	// A replica that was well looks the same whether or not it has been reset, so there only Pinot's answer can tell.
	restart := step.Action.Remedy == config.Reset && step.Action.Cause == ""
	if sendErr != nil && (restart || !errors.Is(sendErr, pinot.ErrOutcomeUnknown)) {
		w.metrics.acted(w.table, step.Action.Remedy, false)
		return progress, fmt.Errorf("%s did not go through: %w", step.Action, sendErr)
	}
	if restart {
		sleep.For(ctx, w.Window) // for the reset to reach its server, before the peer's is sent
	}
	progress = w.verify(ctx, step)
	w.metrics.acted(w.table, step.Action.Remedy, progress.Healed)
	if place, known := c.PlaceOf(step.Action); known && (sendErr == nil || progress.Healed) {
		w.edit(func(*journal.Incident) {
			w.editAttempt(func(a *policy.Attempt) { a.Stuck = append(slices.Clone(a.Stuck), place) })
		})
	}
	return progress, nil
}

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
	answer := "accepted"
	if err != nil {
		answer = err.Error()
	}
	w.mu.Lock()
	if calls := w.incident.Calls; len(calls) == 0 || calls[len(calls)-1] != change.String() {
		w.incident.Calls = append(slices.Clone(calls), change.String())
	}
	w.mu.Unlock()
	w.tell(journal.CallEvent, "%s: %s", change, answer)
	return err
}

// verify gives up only when the goals have come no nearer for the whole of the timeout.
func (w *worker) verify(ctx context.Context, step journal.Step) policy.Progress {
	goals := slices.Clone(step.Goals)
	progress := policy.Progress{Text: "the remediator was stopped"}
	stragglers := stragglers{lastResume: time.Now()}
	for deadline := time.Now().Add(w.VerifyTimeout); sleep.For(ctx, min(w.Window/looksPerWindow, longestVerifyPause)); {
		look := w.watch.Look(ctx)
		// Just after a reset, the consumer that is about to be dropped may still be reported.
		metBefore := progress.Healed
		if progress = policy.Check(goals, look); progress.Healed && metBefore {
			w.tell(journal.ProofEvent, "%s.", progress.Text)
			return progress
		}
		if progress.Advancing {
			deadline = time.Now().Add(w.VerifyTimeout)
		}
		if look.Gone || look.Pause.Active || look.Pause.Disabled {
			progress = policy.Progress{Text: "the table was paused, disabled or deleted before the proof"}
			break
		}
		if !progress.Healed && time.Now().After(deadline) {
			break
		}
		stragglers.catchUp(ctx, w, look, goals)
	}
	progress.Healed = false
	if ctx.Err() == nil {
		w.tell(journal.NoteEvent, "No proof of %s: %s.", step.Action, progress.Text)
	}
	return progress
}

// recover finishes a step that an earlier process began. It lifts our pause, or turns our auto reset off, whatever the gates say, and starts nothing new.
func (w *worker) recover(step journal.Step) {
	w.tell(journal.NoteEvent, "Finishing the %s that was left unfinished.", step.Action.Remedy)
	ctx := w.ctx
	if step.NeedsUndoing() {
		var done func()
		ctx, done = w.outlastShutdown()
		defer done()
	}
	if step.Pause != nil && w.lift(ctx, *step.Pause, true) != nil && ctx.Err() != nil {
		return
	}
	if step.AutoReset != nil {
		if w.switchOff(ctx, *step.AutoReset, true) != nil {
			return
		}
		if w.noteGaps(ctx); len(step.Goals) == 0 { // the sweep found it
			w.conclude(result{outcome: journal.Failed, Objection: policy.Objection{Detail: "A skip had left Pinot's auto reset on. It is off now."}}, false)
			return
		}
		if w.cannotJump(step.Goals) {
			w.conclude(result{outcome: journal.Failed, Objection: policy.Objection{Detail: "The skip was cut short before every partition had jumped. Auto reset is off."}}, true)
			return
		}
	}
	switch progress := w.verify(ctx, step); {
	case progress.Healed:
		w.conclude(result{outcome: journal.Healed, proof: progress.Text}, true)
	case w.ctx.Err() == nil:
		w.conclude(result{outcome: journal.Failed, Objection: policy.Objection{Detail: "The repair was cut short: " + progress.Text + "."}}, true)
	}
}
