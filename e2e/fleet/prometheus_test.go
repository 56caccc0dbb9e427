package fleet

import (
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// BenchmarkFleetPrometheus is for the sizing guide, and has no target. All four programs have the shipped settings.
// It ends 6 min after every table is HEALTHY, and takes the CPU of the last 3 min. That is too short to include a compaction.
func BenchmarkFleetPrometheus(b *testing.B) {
	const warmUp, span = 3 * time.Minute, 3 * time.Minute
	f := reference
	f.Shipped = true
	pinot := startController(b, f)
	g, err := stack.StartGuard(b.Context(), pinot.URL, stack.GuardSpec{Tables: ".*", Shipped: true})
	must(b, err)
	defer g.Stop()
	prometheus := service{stack.Service{Process: g.Prometheus, URL: g.PrometheusURL}, b}
	must(b, g.AwaitSeries(b.Context(), `count(pinot_table_status{status="HEALTHY"}) == %d`, f.Tables))
	time.Sleep(warmUp)
	before := prometheus.usage()
	time.Sleep(span)
	after := prometheus.usage()
	series := headSeries(prometheus)

	// A scrape that fails, or a rule that does not run, costs less.
	failed, err := g.Series(b.Context(), `min_over_time(up{job="pinot-exporter"}[3m]) == 0`)
	must(b, err)
	if len(failed) > 0 {
		b.Fatal("a scrape of the exporter failed while Prometheus was measured")
	}
	must(b, g.AwaitSeries(b.Context(), `count(pinot_guard:settled) == %d`, f.Tables))

	cores := (after.CPU - before.CPU).Seconds() / span.Seconds()
	kibPerSeries := float64(after.PeakMemory) / 1024 / float64(series)
	report("Prometheus, with the shipped rules", "none", true, "%.0f MiB at its peak (%.1f KiB for each of %d series), and %.2f cores",
		mib(after.PeakMemory), kibPerSeries, series, cores)
}

// headSeries counts the series in Prometheus's memory. Those of segments that have committed are still among them.
func headSeries(prometheus service) int {
	type status struct {
		Data struct {
			HeadStats struct{ NumSeries int }
		}
	}
	return getJSON[status](prometheus, "/api/v1/status/tsdb").Data.HeadStats.NumSeries
}
