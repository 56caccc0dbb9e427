package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/brakes"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/repair"
)

// Heal starts the confirmed actions of a plan, and returns the incident that shows their progress.
// The table is looked at again first, and every guard applies again.
func (e *Engine) Heal(_ context.Context, table string, request policy.Request) (journal.Incident, error) {
	request.Asked = time.Now()
	asked := cmp.Or(request.By, "A person") + " asked for " + request.Symptom().Wording().Remedy
	if slices.ContainsFunc(e.Brakes().Holds, func(h policy.Hold) bool { return request.Waives(h) && h.Tables.Match(table) }) {
		asked += ", despite their own hold"
	}
	incident, err := e.heal(table, request, asked+".", false)
	if err != nil {
		return journal.Incident{}, err
	}
	return incident(), nil
}

// HealInBatch is Heal for one of a batch's tables. The function reads its incident, also once the history has dropped that.
func (e *Engine) HealInBatch(table string, request policy.Request, tables int) (func() journal.Incident, error) {
	asked := "heal --all" + brakes.ByWhom(request.By) + " asked for a repair."
	return e.heal(table, request, asked, tables >= e.parts.Env.Settings().StormTables)
}

func (e *Engine) heal(table string, request policy.Request, asked string, inStorm bool) (func() journal.Incident, error) {
	r, err := e.reserveForPerson(table, asked, func(o *openIncident, _ bool) {
		o.startRequest(&request)
		o.forgetAnswer()
		o.inStorm = inStorm
	})
	if err == nil {
		err = e.fleet.confirm(r)
	}
	if err != nil {
		return nil, err
	}
	r.open.jobs <- job{request: &request}
	return handle{fleet: e.fleet, open: r.open}.Incident, nil
}

// reserveForPerson takes the line for the timeline, and the change that starts the work.
func (e *Engine) reserveForPerson(table, asked string, start func(o *openIncident, isNew bool)) (reservation, error) {
	f := e.fleet.lock()
	defer f.unlock()
	if err := f.mayStartWork(table); err != nil {
		return reservation{}, err
	}
	now := time.Now()
	r := f.reserve(table, now)
	r.open.incident.Add(now, journal.AlertEvent, asked)
	start(r.open, r.isNew)
	r.write = f.save()
	return r, nil
}

// Adopt has a stray undone, as if it had been in the journal. It fails if the table's worker is busy.
// An undo does not wait for its write.
func (e *Engine) Adopt(stray repair.Stray) bool {
	f := e.fleet.lock()
	defer f.unlock()
	if f.mayStartWork(stray.Table) != nil {
		return false
	}
	now := time.Now()
	step := stray.Step()
	o := f.openFor(stray.Table, now)
	o.requested = false
	o.startStep(step)
	o.incident.SetSymptom(policy.SymptomOf(step.Action.Remedy))
	o.incident.Add(now, journal.EvidenceEvent, "The table has "+stray.Name()+" of ours that is past its deadline, and not in the journal: "+stray.Note.String())
	f.history.markChanged(o.incident)
	o.jobs <- job{unfinished: true}
	return true
}
