package repair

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
		use:     (*Repair).drain,
		undo:    pinot.ResumeTable,
		warning: "%s may still be paused by the remediator (%v). To resume it by hand: %s",
	}
}

// ErrDisabled means that a pause cannot be read or lifted for now.
var ErrDisabled = errors.New("the table is disabled, and cannot be resumed until it is enabled")

func findPause(ctx context.Context, client *pinot.Client, table string) (sighting, error) {
	pause, err := client.Pause(ctx, table)
	if err == nil && pause.Disabled {
		err = ErrDisabled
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
func (r *Repair) drain(step journal.Step) (seen bool, err error) {
	ctx, cancel := context.WithTimeout(r.ctx, r.env.DrainTimeout)
	defer cancel()
	started := time.Now()
	var ours pinot.Pause // as last seen
	for absentReads := 0; ctx.Err() == nil && absentReads < readsToBeGone; sleep.For(ctx, pollTime) {
		pause, err := r.env.Client().Pause(ctx, r.table)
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
		r.endDrain(ours, time.Since(started))
	}
	return ours.Active, nil
}

func (r *Repair) endDrain(pause pinot.Pause, took time.Duration) {
	const mostNamed = 10
	if waiting := pause.Consuming; len(waiting) > 0 {
		r.tell(journal.NoteEvent, "Resuming without a full drain. Still consuming: %s.", strings.Join(waiting[:min(len(waiting), mostNamed)], ", "))
	} else {
		r.tell(journal.NoteEvent, "The table drained in %s.", took.Round(100*time.Millisecond))
	}
	// With no comment, only this mark keeps a later process from taking a person's pause for ours. So the disk gets a moment.
	if !pause.KeepsComments {
		_ = r.noteUndoStarts().Wait(pollTime) // the resume goes ahead either way
	}
}

// A commit that saw the pause flag, but ends after the resume, leaves its partition with no successor. Another resume starts one.
type extraResumes struct {
	last  time.Time
	count int
}

// sendIfNeeded is part of lifting our pause, so no gate or brake holds it. But a resume also replays
// whatever has gone OFFLINE since, so the guards do.
func (x *extraResumes) sendIfNeeded(ctx context.Context, r *Repair, look *facts.Look, goals []policy.Goal) {
	step := r.reporter.Incident().Step
	wePaused := step.Action.Temporary() == policy.Pause && step.Resuming
	due := x.count < mostExtraResumes && time.Since(x.last) >= resumeAgainAfter<<(2*x.count)
	sealed := slices.IndexFunc(goals, func(g policy.Goal) bool {
		segment := look.Ideal.Newest[g.Partition]
		return len(segment.Replicas) > 0 && segment.Count(pinot.Online) == len(segment.Replicas)
	})
	if !wePaused || !due || sealed < 0 {
		return
	}
	c := r.env.NewCase(look)
	resume := policy.Action{Remedy: config.Resume, Partition: goals[sealed].Partition}
	c.Look = r.cluster.Examine(ctx, look, policy.ToExamineFor(c, resume))
	if policy.Safe(c, resume) {
		x.last = time.Now()
		x.count++
		_ = r.sendUnlessPaused(ctx, pinot.ResumeTable(r.table)) // the next look shows whether it worked
	}
}
