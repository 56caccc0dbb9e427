//go:build e2e

package e2e

import (
	"context"
	"strings"
	"syscall"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/kube"
	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// An obstacle is one thing in the way of a restart. It is taken away when its test ends.
type obstacle struct {
	name    string
	arrange func(*testing.T, *kube.Server)
	refusal string
	// sign is a text that shows which thing the refusal is about.
	sign string
}

// testRestartRefusals has one fault that restarts would cure. Each case shows it to a new guard, with one thing in the way.
func testRestartRefusals(t *testing.T, api *kube.Server) {
	table := partialUpsertTable(t, "evict_refused")
	takeOfflineWithBacklog(t, table)
	t.Run("not_named", func(t *testing.T) { testRestartNotNamed(t, newScene(t, api), table) })
	t.Run("dry_run", func(t *testing.T) { testRestartInDryRun(t, newScene(t, api), table) })
	for _, o := range []obstacle{
		{name: "only_replica", arrange: func(t *testing.T, _ *kube.Server) { addTableWithOneReplica(t, "beside_alone") },
			refusal: "only_replica", sign: "beside_alone__"},
		{name: "records_expired", arrange: func(t *testing.T, _ *kube.Server) { addTableWithExpiredRecords(t, "beside_expired") },
			refusal: "records_expired", sign: "would touch beside_expired"},
		{name: "disruption_budget", arrange: addSpentBudget, refusal: "disruption_budget", sign: "keep-both"},
		{name: "ambiguous_pod", arrange: addTwinPod, refusal: "no_restart_target", sign: "pinot-server-0, twin"},
		{name: "peer_shut_down", arrange: shutSecondServerDown, refusal: "server_restarting", sign: cluster.Servers[1].Instance + " is down"},
	} {
		t.Run(o.name, func(t *testing.T) {
			o.arrange(t, api)
			s := newScene(t, api)
			g := startGuard(t, s.liveGuard(table))
			wantText(t, outcome(t, g, table, "refused", o.refusal).Detail, o.sign)
			healWith(t, g, table.Name+" --remedy=restart-server", "y", "Refused ("+o.refusal+")", "exit 2")
			s.restarted(t, 0, 0)
			sent(t, g, table)
		})
	}
}

// The server that is down has a part only in another table, so only the survey of the cluster can find it.
func testSecondServerDown(t *testing.T, api *kube.Server) {
	table := newTable(t, stack.TableSpec{Name: "evict_alone", Partitions: 1, Replicas: 1, Upsert: "PARTIAL"})
	produced(t, table, 100)
	produced(t, newTable(t, stack.TableSpec{Name: "beside_down"}), 100)
	holder, other := cluster.Servers[0], cluster.Servers[1]
	if replicas := got(table.IdealState(t.Context()))(t)[firstSegment(t, table)]; replicas[holder.Instance] == "" {
		holder, other = other, holder
	}
	must(t, table.TakeOffline(t.Context(), 0, holder))
	must(t, table.Produce(t.Context(), 0, 100))
	other.Stop(syscall.SIGTERM)

	s := newScene(t, api)
	g := startGuard(t, s.liveGuard(table))
	wantText(t, outcome(t, g, table, "refused", "server_down").Detail, other.Instance+" is down")
	healWith(t, g, table.Name+" --remedy=restart-server", "y", "Refused (server_down)", "exit 2")
	s.restarted(t, 0, 0)
	sent(t, g, table)

	// The refusal says to bring that server back. The cure then needs nobody.
	must(t, other.Start())
	awaitHealed(t, g, table)
	endsWell(t, g, table)
}

func testRestartNotNamed(t *testing.T, s *scene, table *stack.Table) {
	spec := s.liveGuard(table)
	spec.Config = s.config(narrowRemedies, longTimeout)
	g := startGuard(t, spec)
	outcome(t, g, table, "refused", "order_sensitive_upsert")
	healWith(t, g, table.Name+" --remedy=restart-server", "y", "Refused (remedy_not_allowed)", "exit 2")
	s.restarted(t, 0, 0)
	sent(t, g, table)
}

// The plan also shows that nothing is in the way but what the other cases put there.
func testRestartInDryRun(t *testing.T, s *scene, table *stack.Table) {
	spec := s.liveGuard(table)
	spec.Live = false
	g := startGuard(t, spec)
	calls := outcome(t, g, table, "dry_run", "").Calls
	wantText(t, strings.Join(calls, "\n"), "(pod pinot/pinot-server-0)", "(pod pinot/pinot-server-1)", validation)
	s.restarted(t, 0, 0)
	sent(t, g, table)
}

func addTableWithOneReplica(t *testing.T, name string) {
	produced(t, newTable(t, stack.TableSpec{Name: name, Replicas: 1}), 100)
}

// The servers' memory is then the only copy of these rows.
func addTableWithExpiredRecords(t *testing.T, name string) {
	table := newTable(t, stack.TableSpec{Name: name, Partitions: 1})
	produced(t, table, 500)
	must(t, table.DeleteRecords(t.Context(), 0, 400))
}

func addSpentBudget(t *testing.T, api *kube.Server) {
	budget := kube.Budget{Namespace: podNamespace, Name: "keep-both", Labels: serverLabels, MinAvailable: 2, Healthy: 2}
	must(t, api.CreateBudget(t.Context(), budget))
	t.Cleanup(func() { must(t, api.RemoveBudget(context.Background(), podNamespace, budget.Name)) })
}

func addTwinPod(t *testing.T, api *kube.Server) {
	twin := podOf(cluster.Servers[0], "twin")
	got(api.CreatePod(t.Context(), twin))(t)
	t.Cleanup(func() { must(t, api.RemovePod(context.Background(), podNamespace, twin.Name)) })
}

// The scene starts it again.
func shutSecondServerDown(*testing.T, *kube.Server) { cluster.Servers[1].Stop(syscall.SIGTERM) }
