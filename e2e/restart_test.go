//go:build e2e

package e2e

import (
	"context"
	"syscall"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// TestRestart has the remediator evict Pinot's servers. A restart touches every table, so its cases run one after another.
func TestRestart(t *testing.T) {
	api := startKubernetes(t)
	makeServersCatchUp(t, stack.ByFreshness)
	for _, c := range []struct {
		name string
		run  func(*testing.T, *scene)
	}{
		{"offline_partial_upsert", testOfflinePartialUpsert},
		{"thread_never_ends", testThreadNeverEnds},
		{"server_stopped", testServerStopped},
		{"server_not_back", testServerNotBack},
		{"killed_at_each_step", testKilledAtEachStep},
		{"killed_before_eviction", testKilledBeforeEviction},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(t, newScene(t, api)) })
	}
	t.Run("refused", func(t *testing.T) { testRestartRefusals(t, api) })
	t.Run("second_server_down", func(t *testing.T) { testSecondServerDown(t, api) })
}

func testOfflinePartialUpsert(t *testing.T, s *scene) {
	table := partialUpsertTable(t, "evict_offline")
	g := startGuard(t, s.liveGuard(table))
	awaitHealthy(t, g, table)
	withBystander(t, "beside_offline", func() {
		takeOfflineWithBacklog(t, table)
		incident := awaitHealed(t, g, table)
		for _, server := range cluster.Servers {
			wantText(t, incident.Proof, server.Instance+" is a new process")
		}
		endsWell(t, g, table)
	})
	s.restarted(t, 1, 1)
	sent(t, g, table, validation)
	awaitSlack(t, g, table.Name+" is consuming again")
}

// The server cannot let go of the segment after its stand-down, so the commit has to wait for its restart.
func testThreadNeverEnds(t *testing.T, s *scene) {
	table := newTable(t, stack.TableSpec{Name: "evict_stubborn", Partitions: 1, Stubborn: true})
	t.Cleanup(func() {
		if t.Failed() { // or the thread would outlive the case
			cluster.Servers[0].Stop(syscall.SIGKILL)
		}
	})
	g := startGuard(t, s.liveGuard(table))
	stopFeeding := feed(t, table, 20)
	awaitHealthy(t, g, table)
	withBystander(t, "beside_stubborn", func() {
		must(t, table.HangForGood(t.Context(), cluster.Servers[0]))
		calls := awaitHealed(t, g, table).Calls
		wantText(t, calls[0], standDown+cluster.Servers[0].Instance)
		wantText(t, calls[1], "restart "+cluster.Servers[0].Instance)
		sent(t, g, table, standDown, forceCommit)
		stopFeeding()
		endsWell(t, g, table)
	})
	s.restarted(t, 1, 0)
}

// A process that is stopped loses its ZooKeeper session and ignores SIGTERM. Queries wait for it until the session has expired.
func testServerStopped(t *testing.T, s *scene) {
	first := newTable(t, stack.TableSpec{Name: "evict_stopped_first"})
	second := newTable(t, stack.TableSpec{Name: "evict_stopped_second"})
	spec := s.liveGuard(first)
	spec.Tables = "evict_stopped_.*"
	g := startGuard(t, spec)
	for _, table := range []*stack.Table{first, second} {
		produced(t, table, 500)
		awaitHealthy(t, g, table)
	}
	server := cluster.Servers[1]
	server.Signal(syscall.SIGSTOP)
	t.Cleanup(func() { server.Signal(syscall.SIGCONT) })
	produceMore(t, first)
	produceMore(t, second)

	wantText(t, awaitHealed(t, g, first).Proof, server.Instance+" is a new process")
	endsWell(t, g, first)
	endsWell(t, g, second)
	s.restarted(t, 0, 1)
	must(t, same("incidents of the second table", len(got(g.Incidents(t.Context(), second.Name))(t)), 0))
}

func testServerNotBack(t *testing.T, s *scene) {
	table := partialUpsertTable(t, "evict_not_back")
	spec := s.liveGuard(table)
	spec.Config = s.config(withRestarts, shortTimeout)
	g := startGuard(t, spec)
	awaitHealthy(t, g, table)
	mayStart := make(chan struct{})
	s.kubelets[0].WhileDown(func(ctx context.Context) {
		select {
		case <-mayStart:
		case <-ctx.Done():
		}
	})
	takeOfflineWithBacklog(t, table)
	wantText(t, outcome(t, g, table, "failed", "restarts_stopped").Detail, cluster.Servers[0].Instance+" did not come back")
	awaitSlack(t, g, "PinotServerNotBack", "channel", cluster.Servers[0].Instance)

	close(mayStart)
	s.awaitNewProcess(t, 0)
	healWith(t, g, table.Name+" --remedy=restart-server", "y", "Refused (restarts_stopped)", "exit 2")
	s.restarted(t, 1, 0)
	sent(t, g, table)
}
