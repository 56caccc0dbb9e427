//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const (
	alertTarget, healTarget = 75 * time.Second, 120 * time.Second
	benchTables             = 50
	giveUpAfter             = 5 * time.Minute
)

// A trial is one fault in one table. A time of 0 means that it did not happen.
type trial struct {
	table           *stack.Table
	alert, recovery time.Duration
}

// BenchmarkTimeToHeal gives the same faults, at the same time, to the guard, to pause/resume alone, and to Pinot alone.
// All rules, intervals and brakes are the shipped ones, but for the limit on repairs at once.
func BenchmarkTimeToHeal(b *testing.B) {
	arms := []string{"auto", "cycle", "alone"}
	guards := map[string]*stack.Guard{}
	for arm, spec := range map[string]stack.GuardSpec{"auto": {Live: true}, "cycle": {Live: true, Args: []string{"--remedy=pause-resume"}}, "alone": {}} {
		spec.Tables, spec.Shipped, spec.Kafka, spec.Config = arm+"_.*", true, !givesOffsets(), "remediation: {max_concurrent: 4, pause_without_comment: true}"
		guards[arm] = startGuard(b, spec)
	}
	benched := []fault{
		{name: "dead_thread", table: small, inject: killThread},
		{name: "dead_only_replica", table: stack.TableSpec{FlushRows: small.FlushRows, Replicas: 1}, inject: killThread},
		{name: "error_at_start", table: small, inject: failStart},
		{name: "all_offline", table: small, inject: takeAllOffline},
	}
	for i := range benchTables - len(benched) {
		newTable(b, stack.TableSpec{Name: fmt.Sprint("auto_bystander", i), Partitions: 1, FlushRows: 1000})
	}
	trials := map[string]*trial{}
	for _, arm := range arms {
		for _, f := range benched {
			f.table.Name = arm + "_" + f.name
			trials[f.table.Name] = &trial{table: newTable(b, f.table)}
		}
	}
	for _, arm := range arms {
		for _, f := range benched {
			awaitHealthy(b, guards[arm], trials[arm+"_"+f.name].table)
		}
	}
	var running sync.WaitGroup
	for _, arm := range arms {
		for _, f := range benched {
			trial := trials[arm+"_"+f.name]
			f.inject(b, trial.table)
			must(b, trial.table.Produce(b.Context(), 0, 20))
			running.Go(func() { trial.time(b, guards[arm]) })
		}
	}
	running.Wait()

	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "\nPinot %s\nFAULT\tALERT (target %s)\tROWS, auto (target %s)\tROWS, pause/resume alone\tROWS, Pinot alone\n", cluster.Version, alertTarget, healTarget)
	for _, f := range benched {
		auto := trials["auto_"+f.name]
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\n", f.name, against(auto.alert, alertTarget), against(auto.recovery, healTarget),
			shown(trials["cycle_"+f.name].recovery), shown(trials["alone_"+f.name].recovery))
	}
	must(b, out.Flush())
}

// time starts from the fault being in place, and ends when the broker has every record that waited behind it.
func (t *trial) time(b *testing.B, g *stack.Guard) {
	started := time.Now()
	_ = stack.Await(b.Context(), giveUpAfter, func() error { // running out of time is a result
		if alerts, _ := g.Firing(b.Context(), "PinotStalledCommit", t.table.Name); len(alerts) > 0 && t.alert == 0 {
			t.alert = time.Since(started)
		}
		rows, err := t.table.Rows(b.Context())
		if err != nil || rows != t.table.Produced() {
			return errors.Join(err, fmt.Errorf("%d rows", rows))
		}
		t.recovery = time.Since(started)
		return nil
	})
}

func shown(d time.Duration) string {
	if d == 0 {
		return fmt.Sprintf("not in %.0f s", giveUpAfter.Seconds())
	}
	return fmt.Sprintf("%.0f s", d.Seconds())
}

func against(d, target time.Duration) string {
	if d == 0 || d > target {
		return shown(d) + " MISS"
	}
	return shown(d)
}

// BenchmarkSilentServers is for the releases from 1.0 to 1.4, whose servers say nothing during a build. All settings are the shipped ones.
func BenchmarkSilentServers(b *testing.B) {
	const watchFor, deadTarget = 15 * time.Minute, 6 * time.Minute
	g := startGuard(b, stack.GuardSpec{Tables: "silent_.*", Live: true, Shipped: true, Kafka: !givesOffsets()})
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
