//go:build e2e

package e2e

import (
	"fmt"
	"math"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const serverLimit = "pinot.server.consumption.rate.limit"

// TestStaleness has the shipped intervals, and a threshold of a minute. The guard with Kafka access is live, and must repair nothing that is only late.
func TestStaleness(t *testing.T) {
	if !givesOffsets() {
		t.Skip("an older server says neither where the stream ends nor when it made its last row")
	}
	const aMinute = `
      - record: pinot_guard:override
        labels: {team: late, threshold: stale_seconds}
        expr: vector(60)
`
	spec := stack.GuardSpec{Tables: "stale_.*", Shipped: true, Overrides: aMinute, Config: `owners: [{match: "stale_.*", team: late}]`}
	blind := startGuard(t, spec)
	spec.Kafka = true
	spec.Live = true
	spec.Config += "\nremediation: {tables: [{match: stale_offline|stale_hung_server, dry_run: true}]}"
	guard := startGuard(t, spec)
	begin := func(t *testing.T, name string, table stack.TableSpec) *onCall {
		table.Name = "stale_" + name
		o := &onCall{T: t, guard: guard, table: newTable(t, table)}
		awaitHealthy(t, guard, o.table)
		awaitHealthy(t, blind, o.table)
		return o
	}
	t.Run("tables", func(t *testing.T) {
		for _, c := range stalenessCases(blind) {
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				c.story(begin(t, c.name, c.table))
			})
		}
	})
	// These two reach every table of the cluster.
	t.Run("server_limit", func(t *testing.T) {
		must(t, cluster.SetConfig(t.Context(), serverLimit, "5")) // a consumer takes its limiter when it starts
		defer func() {
			must(t, cluster.SetConfig(t.Context(), serverLimit, "100000000"))
			must(t, cluster.DeleteConfig(t.Context(), serverLimit))
		}()
		o := begin(t, "server_limit", stack.TableSpec{Partitions: 1, FlushRows: 100_000})
		o.produces(20)
		o.isLateFor(blind, "server_rate_limit", "is capped at 5 for all its tables", "not catching up", "Do not remove it")
		must(t, cluster.SetConfig(t.Context(), serverLimit, "1000"))
		o.catchesUp()
	})
	t.Run("hung_server", func(t *testing.T) {
		testSightBesideHungServer(begin(t, "hung_server", stack.TableSpec{Partitions: 2, FlushRows: 1000}))
	})
}

type stalenessCase struct {
	name  string
	table stack.TableSpec
	story func(*onCall)
}

