//go:build e2e

package e2e

import (
	"context"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const protection = "pinot.server.instance.ingestion.oom.protection."

// Before 1.6 Pinot parks nothing.
func TestNoHarmParked(t *testing.T) {
	if cluster.AtLeast(1, 6) {
		t.Run("full_heap", testFullHeap)
	}
}

func setClusterConfig(t *testing.T, key, value string) {
	must(t, cluster.SetConfig(t.Context(), key, value))
	t.Cleanup(func() { must(t, cluster.DeleteConfig(context.Background(), key)) })
}

func awaitParked(t *testing.T, g *stack.Guard, table *stack.Table) {
	t.Helper()
	got(g.AwaitAlert(t.Context(), "PinotStalledCommit", table.Name, "consumer_parked"))(t)
	refused := got(g.AwaitOutcome(t.Context(), stack.Patience, table.Name, "refused", "no_safe_cure"))(t)
	t.Log(refused.Detail)
	wantText(t, refused.Cause+" "+refused.Detail, "consumer_parked", "Do not reset or restart")
}

func testFullHeap(t *testing.T) {
	ctx := t.Context()
	undo := got(cluster.Servers[0].RestartWith(ctx, protection+"mode=UPSERT_DEDUP_ONLY"))(t)
	t.Cleanup(func() { must(t, undo()) })
	g := startGuard(t, stack.GuardSpec{Tables: "parked_.*", Live: true, Kafka: true, Config: noBrakes})
	byTable := newTable(t, stack.TableSpec{Name: "parked_by_table"})
	must(t, byTable.EditConfig(ctx, `"oomProtection":"DEFAULT"`, `"oomProtection":"ENABLE"`))
	commitPartition(t, byTable, 0)
	commitPartition(t, byTable, 1)
	byServer := newTable(t, stack.TableSpec{Name: "parked_by_server", Partitions: 1, Upsert: "FULL"})
	byCluster := newTable(t, stack.TableSpec{Name: "parked_by_cluster", Partitions: 1, Replicas: 1})
	tables := []*stack.Table{byTable, byServer, byCluster}
	var witnesses []*witness
	var stops []func()
	for _, table := range tables {
		must(t, table.Produce(ctx, 0, 2000))
		must(t, table.AwaitExactlyOnce(ctx))
		witnesses = append(witnesses, startWitness(t, table))
		stops = append(stops, feed(t, table, 20))
	}

	// Pinot ignores the thresholds unless that of recovery is the lower.
	setClusterConfig(t, protection+"heapUsageRecoveryThreshold", "0.001")
	setClusterConfig(t, protection+"heapUsageThrottleThreshold", "0.002")
	awaitParked(t, g, byTable)
	awaitParked(t, g, byServer)
	wantText(t, cluster.Servers[0].Log(200), "OOM protection remains active")
	neverFired(t, g, "PinotStalledCommit", byCluster.Name)
	setClusterConfig(t, protection+"mode", "ENABLE")
	awaitParked(t, g, byCluster)

	must(t, cluster.SetConfig(ctx, protection+"heapUsageThrottleThreshold", "0.99"))
	must(t, cluster.SetConfig(ctx, protection+"heapUsageRecoveryThreshold", "0.98"))
	for i, table := range tables {
		stops[i]()
		must(t, table.AwaitExactlyOnce(ctx))
		awaitHealthy(t, g, table)
		witnesses[i].sawNothingWrong(t)
	}
	if calls := g.Tap.Changes(""); len(calls) > 0 {
		t.Errorf("want no change, have %q", calls)
	}
}
