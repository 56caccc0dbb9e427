package observe

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// inferIdealState brings the last ideal state up to date without reading it, which it can if exactly the replicas
// that were reported then are reported now, but for those of servers that are away. Any pause, failure or move shows as a difference.
func (w *Watch) inferIdealState(reports []pinot.Consumer, away map[string]bool) bool {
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
	if !slices.Equal(unreported(newest, reports, away), w.kept.unreported) {
		return false
	}
	w.ideal.Newest = newest
	return true
}

type replica struct{ segment, server string }

// unreported returns, in order, the replicas that should consume and are not among the reports. It leaves out the servers that are away.
func unreported(newest map[int]pinot.Segment, reports []pinot.Consumer, away map[string]bool) (replicas []replica) {
	for id, segment := range newest {
		for server, state := range segment.Replicas {
			_, isReported := sort.Find(len(reports), func(i int) int { // slices.BinarySearchFunc would copy each report that it tries
				if reports[i].Partition != id {
					return cmp.Compare(id, reports[i].Partition)
				}
				return strings.Compare(server, reports[i].Server)
			})
			if state == pinot.Consuming && !isReported && !away[server] {
				replicas = append(replicas, replica{segment.Name, server})
			}
		}
	}
	slices.SortFunc(replicas, func(a, b replica) int {
		return cmp.Or(cmp.Compare(a.segment, b.segment), cmp.Compare(a.server, b.server))
	})
	return replicas
}

func (w *Watch) readIdealState(ctx context.Context, client *pinot.Client, l *facts.Look) (err error) {
	if l.Pause, err = client.Pause(ctx, w.table); err != nil {
		return err
	}
	unchanged := !w.Thorough && drained(l.Pause) && drained(w.pause)
	if !l.Pause.Disabled && !unchanged {
		if l.Ideal, err = shareReplicas(client.IdealState(ctx, w.table)); err != nil {
			return err
		}
	}
	if w.hasNewTopic(l.Ideal) {
		if err := w.readConfig(ctx, client); err != nil {
			return err
		}
		l.Config = w.config
	}
	w.ideal = l.Ideal
	w.knowsServers = true
	w.pause = l.Pause
	w.idealRead = time.Now()
	w.calm = false
	w.kept = keptDetails{}
	return nil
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
