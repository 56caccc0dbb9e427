// Package observe reads Pinot and Kafka for the judge in package health. Both programs look through it, so they agree.
package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// Kafka is what a stream.Pool offers.
type Kafka interface {
	Topic(ctx context.Context, brokers, name string) (stream.Topic, error)
	NextRecord(ctx context.Context, at stream.Position) (stream.Record, error)
}

// Sources are what a look uses. A reload replaces them between looks.
type Sources struct {
	Pinot  *pinot.Client
	Kafka  Kafka // nil: no Kafka access
	Limits health.Limits
	// MaxIdle gives a table's Limits.MaxIdle. It may be nil.
	MaxIdle func(table string) time.Duration
}

// A Cluster holds what the looks at its tables share.
type Cluster struct {
	Sources func() Sources

	live       sharedRead[[]string]
	restarting sharedRead[bool]
	protection protectionReads
	failures   topicFailures
	gate       askGate
	shapes     knownShapes
	startups   startupMemory
	// inDoubt counts the polls whose last look left a doubt.
	inDoubt atomic.Int64
}

// When a server fails, every table asks about it at once. Whether it restarts costs a request for each server.
const (
	shareServerStateFor = 2 * time.Second
	shareInCrowdFor     = 10 * time.Second
)

// A sharedRead shares each answer among the callers of a moment.
type sharedRead[T any] struct {
	flights singleflight.Group
	answers sync.Map // of T, by key
}

func (b *sharedRead[T]) get(key string, keep time.Duration, read func() (T, error)) (T, error) {
	answer, ok := b.answers.Load(key)
	var err error
	if !ok {
		answer, err, _ = b.flights.Do(key, func() (any, error) {
			answer, err := read()
			if err == nil {
				b.answers.Store(key, answer)
				time.AfterFunc(keep, func() { b.answers.Delete(key) })
			}
			return answer, err
		})
	}
	typed, _ := answer.(T)
	return typed, err
}

// serverStates leaves a server out if nothing is known of it. Before 1.2 only the /zk routes tell which are live, and
// a login may lack the right to ask, so a refusal is no error here. The guards then need another sign that a server is live.
func (w *Watch) serverStates(ctx context.Context, client *pinot.Client, servers []string) (map[string]health.ServerState, error) {
	c := w.cluster
	keep := shareServerStateFor
	if w.isCrowded() {
		keep = shareInCrowdFor
	}
	live, liveErr := c.live.get("", shareServerStateFor, func() ([]string, error) { return client.LiveInstances(ctx) })
	var failure error
	if !errors.Is(liveErr, pinot.ErrDenied) {
		failure = liveErr
	}
	states := map[string]health.ServerState{}
	for _, server := range servers {
		isLive := slices.Contains(live, server)
		// An answer from while the server was down says nothing of its start.
		restarting, err := c.restarting.get(fmt.Sprint(server, isLive), keep, func() (bool, error) { return client.Restarting(ctx, server) })
		failure = cmp.Or(failure, unlessNotFound(err)) // an instance that has been dropped is not restarting
		switch {
		case liveErr == nil:
			states[server] = health.ServerState{Down: !isLive, Restarting: restarting}
		case restarting:
			states[server] = health.ServerState{Restarting: true}
		}
	}
	return states, failure
}
