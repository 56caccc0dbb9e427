package sweep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/repair"
)

const (
	// rescueRetryTime is how long a read or an undo that fails is tried again.
	rescueRetryTime   = 20 * time.Second
	concurrentRescues = 8
)

// Rescue is the sweep of a remediator that has no journal to run on. It undoes every pause
// and auto reset that carries this installation's note, at once and whatever the gates say.
func Rescue(ctx context.Context, env *env.Env) error {
	ctx, done := repair.OutlastShutdown(ctx)
	defer done()
	cli.DelayExit(ctx, "looking for pauses of ours to lift, as the journal cannot be used")
	giveUp := time.Now().Add(rescueRetryTime)
	for {
		err := rescueAll(ctx, env)
		if err == nil || time.Now().After(giveUp) || !sleep.For(ctx, time.Second) {
			return err
		}
	}
}

func rescueAll(ctx context.Context, env *env.Env) error {
	tables, listErr := env.Client().Tables(ctx)
	var rescues errgroup.Group
	rescues.SetLimit(concurrentRescues)
	for _, table := range tables {
		if env.Includes(table) {
			rescues.Go(func() error { return rescue(ctx, env, table) })
		}
	}
	return errors.Join(listErr, rescues.Wait())
}

func rescue(ctx context.Context, env *env.Env, table string) error {
	strays, err := repair.FindStrays(ctx, env.Client(), env.Installation, table)
	ctx, cancel := context.WithTimeout(ctx, rescueRetryTime)
	defer cancel()
	for _, stray := range strays {
		if !stray.Undo(ctx, env) {
			err = errors.Join(err, fmt.Errorf("it still has %s of ours", stray.Name()))
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", table, err)
	}
	return nil
}
