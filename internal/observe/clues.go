package observe

import (
	"context"
	"fmt"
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

type keptClue struct {
	health.Clue
	readsLeft int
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
	if l.Failure != "" {
		return
	}
	// The route asks the segment's servers, so it would wait for one that hangs.
	reads := mostExceptionsPerLook
	if l.Unasked != "" || l.Consumers.Took >= quickReply {
		reads = 0
	}
	var kept map[fault]keptClue
	for i := range l.Verdict.Partitions {
		p := &l.Verdict.Partitions[i]
		if p.Status != health.StalledCommit {
			continue
		}
		f := faultOf(*p)
		clue, isKnown := r.watch.clues[f]
		if !isKnown {
			clue = newClue(f, l.Time.Add(-p.For))
		}
		if clue.readsLeft > 0 && reads > 0 {
			reads--
			clue.read(ctx, r.Pinot, r.watch.table, consumerOf(*p, f))
		}
		if kept == nil {
			kept = map[fault]keptClue{}
		}
		kept[f] = clue
		p.Clue = clue.Clue
	}
	r.watch.clues = kept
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

func consumerOf(p health.Partition, f fault) pinot.Consumer {
	for _, r := range p.Replicas {
		if r.Server == f.server && r.Consumer != nil {
			return *r.Consumer
		}
	}
	return pinot.Consumer{Segment: f.segment, Server: f.server}
}

func newClue(f fault, seen time.Time) (clue keptClue) {
	before := seen.UTC().Add(time.Minute).Format("2006-01-02 15:04 UTC")
	if words, isServers := logWords[f.cause]; isServers {
		clue.Search = fmt.Sprintf("Search the log of %s, before %s, for %s and %q.", f.server, before, f.segment, words)
	}
	if slices.Contains(inControllersLog, f.cause) {
		clue.Search = fmt.Sprintf("Search the controllers' logs, from before %s until now, for %s.", before, f.segment)
	}
	// A server answers only for a consumer that it still has, and the last error of one that lives may be of no account.
	if f.cause == health.ConsumerDead {
		clue.readsLeft = mostExceptionReads
	}
	return clue
}

// read is tried again after a failure. The route is optional, and the search stands in for it.
func (c *keptClue) read(ctx context.Context, client *pinot.Client, table string, consumer pinot.Consumer) {
	exception, err := client.ExceptionOf(ctx, table, consumer)
	c.readsLeft--
	if err == nil {
		c.readsLeft = 0
	}
	if found := (health.Clue{Exception: exception}); found.HasException() {
		c.Clue = found
	}
}
