package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	// poorer has the segments that the action committed, and of which some replica holds fewer rows than the deep store.
	poorer []string
}

// recount returns a rowsLost if a replica holds fewer rows than before, or another error if that cannot be told.
func (w *worker) recount(ctx context.Context, action policy.Action, holdings []policy.Holding, look *observe.Look) error {
	deadline := time.Now().Add(w.VerifyTimeout)
	var first *count   // with the numbers before new rows make them up
	var confirmed bool // the last count that succeeded was short, and was not the first to be
	var downloaded []string
	for {
		counted, err := w.countOnce(ctx, action, holdings, look)
		overdue := time.Now().After(deadline)
		if err == nil {
			confirmed = counted.shortfall != nil && first != nil && first.shortfall != nil
		}
		switch {
		case errors.Is(err, errStillRead):
			deadline = time.Now().Add(w.VerifyTimeout)
		case err != nil && overdue && confirmed:
			return rowsLost{*first.shortfall}
		case err != nil && (overdue || look.Gone):
			return fmt.Errorf("the rows could not be counted afterwards: %w", err)
		case err != nil:
		case counted.shortfall == nil && len(counted.poorer) == 0:
			return nil
		case first == nil: // one count can straddle a change of the broker's routes
			first = &counted
		case counted.shortfall != nil && (overdue || !counted.sealed):
			return rowsLost{*cmp.Or(first.shortfall, counted.shortfall)}
		case overdue:
			return fmt.Errorf("a replica of %s holds fewer rows than its committed copy; reload that segment, from Pinot 1.5 with forceDownload", counted.poorer[0])
		default:
			downloaded = w.download(ctx, counted.poorer, downloaded)
		}
		if !sleep.For(ctx, w.verifyPause()) {
			return ctx.Err()
		}
		look = w.watch.Look(ctx)
	}
}

// download finishes a commit. A replica that was frozen builds its own copy, which lacks the record at which it was
// interrupted, and any that it could not read again. Each segment is downloaded once, and not after a restart with the gates closed.
func (w *worker) download(ctx context.Context, segments, downloaded []string) []string {
	for _, segment := range segments {
		if w.Live() && !slices.Contains(downloaded, segment) {
			_ = w.send(ctx, pinot.DownloadSegment(w.table, segment)) // the next count shows whether it worked
			downloaded = append(downloaded, segment)
		}
	}
	return downloaded
}

func (w *worker) countOnce(ctx context.Context, action policy.Action, holdings []policy.Holding, look *observe.Look) (count, error) {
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
	copies, err := w.cluster.RecountCopies(ctx, w.table, look, all, time.Time{})
	if err != nil {
		return count{}, err
	}
	var counted count
	for _, h := range holdings {
		own := h.Where(segments[h.Partition])
		sealed := len(own) > 0 && own[0].Status != pinot.InProgress
		rows, err := w.rowsKept(ctx, h, own, copies, look)
		if err != nil {
			return count{}, err
		}
		if rows < h.Rows && h.MayStillBeRead(look) {
			return count{}, errStillRead
		}
		if rows < h.Rows && h.LeftUnread(look, own) {
			return count{}, errLeftUnread
		}
		compacted := sealed && look.Config.CompactsAtCommit
		// A topic that was made again can have as many rows of the same time.
		replaced := rows >= h.Rows && h.FirstRowIsGone(own, copies)
		lacksRows := rows < h.Rows || replaced
		if lacksRows && !compacted && counted.shortfall == nil {
			counted.shortfall = &policy.Shortfall{Partition: h.Partition, Segment: h.Segment, Before: h.Rows, After: rows, Replaced: replaced}
			counted.sealed = sealed
		}
		if action.Commits() && h.CommittedIsRicher(own, copies) {
			counted.poorer = append(counted.poorer, h.Segment)
		}
	}
	return counted, nil
}

// rowsKept returns how many of a holding's rows the poorest replica has.
func (w *worker) rowsKept(ctx context.Context, h policy.Holding, own []observe.Segment, copies map[string][]pinot.Copy, look *observe.Look) (int64, error) {
	var err error
	if h.BeginsLater(copies) {
		copies, err = w.cluster.RecountCopies(ctx, w.table, look, own, h.Newest)
	}
	return h.Least(own, copies), err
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
