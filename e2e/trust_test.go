//go:build e2e

package e2e

import (
	"syscall"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// TestTrust has a live guard with the shipped settings watch what looks like a stall, and is none.
func TestTrust(t *testing.T) {
	const buildTime, serverStop, hiccup = 3 * time.Minute, 30 * time.Second, 25 * time.Second
	g := startGuard(t, stack.GuardSpec{Tables: "trust_.*", Live: true, Shipped: true, Kafka: true})
	busy := newTable(t, stack.TableSpec{Name: "trust_busy", FlushRows: 2000})
	steady := newTable(t, stack.TableSpec{Name: "trust_steady"})
	moved := newTable(t, stack.TableSpec{Name: "trust_moved", Replicas: 1, FlushRows: 2000})
	building := newTable(t, stack.TableSpec{Name: "trust_building", Partitions: 1, FlushRows: 1000})
	// Each batch of 500 records is followed by 100 s of sleep.
	limited := newTable(t, stack.TableSpec{Name: "trust_limited", Partitions: 1, Stream: map[string]string{"topic.consumption.rate.limit": "5"}})
	fed := []*stack.Table{busy, steady, moved, building}
	var stops []func()
	for _, table := range fed {
		stops = append(stops, feed(t, table, 20))
	}
	endBuild := undoLater(t, got(building.SlowBuilds(cluster.Servers...))(t))
	must(t, limited.Produce(t.Context(), 0, 20_000))
	awaitHealthy(t, g, steady)
	fill(t, building, 0)
	buildEnds := time.Now().Add(buildTime)

	must(t, moved.EditConfig(t.Context(), `"replication":"1"`, `"replication":"2"`))
	must(t, moved.EditConfig(t.Context(), `"replicasPerPartition":"1"`, `"replicasPerPartition":"2"`))
	must(t, moved.Post(t.Context(), "rebalance?type=REALTIME&includeConsuming=true&dryRun=false&minAvailableReplicas=0"))
	must(t, moved.AwaitState(t.Context(), 0, "CONSUMING", 2))

	time.Sleep(time.Until(buildEnds))
	_, sequence := got(building.IdealState(t.Context()))(t).Newest(0)
	must(t, same("commits while the build was held up", sequence, 0))
	for _, table := range []*stack.Table{building, limited} {
		if givesOffsets() && !goesSilent() {
			must(t, g.AwaitSeries(t.Context(), `max_over_time(pinot_segment_stall_seconds{table=%q}[10m]) > 60`, table.Name))
		}
	}
	must(t, endBuild())
	awaitSequence(t, building, 1)

	// One replica falls behind its peer for a while, and a person pauses a table between two polls.
	letGo := undoLater(t, got(steady.BlockConsumers(cluster.Servers[0]))(t))
	time.Sleep(hiccup)
	must(t, letGo())
	for range 3 {
		must(t, busy.PauseAndDrain(t.Context()))
		must(t, busy.Post(t.Context(), "resumeConsumption"))
		time.Sleep(10 * time.Second)
	}

	cluster.Servers[1].Signal(syscall.SIGSTOP)
	time.Sleep(serverStop)
	cluster.Servers[1].Signal(syscall.SIGCONT)
	time.Sleep(75 * time.Second) // an alert would have come by now

	for _, server := range cluster.Servers {
		restart(t, server, func() {})
		time.Sleep(30 * time.Second)
	}
	time.Sleep(45 * time.Second)
	for i, table := range fed {
		stops[i]()
		must(t, table.AwaitExactlyOnce(t.Context()))
	}
	neverFired(t, g, "PinotStalledCommit|PinotPartitionDown", "trust_.*")
	if calls := g.Tap.Changes(""); len(calls) > 0 {
		t.Errorf("the remediator sent %q", calls)
	}
}
