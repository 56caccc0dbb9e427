package engine

import (
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/repair"
	"github.com/pinot-guard/pinot-guard/remediator/internal/store"
)

const (
	// While a brake is on, the guards of a table are asked again this often, and less often the more incidents are open.
	askGuardsEvery       = 10 * time.Minute
	incidentsPerGuardAsk = 100
)

// A handle is a worker's only way to the fleet. Each method holds the lock for one operation on one incident.
// The exported ones are what a repair sees.
type handle struct {
	fleet fleetLock
	open  *openIncident
}

func (h handle) Incident() journal.Incident {
	f := h.fleet.lock()
	defer f.unlock()
	return *h.open.incident
}

func (h handle) Edit(change func(*journal.Incident)) *store.Write {
	f := h.fleet.lock()
	defer f.unlock()
	change(h.open.incident)
	f.history.markChanged(h.open.incident)
	return f.save()
}

func (h handle) Tell(kind journal.EventKind, text string) {
	level.Info(h.open.logger).Log("msg", text, "event", kind)
	h.Edit(func(i *journal.Incident) { i.Add(time.Now(), kind, text) })
}

func (h handle) Fleet() policy.Fleet {
	f := h.fleet.lock()
	defer f.unlock()
	return f.brakesFor(h.open.table, h.open.request)
}

// RestartSent tells people, as whoever sees the server go should not have to wait for the proof to learn why.
func (h handle) RestartSent() {
	f := h.fleet.lock()
	defer f.unlock()
	f.sendNotice(h.open)
}

// RestartEnded forgets the alerts from before the restart, which say nothing of the server any more.
func (h handle) RestartEnded(restart journal.PendingRestart) {
	f := h.fleet.lock()
	defer f.unlock()
	delete(f.servers.told, restart.Server)
	f.brakes.RestartEnded(restart.Started, time.Now())
}

func (h handle) newCase(look *facts.Look, symptom policy.Symptom, request *policy.Request) policy.Case {
	f := h.fleet.lock()
	defer f.unlock()
	return f.newCase(look, symptom, request)
}

func (h handle) withBrakes(c policy.Case) policy.Case {
	f := h.fleet.lock()
	defer f.unlock()
	return f.withBrakes(c)
}

// objectionWithoutLook spares Pinot the looks that could lead to nothing. Each table is
// still looked at first, and again from time to time, so that a brake does not hide what a guard has to say.
func (h handle) objectionWithoutLook() policy.Objection {
	f := h.fleet.lock()
	defer f.unlock()
	o := h.open
	now := time.Now()
	if o.request != nil || f.brakes.InForce().IsStopped(o.table) || !now.Before(o.answer.until) {
		return policy.Objection{}
	}
	c := f.newCase(facts.Unread(o.table, now), o.incident.Symptom(), nil)
	return policy.ObjectionWithoutLook(f.withBrakes(c), o.answer.faults, o.incident.Objection)
}

// noteFirstLook takes the look that an attempt is decided on.
func (h handle) noteFirstLook(look *facts.Look) {
	f := h.fleet.lock()
	defer f.unlock()
	o := h.open
	o.looked = true
	o.noteEvidence(look, f.env.Window)
	f.history.markChanged(o.incident)
	if o.request != nil {
		return
	}
	f.countTowardsStorm(o, look)
	longest := askGuardsEvery * time.Duration(1+len(f.open)/incidentsPerGuardAsk)
	o.answer = guardsAnswer{faults: policy.Faults(look.Verdict), until: look.Time.Add(policy.GuardsHoldFor(look, longest))}
	o.severity = policy.SeverityOf(look, o.incident.Began)
}

// noteLaterLook takes a look between two steps.
func (h handle) noteLaterLook(look *facts.Look) {
	f := h.fleet.lock()
	defer f.unlock()
	if h.open.notePartitions(look, f.env.Window) {
		f.history.markChanged(h.open.incident)
	}
}

// reserveStep decides, and takes the step's place among the repairs under the same lock, so two workers cannot both take the last one.
// With no action to take, the step is nil. tableRows is for the first step of a repair.
func (h handle) reserveStep(c *policy.Case, tableRows *int64) (*journal.Step, reservation, policy.Objection) {
	f := h.fleet.lock()
	defer f.unlock()
	o := h.open
	c.Fleet = f.brakesFor(o.table, o.request)
	c.Settings = f.env.Settings().For(o.table) // a reload may have changed them
	decision := policy.Decide(c.ForCall())
	if decision.Action == nil || f.ctx.Err() != nil {
		return nil, reservation{}, decision.Objection
	}
	if o.mustGiveWay {
		return nil, reservation{}, policy.GiveWayToStall
	}
	now := time.Now()
	step := repair.NewStep(f.env.Options, *c, *decision.Action, now)
	r := f.reserve(o.table, now)
	r.charge = f.brakes.Charge(*c, *step, now)
	o.startStep(step)
	o.holdServerOf(step.Action)
	o.incident.Add(now, journal.NoteEvent, "Starting "+step.Action.String()+".")
	if partial := step.Action.Partial; partial != nil {
		o.incident.Add(now, journal.NoteEvent, partial.Words())
	}
	if len(c.Tried) == 0 {
		o.incident.RowsBefore = tableRows
	}
	r.write = f.save()
	return step, r, policy.Objection{}
}

// cancel is for a step that was refused at its call.
func (h handle) cancel(r reservation) {
	f := h.fleet.lock()
	defer f.unlock()
	f.cancel(r)
}

func (h handle) noteStuck(place policy.Place) {
	f := h.fleet.lock()
	defer f.unlock()
	f.brakes.NoteStuck(h.open.table, place)
}

// stopTable stops the table's repairs, and returns the refusal that follows.
func (h handle) stopTable(shortfall policy.Shortfall) policy.Objection {
	f := h.fleet.lock()
	defer f.unlock()
	shortfall.Incident = h.open.incident.ID
	shortfall.Time = time.Now()
	f.brakes.StopTable(h.open.table, shortfall)
	return shortfall.Objection(h.open.table)
}

func (h handle) endStop() {
	f := h.fleet.lock()
	defer f.unlock()
	f.brakes.RowsAreBack(h.open.table)
	h.open.forgetAnswer()
}

// stopRestarts stops every restart in the cluster, and returns the refusal that follows.
func (h handle) stopRestarts(notBack repair.ServerNotBack) policy.Objection {
	f := h.fleet.lock()
	defer f.unlock()
	failure := policy.RestartFailure{Server: notBack.Server, Table: h.open.table, Incident: h.open.incident.ID, Time: time.Now(), Missing: notBack.Missing}
	f.brakes.StopRestarts(failure)
	return failure.Objection()
}

func (h handle) endAttempt(r result) {
	f := h.fleet.lock()
	defer f.unlock()
	f.endAttempt(h.open, r)
}