func stalenessCases(blind *stack.Guard) []stalenessCase {
	one := stack.TableSpec{Partitions: 1, FlushRows: 1000}
	long := stack.TableSpec{Partitions: 1, FlushRows: 100_000}
	three := stack.TableSpec{Partitions: 3, FlushRows: 100_000}
	capped := long
	capped.Stream = map[string]string{"topic.consumption.rate.limit": "2", "max.poll.records": "100"}
	oldStamps := long
	oldStamps.RecordAge = 24 * time.Hour
	return []stalenessCase{
		{"idle", one, func(o *onCall) {
			p := o.produces(5)
			time.Sleep(10 * time.Second)
			p.setRates()
			o.holdsToProbe(p, blind, "upper")
			must(o, same("the idle figures", fmt.Sprint(o.figures(o.guard), o.figures(blind)), "map[:0s] map[upper:0s]"))
			started := time.Now()
			o.runs("", "pinot-exporter check TABLE --kafka.enabled", 0, "HEALTHY")
			o.Logf("check took %s.", time.Since(started).Round(100*time.Millisecond))
		}},
		{"busy", one, func(o *onCall) {
			o.holdsToProbe(o.produces(20), blind, "upper")
			must(o, o.guard.AwaitSeries(o.Context(), "pinot_table_commit_seconds{table=%q} < 30", o.table.Name))
			neverFired(o, o.guard, "Pinot.*", o.table.Name)
		}},
		{"offline", one, func(o *onCall) {
			p := o.produces(20)
			awaitSequence(o, o.table, 1)
			time.Sleep(20 * time.Second)
			must(o, o.table.TakeOffline(o.Context(), 0, cluster.Servers...))
			o.wantsLate(o.holdsToProbe(p, blind, "lower"))
		}},
		{"paused", one, func(o *onCall) {
			p := o.produces(5)
			time.Sleep(30 * time.Second)
			must(o, o.table.PauseAndDrain(o.Context()))
			o.wantsLate(o.holdsToProbe(p, blind, "upper"))
			got(o.guard.AwaitAlert(o.Context(), "PinotTableStale", o.table.Name, "The table is paused"))(o)
			neverFired(o, blind, "PinotTableStale", o.table.Name)
			o.slows(cluster.Servers...)
			must(o, o.table.Post(o.Context(), "resumeConsumption"))
			o.hasReason(blind, "catching_up")
			o.catchesUp()
		}},
		{"capped", capped, func(o *onCall) {
			o.wantsLate(o.holdsToProbe(o.produces(8), blind, "lower"))
			o.isLateFor(blind, "topic_rate_limit", "is capped at 2", "not catching up", "--partition=0 --remedy=force-commit")
			must(o, o.table.EditConfig(o.Context(), `rate.limit":"2"`, `rate.limit":"1000"`))
			o.runs("", "pinot-remediator heal TABLE --partition=0 --remedy=force-commit --yes", 0, "Healed")
			o.catchesUp()
			neverFired(o, o.guard, "PinotStalledCommit", o.table.Name)
		}},
		{"slow_reading", long, func(o *onCall) {
			o.slows(cluster.Servers...)
			p := o.produces(18)
			o.wantsLate(o.holdsToProbe(p, blind, "lower"))
			o.isLateFor(blind, "slow_reading", "Add partitions")
			must(o, o.table.AddPartitions(o.Context(), 8))
			must(o, o.table.RunValidation(o.Context()))
			p.setRates(2, 2, 2, 2, 2, 2, 2, 2, 2)
			o.catchesUp()
		}},
		{"event_time", oldStamps, func(o *onCall) {
			o.slows(cluster.Servers...)
			o.wantsLate(o.holdsToProbe(o.produces(18), blind, "lower"))
		}},
		{"hot", three, func(o *onCall) {
			o.slows(cluster.Servers...)
			p := o.produces(18, 0, 0)
			o.wantsLate(o.holdsToProbe(p, blind, "lower"))
			o.isLateFor(blind, "hot_partition", "spread its keys")
			p.setRates(2, 8, 8)
			o.catchesUp()
		}},
		{"surge", three, func(o *onCall) {
			o.slows(cluster.Servers...)
			p := o.produces(2, 2, 2)
			time.Sleep(time.Minute)
			p.setRates(20, 20, 20)
			o.hasReason(blind, "producer_surge")
			time.Sleep(30 * time.Second)
			p.setRates(2, 2, 2)
			o.runs("", "pinot-exporter check TABLE --kafka.enabled --max-stale=30s", 1, "far more than usual", "will catch up in")
			o.catchesUp()
		}},
		{"slow_server", three, func(o *onCall) {
			undo := o.slows(cluster.Servers[1])
			o.produces(25, 25, 25)
			o.isLateFor(blind, "slow_server", cluster.Servers[1].Instance+" reads")
			must(o, undo())
			o.catchesUp()
		}},
		{"slow_commits", stack.TableSpec{Partitions: 1, FlushRows: 100}, func(o *onCall) {
			o.buildsTake(20 * time.Second)
			o.produces(30) // on a fast machine, two builds get through between two holds
			o.isLateFor(blind, "slow_commits", "commits take", "flush threshold")
			must(o, o.guard.AwaitSeries(o.Context(), `pinot_table_commit_seconds{table=%q, bound=""} > 10 < 40`, o.table.Name))
			must(o, o.table.EditConfig(o.Context(), `threshold.rows":"100"`, `threshold.rows":"100000"`))
			o.catchesUp()
		}},
	}
}

