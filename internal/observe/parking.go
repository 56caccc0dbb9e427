package observe

import (
	"cmp"
	"context"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// A change of the cluster's config takes effect at once.
	shareClusterConfigFor = 15 * time.Second
	// A firewall that drops our packets to a server's admin port must not hold a look up.
	adminPortPatience = 2 * time.Second
)

// protectionReads are shared by all tables, as a full heap stops them together.
type protectionReads struct {
	cluster sharedRead[protectionAnswer]
	servers sharedRead[protectionAnswer]
}

// A protectionAnswer is shared even if it is a failure, which may take long to get.
type protectionAnswer struct {
	mode pinot.Protection
	err  error
}

// readProtection says, for each server on which a consumer stands still, whether Pinot may have parked it.
func (r *Reading) readProtection(ctx context.Context, servers []string) {
	l := r.Look
	for _, server := range servers {
		if l.Protection == nil {
			l.Protection = map[string]health.Protection{}
		}
		answer := r.watch.cluster.protectionOf(ctx, r.Pinot, l.Config, server)
		switch {
		case answer.err != nil:
			l.Protection[server] = health.ProtectionUnknown
		case answer.mode.Covers(l.Config):
			l.Protection[server] = health.Protected
		}
	}
}

// protectionOf returns the first mode that is set: the table's, the cluster's or the server's.
func (c *Cluster) protectionOf(ctx context.Context, client *pinot.Client, table pinot.TableConfig, server string) protectionAnswer {
	if table.Protection != pinot.ProtectionUnset {
		return protectionAnswer{mode: table.Protection}
	}
	exists, err := c.isAtLeast16(ctx, client)
	if err == nil && !exists {
		return protectionAnswer{mode: pinot.ProtectNothing}
	}
	answer := shareAnswer(ctx, &c.protection.cluster, "", client.ClusterProtection)
	if answer.err != nil || answer.mode != pinot.ProtectionUnset {
		return answer
	}
	return shareAnswer(ctx, &c.protection.servers, server, func(ctx context.Context) (pinot.Protection, error) {
		ctx, cancel := context.WithTimeout(ctx, adminPortPatience)
		defer cancel()
		return client.ServerProtection(ctx, server)
	})
}

func shareAnswer(ctx context.Context, shared *sharedRead[protectionAnswer], key string, read func(context.Context) (pinot.Protection, error)) protectionAnswer {
	answer, err := shared.get(ctx, key, shareClusterConfigFor, func(ctx context.Context) (protectionAnswer, error) {
		mode, err := read(ctx)
		return protectionAnswer{mode, err}, nil
	})
	answer.err = cmp.Or(err, answer.err)
	return answer
}
