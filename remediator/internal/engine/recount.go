package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A rowsLost ends an attempt after which a replica holds fewer rows than before.
type rowsLost struct{ policy.Shortfall }

func (r rowsLost) Error() string { return r.Objection().Detail }

var (
	errStillRead  = errors.New("a replica is still reading them")
	errLeftUnread = errors.New("the partition was paused or stopped before it had read them again")
)

// A count is one comparison of what the replicas hold with what they held.
type count struct {
	shortfall *policy.Shortfall
	// sealed means that the short segment has been committed, so a replica may still be downloading its copy.
	sealed bool
}

// recount returns a rowsLost if a replica holds fewer rows than before, or another error if that cannot be told.
func (w *worker) recount(ctx context.Context, holdings []policy.Holding, look *observe.Look) error {
	deadline := time.Now().Add(w.VerifyTimeout)
	var first *policy.Shortfall // with the numbers before new rows make them up
	for {
		counted, err := w.countOnce(ctx, holdings, look)
		overdue := time.Now().After(deadline)
		switch {
		case errors.Is(err, errStillRead):
			deadline = time.Now().Add(w.VerifyTimeout)
		case err != nil && (overdue || look.Gone):
			return err
		case err != nil:
		case counted.shortfall == nil:
			return nil
		case first == nil:
			first = counted.shortfall
		case overdue || !counted.sealed:
			return rowsLost{*first}
		}
		if !sleep.For(ctx, w.verifyPause()) {
			return ctx.Err()
		}
		look = w.watch.Look(ctx)
	}
}

func (w *worker) countOnce(ctx context.Context, holdings []policy.Holding, look *observe.Look) (count, error) {
	if look.Failure != "" {
		return count{}, errors.New(look.Error)
	}
	if slices.ContainsFunc(holdings, func(h policy.Holding) bool { return h.StillRead(look) }) {
		return count{}, errStillRead
	}
	segments, err := w.segmentsOf(ctx, holdings)
	if err != nil {
		return count{}, err
	}
	var all []observe.Segment
	for _, h := range holdings {
		all = append(all, h.Where(segments[h.Partition])...)
	}
	copies, err := w.cluster.CountCopies(ctx, w.table, look.Config, all, time.Time{})
	if err != nil {
		return count{}, err
	}
	for _, h := range holdings {
		own := h.Where(segments[h.Partition])
		rows := policy.Least(own, copies)
		if h.BeginsLater(copies) {
			older, err := w.cluster.CountCopies(ctx, w.table, look.Config, own, h.Newest)
			if err != nil {
				return count{}, err
			}
			rows = policy.Least(own, older)
		}
		if rows < h.Rows && h.LeftUnread(look, own) {
			return count{}, errLeftUnread
		}
		if rows < h.Rows {
			sealed := len(own) > 0 && own[0].Status != pinot.InProgress
			return count{&policy.Shortfall{Partition: h.Partition, Segment: h.Segment, Before: h.Rows, After: rows}, sealed}, nil
		}
	}
	return count{}, nil
}

func (w *worker) segmentsOf(ctx context.Context, holdings []policy.Holding) (map[int][]observe.Segment, error) {
	sequences := map[int]int{}
	for _, h := range holdings {
		sequences[h.Partition] = h.Sequence
	}
	return w.cluster.SegmentsFrom(ctx, w.table, sequences)
}

// stopTable stops every repair of the table, until a person acknowledges it.
func (w *worker) stopTable(shortfall policy.Shortfall) result {
	w.edit(func() {
		shortfall.Incident = w.incident.ID
		shortfall.Time = time.Now()
		w.brakes.Shortfalls[w.table] = shortfall
		w.brakesChanged = true
	})
	return result{outcome: journal.Failed, Objection: shortfall.Objection()}
}

// stopped reports whether the table has lost rows, and nobody has acknowledged that. The caller holds the lock.
func (w *worker) stopped() bool {
	_, stopped := w.brakes.Shortfalls[w.table]
	return stopped
}
