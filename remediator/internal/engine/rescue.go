package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/pausenote"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const rescueRetryTime = 20 * time.Second

// Rescue undoes every pause and auto reset that carries this installation's note, whatever the gates say. It needs no Store.
func Rescue(ctx context.Context, options Options, world World) error {
	giveUp := time.Now().Add(rescueRetryTime)
	for {
		client := world.Sources().Pinot
		tables, err := client.Tables(ctx)
		for _, table := range tables {
			if !world.Includes(table) {
				continue
			}
			if failure := rescueTable(ctx, client, table, options.Installation); failure != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", table, failure))
			}
		}
		if err == nil || time.Now().After(giveUp) || !sleep.For(ctx, time.Second) {
			return err
		}
	}
}

func rescueTable(ctx context.Context, client *pinot.Client, table, installation string) error {
	pause, pauseErr := client.Pause(ctx, table)
	if note, found := pausenote.Of(pause); found && note.Installation == installation {
		pauseErr = client.Apply(ctx, pinot.ResumeTable(table))
	}
	config, configErr := client.TableConfig(ctx, table)
	if note, found := pausenote.OfSkip(config); found && note.Installation == installation {
		configErr = client.Apply(ctx, pinot.AutoResetOff(table))
	}
	return errors.Join(pauseErr, configErr)
}
