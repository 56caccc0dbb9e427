package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
)

// A FleetPlan is what heal --all would do.
type FleetPlan struct {
	// Watched counts the tables that were looked at. Tables has those that need a repair, or may, in the order of their turns.
	Watched int         `json:"watched"`
	Tables  []TablePlan `json:"tables"`
	// Incomplete says why some tables may be missing.
	Incomplete string `json:"incomplete,omitempty"`
	// Widest is the most repairs that would run at once.
	Widest int  `json:"widest"`
	Live   bool `json:"live"`
}

// A TablePlan is one table's part of a FleetPlan.
type TablePlan struct {
	Plan
	// Incident is the table's open one, if it has one.
	Incident uint64 `json:"incident,omitempty"`

	severity     policy.Severity
	failedBefore bool
}

// KeepsInDryRun reports whether the gates are open, and only the config keeps a table from its repair.
func (f FleetPlan) KeepsInDryRun(t TablePlan) bool { return f.Live && !t.Live }

// PlanAll watches every table, whether or not an alert has named it, and plans the repair of each that is stalled. It changes nothing.
func (e *Engine) PlanAll(ctx context.Context) (FleetPlan, error) {
	names, err := e.listTables(ctx, e.client())
	if err != nil && len(names) == 0 {
		return FleetPlan{}, fmt.Errorf("list the tables: %w", err)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !e.world.Includes(name) })
	fleet := FleetPlan{Watched: len(names), Tables: []TablePlan{}, Widest: e.widestBatch(), Live: e.Live()}
	if err != nil {
		fleet.Incomplete = "Some tables could not be listed: " + err.Error()
	}
	plans := make([]*TablePlan, len(names))
	watching, ctx := errgroup.WithContext(ctx)
	watching.SetLimit(concurrentWatches)
	for i, name := range names {
		watching.Go(func() (err error) {
			plans[i], err = e.planIfStalled(ctx, name)
			return err
		})
	}
	if err := watching.Wait(); err != nil {
		return FleetPlan{}, err
	}
	for _, plan := range plans {
		if plan != nil {
			fleet.Tables = append(fleet.Tables, *plan)
		}
	}
	slices.SortStableFunc(fleet.Tables, inOrderOfTurns)
	return fleet, nil
}

// A table whose repair has failed goes last, so that it does not stop every later run before the others have had their turn.
func inOrderOfTurns(a, b TablePlan) int {
	return cmp.Or(cmp.Compare(number(a.failedBefore), number(b.failedBefore)), policy.WorstFirst(a.severity, b.severity))
}

func (e *Engine) widestBatch() int {
	settings := e.world.Settings()
	return max(settings.MaxConcurrent, settings.MaxConcurrentAfterStorm)
}

// planIfStalled returns nil for a table that needs nothing.
func (e *Engine) planIfStalled(ctx context.Context, table string) (*TablePlan, error) {
	var plan TablePlan
	began := time.Now()
	e.mu.Lock()
	if w := e.workers[table]; w != nil && w.incident.Symptom() == policy.Stall {
		plan.Incident = w.incident.ID
		plan.failedBefore = w.incident.StandingFailure() != nil
		began = w.incident.Began
	}
	e.mu.Unlock()
	if plan.Incident == 0 && !e.mayBeStalled(ctx, table) {
		return nil, ctx.Err()
	}
	look, err := e.observeNamed(ctx, table, policy.Stall)
	switch {
	case errors.Is(err, ErrNotFound): // it has been deleted since it was listed
		return nil, nil
	case err != nil:
		return nil, err
	}
	plan.Plan = e.planOn(ctx, table, look, policy.Request{OneOfMany: true})
	plan.severity = policy.SeverityOf(look, began)
	if len(plan.Actions) == 0 && plan.Refusal == "" {
		return nil, ctx.Err()
	}
	return &plan, ctx.Err()
}

// mayBeStalled takes two looks, which spares a table that is well or paused the whole window.
func (e *Engine) mayBeStalled(ctx context.Context, table string) bool {
	watch := e.newWatch(table)
	if lookInTurn(ctx, e.looks, watch) == nil || !sleep.For(ctx, e.Window/looksPerWindow) {
		return false
	}
	look := lookInTurn(ctx, e.looks, watch)
	return look != nil && policy.BearsOutStall(look)
}
