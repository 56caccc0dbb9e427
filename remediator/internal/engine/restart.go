package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// restartCallTime is how long a restart's one call may take. Shutdown waits for it, or nobody could tell whether it was sent.
const restartCallTime = 30 * time.Second

// clearWayForRestart does nothing unless the next action is a restart. It keeps new repairs off the server's tables,
// waits for those under way, and surveys again if any has ended since the survey began.
func (w *worker) clearWayForRestart(c *policy.Case) {
	if !w.claimServer(c) {
		return
	}
	giveUp := time.Now().Add(w.DrainTimeout + w.VerifyTimeout)
	for w.othersChanging() > 0 && time.Now().Before(giveUp) {
		if !sleep.For(w.ctx, time.Second) {
			return
		}
	}
	if w.repairsEndedSoFar() != w.surveyed.repairsEnded {
		w.lookAgain(c)
	}
}

// claimServer decides and claims under one lock, so two workers cannot both have a server in hand.
func (w *worker) claimServer(c *policy.Case) (restarts bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c.Fleet = w.fleet(w.table)
	action := policy.Decide(*c).Action
	if action == nil {
		return false
	}
	w.holdServerOf(*action)
	return action.Restarts()
}

func (w *worker) othersChanging() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.fleet(w.table).Restarts.Changing
}

func (e *Engine) repairsEndedSoFar() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.repairsEnded
}

// restartOf returns what the journal must hold of an action before its call. It is nil unless the action is a restart.
func restartOf(c policy.Case, action policy.Action, now time.Time) *journal.PendingRestart {
	if !action.Restarts() {
		return nil
	}
	return &journal.PendingRestart{ServerGoal: policy.ServerGoalOf(c, action), Started: now}
}

// recordRestart adds a restart, and forgets those that no brake looks at any more. The caller holds the lock.
func (w *worker) recordRestart(c policy.Case, step journal.Step) {
	if step.Restart == nil {
		return
	}
	now := step.Restart.Started
	keep := time.Duration(max(c.Fleet.Restarts.Settings.BudgetWindow, c.Settings.Cooldown))
	w.brakes.Restarts = slices.DeleteFunc(slices.Clone(w.brakes.Restarts), func(r policy.PastRestart) bool { return now.Sub(r.Started) > keep })
	w.brakes.Restarts = append(w.brakes.Restarts, policy.NewPastRestart(c, step.Action, step.Goals, now))
	w.brakesChanged = true
}

// noteRestartEnded starts the server's cooldown. The alerts from before its restart say nothing of it any more.
func (w *worker) noteRestartEnded(step journal.PendingRestart) {
	w.edit(func() {
		delete(w.suspects, step.Server)
		w.brakes.Restarts = slices.Clone(w.brakes.Restarts)
		for i, restart := range w.brakes.Restarts {
			if restart.Started.Equal(step.Started) {
				w.brakes.Restarts[i].Ended = time.Now()
			}
		}
		w.brakesChanged = true
	})
}

// restartCall writes a restart as the calls to Pinot are written. target is empty if the server has not been surveyed.
func restartCall(server, target string) string {
	if target == "" {
		return "restart " + server
	}
	return "restart " + server + " (" + target + ")"
}

// sendRestart makes the one call of a restart, to the target that the survey found.
// The error is a *restart.Refusal, or else leaves the outcome unknown.
func (w *worker) sendRestart(ctx context.Context, action policy.Action) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), restartCallTime)
	defer cancel()
	found, surveyed := w.surveyed.targets[action.Server]
	if !surveyed {
		return &restart.Refusal{Kind: restart.NoSingleTarget, Text: "Nothing has been found that would restart " + action.Server + ". Try again."}
	}
	err := found.way.Restart(ctx, found.Target, restart.Cause{
		Cluster:  w.world.Cluster,
		Incident: strconv.FormatUint(w.current().ID, 10),
		Table:    w.table,
		Reason:   string(action.Cause),
	})
	w.noteCall(restartCall(action.Server, found.Name), err)
	if _, wasRefused := errors.AsType[*restart.Refusal](err); wasRefused {
		return err
	}
	w.edit(w.sendNotice) // whoever sees the server go should not have to wait for the proof to learn why
	if err != nil {
		return fmt.Errorf("%w: %w", pinot.ErrOutcomeUnknown, err)
	}
	return nil
}

// withdrawRestart takes back a restart that was refused at its call, and what it has cost of any budget.
func (w *worker) withdrawRestart(before journal.Incident) {
	w.edit(func() {
		started := w.incident.Step.Restart.Started
		w.withdrawStep(before)
		w.brakes.Restarts = slices.DeleteFunc(slices.Clone(w.brakes.Restarts), func(r policy.PastRestart) bool { return r.Started.Equal(started) })
		attempts := slices.Clone(w.brakes.Attempts[w.table])
		w.brakes.Attempts[w.table] = slices.DeleteFunc(attempts, func(a policy.PastRepair) bool { return a.Started.Equal(started) })
		w.brakesChanged = true
	})
}

func objectionTo(refusal *restart.Refusal) policy.Objection {
	objection := policy.Objection{Detail: refusal.Text}
	switch refusal.Kind {
	case restart.NoSingleTarget:
		objection.Refusal = policy.NoRestartTarget
	case restart.Disruption:
		objection.Refusal = policy.DisruptionBudget
	case restart.Denied:
		objection.Refusal = policy.RestartDenied
	}
	return objection
}

// goOnWithCure takes up the cure of which an earlier process began a restart or a stand-down that is now proved.
// It takes no action for a person's request, as the plan that was confirmed is gone, nor with the gates closed.
func (w *worker) goOnWithCure(progress policy.Progress) result {
	c := policy.NewCase(facts.Unread(w.table, time.Now()), w.world.Settings().For(w.table), w.Window)
	c.OnlyCycle = w.OnlyCycle
	c.Tried = w.current().Actions
	var unattended bool
	c.PastRepairs, unattended = w.attemptsBeforeThis()
	w.lookAgain(&c)
	mayAct := unattended && w.live() && !w.Attended && w.world.Includes(w.table)
	switch {
	case mayAct:
		return w.repair(c, len(c.Tried), progress)
	case policy.Recovered(c.Verdict):
		return result{outcome: journal.Healed, proof: progress.Text}
	}
	return result{outcome: journal.Refused, Objection: policy.RepairCutShort(w.table), proof: progress.Text}
}

// attemptsBeforeThis leaves out the table's unattended attempt that is under way, and reports whether there is one.
func (w *worker) attemptsBeforeThis() (earlier []policy.PastRepair, underWay bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	attempts := w.attemptsAt(w.table, policy.Stall)
	if last := len(attempts) - 1; last >= 0 && attempts[last].Ended.IsZero() {
		return attempts[:last], true
	}
	return attempts, false
}
