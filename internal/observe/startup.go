package observe

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A startupMemory has the settings that each server last gave, since one that is down or hangs cannot be asked.
// A process never changes them, so they hold for as long as its ZooKeeper session does.
type startupMemory struct {
	mu       sync.Mutex
	byServer map[string]keptStartup
}

type keptStartup struct {
	pinot.Startup
	session string
}

var errNeverAsked = errors.New("it is down, and this process of the remediator did not get them while it last ran")

// of returns a live server's settings, and asks for them once in each session.
func (m *startupMemory) of(ctx context.Context, client *pinot.Client, server, session string) (pinot.Startup, error) {
	if kept, known := m.recall(server); known && kept.session == session {
		return kept.Startup, nil
	}
	startup, err := client.StartupOf(ctx, server)
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil {
		delete(m.byServer, server) // what is kept may be an earlier process's
		return pinot.Startup{}, err
	}
	if m.byServer == nil {
		m.byServer = map[string]keptStartup{}
	}
	m.byServer[server] = keptStartup{startup, session}
	return startup, nil
}

func (m *startupMemory) recall(server string) (kept keptStartup, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	kept, known = m.byServer[server]
	return kept, known
}

// LearnStartups asks the live servers for their settings while they can answer. It goes on after a failure.
func (c *Cluster) LearnStartups(ctx context.Context) error {
	client := c.Sources().Pinot.Routine()
	servers, firstErr := client.LiveServers(ctx)
	for _, server := range servers {
		session, err := client.SessionOf(ctx, server)
		if err == nil {
			_, err = c.startups.of(ctx, client, server, session.ID)
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return firstErr
}

func (c *Cluster) startupOf(ctx context.Context, l *facts.Layout) (pinot.Startup, error) {
	if !l.State.Down {
		return c.startups.of(ctx, c.Sources().Pinot, l.Server, l.Session)
	}
	kept, known := c.startups.recall(l.Server)
	if !known {
		return pinot.Startup{}, errNeverAsked
	}
	return kept.Startup, nil
}
