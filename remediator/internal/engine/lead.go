package engine

import (
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// A serverRole is what an incident has to do with one server.
type serverRole struct {
	// leads is the server that the incident deals with for every table that shows its fault.
	leads policy.Lead
	// inHand is the server that the attempt under way restarts, from just before the call until the attempt's end.
	inHand string
	// suspect is a server that an alert said, at suspected, is down or hangs.
	suspect   string
	suspected time.Time
}

// holdServerOf does nothing unless the action is a restart.
func (o *openIncident) holdServerOf(action policy.Action) {
	if action.Restarts() {
		o.inHand = action.Server
	}
}

// asLead lets the role lapse when the incident's alerts have stopped, or a silence of one table would hold back all the others.
func (o *openIncident) asLead(failure *policy.RestartFailure) (lead policy.Lead, leads bool) {
	lead = policy.Lead{Incident: o.incident.ID, InHand: o.inHand != ""}
	switch {
	case lead.InHand:
		lead.Server = o.inHand
	case failure != nil && failure.Incident == lead.Incident:
		lead.Server = failure.Server
	case o.busy() || time.Since(o.incident.LastNotified) < echoTime:
		lead.Server = o.leads.Server
		lead.NeedsPeers = o.leads.NeedsPeers
	}
	return lead, lead.Server != ""
}

// noteSuspect does nothing for an alert that names no server.
func (o *openIncident) noteSuspect(server string, now time.Time) {
	if server == "" {
		return
	}
	if server != o.suspect {
		o.forgetAnswer()
	}
	o.suspect = server
	o.suspected = now
}

// takeLead brings the case's brakes up to date, and has the incident deal with a server if no other does.
func (h handle) takeLead(c *policy.Case) {
	f := h.fleet.lock()
	defer f.unlock()
	c.Fleet = f.brakesFor(h.open.table, h.open.request)
	h.open.leads = policy.ToLead(*c)
}

// claimServer reports whether the next action is a restart. It decides and claims under one lock, so two workers cannot both have a server in hand.
func (h handle) claimServer(c *policy.Case) (restarts bool) {
	f := h.fleet.lock()
	defer f.unlock()
	c.Fleet = f.brakesFor(h.open.table, h.open.request)
	action := policy.Decide(*c).Action
	if action == nil {
		return false
	}
	h.open.holdServerOf(*action)
	return action.Restarts()
}

func (h handle) repairsEnded() int {
	f := h.fleet.lock()
	defer f.unlock()
	return f.repairsEnded
}

// tellLead notes on the incident that deals with a server that another table shows the fault too.
func (f *fleet) tellLead(o *openIncident) {
	if lead := f.history.byID(o.incident.PartOf); lead != nil {
		lead.Add(time.Now(), journal.EvidenceEvent, o.table+" shows a fault on the same server.")
		f.history.markChanged(lead)
	}
}
