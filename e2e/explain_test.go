//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const (
	rollout = `remediation:
  max_concurrent: 50
  storm_tables: 50
  pause_without_comment: true
  tables:
    - {match: 'Explain_*_waits, paymnts', dry_run: true}`
	idleOverride = `
      - {record: "pinot_guard:override", labels: {table: orders, threshold: lag_seconds}, expr: vector(1)}`
)

type forecast struct {
	Cause    string
	LivePeer bool `json:"live_peer"`
	Remedies []string
	Refusal  string
	Detail   string
}

func remediatorSays(t *testing.T, g *stack.Guard, args ...string) string {
	t.Helper()
	return string(got(g.Command(t.Context(), "pinot-remediator", args...).Output())(t))
}

// foreseen returns what explain says of one fault. Partition 0 gets the faults.
func foreseen(t *testing.T, g *stack.Guard, table *stack.Table, cause string, livePeer bool) forecast {
	t.Helper()
	var explanation struct {
		Partition int
		Faults    []forecast
	}
	began := time.Now()
	must(t, json.Unmarshal([]byte(remediatorSays(t, g, "explain", table.Name, "--output=json")), &explanation))
	t.Logf("explain took %s", time.Since(began))
	sent(t, g, table)
	i := slices.IndexFunc(explanation.Faults, func(f forecast) bool { return f.Cause == cause && f.LivePeer == livePeer })
	if i < 0 || explanation.Partition != 0 {
		t.Fatalf("%+v", explanation)
	}
	return explanation.Faults[i]
}

// comesTrue waits for the outcome that was foreseen.
func (f forecast) comesTrue(t *testing.T, g *stack.Guard, table *stack.Table) {
	t.Helper()
	if f.Refusal != "" {
		outcome(t, g, table, "refused", f.Refusal)
		sent(t, g, table)
		return
	}
	outcome(t, g, table, "healed", "")
	calls := map[string]string{"reset": reset, "stand-down": standDown, "force-commit": forceCommit, "validate": validation}
	var want []string
	for _, remedy := range f.Remedies {
		want = append(want, calls[remedy])
	}
	sent(t, g, table, want...)
}

// TestExplain asks what would happen, and then causes the fault.
func TestExplain(t *testing.T) {
	guards := map[string]*stack.Guard{
		"kafka": startGuard(t, stack.GuardSpec{Tables: "explain_kafka_*", Live: true, Kafka: true, Config: rollout, Overrides: idleOverride}),
		"pinot": startGuard(t, stack.GuardSpec{Tables: "explain_pinot_*", Live: true, Config: noBrakes}),
	}
	only := stack.TableSpec{Partitions: 4, Replicas: 1}
	hang := func(t *testing.T, table *stack.Table) { hangFirstPartition(t, table) }
	offline := func(t *testing.T, table *stack.Table) {
		must(t, table.TakeOffline(t.Context(), 0, cluster.Servers...))
		feed(t, table, 10)
	}
	for _, c := range []struct {
		name     string
		table    stack.TableSpec
		cause    string
		livePeer bool
		inject   func(*testing.T, *stack.Table)
		want     string
	}{
		{"kafka_alone", only, "consumer_frozen", false, hang, "[reset]"},
		{"kafka_clock", stack.TableSpec{Partitions: 4, Replicas: 1, Filter: clockFilter}, "consumer_frozen", false, hang, `depend on "now"`},
		{"pinot_alone", only, "consumer_frozen", false, hang, "Without Kafka access"},
		{"pinot_peer", stack.TableSpec{Partitions: 1}, "consumer_frozen", true, hang, "[stand-down force-commit]"},
		{"pinot_offline", stack.TableSpec{Partitions: 1}, "all_replicas_offline", false, offline, "[validate]"},
		{"kafka_upsert", stack.TableSpec{Partitions: 1, Upsert: "PARTIAL"}, "all_replicas_offline", false, offline, "order_sensitive_upsert"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			access, _, _ := strings.Cut(c.name, "_")
			c.table.Name = "explain_" + c.name
			table := newTable(t, c.table)
			produced(t, table, 200)
			stop := feed(t, table, 10) // as it is during the fault
			f := foreseen(t, guards[access], table, c.cause, c.livePeer)
			stop()
			must(t, table.AwaitExactlyOnce(t.Context()))
			wantText(t, fmt.Sprint(f), c.want)
			c.inject(t, table)
			f.comesTrue(t, guards[access], table)
		})
	}
	t.Run("while it is fed", func(t *testing.T) {
		t.Parallel()
		table := newTable(t, stack.TableSpec{Name: "explain_kafka_busy", Partitions: 2, FlushRows: 1_000_000})
		produced(t, table, 200)
		feed(t, table, 500)
		for range 5 {
			wantText(t, fmt.Sprint(foreseen(t, guards["kafka"], table, "consumer_dead", true)), "[stand-down force-commit]")
			wantText(t, fmt.Sprint(foreseen(t, guards["kafka"], table, "consumer_dead", false)), "[reset stand-down force-commit]")
		}
		t.Log(remediatorSays(t, guards["kafka"], "explain", table.Name))
	})
	t.Run("in dry run", func(t *testing.T) {
		t.Parallel()
		g := guards["kafka"]
		table := newTable(t, stack.TableSpec{Name: "explain_kafka_waits", Partitions: 1})
		produced(t, table, 200)
		offline(t, table)
		outcome(t, g, table, "dry_run", "")
		awaitSlack(t, g, "PinotPartitionDown", table.Name, "dry run")
		sent(t, g, table)
	})
	t.Run("on hold", func(t *testing.T) {
		t.Parallel()
		g := guards["pinot"]
		table := newTable(t, stack.TableSpec{Name: "explain_pinot_held", Partitions: 1})
		produced(t, table, 200)
		remediatorSays(t, g, "hold", "Explain_Pinot_Held", "--owner=ann")
		offline(t, table)
		outcome(t, g, table, "refused", "on_hold")
		healWith(t, g, table.Name+" --despite-hold --by=ann", "y", "exit 0")
		wantText(t, remediatorSays(t, g, "history", table.Name, "--output=json"), "ann asked for a repair, despite their own hold")
	})
	t.Run("settings that do nothing", func(t *testing.T) {
		t.Parallel()
		g := guards["kafka"]
		awaitSlack(t, g, "PinotSettingIgnored", "paymnts in remediation.tables applies to no table")
		awaitSlack(t, g, "PinotSettingIgnored", "threshold=lag_seconds names no threshold that exists")
		eventually(t, func() error {
			out, _ := g.Command(t.Context(), "pinot-remediator", "status").Output() // it exits with 2 while a setting does nothing
			status := string(out)
			return same("both show in the status", strings.Contains(status, "threshold=lag_seconds") && strings.Contains(status, `"paymnts"`), true)
		})
	})
}
