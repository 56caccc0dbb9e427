package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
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
func (e *Engine) Foresee(ctx context.Context, table string) (Forecasts, error) {
	look, err := e.glance(ctx, table)
	if err != nil {
		return Forecasts{}, err
	}
	f := Forecasts{Table: table, Status: look.Verdict.Status, Live: e.IsGuardedLive(table), Faults: []policy.Forecast{}}
	_, _ = e.listTables(ctx, e.client()) // the status has the failure
	status := e.Status()
	f.Notes = append(e.outlook(status, config.OneTable(table)), status.SomeIgnored()...)
	if trouble := look.KafkaTrouble(); trouble != "" {
		f.Notes = append(f.Notes, "Kafka access fails for this table: "+strings.TrimSuffix(trouble, ".")+".")
	}
	c := e.caseOf(table, look, policy.Stall, nil)
	subject, found := policy.SubjectOf(look)
	switch {
	case look.Failure != "":
		return Forecasts{}, fmt.Errorf("cannot tell what would happen to %s, as it could not be read: %s", table, look.Error)
	case !e.world.Includes(table):
		return f, nil
	case !found:
		why := cmp.Or(c.TableObjection().Detail, command.Heal(table)+" says what can be done now, and asks first.")
		f.Notes = append(f.Notes, "No partition is consuming, so no fault can be supposed. "+why)
		return f, nil
	}
	f.Partition = &subject.ID
	c.Look = e.cluster.Examine(ctx, look, []int{subject.ID})
	isNeverIdle := e.isNeverIdle(table)
	for _, supposal := range policy.SupposedFaults(look, subject) {
		if unseen, isUnseen := policy.ForeseeUnseen(look, supposal, subject, isNeverIdle); isUnseen {
			f.Faults = append(f.Faults, unseen)
			continue
		}
		supposed := c.Supposing(supposal, subject)
		supposed.Look = e.examine(ctx, e.looks, supposed)
		c.Look = c.WithExamined(supposed.Examined) // which spares the next fault those queries
		f.Faults = append(f.Faults, policy.Foresee(e.withBrakes(table, supposed), supposal))
	}
	f.Faults = append(f.Faults, policy.ForeseeTheRest(e.withBrakes(table, c))...)
	if look.HoldsNothing(subject.ID) {
		f.Notes = append(f.Notes, e.onceItHasRows(ctx, table, c, subject))
	}
	return f, ctx.Err()
}

func (e *Engine) isNeverIdle(table string) bool {
	maxIdle := e.world.Sources().MaxIdle
	return maxIdle != nil && maxIdle(table) > 0
}

// glance takes two looks, as one cannot tell which replicas move.
func (e *Engine) glance(ctx context.Context, table string) (*facts.Look, error) {
	watch := e.newWatch(table)
	look := lookInTurn(ctx, e.looks, watch)
	if look != nil && look.Gone {
		return nil, e.NoSuchTable(ctx, table)
	}
	sleep.For(ctx, e.Window/looksPerWindow)
	look = lookInTurn(ctx, e.looks, watch)
	if look == nil {
		return nil, ctx.Err()
	}
	return look, nil
}

func (e *Engine) onceItHasRows(ctx context.Context, table string, c policy.Case, subject health.Partition) string {
	const noRows = "No consuming segment holds a row just now, so nothing could be lost. Once one does, a replica with no live peer "
	shape, err := e.cluster.ReadShape(ctx, e.client(), table)
	if err != nil {
		return noRows + "needs proof for its reset, and the config that shows it could not be read: " + err.Error() + "."
	}
	if gaps := policy.UnprovedWithRows(c, subject, shape); len(gaps) > 0 {
		return noRows + "is left to a person. " + strings.Join(gaps, " ")
	}
	return noRows + "needs proof for its reset. Nothing that is known so far stands in the way of that."
}
