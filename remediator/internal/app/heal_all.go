package app

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/batch"
	"github.com/pinot-guard/pinot-guard/remediator/internal/planner"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

// checkHealTarget wants a table or --all. What is a judgement on one table cannot be given for all.
func (p *program) checkHealTarget() error {
	o := p.healing
	switch {
	case !o.all && p.table == "":
		return errors.New("name a table, or give --all (try --help)")
	case !o.all:
		return nil
	case p.table != "":
		return errors.New("give either a table or --all")
	case o.onePartition || o.acceptLoss || o.serversRestarted || o.despiteHold || p.remedy != "":
		return errors.New("--all takes the cure that fits each table and loses nothing. --partition, --remedy, --accept-loss, --servers-restarted and --despite-hold are for one table")
	}
	return nil
}

func (p *program) healAllWith(ctx context.Context, b backend) error {
	p.out.printf("Watching every table...\n")
	plan, err := b.PlanAll(ctx)
	if err != nil {
		return err
	}
	if status, err := b.Status(ctx); err == nil { // a table that was meant to be left out may be in the plan
		p.out.printLines(status.SomeIgnored())
	}
	confirmed := confirmationsOf(plan)
	p.out.printFleetPlan(plan, len(confirmed))
	coversAll := len(confirmed) == len(plan.Tables) && plan.Incomplete == ""
	switch {
	case len(confirmed) == 0 && coversAll:
		return nil
	case len(confirmed) == 0 || !p.mayGoAhead(ctx, b, plan.Live):
		return notRepaired
	}
	batch, err := b.HealAll(ctx, confirmed, p.person())
	if err == nil {
		batch, err = p.followBatch(ctx, b, batch)
	}
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted; " + b.ifInterrupted)
	case err != nil:
		return err
	}
	p.out.printEndOfBatch(ctx, b, batch, len(plan.Tables)-len(confirmed))
	if !coversAll || slices.ContainsFunc(batch.Tables, func(t status.BatchTable) bool { return !t.State.IsWell() }) {
		return notRepaired
	}
	return nil
}

func confirmationsOf(plan planner.FleetPlan) []batch.Confirmation {
	var confirmed []batch.Confirmation
	for _, t := range plan.Tables {
		if len(t.Actions) > 0 && !plan.KeepsInDryRun(t) {
			confirmed = append(confirmed, batch.Confirmation{Table: t.Table, Incident: t.Incident, Actions: t.Actions})
		}
	}
	return confirmed
}

func (out printer) printFleetPlan(plan planner.FleetPlan, toRepair int) {
	for _, t := range plan.Tables {
		out.printf("\n%s is %s.\n", t.Table, t.Status)
		for _, line := range t.Diagnosis {
			out.printf("  %s\n", line)
		}
		if t.Refusal != "" {
			out.printf("  Refused (%s). %s\n", t.Refusal, t.Detail)
		}
		for i, action := range t.Actions {
			out.printf("  %d. %s\n", i+1, action)
		}
		for _, line := range slices.Concat(t.Calls, t.Warnings) {
			out.printf("     %s\n", line)
		}
		if plan.KeepsInDryRun(t) {
			out.printf("  %s\n", policy.KeptInDryRun(t.Table))
		}
	}
	if plan.Incomplete != "" {
		out.printf("\n%s\n", plan.Incomplete)
	}
	if len(plan.Tables) == 0 {
		out.printf("\nNothing needs healing in the %s watched. Paused tables are left alone.\n", cli.Count(plan.Watched, "table"))
		return
	}
	out.printf("\nOf %s watched, %d can be repaired, in the order above, and %d cannot.\n", cli.Count(plan.Watched, "table"), toRepair, len(plan.Tables)-toRepair)
	if toRepair > 1 {
		out.printf("%s\n", batch.PaceWords(plan.Widest))
	}
}

// followBatch prints each table as it ends, until all have.
func (p *program) followBatch(ctx context.Context, b backend, batch status.Batch) (status.Batch, error) {
	p.out.printf("\n")
	started := batch.Started
	printed := map[string]bool{}
	for batch.Ended.IsZero() {
		if !sleep.For(ctx, progressEvery) {
			return batch, ctx.Err()
		}
		var err error
		if batch, err = b.LastBatch(ctx); err != nil {
			return batch, err
		}
		if !batch.Started.Equal(started) {
			return batch, errors.New("the service has restarted, or begun another heal --all. See pinot-remediator status, and run this again for the tables that are left")
		}
		for _, t := range batch.Tables {
			if t.State.IsOver() && !printed[t.Table] {
				printed[t.Table] = true
				p.out.printf("%s  %d/%d  %s: %s. %s\n", time.Now().Format(time.TimeOnly), len(printed), len(batch.Tables), t.Table, t.State.Words(), t.Detail)
			}
		}
	}
	return batch, nil
}

func (out printer) printEndOfBatch(ctx context.Context, b backend, batch status.Batch, leftOut int) {
	out.printf("\nDone: %s.\n", batch.Tally())
	if leftOut > 0 {
		out.printf("The plan left out %s, for the reasons above.\n", cli.Count(leftOut, "table"))
	}
	// The repairs have been reported, so a status that cannot be read changes nothing.
	if status, err := b.Status(ctx); err == nil && status.Storm.Phase == policy.StormOn {
		out.printf("The storm brake is still on until %s. pinot-remediator release --storm lets automatic repairs start again.\n", policy.Clock(status.StormUntil))
	}
}
