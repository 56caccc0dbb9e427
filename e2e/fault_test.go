//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

type fault struct {
	name   string
	table  stack.TableSpec
	inject func(testing.TB, *stack.Table)
	cause  string
	quiet  bool // no records flow but the injection's
	quick  bool // also runs with -short
	since  [2]int
}

// runs leaves out a case that needs a feature which this Pinot lacks, and with -short the slow ones.
func (f fault) runs() bool {
	return cluster.AtLeast(f.since[0], f.since[1]) && (f.quick || !testing.Short())
}

var small = stack.TableSpec{FlushRows: 5000}

func faults() []fault {
	failingDeepStore := "commit_failing"
	if goesSilent() { // there it is only the second of two causes
		failingDeepStore = "consumer_dead"
	}
	return []fault{
		{name: "dead_thread", table: dying(small), inject: killThread, cause: "consumer_dead", quick: true},
		{name: "error_at_start", table: small, inject: failStart, cause: "replica_error", quick: true},
		{name: "all_offline", inject: takeAllOffline, cause: "all_replicas_offline"},
		{name: "some_offline", inject: takeOneOffline, cause: "some_replicas_offline"},
		{name: "no_successor", table: small, inject: removeSuccessor, cause: "no_successor"},
		{name: "blocked_thread", table: stack.TableSpec{Partitions: 1}, inject: hangThread, cause: "consumer_frozen", quick: true},
		{name: "commit_failing", table: small, inject: failCommits, cause: failingDeepStore, quick: true},
		{name: "pauseless_commit", table: stack.TableSpec{FlushRows: 5000, Pauseless: true}, inject: failPauselessBuild, cause: "pauseless_commit_stuck", since: [2]int{1, 4}},
		{name: "middle_partition_missing", table: stack.TableSpec{Partitions: 3}, inject: removeMiddlePartition, cause: "partition_missing"},
		{name: "last_partition_missing", inject: addPartition, cause: "partition_missing", quiet: true},
		{name: "topic_recreated", inject: recreateTopic, cause: "offset_ahead_of_stream", quiet: true},
		{name: "records_expired", inject: expireRecords, cause: "offset_behind_retention", quiet: true},
	}
}

// startOddTables makes the tables that are healthy, though they look odd. Its result stops the frequent commits.
func startOddTables(t *testing.T, g *stack.Guard) (stopCommits func()) {
	ctx, committed := t.Context(), map[string]string{"stream.kafka.isolation.level": "read_committed"}
	idle := newTable(t, stack.TableSpec{Name: "fault_odd_idle"})
	markers := newTable(t, stack.TableSpec{Name: "fault_odd_markers", Stream: committed})
	must(t, markers.ProduceTransaction(ctx, 0, 50, kgo.TryCommit))
	must(t, markers.ProduceTransaction(ctx, 1, 50, kgo.TryAbort))
	filtered := newTable(t, stack.TableSpec{Name: "fault_odd_filtered", Partitions: 1, Filter: "amount > 0"})
	feed(t, filtered, 20)
	commits := newTable(t, stack.TableSpec{Name: "fault_odd_commits", Partitions: 1, FlushRows: 200})
	stopCommits = feed(t, commits, 20)
	paused := newTable(t, stack.TableSpec{Name: "fault_odd_paused", Partitions: 1, RecordAge: 24 * time.Hour})
	must(t, paused.PauseAndDrain(ctx))
	feed(t, paused, 1)
	for _, table := range []*stack.Table{idle, markers, filtered, commits} {
		awaitHealthy(t, g, table)
	}
	if cluster.AtLeast(1, 2) {
		elsewhere := newTable(t, stack.TableSpec{Name: "shop.fault_odd_carts", Partitions: 1})
		must(t, elsewhere.Produce(ctx, 0, 7))
		must(t, g.AwaitSeries(ctx, `pinot_table_rows{table="shop.fault_odd_carts"} == 7`))
	}
	must(t, g.AwaitSeries(ctx, `pinot_table_status{table="fault_odd_paused", status="PAUSED"}`))
	return stopCommits
}

