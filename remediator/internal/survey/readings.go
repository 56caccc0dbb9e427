package survey

import (
	"context"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A consumer that keeps up gets to where another is within this time.
const readAgainAfter = 2 * time.Second

// judgeConsumers returns what a judge finds wanting, which is the zero value if nothing is. A finding gets a second reading.
func judgeConsumers[Finding comparable](ctx context.Context, client *pinot.Client, table string, judge func(policy.Readings) Finding) (none Finding, _ error) {
	first, err := client.Consumers(ctx, table)
	if err != nil {
		return none, err
	}
	if found := judge(policy.Readings{Now: first.List}); found == none || len(first.List) == 0 {
		return found, nil
	}
	if !sleep.For(ctx, readAgainAfter) {
		return none, ctx.Err()
	}
	second, err := client.Consumers(ctx, table)
	if err != nil {
		return none, err
	}
	return judge(policy.Readings{Earlier: first.List, Now: second.List}), nil
}
