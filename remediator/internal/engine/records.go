package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// records are the journal in memory, and what has changed since it was last written. The engine's lock guards them.
type records struct {
	incidents []*journal.Incident // oldest first
	brakes    journal.Brakes
	lastID    uint64
	// failing has the ids of the incidents that count towards a storm.
	failing map[uint64]bool

	changed       map[uint64]*journal.Incident
	dropped       []uint64
	brakesChanged bool
}

func newRecords(state journal.State) records {
	r := records{brakes: state.Brakes.Clone(), lastID: max(state.LastID, state.Brakes.LastID), changed: map[uint64]*journal.Incident{}}
	r.failing = map[uint64]bool{}
	for _, incident := range state.Incidents {
		r.failing[incident.ID] = wasSeenFailing(incident)
		r.incidents = append(r.incidents, &incident)
		r.lastID = max(r.lastID, incident.ID)
	}
	return r
}

func (r *records) add(incident *journal.Incident) *journal.Incident {
	r.lastID++
	incident.ID = r.lastID
	r.incidents = append(r.incidents, incident)
	r.markChanged(incident)
	return incident
}

func (r *records) incidentByID(id uint64) *journal.Incident {
	if i := slices.IndexFunc(r.incidents, func(i *journal.Incident) bool { return i.ID == id }); i >= 0 {
		return r.incidents[i]
	}
	return nil
}

func (r *records) markChanged(incident *journal.Incident) { r.changed[incident.ID] = incident }

func (r *records) forget(incidents ...*journal.Incident) {
	r.incidents = slices.DeleteFunc(r.incidents, func(i *journal.Incident) bool { return slices.Contains(incidents, i) })
	for _, incident := range incidents {
		delete(r.changed, incident.ID)
		delete(r.failing, incident.ID)
		r.dropped = append(r.dropped, incident.ID)
		if incident.ID > r.brakes.LastID { // so that the id is not given again after a restart
			r.brakes.LastID = incident.ID
			r.brakesChanged = true
		}
	}
}

// trim drops the oldest closed incidents beyond the limit. Those of late alerts go first, unless someone may still be reading them.
func (r *records) trim(keep int) {
	r.dropOldest(keep, func(i *journal.Incident) bool { return i.EchoOf != 0 && time.Since(i.Closed) >= echoTime })
	r.dropOldest(keep, func(i *journal.Incident) bool { return !i.Open() })
}

func (r *records) dropOldest(keep int, mayGo func(*journal.Incident) bool) {
	var old []*journal.Incident
	for _, incident := range r.incidents {
		if len(r.incidents)-len(old) <= keep {
			break
		}
		if mayGo(incident) {
			old = append(old, incident)
		}
	}
	if len(old) > 0 {
		r.forget(old...)
	}
}

// takeChange returns a copy of what has changed, which can be written without the lock.
func (r *records) takeChange() journal.Change {
	change := journal.Change{Delete: r.dropped}
	for incident := range maps.Values(r.changed) {
		change.Put = append(change.Put, *incident)
	}
	if r.brakesChanged {
		change.Brakes = new(r.brakes.Clone())
	}
	clear(r.changed)
	r.dropped = nil
	r.brakesChanged = false
	return change
}

// putBack marks a change that could not be written, so that it goes with the next.
func (r *records) putBack(change journal.Change) {
	unwritten := map[uint64]bool{}
	for _, incident := range change.Put {
		unwritten[incident.ID] = true
	}
	for _, incident := range r.incidents {
		if unwritten[incident.ID] {
			r.markChanged(incident)
		}
	}
	r.dropped = append(change.Delete, r.dropped...)
	r.brakesChanged = r.brakesChanged || change.Brakes != nil
}
