package policy

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A restart makes a server read each of its consuming segments again, and build its maps of keys afresh.
func restartServer() definition {
	return definition{
		reaches: func(c Case, a Action, p health.Partition) bool { return a.aims(p.ID) || c.ConsumesOn(p, a.Server) },
		replays: func(c Case, a Action, p health.Partition) bool { return c.ConsumesOn(p, a.Server) },
		guards: []guard{
			noOtherLead,
			restartsNotStopped,
			noStormAtAll,
			earlierRestartsAreKnown,
			serverCanBeRestarted,
			peersCanFollow,
			noOtherRepair,
		},
		calls:   func(Action, string, string) []pinot.Change { return nil }, // it does not go through Pinot
		goal:    restartGoal,
		warning: "A restart touches every table on the server. Its other replicas answer the queries meanwhile.",
	}
}

// Restarts reports whether the action restarts a server.
func (a Action) Restarts() bool { return a.Remedy == config.RestartServer }

// A replica that is OFFLINE stays so through a restart, and the validation that follows has the goal.
func restartGoal(c Case, a Action, p health.Partition) (Goal, bool) {
	stalledThere := slices.ContainsFunc(a.targets(p), func(r health.Replica) bool { return c.stalled(r.Finding) && curedByRestart(r) })
	return c.consumingAgain(a, p), c.ConsumesOn(p, a.Server) && (a.aims(p.ID) || stalledThere)
}

func curedByRestart(r health.Replica) bool {
	return cures[r.Cause].resets() || r.Cause == health.ConsumerNotStarted
}

// Only restarts make it safe to validate a partition that is wholly OFFLINE and whose servers keep maps of keys.
func (c Case) needsItsKeysBack(p health.Partition) bool {
	return c.keysMatter() && wholly(c.Ideal.Newest[p.ID], pinot.Offline)
}

func earlierRestartsAreKnown(c Case, a Action) Objection {
	if err := c.Examined[a.Partition].RestartUnknown; err != nil {
		return EvidenceIncomplete.because("Only Pinot's /zk routes can show whether %s has been restarted already, and a read has failed: %v.", a.Server, err)
	}
	return none
}

// longestDrop is the time after which a server that has been told to drop a segment is taken never to finish.
const longestDrop = time.Minute

// restartsFor returns the restarts that a partition's fault calls for, less those that have been tried.
func (c Case) restartsFor(p health.Partition) []Action {
	var restarts []Action
	onPersonsWord := c.Request.asksForRestart() && p.Status != health.StalledCommit
	for _, r := range p.Replicas {
		action := Action{Remedy: config.RestartServer, Cause: r.Cause, Partition: p.ID, Segment: p.Segment, Server: r.Server}
		forKeys := c.needsItsKeysBack(p) && slices.Contains(c.yetToRestart(p), r.Server)
		forReplica := c.ConsumesOn(p, r.Server) && (onPersonsWord || (c.stalled(r.Finding) && curedByRestart(r)))
		forThread := c.IsStillDropping(p, r.Server) && r.For >= longestDrop
		if (forKeys || forReplica || forThread) && c.isYetToTake(action) {
			restarts = append(restarts, action)
		}
	}
	return restarts
}

func (c Case) isYetToTake(a Action) bool {
	return c.Request.permits(a) && !slices.ContainsFunc(c.Tried, a.same)
}

func (c Case) mayChooseRestart() bool {
	otherRemedy := c.Request.namesRemedy() && !c.Request.asksForRestart()
	oneOfMany := c.Request != nil && c.Request.OneOfMany
	return c.allows(config.RestartServer) && !c.OnlyCycle && !c.byHand && !otherRemedy && !oneOfMany
}

var restartNotNamed = RemedyNotAllowed.because("restart-server is off for this table. " +
	"Add it to remediation.remedies, or to the table's rule if that has its own, and say under remediation.restart how a server is restarted.")

// chooseCureOrRestart takes a restart where no narrower cure is left, or none is safe.
func (c Case) chooseCureOrRestart(p health.Partition) Decision {
	if c.Request.asksForRestart() {
		return c.chooseAskedRestart(p)
	}
	narrower := c.chooseCure(p)
	if !c.mayChooseRestart() {
		return narrower
	}
	if restarts := c.restartsFor(p); len(restarts) > 0 && c.givesWayToRestart(narrower) {
		return Decision{Action: &restarts[0]}
	}
	return narrower
}

