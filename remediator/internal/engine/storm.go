package engine

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// countTowardsStorm takes the look that an alert of a stall has led to.
func (f *fleet) countTowardsStorm(o *openIncident, look *facts.Look) {
	if f.failing[o.incident.ID] || o.incident.Symptom() != policy.Stall {
		return
	}
	// A read that fails does not clear a table, but neither does it make a table of a name that Pinot has never listed.
	unknownName := look.Failure != "" && f.listing.Latest().Lacks(o.table)
	if unknownName || !policy.BearsOutStall(look) {
		return
	}
	f.failing[o.incident.ID] = true
	settings := f.env.Settings()
	window := time.Duration(settings.StormWindow)
	last, tables, isStorm := policy.LastOfStorm(f.stalls(nil), settings.StormTables, window, o.incident.Opened)
	if !isStorm {
		return
	}
	f.brakes.EngageStorm(tables, last, window, time.Now())
	for _, other := range f.open {
		recent := last.Sub(other.incident.Opened) < window
		other.inStorm = other.inStorm || (recent && f.failing[other.incident.ID])
	}
}

// stalls returns those that count towards a storm, oldest first. It takes some unchecked incidents as if they had failed.
func (f *fleet) stalls(unchecked map[uint64]bool) []policy.ConfirmedStall {
	var stalls []policy.ConfirmedStall
	stormEnded := f.brakes.InForce().StormEnded
	for _, incident := range f.history.incidents {
		counts := unchecked[incident.ID] || (f.failing[incident.ID] && incident.Outcome != journal.NotStalled)
		if counts && incident.Opened.After(stormEnded) && f.env.Includes(incident.Table) {
			stalls = append(stalls, policy.ConfirmedStall{Table: incident.Table, Reported: incident.Opened})
		}
	}
	return stalls
}

// wasSeenFailing reads from the journal what countTowardsStorm found in an earlier process.
func wasSeenFailing(i journal.Incident) bool {
	return i.Notifications > 0 && i.Symptom() == policy.Stall && i.Cause != ""
}

// awaitUncheckedAlerts holds a repair back while the alerts that have yet to be checked could make a storm.
// Alerts that come meanwhile are not waited for, so a flood of them cannot put a repair off for ever. It returns how long it waited.
func (w *worker) awaitUncheckedAlerts() time.Duration {
	began := time.Now()
	for w.handle.stormIsInDoubt(began) {
		if !sleep.For(w.ctx, min(w.Env.Window, time.Second)) {
			break
		}
	}
	return time.Since(began)
}

func (h handle) stormIsInDoubt(cutoff time.Time) bool {
	f := h.fleet.lock()
	defer f.unlock()
	now := time.Now()
	if f.brakes.InForce().Storm.IsOn(now) {
		return false
	}
	unchecked := map[uint64]bool{}
	for _, other := range f.open {
		if other.isUnchecked() && !other.incident.Opened.After(cutoff) {
			unchecked[other.incident.ID] = true
		}
	}
	if len(unchecked) == 0 {
		return false
	}
	settings := f.env.Settings()
	isOld := func(stall policy.ConfirmedStall) bool {
		return now.Sub(stall.Reported) >= time.Duration(settings.StormWindow)
	}
	return policy.CountTables(slices.DeleteFunc(f.stalls(unchecked), isOld)) >= settings.StormTables
}

// isUnchecked reports whether an alert says that the table is stalled, and no look has yet been taken.
func (o *openIncident) isUnchecked() bool {
	i := o.incident
	lookIsComing := o.phase == observing || time.Since(i.LastNotified) < notificationShelfLife
	notLookedAt := i.Outcome == journal.Observing && !o.looked
	return i.Notifications > 0 && i.Symptom() == policy.Stall && notLookedAt && lookIsComing
}
