package planner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/batch"
	"github.com/pinot-guard/pinot-guard/remediator/internal/inspect"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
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
func (p *Planner) PlanAll(ctx context.Context) (FleetPlan, error) {
	names, err := p.listing.Refresh(ctx, p.env.Client())
	if err != nil && len(names) == 0 {
		return FleetPlan{}, fmt.Errorf("list the tables: %w", err)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !p.env.Includes(name) })
	fleet := FleetPlan{Watched: len(names), Tables: []TablePlan{}, Widest: batch.Widest(p.env.Settings()), Live: p.env.Live()}
	if err != nil {
		fleet.Incomplete = "Some tables could not be listed: " + err.Error()
	}
	plans := make([]*TablePlan, len(names))
	watching, ctx := errgroup.WithContext(ctx)
	watching.SetLimit(inspect.ConcurrentWatches)
	for i, name := range names {
		watching.Go(func() (err error) {
			plans[i], err = p.planIfStalled(ctx, name)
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
	switch {
	case a.failedBefore == b.failedBefore:
		return policy.WorstFirst(a.severity, b.severity)
	case a.failedBefore:
		return 1
	}
	return -1
}

// planIfStalled returns nil for a table that needs nothing.
func (p *Planner) planIfStalled(ctx context.Context, table string) (*TablePlan, error) {
	var plan TablePlan
	began := time.Now()
	if open, isOpen := p.engine.OpenIncident(table); isOpen && open.Symptom() == policy.Stall {
		plan.Incident = open.ID
		plan.failedBefore = open.StandingFailure() != nil
		began = open.Began
	}
	if plan.Incident == 0 && !p.mayBeStalled(ctx, table) {
		return nil, ctx.Err()
	}
	look, err := p.inspector.ObserveNamed(ctx, table, policy.Stall)
	switch {
	case errors.Is(err, status.ErrNotFound): // it has been deleted since it was listed
		return nil, nil
	case err != nil:
		return nil, err
	}
	plan.Plan = p.planOn(ctx, look, policy.Request{OneOfMany: true}, policy.Stall)
	plan.severity = policy.SeverityOf(look, began)
	if len(plan.Actions) == 0 && plan.Refusal == "" {
		return nil, ctx.Err()
	}
	return &plan, ctx.Err()
}

// mayBeStalled spares a table that is well or paused the whole window.
func (p *Planner) mayBeStalled(ctx context.Context, table string) bool {
	look := p.inspector.Glance(ctx, table)
	return look != nil && policy.BearsOutStall(look)
}
