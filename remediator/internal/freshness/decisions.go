package freshness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/policy"
)

// Errors of a person's request.
var (
	ErrNoSuchGap = errors.New("no such gap")
	ErrRefused   = errors.New("refused")
)

// Backfill has a gap copied that was only reported, or dismissed.
func (k *Keeper) Backfill(ctx context.Context, table string, id int) (journal.Gap, error) {
	return k.decide(table, id, journal.GapOpen, func() error {
		config, err := k.world.Clients().Pinot.TableConfig(ctx, table)
		if err != nil {
			return err
		}
		if _, objection := policy.BackfillStream(config, k.world.Settings().For(table)); objection.Refusal != "" {
			return fmt.Errorf("%w (%s): %s", ErrRefused, objection.Refusal, objection.Detail)
		}
		return nil
	})
}

// Dismiss gives a gap up. What has been copied of it stays.
func (k *Keeper) Dismiss(_ context.Context, table string, id int) (journal.Gap, error) {
	return k.decide(table, id, journal.GapDismissed, func() error { return nil })
}

func (k *Keeper) decide(table string, id int, state journal.GapState, allowed func() error) (gap journal.Gap, err error) {
	wanted := func(g journal.Gap) bool { return g.ID == id }
	missing := fmt.Errorf("%w: %s has no gap %d; pinot-remediator freshness gaps lists them", ErrNoSuchGap, table, id)
	if !slices.ContainsFunc(k.ledger(table).Gaps, wanted) {
		return gap, missing
	}
	if err := allowed(); err != nil {
		return gap, err
	}
	err = k.update(table, func(l *journal.Ledger) error {
		i := slices.IndexFunc(l.Gaps, wanted)
		if i < 0 {
			return missing
		}
		g := &l.Gaps[i]
		if g.State == journal.GapClosed || g.State == journal.GapLost {
			return fmt.Errorf("%w: gap %d is already %s", ErrRefused, id, g.State)
		}
		if g.State != state {
			g.State = state
			g.Progressed = time.Now()
		}
		gap = l.Gaps[i]
		return nil
	})
	return gap, err
}
