package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/repair"
)

// endAttempt puts a result into its incident, tells people what is new, and gives the attempt's place away.
func (f *fleet) endAttempt(o *openIncident, r result) {
	i := o.incident
	acted := i.Step != nil
	defer f.leaveOrJoinQueue(o, r)
	o.inHand = ""
	f.history.markChanged(i)
	if acted {
		f.endRepair(o, r)
	}
	// A table that has lost rows is not well, however it consumes. Its incident stays open, so that it is watched.
	stopped := f.brakes.InForce().IsStopped(o.table)
	if stallIsOver := r.outcome == journal.NotStalled && !i.Busy(); stallIsOver {
		o.dropAttempt() // the outcome stays that of the look which found the stall
		if !stopped {
			f.closeUnaided(o, r)
		}
		return
	}
	isNews := acted || o.partitionsUntold || r.outcome != i.Outcome || r.Refusal != i.Refusal
	o.finish(r.outcome, r.Objection, time.Now())
	if r.outcome == journal.NotStalled {
		f.history.linkEcho(i)
	}
	o.noteAttempt(r, acted)
	if len(r.plan) > 0 {
		i.Rehearsed = true
		i.Actions = r.plan
		i.Calls = repair.Calls(f.env.Options, o.table, r.plan, r.surveys)
	}
	f.counters.Concluded(*i)
	if isNews {
		o.announce()
		f.tellLead(o)
	}
	onlyAskedFor := i.Notifications == 0
	isOver := r.outcome == journal.NotStalled || r.healedAll() || onlyAskedFor
	if isOver && (!stopped || f.env.Attended) {
		f.closeIncident(o, r.ending(), "")
	}
	if isNews && r.outcome != journal.NotStalled {
		f.sendNotice(o)
	}
}

func (f *fleet) endRepair(o *openIncident, r result) {
	now := time.Now()
	f.repairsEnded++
	o.forgetAnswer()
	o.incident.RowsAfter = r.tableRows
	o.incident.Proof = r.proof
	if r.outcome == journal.Healed {
		cured := slices.DeleteFunc(o.incident.Unrecovered(), func(id int) bool { return slices.Contains(r.stillStalled, id) })
		markRecovered(o.incident, cured, now)
	}
	f.brakes.RepairEnded(o.table, now)
	if r.unattended && o.incident.Symptom() != policy.Copies { // that says nothing of what stalled the others
		f.brakes.ProbeStorm(r.outcome == journal.Failed, f.env.Settings(), now)
	}
}

// closeUnaided closes an incident that was stalled at an earlier look, and is no longer.
func (f *fleet) closeUnaided(o *openIncident, r result) {
	why := r.Detail
	if r.ending() == recovered {
		why = "The table is " + o.incident.Symptom().Wording().Over + " again." + o.incident.RecoveryNote()
	}
	f.closeIncident(o, r.ending(), why)
	f.sendNotice(o)
}

func (o *openIncident) noteAttempt(r result, acted bool) {
	i := o.incident
	attempt := journal.Attempt{
		Started:   cmp.Or(o.started, i.Decided), // that of an earlier process is not known
		Ended:     i.Decided,
		Outcome:   r.outcome,
		Objection: r.Objection,
		Requested: o.requested || i.Notifications == 0,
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

// sendNotice tells people how an incident stands.
func (f *fleet) sendNotice(o *openIncident) {
	o.partitionsUntold = false
	if o.incident.BelongsToAnother() {
		return
	}
	o.inStorm = o.inStorm || o.incident.Refusal == policy.Storm
	if !o.inStorm {
		f.env.Notifier.Incident(*o.incident)
		return
	}
	open := 0
	for _, other := range f.open {
		if other.inStorm || other.isUnchecked() {
			open++
		}
	}
	f.env.Notifier.InStorm(*o.incident, open)
}
