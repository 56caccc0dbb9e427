package repair

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/pausenote"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/store"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// shutdownGrace is within the 30 s that Kubernetes gives by default.
	shutdownGrace = 20 * time.Second
	pollTime      = time.Second
	longestRetry  = 15 * time.Second
	// lateArrival is how long a setting that has never been seen is waited for. The sweep finds one that lands later still.
	lateArrival = time.Minute
	// A controller can answer from an old copy of its state, so a setting that has been seen is gone only after this many reads in a row.
	readsToBeGone = 4
)

// A temporary is how a repair handles one policy.Temporary.
type temporary struct {
	name   string        // "a pause"
	remedy config.Remedy // the one that sets it
	// find reads whether the table has the setting.
	find func(ctx context.Context, client *pinot.Client, table string) (sighting, error)
	// use does the work for which the setting was made. It reports whether it saw ours on the table. Shutdown ends it.
	use func(r *Repair, step journal.Step) (seen bool, err error)
	// undo removes the setting.
	undo func(table string) pinot.Change
	// afterUndo, if set, runs once the setting is gone. An error says that no proof is worth waiting for.
	afterUndo func(r *Repair, ctx context.Context, step journal.Step) error
	// warning takes the table, the error and the call that undoes the setting.
	warning string
}

func temporaries() map[policy.Temporary]temporary {
	return map[policy.Temporary]temporary{policy.Pause: temporaryPause(), policy.AutoReset: temporaryAutoReset()}
}

// A sighting is what a read shows of a temporary setting.
type sighting struct {
	on   bool
	note *pausenote.Note // nil unless a remediator made it
	// anonymous means that this Pinot keeps no note, so only the journal can say whose the setting is.
	anonymous bool
}

func (s sighting) isOf(note pausenote.Note) bool {
	return s.on && (s.anonymous || (s.note != nil && s.note.Token == note.Token))
}

var (
	errTakenOver  = errors.New("someone else has replaced our setting with one of their own, so it stays")
	errCannotTell = errors.New("our resume may have gone through, and this Pinot keeps no comment to tell our pause from a later one")
	errTableGone  = errors.New("the table no longer exists")
	errStopped    = errors.New("stopped before the undo was known to have gone through")
)

// An undoing removes a temporary setting of ours, and nobody else's. The live path, recovery and the sweep all use it.
// It is exempt from every gate and brake, and never waits for the disk.
type undoing struct {
	env *env.Env
	// running ends at shutdown. From then on no time is left for long waits.
	running context.Context
	temporary
	table string
	note  pausenote.Note
	send  func(context.Context, pinot.Change) error
	// seen means that the setting has reached Pinot, so it cannot still be on its way.
	seen bool
	// mayBeAnothers means that an earlier process may have undone ours long ago.
	mayBeAnothers bool

	started     time.Time
	absentReads int
}

// run tries until ctx ends. Unless it returns errStopped, nothing of ours is left to undo.
func (u *undoing) run(ctx context.Context) error {
	u.started = time.Now()
	warned := false
	for wait := pollTime; ; wait = min(2*wait, longestRetry) {
		finished, err := u.try(ctx)
		if finished {
			return err
		}
		if u.running.Err() != nil {
			wait = pollTime
		}
		stopped := !sleep.For(ctx, wait)
		overdue := stopped || time.Now().After(u.note.Deadline)
		if err != nil && overdue && !warned {
			warned = true
			u.warn(err)
		}
		if stopped {
			return errStopped
		}
	}
}

// try reads the setting, and undoes it if it is ours.
func (u *undoing) try(ctx context.Context) (finished bool, err error) {
	found, err := u.find(ctx, u.env.Client(), u.table)
	switch {
	case u.env.Client().TableIsGone(ctx, pinot.TypedTable{Name: u.table, Type: pinot.RealtimeTable}, err):
		return true, errTableGone
	case err != nil:
		return false, err
	case !found.on:
		return u.staysAway(), nil
	case found.anonymous && u.mayBeAnothers:
		u.warn(errCannotTell)
		return true, errCannotTell
	case !found.isOf(u.note):
		return true, errTakenOver
	}
	u.seen = true
	u.absentReads = 0
	err = u.send(ctx, u.undo(u.table))
	return err == nil, err
}

// isOn reports whether the setting is known to be on the table.
func (u *undoing) isOn(ctx context.Context) bool {
	found, err := u.find(ctx, u.env.Client(), u.table)
	return err == nil && found.isOf(u.note)
}

func (u *undoing) staysAway() bool {
	u.absentReads++
	mayStillArrive := !u.seen && time.Since(u.started) < lateArrival
	return u.absentReads >= readsToBeGone && !mayStillArrive
}

func (u *undoing) warn(err error) {
	text := fmt.Sprintf(u.warning, u.table, err, u.undo(u.table))
	level.Error(u.env.Logger).Log("msg", text, "table", u.table)
	u.env.Notifier.Trouble(text)
}

// newUndoing returns the undoing of the step's temporary setting, which keeps the step up to date.
func (r *Repair) newUndoing(step journal.Step) *undoing {
	return &undoing{
		env:       r.env,
		running:   r.ctx,
		temporary: temporaries()[step.Temporary()],
		table:     r.table,
		note:      *step.ToUndo(),
		send: func(ctx context.Context, change pinot.Change) error {
			r.noteUndoStarts()
			return r.send(ctx, change)
		},
	}
}

// finishUndo runs an undoing, and notes in the step that nothing is left to undo.
func (r *Repair) finishUndo(ctx context.Context, u *undoing) error {
	err := u.run(ctx)
	if !errors.Is(err, errStopped) {
		r.noteNothingToUndo()
	}
	return err
}

func (r *Repair) noteUndoStarts() *store.Write {
	return r.editStep(func(s *journal.Step) { s.Resuming = true })
}

func (r *Repair) noteNothingToUndo() { r.editStep((*journal.Step).SetUndone) }

func (r *Repair) editStep(change func(*journal.Step)) *store.Write {
	return r.reporter.Edit(func(i *journal.Incident) {
		i.Step = new(*i.Step) // copies of the incident share the old one
		change(i.Step)
	})
}

// OutlastShutdown returns a context that ends some time after running does, which is time to undo in.
func OutlastShutdown(running context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(running))
	stop := context.AfterFunc(running, func() {
		sleep.For(ctx, shutdownGrace)
		cancel()
	})
	return ctx, func() {
		stop()
		cancel()
	}
}