// From 1.0 to 1.4 a peer commits before a dead thread's silence can be told from a slow build, so those tables have one replica.
// Before 1.2 a reset does not interrupt a thread that hangs, and a consumer does not read on after a jump.
func TestFault(t *testing.T) {
	g := startGuard(t, stack.GuardSpec{Tables: ".*fault_.*", Kafka: true, Config: noBrakes})
	stopCommits := startOddTables(t, g)

	t.Run("table", func(t *testing.T) {
		for _, f := range faults() {
			if f.runs() {
				t.Run(f.name, func(t *testing.T) { t.Parallel(); testFault(t, g, f) })
			}
		}
		if !testing.Short() {
			t.Run("lag", func(t *testing.T) { t.Parallel(); testLag(t, g) })
			t.Run("slow_commit", func(t *testing.T) { t.Parallel(); testSlowCommit(t, g, 2) })
			t.Run("slow_commit_alone", func(t *testing.T) { t.Parallel(); testSlowCommit(t, g, 1) })
			t.Run("retention", func(t *testing.T) { t.Parallel(); testRetention(t, g) })
		}
		if !testing.Short() && cluster.AtLeast(1, 5) {
			t.Run("topic_never_starts", func(t *testing.T) { t.Parallel(); testTopicNeverStarts(t, g) })
		}
	})
	must(t, g.AwaitSeries(t.Context(), `count(count_over_time(pinot_segment_stall_seconds{table="fault_odd_commits"}[1h])) > 4`))
	must(t, g.AwaitSeries(t.Context(), `count(pinot_segment_stall_seconds{table="fault_odd_commits"}) == 2`))
	if givesOffsets() { // and the time of the last row
		got(g.AwaitAlert(t.Context(), "PinotRowsDropped", "fault_odd_filtered"))(t)
	}
	if !testing.Short() {
		stopCommits() // a server that is killed half-way through a commit does stall its table
		t.Run("restarts", func(t *testing.T) { testRestarts(t, g) })
		if slowStreamBlocksCommits() {
			t.Run("commits_blocked", func(t *testing.T) { testCommitsBlocked(t, g) })
		}
		t.Run("stream_unreachable", func(t *testing.T) { testStreamUnreachable(t, g) })
		t.Run("server_hung", func(t *testing.T) { testServerHung(t, g) })
		t.Run("server_down", func(t *testing.T) { testServerDown(t, g) })
		t.Run("controller_down", func(t *testing.T) { testControllerDown(t, g) })
		t.Run("dashboards", func(t *testing.T) { testDashboards(t, g, "fleet", "table", "servers") })
	}
	neverFired(t, g, "PinotStalledCommit|PinotPartitionDown|PinotCriticalLag|PinotNoConsumingSegments", ".*fault_odd_.*")
}

func (f fault) start(t *testing.T, g *stack.Guard, prefix string) (table *stack.Table, stopFeed func()) {
	f.table.Name, stopFeed = prefix+f.name, func() {}
	if table = newTable(t, f.table); !f.quiet {
		stopFeed = feed(t, table, 5)
	}
	awaitHealthy(t, g, table)
	return table, stopFeed
}

// No server ever reports a consumer of the new topic, and the exporter's copy of the config does not have it.
func testTopicNeverStarts(t *testing.T, g *stack.Guard) {
	table := newTable(t, stack.TableSpec{Name: "fault_topic_never_starts", Partitions: 1})
	awaitHealthy(t, g, table)
	topic := &stack.Table{TableSpec: stack.TableSpec{Name: table.Name + "-next"}} // the decoder's faults go by the topic
	undoLater(t, got(topic.BreakDecoder(cluster.Servers...))(t))
	must(t, table.AddTopic(t.Context(), topic.Name))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	must(t, g.AwaitSeries(ctx, `pinot_table_status{table=%q, status="STALLED_COMMIT"}`, table.Name))
}

