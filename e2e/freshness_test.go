//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
)

const (
	optedIn = `remediation: {max_concurrent: 50, storm_tables: 50, tables: [{match: ".*_off"}, {match: ".*", freshness: true, backfill_rate: 3000}]}`
	// A partition reads 100 records a second, so this is over 11 minutes of them.
	spike = 70_000

	editConfig = "PUT /tables/"
)

// Before 1.5 there is no skip, and the refusal and the ledger are all there is to test.
func TestFreshness(t *testing.T) {
	g := startGuard(t, stack.GuardSpec{Tables: "fresh_.*", Live: true, Kafka: true, Config: optedIn, Overrides: `
      - record: pinot_guard:override
        labels: {table: fresh_alert, threshold: freshness_records}
        expr: vector(20000)`})
	cases := map[string]func(*testing.T){"ledger_without_backfill": testLedgerAlone}
	if cluster.AtLeast(1, 5) {
		cases["from_the_alert"] = func(t *testing.T) { testSkipFromAlert(t, g) }
	}
	if cluster.AtLeast(1, 5) && !testing.Short() {
		cases["two_skips_and_SIGKILL_during_the_copy"] = testTwoSkips
		cases["journal_restored_and_lost"] = testJournalRestoredAndLost
		cases["journal_of_a_second_remediator"] = testSecondRemediator
		cases["journal_lost_with_unmarked_copies"] = testUnmarkedCopies
		cases["SIGKILL_during_the_skip"] = testKillDuringSkip
		cases["on_demand_with_shipped_settings"] = testSkipOnDemand
		cases["transactional_and_compacted_source"] = func(t *testing.T) { testOddSource(t, g) }
		cases["retention_comes_first"] = testLoss
		cases["a_resume_skips_unless_the_first_stream_is_smallest"] = func(t *testing.T) { testResumeSkips(t, g) }
	}
	t.Run("refusal", func(t *testing.T) { testRefusals(t, g) })
	t.Run("table", func(t *testing.T) {
		for name, run := range cases {
			t.Run(name, func(t *testing.T) { t.Parallel(); run(t) })
		}
	})
	if cluster.AtLeast(1, 5) {
		t.Run("dashboards", func(t *testing.T) { testDashboards(t, g, "Backfill") })
	}
}

// freshness runs a command of that name, whose output must hold the texts.
func freshness(t *testing.T, g *stack.Guard, args string, wants ...string) string {
	t.Helper()
	cmd := g.Command(t.Context(), "pinot-remediator", append([]string{"freshness"}, strings.Fields(args)...)...)
	out, _ := cmd.CombinedOutput()
	text := fmt.Sprintf("%sexit %d", out, cmd.ProcessState.ExitCode())
	if missing := clitest.Missing(text, wants...); missing != nil {
		t.Fatalf("freshness %s\nwant %q in\n%s", args, missing, text)
	}
	return text
}

func setUp(t *testing.T, g *stack.Guard, spec stack.TableSpec) *stack.Table {
	t.Helper()
	table := newTable(t, spec)
	must(t, table.Produce(t.Context(), 0, 10))
	freshness(t, g, "setup --yes "+table.Name, "Kafka needs the topic "+table.Name+"-backfill", "isBackfillTopic", "is set up", "exit 0")
	return table
}

func ownGuard(t *testing.T, table string) *stack.Guard {
	return startGuard(t, stack.GuardSpec{Tables: table, Live: true, Kafka: true, Config: optedIn})
}

// fallBehind returns once partition 0 is far enough behind, in time too, for a skip.
func fallBehind(t *testing.T, g *stack.Guard, table *stack.Table, records int) {
	t.Helper()
	must(t, table.Produce(t.Context(), 0, records))
	must(t, g.AwaitSeries(t.Context(), `pinot_partition_lag_seconds{table=%q, partition="0"} > 10 and pinot_partition_lag_records > %d`, table.Name, records/2))
}

// awaitCurrent wants a record that came after the trigger to be served within 60 s of it. Those that come before the jump fall in the gap.
func awaitCurrent(t *testing.T, table *stack.Table, trigger time.Time) {
	t.Helper()
	must(t, table.Produce(t.Context(), 0, 1))
	query := fmt.Sprintf(`SELECT COUNT(*) FROM %s WHERE "key" < %d AND id >= %d`, table.Name, stack.Keys, table.Produced())
	must(t, stack.Await(t.Context(), time.Until(trigger.Add(time.Minute)), func() error {
		must(t, table.Produce(t.Context(), 0, 1))
		if rows := got(cluster.Query(t.Context(), query))(t); rows[0][0] == 0 {
			return fmt.Errorf("partition 0 serves no record that came after the trigger")
		}
		return nil
	}))
	t.Logf("New records were served %s after the trigger.", time.Since(trigger).Round(100*time.Millisecond))
}

