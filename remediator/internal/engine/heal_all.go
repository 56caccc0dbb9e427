package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// A Confirmation is one table's part of a FleetPlan that a person has agreed to.
type Confirmation struct {
	Table    string          `json:"table"`
	Incident uint64          `json:"incident,omitempty"`
	Actions  []policy.Action `json:"actions"`
}

// A batchRun sees a Batch through. The engine's lock guards it. Its lists are in the order of the batch's tables.
type batchRun struct {
	*Engine
	Batch
	confirmed []Confirmation
	turns     []batchTurn
	pace      policy.Pace
	// stop says why no more repairs start.
	stop string
}

type batchTurn struct {
	incident *journal.Incident
	started  time.Time
}

// HealAll starts the confirmed repairs, in order and a few at a time. Each is a Heal, with a new look and every guard and stop.
func (e *Engine) HealAll(_ context.Context, confirmed []Confirmation, by string) (Batch, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	before := e.batch
	switch {
	case e.ctx.Err() != nil:
		return Batch{}, ErrStopping
	case !e.Live():
		return Batch{}, fmt.Errorf("%w: the remediator is in dry run", ErrRefused)
	case before != nil && before.Ended.IsZero():
		return Batch{}, fmt.Errorf("%w: an earlier heal --all is still running, with %s", ErrRefused, before.Tally())
	}
	run := &batchRun{Engine: e, Batch: Batch{Started: time.Now(), By: by}, confirmed: confirmed, turns: make([]batchTurn, len(confirmed))}
	for _, c := range confirmed {
		run.Tables = append(run.Tables, BatchTable{Table: c.Table, State: BatchWaiting, Incident: c.Incident})
	}
	e.batch = run
	done := fmt.Sprintf("heal --all was confirmed%s, for %s.", byWhom(by), cli.Names(run.TablesIn(BatchWaiting)))
	_, err := e.record(journal.HealAllControl, by, done, func(Status) []string { return []string{PaceWords(e.widestBatch())} })
	if err == nil && e.ctx.Err() != nil {
		err = ErrStopping
	}
	if err != nil {
		e.batch = before
		return Batch{}, err
	}
	e.running.Go(run.run)
	return run.clone(), nil
}

// PaceWords says how heal --all goes through its tables.
func PaceWords(widest int) string {
	return fmt.Sprintf("Each table is looked at again before its repair. One goes first, and each success makes room for one more, up to %d at once. "+
		"No more start after three failures in a row, or if a repair loses rows. A hold stops the tables that it covers.", widest)
}

// LastBatch returns the heal --all that runs, or else the last that ran. It has no tables if none has run since the start.
func (e *Engine) LastBatch(context.Context) (Batch, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.batch == nil {
		return Batch{Tables: []BatchTable{}}, nil
	}
	return e.batch.clone(), nil
}

func (r *batchRun) run() {
	for r.advance() {
		sleep.For(r.ctx, min(r.Window, pollTime))
	}
}

// advance reports whether there is more to do.
func (r *batchRun) advance() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.collectResults()
	stopping := r.ctx.Err() != nil
	if stopping {
		r.stop = "The remediator was stopped."
	}
	for i := range r.Tables {
		if r.Tables[i].State == BatchWaiting {
			r.offerTurn(i)
		}
	}
	if !stopping && slices.ContainsFunc(r.Tables, func(t BatchTable) bool { return !t.State.IsOver() }) {
		return true
	}
	r.Ended = time.Now()
	r.recordSoon(journal.HealAllEndedControl, r.By, "heal --all has ended: "+r.Tally()+".", r.leftOver())
	return false
}

func (r *batchRun) collectResults() {
	for i, turn := range r.turns {
		if r.Tables[i].State != BatchWorking {
			continue
		}
		attempts := turn.incident.Attempts
		found := slices.IndexFunc(attempts, func(a journal.Attempt) bool { return a.Requested && !a.Ended.Before(turn.started) })
		if found >= 0 {
			r.Tables[i].endWith(attempts[found], *turn.incident)
			r.adjustPace(r.Tables[i].Table, attempts[found])
		}
	}
}

func (r *batchRun) adjustPace(table string, attempt journal.Attempt) {
	switch attempt.Outcome {
	case journal.Healed:
		r.pace.Worked(r.widestBatch())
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
func (r *batchRun) offerTurn(i int) {
	t := &r.Tables[i]
	hold := holdOf(r.brakes.Holds, t.Table)
	switch {
	case r.hasRecovered(*t):
		t.State = BatchRecovered
		t.Detail = policy.NoLongerStalled.Detail
	case r.stop != "":
		t.State = BatchNotStarted
		t.Detail = r.stop
	case !r.IsLive(t.Table):
		t.State = BatchNotStarted
		t.Detail = KeptInDryRun(t.Table)
	case hold != nil:
		t.State = BatchNotStarted
		t.Detail = "Repairs are on hold for " + hold.Words() + "."
	case len(r.TablesIn(BatchWorking)) < r.pace.Width():
		r.startTurn(i)
	}
}

// hasRecovered reports whether the incident that the plan was made for is over, as when the queue has healed the table meanwhile.
func (r *batchRun) hasRecovered(t BatchTable) bool {
	if t.Incident == 0 || r.workers[t.Table] != nil {
		return false
	}
	incident := r.incidentByID(t.Incident)
	return incident != nil && incident.Table == t.Table && incident.Recovered
}

func (r *batchRun) startTurn(i int) {
	t := &r.Tables[i]
	started := time.Now()
	w, err := r.startHeal(t.Table, policy.Request{Confirmed: r.confirmed[i].Actions, OneOfMany: true, By: r.By}, "heal --all"+byWhom(r.By)+" asked for a repair.")
	switch {
	case errors.Is(err, ErrBusy): // it keeps its place
	case err != nil:
		r.stop = "Nothing more was started: " + err.Error() + "."
	default:
		w.inStorm = len(r.Tables) >= r.world.Settings().StormTables
		r.turns[i] = batchTurn{incident: w.incident, started: started}
		t.State = BatchWorking
		t.Incident = w.incident.ID
	}
}

// leftOver names the tables that still need a person.
func (r *batchRun) leftOver() []string {
	var lines []string
	if r.stop != "" {
		lines = append(lines, r.stop)
	}
	for _, state := range batchStates {
		if tables := r.TablesIn(state); len(tables) > 0 && !state.IsWell() {
			lines = append(lines, fmt.Sprintf("Tables that ended as %q: %s.", state.Words(), cli.Names(tables)))
		}
	}
	return lines
}
