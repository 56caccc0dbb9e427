package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-kit/log/level"
	"golang.org/x/sync/errgroup"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// rescueRetryTime is how long a read or an undo that fails is tried again.
const rescueRetryTime = 20 * time.Second

// Rescue is the sweep of a remediator that has no journal to run on. It undoes every pause and auto reset
// that carries this installation's note, at once and whatever the gates say. It needs no Store.
func Rescue(ctx context.Context, options Options, world World) error {
	e := newEngine(ctx, options, world)
	ctx, done := e.outlastShutdown()
	defer done()
	cli.DelayExit(ctx, "looking for pauses of ours to lift, as the journal cannot be used")
	giveUp := time.Now().Add(rescueRetryTime)
	for {
		err := e.rescueAll(ctx)
		if err == nil || time.Now().After(giveUp) || !sleep.For(ctx, pollTime) {
			return err
		}
	}
}

func (e *Engine) rescueAll(ctx context.Context) error {
	tables, listErr := e.client().Tables(ctx)
	var rescues errgroup.Group
	rescues.SetLimit(concurrentLooks)
	for _, table := range tables {
		if e.world.Includes(table) {
			rescues.Go(func() error { return e.rescue(ctx, table) })
		}
	}
	return errors.Join(listErr, rescues.Wait())
}

func (e *Engine) rescue(ctx context.Context, table string) error {
	strays, err := e.findStrays(ctx, e.client(), table)
	ctx, cancel := context.WithTimeout(ctx, rescueRetryTime)
	defer cancel()
	send := func(ctx context.Context, change pinot.Change) error {
		level.Warn(e.world.Logger).Log("msg", "Undoing a change of ours", "table", table, "call", change)
		return e.client().Apply(ctx, change)
	}
	for _, s := range strays {
		u := undoing{Engine: e, temporary: s.temporary, table: table, note: s.note, send: send, seen: true}
		if errors.Is(u.run(ctx), errStopped) {
			err = errors.Join(err, fmt.Errorf("it still has %s of ours", s.name))
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", table, err)
	}
	return nil
}
