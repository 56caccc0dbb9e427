package app

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/remediator/internal/api"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/webhook"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

const progressEvery = 250 * time.Millisecond

var notRepaired = cli.Exit{Code: 2}

type healOptions struct {
	onePartition bool
	partition    int
	yes          bool
}

// A healer is the running service, or an engine of our own.
type healer interface {
	Plan(context.Context, string, policy.Request) (engine.Plan, error)
	Heal(context.Context, string, policy.Request) (journal.Incident, error)
	Incident(context.Context, uint64) (journal.Incident, error)
}

func (p *program) heal(ctx context.Context) error {
	if err := webhook.CheckTable(p.table); err != nil {
		return err
	}
	service, err := p.service()
	if err != nil {
		return err
	}
	status, err := service.Status(ctx)
	ours := p.Controllers()
	switch {
	case errors.Is(err, api.ErrNoService) && p.serviceURL == "" && len(ours) > 0:
		return p.healAlone(ctx)
	case errors.Is(err, api.ErrNoService) && p.serviceURL == "":
		return fmt.Errorf("%w. To heal without a service, give --pinot.controller-url", err)
	case err != nil:
		return err
	// Going through it could repair the wrong cluster, and going round it could pass its hold.
	case len(ours) > 0 && !slices.ContainsFunc(ours, func(c string) bool { return slices.Contains(status.Controllers, c) }):
		return fmt.Errorf("the remediator at %s guards %s, not %s. Leave --pinot.controller-url out to use it, or name another with --remediator.url",
			service.URL, strings.Join(status.Controllers, ", "), strings.Join(ours, ", "))
	}
	return p.healWith(ctx, service, "The service is in dry run. Start it with --auto-remediate and --no-dry-run to let it change Pinot.",
		"the service goes on with the repair")
}

func (p *program) healAlone(ctx context.Context) error {
	p.Quieten()
	runtime, err := p.Start(checkSlack)
	if err != nil {
		return err
	}
	defer runtime.Close()
	p.engine.Attended = true
	return p.withEngine(ctx, runtime, p.externalURL, func(e *engine.Engine) error {
		for _, incident := range e.Incidents("") {
			if incident.Step != nil {
				p.printf("First finishing the repair of %s that was left unfinished.\n", incident.Table)
				if _, err := p.follow(ctx, e, incident); err != nil {
					return err
				}
			}
		}
		return p.healWith(ctx, e, "This was a dry run. Add --auto-remediate and --no-dry-run to change Pinot.", "any pause of ours is lifted first")
	})
}

func (p *program) healWith(ctx context.Context, h healer, gatesClosed, ifInterrupted string) error {
	request := policy.Request{Remedy: p.remedy}
	if p.healing.onePartition {
		request.Partition = &p.healing.partition
	}
	p.printf("Watching %s...\n", p.table)
	plan, err := h.Plan(ctx, p.table, request)
	if err != nil {
		return err
	}
	p.printPlan(plan)
	switch {
	case plan.Refusal != "":
		return notRepaired
	case len(plan.Actions) == 0:
		return nil
	case !plan.Live:
		p.printf("\n%s\n", gatesClosed)
		return notRepaired
	case !p.healing.yes && !p.confirm(ctx):
		p.printf("Nothing was changed.\n")
		return notRepaired
	}
	request.Confirmed = plan.Actions
	incident, err := h.Heal(ctx, p.table, request)
	if err != nil {
		return err
	}
	p.printf("\nIncident %d. Looking once more, in case the table has changed.\n", incident.ID)
	if incident, err = p.follow(ctx, h, incident); ctx.Err() != nil {
		return errors.New("interrupted; " + ifInterrupted)
	} else if err == nil && incident.Outcome != journal.Healed {
		return notRepaired
	}
	return err
}

func (p *program) printPlan(plan engine.Plan) {
	p.printf("\n%s is %s.\n", plan.Table, plan.Status)
	for _, line := range plan.Diagnosis {
		p.printf("  %s\n", line)
	}
	switch {
	case plan.Refusal != "":
		p.printf("\nRefused (%s). %s\n", plan.Refusal, plan.Detail)
	case len(plan.Actions) == 0:
		p.printf("\nNothing needs healing. To restart a partition all the same, name it with --partition.\n")
	default:
		p.printf("\nPlan, each step proved before the next:\n")
		for i, action := range plan.Actions {
			p.printf("  %d. %s\n", i+1, action)
			if action.Remedy == config.FillPartition {
				p.printf("     It reads the partition from the oldest record in the stream. Any that Pinot holds in other segments will be there twice.\n")
			}
		}
		p.printf("Calls:\n  %s\n", strings.Join(plan.Calls, "\n  "))
	}
}

func (p *program) confirm(ctx context.Context) bool {
	p.printf("\nGo ahead? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(p.IO.In).ReadString('\n') // no answer is no
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}

// follow prints an incident's new events until the work on it ends.
func (p *program) follow(ctx context.Context, h healer, incident journal.Incident) (journal.Incident, error) {
	printed := incident.Timeline[len(incident.Timeline)-1].Seq
	for incident.Busy() {
		select {
		case <-ctx.Done():
			return incident, ctx.Err()
		case <-time.After(progressEvery):
		}
		var err error
		if incident, err = h.Incident(ctx, incident.ID); err != nil {
			return incident, err
		}
		for _, event := range incident.Timeline {
			if event.Seq > printed {
				p.printf("%s  %-8s  %s\n", event.Time.Local().Format(time.TimeOnly), event.Kind, event.Text)
				printed = event.Seq
			}
		}
	}
	return incident, nil
}
