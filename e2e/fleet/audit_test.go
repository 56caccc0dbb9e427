package fleet

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// BenchmarkFleetAudit compares audits of 10,000 and of 100,000 segments.
// The finished segments are empty, and have less metadata than real ones.
func BenchmarkFleetAudit(b *testing.B) {
	const partitions, history, growth = 16, 625, 10
	small, peak := auditCost(b, fleet{Tables: 1, Partitions: partitions, History: history})
	large, _ := auditCost(b, fleet{Tables: 1, Partitions: partitions, History: growth * history})
	report(fmt.Sprintf("An audit of %d segments", partitions*history), "at most 100 MiB", peak <= 100, "%.0f MiB", peak)
	report(fmt.Sprintf("An audit of %d times as many", growth), "at most 12 times the CPU", large <= 12*small,
		"%.1f times (%.2f s against %.2f s)", large/small, large, small)
}

// auditCost returns the CPU seconds and the peak MiB of an audit, as the medians of five.
func auditCost(b *testing.B, f fleet) (cpu, peak float64) {
	pinot := startController(b, f)
	defer pinot.kill()
	bin, err := stack.Binaries()
	must(b, err)
	var cpus, peaks []float64
	for range 5 {
		cmd := exec.CommandContext(b.Context(), filepath.Join(bin, "pinot-exporter"), "audit", tableName(0), "--pinot.controller-url="+pinot.URL)
		out, err := cmd.CombinedOutput()
		if !strings.Contains(string(out), "CANNOT TELL: Kafka was not asked") { // the simulator's Kafka is not on the network
			b.Fatalf("%v\n%s", err, out)
		}
		cpus = append(cpus, (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
		peaks = append(peaks, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024) // Linux gives KiB
	}
	return median(cpus), median(peaks)
}
