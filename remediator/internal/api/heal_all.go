package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
)

type healAllRequest struct {
	controlRequest
	Confirmed []engine.Confirmation `json:"confirmed"`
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

func registerHealAll(handle func(pattern string, h http.Handler), e *engine.Engine) {
	handle("POST "+root+"/plan/all", withBody(func(ctx context.Context, _ struct{}) (engine.FleetPlan, error) { return e.PlanAll(ctx) }))
	handle("POST "+root+"/heal/all", withBody(func(ctx context.Context, r healAllRequest) (engine.Batch, error) {
		if err := r.tidy(); err != nil {
			return engine.Batch{}, err
		}
		return e.HealAll(ctx, r.Confirmed, r.name())
	}))
	handle("GET "+root+"/heal/all", answer(func(r *http.Request) (engine.Batch, error) { return e.LastBatch(r.Context()) }))
}

// PlanAll is Engine.PlanAll.
func (c Client) PlanAll(ctx context.Context) (engine.FleetPlan, error) {
	return call[engine.FleetPlan](ctx, c, http.MethodPost, "/plan/all", nil)
}

// HealAll is Engine.HealAll.
func (c Client) HealAll(ctx context.Context, confirmed []engine.Confirmation, by string) (engine.Batch, error) {
	return call[engine.Batch](ctx, c, http.MethodPost, "/heal/all", healAllRequest{controlRequest{by}, confirmed})
}

// LastBatch is Engine.LastBatch.
func (c Client) LastBatch(ctx context.Context) (engine.Batch, error) {
	return call[engine.Batch](ctx, c, http.MethodGet, "/heal/all", nil)
}
