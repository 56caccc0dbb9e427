//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const (
	standDown   = "/segmentStoppedConsuming?instance="
	reset       = "/reset?targetInstance="
	validation  = "/periodictask/run"
	forceCommit = "/forceCommit?segments="
	resume      = "/resumeConsumption"
)

// A healing is a fault, and either the calls that cure it or the refusal that it gets.
type healing struct {
	fault
	calls   []string
	refusal string
}

func healings() []healing {
	single, upsert := stack.TableSpec{Partitions: 1}, stack.TableSpec{FlushRows: 5000, Upsert: "FULL"}
	newSuccessor := validation
	if !cluster.AtLeast(1, 3) {
		newSuccessor = resume
	}
	// Replicas wait ten minutes by default for a copy to download, before they go to ERROR and can be ingested again.
	pauseless := stack.TableSpec{FlushRows: 5000, Pauseless: true, Stream: map[string]string{"realtime.segment.pauseless.download.timeoutSeconds": "20"}}
	interrupts := [2]int{1, 2} // before that, a reset waits ten minutes for a blocked thread
	return []healing{
		{fault{name: "dead_only_replica", table: alone(small), inject: killThread, quick: true}, []string{reset}, ""},
		{fault{name: "dead_on_upsert", table: alone(upsert), inject: killThread}, []string{reset}, ""},
		{fault{name: "error_at_start", table: small, inject: failStart}, []string{reset, standDown, reset, forceCommit}, ""},
		{fault{name: "frozen", table: single, inject: hangThread, since: interrupts}, []string{standDown, forceCommit}, ""},
		{fault{name: "upsert_frozen", table: stack.TableSpec{Partitions: 1, Upsert: "FULL"}, inject: hangThread, since: interrupts}, []string{standDown, forceCommit}, ""},
		{fault{name: "all_offline", inject: takeAllOffline, quick: true}, []string{validation}, ""},
		{fault{name: "upsert_offline", table: upsert, inject: takeAllOffline}, []string{validation}, ""},
		{fault{name: "some_offline", inject: takeOneOffline, quick: true}, []string{forceCommit}, ""},
		{fault{name: "no_successor", table: small, inject: removeSuccessor}, []string{newSuccessor}, ""},
		{fault{name: "last_partition_missing", inject: addPartition, quiet: true}, []string{validation}, ""},
		{fault{name: "pauseless_commit", table: pauseless, inject: failPauselessBuild, since: [2]int{1, 4}}, []string{validation}, ""},

		{fault{name: "topic_recreated", inject: recreateTopic, quiet: true}, nil, "no_safe_cure"},
		{fault{name: "records_expired", inject: expireRecords, quiet: true}, nil, "no_safe_cure"},
		{fault{name: "last_copy_in_memory", table: stack.TableSpec{FlushRows: 5000, Replicas: 1}, inject: killThreadAndExpire}, nil, "records_expired"},
		{fault{name: "dedup", table: stack.TableSpec{Dedup: true}, inject: takeAllOffline}, nil, "dedup_not_opted_in"},
		{fault{name: "partial_upsert", table: stack.TableSpec{Upsert: "PARTIAL"}, inject: takeAllOffline, quick: true}, nil, "order_sensitive_upsert"},
	}
}

func killThreadAndExpire(t testing.TB, table *stack.Table) {
	killThread(t, table)
	must(t, table.DeleteRecords(t.Context(), 0, 100))
}

