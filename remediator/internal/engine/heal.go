package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/suggest"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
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
	Warnings  []string        `json:"warnings,omitempty"`
	policy.Objection
	// Live is false if the gates or the config keep the table in dry run.
	Live bool `json:"live"`
}

// Observe watches a table that a person has named, for the whole window.
func (e *Engine) Observe(ctx context.Context, table string) (*facts.Look, error) {
	return e.observeNamed(ctx, table, policy.Lag)
}

func (e *Engine) observeNamed(ctx context.Context, table string, symptom policy.Symptom) (*facts.Look, error) {
	look := e.observe(ctx, e.looks, e.newWatch(table), symptom)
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

// Plan watches a table, and says what a person's request would lead to. It changes nothing.
func (e *Engine) Plan(ctx context.Context, table string, request policy.Request) (Plan, error) {
	request.Asked = time.Now()
	symptom := policy.SymptomOf(request.Remedy)
	look, err := e.observeNamed(ctx, table, symptom)
	if err != nil {
		return Plan{}, err
	}
	if err := checkPartition(table, look.Verdict.Partitions, request); err != nil {
		return Plan{}, err
	}
	return e.planOn(ctx, table, look, request), nil
}

func (e *Engine) planOn(ctx context.Context, table string, look *facts.Look, request policy.Request) Plan {
	symptom := policy.SymptomOf(request.Remedy)
	cause, lines := diagnose(look, symptom)
	plan := Plan{Table: table, Status: look.Verdict.Status, Diagnosis: lines, Live: e.IsLive(table)}
	if cause == health.Lagging && plan.Status == health.Healthy {
		plan.Status = health.CriticalLag
	}
	if !e.world.Includes(table) {
		plan.Objection = excluded
		return plan
	}
	c := e.newCase(ctx, e.looks, table, look, symptom, &request)
	e.surveyForPlan(ctx, table, &c)
	plan.Actions, plan.Objection = policy.Plan(c)
	plan.Warnings = policy.Warnings(c, plan.Actions)
	plan.Calls = e.calls(table, plan.Actions, c.Surveys)
	return plan
}

func checkPartition(table string, partitions []health.Partition, request policy.Request) error {
	if request.Partition == nil || len(partitions) == 0 {
		return nil
	}
	wanted := *request.Partition
	if slices.ContainsFunc(partitions, func(p health.Partition) bool { return p.ID == wanted }) {
		return nil
	}
	return fmt.Errorf("partition %d %w: those of %s go from %d to %d", wanted, ErrNotFound, table, partitions[0].ID, partitions[len(partitions)-1].ID)
}

// Heal starts the confirmed actions of a plan, and returns the incident that shows their progress.
// The table is looked at again first, and every guard applies again.
func (e *Engine) Heal(_ context.Context, table string, request policy.Request) (journal.Incident, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	request.Asked = time.Now()
	asked := cmp.Or(request.By, "A person") + " asked for " + policy.SymptomOf(request.Remedy).Wording().Remedy
	if slices.ContainsFunc(e.brakes.Holds, func(h policy.Hold) bool { return request.Waives(h) && h.Tables.Match(table) }) {
		asked += ", despite their own hold"
	}
	w, err := e.startHeal(table, request, asked+".")
	if err != nil {
		return journal.Incident{}, err
	}
	return *w.incident, nil
}

// startHeal takes the line for the timeline. The caller holds the lock, which is released meanwhile.
func (e *Engine) startHeal(table string, request policy.Request, asked string) (*worker, error) {
	existing := e.workers[table]
	switch {
	case e.ctx.Err() != nil:
		return nil, ErrStopping
	case existing != nil && existing.busy():
		return nil, ErrBusy
	}
	now := time.Now()
	w := e.workerFor(table, now)
	before := *w.incident
	w.startRequest(&request)
	w.forgetAnswer()
	w.inStorm = false
	w.incident.SetSymptom(policy.SymptomOf(request.Remedy))
	w.incident.Add(now, journal.AlertEvent, asked)
	e.markChanged(w.incident)
	if err := e.saveNow(); err != nil {
		w.withdrawRequest(before)
		e.markChanged(w.incident)
		if existing == nil {
			w.discard()
		}
		return nil, err
	}
	w.jobs <- func() { w.attempt(&request) }
	return w, nil
}
