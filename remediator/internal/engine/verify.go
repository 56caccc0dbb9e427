package engine

import (
	"context"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/policy"
)

const longestVerifyPause = 3 * time.Second

// verify gives up only when the goals have come no nearer for the whole of the timeout.
func (w *worker) verify(ctx context.Context, step journal.Step) policy.Progress {
	goals := slices.Clone(step.Goals)
	progress := policy.Progress{Text: "the remediator was stopped"}
	resumes := extraResumes{last: time.Now()}
	deadline := time.Now().Add(w.VerifyTimeout)
	for sleep.For(ctx, min(w.Window/looksPerWindow, longestVerifyPause)) {
		look := w.watch.Look(ctx)
		if len(goals) == 0 {
			goals = policy.GoalsAfterStrayPause(look)
		}
		// Just after a reset, the consumer that is about to be dropped may still be reported. So the goals must be met twice.
		metBefore := progress.Healed
		progress = policy.Check(goals, look)
		if progress.Healed && metBefore {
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
		resumes.sendIfNeeded(ctx, w, look, goals)
	}
	progress.Healed = false
	if ctx.Err() == nil {
		w.tell(journal.NoteEvent, "No proof of %s: %s.", step.Action, progress.Text)
	}
	return progress
}