func testFault(t *testing.T, g *stack.Guard, f fault) {
	table, _ := f.start(t, g, "fault_")
	f.inject(t, table)
	alert := got(g.AwaitAlert(t.Context(), "PinotStalledCommit", table.Name, f.cause))(t)
	t.Log(alert.Annotations["cause"])

	// check knows only its own window. It gets Kafka access where nothing else shows the fault.
	args := []string{"check", table.Name, "--pinot.controller-url=" + cluster.ControllerURL, "--output=json", "--max-stall=10s", "--window=40s"}
	if !givesOffsets() || f.quiet && f.cause != "offset_ahead_of_stream" {
		args = append(args, "--kafka.enabled")
	}
	out, err := g.Command(t.Context(), "pinot-exporter", args...).Output()
	var report struct {
		Tables []struct{ Status, Cause string }
	}
	must(t, json.Unmarshal(out, &report))
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 2 || report.Tables[0].Cause != f.cause {
		t.Errorf("check: want exit code 2 and %s, have %v and %s", f.cause, err, out)
	}
}

func testLag(t *testing.T, g *stack.Guard) {
	table := newTable(t, stack.TableSpec{Name: "fault_lag", Partitions: 1, Stream: slowConsumer})
	awaitHealthy(t, g, table)
	burst(t, table)
	got(g.AwaitAlert(t.Context(), "PinotCriticalLag", table.Name, "lagging: partition 0"))(t)
	got(g.AwaitAlert(t.Context(), "PinotCriticalLag", table.Name, "will catch up"))(t)
	must(t, g.AwaitSeries(t.Context(), `pinot_partition_lag_seconds{table="fault_lag"} > 5`))
	neverFired(t, g, "PinotStalledCommit", table.Name)
}

func testRetention(t *testing.T, g *stack.Guard) {
	table := newTable(t, stack.TableSpec{Name: "fault_retention", Partitions: 1, Topic: map[string]*string{"retention.ms": new("60000")}})
	must(t, table.Produce(t.Context(), 0, 50))
	got(g.AwaitAlert(t.Context(), "PinotRetentionAtRisk", table.Name))(t)
	must(t, g.AwaitSeries(t.Context(), `max_over_time(pinot_partition_retention_left_seconds{table="fault_retention"}[1h]) > 30`))
}

func testRestarts(t *testing.T, g *stack.Guard) {
	table, _ := fault{name: "restarts", table: small}.start(t, g, "fault_")
	failCommits(t, table)
	got(g.AwaitAlert(t.Context(), "PinotStalledCommit", table.Name, "commit_failing"))(t)
	for _, p := range []*stack.Process{g.Exporter, g.Prometheus} {
		p.Stop(syscall.SIGTERM)
		must(t, p.Start())
		must(t, g.AwaitReady(t.Context()))
		// The restarted exporter takes the whole of the commit's grace to be sure again.
		must(t, g.AwaitSeries(t.Context(), `pinot_partition_stall_seconds{table=%q} > 30 and on () time() - max(process_start_time_seconds{job="pinot-exporter"}) > 30`, table.Name))
	}
	got(g.AwaitAlert(t.Context(), "PinotStalledCommit", table.Name, "commit_failing"))(t)
	if ended := got(g.Series(t.Context(), `changes(pinot_guard:stalled_since{table="fault_restarts"}[1h]) > 0`))(t); len(ended) > 0 {
		t.Errorf("the alert ended: %v", ended)
	}
	if resolved := g.Slack.Messages("Resolved: " + table.Name); len(resolved) > 0 {
		t.Errorf("Slack was told: %s", resolved)
	}
	// The new exporter has not seen the paused table's first record come, and its stamp says nothing of that.
	must(t, g.AwaitSeries(t.Context(), `pinot_partition_staleness_seconds{table="fault_odd_paused", bound="lower"} > 30 < 3600`))
}

