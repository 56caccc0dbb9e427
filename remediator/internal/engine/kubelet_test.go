package engine_test

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

const (
	shutdownTime = 10 * time.Second
	downTime     = 30 * time.Second
	loadTime     = 20 * time.Second
)

// A kubelet restarts the simulator's servers. Stories set its hooks before the alert.
type kubelet struct {
	// onLocate and onCall may fail the call, which then has no effect. afterCall may lose its reply.
	onLocate, onCall func(server int) error
	afterCall        func() error
	// start, if set, takes the place of a server's start.
	start func(server int)

	mu        sync.Mutex
	restarted []int
	away      int
	mostAway  int
	running   sync.WaitGroup
}

func withRestarts(w *world) {
	w.settings.Remedies = append(slices.Clone(w.settings.Remedies), config.RestartServer)
	w.settings.Restart.Webhook = &config.RestartWebhook{}
	w.Cleanup(w.kubelet.running.Wait)
}

func indexOf(server string) int {
	return slices.Index([]string{pinottest.Server(0), pinottest.Server(1)}, server)
}

func (p *process) Locate(_ context.Context, server string) (restart.Target, error) {
	if hook := p.world.kubelet.onLocate; hook != nil {
		if err := hook(indexOf(server)); err != nil {
			return restart.Target{}, err
		}
	}
	return restart.Target{Server: server, Name: "the pod of " + server}, nil
}

func (p *process) Restart(_ context.Context, target restart.Target, _ restart.Cause) error {
	k := &p.world.kubelet
	server := indexOf(target.Server)
	if k.onCall != nil {
		if err := k.onCall(server); err != nil {
			return err
		}
	}
	if p.killed.Load() {
		return errLost
	}
	k.mu.Lock()
	k.restarted = append(k.restarted, server)
	k.mu.Unlock()
	k.running.Go(func() { k.cycle(p.world.cluster, server) })
	if k.afterCall != nil {
		return k.afterCall()
	}
	return nil
}

func (k *kubelet) cycle(cluster *pinottest.Cluster, server int) {
	k.countAway(1)
	defer k.countAway(-1)
	time.Sleep(shutdownTime)
	cluster.SetServer(server, pinottest.Stopped)
	time.Sleep(downTime)
	if k.start != nil {
		k.start(server)
		return
	}
	cluster.SetServer(server, pinottest.Starting)
	time.Sleep(loadTime)
	cluster.SetServer(server, pinottest.Up)
}

func (k *kubelet) countAway(more int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.away += more
	k.mostAway = max(k.mostAway, k.away)
}

// restarted checks all the restarts so far, and that no two of them overlapped.
func (w *world) restarted(want ...int) *world {
	w.Helper()
	k := &w.kubelet
	k.mu.Lock()
	defer k.mu.Unlock()
	if !slices.Equal(k.restarted, want) || k.mostAway > 1 {
		w.Fatalf("want restarts of %v, have %v, %d at once\n%+v", want, k.restarted, k.mostAway, w.process.Incidents(""))
	}
	return w
}

func (w *world) serverAlert(server int) *world {
	w.Helper()
	w.must(w.process.Notify([]engine.Alert{{Server: pinottest.Server(server), Text: "PinotServerDown fired"}}))
	return w.settle()
}
