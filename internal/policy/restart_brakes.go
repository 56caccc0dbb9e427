package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// RestartBrakes is how the restarts of the whole cluster stand, as one table sees them.
type RestartBrakes struct {
	Settings config.RestartSettings
	// Table is the one in hand.
	Table string
	Taken []PastRestart
	// Suspects are the servers that an alert has lately said are down or hang.
	Suspects []string
	// Stopped is set from when a server has not come back until a person acknowledges that.
	Stopped *RestartFailure
	// Leads are the other open incidents that are about a server, oldest first.
	Leads []Lead
	// Holds and Shortfalls are those of all tables, since a restart touches many.
	Holds      []Hold
	Shortfalls map[string]Shortfall
	// Changing counts the other tables that a repair is changing now.
	Changing int
}

// A PastRestart is the record of one, which is written before its call.
type PastRestart struct {
	Server  string    `json:"server"`
	Table   string    `json:"table"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// Requested marks a person's, which spends no budget.
	Requested bool `json:"requested,omitempty"`
	// Places are where the table's partitions were stuck on the server.
	Places []Place `json:"places,omitempty"`
}

// NewPastRestart returns the record of a restart that has these goals, and starts now.
func NewPastRestart(c Case, a Action, goals []Goal, now time.Time) PastRestart {
	restart := PastRestart{Server: a.Server, Table: c.Fleet.Restarts.Table, Started: now, Requested: c.Request != nil}
	for _, goal := range goals {
		a.Partition = goal.Partition
		if place, known := c.PlaceOf(a); known && a.Cause != "" {
			restart.Places = append(restart.Places, place)
		}
	}
	return restart
}

func (c Case) recentRestarts() []PastRestart {
	window := time.Duration(c.Fleet.Restarts.Settings.BudgetWindow)
	return where(c.Fleet.Restarts.Taken, func(r PastRestart) bool { return c.Time.Sub(r.Started) < window })
}

func (c Case) wasRestartedAt(server string, place Place) bool {
	return slices.ContainsFunc(c.recentRestarts(), func(r PastRestart) bool {
		return r.Server == server && r.Table == c.Fleet.Restarts.Table && slices.Contains(r.Places, place)
	})
}

// A Lead is the one incident that deals with a server, for every table that shows its fault.
type Lead struct {
	Incident uint64
	Server   string
	// InHand means that it is restarting the server, or is about to.
	InHand bool
	// NeedsPeers means that its cure takes other servers' restarts too, so it may be refused where a simpler one is not.
	NeedsPeers bool
}

// A RestartFailure is a restart after which the server was not seen to be well.
type RestartFailure struct {
	Server   string    `json:"server"`
	Table    string    `json:"table"`
	Incident uint64    `json:"incident"`
	Time     time.Time `json:"time"`
	Missing  string    `json:"missing"`
}

// Objection says what happened, and the way out.
func (f RestartFailure) Objection() Objection {
	return RestartsStopped.because("%s did not come back from the restart of incident %d: %s. No server is restarted any more. "+
		"Bring it back, then run %s.", f.Server, f.Incident, f.Missing, command.Ack(f.Table))
}

func restartsNotStopped(c Case, _ Action) Objection {
	if failure := c.Fleet.Restarts.Stopped; failure != nil {
		return failure.Objection()
	}
	return none
}

// Unlike the storm brake, this holds for a person too, and in an attempt that is under way.
func noStormAtAll(c Case, _ Action) Objection {
	if c.Fleet.Storm.IsOn(c.Time) {
		return Storm.because("Many tables failed together, so no server is restarted before %s. "+
			"Look for a common cause. pinot-remediator release --storm ends the wait.", Clock(c.Fleet.Storm.Until))
	}
	return none
}

// While a server is away, a repair of any table on it could take down the one replica that still answers.
func noRestartInHand(c Case, a Action) Objection {
	for _, lead := range c.Fleet.Restarts.Leads {
		switch {
		case !lead.InHand:
		case c.Request == nil && c.showsFaultOn(lead.Server):
			return lead.objection()
		case a.Restarts() || slices.Contains(c.Ideal.Servers, lead.Server):
			return lead.awaited()
		}
	}
	return none
}

func (c Case) showsFaultOn(server string) bool {
	return slices.ContainsFunc(c.Verdict.Partitions, func(p health.Partition) bool {
		return slices.ContainsFunc(p.Replicas, func(r health.Replica) bool { return r.Server == server && c.stalled(r.Finding) })
	})
}

func noOtherLead(c Case, a Action) Objection {
	for _, lead := range c.Fleet.Restarts.Leads {
		speaksForUs := !lead.NeedsPeers || len(c.serversToRestart(a)) > 1
		if lead.Server == a.Server && speaksForUs && c.Request == nil {
			return lead.objection()
		}
	}
	return none
}

// ToLead returns the server that the case's incident should deal with for all tables, if any, in a Lead with no Incident.
// A table that is held back for reasons of its own leaves that to another.
func ToLead(c Case) Lead {
	if c.Request != nil || c.TableObjection() != none {
		return Lead{}
	}
	for _, choice := range c.choices() {
		if choice.Action == nil || !choice.Action.Restarts() {
			continue
		}
		a := *choice.Action
		if cmp.Or(c.firstObjection(a, commonGuards()), noOtherLead(c, a), notStuckHereBefore(c, a), validationCanFollow(c, a), withinBudget(c, a)) == none {
			return Lead{Server: a.Server, NeedsPeers: len(c.serversToRestart(a)) > 1}
		}
	}
	return Lead{}
}

func (l Lead) awaited() Objection {
	return ServerRestarting.because("Incident %d is restarting %s. Wait until it is back.", l.Incident, l.Server)
}

func (l Lead) objection() Objection {
	objection := SameServer.because("The fault is that of %s, which incident %d deals with.", l.Server, l.Incident)
	objection.PartOf = l.Incident
	return objection
}

func noOtherRepair(c Case, _ Action) Objection {
	if changing := c.Fleet.Restarts.Changing; changing > 0 && c.isLastCheck {
		return TooManyRepairs.because("%d other tables are still being repaired, and a restart waits until none is.", changing)
	}
	return none
}

// Restarts that only clear the way for a validation are of no use if a brake would hold that back.
func validationCanFollow(c Case, a Action) Objection {
	p, _ := c.Partition(a.Partition)
	if !a.Restarts() || !c.needsItsKeysBack(p) {
		return none
	}
	validation := c.aim(config.Validate, p)
	return cmp.Or(remedyAllowed(c, validation), notStuckHereBefore(c, validation))
}

// Nor are they unless the budget has room for all of them.
func withinRestartBudget(c Case, a Action) Objection {
	if !a.Restarts() {
		return none
	}
	settings := c.Fleet.Restarts.Settings
	recent := where(c.recentRestarts(), func(r PastRestart) bool { return !r.Requested })
	if needed := len(c.serversToRestart(a)); len(recent)+needed > settings.Budget {
		return BudgetSpent.because("The cure takes %d restarts, and the cluster has had %d of its %d within %s. "+
			"Run %s, or raise remediation.restart.budget.", needed, len(recent), settings.Budget, settings.BudgetWindow, c.heal())
	}
	return none
}

// A table's own cooldown would let the next table restart the same server at once.
func serverCooledDown(c Case, a Action) Objection {
	for _, earlier := range c.Fleet.Restarts.Taken {
		until := cmp.Or(earlier.Ended, earlier.Started).Add(time.Duration(c.Settings.Cooldown))
		if a.Restarts() && earlier.Server == a.Server && c.Time.Before(until) {
			return Cooldown.because("%s was restarted a moment ago. The next restart may start after %s, or after %s.", a.Server, Clock(until), command.Ack(earlier.Table))
		}
	}
	return none
}