// A server that goes silent during a build leaves only a bound, unless a peer shows how long it waits.
func testSlowCommit(t *testing.T, g *stack.Guard, replicas int) {
	table := newTable(t, stack.TableSpec{Name: fmt.Sprint("fault_slow_commit", replicas), Partitions: 1, Replicas: replicas, FlushRows: 300})
	awaitHealthy(t, g, table)
	undo := undoLater(t, got(table.SlowBuilds(cluster.Servers...))(t))
	produced(t, table, 200)
	// A commit is timed only after two polls.
	must(t, g.AwaitSeries(t.Context(), `pinot_segment_current_offset{table=%q} == 200`, table.Name))
	must(t, table.Produce(t.Context(), 0, 150))
	time.Sleep(15 * time.Second)
	must(t, undo())
	bound := ""
	if goesSilent() && replicas == 1 {
		bound = "upper"
	}
	// The series must last for longer than a step of the dashboards' queries.
	must(t, g.AwaitSeries(t.Context(), `pinot_table_commit_seconds{table=%q, bound=%q} offset 15s > 10 < 60`, table.Name, bound))
}

func testCommitsBlocked(t *testing.T, g *stack.Guard) {
	table := blockCommits(t, g, "fault_commits_blocked")
	must(t, g.AwaitSeries(t.Context(), `count(pinot_partition_cause_seconds{table=%q, cause="commits_blocked"}) >= 3`, table.Name))
	got(g.AwaitAlert(t.Context(), "PinotStalledCommit", table.Name, "commits_blocked"))(t)
}

func testStreamUnreachable(t *testing.T, g *stack.Guard) {
	for _, name := range []string{"fault_proxied_a", "fault_proxied_b"} {
		awaitHealthy(t, g, newTable(t, stack.TableSpec{Name: name, Partitions: 1, ViaProxy: true}))
	}
	cluster.KafkaProxy.Cut(true)
	defer cluster.KafkaProxy.Cut(false)
	must(t, g.AwaitSeries(t.Context(), `count(pinot_table_unknown{table=~"fault_proxied_.", reason="stream_unreachable"}) == 2`))
	must(t, g.AwaitSeries(t.Context(), `count(ALERTS{alertname="PinotStreamUnreachable", alertstate="firing"}) == 1`))
	neverFired(t, g, "PinotStalledCommit|PinotIngestionUnknown", "fault_proxied_.")
}

func awaitOddTablesWell(t *testing.T, g *stack.Guard) {
	must(t, g.AwaitSeries(t.Context(), `absent(pinot_table_status{table=~".*fault_odd_.*", status!~"HEALTHY|PAUSED"}) and on () pinot_up == 1`))
}

func testServerHung(t *testing.T, g *stack.Guard) {
	cluster.Servers[1].Signal(syscall.SIGSTOP)
	err := g.AwaitSeries(t.Context(), `pinot_table_unknown{table="fault_odd_idle", reason="servers_not_answering"}`)
	cluster.Servers[1].Signal(syscall.SIGCONT)
	must(t, err)
	awaitOddTablesWell(t, g)
}

func whileDown(t *testing.T, p *stack.Process, do func()) {
	p.Stop(syscall.SIGKILL)
	defer func() {
		must(t, p.Start())
		must(t, cluster.AwaitController(t.Context()))
		must(t, cluster.AwaitReady(t.Context()))
	}()
	do()
}

func testServerDown(t *testing.T, g *stack.Guard) {
	server := cluster.Servers[1]
	whileDown(t, server.Process, func() {
		must(t, g.AwaitSeries(t.Context(), `pinot_partition_cause_seconds{table="fault_odd_idle", cause="server_down"} > 35`))
		must(t, g.AwaitSeries(t.Context(), `ALERTS{alertname="PinotServerDown", alertstate="firing", server=%q}`, server.Instance))
		must(t, g.AwaitSeries(t.Context(), `count(ALERTS{alertname="PinotServerDown"}) == 1`))
	})
	awaitOddTablesWell(t, g)
}

func testControllerDown(t *testing.T, g *stack.Guard) {
	whileDown(t, cluster.Controller, func() {
		got(g.AwaitAlert(t.Context(), "PinotControllerUnreachable", ""))(t)
		must(t, g.AwaitSeries(t.Context(), `pinot_table_unknown{table="fault_odd_idle", reason="controller_unreachable"}`))
		if alerts := got(g.Firing(t.Context(), "PinotIngestionUnknown", "fault_odd_idle"))(t); len(alerts) > 0 {
			t.Errorf("an alert for each table: %v", alerts)
		}
	})
	awaitOddTablesWell(t, g)
}
