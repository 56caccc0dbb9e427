package survey

import (
	"cmp"
	"context"
	"slices"

	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// FirstTableOn returns a table that a server consumes for, and whose settings allow a restart. It is empty if none is found.
func (s *Surveyor) FirstTableOn(ctx context.Context, server string) (string, error) {
	tables, lastErr := s.env.Client().Tables(ctx)
	for _, table := range tables {
		allowsRestart := slices.Contains(s.env.Settings().For(table).Remedies, config.RestartServer)
		if !allowsRestart || !s.env.Includes(table) {
			continue
		}
		consumes, err := consumesFor(ctx, s.env.Client(), server, table)
		if consumes {
			return table, nil
		}
		lastErr = cmp.Or(err, lastErr)
	}
	return "", lastErr
}

func consumesFor(ctx context.Context, client *pinot.Client, server, table string) (bool, error) {
	ideal, err := client.IdealState(ctx, table)
	if err != nil {
		return false, err
	}
	for _, segment := range ideal.Newest {
		if segment.Replicas[server] == pinot.Consuming {
			pause, err := client.Pause(ctx, table)
			return err == nil && !pause.Active && !pause.Disabled, err
		}
	}
	return false, nil
}
