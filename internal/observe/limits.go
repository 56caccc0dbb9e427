package observe

import (
	"context"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A server's own settings change only when it starts.
const shareOwnLimitFor = 5 * time.Minute

// limitReads are shared by all tables, as a server's rate limit holds them back together. A limit that cannot be read counts as none:
// many admin ports are out of reach, and a freeze there must still be found.
type limitReads struct {
	cluster sharedRead[*pinot.ServerLimit]
	servers sharedRead[pinot.ServerLimit]
	reads   sharedRead[float64]
}

func (l *limitReads) of(ctx context.Context, client *pinot.Client, server string) pinot.ServerLimit {
	ofCluster, _ := l.cluster.get(ctx, "", shareClusterConfigFor, func(ctx context.Context) (*pinot.ServerLimit, error) {
		limit, _ := client.ClusterLimit(ctx)
		return limit, nil
	})
	if ofCluster != nil {
		return *ofCluster
	}
	own, _ := l.servers.get(ctx, server, shareOwnLimitFor, func(ctx context.Context) (pinot.ServerLimit, error) {
		ctx, cancel := context.WithTimeout(ctx, adminPortPatience)
		defer cancel()
		limit, _ := client.OwnLimit(ctx, server)
		return limit, nil
	})
	return own
}

// readLimits gives the look the rate limits of the servers on which a consumer stands still.
func (r *Reading) readLimits(ctx context.Context, servers []string) {
	for _, server := range servers {
		if r.Look.ServerLimits == nil {
			r.Look.ServerLimits = map[string]pinot.ServerLimit{}
		}
		r.Look.ServerLimits[server] = r.watch.cluster.limits.of(ctx, r.Pinot, server)
	}
}

// readStarting is for a look that has left no doubt, and so has not read the servers' states.
func (r *Reading) readStarting(ctx context.Context) {
	if servers := r.watch.history.FarBehindOn(&r.Look.Observation, r.Limits); len(servers) > 0 {
		r.Look.Servers, _ = r.watch.cluster.ServerStates(ctx, servers, shareClusterConfigFor) // one that is not known counts as serving
	}
}

// explainLateness asks nothing unless a partition is late.
func (r *Reading) explainLateness(ctx context.Context) {
	cluster := r.watch.cluster
	r.Look.Verdict.ExplainLateness(&r.Look.Observation, func(server string) health.ServerLoad {
		load := health.ServerLoad{Limit: cluster.limits.of(ctx, r.Pinot, server), Reads: r.Look.Verdict.ReadsOn(server)}
		if load.Limit.PerSecond > 0 && cluster.ReadsOn != nil {
			all, _ := cluster.limits.reads.get(ctx, server, shareClusterConfigFor, func(context.Context) (float64, error) { return cluster.ReadsOn(server), nil })
			load.Reads = max(load.Reads, all)
		}
		return load
	})
}
