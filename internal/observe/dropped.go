package observe

import (
	"maps"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A reset first takes the segment from the server, and then waits for the consumer's thread to end. If that thread ignores
// interrupts, the reset never finishes. The external view still says CONSUMING, the server does not report the consumer,
// and each query that reaches it fails with "segments missing on server". Such a replica is called dropped here.

// The broker picks the replica for each query, so a look can miss one that is dropped.
const mostLooksUnseen = 3

// mayBeDropped returns the silent replicas of some segments. On other streams than Kafka every replica is always silent.
func mayBeDropped(l *facts.Look, unheard []pinot.Segment) []pinot.Replica {
	if l.IsJudgedByRows() {
		return nil
	}
	var silent []pinot.Replica
	for _, segment := range unheard {
		for server := range segment.Replicas {
			reports := func(c pinot.Consumer) bool { return c.Segment == segment.Name && c.Server == server }
			if !slices.ContainsFunc(l.Consumers.List, reports) {
				silent = append(silent, pinot.Replica{Segment: segment.Name, Server: server})
			}
		}
	}
	return silent
}

// noteDropped takes the replicas that are silent now, and those of them that this look's queries have found missing.
func (r *Reading) noteDropped(silent, missing []pinot.Replica) {
	w := r.watch
	before := w.looksUnseen
	w.looksUnseen = map[pinot.Replica]int{}
	for _, replica := range silent {
		looks, wasDropped := before[replica]
		switch {
		case slices.Contains(missing, replica):
			w.looksUnseen[replica] = 0
		case wasDropped && looks < mostLooksUnseen:
			w.looksUnseen[replica] = looks + 1
		default:
			continue
		}
		markDropped(r.Look, replica)
	}
}

// markDropped corrects the external view, so that the verdict goes by what the server has.
func markDropped(l *facts.Look, replica pinot.Replica) {
	l.Dropped = append(l.Dropped, replica)
	l.External.Newest = maps.Clone(l.External.Newest)
	for id, segment := range l.External.Newest {
		if segment.Name == replica.Segment {
			segment.Replicas = maps.Clone(segment.Replicas)
			segment.Replicas[replica.Server] = pinot.Offline
			l.External.Newest[id] = segment
		}
	}
}
