package observe

import (
	"context"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	shareReleaseFor = 10 * time.Minute
	// A change of the cluster's config takes effect at once.
	shareProtectionFor = 15 * time.Second
	// A firewall that drops our packets to a server's admin port must not hold a look up.
	adminPortPatience = 2 * time.Second
)

// protectionReads are shared by all tables, as a full heap stops them together.
type protectionReads struct {
	exists  sharedRead[bool]
	cluster sharedRead[protectionAnswer]
	servers sharedRead[protectionAnswer]
}

// A protectionAnswer is shared even if it is a failure, which may take long to get.
type protectionAnswer struct {
	mode pinot.Protection
	err  error
}

// readProtection says, for each server on which a consumer stands still, whether Pinot may have parked it.
func (w *Watch) readProtection(ctx context.Context, s Sources, l *facts.Look) {
	for _, server := range w.history.StandingOn(&l.Observation, s.Limits) {
		if l.Protection == nil {
			l.Protection = map[string]health.Protection{}
		}
		answer := w.cluster.protection.modeOf(ctx, s.Pinot, l.Config, server)
		switch {
		case answer.err != nil:
			l.Protection[server] = health.ProtectionUnknown
		case answer.mode.Covers(l.Config):
			l.Protection[server] = health.Protected
		}
	}
}

// modeOf returns the first mode that is set: the table's, the cluster's or the server's.
func (r *protectionReads) modeOf(ctx context.Context, client *pinot.Client, table pinot.TableConfig, server string) protectionAnswer {
	if table.Protection != pinot.ProtectionUnset {
		return protectionAnswer{mode: table.Protection}
	}
	exists, err := r.exists.get("", shareReleaseFor, func() (bool, error) { return client.HasProtection(ctx) })
	if err == nil && !exists {
		return protectionAnswer{mode: pinot.ProtectNothing}
	}
	answer := shareAnswer(&r.cluster, "", func() (pinot.Protection, error) { return client.ClusterProtection(ctx) })
	if answer.err != nil || answer.mode != pinot.ProtectionUnset {
		return answer
	}
	return shareAnswer(&r.servers, server, func() (pinot.Protection, error) {
		ctx, cancel := context.WithTimeout(ctx, adminPortPatience)
		defer cancel()
		return client.ServerProtection(ctx, server)
	})
}

func shareAnswer(shared *sharedRead[protectionAnswer], key string, read func() (pinot.Protection, error)) protectionAnswer {
	answer, _ := shared.get(key, shareProtectionFor, func() (protectionAnswer, error) { // the answer holds the error
		mode, err := read()
		return protectionAnswer{mode, err}, nil
	})
	return answer
}
