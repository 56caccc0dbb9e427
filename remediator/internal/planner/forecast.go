package planner

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/inspect"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// Forecasts say what would happen if a table had each kind of fault now.
type Forecasts struct {
	Table  string        `json:"table"`
	Status health.Status `json:"status"`
	Live   bool          `json:"live"`
	// Partition is the one in which the faults are supposed. Without one there are no Faults, and the Notes say why.
	Partition *int              `json:"partition,omitempty"`
	Faults    []policy.Forecast `json:"faults"`
	Notes     []string          `json:"notes"`
}

// Foresee looks at a table, and puts supposed faults to the policy. It changes nothing.
func (p *Planner) Foresee(ctx context.Context, table string) (Forecasts, error) {
	look := p.inspector.Glance(ctx, table)
	switch {
	case look == nil:
		return Forecasts{}, ctx.Err()
	case look.Gone:
		return Forecasts{}, p.inspector.NoSuchTable(ctx, table)
	}
	f := Forecasts{Table: table, Status: look.Verdict.Status, Live: p.env.IsGuardedLive(table), Faults: []policy.Forecast{}}
	_, _ = p.listing.Refresh(ctx, p.env.Client()) // the status has the failure
	now := p.controls.Status()
	f.Notes = append(p.controls.Outlook(now, config.OneTable(table)), now.SomeIgnored()...)
	if trouble := look.KafkaTrouble(); trouble != "" {
		f.Notes = append(f.Notes, "Kafka access fails for this table: "+strings.TrimSuffix(trouble, ".")+".")
	}
	c := p.engine.NewCase(look, policy.Stall, nil)
	subject, found := policy.SubjectOf(look)
	switch {
	case look.Failure != "":
		return Forecasts{}, fmt.Errorf("cannot tell what would happen to %s, as it could not be read: %s", table, look.Error)
	case !p.env.Includes(table):
		return f, nil
	case !found:
		why := cmp.Or(c.TableObjection().Detail, command.Heal(table)+" says what can be done now, and asks first.")
		f.Notes = append(f.Notes, "No partition is consuming, so no fault can be supposed. "+why)
		return f, nil
	}
	f.Partition = &subject.ID
	c.Look = p.inspector.Cluster.Examine(ctx, look, []int{subject.ID})
	isNeverIdle := p.isNeverIdle(table)
	for _, fault := range policy.SupposedFaults(look, subject) {
		if unseen, isUnseen := policy.ForeseeUnseen(look, fault, subject, isNeverIdle); isUnseen {
			f.Faults = append(f.Faults, unseen)
			continue
		}
		supposed := c.Supposing(fault, subject)
		supposed.Look = p.inspector.Examine(ctx, inspect.InTurn, supposed)
		c.Look = c.WithExamined(supposed.Examined) // which spares the next fault those queries
		f.Faults = append(f.Faults, policy.Foresee(p.engine.WithBrakes(supposed), fault))
	}
	f.Faults = append(f.Faults, policy.ForeseeTheRest(p.engine.WithBrakes(c))...)
	if look.HoldsNothing(subject.ID) {
		f.Notes = append(f.Notes, p.onceItHasRows(ctx, table, c, subject))
	}
	return f, ctx.Err()
}

func (p *Planner) isNeverIdle(table string) bool {
	maxIdle := p.env.Sources().MaxIdle
	return maxIdle != nil && maxIdle(table) > 0
}

func (p *Planner) onceItHasRows(ctx context.Context, table string, c policy.Case, subject health.Partition) string {
	const noRows = "No consuming segment holds a row just now, so nothing could be lost. Once one does, a replica with no live peer "
	shape, err := p.inspector.Cluster.ReadShape(ctx, p.env.Client(), table)
	if err != nil {
		return noRows + "needs proof for its reset, and the config that shows it could not be read: " + err.Error() + "."
	}
	if gaps := policy.UnprovedWithRows(c, subject, shape); len(gaps) > 0 {
		return noRows + "is left to a person. " + strings.Join(gaps, " ")
	}
	return noRows + "needs proof for its reset. Nothing that is known so far stands in the way of that."
}
