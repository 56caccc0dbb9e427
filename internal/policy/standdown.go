package policy

import (
	"slices"

	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A stand-down takes a stalled replica out of routing, so that its live peer answers every query. The peer's next commit brings it back.
func standDown() definition {
	return definition{
		reaches: aimedAt,
		calls:   func(a Action, table, _ string) []pinot.Change { return a.dropCalls(table) },
		goal: func(_ Case, a Action, p health.Partition) (Goal, bool) {
			return Goal{Partition: p.ID, Server: a.Server, Sequence: p.Sequence, Out: true}, true
		},
	}
}

// StandsDown reports whether the action takes a replica out of routing.
func (a Action) StandsDown() bool { return a.Remedy == config.StandDown }

// mayChooseStandDown is false where a server keeps a map of keys that its next consumer needs whole. That consumer
// starts before the server has loaded the peer's segment, so a partial upsert gets wrong values, and a dedup table may get duplicates.
// On Pinot 1.5.1, a partial upsert table's sums were wrong in two runs of three.
func (c Case) mayChooseStandDown() bool {
	allowed := c.Request != nil || c.allows(config.StandDown)
	return allowed && !c.byHand && !c.keysMatter()
}

// standDowns returns one for each stalled replica that is yet to be taken out, if a peer is live.
func (c Case) standDowns(p health.Partition) []Action {
	if !hasLiveReplica(p) {
		return nil
	}
	var actions []Action
	for _, r := range p.Replicas {
		inOlderSegment := r.Consumer != nil && r.Consumer.Segment != p.Segment
		if c.stalled(r.Finding) && peerCanStandIn(r.Cause) && c.ConsumesOn(p, r.Server) && !inOlderSegment && c.peersCanServeAll(p, r.Server) {
			actions = append(actions, c.standDownOf(p, r))
		}
	}
	return actions
}

// On an upsert table, the broker asks a server that lacks one segment for none of those that it shares with the same peers.
func (c Case) peersCanServeAll(p health.Partition, server string) bool {
	if !c.Config.Upsert {
		return true
	}
	for _, other := range c.Verdict.Partitions {
		own, _, reported := consumersOn(server, other.ID, c.Consumers.List)
		isCurrent := func(r health.Replica) bool {
			return r.Server != server && r.Status != health.StalledCommit && r.Consumer != nil && c.readings().keepsUp(*r.Consumer, own)
		}
		if other.ID != p.ID && reported && !slices.ContainsFunc(other.Replicas, isCurrent) {
			return false
		}
	}
	return true
}

func peerCanStandIn(cause health.Cause) bool {
	return cause != health.BlockedByErrorSegment && (cures[cause].resets() || cures[cause].needsPeer)
}

func (c Case) standDownOf(p health.Partition, r health.Replica) Action {
	return Action{
		Remedy:    config.StandDown,
		Cause:     r.Cause,
		Partition: p.ID,
		Segment:   p.Segment,
		Sequence:  p.Sequence,
		Server:    r.Server,
		Drop:      []Replica{c.replicaOf(p, r.Server)},
		Again:     c.Request == nil && c.wasJustStoodDown(p, r.Server),
	}
}

// wasJustStoodDown reports whether a replica was stood down in the segment before, or in an earlier one of this attempt.
func (c Case) wasJustStoodDown(p health.Partition, server string) bool {
	isEarlier := func(a Action) bool {
		return a.StandsDown() && a.Partition == p.ID && a.Server == server && a.Sequence < p.Sequence
	}
	isJustBefore := func(a Action) bool { return isEarlier(a) && a.Sequence == p.Sequence-1 }
	return slices.ContainsFunc(c.Tried, isEarlier) || slices.ContainsFunc(c.earlierStandDowns(), isJustBefore)
}

func (c Case) earlierStandDowns() []Action {
	var actions []Action
	for _, attempt := range c.PastRepairs {
		actions = append(actions, attempt.StoodDown...)
	}
	return actions
}

// whyLeftOut objects to bringing back a replica whose cause lasts. Each commit would only make it serve stale rows again.
func (c Case) whyLeftOut(p health.Partition) Objection {
	for _, a := range slices.Concat(c.earlierStandDowns(), c.Tried) {
		if a.Again && a.Segment == p.Segment && !c.ConsumesOn(p, a.Server) && hasLiveReplica(p) {
			return ReplicaShort.because("%s stalled again in the next segment of partition %d (%s), so its cause lasts. It is left out of routing, and the partition is a replica short. "+
				"%s Remove the cause, then run %s.", a.Server, p.ID, a.Cause, a.Cause.Explain().NextStep, c.heal())
		}
	}
	return none
}

// A commit would route the segment to that server again, which has dropped its rows and cannot load the new copy.
func offlineReplicasHaveLetGo(c Case, a Action) Objection {
	for _, p := range c.committed(a) {
		for _, r := range p.Replicas {
			if c.IsStillDropping(p, r.Server) {
				return ReplicaStuck.because("%s is out of routing for partition %d, but its consumer has not ended. After a commit, queries would reach it and lack rows. %s",
					r.Server, p.ID, c.adviceForStuck(p, r.Server))
			}
		}
	}
	return none
}
