package policy

import (
	"slices"

	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// Helix works out where each replica belongs only when an ideal state or an instance changes, and it then leaves out the
// replicas that are in ERROR. So after its reset such a replica stays OFFLINE until the next change anywhere in the cluster.
// A resume of a running table is such a change.

// waitsForHelix reports whether a replica that should consume is OFFLINE on its server, and nothing is starting it.
func (c Case) waitsForHelix(p health.Partition) bool {
	return slices.ContainsFunc(p.Replicas, func(r health.Replica) bool {
		isOffline := c.ExternalState(p.ID, r.Server) == pinot.Offline && !c.HasDropped(r.Server, p.Segment)
		return r.Cause == health.ConsumerNotStarted && isOffline
	})
}

// ToFollow names the older segments that an action brings out of ERROR. Pinot itself resets a pauseless one, once it has ingested it again.
func ToFollow(taken Action, goals []Goal) []string {
	var segments []string
	if taken.Remedy == config.Reset && taken.Cause == health.BlockedByErrorSegment {
		segments = append(segments, taken.Segment)
	}
	for _, goal := range goals {
		segments = append(segments, goal.Durable...)
	}
	return segments
}

// Wake returns the resume that finishes a reset, if its replica waits for Helix.
func Wake(c Case, taken Action) (Action, bool) {
	p, _ := c.Partition(taken.Partition)
	needed := taken.Remedy == config.Reset && c.waitsForHelix(p)
	for _, segment := range c.Followed {
		needed = needed || segment.Count(pinot.Offline) > 0
	}
	return Action{Remedy: config.Resume, Partition: p.ID, Segment: p.Segment}, needed
}

// MayFollow reports whether the guards and the brakes allow a second action, as part of one that has been taken.
func MayFollow(c Case, taken, next Action) bool {
	c.Tried = []Action{taken}
	return c.TableObjection() == none && c.objectTo(next) == none
}
