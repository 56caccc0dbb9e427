package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/pausenote"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// shutdownGrace is within the 30 s that Kubernetes gives by default.
	shutdownGrace = 20 * time.Second
	pausePollTime = time.Second
	longestRetry  = 15 * time.Second
	// lateArrival is how long a pause that got no answer is waited for. The sweep finds one that lands later still.
	lateArrival = time.Minute

	resumeAgainAfter = 10 * time.Second
	mostExtraResumes = 2
)

// outlastShutdown returns a context that ends some time after the engine's, which is time to resume in.
func (w *worker) outlastShutdown() (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(w.ctx))
	stop := context.AfterFunc(w.ctx, func() {
		sleep.For(ctx, shutdownGrace)
		cancel()
	})
	return ctx, func() {
		stop()
		cancel()
	}
}

// cycle pauses, waits for the drain up to a deadline, and always resumes.
func (w *worker) cycle(ctx context.Context, note pausenote.Note) error {
	err := w.sendUnlessPaused(ctx, pinot.PauseTable(w.table, note.String()))
	if err != nil && !errors.Is(err, pinot.ErrOutcomeUnknown) {
		w.forgetPause()
		return err
	}
	seen := w.drain(note)
	if liftErr := w.lift(ctx, note, err != nil && !seen); liftErr != nil {
		return liftErr
	}
	if seen {
		return nil
	}
	return err
}

// Before 1.3 a pause has no comment, and only the journal says that it is ours.
func isOurs(pause pinot.Pause, note pausenote.Note) bool {
	found, ok := pausenote.Of(pause)
	return ok && found.Token == note.Token || pause.Active && !pause.KeepsComments
}

// drain reports whether our pause was seen on the table. Shutdown ends the wait.
func (w *worker) drain(note pausenote.Note) (seen bool) {
	ctx, cancel := context.WithTimeout(w.ctx, w.DrainTimeout)
	defer cancel()
	var waiting []string
	for started := time.Now(); ctx.Err() == nil; sleep.For(ctx, pausePollTime) {
		pause, err := w.client().Pause(ctx, w.table)
		if err != nil {
			continue
		}
		if !isOurs(pause, note) {
			return seen
		}
		if seen, waiting = true, pause.Consuming; len(waiting) == 0 {
			w.tell(journal.NoteEvent, "The table drained in %s.", time.Since(started).Round(100*time.Millisecond))
			return true
		}
	}
	w.tell(journal.NoteEvent, "Resuming without a full drain. Still consuming: %s.", strings.Join(waiting[:min(len(waiting), 10)], ", "))
	return seen
}

var (
	errTakenOver  = errors.New("someone else has taken the pause over, so it stays")
	errCannotTell = errors.New("our resume may have gone through, and this Pinot keeps no comment to tell our pause from a later one")
)

// lift ends our pause, and nobody else's. It is exempt from every gate and brake, and tries until ctx ends.
// inDoubt means that the pause may still be on its way to Pinot.
func (w *worker) lift(ctx context.Context, note pausenote.Note, inDoubt bool) error {
	started, warned := time.Now(), false
	mayBeLifted := inDoubt && w.current().Step.Resuming && started.After(note.Deadline) // by an earlier process, long ago
	for wait := pausePollTime; ; wait = min(2*wait, longestRetry) {
		pause, err := w.client().Pause(ctx, w.table)
		switch {
		case errors.Is(err, pinot.ErrNotFound) && w.watch.Look(ctx).Gone: // a proxy can answer 404 too
			w.forgetPause()
			return err
		case err != nil:
		case pause.Disabled:
			err = errors.New("the table is disabled, and cannot be resumed until it is enabled")
		case pause.Active && !pause.KeepsComments && mayBeLifted:
			w.forgetPause()
			w.warnOfPause(errCannotTell)
			return errCannotTell
		case isOurs(pause, note):
			inDoubt = false
			w.editStep(func(s *journal.Step) { s.Resuming = true })
			if err = w.send(ctx, pinot.ResumeTable(w.table)); err == nil {
				w.forgetPause()
				return nil
			}
		case pause.Active:
			w.forgetPause()
			return errTakenOver
		case !inDoubt || time.Since(started) >= lateArrival:
			w.forgetPause()
			return nil
		}
		if err != nil && !warned && time.Now().After(note.Deadline) {
			warned = true
			w.warnOfPause(err)
		}
		if w.ctx.Err() != nil {
			wait = pausePollTime
		}
		if !sleep.For(ctx, wait) {
			if err != nil {
				w.warnOfPause(err)
			}
			return fmt.Errorf("stopped before the pause was known to be lifted: %w", ctx.Err())
		}
	}
}

func (w *worker) warnOfPause(err error) {
	resume := pinot.ResumeTable(w.table)
	level.Error(w.logger).Log("msg", "The table may still be paused by us", "to_resume", resume, "err", err)
	w.world.Notifier.Trouble(fmt.Sprintf("%s may still be paused by the remediator (%v). To resume it by hand: %s", w.table, err, resume))
}

func (w *worker) editStep(change func(*journal.Step)) {
	w.edit(func(i *journal.Incident) {
		step := *i.Step // copies of the incident share the old one
		change(&step)
		i.Step = &step
	})
}

func (w *worker) forgetPause() { w.editStep(func(s *journal.Step) { s.Pause = nil }) }

// A commit that saw the pause flag, but ends after the resume, leaves its partition with no successor. Another resume starts one.
type stragglers struct {
	lastResume time.Time
	resumes    int
}

// catchUp is part of lifting our pause, so no gate or brake holds it. But a resume also replays whatever has gone OFFLINE since.
func (s *stragglers) catchUp(ctx context.Context, w *worker, look *observe.Look, goals []policy.Goal) {
	i := slices.IndexFunc(goals, func(g policy.Goal) bool {
		segment := look.Ideal.Newest[g.Partition]
		return len(segment.Replicas) > 0 && segment.Count(pinot.Online) == len(segment.Replicas)
	})
	if i < 0 || !w.current().Step.Resuming || s.resumes == mostExtraResumes || time.Since(s.lastResume) < resumeAgainAfter<<(2*s.resumes) {
		return
	}
	c := policy.Case{Look: look, Settings: w.world.Settings().For(w.table), Window: w.Window}
	if policy.Safe(c, policy.Action{Remedy: config.Resume, Partition: goals[i].Partition}) {
		s.lastResume = time.Now()
		s.resumes++
		_ = w.sendUnlessPaused(ctx, pinot.ResumeTable(w.table)) // the next look shows whether it worked
	}
}