func awaitGaps(t *testing.T, g *stack.Guard, table *stack.Table, states ...string) (gaps []stack.Gap) {
	t.Helper()
	eventually(t, func() (err error) {
		gaps, err = g.Gaps(t.Context(), table.Name)
		var have []string
		for _, gap := range gaps {
			have = append(have, gap.State)
		}
		if err == nil && fmt.Sprint(have) != fmt.Sprint(states) {
			err = fmt.Errorf("want gaps that are %v, have %+v", states, gaps)
		}
		return err
	})
	return gaps
}

func sameConfig(t *testing.T, table *stack.Table, before string) {
	t.Helper()
	if now := got(table.Config(t.Context()))(t); now != before {
		t.Errorf("the table's config was\n%s\nand is\n%s", before, now)
	}
}

func testSkipFromAlert(t *testing.T, g *stack.Guard) {
	spec := stack.TableSpec{Name: "fresh_alert", Stream: map[string]string{"client.rack": "${RACK:none}"}}
	maps.Copy(spec.Stream, slowConsumer)
	table := setUp(t, g, spec)
	config, bystander := got(table.Config(t.Context()))(t), newestSegment(t, table, 1)
	if strings.Count(config, "${RACK:none}") != 2 {
		t.Errorf("setup did not keep the placeholder in both streams: %s", config)
	}
	stop := feed(t, table, 5)
	began := time.Now()
	must(t, table.Produce(t.Context(), 0, spike))
	got(g.AwaitAlert(t.Context(), "PinotFreshnessBreached", table.Name))(t)
	trigger := time.Now()
	// The pace is that of the whole spike. Over a few scrapes, one late poll would change it by a quarter.
	const farBehind = `pinot_partition_lag_records{table="fresh_alert"} > 600 * pinot_partition_current_offset / %f`
	if behind := got(g.Series(t.Context(), fmt.Sprintf(farBehind, trigger.Sub(began).Seconds())))(t); len(behind) != 1 {
		t.Errorf("want one partition that is 10 minutes of consumption behind, have %v", behind)
	}
	awaitCurrent(t, table, trigger)

	incident := got(g.AwaitOutcome(t.Context(), stack.Patience, table.Name, "healed", ""))(t)
	must(t, g.AwaitSeries(t.Context(), `pinot_remediator_backfill_left_seconds{table=%q}`, table.Name))
	awaitGaps(t, g, table, "closed")
	stop()
	must(t, table.AwaitExactlyOnce(t.Context()))
	sent(t, g, table, validation, forceCommit) // the validation is that of the setup
	if edits := g.Tap.Changes(editConfig + table.Name); len(edits) != 3 {
		t.Errorf("want the config written for setup, on and off; have %q", edits)
	}
	sameConfig(t, table, config)
	if now := newestSegment(t, table, 1); now != bystander {
		t.Errorf("the partition that was current went from %s to %s", bystander, now)
	}
	freshness(t, g, "gaps "+table.Name, "closed", "100%", "exit 0")
	awaitSlack(t, g, table.Name+" is current again")
	awaitSlack(t, g, table.Name+" has its skipped records back")
	page := got(stack.Call(t.Context(), http.MethodGet, fmt.Sprint(g.RemediatorURL, "/incidents/", incident.ID), "", "Authorization", "Bearer "+stack.Key))(t)
	wantText(t, string(page), "Backfilled 100%", "offsetAutoReset.enable", "records behind", "!${RACK")
	neverFired(t, g, "PinotStalledCommit|PinotPartitionDown|PinotIngestionUnknown|PinotRepairFailed|PinotGapNotClosing|PinotGuardSkipOverdue", table.Name)
	if lag := got(g.Series(t.Context(), `max_over_time(pinot_partition_lag_records{partition="10000"}[1h])`))(t); len(lag) > 0 {
		t.Errorf("the backfill stream counts as lag: %v", lag)
	}
}

