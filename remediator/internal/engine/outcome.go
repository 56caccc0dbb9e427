package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// A notification that finds nothing wrong this soon after an incident is counted as an echo of it.
const echoTime = 15 * time.Minute

// A result is how an attempt ended.
type result struct {
	outcome journal.Outcome
	policy.Objection
	plan []policy.Action // of a dry run, also under a brake
	// surveys name the targets of the plan's restarts.
	surveys map[string]policy.Survey
	proof   string
	// stillStalled has the partitions that a healed repair has not reached.
	stillStalled []int
	// unattended marks a repair that no person asked for. Only those show whether a storm is over.
	unattended bool
}

var noSuchTable = result{outcome: journal.NotStalled, Objection: policy.Objection{Detail: "Pinot has no such real-time table."}}

func failed(detail string) result {
	return result{outcome: journal.Failed, Objection: policy.Objection{Detail: detail}}
}

func (r result) healedAll() bool { return r.outcome == journal.Healed && len(r.stillStalled) == 0 }

// ending says how the incident ends if it ends with this result.
func (r result) ending() ending {
	foundWell := r.outcome == journal.NotStalled && (r.Detail == "" || r.Objection == commitNeverSent)
	return ending(foundWell || r.healedAll() || r.Objection == policy.NoLongerStalled)
}

// conclude ends an attempt, and tells people what is new.
func (w *worker) conclude(r result) {
	var tableRows *int64
	if w.current().Step != nil {
		tableRows = w.countTableRows()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.end(r, tableRows)
}

// end is conclude for a caller that holds the lock.
func (w *worker) end(r result, tableRows *int64) {
	acted := w.incident.Step != nil
	defer w.leaveOrJoinQueue(r)
	w.inHand = ""
	w.markChanged(w.incident)
	w.saveSoon()
	if acted {
		w.endRepair(r, tableRows)
	}
	if r.outcome == journal.NotStalled && w.stopped() && !w.incident.Busy() {
		w.dropAttempt() // a table that has lost rows is not well, however it consumes
		return
	}
	if r.outcome == journal.NotStalled && !w.incident.Busy() {
		w.endUnaided(r)
		return
	}
	news := acted || w.partitionsUntold || r.outcome != w.incident.Outcome || r.Refusal != w.incident.Refusal
	w.finish(r.outcome, r.Objection, time.Now())
	if r.outcome == journal.NotStalled {
		w.linkEcho()
	}
	w.noteAttempt(r, acted)
	w.noteOutcome(r)
	if news {
		w.announce()
		w.tellLead()
	}
	w.closeIfOver(r)
	if news && r.outcome != journal.NotStalled {
		w.sendNotice()
	}
}

func (w *worker) endRepair(r result, tableRows *int64) {
	now := time.Now()
	w.repairsEnded++
	w.forgetAnswer()
	w.incident.RowsAfter = tableRows
	w.incident.Proof = r.proof
	if r.outcome == journal.Healed {
		cured := slices.DeleteFunc(w.incident.Unrecovered(), func(id int) bool { return slices.Contains(r.stillStalled, id) })
		markRecovered(w.incident, cured, now)
	}
	w.editAttempt(func(a *policy.PastRepair) { a.Ended = now })
	if !r.unattended {
		return
	}
	settings := w.world.Settings()
	if r.outcome == journal.Failed {
		w.brakes.Storm.RepairFailed(now, time.Duration(settings.StormWindow))
	} else {
		w.brakes.Storm.RepairWorked(now, settings.MaxConcurrent, settings.MaxConcurrentAfterStorm)
	}
	w.brakesChanged = true
}

// endUnaided closes an incident that was stalled at an earlier look, and keeps that look's outcome.
func (w *worker) endUnaided(r result) {
	why := r.Detail
	if r.ending() == recovered {
		why = "The table is " + w.incident.Symptom().Wording().Over + " again." + w.incident.RecoveryNote()
	}
	w.dropAttempt()
	w.closeIncident(r.ending(), why)
	w.sendNotice()
}

func (w *worker) noteAttempt(r result, acted bool) {
	i := w.incident
	attempt := journal.Attempt{
		Started:   cmp.Or(w.started, i.Decided), // that of an earlier process is not known
		Ended:     i.Decided,
		Outcome:   r.outcome,
		Objection: r.Objection,
		Requested: w.requested || i.Notifications == 0,
		Rehearsed: len(r.plan) > 0,
		Actions:   r.plan,
		Proof:     r.proof,
	}
	if attempt.Requested {
		attempt.By = i.AskedBy
	}
	if acted {
		attempt.Actions = i.Actions
	}
	i.AddAttempt(attempt)
}

func (w *worker) noteOutcome(r result) {
	if len(r.plan) > 0 {
		w.incident.Rehearsed = true
		w.incident.Actions = r.plan
		w.incident.Calls = w.calls(w.table, r.plan, r.surveys)
	}
	w.metrics.concluded(*w.incident)
}

func (w *worker) announce() {
	i := w.incident
	i.Add(i.Decided, journal.OutcomeEvent, i.Account())
	severity := level.Info
	if i.Outcome == journal.Failed || i.Outcome == journal.Refused {
		severity = level.Warn
	}
	severity(w.logger).Log("msg", i.Account(), "outcome", i.Outcome, "cause", i.Cause, "refusal", i.Refusal)
}

// closeIfOver leaves open an incident that an alert is still about, or whose lost rows may come back, so that it is watched.
func (w *worker) closeIfOver(r result) {
	onlyAskedFor := w.incident.Notifications == 0
	isOver := r.outcome == journal.NotStalled || r.healedAll() || onlyAskedFor
	if isOver && (!w.stopped() || w.Attended) {
		w.closeIncident(r.ending(), "")
	}
}

// linkEcho marks an incident that found nothing wrong, if it comes on the heels of another. Alerts outlive their cause by a minute or so.
func (w *worker) linkEcho() {
	if w.incident.Notifications == 0 || len(w.incident.Attempts) > 0 {
		return
	}
	for _, earlier := range slices.Backward(w.incidents) {
		if earlier == w.incident || earlier.Table != w.table || earlier.EchoOf != 0 {
			continue
		}
		if min(time.Since(earlier.Closed), time.Since(earlier.LastNotified)) < echoTime {
			earlier.Notifications += w.incident.Notifications
			earlier.LastNotified = w.incident.LastNotified
			w.markChanged(earlier)
			w.incident.EchoOf = earlier.ID
		}
		return
	}
}
