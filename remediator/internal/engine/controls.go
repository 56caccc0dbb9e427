package engine

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/suggest"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// Ack restores a table's budget, forgets its cooldown and where it stuck, and ends a stop for lost rows. It returns how many attempts it forgot.
func (e *Engine) Ack(table string) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	attempts := e.brakes.Attempts[table]
	shortfall, stopped := e.brakes.Shortfalls[table]
	known := e.tablesWithIncidents()
	if len(attempts) == 0 && !stopped && !slices.Contains(known, table) {
		return 0, fmt.Errorf("an incident of table %q was %w%s", table, ErrNotFound, suggest.DidYouMean(table, known))
	}
	delete(e.brakes.Attempts, table)
	delete(e.brakes.Shortfalls, table)
	e.brakesChanged = true
	if w := e.workers[table]; w != nil {
		w.incident.Add(time.Now(), journal.NoteEvent, "A person acknowledged the table, which restores its budget and ends any stop for lost rows.")
		w.forgetAnswer()
		e.markChanged(w.incident)
	}
	if err := e.saveNow(); err != nil {
		e.brakes.Attempts[table] = attempts
		if stopped {
			e.brakes.Shortfalls[table] = shortfall
		}
		e.brakesChanged = true
		return 0, err
	}
	level.Info(e.world.Logger).Log("msg", "Acknowledged", "table", table)
	return len(attempts), nil
}

func (e *Engine) tablesWithIncidents() []string {
	var tables []string
	for _, incident := range e.incidents {
		tables = append(tables, incident.Table)
	}
	slices.Sort(tables)
	return slices.Compact(tables)
}

// SetHold stops all repairs from their next action on, or with nil allows them again.
// If it fails, the safer of the two states is in force until the remediator restarts.
func (e *Engine) SetHold(hold *policy.Hold) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	before := e.brakes.Hold
	e.brakes.Hold = hold
	e.brakesChanged = true
	err := e.saveNow()
	if err != nil && e.brakes.Hold == nil {
		e.brakes.Hold = before
		e.brakesChanged = true
	}
	level.Info(e.world.Logger).Log("msg", "The hold was changed", "on_hold", e.brakes.Hold != nil)
	return err
}

// Status is the state of the gates and brakes.
type Status struct {
	Controllers     []string     `json:"controllers"`
	Live            bool         `json:"live"`
	Hold            *policy.Hold `json:"hold,omitempty"`
	StormUntil      time.Time    `json:"storm_until,omitzero"`
	Repairing       int          `json:"repairing"`
	JournalWritable bool         `json:"journal_writable"`
	// Shortfalls has the tables that are stopped because a repair lost rows.
	Shortfalls map[string]policy.Shortfall `json:"shortfalls,omitempty"`
}

// Status returns the state of the gates and brakes.
func (e *Engine) Status() Status {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := Status{
		Controllers:     e.Controllers,
		Live:            e.Live(),
		Hold:            e.brakes.Hold,
		JournalWritable: e.writeFailure == nil,
		Shortfalls:      maps.Clone(e.brakes.Shortfalls),
	}
	for _, w := range e.workers {
		if w.phase == repairing {
			s.Repairing++
		}
	}
	if until := e.brakes.Storm.Until; time.Now().Before(until) {
		s.StormUntil = until
	}
	return s
}

// CopyObjection says why no gap may be copied now, whatever its table.
func (e *Engine) CopyObjection() string {
	switch status := e.Status(); {
	case !status.Live:
		return "The remediator is in dry run."
	case status.Hold != nil:
		return "Repairs are on hold."
	}
	return ""
}
