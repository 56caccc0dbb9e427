package repair

import (
	"context"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// Each try adds up the segments' rows on every replica, so the tries come ever further apart.
const longestCopyPause = 20 * time.Second

// proveCopies waits until every replica of a reload's or an upload's segments holds the committed rows.
func (r *Repair) proveCopies(ctx context.Context, action policy.Action) policy.Progress {
	var waker waker
	r.watch.Follow = policy.ToFollow(action, nil)
	defer func() { r.watch.Follow = nil }()
	deadline := time.Now().Add(r.env.VerifyTimeout)
	for pause := r.verifyPause(); sleep.For(ctx, pause); pause = min(pause*3/2, longestCopyPause) {
		look := r.watch.Look(ctx)
		progress := policy.Progress{Text: "the table could not be read: " + look.Error}
		if look.Failure == "" {
			progress = r.checkCopies(ctx, r.cluster.NewComparer(look), action)
		}
		if progress.Healed {
			r.tell(journal.ProofEvent, "%s.", progress.Text)
			return progress
		}
		if ctx.Err() == nil && (look.Gone || time.Now().After(deadline)) {
			r.tell(journal.NoteEvent, "No proof of %s: %s.", action, progress.Text)
			return progress
		}
		waker.sendIfNeeded(ctx, r, look, action)
	}
	return provingStopped
}

func (r *Repair) checkCopies(ctx context.Context, comparer *observe.Comparer, action policy.Action) policy.Progress {
	segments, err := comparer.Reread(ctx, action.CopyNames())
	if err != nil {
		return policy.Progress{Text: "the copies could not be read: " + err.Error()}
	}
	return policy.CopiesAreWhole(comparer.Table(), action, segments)
}
