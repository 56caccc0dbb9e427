package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/suggest"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// Errors of a person's request.
var (
	ErrNotFound = errors.New("not found")
	ErrBusy     = errors.New("the remediator is at work on this table; try again when it has finished")
)

// A Plan is what heal would do.
type Plan struct {
	Table     string          `json:"table"`
	Status    health.Status   `json:"status"`
	Diagnosis []string        `json:"diagnosis,omitempty"`
	Actions   []policy.Action `json:"actions,omitempty"`
	Calls     []string        `json:"calls,omitempty"`
	policy.Objection
	Live bool `json:"live"`
}

// Observe watches a table that a person has named, for the window.
func (e *Engine) Observe(ctx context.Context, table string) (*observe.Look, error) {
	look := e.observe(ctx, e.newWatch(table))
	if look == nil {
		return nil, ctx.Err()
	}
	if look.Gone {
		return nil, e.NoSuchTable(ctx, table)
	}
	return look, nil
}

// NoSuchTable returns the error for a table that Pinot does not have, with the names that are close.
func (e *Engine) NoSuchTable(ctx context.Context, table string) error {
	tables, _ := e.client().Tables(ctx) // only for the suggestion
	return fmt.Errorf("real-time table %q %w%s", table, ErrNotFound, suggest.DidYouMean(table, tables))
}

// Plan watches a table for the window, and says what a person's request would lead to. It changes nothing.
func (e *Engine) Plan(ctx context.Context, table string, request policy.Request) (Plan, error) {
	look, err := e.Observe(ctx, table)
	if err != nil {
		return Plan{}, err
	}
	wanted := func(p health.Partition) bool { return request.Partition == nil || p.ID == *request.Partition }
	if partitions := look.Verdict.Partitions; len(partitions) > 0 && !slices.ContainsFunc(partitions, wanted) {
		return Plan{}, fmt.Errorf("partition %d %w: those of %s go from %d to %d", *request.Partition, ErrNotFound, table, partitions[0].ID, partitions[len(partitions)-1].ID)
	}
	plan := Plan{Table: table, Status: look.Verdict.Status, Diagnosis: diagnosis(look.Verdict), Objection: excluded, Live: e.Live()}
	if e.world.Includes(table) {
		c := e.newCase(ctx, table, look, &request, request.Remedy == config.Skip)
		if lines := lagDiagnosis(look); c.Freshness && len(lines) > 0 && plan.Status == health.Healthy {
			plan.Status, plan.Diagnosis = health.CriticalLag, lines
		}
		plan.Actions, plan.Objection = policy.Plan(c)
		plan.Calls = e.calls(table, plan.Actions)
	}
	return plan, nil
}

// Heal starts the confirmed actions of a plan, and returns the incident that shows their progress.
// The table is looked at again first, and every guard applies again.
func (e *Engine) Heal(_ context.Context, table string, request policy.Request) (journal.Incident, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ctx.Err() != nil {
		return journal.Incident{}, ErrStopping
	}
	if w := e.workers[table]; w != nil && w.busy {
		return journal.Incident{}, ErrBusy
	}
	incident := e.openIncident(table, time.Now())
	before := *incident
	incident.Outcome, incident.Objection, incident.Freshness = journal.Observing, policy.Objection{}, request.Remedy == config.Skip
	wish := "a repair"
	if incident.Freshness {
		wish = "a skip"
	}
	incident.Add(time.Now(), journal.AlertEvent, "A person asked for "+wish+".")
	e.touch(incident)
	if err := e.save(); err != nil {
		if *incident = before; e.workers[table] == nil {
			e.forget(incident)
		}
		return journal.Incident{}, err
	}
	e.hire(incident).assign(&request)
	return *incident, nil
}

// Ack restores a table's budget, and forgets its cooldown and where it stuck. It returns how many attempts it forgot.
func (e *Engine) Ack(table string) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var known []string
	for _, incident := range e.incidents {
		known = append(known, incident.Table)
	}
	attempts := e.brakes.Attempts[table]
	if slices.Sort(known); len(attempts) == 0 && !slices.Contains(known, table) {
		return 0, fmt.Errorf("an incident of table %q was %w%s", table, ErrNotFound, suggest.DidYouMean(table, slices.Compact(known)))
	}
	delete(e.brakes.Attempts, table)
	e.brakesChanged = true
	if w := e.workers[table]; w != nil {
		w.incident.Add(time.Now(), journal.NoteEvent, "A person acknowledged the table, which restores its budget.")
		e.touch(w.incident)
	}
	if err := e.save(); err != nil {
		e.brakes.Attempts[table] = attempts
		return 0, err
	}
	level.Info(e.world.Logger).Log("msg", "Acknowledged", "table", table)
	return len(attempts), nil
}

// SetHold stops all repairs from their next action on, or with nil allows them again.
// If it fails, the safer of the two states is in force until the remediator restarts.
func (e *Engine) SetHold(hold *policy.Hold) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	before := e.brakes.Hold
	e.brakes.Hold, e.brakesChanged = hold, true
	err := e.save()
	if err != nil && hold == nil {
		e.brakes.Hold = before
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
}

// Status returns the state of the gates and brakes.
func (e *Engine) Status() Status {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := Status{Controllers: e.Controllers, Live: e.Live(), Hold: e.brakes.Hold, Repairing: e.fleet(nil).Repairing, JournalWritable: e.writeFailure == nil}
	if until := e.brakes.Storm.Until; time.Now().Before(until) {
		s.StormUntil = until
	}
	return s
}

// Incidents returns a table's incidents, or with "" those of all, newest first.
func (e *Engine) Incidents(table string) []journal.Incident {
	e.mu.Lock()
	defer e.mu.Unlock()
	incidents := []journal.Incident{}
	for _, incident := range slices.Backward(e.incidents) {
		if table == "" || incident.Table == table {
			incidents = append(incidents, *incident)
		}
	}
	return incidents
}

// Incident returns one incident.
func (e *Engine) Incident(_ context.Context, id uint64) (journal.Incident, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if i := slices.IndexFunc(e.incidents, func(i *journal.Incident) bool { return i.ID == id }); i >= 0 {
		return *e.incidents[i], nil
	}
	return journal.Incident{}, fmt.Errorf("incident %d %w; old ones are dropped", id, ErrNotFound)
}
