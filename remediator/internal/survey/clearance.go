package survey

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// MayRestart says whether a person may restart a server. fleet gives what the remediator is doing.
func (s *Surveyor) MayRestart(ctx context.Context, server string, fleet func() policy.Fleet) policy.Clearance {
	live, err := s.env.Client().LiveInstances(ctx)
	switch {
	case err != nil:
		return policy.MayRestart(server, []policy.Reason{policy.Unread("", err)}, time.Now())
	case !slices.Contains(live, server):
		return policy.AlreadyDown(server, time.Now())
	}
	var reasons []policy.Reason
	layout := s.inspector.Cluster.LayoutOf(ctx, server)
	// While a server is away, each table would only say so again.
	if layout.Err == nil && layout.PeerErr == nil && len(layout.Away) == 0 && !layout.State.Restarting {
		t := s.newTour(layout, nil, func(n policy.Neighbour) error {
			if reason := n.Reason(); reason.Refusal != "" {
				reasons = append(reasons, reason)
			}
			return nil
		})
		layout.Err = cmp.Or(t.visit(ctx, slices.Collect(maps.Keys(layout.Shares))), t.confirm(ctx), ctx.Err())
		s.inspector.Cluster.RereadServers(ctx, &layout)
	}
	answer := policy.MayRestart(server, append(reasons, policy.ReasonsOfLayout(layout, fleet())...), time.Now())
	answer.Session = layout.Session
	return answer
}

// IsBack says whether a server has loaded its segments, has caught up, and takes queries.
func (s *Surveyor) IsBack(ctx context.Context, server string) policy.Clearance {
	session, reasons := s.serving(ctx, server)
	if len(reasons) == 0 {
		reasons = s.lacks(ctx, server)
	}
	if len(reasons) == 0 { // it may have gone meanwhile
		before := session
		session, reasons = s.serving(ctx, server)
		if len(reasons) == 0 && session != before {
			reasons = []policy.Reason{policy.Lacking("", "it has started again during the check")}
		}
	}
	answer := policy.IsBack(server, reasons, time.Now())
	answer.Session = session
	return answer
}

// serving returns the session of a server that takes queries, or else why it takes none. Brokers go by these flags.
func (s *Surveyor) serving(ctx context.Context, server string) (string, []policy.Reason) {
	client := s.env.Client()
	live, liveErr := client.LiveInstances(ctx)
	restarting, restartingErr := client.Restarting(ctx, server)
	takesQueries, queriesErr := client.TakesQueries(ctx, server)
	switch err := cmp.Or(liveErr, restartingErr, queriesErr); {
	case err != nil:
		return "", []policy.Reason{policy.Unread("", err)}
	case !slices.Contains(live, server):
		return "", []policy.Reason{policy.Lacking("", "it is not running")}
	case restarting:
		return "", []policy.Reason{policy.Lacking("", "it is stopping, or has not finished its start")}
	case !takesQueries:
		return "", []policy.Reason{policy.Lacking("", "someone has disabled it, or closed it to queries")}
	}
	session, sessionErr := client.SessionOf(ctx, server)
	_, answerErr := client.StartupOf(ctx, server) // one that hangs keeps its flags
	if err := cmp.Or(sessionErr, answerErr); err != nil {
		return "", []policy.Reason{policy.Unread("", err)}
	}
	return session.ID, nil
}

// lacks asks twice about a table that lacks something, as each commit makes it look so for a moment.
func (s *Surveyor) lacks(ctx context.Context, server string) []policy.Reason {
	tables, err := s.env.Client().AllTables(ctx)
	if err != nil {
		return []policy.Reason{policy.Unread("", err)}
	}
	found, err := s.lacksOf(ctx, server, tables)
	if err == nil && len(found) > 0 && sleep.For(ctx, s.env.LookInterval()) {
		found, err = s.lacksOf(ctx, server, slices.Collect(maps.Keys(found)))
	}
	if err != nil {
		return []policy.Reason{policy.Unread("", err)}
	}
	return slices.Collect(maps.Values(found))
}

func (s *Surveyor) lacksOf(ctx context.Context, server string, tables []pinot.TypedTable) (map[pinot.TypedTable]policy.Reason, error) {
	client := s.env.Client()
	var mu sync.Mutex
	found := map[pinot.TypedTable]policy.Reason{}
	err := observe.EachTable(ctx, tables, func(ctx context.Context, table pinot.TypedTable) error {
		reached, err := ReturnOf(ctx, client, policy.ServerGoal{Server: server}, table)
		isDeleted := client.TableIsGone(ctx, table, err)
		mu.Lock()
		defer mu.Unlock()
		switch {
		case isDeleted:
		case err != nil:
			found[table] = policy.Unread(table.String(), err)
		case reached.Lacks != "":
			found[table] = policy.Lacking(table.String(), reached.Lacks)
		case reached.BeyondGoal.Detail != "":
			found[table] = reached.BeyondGoal
		}
		return nil
	})
	return found, err
}
