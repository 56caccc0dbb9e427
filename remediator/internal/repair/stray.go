package repair

import (
	"context"
	"errors"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/pausenote"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Stray is a pause or an auto reset of this installation's, found on a table.
type Stray struct {
	Table string
	Note  pausenote.Note
	kind  temporary
}

// FindStrays reads what a table has of an installation's. A table that is disabled fails with ErrDisabled.
func FindStrays(ctx context.Context, client *pinot.Client, installation, table string) ([]Stray, error) {
	var strays []Stray
	var failures error
	for _, kind := range []temporary{temporaryPause(), temporaryAutoReset()} {
		found, err := kind.find(ctx, client, table)
		failures = errors.Join(failures, err)
		if found.note != nil && found.note.Installation == installation {
			strays = append(strays, Stray{Table: table, Note: *found.note, kind: kind})
		}
	}
	return strays, failures
}

// Name is "a pause" or "an auto reset".
func (s Stray) Name() string { return s.kind.name }

// Step returns what a journal would have had of the stray, for Finish.
func (s Stray) Step() *journal.Step {
	step := &journal.Step{Action: policy.Action{Remedy: s.kind.remedy}}
	step.SetToUndo(s.Note)
	return step
}

// Undo is for a remediator with no journal. It tries until ctx ends, and reports whether nothing of ours is left.
func (s Stray) Undo(ctx context.Context, env *env.Env) bool {
	send := func(ctx context.Context, change pinot.Change) error {
		level.Warn(env.Logger).Log("msg", "Undoing a change of ours", "table", s.Table, "call", change)
		return env.Client().Apply(ctx, change)
	}
	u := undoing{env: env, running: ctx, temporary: s.kind, table: s.Table, note: s.Note, send: send, seen: true}
	return !errors.Is(u.run(ctx), errStopped)
}
