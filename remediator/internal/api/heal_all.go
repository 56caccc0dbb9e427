package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/pinot-guard/pinot-guard/remediator/internal/batch"
	"github.com/pinot-guard/pinot-guard/remediator/internal/planner"
	"github.com/pinot-guard/pinot-guard/remediator/internal/service"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

type healAllRequest struct {
	controlRequest
	Confirmed []batch.Confirmation `json:"confirmed"`
}

func (r *healAllRequest) tidy() error {
	if len(r.Confirmed) == 0 {
		return fmt.Errorf("%w: confirmed must hold the tables and actions that /plan/all gave", errBadRequest)
	}
	seen := map[string]bool{}
	for i := range r.Confirmed {
		c := &r.Confirmed[i]
		if err := tidyTable(&c.Table); err != nil {
			return err
		}
		if seen[c.Table] || len(c.Actions) == 0 {
			return fmt.Errorf("%w: confirmed must have %s once, with its actions", errBadRequest, c.Table)
		}
		seen[c.Table] = true
	}
	return nil
}

func registerHealAll(handle func(pattern string, h http.Handler), s *service.Service) {
	handle("POST "+root+"/plan/all", withBody(func(ctx context.Context, _ struct{}) (planner.FleetPlan, error) { return s.Planner.PlanAll(ctx) }))
	handle("POST "+root+"/heal/all", withBody(func(ctx context.Context, r healAllRequest) (status.Batch, error) {
		if err := r.tidy(); err != nil {
			return status.Batch{}, err
		}
		return s.Batches.HealAll(ctx, r.Confirmed, r.name())
	}))
	handle("GET "+root+"/heal/all", answer(func(r *http.Request) (status.Batch, error) { return s.Batches.LastBatch(r.Context()) }))
}

// PlanAll is Planner.PlanAll.
func (c Client) PlanAll(ctx context.Context) (planner.FleetPlan, error) {
	return call[planner.FleetPlan](ctx, c, http.MethodPost, "/plan/all", nil)
}

// HealAll is Runner.HealAll.
func (c Client) HealAll(ctx context.Context, confirmed []batch.Confirmation, by string) (status.Batch, error) {
	return call[status.Batch](ctx, c, http.MethodPost, "/heal/all", healAllRequest{controlRequest{by}, confirmed})
}

// LastBatch is Runner.LastBatch.
func (c Client) LastBatch(ctx context.Context) (status.Batch, error) {
	return call[status.Batch](ctx, c, http.MethodGet, "/heal/all", nil)
}
