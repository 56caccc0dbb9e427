package engine

import (
	"context"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Ledger keeps the gaps that skips leave, and has them copied.
type Ledger interface {
	// ReadBackfill brings the table's gaps up to date, so that any found later is known to be new.
	ReadBackfill(ctx context.Context, table string, config pinot.TableConfig) policy.Backfill
	// Scan looks for new gaps, and returns all of the table's.
	Scan(ctx context.Context, table string) ([]journal.Gap, error)
}

func (e *Engine) readBackfill(ctx context.Context, table string, look *facts.Look) policy.Backfill {
	if e.world.Ledger == nil {
		return policy.Backfill{Objection: policy.WithoutService}
	}
	return e.world.Ledger.ReadBackfill(ctx, table, look.Config)
}

// noteGaps is for the timeline, and starts the copy sooner. The ledger would find the gaps without it.
func (w *worker) noteGaps(ctx context.Context, goals []policy.Goal) {
	if w.world.Ledger == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	gaps, _ := w.world.Ledger.Scan(ctx, w.table)
	for _, gap := range gaps {
		ours := slices.ContainsFunc(goals, func(g policy.Goal) bool {
			return g.Partition == gap.Partition && gap.Before.Sequence >= g.Sequence
		})
		if ours && gap.State == journal.GapOpen {
			w.tell(journal.NoteEvent, "Gap %d, to be backfilled: %s.", gap.ID, gap.Words())
		}
	}
}
