package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

const longestVerifyPause = 3 * time.Second

func (e *Engine) verifyPause() time.Duration { return min(e.Window/looksPerWindow, longestVerifyPause) }

var provingStopped = policy.Progress{Text: "the remediator was stopped"}

// prove waits for the proof of a step. After an error the attempt must not go on.
func (w *worker) prove(ctx context.Context, step journal.Step) (policy.Progress, error) {
	if step.Restart != nil {
		return w.proveRestart(ctx, step)
	}
	return w.proveGoals(ctx, step)
}

// proveGoals asks both witnesses: the offsets must pass their marks, and no replica may hold fewer rows than before.
func (w *worker) proveGoals(ctx context.Context, step journal.Step) (policy.Progress, error) {
	progress, look := w.awaitGoals(ctx, step)
	if ctx.Err() != nil {
		return provingStopped, nil //nolint:nilerr // the next start finishes the step
	}
	if !progress.Healed {
		w.tell(journal.NoteEvent, "No proof of %s: %s.", step.Action, progress.Text)
	}
	w.noteLosses(ctx, step, look)
	if holdings := policy.ToRecount(step.Baselines, progress, look); len(holdings) > 0 {
		kept, err := w.recount(ctx, step.Action, holdings, look)
		if err != nil {
			return policy.Progress{}, fmt.Errorf("%s proves no cure: %w", step.Action, err)
		}
		if progress.Healed {
			progress.Text += "; " + kept
		}
	}
	if progress.Healed {
		w.tell(journal.ProofEvent, "%s.", progress.Text)
	}
	return progress, nil
}

// awaitGoals gives up only when the goals have come no nearer for the whole of the timeout.
func (w *worker) awaitGoals(ctx context.Context, step journal.Step) (progress policy.Progress, look *facts.Look) {
	goals := slices.Clone(step.Goals)
	resumes := extraResumes{last: time.Now()}
	var waker waker
	w.watch.Follow = policy.ToFollow(step.Action, goals)
	defer func() { w.watch.Follow = nil }()
	deadline := time.Now().Add(w.VerifyTimeout)
	for sleep.For(ctx, w.verifyPause()) {
		look = w.watch.Look(ctx)
		if len(goals) == 0 {
			goals = policy.GoalsAfterStrayPause(look)
		}
		// Just after a reset, the consumer that is about to be dropped may still be reported. So the goals must be met twice.
		metBefore := progress.Healed
		progress = policy.Check(goals, look)
		if progress.Healed && metBefore {
			return progress, look
		}
		if progress.Advancing {
			deadline = time.Now().Add(w.VerifyTimeout)
		}
		if look.Gone || look.Pause.Active || look.Pause.Disabled {
			progress = policy.Progress{Text: "the table was paused, disabled or deleted before the proof"}
			break
		}
		if !progress.Healed && (progress.Relapsed || time.Now().After(deadline)) {
			break
		}
		resumes.sendIfNeeded(ctx, w, look, goals)
		waker.sendIfNeeded(ctx, w, look, step.Action)
	}
	progress.Healed = false
	return progress, look
}
