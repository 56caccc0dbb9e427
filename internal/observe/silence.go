package observe

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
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

// readReports gives the look its consumers. It returns the replicas that show to be consuming, and the servers that are away.
func (w *Watch) readReports(ctx context.Context, client *pinot.Client, l *facts.Look) (reports []pinot.Consumer, away map[string]bool, err error) {
	switch {
	case isJudgedByRows(w.config):
	case w.isPoll:
		l.Consumers, l.Unasked, err = w.askThroughGate(ctx, client)
		l.Hung = w.cluster.gate.hungAmong(w.ideal.Servers)
	default:
		l.Consumers, err = w.lane(client).Consumers(ctx, w.table)
	}
	if err != nil {
		return nil, nil, err
	}
	if l.Unasked != "" {
		l.External, err = shareReplicas(w.lane(client).ExternalView(ctx, w.table))
		reports = reportsFromView(l.External, l.Hung)
		return reports, w.awayServers(ctx, client, l, reports), unlessNotFound(err)
	}
	away = w.awayServers(ctx, client, l, l.Consumers.List)
	l.Consumers = w.askAgain(ctx, client, l.Consumers, len(away))
	return l.Consumers.List, away, nil
}

// askAgain asks while more servers have not answered than are away, and keeps each server's first answer.
func (w *Watch) askAgain(ctx context.Context, client *pinot.Client, consumers pinot.Consumers, away int) pinot.Consumers {
	failing := consumers.ServersFailing
	for asks := 1; asks < mostAsks && consumers.ServersFailing > away && w.worthAskingAgain(consumers); asks++ {
		again, err := client.Consumers(ctx, w.table)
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
	return consumers
}

// isJudgedByRows reports whether a table's consumers must not be asked for. For each replica, that would cost
// Kinesis a request, and leave Pulsar a new subscription that holds records back. Most releases would report none anyway.
func isJudgedByRows(config pinot.TableConfig) bool {
	return slices.ContainsFunc(config.Streams, func(s pinot.Stream) bool { return s.Type == "kinesis" || s.Type == "pulsar" })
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
	slices.SortStableFunc(first.List, func(a, b pinot.Consumer) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Server, b.Server))
	})
	first.ServersFailing = max(0, min(first.ServersFailing-len(newlyHeard), second.ServersFailing))
	first.Took = max(first.Took, second.Took)
	return first
}

// readWitness counts the rows of the segments that a live server is silent about. If that fails, those replicas stay UNKNOWN.
func (w *Watch) readWitness(ctx context.Context, client *pinot.Client, l *facts.Look, limits health.Limits) {
	segments := l.Unheard()
	rows := &sampler{client: client, table: w.table, mayLack: mayBeDropped(l, segments)}
	if len(segments) > 0 && l.Consumers.Took < quickReply && l.Unasked == "" {
		countUnheard(ctx, l, rows, segments, limits)
	}
	w.noteDropped(l, rows.mayLack, rows.missing)
}

func countUnheard(ctx context.Context, l *facts.Look, rows *sampler, segments []pinot.Segment, limits health.Limits) {
	var query pinot.CopyQuery
	replicas := 1
	for _, segment := range segments {
		query.Segments = append(query.Segments, segment.Name)
		replicas = max(replicas, len(segment.Replicas))
	}
	if limits.Backdate { // with no times, the stall is timed from the first look
		query.Column, _ = eventTimeColumn(ctx, rows.client, rows.table, l.Config)
		l.RowsTimeUnit = query.Column.Unit
	}
	var err error
	if l.Rows, err = rows.copies(ctx, query, replicas, witnessQueriesPerReplica); err != nil {
		l.RowsFailure = health.ReadFailed
		if errors.Is(err, pinot.ErrDenied) {
			l.RowsFailure = health.AccessDenied
		}
		l.RowsError = err.Error()
	}
}
