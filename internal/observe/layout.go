package observe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// concurrentTables leaves room under the request cap for the work on other tables.
const concurrentTables = 8

// EachTable calls visit for several tables at a time, and stops at the first error.
func EachTable(ctx context.Context, tables []pinot.TypedTable, visit func(context.Context, pinot.TypedTable) error) error {
	group, visiting := errgroup.WithContext(ctx)
	group.SetLimit(concurrentTables)
	for _, table := range tables {
		group.Go(func() error {
			if visiting.Err() != nil {
				return ctx.Err()
			}
			return visit(visiting, table)
		})
	}
	return group.Wait()
}

// LayoutOf costs two or three requests for each table of the cluster, and may cost one more for each table of the server.
func (c *Cluster) LayoutOf(ctx context.Context, server string) facts.Layout {
	layout := facts.Layout{Server: server, Shares: map[pinot.TypedTable]pinot.Share{}}
	layout.Err = readTables(ctx, &layout, c.Sources().Pinot)
	c.RereadServers(ctx, &layout)
	if layout.Err == nil {
		layout.Startup, layout.StartupErr = c.startupOf(ctx, &layout)
	}
	if layout.Startup.MayEndWaitEarly() {
		layout.Err = readStreamKinds(ctx, &layout, c.Sources().Pinot)
	}
	return layout
}

// RereadServers brings the part of a layout up to date that can change within a moment.
func (c *Cluster) RereadServers(ctx context.Context, layout *facts.Layout) {
	if layout.Err == nil {
		layout.Err = readServers(ctx, layout, c.Sources().Pinot)
	}
}

func readTables(ctx context.Context, l *facts.Layout, client *pinot.Client) error {
	tables, err := client.AllTables(ctx)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	others := map[string]bool{}
	err = EachTable(ctx, tables, func(ctx context.Context, table pinot.TypedTable) error {
		share, err := client.ShareOf(ctx, table, l.Server)
		var jobs pinot.Jobs
		if err == nil {
			jobs, err = client.JobsOf(ctx, table)
		}
		if client.TableIsGone(ctx, table, err) { // it has been deleted since it was listed
			return nil
		}
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		if now := (health.Observation{Time: time.Now(), Jobs: jobs}); now.Rebalancing() {
			l.Rebalancing = append(l.Rebalancing, table)
		}
		for _, server := range share.Servers {
			if server == l.Server {
				l.Shares[table] = share
			} else {
				others[server] = true
			}
		}
		return nil
	})
	l.Others = slices.Sorted(maps.Keys(others))
	return err
}

func readStreamKinds(ctx context.Context, l *facts.Layout, client *pinot.Client) error {
	var mu sync.Mutex
	err := EachTable(ctx, slices.Collect(maps.Keys(l.Shares)), func(ctx context.Context, table pinot.TypedTable) error {
		if table.Type != pinot.RealtimeTable {
			return nil
		}
		config, err := client.TableConfig(ctx, table.Name)
		if client.TableIsGone(ctx, table, err) {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		if slices.ContainsFunc(config.Streams, func(s pinot.Stream) bool { return !s.IsKafka() }) {
			l.NotKafka = append(l.NotKafka, table.Name)
		}
		return err
	})
	slices.Sort(l.NotKafka)
	return err
}

func readServers(ctx context.Context, l *facts.Layout, client *pinot.Client) error {
	live, err := client.LiveInstances(ctx)
	if err != nil {
		return err
	}
	l.Away = nil
	for _, server := range l.Others {
		serving := false
		if slices.Contains(live, server) {
			serving, err = isServing(ctx, client, server)
		}
		if err != nil {
			return err
		}
		if !serving {
			l.Away = append(l.Away, server)
		}
	}
	l.PeerErr = askPeers(ctx, l, client)
	l.State.Down = !slices.Contains(live, l.Server)
	l.State.Restarting, err = client.Restarting(ctx, l.Server)
	if err != nil {
		return err
	}
	takesQueries, err := client.TakesQueries(ctx, l.Server)
	if err != nil {
		return err
	}
	l.Closed = !takesQueries
	return readSession(ctx, l, client, live)
}

// askPeers takes any reply of a server's own as its sign of life.
func askPeers(ctx context.Context, l *facts.Layout, client *pinot.Client) error {
	peers := map[string]bool{}
	for _, share := range l.Shares {
		for _, server := range share.Servers {
			peers[server] = true
		}
	}
	for _, server := range l.Others {
		if !peers[server] || slices.Contains(l.Away, server) {
			continue
		}
		if _, err := client.StartupOf(ctx, server); err != nil {
			return fmt.Errorf("%s does not answer on its admin port: %w", server, err)
		}
	}
	return nil
}

// readSession asks about any live instance if the server is down, to learn whether its return could be proved.
func readSession(ctx context.Context, l *facts.Layout, client *pinot.Client, live []string) error {
	asked := l.Server
	if l.State.Down && len(live) > 0 {
		asked = live[0]
	}
	session, err := client.SessionOf(ctx, asked)
	if err != nil {
		return fmt.Errorf("only Pinot's /zk routes can show a restart: %w", err)
	}
	l.Session = ""
	if !l.State.Down {
		l.Session = session.ID
	}
	return nil
}

func isServing(ctx context.Context, client *pinot.Client, server string) (bool, error) {
	restarting, restartErr := client.Restarting(ctx, server)
	takesQueries, queriesErr := client.TakesQueries(ctx, server)
	return takesQueries && !restarting, errors.Join(restartErr, queriesErr)
}
