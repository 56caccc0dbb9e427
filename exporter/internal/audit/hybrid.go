package audit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const boundaryRows = "the rows on each side of the time boundary"

// An offlineHalf is read once by an audit, and by a Follower each time that it looks at the time boundary.
type offlineHalf struct {
	pinot.OfflineHalf
	isRead bool
}

func (a *auditor) readOfflineHalf(ctx context.Context) pinot.OfflineHalf {
	if !a.offline.isRead {
		half, err := a.Pinot.OfflineHalf(ctx, a.Table)
		if err != nil {
			a.goOnWithout("the config of the table's offline half", err)
		}
		*a.offline = offlineHalf{OfflineHalf: half, isRead: err == nil}
	}
	return a.offline.OfflineHalf
}

// findHiddenRows counts twice, as a replica may be behind, or a move half done.
func (a *auditor) findHiddenRows(ctx context.Context) []account.Finding {
	half := a.readOfflineHalf(ctx)
	if !half.Exists {
		return nil
	}
	a.progress.show("Comparing the real-time rows with the offline table")
	column := a.timeColumn(ctx)
	if column.Unit == 0 {
		return []account.Finding{{Kind: account.MaybeHidden, Places: 1, Evidence: "the time column is not a number, so the two tables were not compared"}}
	}
	var since time.Time
	if a.Since > 0 {
		since = time.Now().Add(-a.Since)
	}
	hidden, err := a.Pinot.HiddenRows(ctx, a.Table, column, since)
	if err == nil && hidden.Rows > 0 {
		sleep.For(ctx, betweenSightings)
		hidden, err = a.Pinot.HiddenRows(ctx, a.Table, column, since)
	}
	if err != nil {
		a.goOnWithout(boundaryRows, err)
	}
	if hidden.Rows == 0 {
		return nil
	}
	finding := account.Finding{Kind: account.RowsHidden, Places: 1}
	finding.Evidence = fmt.Sprintf("a query for %s finds %d fewer rows than one for %[1]s_REALTIME, among the events from %[3]s to %[4]s",
		a.Table, hidden.Rows, hidden.From.Format(time.RFC3339), hidden.To.Format(time.RFC3339))
	if !half.GetsEveryRow {
		finding.Kind = account.MaybeHidden
		finding.Evidence += ". A rollup or a batch job may explain that"
	}
	return []account.Finding{finding}
}

// roundsPerBoundary makes ten minutes with the default polls.
const roundsPerBoundary = 3

// A boundaryWatch keeps what a Follower has found behind a table's time boundary.
type boundaryWatch struct {
	roundsLeft int
	findings   []account.Finding
	// settled is the overlap for which the findings hold. It is zero until two comparisons in a row have agreed.
	settled pinot.Overlap
}

// watchBoundary tries again in the next round if a read fails.
func (r *round) watchBoundary(ctx context.Context) {
	r.boundary.roundsLeft--
	if r.boundary.roundsLeft > 0 {
		return
	}
	known := len(r.failures)
	r.offlineHalf = offlineHalf{}
	overlap := r.readOverlap(ctx)
	isSettled := overlap != pinot.Overlap{} && overlap == r.boundary.settled
	findings := r.boundary.findings
	if !isSettled && len(r.failures) == known {
		findings = r.findHiddenRows(ctx)
	}
	if len(r.failures) > known {
		return
	}
	before := r.boundary.findings
	r.boundary = boundaryWatch{roundsLeft: roundsPerBoundary, findings: findings}
	if slices.EqualFunc(findings, before, func(a, b account.Finding) bool { return a.Kind == b.Kind }) {
		r.boundary.settled = overlap
	}
}

func (a *auditor) readOverlap(ctx context.Context) pinot.Overlap {
	if !a.readOfflineHalf(ctx).Exists || a.timeColumn(ctx).Unit == 0 {
		return pinot.Overlap{}
	}
	overlap, err := a.Pinot.Overlap(ctx, a.Table, a.timeColumn(ctx))
	if err != nil {
		a.goOnWithout(boundaryRows, err)
	}
	return overlap
}