func (c Case) givesWayToRestart(narrower Decision) bool {
	if narrower.Action == nil {
		notInPlan := c.Request.isConfirmed() && narrower.Objection == none
		return notInPlan || narrower.Refusal == NoCureLeft || narrower.Refusal == NoSafeCure
	}
	a := *narrower.Action
	if objection := c.guardObjection(a); objection != none {
		return slices.Contains([]Refusal{OrderSensitive, DedupNotOptedIn, CannotDrain, PauseNotOptedIn, ReplicaStuck}, objection.Refusal)
	}
	return c.Request == nil && (remedyAllowed(c, a) != none || notStuckHereBefore(c, a) != none)
}

// A person's restart of an OFFLINE partition is held to the guards of the validation that is its purpose.
func (c Case) chooseAskedRestart(p health.Partition) Decision {
	restarts := c.restartsFor(p)
	validation := c.aim(config.Validate, p)
	switch {
	case c.needsItsKeysBack(p) && len(restarts) > 0 && c.givesWayToRestart(Decision{Action: &validation}):
		return Decision{Action: &restarts[0]}
	case c.needsItsKeysBack(p) && c.isYetToTake(validation):
		return Decision{Action: &validation}
	case !c.needsItsKeysBack(p) && len(restarts) > 0:
		return Decision{Action: &restarts[0]}
	case c.underWay() || c.Request.isConfirmed():
		return Decision{}
	}
	return Decision{Objection: c.whyNoCure(p)}
}

// planFrom lists the restarts of a repair that begins with one, and the validation that they clear the way for.
func (c Case) planFrom(first Action) []Action {
	plan := []Action{first}
	p, _ := c.Partition(first.Partition)
	if !c.serverHasFailed(first.Server) {
		plan = append(plan, where(c.restartsFor(p), func(a Action) bool { return !a.same(first) })...)
	}
	if c.needsItsKeysBack(p) {
		plan = append(plan, c.aim(config.Validate, p))
	}
	if c.IsStillDropping(p, first.Server) {
		plan = append(plan, c.aim(config.ForceCommit, p))
	}
	for i, action := range plan {
		plan[i] = c.withCosts(action)
	}
	return plan
}

// restartOfFailedServer is for a server that is gone without a shutdown, or that hangs. No table's own remedy reaches it.
// One look cannot tell that from a passing state, so it takes an alert's word, or a person's.
func (c Case) restartOfFailedServer() (Action, bool) {
	if !c.mayChooseRestart() {
		return Action{}, false
	}
	for _, p := range c.Verdict.Partitions {
		for _, r := range p.Replicas {
			action := Action{Remedy: config.RestartServer, Cause: r.Cause, Partition: p.ID, Segment: p.Segment, Server: r.Server}
			reported := r.Server == c.Suspect || c.Request.asksForRestart()
			wanted := !c.Request.namesPartition() || p.ID == *c.Request.Partition
			if reported && wanted && c.ConsumesOn(p, r.Server) && c.serverHasFailed(r.Server) && c.isYetToTake(action) {
				return action, true
			}
		}
	}
	return Action{}, false
}

func (c Case) serverHasFailed(server string) bool {
	state := c.Servers[server]
	return !state.Restarting && (state.Down || c.Hangs(server))
}

// QueriesWouldHang reports whether the case is about a server that hangs, so that its table's rows cannot be counted.
func (c Case) QueriesWouldHang() bool {
	restart, found := c.restartOfFailedServer()
	return found && c.Hangs(restart.Server)
}

// With no count of the rows, it takes a live peer that holds them, and Kafka's word that its records are older than the segment.
func uncountedRowsAreSafe(e evidence) Objection {
	if !e.Unqueried {
		return none
	}
	peerHoldsThem := slices.ContainsFunc(e.consumers, func(c pinot.Consumer) bool { return !c.Dead })
	if !peerHoldsThem || !e.readsRecords() || e.topicIsNewer() {
		return ReplayUnproven.because("A server hangs, so the rows of partition %d cannot be counted. Without that it takes a live peer, "+
			"and Kafka access that shows the topic to be older than the segment. Check that the stream still holds the records, and restart the server yourself.", e.p.ID)
	}
	return none
}
