package audit

import (
	"context"
	"fmt"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// An offlineHalf is read at most once for each read of a table's history.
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
		a.goOnWithout("the rows on each side of the time boundary", err)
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
