package poll

import (
	"context"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/exporter/internal/audit"
)

func (t *table) wakeAccount() {
	select {
	case t.polled <- struct{}{}:
	default:
	}
}

// account runs apart from poll, so that a long history or a slow broker delays no verdict.
func (t *table) account(ctx context.Context) {
	if t.poller.options.Follow == nil {
		return
	}
	follower := t.poller.options.Follow(t.report().Name)
	for {
		select {
		case <-ctx.Done():
			return
		case <-t.polled:
		}
		onOwnStack(func() { t.stepAccount(ctx, follower) })
	}
}

func (t *table) stepAccount(ctx context.Context, follower *audit.Follower) {
	before := t.report()
	account, isNew := follower.Step(ctx, before.Look)
	if !isNew || ctx.Err() != nil {
		return
	}
	if len(account.Failures) > 0 && len(before.Account.Failures) == 0 {
		level.Warn(t.logger).Log("msg", "The account of the records is incomplete", "err", account.Failures[0])
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.latest.Account = new(account)
}
