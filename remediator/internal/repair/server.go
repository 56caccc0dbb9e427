package repair

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/survey"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A server that is running, and still loading or catching up, gets up to mostTimeouts times its timeout.
const mostTimeouts = 4

// awaitServer returns what is still missing at the deadline. A process that starts after that still takes some time to look.
func (r *Repair) awaitServer(ctx context.Context, restart journal.PendingRestart) (missing string) {
	timeout := time.Duration(r.env.Settings().Restart.Timeout)
	deadline := restart.Started.Add(timeout)
	if time.Now().After(deadline) {
		deadline = time.Now().Add(r.env.VerifyTimeout)
	}
	check := serverCheck{ServerGoal: restart.ServerGoal, client: r.env.Client}
	for sleep.For(ctx, r.verifyPause()) {
		var err error
		missing, err = check.next(ctx)
		if err != nil {
			missing = "Pinot could not be read: " + err.Error()
		}
		advancing := time.Since(check.advanced) < r.env.VerifyTimeout && time.Since(restart.Started) < mostTimeouts*timeout
		overdue := time.Now().After(deadline) && !advancing && missing != unconfirmed
		if missing == "" || overdue {
			break
		}
	}
	return missing
}

// A serverCheck asks about each table until the server has made it good.
type serverCheck struct {
	policy.ServerGoal
	client func() *pinot.Client

	// session is that of the process which the rest is about. Another process starts from nothing.
	session string
	mu      sync.Mutex
	pending []pinot.TypedTable
	// lacks has what each pending table last lacked, and advanced is when any of that changed.
	lacks    map[pinot.TypedTable]string
	advanced time.Time
}

// next returns something that is still missing, or nothing.
func (c *serverCheck) next(ctx context.Context) (missing string, err error) {
	session, err := c.client().SessionOf(ctx, c.Server)
	if errors.Is(err, pinot.ErrNotFound) {
		return "it is not running", nil
	}
	restarting, restartingErr := c.client().Restarting(ctx, c.Server)
	if err := errors.Join(err, restartingErr); err != nil {
		return "", err
	}
	if missing := c.CheckProcess(session, restarting); missing != "" {
		return missing, nil
	}
	if session.ID != c.session {
		if c.pending, err = c.client().AllTables(ctx); err != nil {
			return "", err
		}
		c.session = session.ID
		c.lacks = map[pinot.TypedTable]string{}
	}
	if len(c.pending) == 0 {
		return "", nil
	}
	return c.checkPending(ctx)
}

// unconfirmed is what is missing once no table is: the next round must show that the process is still the same.
const unconfirmed = "it has not been seen to stay up"

func (c *serverCheck) checkPending(ctx context.Context) (missing string, err error) {
	missing = unconfirmed
	err = observe.EachTable(ctx, slices.Clone(c.pending), func(ctx context.Context, table pinot.TypedTable) error {
		reached, err := survey.ReturnOf(ctx, c.client(), c.ServerGoal, table)
		lacks := reached.Lacks
		isDeleted := c.client().TableIsGone(ctx, table, err)
		c.mu.Lock()
		defer c.mu.Unlock()
		switch {
		case err != nil && !isDeleted:
			return err
		case lacks != "":
			missing = lacks
			if lacks != c.lacks[table] {
				c.advanced = time.Now()
			}
			c.lacks[table] = lacks
		default:
			c.pending = slices.DeleteFunc(c.pending, func(other pinot.TypedTable) bool { return other == table })
		}
		return nil
	})
	return missing, err
}
