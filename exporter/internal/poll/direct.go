package poll

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// While one server hangs, the controller keeps the other servers' answers waiting too. So the polls then ask those servers themselves.
// That is the same work for them as the controller would have given them, so the cap does not count it.

// askClosedPortAfter spares each table the wait for a port that a firewall hides.
const askClosedPortAfter = time.Minute

// adminPorts knows which servers' ports cannot be asked.
type adminPorts struct {
	mu       sync.Mutex
	answered map[string]time.Time
	closed   map[string]closedPort
}

type closedPort struct {
	at  time.Time
	err error
}

func (a *adminPorts) whyClosed(server string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if closed := a.closed[server]; time.Since(closed.at) < askClosedPortAfter {
		return closed.err
	}
	return nil
}

// note takes the end of a request. One that fails while others are answered may only have waited for its table's stream.
func (a *adminPorts) note(server string, sent time.Time, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case err == nil:
		a.answered[server] = time.Now()
		delete(a.closed, server)
	case errors.Is(err, pinot.ErrPortClosed) && a.answered[server].Before(sent):
		a.closed[server] = closedPort{time.Now(), err}
	}
}

func (w *watch) askServer(ctx context.Context, r *observe.Reading, server string) ([]pinot.Consumer, error) {
	ports := &w.poller.ports
	if err := ports.whyClosed(server); err != nil {
		return nil, err
	}
	sent := time.Now()
	port, err := w.poller.cluster.AdminPortOf(ctx, server)
	var consumers []pinot.Consumer
	if err == nil {
		consumers, err = r.Pinot.ConsumersAt(ctx, port, r.Look.Table)
	} else {
		err = fmt.Errorf("%w: %w", pinot.ErrPortClosed, err)
	}
	if ctx.Err() == nil {
		ports.note(server, sent, err)
	}
	return consumers, err
}

// healthyServers are those that should consume, and do not hang. There are none unless some server does.
func (w *watch) healthyServers() (servers []string) {
	hung := w.hungServers()
	if len(hung) == 0 {
		return nil
	}
	ideal, _ := w.Ideal()
	for _, segment := range ideal.Newest {
		for server, state := range segment.Replicas {
			if state == pinot.Consuming && !slices.Contains(hung, server) && !slices.Contains(servers, server) {
				servers = append(servers, server)
			}
		}
	}
	slices.Sort(servers)
	return servers
}

func (w *watch) canAskServers() bool {
	servers := w.healthyServers()
	return len(servers) > 0 && !w.askedInVain && !slices.ContainsFunc(servers, func(server string) bool { return w.poller.ports.whyClosed(server) != nil })
}

// askServers gives the look the consumers of the healthy servers that answer, and returns those servers.
func (w *watch) askServers(ctx context.Context, r *observe.Reading) (heard []string) {
	l := r.Look
	if w.poller.gate.direct.Acquire(ctx, 1) != nil {
		return nil
	}
	defer w.poller.gate.direct.Release(1)
	servers := w.healthyServers()
	lists := make([][]pinot.Consumer, len(servers))
	errs := make([]error, len(servers))
	var asking sync.WaitGroup
	for i, server := range servers {
		asking.Go(func() { lists[i], errs[i] = w.askServer(ctx, r, server) })
	}
	asking.Wait()
	for i, server := range servers {
		if errs[i] == nil {
			heard = append(heard, server)
			continue
		}
		l.Unasked += fmt.Sprintf("; %s was asked itself in vain: %s", server, errs[i])
		if errors.Is(errs[i], pinot.ErrPortClosed) {
			l.OutOfReach = append(l.OutOfReach, server)
		}
	}
	w.askedInVain = len(heard) < len(servers)
	l.Consumers.List = slices.Concat(lists...)
	pinot.SortConsumers(l.Consumers.List)
	return heard
}

// probeAside learns through the controller when the hung servers answer again. No look waits for it.
func (w *watch) probeAside(ctx context.Context, r *observe.Reading) {
	gate := w.poller.gate
	hung := w.hungServers()
	table := r.Look.Table
	if !gate.probes.TryAcquire(1) {
		return
	}
	w.poller.running.Go(func() {
		defer gate.probes.Release(1)
		reply, err := r.Pinot.Consumers(ctx, table)
		if err != nil {
			return
		}
		isHeard := func(server string) bool {
			return slices.ContainsFunc(reply.List, func(c pinot.Consumer) bool { return c.Server == server })
		}
		gate.note(reply, slices.DeleteFunc(hung, isHeard))
	})
}
