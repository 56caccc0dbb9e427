//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// A consumer that has yet to get a record goes back to its offset at each poll, so it never passes a fetch that has none.
func TestNoHarmBackfill(t *testing.T) {
	g := startGuard(t, stack.GuardSpec{Tables: "backfill_.*", Live: true, Kafka: true, Config: quickSkips})
	cases := map[string]func(*testing.T){}
	if cluster.AtLeast(1, 5) {
		cases["large_batches"] = func(t *testing.T) { testSecondGap(t, g, "backfill_large", "604800000") }
		cases["new_log_segment"] = func(t *testing.T) { testSecondGap(t, g, "backfill_rolled", "1000") }
	}
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t)
		})
	}
}

const quickSkips = `remediation: {max_concurrent: 50, storm_tables: 50, tables: [{match: ".*", freshness: true}]}`

// The table sleeps for 10 s after each batch, which must not keep a skip from starting.
func testSecondGap(t *testing.T, g *stack.Guard, name, logSegmentMillis string) {
	const backfillPartition = 10000
	ctx := t.Context()
	table := setUp(t, g, stack.TableSpec{Name: name, Partitions: 1, Stream: map[string]string{"topic.consumption.rate.limit": "50"}})
	must(t, table.EditConfig(ctx, `"max.partition.fetch.bytes":"16777216",`, ""))
	if config := got(table.Config(ctx))(t); strings.Contains(config, "fetch.bytes") {
		t.Fatalf("want Kafka's default fetch size, have %s", config)
	}
	skip := func(states ...string) {
		must(t, table.ProduceZstd(ctx, 0, 12_000))
		must(t, g.AwaitSeries(ctx, `pinot_partition_lag_seconds{table=%q, partition="0"} > 12`, name))
		stop := feed(t, table, 5)
		freshness(t, g, "skip --yes "+name, "Healed by skip for partition 0", "exit 0")
		stop()
		awaitGaps(t, g, table, states...)
		must(t, table.AwaitExactlyOnce(ctx))
	}
	skip("closed")
	commitPartition(t, table, backfillPartition)
	must(t, cluster.ConfigureTopic(ctx, name+"-backfill", "segment.ms", logSegmentMillis))
	skip("closed", "closed")
	neverFired(t, g, "PinotStalledCommit|PinotPartitionDown", name)
}

func commitPartition(t *testing.T, table *stack.Table, partition int) {
	before := newestSegment(t, table, partition)
	must(t, table.Post(t.Context(), "forceCommit?segments="+before))
	eventually(t, func() error {
		if newestSegment(t, table, partition) == before {
			return fmt.Errorf("%s has not been committed", before)
		}
		return nil
	})
	must(t, table.AwaitState(t.Context(), partition, "CONSUMING", table.Replicas))
}
