package engine

import (
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/brakes"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/store"
)

// Changes to the fleet meet their writes by one rule: tighten before the write, and loosen after it.
// A reservation or a hold applies at once. Work starts, and an ack or a release applies, only once it is stored.

// A reservation keeps a table for work that waits for its write.
type reservation struct {
	open *openIncident
	// The state and the incident as they were, and whether the incident was opened for this work.
	state    state
	incident journal.Incident
	isNew    bool
	// charge is what a step has cost.
	charge brakes.Charge
	write  *store.Write
}

// reserve comes before the change that starts some work.
func (f *fleet) reserve(table string, now time.Time) reservation {
	isNew := f.open[table] == nil
	o := f.openFor(table, now)
	f.history.markChanged(o.incident)
	return reservation{open: o, state: o.state, incident: *o.incident, isNew: isNew}
}

// cancel gives back what was reserved for work that has changed nothing. It touches only what is that work's own.
func (f *fleet) cancel(r reservation) {
	r.open.revert(r.state, r.incident)
	f.history.markChanged(r.open.incident)
	f.brakes.Refund(r.charge)
	if r.isNew {
		f.discard(r.open)
	}
	f.fillPlaces() // the table may have been passed over meanwhile
}

// discard drops an incident whose opening could not be written down.
func (f *fleet) discard(o *openIncident) {
	f.closeIncident(o, notRecovered, "")
	f.history.forget(o.incident)
}

// confirm waits for a reservation's write, and cancels it if that fails.
func (l fleetLock) confirm(r reservation) error {
	err := r.write.Wait(store.Timeout)
	if err != nil {
		f := l.lock()
		defer f.unlock()
		f.cancel(r)
	}
	return err
}

// Command carries out a person's command. If the journal fails, only what it tightens is in force, and it is not on record.
func (e *Engine) Command(command *brakes.Command) error {
	f := e.fleet.lock()
	f.brakes.Begin(command)
	write := f.save()
	f.unlock()

	err := write.Wait(store.Timeout)

	f = e.fleet.lock()
	defer f.unlock()
	f.brakes.End(command, err == nil)
	if err == nil {
		f.follow(command)
	}
	return err
}

// Apply is Command for what has happened whether or not it can be written down.
func (e *Engine) Apply(command *brakes.Command) {
	f := e.fleet.lock()
	defer f.unlock()
	f.brakes.Begin(command)
	f.brakes.End(command, true)
	f.follow(command)
}

// follow notes a command in the incidents that it is about.
func (f *fleet) follow(command *brakes.Command) {
	for _, o := range f.open {
		var isAbout bool
		switch command.Kind {
		case journal.HealAllControl, journal.HealAllEndedControl:
		case journal.StormControl:
			isAbout = o.incident.Refusal == policy.Storm
		default:
			isAbout = command.Tables.Match(o.table)
		}
		if isAbout {
			o.incident.Add(time.Now(), journal.NoteEvent, command.Text)
			f.history.markChanged(o.incident)
		}
		if isAbout && command.Kind == journal.AckControl {
			o.forgetAnswer()
		}
	}
}
