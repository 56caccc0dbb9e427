// Package observe reads Pinot and Kafka for the judge in package health. Both programs look through it, so they agree.
package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// Kafka is what a stream.Pool offers.
type Kafka interface {
	Topic(ctx context.Context, brokers, name string) (stream.Topic, error)
	NextRecord(ctx context.Context, at stream.Position) (stream.Record, error)
	stream.Reader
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
	// ReadsOn gives how many records a second all watched tables read on a server. Without it, each table counts only its own.
	ReadsOn func(server string) float64

	live         sharedRead[[]string]
	restarting   sharedRead[bool]
	adminPorts   sharedRead[pinot.AdminPort]
	isFrom16     sharedRead[bool]
	segmentsMade sharedRead[map[string]int]
	protection   protectionReads
	limits       limitReads
	failures     topicFailures
	shapes       knownShapes
	startups     startupMemory
}

func (c *Cluster) isAtLeast16(ctx context.Context, client *pinot.Client) (bool, error) {
	const shareReleaseFor = 10 * time.Minute
	return c.isFrom16.get(ctx, "", shareReleaseFor, client.IsAtLeast16)
}

// ShareServerStateFor is the usual time to share what is known of a server. When one fails, every table asks about it at once.
const ShareServerStateFor = 2 * time.Second

// ServerStates leaves a server out if nothing is known of it. Before 1.2 only the /zk routes tell which are live, and
// a login may lack the right to ask, so a refusal is no error here. The guards then need another sign that a server is live.
// Whether a server restarts costs a request for each, so that answer is shared for as long as keep.
func (c *Cluster) ServerStates(ctx context.Context, servers []string, keep time.Duration) (map[string]health.ServerState, error) {
	client := c.Sources().Pinot
	live, liveErr := c.live.get(ctx, "", ShareServerStateFor, client.LiveInstances)
	var failure error
	if !errors.Is(liveErr, pinot.ErrDenied) {
		failure = liveErr
	}
	states := map[string]health.ServerState{}
	for _, server := range servers {
		isLive := slices.Contains(live, server)
		// An answer from while the server was down says nothing of its start.
		restarting, err := c.restarting.get(ctx, fmt.Sprint(server, isLive), keep, func(ctx context.Context) (bool, error) {
			return client.Restarting(ctx, server)
		})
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

// AdminPortOf shares its answer for a minute.
func (c *Cluster) AdminPortOf(ctx context.Context, server string) (pinot.AdminPort, error) {
	return c.adminPorts.get(ctx, server, time.Minute, func(ctx context.Context) (pinot.AdminPort, error) {
		return c.Sources().Pinot.AdminPortOf(ctx, server)
	})
}
