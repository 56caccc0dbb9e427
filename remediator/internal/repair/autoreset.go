package repair

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/pausenote"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// A partition that was already committing when auto reset went on needs a second commit.
	mostForcedCommits = 2
	// A commit that read the config before auto reset went off may still jump within this time.
	lateJump = 5 * time.Second
)

func temporaryAutoReset() temporary {
	return temporary{
		name:      "an auto reset",
		remedy:    config.Skip,
		find:      findAutoReset,
		use:       (*Repair).jump,
		undo:      pinot.AutoResetOff,
		afterUndo: (*Repair).afterAutoReset,
		warning:   "%s may still have Pinot's offset auto reset on (%v). To turn it off by hand: %s",
	}
}

// findAutoReset sees only an auto reset that has a remediator's note. One without is a person's own setting.
func findAutoReset(ctx context.Context, client *pinot.Client, table string) (sighting, error) {
	config, err := client.TableConfig(ctx, table)
	note, noted := pausenote.OfSkip(config)
	if !noted {
		return sighting{}, err
	}
	return sighting{on: true, note: &note}, nil
}

var (
	errNoJump       = errors.New("the partitions did not commit and jump in time")
	errCommitsStay  = errors.New("the partitions committed and did not jump; the controller's log says why")
	errSkipCutShort = errors.New("the skip was cut short before every partition had jumped; auto reset is off")
	errStraySkip    = errors.New("a skip had left Pinot's auto reset on; it is off now")
)

// jump commits the partitions until each has a segment that starts at the end of the stream.
func (r *Repair) jump(step journal.Step) (seen bool, err error) {
	ctx, cancel := context.WithTimeout(r.ctx, r.env.DrainTimeout)
	defer cancel()
	var forced []string
	for ; ctx.Err() == nil; sleep.For(ctx, pollTime) {
		waiting, err := r.yetToJump(ctx, step.Goals)
		if err != nil {
			continue
		}
		if len(waiting) == 0 {
			return true, nil
		}
		unforced := slices.DeleteFunc(waiting, func(segment string) bool { return slices.Contains(forced, segment) })
		if len(unforced) == 0 {
			continue
		}
		if len(forced) >= mostForcedCommits*len(step.Goals) {
			return false, errCommitsStay
		}
		forced = append(forced, unforced...)
		err = r.sendUnlessPaused(ctx, pinot.ForceCommit(r.table, unforced...))
		if err != nil && !errors.Is(err, pinot.ErrOutcomeUnknown) {
			return false, err
		}
	}
	return false, errNoJump
}

// yetToJump returns the newest segment of each partition that has not jumped.
func (r *Repair) yetToJump(ctx context.Context, goals []policy.Goal) ([]string, error) {
	ideal, err := r.env.Client().IdealState(ctx, r.table)
	if err != nil {
		return nil, err
	}
	var waiting []string
	for _, goal := range goals {
		segment := ideal.Newest[goal.Partition]
		metadata, err := r.env.Client().SegmentMetadata(ctx, r.table, segment.Name)
		if err != nil {
			return nil, err
		}
		if start, _ := metadata.Start.Number(); start <= *goal.Offset {
			waiting = append(waiting, segment.Name)
		}
	}
	return waiting, nil
}

// afterAutoReset has the gaps noted, and fails if a partition has missed its chance to jump.
func (r *Repair) afterAutoReset(ctx context.Context, step journal.Step) error {
	r.noteGaps(ctx, step.Goals)
	if len(step.Goals) == 0 {
		return errStraySkip
	}
	if r.missedJump(step.Goals) && sleep.For(r.ctx, lateJump) && r.missedJump(step.Goals) {
		return errSkipCutShort
	}
	return nil
}

// missedJump leaves a read that fails to the proof.
func (r *Repair) missedJump(goals []policy.Goal) bool {
	waiting, _ := r.yetToJump(r.ctx, goals)
	return len(waiting) > 0
}
