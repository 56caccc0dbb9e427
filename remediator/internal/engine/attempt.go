package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/pausenote"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// liftTime is what a pause's deadline allows for the resume, beyond the drain.
const liftTime = time.Minute

// A result is how an attempt ended.
type result struct {
	outcome journal.Outcome
	policy.Objection
	plan  []policy.Action // of a dry run
	proof string
}

// attempt handles one notification, or one request of a person's.
func (w *worker) attempt(request *policy.Request) {
	if objection := w.objectionOnSight(request); objection.Refusal != "" {
		w.conclude(result{outcome: journal.Refused, Objection: objection}, false)
		return
	}
	look := w.observe(w.ctx, w.watch)
	if look == nil {
		return
	}
	if look.Gone {
		w.conclude(result{outcome: journal.NotStalled, Objection: policy.Objection{Detail: "Pinot has no such real-time table."}}, false)
		return
	}
	c := w.newCase(w.ctx, w.table, look, request, w.current().Freshness)
	w.mu.Lock()
	w.noteEvidence(look)
	w.mu.Unlock()
	if !w.Live() {
		plan, objection := policy.Plan(c)
		w.conclude(withoutAction(objection, plan, request), false)
	} else if r := w.repair(c); w.ctx.Err() == nil || r.outcome == journal.Healed {
		w.conclude(r, request == nil)
	}
}

