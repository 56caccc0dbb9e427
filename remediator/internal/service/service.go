// Package service puts the remediator's parts together, and starts and ends their goroutines.
package service

import (
	"context"
	"sync"

	"github.com/pinot-guard/pinot-guard/remediator/internal/batch"
	"github.com/pinot-guard/pinot-guard/remediator/internal/clearance"
	"github.com/pinot-guard/pinot-guard/remediator/internal/control"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/inspect"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/listing"
	"github.com/pinot-guard/pinot-guard/remediator/internal/metrics"
	"github.com/pinot-guard/pinot-guard/remediator/internal/planner"
	"github.com/pinot-guard/pinot-guard/remediator/internal/store"
	"github.com/pinot-guard/pinot-guard/remediator/internal/survey"
	"github.com/pinot-guard/pinot-guard/remediator/internal/sweep"
)

// A Service is a remediator without its listener. Each part uses only those above it.
type Service struct {
	Parts      engine.Parts
	Engine     *engine.Engine
	Batches    *batch.Runner
	Controls   *control.Controls
	Planner    *planner.Planner
	Clearances *clearance.Desk

	ctx    context.Context
	chores sync.WaitGroup
}

func assemble(ctx context.Context, env *env.Env, writer *store.Writer) *Service {
	parts := engine.Parts{Env: env, Inspector: inspect.New(env), Counters: metrics.NewCounters()}
	parts.Surveyor = survey.New(env, parts.Inspector)
	parts.Listing = listing.New(env, parts.Counters.ExpectOnly)
	s := &Service{Parts: parts, Engine: engine.New(ctx, parts, writer), ctx: ctx}
	s.Batches = batch.NewRunner(ctx, env, s.Engine)
	s.Controls = control.New(parts, s.Engine, s.Batches)
	s.Planner = planner.New(parts, s.Engine, s.Controls)
	s.Clearances = clearance.NewDesk(ctx, env, parts.Surveyor, s.Engine.Fleet)
	return s
}

// ReadOnly returns a service with no journal and no work of its own. It is only for plans and forecasts.
func ReadOnly(ctx context.Context, env *env.Env) *Service {
	return assemble(ctx, env, store.NewWriter(nil, env.Logger, nil))
}

// Start sets about whatever a journal shows to be unfinished. The service runs until ctx ends.
func Start(ctx context.Context, env *env.Env, stored journal.State, writer *store.Writer) *Service {
	s := assemble(ctx, env, writer)
	s.Engine.Start(stored)
	s.Controls.ReconsiderStorm()
	s.chores.Go(func() { s.Controls.ExpireHolds(ctx) })
	s.chores.Go(func() { sweep.Sweep{Env: env, Listing: s.Parts.Listing, Adopt: s.Engine.Adopt}.Run(ctx) })
	if !env.Attended {
		guarded := func() []string { return s.Parts.Listing.Latest().Guarded }
		s.chores.Go(func() { s.Parts.Inspector.ReadShapesForever(ctx, guarded) })
		s.chores.Go(func() { s.Parts.Inspector.LearnStartupsForever(ctx) })
	}
	return s
}

// Wait returns when the service has stopped. It has then lifted its pauses, unless no controller would answer.
func (s *Service) Wait() {
	<-s.ctx.Done()
	s.chores.Wait()
	s.Clearances.Wait()
	s.Batches.Wait()
	s.Engine.Wait()
}
