package observe

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

func (w *Watch) readDetails(ctx context.Context, client *pinot.Client, l *facts.Look, doubts []int, away map[string]bool, limits health.Limits) (err error) {
	l.External, err = shareReplicas(client.ExternalView(ctx, w.table))
	if err = unlessNotFound(err); err != nil { // a table that no server has taken up yet has no external view
		return err
	}
	if len(w.Follow) > 0 {
		l.Followed, err = client.ExternalStates(ctx, w.table, w.Follow)
		noteFailure(l, err)
	}
	servers := map[string]bool{}
	sealed := false
	for id, segment := range l.Ideal.Newest {
		if !w.Thorough && !slices.Contains(doubts, id) {
			continue
		}
		sealed = sealed || segment.Count(pinot.Online) == len(segment.Replicas)
		for server := range segment.Replicas {
			servers[server] = true
		}
	}
	l.Servers, err = w.serverStates(ctx, client, slices.Collect(maps.Keys(servers)))
	noteFailure(l, err)
	l.Jobs, err = client.Jobs(ctx, w.table)
	noteFailure(l, err)

	switch {
	case isJudgedByRows(l.Config): // every shard is in doubt at every look, until its rows have been counted
		w.readWitness(ctx, client, l, limits)
		w.readSegments(ctx, client, l, everySegment, w.history.StillInDoubt(&l.Observation, doubts))
	case w.Thorough:
		w.readSegments(ctx, client, l, everySegment, doubts)
		w.readFailures(ctx, client, l)
		w.readWitness(ctx, client, l, limits)
	default:
		isSettled := func(id int) bool { return !slices.Contains(doubts, id) }
		w.readSegments(ctx, client, l, onlyDoubted, slices.DeleteFunc(w.ownDoubts(l, away, limits), isSettled))
		w.readWitness(ctx, client, l, limits)
	}
	if sealed && !l.Pause.Active {
		l.PausedTopics = w.readPausedTopics(ctx, client)
	}
	return nil
}

func unlessNotFound(err error) error {
	if errors.Is(err, pinot.ErrNotFound) {
		return nil
	}
	return err
}

// readPausedTopics returns nil, which is unknown, if the /zk routes fail.
func (w *Watch) readPausedTopics(ctx context.Context, client *pinot.Client) map[int]bool {
	topics, err := client.PausedTopics(ctx, w.table)
	if err != nil {
		return nil
	}
	paused := map[int]bool{}
	for _, index := range topics {
		paused[index] = true
	}
	return paused
}

// readFailures dates the replicas in ERROR, so that a repair need not watch them for as long. If that fails, it does.
func (w *Watch) readFailures(ctx context.Context, client *pinot.Client, l *facts.Look) {
	const mostReplicas = 4 // each costs three requests
	l.FailedAt = map[health.ReplicaID]time.Time{}
	for _, segment := range l.External.Newest {
		for server, state := range segment.Replicas {
			if state == pinot.Error {
				l.FailedAt[health.ReplicaID{Segment: segment.Name, Server: server}] = time.Time{}
			}
		}
	}
	if len(l.FailedAt) > mostReplicas {
		return
	}
	for id := range l.FailedAt {
		failure, _ := client.FailureOf(ctx, w.table, id.Segment, id.Server)
		l.FailedAt[id] = failure.At
	}
}

// A scope says which segments' metadata a look needs. That of a doubted partition is always read afresh.
type scope int

const (
	onlyDoubted scope = iota
	everySegment
)

func (w *Watch) readSegments(ctx context.Context, client *pinot.Client, l *facts.Look, needed scope, doubts []int) {
	l.Segments = map[string]pinot.SegmentMetadata{}
	for id, newest := range l.Ideal.Newest {
		for _, name := range append([]string{newest.Name}, l.Committing[id]...) {
			metadata, known := w.segments[name]
			// A drained pause leaves the newest segment sealed, with no doubt to say so.
			outdated := metadata.Status == pinot.InProgress && newest.Count(pinot.Online) > 0
			missing := needed == everySegment && (!known || outdated)
			if missing || slices.Contains(doubts, id) {
				var err error
				metadata, err = client.SegmentMetadata(ctx, w.table, name)
				noteFailure(l, err)
				known = err == nil
			}
			if known {
				l.Segments[name] = metadata
			}
		}
	}
	w.segments = l.Segments
}
