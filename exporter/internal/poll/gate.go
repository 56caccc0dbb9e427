package poll

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/pinot-guard/pinot-guard/internal/observe"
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

// An askGate bounds the polls' open requests for consumers, and knows which servers hang.
type askGate struct {
	routine, urgent, probes *semaphore.Weighted
	// direct bounds the tables whose servers are being asked themselves.
	direct *semaphore.Weighted

	mu    sync.Mutex
	heard map[string]time.Time // by server
	hung  map[string]bool
}

// newAskGate lets about n requests be open at once.
func newAskGate(n int64) *askGate {
	return &askGate{
		routine: semaphore.NewWeighted(n),
		urgent:  semaphore.NewWeighted(n),
		direct:  semaphore.NewWeighted(n),
		probes:  semaphore.NewWeighted(mostProbes),
		heard:   map[string]time.Time{},
		hung:    map[string]bool{},
	}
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

func (w *watch) hungServers() []string {
	ideal, _ := w.Ideal()
	return w.poller.gate.hungAmong(ideal.Servers)
}

// enterGate returns the semaphore that the caller must release after its request, or nil if it may send none.
func (w *watch) enterGate(ctx context.Context, r *observe.Reading) (*semaphore.Weighted, error) {
	gate := w.poller.gate
	taken := gate.routine
	if w.isUrgent {
		taken = gate.urgent
	}
	for w.expectedDelay() == "" {
		if err := taken.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		// A hang may have been established during the wait.
		_, knowsServers := w.Ideal()
		mustLearn := !knowsServers && gate.someHang()
		if w.expectedDelay() == "" && !mustLearn {
			return taken, nil
		}
		taken.Release(1)
		if err := w.LearnIdeal(ctx, r.Lane); err != nil {
			return nil, err
		}
	}
	if w.canAskServers() {
		w.probeAside(ctx, r)
	} else if gate.probes.TryAcquire(1) {
		return gate.probes, nil
	}
	r.Look.Unasked = "the controller was not asked for the table's consumers, to spare it: " + w.expectedDelay()
	return nil, nil
}

// expectedDelay says why a request for the table's consumers would be held up, if it would.
func (w *watch) expectedDelay() string {
	if hung := w.hungServers(); len(hung) > 0 {
		return fmt.Sprintf("%s does not answer", hung[0])
	}
	if w.wasHeldUp {
		return "it last waited in vain for some server"
	}
	return ""
}

// askThroughGate gives the look its consumers, or says in it why they were not asked for.
func (w *watch) askThroughGate(ctx context.Context, r *observe.Reading) error {
	gate := w.poller.gate
	taken, err := w.enterGate(ctx, r)
	if taken == nil {
		return err
	}
	defer taken.Release(1)
	client := r.Lane
	if taken == gate.probes {
		client = r.Pinot
	}
	reply, err := client.Consumers(ctx, r.Look.Table)
	if err == nil && reply.Took >= heldUpAfter && reply.ServersFailing > 0 {
		err = w.LearnIdeal(ctx, r.Pinot)
	}
	if err != nil {
		return err
	}
	absent := w.absentServers(reply.List)
	gate.note(reply, absent)
	waitedInVain := reply.Took >= heldUpAfter && (reply.ServersFailing > 0 || len(absent) > 0)
	w.wasHeldUp = waitedInVain && len(gate.hungAmong(absent)) == 0
	w.askedInVain = w.askedInVain && len(absent) > 0
	r.Look.Consumers = reply
	return nil
}

// absentServers returns the servers that should report some consumer, and report none.
func (w *watch) absentServers(reports []pinot.Consumer) (absent []string) {
	ideal, _ := w.Ideal()
	for _, replica := range observe.Unreported(ideal.Newest, reports, nil) {
		isItsOwn := func(c pinot.Consumer) bool { return c.Server == replica.Server }
		if !slices.Contains(absent, replica.Server) && !slices.ContainsFunc(reports, isItsOwn) {
			absent = append(absent, replica.Server)
		}
	}
	return absent
}
