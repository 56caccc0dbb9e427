package engine

import (
	"slices"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/policy"
)

// A book is the journal in memory. What could not be written stays marked, and goes with the next write.
type book struct {
	incidents []*journal.Incident // oldest first
	brakes    journal.Brakes
	lastID    uint64

	changed       map[uint64]*journal.Incident
	dropped       []uint64
	brakesChanged bool
	writeFailure  error
}

func newBook(state journal.State) book {
	b := book{brakes: state.Brakes, changed: map[uint64]*journal.Incident{}}
	if b.brakes.Attempts == nil {
		b.brakes.Attempts = map[string][]policy.Attempt{}
	}
	for _, incident := range state.Incidents {
		b.incidents, b.lastID = append(b.incidents, &incident), incident.ID
	}
	return b
}

func (b *book) add(incident *journal.Incident) *journal.Incident {
	b.lastID++
	incident.ID = b.lastID
	b.incidents = append(b.incidents, incident)
	b.touch(incident)
	return incident
}

func (b *book) touch(incident *journal.Incident) { b.changed[incident.ID] = incident }

func (b *book) forget(incidents ...*journal.Incident) {
	b.incidents = slices.DeleteFunc(b.incidents, func(i *journal.Incident) bool { return slices.Contains(incidents, i) })
	for _, incident := range incidents {
		delete(b.changed, incident.ID)
		b.dropped = append(b.dropped, incident.ID)
	}
}

// trim drops the oldest closed incidents beyond the limit.
func (b *book) trim(keep int) {
	var old []*journal.Incident
	for _, incident := range b.incidents {
		if len(b.incidents)-len(old) <= keep {
			break
		}
		if !incident.Open() {
			old = append(old, incident)
		}
	}
	if len(old) > 0 {
		b.forget(old...)
	}
}

func (e *Engine) save() error {
	if e.writeFailure == nil { // or each notification that is turned away would cost an old incident
		e.trim(e.world.Settings().KeepIncidents)
	}
	change := journal.Change{Delete: e.dropped}
	for _, incident := range e.changed {
		change.Put = append(change.Put, *incident)
	}
	if e.brakesChanged {
		change.Brakes = &e.brakes
	}
	err := e.world.Store.Save(change)
	if err == nil {
		clear(e.changed)
		e.dropped, e.brakesChanged = nil, false
	} else if e.writeFailure == nil {
		level.Error(e.world.Logger).Log("msg", "Cannot write the journal, so no repair will start", "err", err)
		e.world.Notifier.Trouble("The journal cannot be written, so no repair will start: " + err.Error())
	}
	e.writeFailure = err
	return err
}
