//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// TestAdvice follows by hand each next step that changes Pinot. The remediator is in dry run, unless a case says otherwise.
// Segment-level validation and fill-partition take minutes, and TestHeal sends the same calls.
func TestAdvice(t *testing.T) {
	g := startGuard(t, stack.GuardSpec{Tables: "advice_.*", Kafka: true, Config: noBrakes})
	upsert := stack.TableSpec{Partitions: 1, FlushRows: 1000, Upsert: "FULL"}
	partial := stack.TableSpec{Partitions: 1, FlushRows: 1000, Upsert: "PARTIAL"}
	startSuccessor, followStart := "Run Pinot's validation", validate
	if !cluster.AtLeast(1, 3) {
		startSuccessor, followStart = "Resume the table", resumeTable
	}
	t.Run("table", func(t *testing.T) {
		for _, c := range []struct {
			fault
			advice string
			follow func(*testing.T, *stack.Table)
		}{
			{fault{name: "dead", table: alone(small), inject: killThread}, "Reset one stalled replica", resetStalled},
			{fault{name: "dead_on_upsert", table: alone(upsert), inject: killThread}, "Reset one stalled replica", resetStalled},
			{fault{name: "error", table: alone(small), inject: failStart}, "Reset one replica that is still in ERROR", resetStalled},
			{fault{name: "some_offline", inject: takeOneOffline}, "Force-commit the segment", commitNewest},
			{fault{name: "some_offline_on_dedup", table: stack.TableSpec{Dedup: true}, inject: takeOneOffline, quiet: true}, "Force-commit the segment", commitNewest},
			{fault{name: "hung_on_upsert", table: upsert, inject: hangThread, since: [2]int{1, 2}}, "reload the committed segment", commitAndDownload},
			{fault{name: "all_offline", inject: takeAllOffline}, "Run Pinot's validation", validate},
			{fault{name: "all_offline_on_upsert", table: upsert, inject: takeAllOffline}, "Run Pinot's validation", validate},
			{fault{name: "new_partition", inject: addPartition, quiet: true}, "Run Pinot's validation", validate},
			{fault{name: "no_successor", table: small, inject: removeSuccessor}, startSuccessor, followStart},
			{fault{name: "some_offline_on_partial", table: partial, inject: takeOneOfflineMidSegment}, "the others come back at its next commit", fillSegment},
			{fault{name: "topic_made_again", inject: recreateTopic, quiet: true, since: [2]int{1, 2}}, "go on at the next record", produceMore},
		} {
			if c.runs() {
				t.Run(c.name, func(t *testing.T) {
					t.Parallel()
					table, stop := c.start(t, g, "advice_")
					c.inject(t, table)
					awaitAdvice(t, g, table, c.advice)
					c.follow(t, table)
					stop()
					endsWell(t, g, table)
				})
			}
		}
		t.Run("no_segments", func(t *testing.T) { t.Parallel(); testNoSegmentsAdvice(t, g) })
		if cluster.AtLeast(1, 5) {
			t.Run("pause_overdue", func(t *testing.T) { t.Parallel(); testOverdueAdvice(t, g) })
		}
	})
	t.Run("restarts", func(t *testing.T) { testRestartAdvice(t, g) })
}

// awaitAdvice waits until check gives a next step that holds the text.
func awaitAdvice(t *testing.T, g *stack.Guard, table *stack.Table, text string) {
	t.Helper()
	eventually(t, func() error {
		out, _ := g.Command(t.Context(), "pinot-exporter", "check", table.Name, "--pinot.controller-url="+cluster.ControllerURL,
			"--kafka.enabled", "--output=json", "--max-stall=10s").Output() // it exits 2 on a stall
		var report struct {
			Tables []struct {
				NextStep string `json:"next_step"`
			}
		}
		if json.Unmarshal(out, &report) != nil || len(report.Tables) == 0 || !strings.Contains(report.Tables[0].NextStep, text) {
			return fmt.Errorf("want the next step %q, have %s", text, out)
		}
		t.Log(report.Tables[0].NextStep)
		return nil
	})
}

func awaitAlertAdvice(t *testing.T, g *stack.Guard, alert string, table *stack.Table, text string) {
	t.Helper()
	eventually(t, func() error {
		alerts, err := g.Firing(t.Context(), alert, table.Name)
		if err != nil {
			return err
		}
		if len(alerts) == 0 || !strings.Contains(alerts[0].Annotations["check"], text) {
			return fmt.Errorf("want %s with the advice %q, have %v", alert, text, alerts)
		}
		return nil
	})
}

func endsWell(t *testing.T, g *stack.Guard, table *stack.Table) {
	t.Helper()
	must(t, table.AwaitConsuming(t.Context()))
	produceMore(t, table)
	must(t, table.AwaitExactlyOnce(t.Context()))
	awaitHealthy(t, g, table)
}

