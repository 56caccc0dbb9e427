package policy

import (
	"slices"

	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// After a reset, Kafka's client answers a start offset that has expired by going to the end of the log. Validation starts a successor
// at the oldest record that is left, but only once every replica is OFFLINE. So where nothing shows that the start is held,
// a segment with no rows is taken OFFLINE and validated.

// validationInsteadOfReset returns that validation, if it is the cure for a partition. It takes along the others that are in the same state.
func (c Case) validationInsteadOfReset(p health.Partition) (Action, bool) {
	action := c.aim(config.Validate, p)
	for _, other := range where(c.toRepair(), c.needsSuccessor) {
		action.Drop = append(action.Drop, c.consumingReplicas(other)...)
	}
	allowed := !c.Request.namesRemedy() && c.mayChooseStandDown() && (c.Request != nil || c.allows(config.Validate))
	wasTurnedAway := slices.ContainsFunc(c.Tried, func(tried Action) bool { return tried.drops(p) })
	return action, allowed && action.drops(p) && !wasTurnedAway && skipsNothing(c, action) == none
}

// resetsBlindly reports whether an action is that reset, because the validation cannot be had. A config without stand-down has chosen it.
func (c Case) resetsBlindly(a Action) bool {
	p, _ := c.Partition(a.Partition)
	return a.Remedy == config.Reset && a.Cause != health.BlockedByErrorSegment && c.allows(config.StandDown) && c.resetMayPassOverRecords(p)
}

// Only a live peer shows that the start is held. One whose server is down, or that has stalled in some other way, does not.
func (c Case) resetMayPassOverRecords(p health.Partition) bool {
	_, startIsKnown := c.Held(p.ID)
	source := c.Config.StreamOf(p.ID)
	isBlind := source.IsKafka() && !source.ResetsToEarliest && !startIsKnown && c.Settings.MaxReplayAge == 0
	return isBlind && !hasLiveReplica(p) && c.HoldsNothing(p.ID) && c.canBeReopened(p)
}

// needsSuccessor reports whether such a partition has no replica that would be left consuming.
func (c Case) needsSuccessor(p health.Partition) bool {
	isLeftAlone := func(r health.Replica) bool {
		wouldBeReset := c.stalled(r.Finding) && cures[r.Cause].resets() && r.Cause != health.BlockedByErrorSegment
		return !wouldBeReset && c.ConsumesOn(p, r.Server)
	}
	return c.resetMayPassOverRecords(p) && !slices.ContainsFunc(p.Replicas, isLeftAlone)
}
