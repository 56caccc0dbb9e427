package app

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func tableWithHole() *pinottest.Cluster {
	cluster := pinottest.New()
	orders := cluster.AddTable(spec{Name: "orders", Partitions: 1, FlushRows: 1000})
	orders.Produce(0, 3500)
	orders.Advance(10 * time.Second)
	orders.DeleteSegment(0, 1)
	return cluster
}

func TestALossIsExportedUntilTheConfigAcceptsIt(t *testing.T) {
	t.Parallel()
	const missing = `pinot_partition_missing_offsets{finding="hole",first="1000",in_stream="unknown",last="1999",partition="0",table="orders"} 1000`
	pinot := controller(t, tableWithHole())
	path := write(t, filepath.Join(t.TempDir(), "guard.yml"), "never_idle: []")
	s := exporter.Serve(t, quickly, uncapped, pinot, "--config.file="+path)
	s.AwaitMetrics(t, missing, `pinot_table_status{status="HEALTHY",table="orders"} 1`, `pinot_table_account_success{table="orders"} 1`)
	write(t, path, "accepted_losses: {table: orders, partition: 0, offsets: 1000 to 1999}")
	s.AwaitMetrics(t, "!pinot_partition_missing_offsets", `pinot_partition_finding_offsets{finding="hole",partition="0",table="orders"} 1000`)

	off := exporter.Serve(t, quickly, uncapped, pinot, "--account.segments-per-second=0")
	off.AwaitMetrics(t, "pinot_table_poll_period_seconds{", "!pinot_table_account_")
}
