package policy

import (
	"slices"
	"time"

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
	for _, faulty := range taken.Copies {
		if len(faulty.FailedOn) > 0 {
			segments = append(segments, faulty.Segment)
		}
	}
	for _, goal := range goals {
		segments = append(segments, goal.Durable...)
	}
	return segments
}

// A replica is OFFLINE for a moment in every reset, and for as long as its consumer takes to start.
// One that was in ERROR is not started by its reset, so it gets no such time.
const wakeAfter = 10 * time.Second

// A Waker follows the looks after a reset.
type Waker struct {
	waitingSince time.Time // zero while the replica does not wait
}

// Next returns the resume that finishes the reset, once its replica has waited for Helix for long enough.
func (w *Waker) Next(c Case, taken Action) (resume Action, isDue bool) {
	p, _ := c.Partition(taken.Partition)
	waits := taken.Remedy == config.Reset && c.waitsForHelix(p)
	for _, segment := range c.Followed {
		waits = waits || segment.Count(pinot.Offline) > 0
	}
	switch {
	case !waits:
		w.waitingSince = time.Time{}
	case w.waitingSince.IsZero():
		w.waitingSince = c.Time
	}
	mayBeStarting := taken.Cause != health.ReplicaError && c.Time.Sub(w.waitingSince) < wakeAfter
	return Action{Remedy: config.Resume, Partition: p.ID, Segment: p.Segment}, waits && !mayBeStarting
}

// MayFollow reports whether the guards and the brakes allow a second action, as part of one that has been taken.
func MayFollow(c Case, taken, next Action) bool {
	c.Tried = []Action{taken}
	return c.TableObjection() == none && c.objectTo(next) == none
}
