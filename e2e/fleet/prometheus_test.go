package fleet

import (
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// BenchmarkFleetPrometheus is for the sizing guide, and has no target. All four programs have the shipped settings.
func BenchmarkFleetPrometheus(b *testing.B) {
	const warmUp, span = 3 * time.Minute, 3 * time.Minute
	pinot := startController(b, reference)
	g, err := stack.StartGuard(b.Context(), pinot.URL, stack.GuardSpec{Tables: ".*", Shipped: true})
	must(b, err)
	defer g.Stop()
	must(b, g.AwaitSeries(b.Context(), `count(pinot_table_status{status="HEALTHY"}) == %d`, reference.Tables))
	time.Sleep(warmUp)
	before, err := g.Prometheus.Usage()
	must(b, err)
	time.Sleep(span)
	after, err := g.Prometheus.Usage()
	must(b, err)
	must(b, g.AwaitSeries(b.Context(), `count(pinot_guard:settled) == %d`, reference.Tables)) // the rules did run
	report("Prometheus, with the shipped rules", "none", true, "%.0f MiB at its peak, and %.2f cores",
		mib(after.PeakMemory), (after.CPU-before.CPU).Seconds()/span.Seconds())
}
