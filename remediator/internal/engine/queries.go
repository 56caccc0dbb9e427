package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/brakes"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

// Work is what the engine has in hand at one moment.
type Work struct {
	Brakes          brakes.View
	Open            []status.OpenIncident // oldest first
	Queue           []string
	Repairing       int
	JournalWritable bool
}

// Work returns the engine's part of the status.
func (e *Engine) Work() Work {
	f := e.fleet.lock()
	defer f.unlock()
	work := Work{Brakes: f.brakes.InForce(), Open: []status.OpenIncident{}, Queue: []string{}, JournalWritable: f.writer.Failure() == nil}
	for _, o := range f.queue(time.Now()) {
		work.Queue = append(work.Queue, o.table)
	}
	holds := slices.DeleteFunc(slices.Clone(work.Brakes.Holds), func(h policy.Hold) bool { return !h.InForce(time.Now()) })
	for _, o := range f.open {
		if o.phase == repairing {
			work.Repairing++
		}
		work.Open = append(work.Open, status.Outline(*o.incident, holds))
	}
	slices.SortFunc(work.Open, func(a, b status.OpenIncident) int { return cmp.Compare(a.ID, b.ID) })
	return work
}

// JournalWritable reports whether the latest write succeeded.
func (e *Engine) JournalWritable() bool {
	f := e.fleet.lock()
	defer f.unlock()
	return f.writer.Failure() == nil
}

// Brakes returns the brakes in force.
func (e *Engine) Brakes() brakes.View {
	f := e.fleet.lock()
	defer f.unlock()
	return f.brakes.InForce()
}

// NewCase returns the case of a look, with what is asked of the table. It leaves the brakes out.
func (e *Engine) NewCase(look *facts.Look, symptom policy.Symptom, request *policy.Request) policy.Case {
	f := e.fleet.lock()
	defer f.unlock()
	return f.newCase(look, symptom, request)
}

// WithBrakes adds the brakes to a case.
func (e *Engine) WithBrakes(c policy.Case) policy.Case {
	f := e.fleet.lock()
	defer f.unlock()
	return f.withBrakes(c)
}

// Fleet returns the brakes and the work in hand, as someone sees them who has no table.
func (e *Engine) Fleet() policy.Fleet {
	f := e.fleet.lock()
	defer f.unlock()
	return f.brakesFor("", nil)
}

// Incidents returns a table's incidents, or with "" those of all, newest first.
func (e *Engine) Incidents(table string) []journal.Incident {
	f := e.fleet.lock()
	defer f.unlock()
	incidents := []journal.Incident{}
	for _, incident := range slices.Backward(f.history.incidents) {
		if table == "" || incident.Table == table {
			incidents = append(incidents, *incident)
		}
	}
	return incidents
}

// Incident returns one incident.
func (e *Engine) Incident(_ context.Context, id uint64) (journal.Incident, error) {
	f := e.fleet.lock()
	defer f.unlock()
	if incident := f.history.byID(id); incident != nil {
		return *incident, nil
	}
	return journal.Incident{}, fmt.Errorf("incident %d %w; old ones are dropped", id, status.ErrNotFound)
}

// OpenIncident returns a table's open incident, if it has one.
func (e *Engine) OpenIncident(table string) (_ journal.Incident, isOpen bool) {
	f := e.fleet.lock()
	defer f.unlock()
	if o := f.open[table]; o != nil {
		return *o.incident, true
	}
	return journal.Incident{}, false
}

// TablesWithIncidents returns their names, in order.
func (e *Engine) TablesWithIncidents() []string {
	f := e.fleet.lock()
	defer f.unlock()
	tables := map[string]bool{}
	for _, incident := range f.history.incidents {
		tables[incident.Table] = true
	}
	return slices.Sorted(maps.Keys(tables))
}
