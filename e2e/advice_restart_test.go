//go:build e2e

package e2e

import (
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const restartThenValidate = "Restart the partition's servers now"

// testRestartAdvice has every fault whose advice is a restart, or that takes one to cause. They share one rolling restart.
func testRestartAdvice(t *testing.T, g *stack.Guard) {
	const onlyByHeal = "remediation: {max_concurrent: 50, storm_tables: 50, tables: [{match: restart_heal, remedies: [reset]}]}"
	live := startGuard(t, stack.GuardSpec{Tables: "restart_.*", Live: true, Kafka: true, Config: onlyByHeal})
	partialUpsert := func(name string) *stack.Table {
		table := newTable(t, stack.TableSpec{Name: name, Partitions: 1, FlushRows: 1000, Upsert: "PARTIAL"})
		afterOneCommit(t, table)
		must(t, table.AwaitExactlyOnce(t.Context()))
		return table
	}
	byHand := partialUpsert("advice_partial_offline")
	byHeal := partialUpsert("restart_heal")
	unattended := partialUpsert("restart_unattended")
	dead := newTable(t, stack.TableSpec{Name: "advice_partial_dead", Partitions: 1, Replicas: 1, FlushRows: 1000, Upsert: "PARTIAL"})
	afterOneCommit(t, dead)
	gated := partialUpsert("advice_partial_gated")
	dedup := newTable(t, stack.TableSpec{Name: "advice_dedup_offline", Partitions: 1, Dedup: true})
	produced(t, dedup, stack.Keys)
	inError := newTable(t, stack.TableSpec{Name: "advice_upsert_error_segment", Partitions: 1, FlushRows: 1000, Upsert: "FULL"})
	afterOneCommit(t, inError)

	killThread(t, dead)
	takeAllOffline(t, dedup)
	for _, table := range []*stack.Table{byHand, byHeal, unattended} {
		takeAllOffline(t, table)
		must(t, table.Produce(t.Context(), 0, 100))
	}
	for _, table := range []*stack.Table{byHand, dedup} {
		awaitAlertAdvice(t, g, "PinotStalledCommit", table, restartThenValidate)
	}
	awaitAdvice(t, g, byHand, restartThenValidate)
	awaitAdvice(t, g, dead, "Restart the server of each stalled replica")
	outcome(t, live, unattended, "refused", "order_sensitive_upsert")
	awaitSlack(t, live, "PinotPartitionDown", unattended.Name, restartThenValidate)

	restart(t, cluster.Servers[0], func() {})
	healWith(t, live, byHeal.Name, "y", "Refused (order_sensitive_upsert)", "Restart "+cluster.Servers[1].Instance+" now", "exit 2")
	sent(t, live, unattended)

	// The second server comes back without its copy of two finished segments, and cannot download them.
	var repairs []stack.Undo
	restart(t, cluster.Servers[1], func() {
		for _, table := range []*stack.Table{gated, inError} {
			must(t, table.RemoveLocalCopy(firstSegment(t, table), cluster.Servers[1]))
			repairs = append(repairs, undoLater(t, got(table.BreakDeepStore())(t)))
		}
	})
	for i, table := range []*stack.Table{gated, inError} {
		eventually(t, func() error {
			return same("state", got(table.ExternalView(t.Context()))(t)[firstSegment(t, table)][cluster.Servers[1].Instance], "ERROR")
		})
		must(t, repairs[i]())
	}

	for name, follow := range map[string]func(*testing.T){
		"partial_upsert_by_hand": func(t *testing.T) { validateAfterRestarts(t, g, byHand) },
		"dedup_by_hand":          func(t *testing.T) { validateAfterRestarts(t, g, dedup) },
		"dead_thread":            func(t *testing.T) { endsWell(t, g, dead) },
		"partial_upsert_by_heal": func(t *testing.T) {
			healWith(t, live, byHeal.Name, "y", "Healed by validate", "exit 0")
			endsWell(t, live, byHeal)
		},
		"partial_upsert_unattended": func(t *testing.T) {
			outcome(t, live, unattended, "healed", "")
			endsWell(t, live, unattended)
		},
		"held_back_by_an_error_segment": func(t *testing.T) {
			produceMore(t, gated)
			awaitAdvice(t, g, gated, "Reset that older segment")
			must(t, gated.Reset(t.Context(), firstSegment(t, gated), cluster.Servers[1]))
			endsWell(t, g, gated)
		},
		"offline_beside_an_error_segment": func(t *testing.T) {
			takeAllOffline(t, inError)
			awaitAdvice(t, g, inError, "First reset the replica of the finished segment")
			must(t, inError.Reset(t.Context(), firstSegment(t, inError), cluster.Servers[1]))
			awaitAdvice(t, g, inError, "Run Pinot's validation")
			validate(t, inError)
			endsWell(t, g, inError)
		},
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); follow(t) })
	}
}

func firstSegment(t *testing.T, table *stack.Table) string {
	return got(table.IdealState(t.Context()))(t).Segments(0)[0]
}

// Once the servers have been restarted, the alert's own advice moves on.
func validateAfterRestarts(t *testing.T, g *stack.Guard, table *stack.Table) {
	awaitAlertAdvice(t, g, "PinotStalledCommit", table, "Run Pinot's validation")
	validate(t, table)
	endsWell(t, g, table)
}
