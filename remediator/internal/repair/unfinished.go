package repair

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// A CutShort ends an unfinished step whose proof is not worth waiting for.
type CutShort struct{ reason error }

func (c CutShort) Error() string { return "The repair was cut short: " + c.reason.Error() + "." }

// WasStray reports whether the step was only the undo of a setting that no journal knew of.
func (c CutShort) WasStray() bool { return errors.Is(c.reason, errStraySkip) }

// ErrNeverSent means that a table is well again, and that nothing shows our forced commit to be the reason.
var ErrNeverSent = errors.New("nothing shows that the forced commit reached Pinot")

// Finish ends a step that an earlier process began. It undoes what that left on the table, whatever
// the gates say, and waits for the proof. It never sends the step's calls again.
func (r *Repair) Finish(step journal.Step) (policy.Progress, error) {
	r.tell(journal.NoteEvent, "Finishing the %s that was left unfinished.", step.Action.Remedy)
	ctx, done := r.contextFor(step)
	defer done()

	if step.ToUndo() != nil {
		u := r.newUndoing(step)
		u.seen = step.Resuming
		u.mayBeAnothers = step.Resuming && time.Now().After(u.note.Deadline)
		if errors.Is(r.finishUndo(ctx, u), errStopped) {
			return provingStopped, nil
		}
		if u.afterUndo != nil {
			if err := u.afterUndo(r, ctx, step); err != nil {
				return policy.Progress{}, CutShort{err}
			}
		}
	}
	progress, err := r.prove(ctx, step)
	if progress.Healed && step.Action.Remedy == config.ForceCommit && !r.pinotWasToldToCommit(ctx, step.Action) {
		return policy.Progress{}, ErrNeverSent
	}
	return progress, err
}

// pinotWasToldToCommit tells our commit from one of Pinot's own, which comes sooner or later and meets the same goal.
func (r *Repair) pinotWasToldToCommit(ctx context.Context, commit policy.Action) bool {
	if slices.Contains(r.reporter.Incident().Calls, commit.Calls(r.table, "")[0].String()) {
		return true
	}
	jobs, err := r.env.Client().Jobs(ctx, r.table)
	return err == nil && slices.Contains(jobs.ForceCommitted, commit.Segment)
}
