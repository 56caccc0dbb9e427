//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// Each case follows the advice on blocked_by_transactions to its end. From Pinot 1.6 on, a consumer passes by itself.
func TestNoHarmAborted(t *testing.T) {
	g := startGuard(t, stack.GuardSpec{Tables: "aborted_.*", Live: true, Kafka: true, Config: noBrakes})
	cases := map[string]func(*testing.T, *stack.Guard){}
	switch {
	case cluster.AtLeast(1, 6):
		cases["passed_unaided"] = testAbortedRecordsArePassed
	case cluster.AtLeast(1, 4):
		cases["a_larger_fetch"] = testLargerFetch
		cases["the_end_of_a_log_segment"] = testEndOfLogSegment
	}
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, g)
		})
	}
}

// idleBeforeMarker returns a table of 500 rows whose consumers have been made anew since their last record.
func idleBeforeMarker(t *testing.T, name string) *stack.Table {
	const idleTimeout = 2 * time.Second
	settings := map[string]string{"stream.kafka.isolation.level": "read_committed", "stream.kafka.idle.timeout.millis": "2000"}
	table := newTable(t, stack.TableSpec{Name: name, Partitions: 1, Stream: settings})
	must(t, table.ProduceTransaction(t.Context(), 0, 500, kgo.TryCommit))
	must(t, table.AwaitExactlyOnce(t.Context()))
	time.Sleep(4 * idleTimeout) // nothing outside the server shows the new consumer
	return table
}

func behindAbortedRecords(t *testing.T, name string) *stack.Table {
	table := idleBeforeMarker(t, name)
	must(t, table.ProduceAborted(t.Context(), 0, 3_000_000/stack.PaddedBytes))
	must(t, table.ProduceTransaction(t.Context(), 0, 100, kgo.TryCommit))
	return table
}

func testAbortedRecordsArePassed(t *testing.T, g *stack.Guard) {
	table := behindAbortedRecords(t, "aborted_passed")
	endsWell(t, g, table)
	sent(t, g, table)
}

func awaitBlocked(t *testing.T, g *stack.Guard, table *stack.Table, evidence string) {
	t.Helper()
	got(g.AwaitAlert(t.Context(), "PinotStalledCommit", table.Name, "blocked_by_transactions"))(t)
	eventually(t, func() error {
		incidents, err := g.Incidents(t.Context(), table.Name)
		if err != nil {
			return err
		}
		return same("the remediator has seen it", len(incidents) > 0, true)
	})
	report, _ := g.Command(t.Context(), "pinot-exporter", "check", table.Name, "--pinot.controller-url="+cluster.ControllerURL,
		"--kafka.enabled", "--max-stall=10s").Output() // it exits 2 on a stall
	t.Log(string(report))
	wantText(t, string(report), evidence, "First raise the stream's max.partition.fetch.bytes", "Force-commit the segment", "!Reset the")
	sent(t, g, table)
}

func addSetting(t *testing.T, table *stack.Table, setting string) {
	must(t, table.EditConfig(t.Context(), `"streamType":`, setting+`,"streamType":`))
}

func testLargerFetch(t *testing.T, g *stack.Guard) {
	table := behindAbortedRecords(t, "aborted_large")
	awaitBlocked(t, g, table, "max.partition.fetch.bytes of 4194304")
	addSetting(t, table, `"max.partition.fetch.bytes":"4194304"`)
	healWith(t, g, table.Name+" --partition=0 --remedy=force-commit", "y", "Healed", "exit 0")
	endsWell(t, g, table)
	sent(t, g, table, forceCommit)
}

func testEndOfLogSegment(t *testing.T, g *stack.Guard) {
	table := idleBeforeMarker(t, "aborted_rolled")
	must(t, cluster.ConfigureTopic(t.Context(), table.Name, "segment.ms", "5000"))
	time.Sleep(2 * time.Second) // the broker takes the setting up in its own time
	must(t, table.ProduceTransaction(t.Context(), 0, 100, kgo.TryCommit))
	awaitBlocked(t, g, table, "no fetch size reaches the next record, at offset 501")
	addSetting(t, table, `"auto.offset.reset":"earliest"`)
	commitPartition(t, table, 0)
	must(t, table.DeleteRecords(t.Context(), 0, 501))
	endsWell(t, g, table)
	sent(t, g, table)
}
