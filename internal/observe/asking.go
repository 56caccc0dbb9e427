package observe

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/slots"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// The controller waits 30 s for a server that hangs, at each request for a table's consumers, and keeps one of its few threads
// meanwhile. Asked about every table, it would have none left for commits. So a hang is established once, and is then only probed.
const (
	heldUpAfter = 10 * time.Second
	mostProbes  = 2
	// A server's answer may arrive this long after it has hung.
	answerInTransit = 2 * time.Second
)

// An askGate bounds the polls' open requests for consumers, and knows which servers hang. The zero value bounds nothing.
type askGate struct {
	routine, urgent, probes slots.Slots

	mu    sync.Mutex
	heard map[string]time.Time // by server
	hung  map[string]bool
}

// LimitOpenAsks lets about n of the polls' requests for consumers be open at once. It must be called before the first look.
func (c *Cluster) LimitOpenAsks(n int) {
	c.gate.routine = slots.New(n)
	c.gate.urgent = slots.New(n)
	c.gate.probes = slots.New(mostProbes)
}

func (g *askGate) someHang() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.hung) > 0
}

// hungAmong returns those of the servers that hang.
func (g *askGate) hungAmong(servers []string) (hung []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, server := range servers {
		if g.hung[server] {
			hung = append(hung, server)
		}
	}
	return hung
}

// note takes a reply, and the servers that it should have had and lacks. One that answers for other tables does not hang.
func (g *askGate) note(reply pinot.Consumers, absent []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.heard == nil {
		g.heard = map[string]time.Time{}
		g.hung = map[string]bool{}
	}
	now := time.Now()
	for _, c := range reply.List {
		g.heard[c.Server] = now
		delete(g.hung, c.Server)
	}
	for _, server := range absent {
		switch {
		case reply.Took < heldUpAfter:
			delete(g.hung, server)
		case now.Sub(g.heard[server]) >= reply.Took-answerInTransit:
			g.hung[server] = true
		}
	}
}

// enterGate returns the slots that the caller must leave after its request. whyNot is set if it may send none.
func (w *Watch) enterGate(ctx context.Context, client *pinot.Client) (taken slots.Slots, whyNot string, err error) {
	gate := &w.cluster.gate
	taken = gate.routine
	if w.isUrgent {
		taken = gate.urgent
	}
	for w.expectedDelay() == "" {
		if !taken.Take(ctx) {
			return nil, "", ctx.Err()
		}
		// A hang may have been established during the wait.
		mustLearn := !w.knowsServers && gate.someHang()
		if w.expectedDelay() == "" && !mustLearn {
			return taken, "", nil
		}
		taken.Leave()
		if err := w.learnServers(ctx, w.lane(client)); err != nil {
			return nil, "", err
		}
	}
	if gate.probes.TryTake() {
		return gate.probes, "", nil
	}
	return nil, "the table's consumers were not asked for, to spare the controller: " + w.expectedDelay(), nil
}

// learnServers is for a first look, which otherwise reads the ideal state only after the consumers.
func (w *Watch) learnServers(ctx context.Context, client *pinot.Client) (err error) {
	if !w.knowsServers {
		w.ideal, err = shareReplicas(client.IdealState(ctx, w.table))
		w.knowsServers = err == nil
	}
	return err
}

// expectedDelay says why a request for the table's consumers would be held up, if it would.
func (w *Watch) expectedDelay() string {
	if hung := w.cluster.gate.hungAmong(w.ideal.Servers); len(hung) > 0 {
		return fmt.Sprintf("%s does not answer", hung[0])
	}
	if w.wasHeldUp {
		return "it last waited in vain for some server"
	}
	return ""
}

// askThroughGate is the first request of a poll for its consumers.
func (w *Watch) askThroughGate(ctx context.Context, client *pinot.Client) (_ pinot.Consumers, whyNot string, _ error) {
	taken, whyNot, err := w.enterGate(ctx, client)
	if err != nil || whyNot != "" {
		return pinot.Consumers{}, whyNot, err
	}
	defer taken.Leave()
	lane := w.lane(client)
	if isProbe := taken != nil && taken == w.cluster.gate.probes; isProbe {
		lane = client
	}
	reply, err := lane.Consumers(ctx, w.table)
	if err == nil && reply.Took >= heldUpAfter && reply.ServersFailing > 0 {
		err = w.learnServers(ctx, client)
	}
	if err != nil {
		return reply, "", err
	}
	absent := absentServers(w.ideal, reply.List)
	w.cluster.gate.note(reply, absent)
	waitedInVain := reply.Took >= heldUpAfter && (reply.ServersFailing > 0 || len(absent) > 0)
	w.wasHeldUp = waitedInVain && len(w.cluster.gate.hungAmong(absent)) == 0
	return reply, "", nil
}

// absentServers returns the servers that should report some consumer, and report none.
func absentServers(ideal pinot.View, reports []pinot.Consumer) (absent []string) {
	for _, replica := range unreported(ideal.Newest, reports, nil) {
		isItsOwn := func(c pinot.Consumer) bool { return c.Server == replica.server }
		if !slices.Contains(absent, replica.server) && !slices.ContainsFunc(reports, isItsOwn) {
			absent = append(absent, replica.server)
		}
	}
	return absent
}
