package app

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/planner"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

const progressEvery = 250 * time.Millisecond

var notRepaired = cli.Exit{Code: 2}

type healOptions struct {
	all              bool
	onePartition     bool
	partition        int
	yes              bool
	acceptLoss       bool
	serversRestarted bool
	despiteHold      bool
}

func (p *program) heal(ctx context.Context) error {
	if p.healing.all {
		return p.withBackend(ctx, func(b backend) error { return p.healAllWith(ctx, b) })
	}
	return p.withBackend(ctx, func(b backend) error { return p.healWith(ctx, b) })
}

func (p *program) healWith(ctx context.Context, h backend) error {
	request := policy.Request{
		Remedy:           p.remedy,
		AcceptLoss:       p.healing.acceptLoss,
		ServersRestarted: p.healing.serversRestarted,
		DespiteHold:      p.healing.despiteHold,
		By:               p.person(),
	}
	if p.healing.onePartition {
		request.Partition = &p.healing.partition
	}
	p.out.printf("Watching %s...\n", p.table)
	plan, err := h.Plan(ctx, p.table, request)
	if err != nil {
		return err
	}
	p.printPlan(plan)
	switch {
	case plan.Refusal != "", len(plan.Actions) == 0 && plan.Status == health.DroppingRecords:
		return notRepaired
	case len(plan.Actions) == 0:
		return nil
	case !p.mayGoAhead(ctx, h, plan.Live):
		return notRepaired
	}
	request.Confirmed = plan.Actions
	incident, err := h.Heal(ctx, p.table, request)
	if err != nil {
		return err
	}
	p.out.printf("\nIncident %d. Looking once more, in case the table has changed.\n", incident.ID)
	if incident, err = p.follow(ctx, h, incident); ctx.Err() != nil {
		return errors.New("interrupted; " + h.ifInterrupted)
	} else if err == nil && incident.Outcome != journal.Healed && incident.Objection != policy.NoLongerStalled {
		return notRepaired
	}
	return err
}

// mayGoAhead asks the person, and says why if the answer is no.
func (p *program) mayGoAhead(ctx context.Context, b backend, isLive bool) bool {
	switch {
	case !isLive && b.gatesAreOpen:
		p.out.printf("\n%s\n", policy.KeptInDryRun(p.table))
	case !isLive:
		p.out.printf("\n%s\n", b.gatesClosed)
	case p.healing.yes || p.confirm(ctx):
		return true
	default:
		p.out.printf("Nothing was changed.\n")
	}
	return false
}

func (p *program) printPlan(plan planner.Plan) {
	p.out.printf("\n%s\n", headlineOf(plan))
	for _, line := range plan.Diagnosis {
		p.out.printf("  %s\n", line)
	}
	switch {
	case plan.Refusal != "":
		p.out.printf("\nRefused (%s). %s\n", plan.Refusal, plan.Detail)
	case len(plan.Actions) == 0 && p.remedy == config.Skip:
		p.out.printf("\nNo partition is far enough behind for a skip to gain anything.\n")
	case len(plan.Actions) == 0 && plan.Status == health.DroppingRecords:
		p.out.printf("\nNothing is stalled, but records become no rows. Correct the table's config, and then run %s.\n", command.Recover(plan.Table))
	case len(plan.Actions) == 0:
		p.out.printf("\nNothing needs healing. That says nothing of missing records, which the exporter looks for. " +
			"To restart a partition all the same, name it with --partition.\n")
	default:
		p.out.printf("\nPlan, each step proved before the next:\n")
		for i, action := range plan.Actions {
			p.out.printf("  %d. %s\n", i+1, action)
		}
		p.out.printf("Calls:\n  %s\n", strings.Join(plan.Calls, "\n  "))
		p.out.printCosts(plan)
	}
}

func headlineOf(plan planner.Plan) string {
	switch {
	case !plan.Copies:
		return fmt.Sprintf("%s is %s.", plan.Table, plan.Status)
	case plan.Refusal == policy.EvidenceIncomplete:
		return "Cannot tell whether the finished segments of " + plan.Table + " have all their copies."
	case len(plan.Diagnosis) > 0:
		return plan.Table + " is at fault, in the copies of its segments."
	case plan.Refusal != "":
		return fmt.Sprintf("%s is %s.", plan.Table, plan.Status)
	case plan.Status == health.Healthy:
		return plan.Table + " is HEALTHY, and its finished segments have all their copies."
	}
	return "The finished segments of " + plan.Table + " have all their copies."
}

// printCosts comes last, just above the question.
func (out printer) printCosts(plan planner.Plan) {
	for _, warning := range plan.Warnings {
		out.printf("\n%s\n", warning)
	}
	for _, action := range plan.Actions {
		for _, loss := range action.Losses {
			out.printf("\nAt stake: %s (%s). The ledger will record what is lost.\n", loss.Words(), loss.Reason)
		}
	}
}

func (p *program) confirm(ctx context.Context) bool {
	p.out.printf("\nGo ahead? [y/N] ")
	if p.typed == nil { // a reader takes more than one line from a pipe
		p.typed = bufio.NewReader(p.IO.In)
	}
	answers := make(chan string, 1)
	go func() {
		answer, _ := p.typed.ReadString('\n') // no answer is no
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
		if !sleep.For(ctx, progressEvery) {
			return incident, ctx.Err()
		}
		var err error
		if incident, err = h.Incident(ctx, incident.ID); err != nil {
			return incident, err
		}
		for _, event := range incident.Timeline {
			if event.Seq > printed {
				p.out.printf("%s  %-8s  %s\n", event.Time.Local().Format(time.TimeOnly), event.Kind, event.Text)
				printed = event.Seq
			}
		}
	}
	return incident, nil
}
