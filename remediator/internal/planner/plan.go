// Package planner says what would be done: by heal, by heal --all, and if a table had a fault.
package planner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/control"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/inspect"
	"github.com/pinot-guard/pinot-guard/remediator/internal/listing"
	"github.com/pinot-guard/pinot-guard/remediator/internal/repair"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/remediator/internal/survey"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// A Planner changes nothing.
type Planner struct {
	env       *env.Env
	inspector *inspect.Inspector
	surveyor  *survey.Surveyor
	listing   *listing.Listing
	engine    *engine.Engine
	controls  *control.Controls
}

// New returns a planner that goes by an engine's brakes.
func New(parts engine.Parts, e *engine.Engine, controls *control.Controls) *Planner {
	return &Planner{env: parts.Env, inspector: parts.Inspector, surveyor: parts.Surveyor, listing: parts.Listing, engine: e, controls: controls}
}

// A Plan is what heal would do.
type Plan struct {
	Table     string          `json:"table"`
	Status    health.Status   `json:"status"`
	Diagnosis []string        `json:"diagnosis,omitempty"`
	Actions   []policy.Action `json:"actions,omitempty"`
	Calls     []string        `json:"calls,omitempty"`
	Warnings  []string        `json:"warnings,omitempty"`
	policy.Objection
	// Copies means that the plan is about the copies of finished segments.
	Copies bool `json:"copies,omitempty"`
	// Live is false if the gates or the config keep the table in dry run.
	Live bool `json:"live"`
}

// Plan watches a table, and says what a person's request would lead to. It changes nothing.
func (p *Planner) Plan(ctx context.Context, table string, request policy.Request) (Plan, error) {
	request.Asked = time.Now()
	look, err := p.inspector.ObserveNamed(ctx, table, request.Symptom())
	if err != nil {
		return Plan{}, err
	}
	if err := checkPartition(table, look.Verdict.Partitions, request); err != nil {
		return Plan{}, err
	}
	plan := p.planOn(ctx, look, request, request.Symptom())
	namesNothing := request.Remedy == "" && request.Partition == nil
	if namesNothing && len(plan.Actions) == 0 && plan.Refusal == "" && plan.Status != health.DroppingRecords {
		plan = p.planOn(ctx, p.inspector.WithCopies(ctx, inspect.InTurn, look), request, policy.Copies)
	}
	return plan, nil
}

func (p *Planner) planOn(ctx context.Context, look *facts.Look, request policy.Request, symptom policy.Symptom) Plan {
	table := look.Table
	cause, lines := inspect.Diagnose(look, symptom)
	plan := Plan{Table: table, Status: look.Verdict.Status, Diagnosis: lines, Live: p.env.IsLive(table)}
	plan.Copies = symptom == policy.Copies
	if cause == health.Lagging && plan.Status == health.Healthy {
		plan.Status = health.CriticalLag
	}
	if !p.env.Includes(table) {
		plan.Objection = status.Excluded
		return plan
	}
	c := p.inspector.Complete(ctx, inspect.InTurn, p.engine.NewCase(look, symptom, &request))
	c = p.surveyor.ForPlan(ctx, p.engine.WithBrakes(c))
	plan.Actions, plan.Objection = policy.Plan(c)
	plan.Warnings = policy.Warnings(c, plan.Actions)
	plan.Calls = repair.Calls(p.env.Options, table, plan.Actions, c.Surveys)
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
	return fmt.Errorf("partition %d %w: those of %s go from %d to %d", wanted, status.ErrNotFound, table, partitions[0].ID, partitions[len(partitions)-1].ID)
}
