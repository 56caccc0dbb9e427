package repair

import (
	"context"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/store"
)

// A waker finishes a reset whose replica Helix does not start again. It sends at most one call.
type waker struct {
	policy.Waker
	sent bool
}

func (k *waker) sendIfNeeded(ctx context.Context, r *Repair, look *facts.Look, reset policy.Action) {
	c := r.env.NewCase(look)
	resume, isDue := k.Next(c, reset)
	if !isDue || k.sent || !r.env.IsLive(r.table) {
		return
	}
	c.Look = r.cluster.Examine(ctx, look, policy.ToExamineFor(c, resume))
	c.Fleet = r.reporter.Fleet()
	if !policy.MayFollow(c, reset, resume) {
		return
	}
	intent := r.reporter.Edit(func(i *journal.Incident) {
		i.Add(time.Now(), journal.NoteEvent, "The replica is still OFFLINE after its reset, so the table is resumed, which makes Helix start it.")
	})
	if intent.Wait(store.Timeout) == nil {
		k.sent = true
		_ = r.sendCalls(ctx, resume) // the next look shows whether it worked
	}
}