// slows lets the table's consumers on those servers read ten records a second at most.
func (o *onCall) slows(servers ...*stack.Server) stack.Undo {
	return undoLater(o.T, got(o.table.SlowConsumers(servers...))(o))
}

// buildsTake holds the builds up for about that long each, until the test ends.
func (o *onCall) buildsTake(d time.Duration) {
	ended := make(chan struct{})
	o.Cleanup(func() { <-ended })
	go func() {
		defer close(ended)
		for o.Context().Err() == nil {
			undo, err := o.table.SlowBuilds(cluster.Servers...)
			if err == nil {
				time.Sleep(d)
				err = undo()
			}
			if err != nil {
				o.Error(err)
			}
			time.Sleep(300 * time.Millisecond)
		}
	}()
}

func (o *onCall) wantsLate(delay time.Duration) {
	o.Helper()
	if delay < time.Minute {
		o.Fatalf("the table is only %s behind, which tests nothing", delay)
	}
}

func (o *onCall) hasReason(blind *stack.Guard, reason string) {
	o.Helper()
	for _, g := range []*stack.Guard{o.guard, blind} {
		must(o, g.AwaitSeries(o.Context(), "pinot_partition_late_reason{table=%q, reason=%q}", o.table.Name, reason))
	}
}

// isLateFor wants the reason from both guards' alerts, and from check with and without Kafka access.
func (o *onCall) isLateFor(blind *stack.Guard, reason string, words ...string) {
	o.Helper()
	o.hasReason(blind, reason)
	for _, g := range []*stack.Guard{o.guard, blind} {
		got(g.AwaitAlert(o.Context(), "PinotTableStale", o.table.Name, reason, "Records a second"))(o)
	}
	for _, access := range []string{"--kafka.enabled", "--no-kafka.enabled"} {
		o.runs("", "pinot-exporter check TABLE --max-stale=30s "+access, 1, append(words, "CRITICAL_LAG", "!HEALTHY")...)
	}
	neverFired(o, o.guard, "PinotStalledCommit", o.table.Name)
	sent(o, o.guard, o.table)
}

func (o *onCall) catchesUp() {
	o.Helper()
	must(o, stack.Await(o.Context(), 10*time.Minute, func() error {
		if figure, isExact := o.figures(o.guard)[""]; !isExact || figure > 15*time.Second {
			return fmt.Errorf("its staleness is %v", o.figures(o.guard))
		}
		return nil
	}))
}

func testSightBesideHungServer(o *onCall) {
	produced(o, o.table, 10)
	hung := cluster.Servers[1]
	hung.Signal(syscall.SIGSTOP)
	defer func() {
		hung.Signal(syscall.SIGCONT)
		must(o, cluster.AwaitReady(o.Context()))
	}()
	must(o, o.guard.AwaitSeries(o.Context(), "pinot_server_answering{server=%q} == 0", hung.Instance))
	must(o, o.table.Produce(o.Context(), 0, 7))
	struck := time.Now()
	must(o, o.guard.AwaitSeries(o.Context(), "pinot_segment_current_offset{table=%q, server=%q} == 17", o.table.Name, cluster.Servers[0].Instance))
	o.Logf("The other server's offset showed after %s.", time.Since(struck).Round(time.Second))

	undoLater(o.T, got(o.table.BreakBuilds(cluster.Servers...))(o))
	fill(o, o.table, 1)
	eventually(o, func() error {
		return same("a failed build", strings.Contains(cluster.Servers[0].Log(math.MaxInt), "Could not build segment for "+o.table.Name), true)
	})
	struck = time.Now()
	must(o, o.guard.AwaitSeries(o.Context(), `pinot_partition_cause_seconds{table=%q, partition="1", cause="consumer_dead"}`, o.table.Name))
	o.Logf("Its dead thread showed after %s.", time.Since(struck).Round(time.Second))
	if series := got(o.guard.Series(o.Context(), "pinot_server_admin_port_up"))(o); len(series) > 0 {
		o.Errorf("%v could not be asked", series)
	}
}
