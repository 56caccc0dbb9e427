package engine

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// A notification that finds nothing wrong this soon after an incident is counted as an echo of it.
const echoTime = 15 * time.Minute

// The history is every incident that is kept, and which of them the writer has yet to be given.
type history struct {
	incidents []*journal.Incident // oldest first
	lastID    uint64

	changed map[uint64]*journal.Incident
	dropped []uint64
}

func newHistory(stored journal.State) history {
	h := history{lastID: max(stored.LastID, stored.Brakes.LastID), changed: map[uint64]*journal.Incident{}}
	for _, incident := range stored.Incidents {
		h.incidents = append(h.incidents, &incident)
		h.lastID = max(h.lastID, incident.ID)
	}
	return h
}

func (h *history) add(incident *journal.Incident) *journal.Incident {
	h.lastID++
	incident.ID = h.lastID
	h.incidents = append(h.incidents, incident)
	h.markChanged(incident)
	return incident
}

func (h *history) byID(id uint64) *journal.Incident {
	if i := slices.IndexFunc(h.incidents, func(i *journal.Incident) bool { return i.ID == id }); i >= 0 {
		return h.incidents[i]
	}
	return nil
}

func (h *history) markChanged(incident *journal.Incident) { h.changed[incident.ID] = incident }

func (h *history) hasChanged() bool { return len(h.changed) > 0 || len(h.dropped) > 0 }

// takeChange returns a copy of what has changed, which can be written without the lock.
func (h *history) takeChange() journal.Change {
	change := journal.Change{Delete: h.dropped}
	for _, incident := range h.changed {
		change.Put = append(change.Put, *incident)
	}
	clear(h.changed)
	h.dropped = nil
	return change
}

func (h *history) forget(incidents ...*journal.Incident) {
	h.incidents = slices.DeleteFunc(h.incidents, func(i *journal.Incident) bool { return slices.Contains(incidents, i) })
	for _, incident := range incidents {
		delete(h.changed, incident.ID)
		h.dropped = append(h.dropped, incident.ID)
	}
}

// trim drops the oldest closed incidents beyond the limit. Those of late alerts go first, unless someone may still be reading them.
func (h *history) trim(keep int) {
	h.dropOldest(keep, func(i *journal.Incident) bool { return i.EchoOf != 0 && time.Since(i.Closed) >= echoTime })
	h.dropOldest(keep, func(i *journal.Incident) bool { return !i.Open() })
}

func (h *history) dropOldest(keep int, mayGo func(*journal.Incident) bool) {
	var old []*journal.Incident
	for _, incident := range h.incidents {
		if len(h.incidents)-len(old) <= keep {
			break
		}
		if mayGo(incident) {
			old = append(old, incident)
		}
	}
	if len(old) > 0 {
		h.forget(old...)
	}
}

// linkEcho marks an incident that found nothing wrong, if it comes on the heels of another. Alerts outlive their cause by a minute or so.
func (h *history) linkEcho(late *journal.Incident) {
	if late.Notifications == 0 || len(late.Attempts) > 0 {
		return
	}
	for _, earlier := range slices.Backward(h.incidents) {
		if earlier == late || earlier.Table != late.Table || earlier.EchoOf != 0 {
			continue
		}
		if min(time.Since(earlier.Closed), time.Since(earlier.LastNotified)) < echoTime {
			earlier.Notifications += late.Notifications
			earlier.LastNotified = late.LastNotified
			h.markChanged(earlier)
			late.EchoOf = earlier.ID
		}
		return
	}
}

// KeepGaps takes gaps that leave the ledger, so that the incidents which left them keep their loss.
func (e *Engine) KeepGaps(gaps []journal.Gap) {
	if len(gaps) == 0 {
		return
	}
	f := e.fleet.lock()
	defer f.unlock()
	for _, incident := range f.history.incidents {
		if incident.KeepGaps(gaps) {
			f.history.markChanged(incident)
		}
	}
	if f.history.hasChanged() {
		f.save()
	}
}
