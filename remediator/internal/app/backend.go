package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/api"
	"github.com/pinot-guard/pinot-guard/remediator/internal/backfill"
	"github.com/pinot-guard/pinot-guard/remediator/internal/batch"
	"github.com/pinot-guard/pinot-guard/remediator/internal/clearance"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/planner"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/remediator/internal/webhook"
)

type plans interface {
	Plan(context.Context, string, policy.Request) (planner.Plan, error)
	PlanAll(context.Context) (planner.FleetPlan, error)
}

type healer interface {
	Heal(context.Context, string, policy.Request) (journal.Incident, error)
	Incident(context.Context, uint64) (journal.Incident, error)
}

type batches interface {
	HealAll(context.Context, []batch.Confirmation, string) (status.Batch, error)
	LastBatch(context.Context) (status.Batch, error)
}

// A backend is the running service, or one of our own.
type backend struct {
	plans
	healer
	batches
	Setup   func(context.Context, backfill.SetupRequest) (backfill.SetupPlan, error)
	Status  func(context.Context) (status.Status, error)
	Explain api.Explainer
	Ask     func(context.Context, clearance.Question, string) (clearance.Reply, error)

	gatesAreOpen               bool
	gatesClosed, ifInterrupted string
}

func (p *program) withBackend(ctx context.Context, use func(backend) error) error {
	if err := webhook.CheckTable(p.table); err != nil && !p.healing.all {
		return err
	}
	return p.withAnyBackend(ctx, use)
}

// withAnyBackend is for a command that names no table.
func (p *program) withAnyBackend(ctx context.Context, use func(backend) error) error {
	service, err := p.service()
	if err != nil {
		return err
	}
	status, err := service.Status(ctx)
	ours := p.Controllers()
	switch {
	case errors.Is(err, api.ErrNoService) && p.serviceURL == "" && len(ours) > 0:
		return p.alone(ctx, use)
	case errors.Is(err, api.ErrNoService) && p.serviceURL == "":
		return fmt.Errorf("%w. To work without a service, give the flags that the service runs with: --pinot.controller-url, --storage.path, --config.file and any table filters", err)
	case err != nil:
		return err
	// Going through it could repair the wrong cluster, and going round it could pass its hold.
	case len(ours) > 0 && !slices.ContainsFunc(ours, func(c string) bool { return slices.Contains(status.Controllers, c) }):
		return fmt.Errorf("the remediator at %s guards %s, not %s. Leave --pinot.controller-url out to use it, or name another with --remediator.url",
			service.URL, strings.Join(status.Controllers, ", "), strings.Join(ours, ", "))
	}
	return use(backend{
		plans:         service,
		healer:        service,
		batches:       service,
		Setup:         service.Setup,
		Status:        service.Status,
		Explain:       service.Explain,
		Ask:           service.Ask,
		gatesAreOpen:  status.Live,
		gatesClosed:   "The service is in dry run. Start it with --auto-remediate and --no-dry-run to let it change Pinot.",
		ifInterrupted: "the service goes on with what was confirmed, unless pinot-remediator hold stops it",
	})
}
