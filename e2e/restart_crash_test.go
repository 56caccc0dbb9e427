//go:build e2e

package e2e

import (
	"context"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/kube"
	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// killWhen starts the remediator if it is dead, and returns once it has been killed. arrange says when that is.
func killWhen(t *testing.T, g *stack.Guard, moment string, arrange func(kill func())) {
	t.Helper()
	killed := make(chan struct{})
	arrange(sync.OnceFunc(func() {
		g.Remediator.Stop(syscall.SIGKILL)
		close(killed)
	}))
	must(t, g.Remediator.Start())
	select {
	case <-killed:
		t.Log("killed when", moment)
	case <-time.After(stack.Patience):
		t.Fatal("the moment never came when", moment)
	}
}

func (s *scene) killAt(t *testing.T, g *stack.Guard, moment kube.Moment) {
	t.Helper()
	killWhen(t, g, string(moment), func(kill func()) { s.tap.CutAt(moment, kill) })
}

// One cure of two restarts and a validation takes seven processes of the remediator.
func testKilledAtEachStep(t *testing.T, s *scene) {
	table := partialUpsertTable(t, "evict_killed")
	g := startGuard(t, s.liveGuard(table))
	awaitHealthy(t, g, table)
	withBystander(t, "beside_killed", func() {
		takeOfflineWithBacklog(t, table)
		s.killAt(t, g, kube.DryRunAnswered)
		s.restarted(t, 0, 0)

		s.killAt(t, g, kube.EvictionAnswered)
		killWhen(t, g, "the first server is down", func(kill func()) {
			s.kubelets[0].WhileDown(func(context.Context) { kill() })
		})
		must(t, g.Remediator.Start())
		s.awaitNewProcess(t, 0)
		g.Remediator.Stop(syscall.SIGKILL)
		s.restarted(t, 1, 0)

		// The next process finds a pod that is running, and no record of whether the eviction arrived.
		s.killAt(t, g, kube.EvictionAnswered)
		s.awaitNewProcess(t, 1)
		killWhen(t, g, "the validation has been answered", func(kill func()) {
			g.Tap.AfterChange(func(string) { kill() })
		})
		must(t, g.Remediator.Start())
		awaitHealed(t, g, table)
		endsWell(t, g, table)
	})
	s.restarted(t, 1, 1)
	sent(t, g, table, validation)
}

// The journal cannot tell an eviction that was lost from one that arrived, so it is not sent again.
func testKilledBeforeEviction(t *testing.T, s *scene) {
	table := partialUpsertTable(t, "evict_lost")
	spec := s.liveGuard(table)
	spec.Config = s.config(withRestarts, shortTimeout)
	g := startGuard(t, spec)
	takeOfflineWithBacklog(t, table)
	s.killAt(t, g, kube.EvictionSent)
	must(t, g.Remediator.Start())
	wantText(t, outcome(t, g, table, "failed", "restarts_stopped").Detail, "its old process is still running")
	s.restarted(t, 0, 0)
	sent(t, g, table)
}
