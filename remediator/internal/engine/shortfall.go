package engine

import (
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// stopTable stops the repairs of the table, until every row is back or a person acknowledges it.
func (w *worker) stopTable(shortfall policy.Shortfall) result {
	w.edit(func() {
		shortfall.Incident = w.incident.ID
		shortfall.Time = time.Now()
		w.brakes.Shortfalls[w.table] = shortfall
		w.brakesChanged = true
	})
	return result{outcome: journal.Failed, Objection: shortfall.Objection(w.table)}
}

// stopped reports whether the table is stopped for having lost rows. The caller holds the lock.
func (w *worker) stopped() bool {
	_, stopped := w.brakes.Shortfalls[w.table]
	return stopped
}

// endStopIfRowsAreBack takes no bare count for that, as new rows would make it up.
func (w *worker) endStopIfRowsAreBack(look *facts.Look) {
	w.mu.Lock()
	shortfall := w.brakes.Shortfalls[w.table]
	w.mu.Unlock()
	if shortfall.Baseline == nil {
		return
	}
	holdings := []policy.Baseline{*shortfall.Baseline}
	counted, err := w.countOnce(w.ctx, holdings, look)
	if err != nil || counted.shortfall != nil || counted.method == policy.ByCount || counted.lookAlike {
		return
	}
	w.edit(func() {
		delete(w.brakes.Shortfalls, w.table)
		w.brakesChanged = true
		w.forgetAnswer()
	})
	w.tell(journal.ProofEvent, "Every row is back, so repairs are no longer stopped: %s.", policy.RowsKept(holdings, counted.method, false))
}
