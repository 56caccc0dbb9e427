package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// A serverRole is what a worker has to do with one server. The engine's lock guards it.
type serverRole struct {
	// leads is the server that the incident deals with for every table that shows its fault.
	leads policy.Lead
	// inHand is the server that the attempt under way restarts, from just before the call until the attempt's end.
	inHand string
	// suspect is a server that an alert said, at suspected, is down or hangs.
	suspect   string
	suspected time.Time
}

// holdServerOf does nothing unless the action is a restart. The caller holds the lock.
func (w *worker) holdServerOf(action policy.Action) {
	if action.Restarts() {
		w.inHand = action.Server
	}
}

// restarts returns how the cluster's restarts stand, as one table sees them. The caller holds the lock.
func (e *Engine) restarts(table string, settings config.RestartSettings) policy.RestartBrakes {
	restarts := policy.RestartBrakes{
		Settings:   settings,
		Table:      table,
		Suspects:   e.recentSuspects(),
		Taken:      e.brakes.Restarts,
		Stopped:    e.brakes.RestartsStopped,
		Holds:      slices.Clone(e.brakes.Holds),
		Shortfalls: maps.Clone(e.brakes.Shortfalls),
	}
	for _, w := range e.workers {
		if w.table == table {
			continue
		}
		if w.phase == repairing {
			restarts.Changing++
		}
		if lead, leads := w.asLead(); leads {
			restarts.Leads = append(restarts.Leads, lead)
		}
	}
	slices.SortFunc(restarts.Leads, func(a, b policy.Lead) int { return cmp.Compare(a.Incident, b.Incident) })
	return restarts
}

// asLead lets the role lapse when the incident's alerts have stopped, or a silence of one table would hold back all the others.
func (w *worker) asLead() (lead policy.Lead, leads bool) {
	lead = policy.Lead{Incident: w.incident.ID, InHand: w.inHand != ""}
	failure := w.brakes.RestartsStopped
	switch {
	case lead.InHand:
		lead.Server = w.inHand
	case failure != nil && failure.Incident == lead.Incident:
		lead.Server = failure.Server
	case w.busy() || time.Since(w.incident.LastNotified) < echoTime:
		lead.Server = w.leads.Server
		lead.NeedsPeers = w.leads.NeedsPeers
	}
	return lead, lead.Server != ""
}

// takeLead brings the case's brakes up to date, and has the incident deal with a server if no other does.
func (w *worker) takeLead(c *policy.Case) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c.Fleet = w.fleet(w.table)
	w.leads = policy.ToLead(*c)
}

// tellLead notes on the incident that deals with a server that this table shows the fault too. The caller holds the lock.
func (w *worker) tellLead() {
	if lead := w.incidentByID(w.incident.PartOf); lead != nil {
		lead.Add(time.Now(), journal.EvidenceEvent, w.table+" shows a fault on the same server.")
		w.markChanged(lead)
	}
}
