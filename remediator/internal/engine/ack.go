package engine

import (
	"fmt"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/suggest"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// An Ack is the answer to an acknowledgement.
type Ack struct {
	Table             string   `json:"table"`
	AttemptsForgotten int      `json:"attempts_forgotten"`
	Next              []string `json:"next"`
}

// Ack restores a table's budget, forgets its cooldown and where it stuck, and ends a stop for lost rows.
// It does the same for the restarts that were made for the table.
func (e *Engine) Ack(table, by string) (Ack, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	before := e.brakes.Clone()
	attempts := before.Attempts[table]
	_, stopped := before.Shortfalls[table]
	stopsRestarts := before.RestartsStopped != nil && before.RestartsStopped.Table == table
	known := e.tablesWithIncidents()
	if len(attempts) == 0 && !stopped && !stopsRestarts && !slices.Contains(known, table) {
		return Ack{}, fmt.Errorf("an incident of table %q was %w%s", table, ErrNotFound, suggest.DidYouMean(table, known))
	}
	delete(e.brakes.Attempts, table)
	delete(e.brakes.Shortfalls, table)
	done := table + " was acknowledged" + byWhom(by) + ", which restores its budget and ends any stop for lost rows."
	e.brakes.Restarts = slices.DeleteFunc(slices.Clone(before.Restarts), func(r policy.PastRestart) bool { return r.Table == table })
	if stopsRestarts {
		e.brakes.RestartsStopped = nil
		done += " Servers may be restarted again."
	}
	receipt, err := e.record(journal.AckControl, by, done, func(s Status) []string { return e.outlook(s, config.OneTable(table)) })
	if err != nil {
		e.brakes.Attempts[table] = attempts
		if stopped {
			e.brakes.Shortfalls[table] = before.Shortfalls[table]
		}
		e.brakes.Restarts = before.Restarts
		e.brakes.RestartsStopped = before.RestartsStopped
		return Ack{}, err
	}
	if w := e.workers[table]; w != nil {
		w.note(done)
		w.forgetAnswer()
	}
	return Ack{Table: table, AttemptsForgotten: len(attempts), Next: receipt.Next}, nil
}

func (e *Engine) tablesWithIncidents() []string {
	var tables []string
	for _, incident := range e.incidents {
		tables = append(tables, incident.Table)
	}
	slices.Sort(tables)
	return slices.Compact(tables)
}
