package repair

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
	"github.com/pinot-guard/pinot-guard/remediator/internal/survey"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// restartCallTime is how long a restart's one call may take. Shutdown waits for it, or nobody could tell whether it was sent.
const restartCallTime = 30 * time.Second

// A ServerNotBack ends an attempt whose server was not seen to be well in time.
type ServerNotBack struct{ Server, Missing string }

func (s ServerNotBack) Error() string { return s.Server + " did not come back: " + s.Missing }

// restartCall writes a restart as the calls to Pinot are written. target is empty if the server has not been surveyed.
func restartCall(server, target string) string {
	if target == "" {
		return "restart " + server
	}
	return "restart " + server + " (" + target + ")"
}

// sendRestart makes the one call of a restart, to the target that the survey found.
// The error is a *restart.Refusal, or else leaves the outcome unknown.
func (r *Repair) sendRestart(ctx context.Context, action policy.Action, target survey.Target) error {
	if target.Way == nil {
		return &restart.Refusal{Kind: restart.NoSingleTarget, Text: "Nothing has been found that would restart " + action.Server + ". Try again."}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), restartCallTime)
	defer cancel()
	err := target.Way.Restart(ctx, target.Target, restart.Cause{
		Cluster:  r.env.Cluster,
		Incident: strconv.FormatUint(r.reporter.Incident().ID, 10),
		Table:    r.table,
		Reason:   string(action.Cause),
	})
	r.noteCall(restartCall(action.Server, target.Name), err)
	if _, wasRefused := errors.AsType[*restart.Refusal](err); wasRefused {
		return err
	}
	r.reporter.RestartSent()
	if err != nil {
		return fmt.Errorf("%w: %w", pinot.ErrOutcomeUnknown, err)
	}
	return nil
}

// proveRestart waits for the server, and then for the partitions that the restart was to cure.
func (r *Repair) proveRestart(ctx context.Context, step journal.Step) (policy.Progress, error) {
	server := step.Restart.Server
	missing := r.awaitServer(ctx, *step.Restart)
	if ctx.Err() != nil {
		return provingStopped, nil //nolint:nilerr // the next start finishes the step
	}
	r.reporter.RestartEnded(*step.Restart)
	if missing != "" {
		return policy.Progress{}, ServerNotBack{server, missing}
	}
	back := server + " is a new process, has loaded its segments and has caught up"
	r.tell(journal.ProofEvent, "%s.", back)
	if step.OnlyPrepares() {
		return policy.Progress{Healed: true, OnlyPrepared: true, Text: back}, nil
	}
	progress, err := r.proveGoals(ctx, step)
	if progress.Healed {
		progress.Text = back + "; " + progress.Text
	}
	return progress, err
}
