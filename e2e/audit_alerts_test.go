//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const (
	recordsMissing   = "PinotRecordsMissing"
	replicasDiverged = "PinotReplicasDiverged"
	rowsDropped      = "PinotRowsDropped"
)

// watchers follow the audited tables. Only the first has to be there, and the methods below pass over the others if they are not.
type watchers struct {
	guard, withoutKafka, shipped *stack.Guard
}

// awaitRound returns once each guard has begun a round of the table's account after this call.
func (a audited) awaitRound(guards ...*stack.Guard) {
	a.Helper()
	called := time.Now().Unix()
	for _, g := range guards {
		if g != nil {
			must(a, g.AwaitSeries(a.Context(), `pinot_table_account_timestamp_seconds{table=%q} > %d`, a.table.Name, called))
		}
	}
}

func (a audited) alerts(g *stack.Guard, alert string, causes ...string) {
	a.Helper()
	if g != nil {
		a.Log(got(g.AwaitAlert(a.Context(), alert, a.table.Name, causes...))(a).Annotations)
	}
}

// alertsInTime is for a fault that came just after a round, so that it has waited longest for the next.
func (a audited) alertsInTime(struck time.Time, causes ...string) {
	a.Helper()
	if a.shipped == nil {
		return
	}
	a.alerts(a.shipped, recordsMissing, causes...)
	took := time.Since(struck).Round(time.Second)
	a.Logf("With the shipped settings it alerted after %s.", took)
	if took > 5*time.Minute {
		a.Error("that is more than five minutes")
	}
}

// raisesNothing waits for three rounds, which outlast the shortened alerts' waits.
func (a audited) raisesNothing() {
	a.Helper()
	if testing.Short() {
		return
	}
	for range 3 {
		a.awaitRound(a.guard, a.withoutKafka)
	}
	for _, g := range []*stack.Guard{a.guard, a.withoutKafka} {
		if g != nil {
			neverFired(a, g, recordsMissing+"|"+replicasDiverged, a.table.Name)
			a.noSeries(g, `max_over_time(pinot_partition_dropped_ratio{table=%q}[1h]) > 0.05`)
		}
	}
}

func (a audited) noSeries(g *stack.Guard, format string) {
	a.Helper()
	if series := got(g.Series(a.Context(), fmt.Sprintf(format, a.table.Name)))(a); len(series) > 0 {
		a.Errorf("%s: %v", format, series)
	}
}

func (a audited) stopsAlerting(alert string) {
	a.Helper()
	eventually(a, func() error {
		return same("alerts", len(got(a.guard.Firing(a.Context(), alert, a.table.Name))(a)), 0)
	})
}

func (a audited) checkSays(want string) {
	a.Helper()
	if out, _ := a.run("check", "--kafka.enabled --window=2s"); !strings.Contains(string(out), want) {
		a.Errorf("want %q in\n%s", want, out)
	}
}

// everySecond goes on until the test ends, or until stop, which says how often it has run.
func (a audited) everySecond(do func() error) (stop func() int) {
	ended := make(chan struct{})
	runs := 0
	var running sync.WaitGroup
	running.Go(func() {
		for tick := time.Tick(time.Second); ; runs++ {
			select {
			case <-ended:
				return
			case <-tick:
			}
			if err := do(); err != nil && a.Context().Err() == nil {
				a.Error(err)
				return
			}
		}
	})
	stop = sync.OnceValue(func() int {
		close(ended)
		running.Wait()
		return runs
	})
	a.Cleanup(func() { stop() })
	return stop
}
