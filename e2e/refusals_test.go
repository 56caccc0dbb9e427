//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

func testRefusals(t *testing.T, g *stack.Guard) {
	type refusal struct {
		spec  stack.TableSpec
		since [2]int
		setUp bool
		then  func(*testing.T, *stack.Table)
	}
	current := [2]int{1, 5}
	cases := map[string]refusal{"upsert_table": {spec: stack.TableSpec{Upsert: "FULL"}}}
	if !cluster.AtLeast(1, 5) {
		cases["release_too_old"] = refusal{}
	}
	if !testing.Short() {
		cases["dedup_table"] = refusal{spec: stack.TableSpec{Dedup: true}}
		cases["partitioned_table"] = refusal{spec: stack.TableSpec{Partitioned: true}}
		cases["pauseless_table"] = refusal{spec: stack.TableSpec{Pauseless: true}, since: [2]int{1, 4}}
		cases["no_kafka_access"] = refusal{since: current}
		cases["freshness_off"] = refusal{}
		cases["retention_too_short"] = refusal{spec: stack.TableSpec{Topic: map[string]*string{"retention.ms": new("600000")}}, since: current, setUp: true}
		cases["backfill_not_ready"] = refusal{since: current, setUp: true, then: func(t *testing.T, table *stack.Table) {
			must(t, table.EditConfig(t.Context(), "read_committed", "read_uncommitted"))
		}}
		cases["auto_reset_set"] = refusal{spec: stack.TableSpec{Stream: map[string]string{"realtime.segment.offsetAutoReset.enable": "false"}}, since: current, setUp: true}
	}
	for name, c := range cases {
		if !cluster.AtLeast(c.since[0], c.since[1]) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, spec := g, c.spec
			if spec.Name, spec.Partitions = "fresh_"+name, 1; name == "no_kafka_access" {
				spec.Name = name
				g = startGuard(t, stack.GuardSpec{Tables: name, Live: true, Config: optedIn})
			}
			if spec.Stream == nil {
				spec.Stream = slowConsumer
			}
			var table *stack.Table
			if c.setUp {
				table = setUp(t, g, spec)
			} else if table = newTable(t, spec); name != "freshness_off" {
				freshness(t, g, "setup --yes "+table.Name, "Refused ("+name+")", "exit 2")
			}
			if c.then != nil {
				c.then(t, table)
			}
			if must(t, table.Produce(t.Context(), 0, 10)); name == "retention_too_short" {
				fallBehind(t, g, table, spike)
			}
			isLeftAlone(t, g, table, name)
		})
	}
}

// isLeftAlone asks for a skip as a person and as the alert.
func isLeftAlone(t *testing.T, g *stack.Guard, table *stack.Table, refusal string) {
	config, ideal, calls := got(table.Config(t.Context()))(t), got(table.IdealState(t.Context()))(t), g.Tap.Changes(table.Name)
	freshness(t, g, "skip --yes "+table.Name, "Refused ("+refusal+")", "exit 2")
	got(stack.Call(t.Context(), http.MethodPost, g.RemediatorURL+"/webhook",
		fmt.Sprintf(`{"alerts": [{"labels": {"alertname": "PinotFreshnessBreached", "table": %q}}]}`, table.Name), "Authorization", "Bearer "+stack.Key))(t)
	got(g.AwaitOutcome(t.Context(), stack.Patience, table.Name, "refused", refusal))(t)
	sameConfig(t, table, config)
	if diff := cmp.Diff(ideal, got(table.IdealState(t.Context()))(t)); diff != "" {
		t.Errorf("the ideal state changed: %s", diff)
	}
	if now := g.Tap.Changes(table.Name); len(now) != len(calls) {
		t.Errorf("changing calls: %s", strings.Join(now[len(calls):], ", "))
	}
}
