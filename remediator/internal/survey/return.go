package survey

import (
	"context"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Return is how far a server that has started has got with one table.
type Return struct {
	// Lacks is empty if it has met its goal there.
	Lacks string
	// BeyondGoal is what the goal does not ask.
	BeyondGoal policy.Reason
}

// ReturnOf asks nothing of a table that is disabled, or in which the server has no part.
func ReturnOf(ctx context.Context, client *pinot.Client, goal policy.ServerGoal, table pinot.TypedTable) (Return, error) {
	share, err := client.ShareOf(ctx, table, goal.Server)
	if err != nil || !slices.Contains(share.Servers, goal.Server) {
		return Return{}, err
	}
	found := Return{Lacks: goal.CheckSegments(table, share)}
	if table.Type != pinot.RealtimeTable {
		return found, nil
	}
	pause, err := client.Pause(ctx, table.Name)
	if err != nil || pause.Disabled {
		return Return{}, err
	}
	if found.Lacks != "" {
		return found, nil
	}
	ideal, err := client.IdealState(ctx, table.Name)
	if err != nil {
		return Return{}, err
	}
	config, err := client.TableConfig(ctx, table.Name)
	if err != nil {
		return Return{}, err
	}
	return judgeConsumers(ctx, client, table.Name, func(readings policy.Readings) Return {
		return Return{goal.CheckRecords(table, config, ideal, readings), policy.BeyondGoal(goal.Server, table, config, ideal, readings)}
	})
}
