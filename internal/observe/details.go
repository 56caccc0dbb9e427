package observe

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// ReadDetails reads what explains the doubts. away has the servers whose silence needs no explaining, and keep is for ServerStates.
func (r *Reading) ReadDetails(ctx context.Context, away map[string]bool, keep time.Duration) (err error) {
	w := r.watch
	l := r.Look
	if r.isInferred {
		if err := r.readIdealState(ctx); err != nil || l.Pause.Disabled {
			return err
		}
	}
	if err := r.ReadExternalView(ctx, r.Pinot); err != nil {
		return err
	}
	if len(w.Follow) > 0 {
		l.Followed, err = r.Pinot.ExternalStates(ctx, w.table, w.Follow)
		r.noteFailure(err)
	}
	servers := map[string]bool{}
	sealed := false
	for id, segment := range l.Ideal.Newest {
		if !w.Thorough && !slices.Contains(r.doubts, id) {
			continue
		}
		sealed = sealed || segment.Count(pinot.Online) == len(segment.Replicas)
		for server := range segment.Replicas {
			servers[server] = true
		}
	}
	l.Servers, err = w.cluster.ServerStates(ctx, slices.Collect(maps.Keys(servers)), keep)
	r.noteFailure(err)
	l.Jobs, err = r.Pinot.Jobs(ctx, w.table)
	r.noteFailure(err)

	switch {
	case l.IsJudgedByRows(): // every shard is in doubt at every look, until its rows have been counted
		r.readWitness(ctx)
		r.readSegments(ctx, everySegment, w.history.StillInDoubt(&l.Observation, r.doubts))
	case w.Thorough:
		r.readSegments(ctx, everySegment, r.doubts)
		r.readFailures(ctx)
		r.readWitness(ctx)
	default:
		isSettled := func(id int) bool { return !slices.Contains(r.doubts, id) }
		r.readSegments(ctx, onlyDoubted, slices.DeleteFunc(r.OwnDoubts(away), isSettled))
		r.readWitness(ctx)
	}
	if l.Ideal.HasUploads {
		isFrom16, err := w.cluster.isAtLeast16(ctx, r.Pinot)
		l.IsBefore16 = err == nil && !isFrom16
	}
	if sealed && !l.Pause.Active {
		l.PausedTopics = r.readPausedTopics(ctx)
	}
	return nil
}

// ReadExternalView finds an empty one for a table that no server has taken up yet.
func (r *Reading) ReadExternalView(ctx context.Context, client *pinot.Client) (err error) {
	r.Look.External, err = shareReplicas(client.ExternalView(ctx, r.Look.Table))
	return unlessNotFound(err)
}

func unlessNotFound(err error) error {
	if errors.Is(err, pinot.ErrNotFound) {
		return nil
	}
	return err
}

// readPausedTopics returns nil, which is unknown, if it needs the /zk routes and they fail.
func (r *Reading) readPausedTopics(ctx context.Context) map[int]bool {
	topics := r.Look.Pause.Topics
	areListed, err := r.watch.cluster.isAtLeast16(ctx, r.Pinot)
	if err != nil || !areListed {
		topics, err = r.Pinot.PausedTopics(ctx, r.watch.table)
	}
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
func (r *Reading) readFailures(ctx context.Context) {
	l := r.Look
	const mostReplicas = 4 // each costs three requests
	l.FailedAt = map[pinot.Replica]time.Time{}
	for _, segment := range l.External.Newest {
		for server, state := range segment.Replicas {
			if state == pinot.Error {
				l.FailedAt[pinot.Replica{Segment: segment.Name, Server: server}] = time.Time{}
			}
		}
	}
	if len(l.FailedAt) > mostReplicas {
		return
	}
	for id := range l.FailedAt {
		l.FailedAt[id], _ = r.Pinot.FailedAt(ctx, r.watch.table, id.Segment, id.Server)
	}
}

// A scope says which segments' metadata a look needs. That of a doubted partition is always read afresh.
type scope int

const (
	onlyDoubted scope = iota
	everySegment
)

func (r *Reading) readSegments(ctx context.Context, needed scope, doubts []int) {
	l := r.Look
	l.Segments = map[string]pinot.SegmentMetadata{}
	for id, newest := range l.Ideal.Newest {
		for _, name := range append([]string{newest.Name}, l.Committing[id]...) {
			metadata, known := r.watch.segments[name]
			// A drained pause leaves the newest segment sealed, with no doubt to say so.
			outdated := metadata.Status == pinot.InProgress && newest.Count(pinot.Online) > 0
			missing := needed == everySegment && (!known || outdated)
			if missing || slices.Contains(doubts, id) {
				var err error
				metadata, err = r.Pinot.SegmentMetadata(ctx, r.watch.table, name)
				r.noteFailure(err)
				known = err == nil
			}
			if known {
				l.Segments[name] = metadata
			}
		}
	}
	r.watch.segments = l.Segments
}

// OwnDoubts leaves out the doubts that a server which is away accounts for, and those that come only from not having asked.
// Otherwise one server would cost a request for each of its partitions, of every table, at every poll.
func (r *Reading) OwnDoubts(away map[string]bool) []int {
	o := r.Look.Observation
	o.Ideal.Newest = maps.Clone(o.Ideal.Newest)
	for id, segment := range o.Ideal.Newest {
		segment.Replicas = maps.Clone(segment.Replicas)
		maps.DeleteFunc(segment.Replicas, func(server string, state pinot.State) bool {
			isOnlyUnasked := o.Unasked != "" && len(o.Consumers.Of(id, server)) == 0 && o.ExternalState(id, server) == pinot.Consuming
			return state == pinot.Consuming && (away[server] || o.Servers[server].Down || isOnlyUnasked)
		})
		o.Ideal.Newest[id] = segment
	}
	return r.watch.history.Doubts(&o, r.Limits)
}
