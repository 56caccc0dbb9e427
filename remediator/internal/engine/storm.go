package engine

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// countTowardsStorm takes the look that an alert of a stall has led to. The caller holds the lock.
func (w *worker) countTowardsStorm(look *facts.Look) {
	if w.failing[w.incident.ID] || w.incident.Symptom() != policy.Stall {
		return
	}
	// A read that fails does not clear a table, but neither does it make a table of a name that Pinot has never listed.
	unknownName := look.Failure != "" && w.listed.lacks(w.table)
	if unknownName || !policy.BearsOutStall(look) {
		return
	}
	w.failing[w.incident.ID] = true
	settings := w.world.Settings()
	window := time.Duration(settings.StormWindow)
	if last, tables, isStorm := policy.LastOfStorm(w.failures(nil), settings.StormTables, window, w.incident.Opened); isStorm {
		if !w.brakes.Storm.IsOn(time.Now()) {
			w.brakes.Storm.Tables = 0 // that of an earlier storm
		}
		w.brakes.Storm.Engage(last, window)
		w.brakes.Storm.Tables = max(w.brakes.Storm.Tables, tables)
		w.brakesChanged = true
		w.saveSoon()
		for _, other := range w.workers {
			recent := last.Sub(other.incident.Opened) < window
			other.inStorm = other.inStorm || (recent && w.failing[other.incident.ID])
		}
	}
}

// sendNotice tells people how the incident stands. The caller holds the lock.
func (w *worker) sendNotice() {
	w.partitionsUntold = false
	if w.incident.BelongsToAnother() {
		return
	}
	w.inStorm = w.inStorm || w.incident.Refusal == policy.Storm
	if !w.inStorm {
		w.world.Notifier.Incident(*w.incident)
		return
	}
	open := 0
	for _, other := range w.workers {
		if other.inStorm || other.isSuspect() {
			open++
		}
	}
	w.world.Notifier.InStorm(*w.incident, open)
}

// failures returns the stalls that count towards a storm, oldest first. It takes the suspects as if they had failed.
// The caller holds the lock.
func (e *Engine) failures(suspects map[uint64]bool) []policy.ConfirmedStall {
	var failures []policy.ConfirmedStall
	for _, incident := range e.incidents {
		counts := suspects[incident.ID] || (e.failing[incident.ID] && incident.Outcome != journal.NotStalled)
		if counts && incident.Opened.After(e.brakes.StormEnded) && e.world.Includes(incident.Table) {
			failures = append(failures, policy.ConfirmedStall{Table: incident.Table, Reported: incident.Opened})
		}
	}
	return failures
}

// wasSeenFailing reads from the journal what countTowardsStorm found in an earlier process.
func wasSeenFailing(i journal.Incident) bool {
	return i.Notifications > 0 && i.Symptom() == policy.Stall && i.Cause != ""
}

// awaitSuspects holds a repair back while the alerts that have yet to be checked could make a storm.
// Alerts that come meanwhile are not waited for, so a flood of them cannot put a repair off for ever. It returns how long it waited.
func (w *worker) awaitSuspects() time.Duration {
	began := time.Now()
	for w.stormIsInDoubt(began) {
		if !sleep.For(w.ctx, min(w.Window, time.Second)) {
			break
		}
	}
	return time.Since(began)
}

func (w *worker) stormIsInDoubt(cutoff time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	if w.brakes.Storm.IsOn(now) {
		return false
	}
	settings := w.world.Settings()
	window := time.Duration(settings.StormWindow)
	suspects := map[uint64]bool{}
	for _, other := range w.workers {
		if other.isSuspect() && !other.incident.Opened.After(cutoff) {
			suspects[other.incident.ID] = true
		}
	}
	if len(suspects) == 0 {
		return false
	}
	recent := slices.DeleteFunc(w.failures(suspects), func(f policy.ConfirmedStall) bool { return now.Sub(f.Reported) >= window })
	return policy.CountTables(recent) >= settings.StormTables
}

// isSuspect reports whether an alert says that the table is stalled, and no look has yet been taken. The caller holds the lock.
func (w *worker) isSuspect() bool {
	i := w.incident
	lookIsComing := w.phase == observing || time.Since(i.LastNotified) < notificationShelfLife
	unchecked := i.Outcome == journal.Observing && !w.looked
	return i.Notifications > 0 && i.Symptom() == policy.Stall && unchecked && lookIsComing
}
