// Package repair takes one step on one table: it sends the calls, undoes what they set for a while, and proves the result.
// It decides nothing, and knows of no other table.
package repair

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/pausenote"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/store"
)

// A Reporter is all that a repair sees of the engine.
type Reporter interface {
	Incident() journal.Incident
	// Edit changes the incident, and returns the write. Only a new call waits for that: a failing journal must not stop work that is under way.
	Edit(change func(*journal.Incident)) *store.Write
	// Tell adds a line to the timeline and to the log.
	Tell(kind journal.EventKind, text string)
	// Fleet returns the brakes as they are now.
	Fleet() policy.Fleet
	// RestartSent comes once a restart may have begun, and RestartEnded once its server is back or overdue.
	RestartSent()
	RestartEnded(journal.PendingRestart)
}

// A Repair takes the steps of one incident, one at a time.
type Repair struct {
	ctx      context.Context // ends at shutdown
	env      *env.Env
	cluster  *observe.Cluster
	table    string
	watch    *observe.Watch
	reporter Reporter
}

// New returns the repair of the table that is being watched. Shutdown is when ctx ends.
func New(ctx context.Context, env *env.Env, cluster *observe.Cluster, watch *observe.Watch, table string, reporter Reporter) *Repair {
	return &Repair{ctx: ctx, env: env, cluster: cluster, table: table, watch: watch, reporter: reporter}
}

func (r *Repair) tell(kind journal.EventKind, format string, args ...any) {
	r.reporter.Tell(kind, fmt.Sprintf(format, args...))
}

// undoTime is what the deadline of a pause or an auto reset allows for its undo, beyond the wait for the commits.
const undoTime = time.Minute

// NewStep returns the intent to take an action: all that this process or a later one needs to undo it and to prove it.
func NewStep(options env.Options, c policy.Case, action policy.Action, now time.Time) *journal.Step {
	step := &journal.Step{Action: action, Goals: policy.Goals(c, action)}
	step.Baselines = policy.Baselines(c, action, step.Goals)
	step.SetToUndo(newNote(options, rand.Text(), now))
	if action.Restarts() {
		step.Restart = &journal.PendingRestart{ServerGoal: policy.ServerGoalOf(c, action), Started: now}
	}
	return step
}

func newNote(options env.Options, token string, now time.Time) pausenote.Note {
	deadline := now.Add(options.DrainTimeout + undoTime)
	return pausenote.Note{Installation: options.Installation, Token: token, Deadline: deadline.Truncate(time.Second)}
}

// Calls shows what a plan would send.
func Calls(options env.Options, table string, plan []policy.Action, surveys map[string]policy.Survey) []string {
	note := newNote(options, "TOKEN", time.Now()).String()
	var calls []string
	for _, action := range plan {
		if action.Restarts() {
			calls = append(calls, restartCall(action.Server, surveys[action.Server].Target))
		}
		for _, call := range action.Calls(table, note) {
			calls = append(calls, call.String())
		}
	}
	return calls
}
