package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/sweep"
)

const checkJournalEvery = 2 * time.Second

// withoutJournal undoes what an earlier process left on the tables, tells Slack, and returns the error to exit with.
func withoutJournal(ctx context.Context, env *env.Env, cause error) error {
	if errors.Is(cause, journal.ErrLocked) { // its holder is looking after the pauses
		return cause
	}
	level.Error(env.Logger).Log("msg", "Cannot use the journal; lifting this installation's pauses before exiting", "err", cause)
	const byHand = "Before Pinot 1.3 a pause has no comment to know it by, so check the pauses there by hand"
	err := fmt.Errorf("%w. No pause or auto reset with this installation's note is left on. %s", cause, byHand)
	// A signal must not cut the resume short. Rescue gives up by itself.
	if failure := sweep.Rescue(context.WithoutCancel(ctx), env); failure != nil {
		err = fmt.Errorf("%w. A table may still be paused by the remediator, or have auto reset on. %s. What could not be checked or undone: %w", cause, byHand, failure)
	}
	env.Notifier.Trouble("The remediator cannot start: " + err.Error())
	return err
}

// migrateJournal lets the start go on after a failure, as the journal may show a pause to lift. Each write tries again.
func migrateJournal(file *journal.Journal, env *env.Env) {
	copyPath, err := file.Migrate()
	switch {
	case err != nil:
		level.Error(env.Logger).Log("msg", "Cannot migrate the journal, and no repair will start until that works", "err", err)
		env.Notifier.Trouble("The journal cannot be migrated, and no repair will start until that works: " + err.Error())
	case copyPath != "":
		level.Info(env.Logger).Log("msg", "Migrated the journal to this release's format; an earlier release can read only the copy", "copy", copyPath)
	}
}

func reportDamage(file *journal.Journal, env *env.Env) {
	for _, warning := range file.Warnings() {
		level.Error(env.Logger).Log("msg", warning)
		env.Notifier.Trouble(warning)
	}
}

// watchJournal has a journal that is deleted or replaced reported at once, and not only when a repair needs it.
func watchJournal(ctx context.Context, file *journal.Journal, e *engine.Engine) {
	for sleep.For(ctx, checkJournalEvery) {
		if file.Check() != nil && e.JournalWritable() {
			e.Save() // its failure is reported
		}
	}
}
