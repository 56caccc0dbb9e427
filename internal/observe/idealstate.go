package observe

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// InferIdealState brings the last ideal state up to date without reading it, which it can if exactly the replicas that were
// Unreported then are so now. Any pause, failure or move shows as a difference. It reports whether it could.
func (r *Reading) InferIdealState(reports []pinot.Consumer, away map[string]bool, unreportedThen []pinot.Replica) bool {
	w := r.watch
	if w.Thorough || r.isDue(w.idealRead) {
		return false
	}
	newest := w.ideal.Newest
	copied := false
	for i, c := range reports {
		segment := newest[c.Partition]
		hasPeer := i > 0 && reports[i-1].Partition == c.Partition
		differsFromPeer := hasPeer && c.Segment != reports[i-1].Segment
		unexpected := segment.Replicas[c.Server] != pinot.Consuming || c.Sequence < segment.Sequence
		if unexpected || differsFromPeer {
			return false
		}
		if c.Segment == segment.Name {
			continue
		}
		if !copied { // earlier looks still hold the old map
			newest = maps.Clone(newest)
			copied = true
		}
		newest[c.Partition] = pinot.Segment{Name: c.Segment, Sequence: c.Sequence, Replicas: segment.Replicas}
	}
	if r.surplus(newest) > w.surplus || !slices.Equal(Unreported(newest, reports, away), unreportedThen) {
		return false
	}
	w.ideal.Newest = newest
	r.isInferred = true
	return true
}

// Unreported returns, in order, the replicas that should consume and are not among the reports. It leaves out the servers that are away.
func Unreported(newest map[int]pinot.Segment, reports []pinot.Consumer, away map[string]bool) (replicas []pinot.Replica) {
	reported := pinot.Consumers{List: reports}
	for id, segment := range newest {
		for server, state := range segment.Replicas {
			isReported := len(reported.Of(id, server)) > 0
			if state == pinot.Consuming && !isReported && !away[server] {
				replicas = append(replicas, pinot.Replica{Segment: segment.Name, Server: server})
			}
		}
	}
	slices.SortFunc(replicas, func(a, b pinot.Replica) int {
		return cmp.Or(cmp.Compare(a.Segment, b.Segment), cmp.Compare(a.Server, b.Server))
	})
	return replicas
}

func (r *Reading) readIdealState(ctx context.Context) (err error) {
	w := r.watch
	l := r.Look
	if l.Pause, err = r.Pinot.Pause(ctx, w.table); err != nil {
		return err
	}
	unchanged := !w.Thorough && drained(l.Pause) && drained(w.pause)
	if !l.Pause.Disabled && !unchanged {
		if l.Ideal, err = shareReplicas(r.Pinot.IdealState(ctx, w.table)); err != nil {
			return err
		}
	}
	if w.hasNewTopic(l.Ideal) {
		if err := r.rereadConfig(ctx, r.Pinot); err != nil {
			return err
		}
	}
	w.surplus = max(w.surplus, r.surplus(l.Ideal.Newest))
	w.ideal = l.Ideal
	w.knowsIdeal = true
	w.pause = l.Pause
	w.idealRead = time.Now()
	w.calm = false
	return nil
}

// Ideal returns the last ideal state, if one has been read.
func (w *Watch) Ideal() (ideal pinot.View, isKnown bool) { return w.ideal, w.knowsIdeal }

// LearnIdeal is for a first look, which otherwise reads the ideal state only after the consumers.
func (w *Watch) LearnIdeal(ctx context.Context, client *pinot.Client) (err error) {
	if !w.knowsIdeal {
		w.ideal, err = shareReplicas(client.IdealState(ctx, w.table))
		w.knowsIdeal = err == nil
	}
	return err
}

func drained(pause pinot.Pause) bool { return pause.Active && len(pause.Consuming) == 0 }

// hasNewTopic reports whether there are new partitions of a topic that the last config did not have.
// By that config, they would be those of a topic that has been removed.
func (w *Watch) hasNewTopic(ideal pinot.View) bool {
	if len(ideal.Newest) <= len(w.ideal.Newest) {
		return false
	}
	firstUnknownID := w.config.PartitionID(len(w.config.Streams), 0)
	for id := range ideal.Newest {
		if id >= firstUnknownID {
			return true
		}
	}
	return false
}
