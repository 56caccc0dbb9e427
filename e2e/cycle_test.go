//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

func cycleGuard(t *testing.T, tables string, live bool) *stack.Guard {
	return startGuard(t, stack.GuardSpec{Tables: tables, Live: live, Kafka: !givesOffsets(), Config: noBrakes, Args: []string{"--remedy=pause-resume"}})
}

func TestCycle(t *testing.T) {
	t.Run("live", func(t *testing.T) {
		t.Parallel()
		orders, idle := newTable(t, stack.TableSpec{Name: "cycle_live"}), newTable(t, stack.TableSpec{Name: "cycle_live_idle"})
		must(t, idle.Produce(t.Context(), 0, 5))
		g, stop := cycleGuard(t, "cycle_live.*", true), feed(t, orders, 20)
		awaitHealthy(t, g, orders)
		awaitHealthy(t, g, idle)

		must(t, orders.TakeOffline(t.Context(), 0, cluster.Servers...))
		got(g.AwaitAlert(t.Context(), "PinotStalledCommit", orders.Name, "all_replicas_offline"))(t)
		incident := got(g.AwaitOutcome(t.Context(), stack.Patience, orders.Name, "healed", ""))(t)
		if incident.Proof == "" || incident.RowsBefore == nil || incident.RowsAfter == nil || *incident.RowsAfter <= *incident.RowsBefore {
			t.Errorf("want a proof, and more rows than before: %+v", incident)
		}
		stop()
		must(t, orders.AwaitExactlyOnce(t.Context()))
		awaitSlack(t, g, "Table: cycle_live", "Threshold: 30 s", "Broker rows: ", "Remediation: live", "What to check: Find the exception")
		awaitSlack(t, g, "cycle_live is consuming again", "Broker rows: ", "/incidents/")
		awaitSlack(t, g, "[RESOLVED] PinotStalledCommit")

		sent(t, g, orders, "/pauseConsumption?comment=pinot-guard", "/resumeConsumption")
		if calls := g.Tap.Changes("consumeFrom"); len(calls) > 0 || got(orders.Paused(t.Context()))(t) {
			t.Errorf("the table is paused, or consumeFrom was sent: %v", calls)
		}
		sent(t, g, idle)
		neverFired(t, g, ".+", idle.Name)
		neverFired(t, g, "PinotPartitionDown", ".*")
		must(t, g.AwaitSeries(t.Context(), `pinot_remediator_last_heartbeat_timestamp_seconds > ignoring (job) process_start_time_seconds + 3`))
	})

	t.Run("dry run", func(t *testing.T) {
		t.Parallel()
		orders := newTable(t, stack.TableSpec{Name: "cycle_dry"})
		g := cycleGuard(t, orders.Name, false)
		feed(t, orders, 20)
		awaitHealthy(t, g, orders)
		must(t, orders.TakeOffline(t.Context(), 0, cluster.Servers...))
		before := fmt.Sprint(got(orders.IdealState(t.Context()))(t))

		calls := got(g.AwaitOutcome(t.Context(), stack.Patience, orders.Name, "dry_run", ""))(t).Calls
		if len(calls) != 2 || !strings.HasPrefix(calls[0], "POST /tables/cycle_dry/pauseConsumption?") || calls[1] != "POST /tables/cycle_dry/resumeConsumption" {
			t.Errorf("would have sent %q", calls)
		}
		awaitSlack(t, g, "PinotPartitionDown", "channel", "Remediation: dry run")
		sent(t, g, orders)
		if after := fmt.Sprint(got(orders.IdealState(t.Context()))(t)); after != before {
			t.Errorf("the ideal state changed from %s to %s", before, after)
		}
	})

	t.Run("a pause that cannot drain is refused", func(t *testing.T) {
		t.Parallel()
		orders := newTable(t, stack.TableSpec{Name: "cycle_stuck", Replicas: 1, FlushRows: 1000})
		g := cycleGuard(t, orders.Name, true)
		awaitHealthy(t, g, orders)
		killThread(t, orders)
		got(g.AwaitOutcome(t.Context(), stack.Patience, orders.Name, "refused", "cannot_drain"))(t)
		awaitSlack(t, g, "PinotPartitionDown", "refused (cannot_drain)")
		sent(t, g, orders)
	})

	t.Run("SIGKILL between pause and resume", func(t *testing.T) {
		t.Parallel()
		orders := newTable(t, stack.TableSpec{Name: "cycle_killed"})
		g, stop := cycleGuard(t, orders.Name, true), feed(t, orders, 20)
		awaitHealthy(t, g, orders)
		g.Tap.AfterChange(func(call string) {
			if strings.Contains(call, "pauseConsumption") {
				g.Remediator.Stop(syscall.SIGKILL)
			}
		})
		must(t, orders.TakeOffline(t.Context(), 0, cluster.Servers...))
		must(t, orders.AwaitState(t.Context(), 1, "ONLINE", 2))
		must(t, g.AwaitSeries(t.Context(), `pinot_table_paused{table=%q} == 1`, orders.Name))
		if cluster.AtLeast(1, 3) {
			must(t, g.AwaitSeries(t.Context(), `pinot_table_pause_deadline_timestamp_seconds > time()`))
		}

		must(t, g.Remediator.Start())
		got(g.AwaitOutcome(t.Context(), stack.Patience, orders.Name, "healed", ""))(t)
		stop()
		must(t, orders.AwaitExactlyOnce(t.Context()))
		sent(t, g, orders, "/pauseConsumption", "/resumeConsumption")
	})
}