// The table has its stream in tableIndexConfig, as older ones do.
func testSkipOnDemand(t *testing.T) {
	g := startGuard(t, stack.GuardSpec{Tables: "on_demand", Live: true, Kafka: true, Shipped: true, Config: optedIn})
	table := setUp(t, g, stack.TableSpec{Name: "on_demand", Stream: slowConsumer, OldLayout: true})
	must(t, table.Produce(t.Context(), 0, spike))
	trigger, command := time.Now(), g.Command(t.Context(), "pinot-remediator", "freshness", "skip", "--yes", table.Name)
	var out strings.Builder
	command.Stdout, command.Stderr = &out, &out
	must(t, command.Start())
	awaitCurrent(t, table, trigger)
	if err := command.Wait(); err != nil || clitest.Missing(out.String(), "records behind", "Healed by skip for partition 0") != nil {
		t.Errorf("freshness skip: %v\n%s", err, &out)
	}
	t.Log(&out, freshness(t, g, "gaps", "open", "exit 0"))
	awaitGaps(t, g, table, "closed")
	must(t, table.AwaitExactlyOnce(t.Context()))
}

func testTwoSkips(t *testing.T) {
	g := startGuard(t, stack.GuardSpec{Tables: "twice", Live: true, Kafka: true, Config: strings.Replace(optedIn, "3000", "1000", 1)})
	table := setUp(t, g, stack.TableSpec{Name: "twice", Stream: slowConsumer})
	stop := feed(t, table, 5)
	fallBehind(t, g, table, spike)
	freshness(t, g, "skip --yes twice", "Healed by skip for partition 0", "exit 0")
	must(t, table.Produce(t.Context(), 1, 20_000))
	fallBehind(t, g, table, 20_000)
	freshness(t, g, "skip --yes twice", "Healed by skip for partitions 0, 1", "exit 0")
	awaitGaps(t, g, table, "open", "open", "open")

	for range 2 {
		killInTransaction(t, g, table)
		must(t, g.Remediator.Start())
		must(t, g.AwaitReady(t.Context()))
	}
	awaitGaps(t, g, table, "closed", "closed", "closed")
	stop()
	must(t, table.AwaitExactlyOnce(t.Context()))
	neverFired(t, g, "PinotStalledCommit|PinotPartitionDown", table.Name)
}

// killInTransaction stops the remediator again and again, until it has caught it with records written and not committed.
func killInTransaction(t *testing.T, g *stack.Guard, table *stack.Table) {
	open := func() bool { return got(cluster.TransactionOpen(t.Context(), table.Name+"-backfill"))(t) }
	eventually(t, func() error { // the last one's has been rolled back
		if open() {
			return fmt.Errorf("a transaction is still open")
		}
		return nil
	})
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if !open() {
			continue
		}
		g.Remediator.Signal(syscall.SIGSTOP)
		if time.Sleep(300 * time.Millisecond); open() {
			g.Remediator.Stop(syscall.SIGKILL)
			return
		}
		g.Remediator.Signal(syscall.SIGCONT)
	}
	t.Fatal("the copy was never caught in a transaction")
}

func testKillDuringSkip(t *testing.T) {
	g := ownGuard(t, "killed")
	table := setUp(t, g, stack.TableSpec{Name: "killed", Stream: slowConsumer})
	config := got(table.Config(t.Context()))(t)
	stop := feed(t, table, 5)
	fallBehind(t, g, table, spike)
	first := newestSegment(t, table, 0)
	for _, crash := range []struct{ after, outcome string }{{editConfig, "failed"}, {forceCommit, "healed"}} {
		g.Tap.AfterChange(func(call string) {
			if strings.Contains(call, crash.after) {
				g.Remediator.Stop(syscall.SIGKILL)
			}
		})
		freshness(t, g, "skip --yes killed", "exit 1")
		g.Tap.AfterChange(nil)
		if now := got(table.Config(t.Context()))(t); !strings.Contains(now, `"realtime.segment.offsetAutoReset.enable":"true"`) {
			t.Fatalf("the kill did not catch auto reset on: %s", now)
		}
		eventually(t, func() error { // a restart that beat the commit would leave nothing to prove
			if crash.after == forceCommit && newestSegment(t, table, 0) == first {
				return fmt.Errorf("%s has not been committed", first)
			}
			return nil
		})
		must(t, g.Remediator.Start())
		got(g.AwaitOutcome(t.Context(), time.Minute, table.Name, crash.outcome, ""))(t)
		sameConfig(t, table, config)
	}
	awaitGaps(t, g, table, "closed")
	stop()
	must(t, table.AwaitExactlyOnce(t.Context()))
}