// objectionOnSight spares Pinot the looks that could lead to nothing.
func (w *worker) objectionOnSight(request *policy.Request) policy.Objection {
	if !w.world.Includes(w.table) {
		return excluded
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if request != nil {
		return policy.Objection{}
	}
	return w.brakes.Storm.Objection(time.Now())
}

var excluded = policy.Objection{Refusal: policy.TableExcluded, Detail: "The remediator's table filters leave this table out."}

func (e *Engine) newCase(ctx context.Context, table string, look *observe.Look, request *policy.Request, freshness bool) policy.Case {
	c := policy.Case{Look: look, Settings: e.world.Settings().For(table), OnlyCycle: e.OnlyCycle, Window: e.Window, Request: request, Freshness: freshness}
	if freshness && c.Settings.Freshness && look.Failure == "" {
		c.Backfill = e.survey(ctx, table, look)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	c.Attempts = slices.DeleteFunc(slices.Clone(e.brakes.Attempts[table]), func(a policy.Attempt) bool { return a.Skip != freshness })
	c.Fleet = e.fleet(e.workers[table])
	return c
}

func withoutAction(objection policy.Objection, plan []policy.Action, request *policy.Request) result {
	switch {
	case len(plan) > 0:
		return result{outcome: journal.DryRun, plan: plan}
	case objection.Refusal == "" && request != nil:
		objection = policy.Objection{Refusal: policy.NotApplicable, Detail: "The table has changed since the plan was made. Run the command again."}
	case objection.Refusal == "":
		return result{outcome: journal.NotStalled}
	}
	return result{outcome: journal.Refused, Objection: objection}
}

// repair takes one action after another, each proved before the next, until the policy has no more.
func (w *worker) repair(c policy.Case) result {
	var proofs []string
	var progress policy.Progress
	for {
		step, objection, err := w.begin(&c)
		switch {
		case err != nil:
			return result{outcome: journal.Failed, Objection: policy.Objection{Detail: "Nothing more was started: " + err.Error()}}
		case step == nil && len(c.Tried) == 0:
			return withoutAction(objection, nil, c.Request)
		case step == nil && !progress.Healed:
			objection.Detail = strings.TrimSpace("The cure did not work: " + progress.Text + ". " + objection.Detail)
			return result{outcome: journal.Failed, Objection: objection}
		case step == nil && objection.Refusal != "":
			return result{outcome: journal.Refused, Objection: objection, proof: strings.Join(proofs, "; ")}
		case step == nil:
			return result{outcome: journal.Healed, proof: strings.Join(proofs, "; ")}
		}
		if progress, err = w.take(*step, c); err != nil {
			return result{outcome: journal.Failed, Objection: policy.Objection{Detail: err.Error()}}
		}
		if progress.Healed {
			proofs = append(proofs, progress.Text)
		} else if c.Request != nil { // the next replica is not reset while this one is down
			return result{outcome: journal.Failed, Objection: policy.Objection{Detail: "The cure did not work: " + progress.Text + "."}}
		}
		if c.Tried = append(c.Tried, step.Action); c.Freshness {
			continue
		}
		if c.Look = w.watch.Look(w.ctx); c.Stalled() {
			// What is left gets as long a look as the first fault did: the cure may still be spreading.
			c.Look = cmp.Or(w.observe(w.ctx, w.watch), c.Look)
		}
	}
}

// begin decides, and writes the intent down, under one lock: two workers cannot both take the last place.
func (w *worker) begin(c *policy.Case) (*journal.Step, policy.Objection, error) {
	first := len(c.Tried) == 0
	var rows *int64
	if first && policy.Decide(*c).Action != nil {
		rows = w.countRows()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	c.Fleet, c.Settings = w.fleet(w), w.world.Settings().For(w.table)
	decision := policy.Decide(*c)
	if decision.Action == nil || w.ctx.Err() != nil {
		return nil, decision.Objection, nil
	}
	now := time.Now()
	step := &journal.Step{Action: *decision.Action, Goals: policy.Goals(*c, *decision.Action)}
	note := &pausenote.Note{Installation: w.Installation, Token: rand.Text(), Deadline: now.Add(w.DrainTimeout + liftTime).Truncate(time.Second)}
	switch step.Action.Remedy {
	case config.PauseResume:
		step.Pause = note
	case config.Skip:
		step.AutoReset = note
	}
	before, attempts := *w.incident, w.brakes.Attempts[w.table]
	i := w.incident
	if first {
		i.RowsBefore, i.RowsAfter, i.Rehearsed, i.Actions, i.Calls, i.Proof = rows, nil, false, nil, nil, ""
	}
	i.Outcome, i.Objection, i.Step, i.Actions = journal.Repairing, policy.Objection{}, step, append(slices.Clone(i.Actions), step.Action)
	i.Add(now, journal.NoteEvent, "Starting "+step.Action.String()+".")
	if first && c.Request == nil {
		keep := time.Duration(max(c.Settings.BudgetWindow, c.Settings.Cooldown))
		recent := slices.DeleteFunc(slices.Clone(attempts), func(a policy.Attempt) bool { return now.Sub(a.Started) > keep })
		w.brakes.Attempts[w.table], w.brakesChanged = append(recent, policy.Attempt{Started: now, Skip: c.Freshness}), true
	}
	w.touch(i)
	if err := w.save(); err != nil {
		*i, w.brakes.Attempts[w.table] = before, attempts
		return nil, policy.Objection{}, err
	}
	w.repairing = true
	return step, policy.Objection{}, nil
}

// editAttempt changes the attempt under way. There is none if a person asked for the repair, or has acknowledged the table since.
func (w *worker) editAttempt(change func(*policy.Attempt)) {
	if attempts := w.brakes.Attempts[w.table]; len(attempts) > 0 && attempts[len(attempts)-1].Ended.IsZero() {
		change(&attempts[len(attempts)-1])
		w.brakesChanged = true
	}
}

// countRows is for people to read; it proves nothing, so a broker that is slow or down is not waited for.
func (w *worker) countRows() *int64 {
	ctx, cancel := context.WithTimeout(w.ctx, 3*time.Second)
	defer cancel()
	contents, err := w.client().Contents(ctx, w.table, pinot.TimeColumn{})
	if err != nil {
		level.Debug(w.logger).Log("msg", "Cannot count the rows", "err", err)
		return nil
	}
	return &contents.Rows
}

func (w *worker) conclude(r result, unattended bool) {
	var rows *int64
	if w.current().Outcome == journal.Repairing {
		rows = w.countRows()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	now, i := time.Now(), w.incident
	if w.repairing {
		w.editAttempt(func(a *policy.Attempt) { a.Ended = now })
		if unattended {
			w.brakes.Storm.Learn(now, time.Duration(w.world.Settings().StormWindow), r.outcome != journal.Failed)
		}
		i.RowsAfter, i.Proof, w.brakesChanged = rows, r.proof, true
	}
	acted := w.repairing
	w.busy, w.repairing, i.Step = false, false, nil
	w.touch(i)
	defer func() { _ = w.save() }()

	if r.outcome == journal.NotStalled && !i.Busy() { // it was stalled at an earlier look
		w.close(r.Detail == "", cmp.Or(r.Detail, "The table is "+i.Well()+" again."))
		w.world.Notifier.Incident(*i)
		return
	}
	news := acted || r.outcome != i.Outcome || r.Refusal != i.Refusal
	i.Outcome, i.Objection, i.Decided = r.outcome, r.Objection, now
	if r.outcome == journal.DryRun {
		i.Rehearsed, i.Actions, i.Calls = true, r.plan, w.calls(w.table, r.plan)
	}
	w.metrics.concluded(*i)
	if news {
		i.Add(now, journal.OutcomeEvent, i.Account())
		severity := level.Info
		if r.outcome == journal.Failed || r.outcome == journal.Refused {
			severity = level.Warn
		}
		severity(w.logger).Log("msg", i.Account(), "outcome", i.Outcome, "cause", i.Cause, "refusal", i.Refusal)
	}
	switch {
	case r.outcome == journal.NotStalled:
		w.close(r.Detail == "", "")
		w.foldEcho()
		return
	case r.outcome == journal.Healed, i.Notifications == 0:
		w.close(r.outcome == journal.Healed, "")
	}
	if news {
		w.world.Notifier.Incident(*i)
	}
}

// calls shows what a plan would send.
func (e *Engine) calls(table string, plan []policy.Action) []string {
	comment := pausenote.Note{Installation: e.Installation, Token: "TOKEN", Deadline: time.Now().Add(e.DrainTimeout + liftTime)}.String()
	var calls []string
	for _, action := range plan {
		for _, call := range action.Calls(table, comment) {
			calls = append(calls, call.String())
		}
	}
	return calls
}
