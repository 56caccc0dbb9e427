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

// readConsumers takes a second reading unless the first shows all that is asked.
func readConsumers(ctx context.Context, client *pinot.Client, table string, isShown func(policy.Readings) bool) (policy.Readings, error) {
	first, err := client.Consumers(ctx, table)
	readings := policy.Readings{Now: first.List}
	if err != nil || isShown(readings) {
		return readings, err
	}
	if !sleep.For(ctx, readAgainAfter) {
		return readings, ctx.Err()
	}
	second, err := client.Consumers(ctx, table)
	return policy.Readings{Earlier: first.List, Now: second.List}, err
}
