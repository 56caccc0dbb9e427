package engine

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
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A serverNotBack ends an attempt whose server was not seen to be well in time.
type serverNotBack struct{ server, missing string }

func (s serverNotBack) Error() string { return s.server + " did not come back: " + s.missing }

// proveRestart waits for the server, and then for the partitions that the restart was to cure.
func (w *worker) proveRestart(ctx context.Context, step journal.Step) (policy.Progress, error) {
	server := step.Restart.Server
	missing := w.awaitComeback(ctx, *step.Restart)
	if ctx.Err() != nil {
		return provingStopped, nil //nolint:nilerr // the next start finishes the step
	}
	w.noteRestartEnded(*step.Restart)
	if missing != "" {
		return policy.Progress{}, serverNotBack{server, missing}
	}
	back := server + " is a new process, has loaded its segments and has caught up"
	w.tell(journal.ProofEvent, "%s.", back)
	if step.OnlyPrepares() {
		return policy.Progress{Healed: true, OnlyPrepared: true, Text: back}, nil
	}
	progress, err := w.proveGoals(ctx, step)
	if progress.Healed {
		progress.Text = back + "; " + progress.Text
	}
	return progress, err
}

// A server that is running, and still loading or catching up, gets up to mostTimeouts times its timeout.
const mostTimeouts = 4

// awaitComeback returns what is still missing at the deadline. A process that starts after that still takes some time to look.
func (w *worker) awaitComeback(ctx context.Context, restart journal.PendingRestart) (missing string) {
	timeout := time.Duration(w.world.Settings().Restart.Timeout)
	deadline := restart.Started.Add(timeout)
	if time.Now().After(deadline) {
		deadline = time.Now().Add(w.VerifyTimeout)
	}
	check := comebackCheck{ServerGoal: restart.ServerGoal, client: w.client}
	for sleep.For(ctx, w.verifyPause()) {
		var err error
		missing, err = check.next(ctx)
		if err != nil {
			missing = "Pinot could not be read: " + err.Error()
		}
		advancing := time.Since(check.advanced) < w.VerifyTimeout && time.Since(restart.Started) < mostTimeouts*timeout
		overdue := time.Now().After(deadline) && !advancing && missing != unconfirmed
		if missing == "" || overdue {
			break
		}
	}
	return missing
}

// A comebackCheck asks about each table until the server has made it good.
type comebackCheck struct {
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
func (c *comebackCheck) next(ctx context.Context) (missing string, err error) {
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

func (c *comebackCheck) checkPending(ctx context.Context) (missing string, err error) {
	missing = unconfirmed
	err = observe.EachTable(ctx, slices.Clone(c.pending), func(ctx context.Context, table pinot.TypedTable) error {
		lacks, err := c.lacksOf(ctx, table)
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

func (c *comebackCheck) lacksOf(ctx context.Context, table pinot.TypedTable) (string, error) {
	share, err := c.client().ShareOf(ctx, table, c.Server)
	if err != nil || !slices.Contains(share.Servers, c.Server) {
		return "", err
	}
	lacks := c.CheckSegments(table, share)
	if table.Type != pinot.RealtimeTable {
		return lacks, nil
	}
	pause, err := c.client().Pause(ctx, table.Name)
	if err != nil || pause.Disabled {
		return "", err
	}
	if lacks != "" {
		return lacks, nil
	}
	ideal, err := c.client().IdealState(ctx, table.Name)
	if err != nil {
		return "", err
	}
	config, err := c.client().TableConfig(ctx, table.Name)
	if err != nil {
		return "", err
	}
	consumers, err := c.client().Consumers(ctx, table.Name)
	if err != nil {
		return "", err
	}
	return c.CheckRecords(table, config, ideal, consumers.List), nil
}

// stopRestarts stops every restart in the cluster, until a person acknowledges the table.
func (w *worker) stopRestarts(notBack serverNotBack) result {
	failure := policy.RestartFailure{Server: notBack.server, Table: w.table, Time: time.Now(), Missing: notBack.missing}
	w.edit(func() {
		failure.Incident = w.incident.ID
		w.brakes.RestartsStopped = &failure
		w.brakesChanged = true
	})
	return result{outcome: journal.Failed, Objection: failure.Objection()}
}
