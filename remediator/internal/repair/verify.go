package repair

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

func (r *Repair) verifyPause() time.Duration { return min(r.env.LookInterval(), longestVerifyPause) }

var provingStopped = policy.Progress{Text: "the remediator was stopped"}

// prove waits for the proof of a step. After an error the attempt must not go on.
func (r *Repair) prove(ctx context.Context, step journal.Step) (policy.Progress, error) {
	if step.Restart != nil {
		return r.proveRestart(ctx, step)
	}
	if len(step.Action.Copies) > 0 {
		return r.proveCopies(ctx, step.Action), nil
	}
	return r.proveGoals(ctx, step)
}

// proveGoals asks both witnesses: the offsets must pass their marks, and no replica may hold fewer rows than before.
func (r *Repair) proveGoals(ctx context.Context, step journal.Step) (policy.Progress, error) {
	progress, look := r.awaitGoals(ctx, step)
	if ctx.Err() != nil {
		return provingStopped, nil //nolint:nilerr // the next start finishes the step
	}
	if !progress.Healed {
		r.tell(journal.NoteEvent, "No proof of %s: %s.", step.Action, progress.Text)
	}
	r.noteLosses(ctx, step, look)
	if holdings := policy.ToRecount(step.Baselines, progress, look); len(holdings) > 0 {
		kept, err := r.recount(ctx, step.Action, holdings, look)
		if err != nil {
			return policy.Progress{}, fmt.Errorf("%s proves no cure: %w", step.Action, err)
		}
		if progress.Healed {
			progress.Text += "; " + kept
		}
	}
	if progress.Healed {
		r.tell(journal.ProofEvent, "%s.", progress.Text)
	}
	return progress, nil
}

// awaitGoals gives up only when the goals have come no nearer for the whole of the timeout.
func (r *Repair) awaitGoals(ctx context.Context, step journal.Step) (progress policy.Progress, look *facts.Look) {
	goals := slices.Clone(step.Goals)
	resumes := extraResumes{last: time.Now()}
	var waker waker
	r.watch.Follow = policy.ToFollow(step.Action, goals)
	defer func() { r.watch.Follow = nil }()
	deadline := time.Now().Add(r.env.VerifyTimeout)
	for sleep.For(ctx, r.verifyPause()) {
		look = r.watch.Look(ctx)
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
			deadline = time.Now().Add(r.env.VerifyTimeout)
		}
		if look.Gone || look.Pause.Active || look.Pause.Disabled {
			progress = policy.Progress{Text: "the table was paused, disabled or deleted before the proof"}
			break
		}
		if !progress.Healed && (progress.Relapsed || time.Now().After(deadline)) {
			break
		}
		resumes.sendIfNeeded(ctx, r, look, goals)
		waker.sendIfNeeded(ctx, r, look, step.Action)
	}
	progress.Healed = false
	return progress, look
}
