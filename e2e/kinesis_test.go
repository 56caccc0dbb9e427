//go:build e2e

package e2e

import (
	"syscall"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// TestKinesis has Pinot's own Kinesis plugin read from moto. Each repair starts from a real alert.
func TestKinesis(t *testing.T) {
	if !cluster.AtLeast(1, 5) {
		t.Skip("the Kinesis plugin is fetched from Pinot 1.5 on")
	}
	moto := got(cluster.StartKinesis(t.Context()))(t)
	t.Cleanup(func() { moto.Stop(syscall.SIGKILL) })
	g := startGuard(t, stack.GuardSpec{Tables: "kinesis_.*", Live: true, Config: vouching + "\nnever_idle: [{match: kinesis_declared_.*, longer_than: 30s}]"})
	two := stack.TableSpec{Kinesis: true}
	oneShard := stack.TableSpec{Kinesis: true, Partitions: 1}
	only := stack.TableSpec{Kinesis: true, Partitions: 1, Replicas: 1, FlushRows: 2000}
	for _, h := range []healing{
		{fault: fault{name: "all_offline", table: two, inject: takeAllOffline, cause: "all_replicas_offline"}, calls: []string{validation}},
		{fault: fault{name: "some_offline", table: two, inject: takeOneOffline, cause: "some_replicas_offline"}, calls: []string{forceCommit}},
		{fault: fault{name: "dead_thread", table: only, inject: killThread, cause: "consumer_dead"}, calls: []string{reset}},
		{fault: fault{name: "one_hung", table: oneShard, inject: hangThread, cause: "consumer_frozen"}, calls: []string{forceCommit}},
		{fault: fault{name: "declared_hung", table: only, inject: hangEveryThread, cause: "consumer_frozen"}, refusal: "replay_unproven"},
	} {
		t.Run(h.name, func(t *testing.T) {
			t.Parallel()
			table, stop := h.start(t, g, "kinesis_")
			h.inject(t, table)
			if h.refusal != "" { // no other shard shows that a new consumer would read
				outcome(t, g, table, "refused", h.refusal)
				healWith(t, g, table.Name, "y", "Not proved", "exit 0")
				h.calls = []string{reset}
			}
			incident := outcome(t, g, table, "healed", "")
			if incident.Cause != h.cause {
				t.Errorf("want %s, have %s", h.cause, incident.Cause)
			}
			stop()
			must(t, table.AwaitExactlyOnce(t.Context()))
			sent(t, g, table, h.calls...)
		})
	}
	t.Run("idle", func(t *testing.T) {
		t.Parallel()
		table, stop := fault{name: "idle", table: two}.start(t, g, "kinesis_")
		stop()
		got(g.AwaitAlert(t.Context(), "PinotIngestionUnknown", table.Name, "no_stream_offsets"))(t)
		time.Sleep(40 * time.Second) // longer than a stall takes to fire
		neverFired(t, g, "PinotStalledCommit", table.Name)
		sent(t, g, table)
	})
}

func hangEveryThread(t testing.TB, table *stack.Table) { hang(t, table, cluster.Servers...) }
