package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/pausenote"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	resumeAgainAfter = 10 * time.Second
	mostExtraResumes = 2
)

func temporaryPause() temporary {
	return temporary{
		name:    "a pause",
		remedy:  config.PauseResume,
		find:    findPause,
		use:     (*worker).drain,
		undo:    pinot.ResumeTable,
		warning: "%s may still be paused by the remediator (%v). To resume it by hand: %s",
	}
}

var errDisabled = errors.New("the table is disabled, and cannot be resumed until it is enabled")

func findPause(ctx context.Context, client *pinot.Client, table string) (sighting, error) {
	pause, err := client.Pause(ctx, table)
	if err == nil && pause.Disabled {
		err = errDisabled
	}
	return sightingOf(pause), err
}

// Before 1.3 a pause has no comment.
func sightingOf(pause pinot.Pause) sighting {
	found := sighting{on: pause.Active, anonymous: !pause.KeepsComments}
	if note, ours := pausenote.Of(pause); ours {
		found.note = &note
	}
	return found
}

// drain waits, up to a deadline, until every consuming segment has committed.
func (w *worker) drain(step journal.Step) (seen bool, err error) {
	ctx, cancel := context.WithTimeout(w.ctx, w.DrainTimeout)
	defer cancel()
	started := time.Now()
	var ours pinot.Pause // as last seen
	for absentReads := 0; ctx.Err() == nil && absentReads < readsToBeGone; sleep.For(ctx, pollTime) {
		pause, err := w.client().Pause(ctx, w.table)
		switch {
		case err != nil:
			continue
		case !pause.Active:
			absentReads++
			continue
		case !sightingOf(pause).isOf(*step.Pause):
			return ours.Active, nil
		}
		ours = pause
		absentReads = 0
		if len(pause.Consuming) == 0 {
			break
		}
	}
	if ours.Active {
		w.endDrain(ours, time.Since(started))
	}
	return ours.Active, nil
}

func (w *worker) endDrain(pause pinot.Pause, took time.Duration) {
	const mostNamed = 10
	if waiting := pause.Consuming; len(waiting) > 0 {
		w.tell(journal.NoteEvent, "Resuming without a full drain. Still consuming: %s.", strings.Join(waiting[:min(len(waiting), mostNamed)], ", "))
	} else {
		w.tell(journal.NoteEvent, "The table drained in %s.", took.Round(100*time.Millisecond))
	}
	// With no comment, only this mark keeps a later process from taking a person's pause for ours. So the disk gets a moment.
	if !pause.KeepsComments {
		_ = w.noteUndoStarts().wait(pollTime) // the resume goes ahead either way
	}
}

// A commit that saw the pause flag, but ends after the resume, leaves its partition with no successor. Another resume starts one.
type extraResumes struct {
	last  time.Time
	count int
}

// sendIfNeeded is part of lifting our pause, so no gate or brake holds it. But a resume also replays
// whatever has gone OFFLINE since, so the guards do.
func (r *extraResumes) sendIfNeeded(ctx context.Context, w *worker, look *facts.Look, goals []policy.Goal) {
	step := w.current().Step
	wePaused := step.Action.Temporary() == policy.Pause && step.Resuming
	due := r.count < mostExtraResumes && time.Since(r.last) >= resumeAgainAfter<<(2*r.count)
	sealed := slices.IndexFunc(goals, func(g policy.Goal) bool {
		segment := look.Ideal.Newest[g.Partition]
		return len(segment.Replicas) > 0 && segment.Count(pinot.Online) == len(segment.Replicas)
	})
	if !wePaused || !due || sealed < 0 {
		return
	}
	c := policy.NewCase(look, w.world.Settings().For(w.table), w.Window)
	resume := policy.Action{Remedy: config.Resume, Partition: goals[sealed].Partition}
	c.Look = w.cluster.Examine(ctx, look, policy.ToExamineFor(c, resume))
	if policy.Safe(c, resume) {
		r.last = time.Now()
		r.count++
		_ = w.sendUnlessPaused(ctx, pinot.ResumeTable(w.table)) // the next look shows whether it worked
	}
}
