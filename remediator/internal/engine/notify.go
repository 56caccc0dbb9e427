package engine

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// An Alert says that a table may be stalled, or with Freshness that it may be too far behind.
// One with a Server says that this server is down or hangs, and needs no Table.
type Alert struct {
	Table     string
	Server    string
	Freshness bool
	StartsAt  time.Time
	Text      string
}

func (a Alert) symptom() policy.Symptom { return journal.Incident{Freshness: a.Freshness}.Symptom() }

// Notify records alerts, and returns without waiting for any work. If the journal fails, nothing starts.
// With ErrTooManyNames, only the alerts that found no room are left out.
func (e *Engine) Notify(alerts []Alert) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ctx.Err() != nil {
		return ErrStopping
	}
	e.reconsiderStorm()
	now := time.Now()
	var opened []*worker
	var leftOut error
	room := e.roomForUnlisted()
	notified := map[string]*worker{}
	for _, alert := range stallsFirst(alerts) {
		if alert.Table == "" {
			e.placeSoon(alert)
			continue
		}
		existing := e.workers[alert.Table]
		if notified[alert.Table] != nil || (existing != nil && !existing.takes(alert)) {
			continue
		}
		if existing == nil && !e.listed[alert.Table] {
			room--
			if room < 0 {
				leftOut = ErrTooManyNames
				continue
			}
		}
		w := e.workerFor(alert.Table, now)
		if existing == nil {
			opened = append(opened, w)
		}
		w.noteAlert(alert, now)
		notified[alert.Table] = w
	}
	if err := e.saveNow(); err != nil {
		for _, w := range opened {
			w.discard()
		}
		return err
	}
	for _, w := range notified {
		if w.phase == waiting {
			w.handleNotification()
		}
	}
	return leftOut
}

func stallsFirst(alerts []Alert) []Alert {
	alerts = slices.Clone(alerts)
	slices.SortStableFunc(alerts, func(a, b Alert) int { return int(a.symptom() - b.symptom()) })
	return alerts
}

// takes reports whether an alert belongs to the worker's incident. A stall takes over an incident of lag
// that is not being worked on, and lag waits until an incident of a stall has closed.
func (w *worker) takes(alert Alert) bool {
	if w.incident.Task != "" { // the alert comes again
		return false
	}
	if alert.symptom() == w.incident.Symptom() {
		return true
	}
	return alert.symptom() == policy.Stall && !w.busy()
}

func (w *worker) noteAlert(alert Alert, now time.Time) {
	i := w.incident
	i.Notifications++
	i.LastNotified = now
	w.markChanged(i)
	w.noteSuspect(alert.Server, now)
	if i.Notifications > 1 && i.Symptom() == alert.symptom() {
		return
	}
	i.SetSymptom(alert.symptom())
	w.forgetAnswer()
	i.Add(now, journal.AlertEvent, alert.Text)
	if !alert.StartsAt.IsZero() && alert.StartsAt.Before(i.Began) {
		i.Began = alert.StartsAt
	}
}

func (w *worker) handleNotification() {
	w.startObserving()
	w.jobs <- func() { w.attempt(nil) }
}
