package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/remediator/internal/store"
)

// mostUnlisted bounds the open incidents of names that Pinot has not listed. Those of its tables are bounded by their number.
const mostUnlisted = 1000

// ErrTooManyNames is the answer to alerts for which there is no room. The sender should try them again.
var ErrTooManyNames = fmt.Errorf("%d incidents are open for names that Pinot has not listed, so alerts for more such names must wait; "+
	"check the alerts' table label, and set --cluster if they are another cluster's", mostUnlisted)

// An Alert says that a table may be stalled, or with Freshness that it may be too far behind, or with Copies that it may lack one.
// One with a Server says that this server is down or hangs, and needs no Table.
type Alert struct {
	Table     string
	Server    string
	Freshness bool
	Copies    bool
	StartsAt  time.Time
	Text      string
}

func (a Alert) symptom() policy.Symptom {
	return journal.Incident{Freshness: a.Freshness, Copies: a.Copies}.Symptom()
}

// Notify records alerts, and returns without waiting for any work. If the journal fails, nothing starts.
// With ErrTooManyNames, only the alerts that found no room are left out.
func (e *Engine) Notify(alerts []Alert) error {
	taken, err := e.takeAlerts(alerts)
	if err != nil {
		return err
	}
	err = taken.write.Wait(store.Timeout)
	f := e.fleet.lock()
	defer f.unlock()
	for o, isNew := range taken.incidents {
		switch {
		case o.phase != waiting:
		case err == nil:
			o.startObserving()
			o.jobs <- job{}
		case isNew && o.incident.Notifications == 1: // a later notification may yet be stored
			f.discard(o)
		}
	}
	return cmp.Or(err, taken.leftOut)
}

// takenAlerts are those of one notification, until the journal has them.
type takenAlerts struct {
	// incidents says of each whether the notification has opened it.
	incidents map[*openIncident]bool
	write     *store.Write
	leftOut   error
}

func (e *Engine) takeAlerts(alerts []Alert) (taken takenAlerts, err error) {
	listed := e.parts.Listing.Latest()
	f := e.fleet.lock()
	defer f.unlock()
	if e.ctx.Err() != nil {
		return taken, status.ErrStopping
	}
	now := time.Now()
	room := mostUnlisted
	for table := range f.open {
		if !listed.Has(table) {
			room--
		}
	}
	taken.incidents = map[*openIncident]bool{}
	for _, alert := range stallsFirst(alerts) {
		if alert.Table == "" {
			e.assignSoon(f, alert)
			continue
		}
		existing := f.open[alert.Table]
		if existing != nil && existing.incident.Copies && !alert.Copies {
			existing.mustGiveWay = existing.busy()
		}
		if _, isTaken := taken.incidents[existing]; isTaken || (existing != nil && !existing.takes(alert)) {
			continue
		}
		if existing != nil && existing.incident.Copies && !alert.Copies { // what came of that says nothing of this
			f.closeIncident(existing, notRecovered, "A more urgent fault has come. The copies are looked at again at their next alert.")
			existing = nil
		}
		if existing == nil && !listed.Has(alert.Table) {
			room--
			if room < 0 {
				taken.leftOut = ErrTooManyNames
				continue
			}
		}
		o := f.openFor(alert.Table, now)
		o.noteAlert(alert, now)
		f.history.markChanged(o.incident)
		taken.incidents[o] = existing == nil
	}
	taken.write = f.save()
	return taken, nil
}

func stallsFirst(alerts []Alert) []Alert {
	alerts = slices.Clone(alerts)
	slices.SortStableFunc(alerts, func(a, b Alert) int { return int(a.symptom() - b.symptom()) })
	return alerts
}

// takes reports whether an alert belongs to the incident. A more urgent symptom takes over an
// incident that is not being worked on, and a less urgent one waits until that has closed.
func (o *openIncident) takes(alert Alert) bool {
	if o.incident.Task != "" { // the alert comes again
		return false
	}
	if alert.symptom() == o.incident.Symptom() {
		return true
	}
	return alert.symptom() < o.incident.Symptom() && !o.busy()
}

func (o *openIncident) noteAlert(alert Alert, now time.Time) {
	i := o.incident
	i.Notifications++
	i.LastNotified = now
	o.noteSuspect(alert.Server, now)
	if i.Notifications > 1 && i.Symptom() == alert.symptom() {
		return
	}
	i.SetSymptom(alert.symptom())
	o.forgetAnswer()
	i.Add(now, journal.AlertEvent, alert.Text)
	if !alert.StartsAt.IsZero() && alert.StartsAt.Before(i.Began) {
		i.Began = alert.StartsAt
	}
}
