package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/pausenote"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Ledger keeps the gaps that skips leave, and has them copied.
type Ledger interface {
	// Survey brings the table's gaps up to date, so that any found later is known to be new.
	Survey(ctx context.Context, table string, config pinot.TableConfig) policy.Backfill
	// Scan looks for new gaps, and returns all of the table's.
	Scan(ctx context.Context, table string) ([]journal.Gap, error)
}

const (
	// A partition that was already committing when auto reset went on needs a second commit.
	mostForcedCommits = 2
	// A commit that read the config before auto reset went off may still jump within this time.
	lateJump = 5 * time.Second
)

var errNoJump = errors.New("the partitions did not commit and jump in time")

func (e *Engine) survey(ctx context.Context, table string, look *observe.Look) policy.Backfill {
	if e.world.Ledger == nil {
		return policy.Backfill{Objection: policy.Objection{Refusal: policy.BackfillNotReady, Detail: "A skip needs the running service, which copies the gap."}}
	}
	return e.world.Ledger.Survey(ctx, table, look.Config)
}

// skip turns Pinot's auto reset on, commits the partitions that are behind, and always turns it off again.
func (w *worker) skip(ctx context.Context, step journal.Step) error {
	note := *step.AutoReset
	err := w.sendUnlessPaused(ctx, step.Action.Calls(w.table, note.String())[0])
	inDoubt := errors.Is(err, pinot.ErrOutcomeUnknown)
	switch {
	case err == nil:
		err = w.jump(step)
	case !inDoubt:
		w.editStep(func(s *journal.Step) { s.AutoReset = nil })
		return err
	default: // no commit was forced, so there is no outcome left to read
		err = errors.New(err.Error())
	}
	offErr := w.switchOff(ctx, note, inDoubt)
	w.noteGaps(ctx)
	return errors.Join(err, offErr)
}

// jump waits until each partition has a segment that starts at the end of the stream. Shutdown ends the wait.
func (w *worker) jump(step journal.Step) error {
	ctx, cancel := context.WithTimeout(w.ctx, w.DrainTimeout)
	defer cancel()
	forced, commits := map[string]bool{}, 0
	for ; ctx.Err() == nil; sleep.For(ctx, pausePollTime) {
		waiting, err := w.yetToJump(ctx, step.Goals)
		if err != nil {
			continue
		}
		var fresh []string
		for _, segment := range waiting {
			if !forced[segment] {
				forced[segment], fresh = true, append(fresh, segment)
			}
		}
		switch {
		case len(waiting) == 0:
			return nil
		case len(fresh) == 0:
			continue
		case commits == mostForcedCommits*len(step.Goals):
			return errors.New("the partitions committed and did not jump; the controller's log says why")
		}
		commits = min(commits+len(fresh), mostForcedCommits*len(step.Goals))
		if err := w.sendUnlessPaused(ctx, pinot.ForceCommit(w.table, fresh...)); err != nil && !errors.Is(err, pinot.ErrOutcomeUnknown) {
			return err
		}
	}
	return errNoJump
}

// cannotJump reports, once auto reset is off, whether a partition has missed its chance, so that no proof is worth waiting for.
func (w *worker) cannotJump(goals []policy.Goal) bool {
	sleep.For(w.ctx, lateJump)
	waiting, _ := w.yetToJump(w.ctx, goals) // after a failure, the proof decides
	return len(waiting) > 0 && w.ctx.Err() == nil
}

// yetToJump returns the newest segment of each partition that has not jumped.
func (w *worker) yetToJump(ctx context.Context, goals []policy.Goal) ([]string, error) {
	ideal, err := w.client().IdealState(ctx, w.table)
	if err != nil {
		return nil, err
	}
	var waiting []string
	for _, goal := range goals {
		segment := ideal.Newest[goal.Partition]
		metadata, err := w.client().SegmentMetadata(ctx, w.table, segment.Name)
		if err != nil {
			return nil, err
		}
		if start, _ := metadata.Start.Number(); start <= *goal.Offset {
			waiting = append(waiting, segment.Name)
		}
	}
	return waiting, nil
}

// switchOff removes our auto reset, and nobody else's. Like lift, it is exempt from every gate and brake, and tries until ctx ends.
func (w *worker) switchOff(ctx context.Context, note pausenote.Note, inDoubt bool) error {
	started, warned, off := time.Now(), false, pinot.AutoResetOff(w.table)
	for wait := pausePollTime; ; wait = min(2*wait, longestRetry) {
		config, err := w.client().TableConfig(ctx, w.table)
		found, ours := pausenote.OfSkip(config)
		done := errors.Is(err, pinot.ErrNotFound) && w.watch.Look(ctx).Gone
		if ours && found.Token == note.Token {
			inDoubt, err = false, w.send(ctx, off)
			done = err == nil
		} else if err == nil {
			done = !inDoubt || time.Since(started) >= lateArrival
		}
		if done {
			w.editStep(func(s *journal.Step) { s.AutoReset = nil })
			return nil
		}
		if w.ctx.Err() != nil {
			wait = pausePollTime
		}
		stopped := !sleep.For(ctx, wait)
		if err != nil && !warned && (stopped || time.Now().After(note.Deadline)) {
			warned = true
			level.Error(w.logger).Log("msg", "Pinot's auto reset may still be on", "to_turn_off", off, "err", err)
			w.world.Notifier.Trouble(fmt.Sprintf("%s may still have Pinot's offset auto reset on (%v). To turn it off by hand: %s", w.table, err, off))
		}
		if stopped {
			return fmt.Errorf("stopped before auto reset was known to be off: %w", ctx.Err())
		}
	}
}

// noteGaps is for the timeline, and starts the copy sooner. The ledger would find the gaps without it.
func (w *worker) noteGaps(ctx context.Context) {
	if w.world.Ledger == nil {
		return
	}
	gaps, _ := w.world.Ledger.Scan(ctx, w.table)
	incident := w.current()
	for _, gap := range gaps {
		if gap.State == journal.GapOpen && gap.Before.Sequence >= leastSequence(incident.Step.Goals, gap.Partition) {
			w.tell(journal.NoteEvent, "Gap %d, to be backfilled: %s.", gap.ID, gap.Words())
		}
	}
}

func leastSequence(goals []policy.Goal, partition int) int {
	for _, goal := range goals {
		if goal.Partition == partition {
			return goal.Sequence
		}
	}
	return math.MaxInt
}

// CopyObjection says why no gap may be copied now, whatever its table.
func (e *Engine) CopyObjection() string {
	switch status := e.Status(); {
	case !status.Live:
		return "The remediator is in dry run."
	case status.Hold != nil:
		return "Repairs are on hold."
	}
	return ""
}
