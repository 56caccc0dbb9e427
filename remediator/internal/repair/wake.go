package repair

import (
	"context"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/store"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// A replica is OFFLINE for a moment in every reset, and for as long as its consumer takes to start.
// One that was in ERROR is not started by its reset, so it gets no such time.
const wakeAfter = 10 * time.Second

// A waker finishes a reset whose replica Helix does not start again. It sends at most one call.
type waker struct {
	waitingSince time.Time // zero while the replica does not wait
	sent         bool
}

func (k *waker) sendIfNeeded(ctx context.Context, r *Repair, look *facts.Look, reset policy.Action) {
	c := r.env.NewCase(look)
	resume, needed := policy.Wake(c, reset)
	switch {
	case !needed:
		k.waitingSince = time.Time{}
	case k.waitingSince.IsZero():
		k.waitingSince = look.Time
	}
	mayBeStarting := reset.Cause != health.ReplicaError && look.Time.Sub(k.waitingSince) < wakeAfter
	if !needed || k.sent || mayBeStarting || !r.env.IsLive(r.table) {
		return
	}
	c.Look = r.cluster.Examine(ctx, look, policy.ToExamineFor(c, resume))
	c.Fleet = r.record.Brakes()
	if !policy.MayFollow(c, reset, resume) {
		return
	}
	intent := r.record.Edit(func(i *journal.Incident) {
		i.Add(time.Now(), journal.NoteEvent, "The replica is still OFFLINE after its reset, so the table is resumed, which makes Helix start it.")
	})
	if intent.Wait(store.Timeout) == nil {
		k.sent = true
		_ = r.sendCalls(ctx, resume) // the next look shows whether it worked
	}
}