func TestHeal(t *testing.T) {
	g := startGuard(t, stack.GuardSpec{Tables: "heal_.*", Live: true, Kafka: true, Config: noBrakes})
	t.Run("table", func(t *testing.T) {
		if !testing.Short() {
			table := newTable(t, stack.TableSpec{Name: "heal_half_finished", Partitions: 1, ViaProxy: true})
			halfFinishCommit(t, table) // before the others start, as it kills the controller
			t.Run("half_finished_commit", func(t *testing.T) { t.Parallel(); testHalfFinishedCommit(t, g, table) })
		}
		for _, h := range healings() {
			if h.runs() {
				t.Run(h.name, func(t *testing.T) { t.Parallel(); testHealing(t, g, h) })
			}
		}
		if !testing.Short() {
			t.Run("middle_partition_missing", func(t *testing.T) { t.Parallel(); testFillPartition(t, g) })
			t.Run("middle_partition_uploaded", func(t *testing.T) { t.Parallel(); testRefillBesideAnUpload(t, g) })
			t.Run("commit_failing", func(t *testing.T) { t.Parallel(); testFailingDeepStore(t, g) })
			t.Run("by_hand", func(t *testing.T) { t.Parallel(); testHealByHand(t, g) })
			t.Run("escalation", func(t *testing.T) { t.Parallel(); testEscalation(t) })
			t.Run("lag", func(t *testing.T) { t.Parallel(); testLagIsLeftAlone(t, g) })
		}
	})
	if !testing.Short() {
		t.Run("dashboards", func(t *testing.T) { testDashboards(t, g, "guard") })
		t.Run("commits_blocked", func(t *testing.T) { isRefused(t, g, blockCommits(t, g, "heal_commits_blocked")) })
		t.Run("stream_unreachable", func(t *testing.T) {
			table := newTable(t, stack.TableSpec{Name: "heal_stream_unreachable", ViaProxy: true})
			cluster.KafkaProxy.Cut(true)
			defer cluster.KafkaProxy.Cut(false)
			takeAllOffline(t, table)
			isRefused(t, g, table)
		})
		t.Run("server_down", func(t *testing.T) {
			table := newTable(t, stack.TableSpec{Name: "heal_server_down"})
			whileDown(t, cluster.Servers[1].Process, func() {
				must(t, g.AwaitSeries(t.Context(), `pinot_partition_cause_seconds{table=%q, cause="server_down"}`, table.Name))
				isRefused(t, g, table)
			})
		})
		t.Run("quiet_cluster", func(t *testing.T) { testQuietCluster(t, true) })
		if givesOffsets() {
			t.Run("quiet_cluster_without_kafka", func(t *testing.T) { testQuietCluster(t, false) })
		}
		t.Run("rolling_restart", func(t *testing.T) { testRollingRestart(t) })
	}
}

func testHealing(t *testing.T, g *stack.Guard, h healing) {
	table, stop := h.start(t, g, "heal_")
	bystander := newestSegment(t, table, 1)
	h.inject(t, table)
	if h.refusal != "" {
		incident := got(g.AwaitOutcome(t.Context(), stack.Patience, table.Name, "refused", h.refusal))(t)
		t.Log(incident.Detail)
		awaitSlack(t, g, table.Name+" needs a person", h.refusal)
		if h.refusal == "order_sensitive_upsert" {
			// Those servers hold the other partition's rows too, and an alert has no proof that they would come back.
			awaitSlack(t, g, "PinotPartitionDown", "Servers: ", cluster.Servers[0].Instance, cluster.Servers[1].Instance,
				"The cure is a restart of the partition's servers", "nothing has proved that they would come back")
		}
		sent(t, g, table)
		return
	}
	t.Log(got(g.AwaitOutcome(t.Context(), 2*stack.Patience, table.Name, "healed", ""))(t).Proof)
	stop()
	must(t, table.AwaitExactlyOnce(t.Context()))
	sent(t, g, table, h.calls...)
	neverFired(t, g, "PinotPartitionDown", table.Name)
	// Before 1.1, a forced commit takes every partition.
	if now := newestSegment(t, table, 1); now != bystander && (!slices.Contains(h.calls, forceCommit) || cluster.AtLeast(1, 1)) {
		t.Errorf("the healthy partition went from %s to %s", bystander, now)
	}
}

// On a silent server a failing deep store looks like a failed build. The reset then proves nothing, and must cost nothing.
func testFailingDeepStore(t *testing.T, g *stack.Guard) {
	if !goesSilent() {
		testHealing(t, g, healing{fault{name: "commit_failing", table: small, inject: failCommits}, nil, "no_safe_cure"})
		return
	}
	g = startGuard(t, stack.GuardSpec{Tables: "silent_.*", Live: true, Kafka: true, Config: noBrakes, Args: []string{"--verify.timeout=30s"}})
	table, stop := fault{name: "commit_failing", table: small}.start(t, g, "silent_")
	mend := undoLater(t, got(table.BreakDeepStore())(t))
	fill(t, table, 0)
	outcome(t, g, table, "failed", "cannot_drain")
	sent(t, g, table, reset, reset)
	must(t, mend())
	stop()
	must(t, table.AwaitExactlyOnce(t.Context()))
}

