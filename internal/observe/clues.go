package observe

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// The partitions of a table mostly fail for one reason.
	mostExceptionsPerLook = 2
	mostExceptionReads    = 3
)

// A fault is one unbroken run of a cause. The server is empty if it is no one replica's.
type fault struct {
	segment, server string
	cause           health.Cause
}

// logWords are what a server logs beside the segment's name, for the causes that have an exception.
var logWords = map[health.Cause]string{
	health.ConsumerDead:          "Could not build segment",
	health.ReplicaError:          "Exception",
	health.BlockedByErrorSegment: "Exception",
	health.AllReplicasOffline:    "Exception",
	health.SomeReplicasOffline:   "Exception",
}

var inControllersLog = []health.Cause{
	health.NoSuccessor, health.CommitsBlocked, health.CommitHalfFinished, health.PauselessCommitStuck, health.CommitFailing,
}

// addClues says why each stalled partition has failed, or where to find out. A fault keeps its clue, so that an alert's text stands still.
func (r *Reading) addClues(ctx context.Context) {
	l := r.Look
	w := r.watch
	if l.Failure != "" || len(l.Verdict.Partitions) == 0 {
		return
	}
	// The route of the exceptions asks the segment's servers, so it would wait for one that hangs.
	areServersQuick := l.Unasked == "" && l.Consumers.Took < quickReply
	if areServersQuick {
		r.readsLeft = mostExceptionsPerLook
	}
	var searches map[fault]string
	for i := range l.Verdict.Partitions {
		p := &l.Verdict.Partitions[i]
		if p.Status != health.StalledCommit {
			continue
		}
		f := faultOf(*p)
		if searches == nil {
			searches = map[fault]string{}
		}
		searches[f] = cmp.Or(w.searches[f], searchFor(f, l.Config.StreamOf(p.ID), l.Time.Add(-p.For)))
		// A server answers only for a consumer that it still has, and the last error of one that lives may be of no account.
		if f.cause == health.ConsumerDead {
			r.inquire(ctx, p, f.segment, w.inquestOf(f.segment))
		}
		if !p.Clue.HasException() {
			p.Clue.Search = searches[f]
		}
	}
	w.searches = searches
	maps.DeleteFunc(w.inquests, func(segment string, _ inquest) bool { return !isStillRead(l.Verdict, segment) })
	r.markDrops(ctx, areServersQuick)
	l.Verdict.SumUp(l.Pause)
}

func (r *Reading) takeRead() bool {
	r.readsLeft--
	return r.readsLeft >= 0
}

func faultOf(p health.Partition) fault {
	f := fault{segment: p.Segment, cause: p.Cause}
	i := slices.IndexFunc(p.Replicas, func(r health.Replica) bool { return r.Cause == p.Cause })
	if i < 0 {
		return f
	}
	r := p.Replicas[i]
	f.server = r.Server
	switch {
	case r.ErrorSegment != "":
		f.segment = r.ErrorSegment
	case r.Consumer != nil:
		f.segment = r.Consumer.Segment
	}
	return f
}

// Pinot gives no exception for a replica that is OFFLINE, so only the log tells this from a stream that was down.
const afterDecodeError = ` If it has "Stopping consumption due to decode error", every repair stops at the same record, since the table has stopOnDecodeError.` +
	" Correct the decoder, or set that to false to drop such records."

func searchFor(f fault, stream pinot.Stream, seen time.Time) string {
	before := seen.UTC().Add(time.Minute).Format("2006-01-02 15:04 UTC")
	if words, isServers := logWords[f.cause]; isServers {
		search := fmt.Sprintf("Search the log of %s, before %s, for %s and %q.", f.server, before, f.segment, words)
		if f.cause == health.AllReplicasOffline && stream.StopsAtUndecodable {
			search += afterDecodeError
		}
		return search
	}
	if slices.Contains(inControllersLog, f.cause) {
		return fmt.Sprintf("Search the controllers' logs, from before %s until now, for %s.", before, f.segment)
	}
	return ""
}