func validate(t *testing.T, table *stack.Table) { must(t, table.RunValidation(t.Context())) }

func resumeTable(t *testing.T, table *stack.Table) {
	must(t, table.Post(t.Context(), "resumeConsumption"))
}

func commitNewest(t *testing.T, table *stack.Table) {
	_, sequence := got(table.IdealState(t.Context()))(t).Newest(0)
	must(t, table.Post(t.Context(), "forceCommit?segments="+newestSegment(t, table, 0)))
	awaitSequence(t, table, sequence+1)
}

func commitAndDownload(t *testing.T, table *stack.Table) {
	segment := newestSegment(t, table, 0)
	commitNewest(t, table)
	must(t, table.Download(t.Context(), segment))
}

func fillSegment(t *testing.T, table *stack.Table) { fill(t, table, 0) }

// A dedup table takes a key only once, so it gets no more records.
func produceMore(t *testing.T, table *stack.Table) {
	if !table.Dedup || table.Produced() == 0 {
		must(t, table.Produce(t.Context(), 0, stack.Keys))
	}
}

// resetStalled resets each replica that is dead or in ERROR, and waits for it.
func resetStalled(t *testing.T, table *stack.Table) {
	segment := newestSegment(t, table, 0)
	stalled := func(server *stack.Server) bool {
		var reply struct {
			Segments map[string][]struct{ ServerName, ConsumerState string } `json:"_segmentToConsumingInfoMap"`
		}
		must(t, json.Unmarshal(got(cluster.Get(t.Context(), "/tables/"+table.Name+"/consumingSegmentsInfo"))(t), &reply))
		for _, consumer := range reply.Segments[segment] {
			if consumer.ServerName == server.Instance {
				return consumer.ConsumerState == "NOT_CONSUMING"
			}
		}
		state := got(table.ExternalView(t.Context()))(t)[segment][server.Instance]
		silent := state == "CONSUMING" && buildHasFailed(server, table) && segment == newestSegment(t, table, 0)
		return state == "ERROR" || state == "OFFLINE" || silent
	}
	for _, server := range cluster.Servers {
		if stalled(server) {
			must(t, table.Reset(t.Context(), segment, server))
			eventually(t, func() error { return same("still stalled", stalled(server), false) })
		}
	}
}

// afterOneCommit leaves keys that have rows both in a finished segment and in the consuming one.
func afterOneCommit(t testing.TB, table *stack.Table) {
	must(t, table.Produce(t.Context(), 0, table.FlushRows*3/2))
	awaitSequence(t, table, 1)
}

func takeOneOfflineMidSegment(t testing.TB, table *stack.Table) {
	afterOneCommit(t, table)
	takeOneOffline(t, table)
}

func testNoSegmentsAdvice(t *testing.T, g *stack.Guard) {
	table, _ := fault{name: "no_segments", table: stack.TableSpec{Partitions: 1}, quiet: true}.start(t, g, "advice_")
	must(t, table.DeleteSegments(t.Context(), 0, 0))
	must(t, table.Produce(t.Context(), 0, 50))
	awaitAlertAdvice(t, g, "PinotNoConsumingSegments", table, "resume the table")
	resumeTable(t, table)
	endsWell(t, g, table)
}

// The notes are those of another installation, which has died.
func testOverdueAdvice(t *testing.T, g *stack.Guard) {
	const note = "pinot-guard installation=gone token=t deadline=2020-01-01T00:00:00Z"
	table, stop := fault{name: "overdue"}.start(t, g, "advice_")
	must(t, table.Post(t.Context(), "pauseConsumption?comment="+url.QueryEscape(note)))
	awaitAlertAdvice(t, g, "PinotGuardPauseOverdue", table, "/resumeConsumption")
	must(t, table.AwaitState(t.Context(), 0, "CONSUMING", 0))
	must(t, table.AwaitState(t.Context(), 1, "CONSUMING", 0))
	resumeTable(t, table)
	must(t, table.AwaitConsuming(t.Context()))

	const first = `"streamType":"kafka"`
	const autoReset = `"pinot.guard.skip":"` + note + `","realtime.segment.offsetAutoReset.enable":"true","realtime.segment.offsetAutoReset.offsetThreshold":"1",`
	without := got(table.Config(t.Context()))(t)
	must(t, table.EditConfig(t.Context(), first, autoReset+first))
	takeAllOffline(t, table)
	awaitAlertAdvice(t, g, "PinotGuardSkipOverdue", table, "remove pinot.guard.skip")
	awaitAdvice(t, g, table, "stream settings would make Pinot jump")
	must(t, table.EditConfig(t.Context(), got(table.Config(t.Context()))(t), without))
	awaitAdvice(t, g, table, "Run Pinot's validation")
	validate(t, table)
	stop()
	endsWell(t, g, table)
}