// isRefused asks for a repair itself, as some outages raise no alert for the table.
func isRefused(t *testing.T, g *stack.Guard, table *stack.Table) {
	got(stack.Call(t.Context(), http.MethodPost, g.RemediatorURL+"/webhook",
		fmt.Sprintf(`{"alerts": [{"labels": {"alertname": "PinotStalledCommit", "table": %q}}]}`, table.Name), "Authorization", "Bearer "+stack.Key))(t)
	must(t, g.AwaitSeries(t.Context(), `pinot_remediator_open_incident{table=%q, outcome="refused"}`, table.Name))
	t.Log(got(g.Incidents(t.Context(), table.Name))(t)[0].Detail)
	sent(t, g, table)
}

func testEscalation(t *testing.T) {
	g := startGuard(t, stack.GuardSpec{Tables: "escalated_.*", Live: true, Kafka: !givesOffsets(), Config: noBrakes, Args: []string{"--verify.timeout=40s"}})
	g.Tap.Swallow(validation)
	table, stop := fault{name: "offline"}.start(t, g, "escalated_")
	takeAllOffline(t, table)
	if calls := got(g.AwaitOutcome(t.Context(), stack.Patience, table.Name, "healed", ""))(t).Calls; !strings.Contains(calls[0], validation) {
		t.Errorf("validation was not tried first: %q", calls)
	}
	stop()
	must(t, table.AwaitExactlyOnce(t.Context()))
	sent(t, g, table, resume)
}

func heal(t *testing.T, g *stack.Guard, args ...string) {
	cmd := g.Command(t.Context(), "pinot-remediator", append([]string{"heal"}, args...)...)
	cmd.Stdin = strings.NewReader("y\n")
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	must(t, err)
}

func testFillPartition(t *testing.T, g *stack.Guard) {
	table, stop := fault{name: "middle_partition_missing", table: stack.TableSpec{Partitions: 3}}.start(t, g, "heal_")
	removeMiddlePartition(t, table)
	if cluster.AtLeast(1, 6) {
		got(g.AwaitOutcome(t.Context(), stack.Patience, table.Name, "healed", ""))(t)
		stop()
		must(t, table.AwaitExactlyOnce(t.Context()))
		sent(t, g, table, validation)
		return
	}
	// Validation is tried, and misses a hole in the middle.
	got(g.AwaitOutcome(t.Context(), 2*stack.Patience, table.Name, "failed", "no_cure_left"))(t)
	sent(t, g, table, validation)
	healWith(t, g, table.Name+" --remedy=fill-partition --yes", "", "exit 0")
	stop()
	must(t, table.AwaitExactlyOnce(t.Context()))
	sent(t, g, table, validation, resume+"?consumeFrom=smallest")
}

func testRefillBesideAnUpload(t *testing.T, g *stack.Guard) {
	if !cluster.AtLeast(1, 6) {
		t.Skip("validation fills a missing partition in the middle only from Pinot 1.6")
	}
	table := newTable(t, stack.TableSpec{Name: "heal_uploaded", Partitions: 3})
	record := fmt.Sprintf(`{"id": 7, "key": 1, "amount": 1, "timestamp": %d}`, time.Now().UnixMilli())
	must(t, table.ProduceText(t.Context(), 1, record))
	must(t, table.UploadRecord(t.Context(), record))
	awaitRows(t, table, 2)
	removeMiddlePartition(t, table)
	got(g.AwaitOutcome(t.Context(), stack.Patience, table.Name, "refused", "may_repeat_records"))(t)
	sent(t, g, table)
	awaitRows(t, table, 1)
	healWith(t, g, table.Name+" --remedy=fill-partition --yes", "", "exit 0")
	awaitRows(t, table, 2) // the record is there twice, as the refusal said
}

