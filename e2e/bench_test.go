//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// BenchmarkSilentServers is for the releases from 1.0 to 1.4, whose servers say nothing during a build. All settings are the shipped ones.
func BenchmarkSilentServers(b *testing.B) {
	const watchFor, deadTarget = 15 * time.Minute, 6 * time.Minute
	g := startGuard(b, stack.GuardSpec{Tables: "silent_.*", Live: true, Shipped: true, Kafka: true})
	busy := newTable(b, stack.TableSpec{Name: "silent_busy", Partitions: 8, FlushRows: 1000})
	feed(b, busy, 25)
	dead := newTable(b, stack.TableSpec{Name: "silent_dead", Partitions: 1, Replicas: 1, FlushRows: 1000})
	awaitHealthy(b, g, busy)
	awaitHealthy(b, g, dead)

	started := time.Now()
	killThread(b, dead)
	healed := "not in " + watchFor.String() + " MISS"
	if stack.Await(b.Context(), watchFor, func() error {
		rows, err := dead.Rows(b.Context())
		return errors.Join(err, same("rows", rows, dead.Produced()))
	}) == nil {
		healed = against(time.Since(started), deadTarget)
	}
	time.Sleep(watchFor - time.Since(started))

	fmt.Printf("\nPinot %s\nA dead thread on the only replica has rows again (target %s): %s\n", cluster.Version, deadTarget, healed)
	statuses := got(g.Series(b.Context(), `count by (status) (count_over_time(pinot_table_status{table="silent_busy"}[15m]))`))(b)
	fmt.Printf("A table that commits often had these statuses (target: only HEALTHY): %v\n", statuses)
}
