package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A RowsLost ends an attempt after which a replica holds fewer rows than before.
type RowsLost struct{ policy.Shortfall }

func (l RowsLost) Error() string { return "a replica lacks rows of " + l.Segment }

var (
	errStillRead  = errors.New("a replica is still reading them")
	errLeftUnread = errors.New("the partition was paused or stopped before it had read them again")
	errUnseen     = errors.New("the broker never asked one of the replicas")
)

// A count is one comparison of what the replicas hold with what they held.
type count struct {
	shortfall *policy.Shortfall
	// sealed means that the short segment has been committed, so a replica may still be downloading its copy.
	sealed bool
	// poorer has the committed segments of which some replica holds fewer rows than the deep store.
	poorer []string
	// method is the least sure that a holding has needed.
	method    policy.Method
	lookAlike bool
}

// recount returns the proof that the rows are there. The error is a RowsLost if a replica lacks some, and another if that cannot be told.
func (r *Repair) recount(ctx context.Context, action policy.Action, holdings []policy.Baseline, look *facts.Look) (string, error) {
	deadline := time.Now().Add(r.env.VerifyTimeout)
	var first *count   // with the numbers before new rows make them up
	var confirmed bool // the last count that succeeded was short, and was not the first to be
	var downloaded []string
	for {
		counted, err := r.countOnce(ctx, holdings, look)
		if !action.Commits() { // only a commit of ours is finished by a download
			counted.poorer = nil
		}
		overdue := time.Now().After(deadline)
		if err == nil {
			confirmed = counted.shortfall != nil && first != nil && first.shortfall != nil
		}
		switch {
		case errors.Is(err, errStillRead):
			deadline = time.Now().Add(r.env.VerifyTimeout)
		case err != nil && overdue && confirmed:
			return "", RowsLost{*first.shortfall}
		case err != nil && (overdue || look.Gone):
			return "", fmt.Errorf("the rows could not be counted afterwards: %w", err)
		case err != nil:
		case counted.shortfall == nil && len(counted.poorer) == 0:
			return policy.RowsKept(holdings, counted.method, counted.lookAlike), nil
		case first == nil: // one count can straddle a change of the broker's routes
			first = &counted
		case counted.shortfall != nil && (overdue || !counted.sealed):
			return "", RowsLost{*cmp.Or(first.shortfall, counted.shortfall)}
		case overdue:
			return "", fmt.Errorf("a replica of %s holds fewer rows than its committed copy; reload that segment, from Pinot 1.5 with forceDownload", counted.poorer[0])
		default:
			downloaded = r.download(ctx, counted.poorer, downloaded)
		}
		if !sleep.For(ctx, r.verifyPause()) {
			return "", ctx.Err()
		}
		look = r.watch.Look(ctx)
	}
}

// RowsAreBack returns the proof that a shortfall is made good. It takes no bare count for that, as new rows would make it up.
func (r *Repair) RowsAreBack(shortfall policy.Shortfall, look *facts.Look) (proof string, areBack bool) {
	if shortfall.Baseline == nil {
		return "", false
	}
	holdings := []policy.Baseline{*shortfall.Baseline}
	counted, err := r.countOnce(r.ctx, holdings, look)
	if err != nil || counted.shortfall != nil || counted.method == policy.ByCount || counted.lookAlike {
		return "", false
	}
	return policy.RowsKept(holdings, counted.method, false), true
}

// download finishes a commit. A replica that was frozen builds its own copy, which lacks the record at which it was
// interrupted, and any that it could not read again. Each segment is downloaded once, and not after a restart with the gates closed.
func (r *Repair) download(ctx context.Context, segments, downloaded []string) []string {
	for _, segment := range segments {
		if r.env.Live() && !slices.Contains(downloaded, segment) {
			_ = r.send(ctx, pinot.DownloadSegment(r.table, segment)) // the next count shows whether it worked
			downloaded = append(downloaded, segment)
		}
	}
	return downloaded
}

func (r *Repair) countOnce(ctx context.Context, holdings []policy.Baseline, look *facts.Look) (count, error) {
	if look.Failure != "" {
		return count{}, errors.New(look.Error)
	}
	if slices.ContainsFunc(holdings, func(h policy.Baseline) bool { return h.StillRead(look) }) {
		return count{}, errStillRead
	}
	segments, err := r.segmentsOf(ctx, holdings)
	if err != nil {
		return count{}, err
	}
	recount, err := r.cluster.NewRecount(ctx, r.table, look)
	if err != nil {
		return count{}, err
	}
	var all []facts.Segment
	for _, h := range holdings {
		all = append(all, h.Where(segments[h.Partition])...)
	}
	found, err := recount.Count(ctx, all, time.Time{})
	if err != nil {
		return count{}, err
	}
	var counted count
	for _, h := range holdings {
		tally := policy.Tally{Baseline: h.WithoutGap(segments[h.Partition]), Segments: h.Where(segments[h.Partition]), Found: found}
		shortfall, method, err := compare(ctx, recount, tally, look)
		if err != nil {
			return count{}, err
		}
		counted.method = max(counted.method, method)
		counted.lookAlike = counted.lookAlike || tally.Reach().LookAlike
		if shortfall != nil && counted.shortfall == nil {
			counted.shortfall = shortfall
			counted.sealed = tally.Sealed()
		}
		if tally.CommittedIsRicher() {
			counted.poorer = append(counted.poorer, h.Segment)
		}
	}
	return counted, nil
}

// compare returns a shortfall if some replica lacks any of a holding's rows.
func compare(ctx context.Context, recount observe.Recount, t policy.Tally, look *facts.Look) (*policy.Shortfall, policy.Method, error) {
	rows := t.Least()
	switch {
	case t.Sealed() && look.Config.CompactsAtCommit: // it drops replaced rows on purpose
		return nil, policy.ByCount, nil
	case rows < t.Rows && t.MayStillBeRead(look):
		return nil, 0, errStillRead
	case rows < t.Rows && t.LeftUnread(look, t.Segments):
		return nil, 0, errLeftUnread
	}
	method := policy.ByCount
	replaced := false
	if keepsOrder := !t.Sealed() || !recount.Reorders(); t.Checksum != nil && keepsOrder && rows >= t.Rows {
		if err := recount.Sample(ctx, t.Found, t.Segments, t.Checksum.Columns, t.Positions()); err != nil {
			return nil, 0, err
		}
		method = policy.ByChecksum
		replaced = !t.ChecksumHolds()
	}
	if replaced && t.MayGainRows && t.IsWhole(look) {
		method = policy.ByCount
		replaced = false
	}
	if (method != policy.ByChecksum || replaced) && t.HasEventTimes() {
		early, err := recount.Count(ctx, t.Segments, t.Newest)
		if err != nil {
			return nil, 0, err
		}
		method = policy.ByTime
		rows = policy.Tally{Baseline: t.Baseline, Segments: t.Segments, Found: early}.Least()
	}
	switch {
	case rows < t.Rows || replaced:
		return t.Shortfall(rows), method, nil
	case t.Reach().Unseen > 0:
		return nil, 0, errUnseen
	}
	return nil, method, nil
}

func (r *Repair) segmentsOf(ctx context.Context, holdings []policy.Baseline) (map[int][]facts.Segment, error) {
	sequences := map[int]int{}
	for _, h := range holdings {
		sequences[h.Partition] = h.Sequence
	}
	return r.cluster.SegmentsFrom(ctx, r.table, sequences)
}