func testHealByHand(t *testing.T, g *stack.Guard) {
	table, stop := fault{name: "by_hand"}.start(t, g, "heal_")
	heal(t, g, table.Name+"_REALTIME", "--partition=1")
	stop()
	must(t, table.AwaitExactlyOnce(t.Context()))
	sent(t, g, table, forceCommit+table.Name+"__1__")
}

func testLagIsLeftAlone(t *testing.T, g *stack.Guard) {
	table := newTable(t, stack.TableSpec{Name: "heal_lag", Partitions: 1, Stream: slowConsumer})
	burst(t, table)
	awaitSlack(t, g, "PinotCriticalLag", table.Name)
	must(t, stack.Await(t.Context(), 2*stack.Patience, func() error { return table.AwaitExactlyOnce(t.Context()) }))
	sent(t, g, table)
}

// Pinot's validation leaves such a commit alone for five minutes, and so does the remediator.
func testHalfFinishedCommit(t *testing.T, g *stack.Guard, table *stack.Table) {
	got(g.AwaitAlert(t.Context(), "PinotStalledCommit", table.Name, "commit_half_finished"))(t)
	got(g.AwaitOutcome(t.Context(), stack.Patience, table.Name, "refused", "commit_pending"))(t)
	got(g.AwaitOutcome(t.Context(), 2*stack.Patience, table.Name, "healed", ""))(t)
	must(t, table.AwaitExactlyOnce(t.Context()))
	sent(t, g, table, validation)
}

func testRollingRestart(t *testing.T) {
	steady, committing := newTable(t, stack.TableSpec{Name: "rolling_steady"}), newTable(t, stack.TableSpec{Name: "rolling_commits", FlushRows: 500})
	g := startGuard(t, stack.GuardSpec{Tables: "rolling_.*", Live: true, Kafka: !givesOffsets(), Shipped: true, Config: noBrakes})
	stops := []func(){feed(t, steady, 50), feed(t, committing, 50)}
	for _, p := range []*stack.Process{cluster.Servers[0].Process, cluster.Servers[1].Process, cluster.Controller, nil} {
		for _, table := range []*stack.Table{steady, committing} {
			must(t, g.AwaitSeries(t.Context(), `pinot_table_status{table=%q, status="HEALTHY"} and on (table) pinot_table_last_poll_success_timestamp_seconds > %d`,
				table.Name, time.Now().Unix()))
		}
		if p != nil {
			p.Stop(syscall.SIGTERM)
			time.Sleep(31 * time.Second) // long enough for two polls to find it gone
			must(t, p.Start())
			must(t, cluster.AwaitController(t.Context()))
			must(t, cluster.AwaitReady(t.Context()))
		}
	}
	for i, table := range []*stack.Table{steady, committing} {
		stops[i]()
		must(t, table.AwaitExactlyOnce(t.Context()))
		sent(t, g, table)
	}
	neverFired(t, g, "PinotPartitionDown|PinotStalledCommit", ".*")
}

// Before Pinot 1.6, Helix leaves a replica that is in ERROR out of its assignments at any change in the cluster, such as a new table.
// After that, nothing happens here but the repairs, and those go one at a time.
func testQuietCluster(t *testing.T, withKafka bool) {
	var tables []*stack.Table
	for i := range 5 {
		table := newTable(t, stack.TableSpec{Name: fmt.Sprintf("quiet_%t_%d", withKafka, i), Partitions: 1, Replicas: 1, FlushRows: 100})
		failStart(t, table)
		tables = append(tables, table)
	}
	newTable(t, stack.TableSpec{Name: fmt.Sprint("the_last_change_", withKafka), Partitions: 1})
	g := startGuard(t, stack.GuardSpec{Tables: fmt.Sprint("quiet_", withKafka, ".*"), Live: true, Kafka: withKafka, Config: "remediation: {max_concurrent: 1, storm_tables: 50}"})
	for _, table := range tables {
		got(g.AwaitOutcome(t.Context(), 2*stack.Patience, table.Name, "healed", ""))(t)
		must(t, table.AwaitExactlyOnce(t.Context()))
		switch {
		case !withKafka:
			sent(t, g, table, standDown, reset, validation)
		case cluster.AtLeast(1, 6):
			sent(t, g, table, reset)
		default:
			sent(t, g, table, reset, resume)
		}
	}
}
