package batch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/brakes"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

// A run sees one batch through, in a goroutine of its own. Its turns are in the order of the batch's tables.
type run struct {
	env    *env.Env
	engine *engine.Engine
	batch  status.Batch
	turns  []turn
	pace   policy.Pace
	// stop says why no more repairs start.
	stop string
}

type turn struct {
	confirmed []policy.Action
	started   time.Time
	incident  func() journal.Incident
}

// advance reports whether there is more to do.
func (r *run) advance(ctx context.Context) bool {
	r.collectResults()
	stopping := ctx.Err() != nil
	if stopping {
		r.stop = "The remediator was stopped."
	}
	for i, table := range r.batch.Tables {
		if table.State == status.BatchWaiting {
			r.offerTurn(ctx, &r.batch.Tables[i], &r.turns[i])
		}
	}
	return !stopping && slices.ContainsFunc(r.batch.Tables, func(t status.BatchTable) bool { return !t.State.IsOver() })
}

func (r *run) collectResults() {
	for i, turn := range r.turns {
		table := &r.batch.Tables[i]
		if table.State != status.BatchWorking {
			continue
		}
		incident := turn.incident()
		found := slices.IndexFunc(incident.Attempts, func(a journal.Attempt) bool { return a.Requested && !a.Ended.Before(turn.started) })
		if found >= 0 {
			table.State, table.Detail = resultOf(incident.Attempts[found], incident)
			r.adjustPace(table.Table, incident.Attempts[found])
		}
	}
}

func resultOf(attempt journal.Attempt, incident journal.Incident) (state status.BatchState, detail string) {
	switch {
	case attempt.Outcome == journal.Healed && len(incident.Unrecovered()) > 0:
		return status.BatchHealedInPart, "Another partition is still stalled. " + command.Heal(incident.Table) + " says what it needs."
	case attempt.Outcome == journal.Healed:
		return status.BatchHealed, fmt.Sprintf("Incident %d has the proof.", incident.ID)
	case attempt.Outcome == journal.Failed:
		return status.BatchFailed, attempt.Detail
	case attempt.Objection == policy.NoLongerStalled:
		return status.BatchRecovered, attempt.Detail
	}
	return status.BatchRefused, attempt.Detail
}

func (r *run) adjustPace(table string, attempt journal.Attempt) {
	switch attempt.Outcome {
	case journal.Healed:
		r.pace.Worked(Widest(r.env.Settings()))
	case journal.Failed:
		r.pace.Failed()
	}
	switch {
	case attempt.Outcome == journal.Failed && attempt.Refusal == policy.RowsLost:
		r.stop = "The repair of " + table + " lost rows."
	case r.pace.GivesUp():
		r.stop = "Three repairs in a row failed, so look for a common cause."
	}
}

// offerTurn starts a table that waits if it may, and settles one that never will.
func (r *run) offerTurn(ctx context.Context, t *status.BatchTable, turn *turn) {
	hold := r.engine.Brakes().HoldOf(t.Table, time.Now())
	switch {
	case r.hasRecovered(ctx, *t):
		t.State = status.BatchRecovered
		t.Detail = policy.NoLongerStalled.Detail
	case r.stop != "":
		t.State = status.BatchNotStarted
		t.Detail = r.stop
	case !r.env.IsLive(t.Table):
		t.State = status.BatchNotStarted
		t.Detail = policy.KeptInDryRun(t.Table)
	case hold != nil:
		t.State = status.BatchNotStarted
		t.Detail = "Repairs are on hold for " + hold.Words() + "."
	case len(r.batch.TablesIn(status.BatchWorking)) < r.pace.Width():
		r.startTurn(t, turn)
	}
}

// hasRecovered reports whether the incident that the plan was made for is over, as when the queue has healed the table meanwhile.
func (r *run) hasRecovered(ctx context.Context, t status.BatchTable) bool {
	if _, isOpen := r.engine.OpenIncident(t.Table); isOpen || t.Incident == 0 {
		return false
	}
	incident, err := r.engine.Incident(ctx, t.Incident)
	return err == nil && incident.Table == t.Table && incident.Recovered
}

func (r *run) startTurn(t *status.BatchTable, turn *turn) {
	turn.started = time.Now()
	request := policy.Request{Confirmed: turn.confirmed, OneOfMany: true, By: r.batch.By}
	incident, err := r.engine.HealInBatch(t.Table, request, len(r.batch.Tables))
	switch {
	case errors.Is(err, status.ErrBusy): // it keeps its place
	case err != nil:
		r.stop = "Nothing more was started: " + err.Error() + "."
	default:
		turn.incident = incident
		t.State = status.BatchWorking
		t.Incident = incident().ID
	}
}

// end puts the batch on record, and names the tables that still need a person.
func (r *run) end() {
	r.batch.Ended = time.Now()
	var leftOver []string
	if r.stop != "" {
		leftOver = append(leftOver, r.stop)
	}
	for _, state := range status.BatchStates {
		if tables := r.batch.TablesIn(state); len(tables) > 0 && !state.IsWell() {
			leftOver = append(leftOver, fmt.Sprintf("Tables that ended as %q: %s.", state.Words(), cli.Names(tables)))
		}
	}
	record := brakes.NewCommand(journal.HealAllEndedControl, r.batch.By, "heal --all has ended: "+r.batch.Tally()+".", r.batch.Ended)
	r.engine.Apply(record)
	r.env.Announce(record.Control, leftOver)
}
