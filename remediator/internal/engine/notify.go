package engine

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// An Alert says that a table may be stalled, or with Freshness that it may be too far behind.
type Alert struct {
	Table     string
	Freshness bool
	StartsAt  time.Time
	Text      string
}

func (a Alert) symptom() policy.Symptom { return journal.Incident{Freshness: a.Freshness}.Symptom() }

// Notify records alerts, and returns without waiting for any work. If it fails, nothing starts.
func (e *Engine) Notify(alerts []Alert) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ctx.Err() != nil {
		return ErrStopping
	}
	now := time.Now()
	var opened []*worker
	notified := map[string]*worker{}
	for _, alert := range stallsFirst(alerts) {
		existing := e.workers[alert.Table]
		if notified[alert.Table] != nil || (existing != nil && !existing.takes(alert)) {
			continue
		}
		w := e.workerFor(alert.Table, now)
		if existing == nil {
			opened = append(opened, w)
		}
		w.noteAlert(alert, now)
		notified[alert.Table] = w
	}
	stormBefore := e.brakes.Storm
	if len(opened) > 0 {
		e.watchForStorm(now)
	}
	if err := e.saveNow(); err != nil {
		e.brakes.Storm = stormBefore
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
	return nil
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
	if i.Notifications > 1 && i.Symptom() == alert.symptom() {
		return
	}
	i.SetSymptom(alert.symptom())
	i.Add(now, journal.AlertEvent, alert.Text)
	if !alert.StartsAt.IsZero() && alert.StartsAt.Before(i.Began) {
		i.Began = alert.StartsAt
	}
}

func (w *worker) handleNotification() {
	w.startObserving()
	w.jobs <- func() { w.attempt(nil) }
}

func (e *Engine) watchForStorm(now time.Time) {
	settings := e.world.Settings()
	if e.failingTogether(now, settings) >= settings.StormTables {
		e.brakes.Storm.Engage(now, time.Duration(settings.StormWindow))
		e.brakesChanged = true
	}
}

func (e *Engine) failingTogether(now time.Time, settings config.Remediation) int {
	tables := map[string]bool{}
	for _, incident := range slices.Backward(e.incidents) {
		if now.Sub(incident.Opened) >= time.Duration(settings.StormWindow) {
			break
		}
		failing := incident.Notifications > 0 && incident.Outcome != journal.NotStalled
		if failing && e.world.Includes(incident.Table) {
			tables[incident.Table] = true
		}
	}
	return len(tables)
}
