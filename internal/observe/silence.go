package observe

import (
	"context"
	"errors"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// From Pinot 1.2 to 1.4 a server fails to answer whenever its consumer is asking Kafka at the same moment.
	mostAsks = 4
	// A slower reply has waited for a server that hangs, or for the stream. Asking again would only wait as long.
	quickReply = 3 * time.Second
	// After this many looks in which asking again brought nothing, the silence is taken to be lasting.
	mostFutileLooks = 2
	// The witness is asked at every poll while a server is silent, so it gets fewer queries than an examination.
	witnessQueriesPerReplica = 2
)

// AskAgain asks while more servers have not answered than are away, and keeps each server's first answer.
func (r *Reading) AskAgain(ctx context.Context, away int) {
	w := r.watch
	consumers := r.Look.Consumers
	failing := consumers.ServersFailing
	for asks := 1; asks < mostAsks && consumers.ServersFailing > away && w.worthAskingAgain(consumers); asks++ {
		again, err := r.Pinot.Consumers(ctx, w.table)
		if err != nil {
			break // the first reply stands, and says that it is partial
		}
		consumers = mergeByServer(consumers, again)
	}
	if failing > away && consumers.ServersFailing == failing {
		w.futileLooks++
	} else {
		w.futileLooks = 0
	}
	r.Look.Consumers = consumers
}

func (w *Watch) worthAskingAgain(consumers pinot.Consumers) bool {
	return consumers.Took < quickReply && w.futileLooks < mostFutileLooks
}

func mergeByServer(first, second pinot.Consumers) pinot.Consumers {
	heard := map[string]bool{}
	for _, c := range first.List {
		heard[c.Server] = true
	}
	newlyHeard := map[string]bool{}
	for _, c := range second.List {
		if !heard[c.Server] {
			newlyHeard[c.Server] = true
			first.List = append(first.List, c)
		}
	}
	pinot.SortConsumers(first.List)
	first.ServersFailing = max(0, min(first.ServersFailing-len(newlyHeard), second.ServersFailing))
	first.Took = max(first.Took, second.Took)
	return first
}

// readWitness counts the rows of the segments that a live server is silent about. If that fails, those replicas stay UNKNOWN.
func (r *Reading) readWitness(ctx context.Context) {
	l := r.Look
	segments := l.Unheard()
	rows := &sampler{client: r.Pinot, table: r.watch.table, mayLack: mayBeDropped(l, segments)}
	if len(segments) > 0 && l.Consumers.Took < quickReply && l.Unasked == "" {
		r.countUnheard(ctx, rows, segments)
	}
	r.noteDropped(rows.mayLack, rows.missing)
}

func (r *Reading) countUnheard(ctx context.Context, rows *sampler, segments []pinot.Segment) {
	l := r.Look
	var column pinot.TimeColumn
	if r.Limits.Backdate { // with no times, the stall is timed from the first look
		column, _ = eventTimeColumn(ctx, rows.client, rows.table, l.Config)
		l.RowsTimeUnit = column.Unit
	}
	var err error
	if l.Rows, err = rows.copies(ctx, segments, column, witnessQueriesPerReplica); err != nil {
		l.RowsFailure = health.ReadFailed
		if errors.Is(err, pinot.ErrDenied) {
			l.RowsFailure = health.AccessDenied
		}
		l.RowsError = err.Error()
	}
}
