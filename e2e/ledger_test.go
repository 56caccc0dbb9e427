//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// jumpOver has a person pause the table, and resume it from the end of what produce has added.
func jumpOver(t *testing.T, table *stack.Table, produce func()) {
	must(t, table.AwaitExactlyOnce(t.Context()))
	must(t, table.PauseAndDrain(t.Context()))
	produce()
	must(t, table.Post(t.Context(), "resumeConsumption?consumeFrom=largest"))
	must(t, table.AwaitState(t.Context(), 0, "CONSUMING", table.Replicas))
}

// Pinot's own repair starts an OFFLINE partition at the oldest record that is left.
func testLedgerAlone(t *testing.T) {
	table := newTable(t, stack.TableSpec{Name: "ledger_off", Partitions: 1})
	g := startGuard(t, stack.GuardSpec{Tables: table.Name, Config: optedIn})
	must(t, table.Produce(t.Context(), 0, 500))
	freshness(t, g, "gaps "+table.Name, "No gaps.", "exit 0")
	must(t, table.TakeOffline(t.Context(), 0, cluster.Servers...))
	must(t, table.DeleteRecords(t.Context(), 0, 300))
	must(t, table.RunValidation(t.Context()))
	if gap := awaitGaps(t, g, table, "reported")[0]; gap.From != 0 || gap.To != 300 {
		t.Errorf("want a gap from 0 to 300, have %+v", gap)
	}
	freshness(t, g, "gaps "+table.Name+"_REALTIME", "0-299", "Not being backfilled", "exit 0")
	refusal := "freshness_off"
	if !cluster.AtLeast(1, 5) { // to opt the table in would lead nowhere
		refusal = "release_too_old"
	}
	freshness(t, g, "backfill --yes "+table.Name+" 1", refusal, "exit 1")
	awaitSlack(t, g, "nothing backfills", "offsets 0 to 299")
	must(t, g.AwaitSeries(t.Context(), `pinot_remediator_gap_missing_offsets{table=%q, state="reported"} == 300`, table.Name))
	sent(t, g, table)
}

func testOddSource(t *testing.T, g *stack.Guard) {
	ctx := t.Context()
	table := newTable(t, stack.TableSpec{
		Name: "fresh_odd", Partitions: 1, Stream: map[string]string{"stream.kafka.isolation.level": "read_committed"},
		Topic: map[string]*string{"cleanup.policy": new("compact"), "segment.ms": new("100"), "min.cleanable.dirty.ratio": new("0")},
	})
	freshness(t, g, "setup --print-patch "+table.Name, `{"op":"copy"`, "cleanup.policy=delete", "exit 0")
	sent(t, g, table)
	freshness(t, g, "setup --yes "+table.Name, "is set up", "exit 0")
	freshness(t, g, "gaps "+table.Name, "No gaps.")

	id, started := 0, time.Now().Truncate(time.Millisecond)
	send := func(firstKey int, end kgo.TransactionEndTry) {
		var records []*kgo.Record
		for key := firstKey; key < firstKey+100; key++ {
			id++
			records = append(records, &kgo.Record{
				Topic: table.Name, Key: fmt.Append(nil, key), Timestamp: started.Add(time.Duration(id-3600) * time.Second),
				Value:   fmt.Appendf(nil, `{"id": %d, "key": %d, "amount": 1, "timestamp": %d}`, id, key, started.UnixMilli()),
				Headers: []kgo.RecordHeader{{Key: "trace", Value: fmt.Append(nil, id)}, {Key: "trace"}},
			})
		}
		must(t, cluster.Transact(ctx, records, end))
	}
	var source []stack.Record
	must(t, table.PauseAndDrain(ctx))
	for _, firstKey := range []int{0, 50, 1000, 200, 2000, 300} { // the second replaces half of the first
		send(firstKey, firstKey < 1000)
	}
	eventually(t, func() error {
		if source = got(cluster.Records(ctx, table.Name))(t); len(source) != 350 {
			return fmt.Errorf("compaction has left %d records, not 350", len(source))
		}
		return nil
	})
	must(t, table.Post(ctx, "resumeConsumption?consumeFrom=largest"))

	awaitGaps(t, g, table, "closed")
	copies := got(cluster.Records(ctx, table.Name+"-backfill"))(t)
	for i, c := range copies {
		last := len(c.Headers) - 1
		if origin := c.Headers[last]; origin.Key != "pinot-guard.origin" || !strings.HasPrefix(string(origin.Value), table.Name+":") {
			t.Fatalf("copy %d does not end in its origin: %q", i, c.Headers)
		}
		copies[i].Headers = c.Headers[:last]
	}
	if diff := cmp.Diff(source, copies); diff != "" {
		t.Errorf("the copy differs from the source: %s", diff)
	}
	rows := got(cluster.Query(ctx, `SELECT COUNT(*), DISTINCTCOUNT("key"), MAX("key") FROM `+table.Name))(t)
	if !slices.Equal(rows[0], []float64{350, 350, 399}) {
		t.Errorf("want each of the 350 committed keys once, have rows, keys and greatest key %v", rows[0])
	}
}

func testLoss(t *testing.T) {
	g := ownGuard(t, "losing")
	table := setUp(t, g, stack.TableSpec{Name: "losing", Partitions: 1})
	freshness(t, g, "gaps losing", "No gaps.")
	got(g.Command(t.Context(), "pinot-remediator", "hold").Output())(t)
	jumpOver(t, table, func() { must(t, table.Produce(t.Context(), 0, 990)) })
	awaitGaps(t, g, table, "open")
	got(g.AwaitAlert(t.Context(), "PinotGapNotClosing", table.Name))(t)
	freshness(t, g, "gaps losing", "10-999", "0%", "on hold")

	must(t, table.DeleteRecords(t.Context(), 0, 400))
	got(g.Command(t.Context(), "pinot-remediator", "release").Output())(t)
	awaitGaps(t, g, table, "lost")
	freshness(t, g, "gaps losing", "Lost: offsets 10 to 399.")
	awaitSlack(t, g, "has lost records", "Lost: offsets 10 to 399.")
	rows := got(cluster.Query(t.Context(), "SELECT COUNT(*), DISTINCTCOUNT(id), MIN(id) FROM losing WHERE id > 10"))(t)
	if !slices.Equal(rows[0], []float64{600, 600, 401}) {
		t.Errorf("want records 401 to 1000 once each, have rows, ids and least id %v", rows[0])
	}
}

// This is why setup sets smallest, and why skips and cures are refused without it.
func testResumeSkips(t *testing.T, g *stack.Guard) {
	table := setUp(t, g, stack.TableSpec{Name: "fresh_resume", Partitions: 1})
	freshness(t, g, "gaps "+table.Name, "No gaps.")
	pauseAndResume := func() {
		must(t, table.AwaitExactlyOnce(t.Context()))
		must(t, table.PauseAndDrain(t.Context()))
		must(t, table.AwaitState(t.Context(), 10000, "CONSUMING", 0))
		must(t, table.Produce(t.Context(), 0, 100))
		must(t, table.Post(t.Context(), "resumeConsumption"))
		must(t, table.AwaitState(t.Context(), 0, "CONSUMING", table.Replicas))
	}
	pauseAndResume()
	freshness(t, g, "gaps "+table.Name, "No gaps.")

	must(t, table.EditConfig(t.Context(), `"smallest"`, `"largest"`))
	pauseAndResume()
	if gap := awaitGaps(t, g, table, "open")[0]; gap.From != 110 || gap.To != 210 {
		t.Errorf("want a gap from 110 to 210, have %+v", gap)
	}
	must(t, table.EditConfig(t.Context(), `"largest"`, `"smallest"`))
	awaitGaps(t, g, table, "closed")
	must(t, table.AwaitExactlyOnce(t.Context()))
}

func slowCopier(t *testing.T, table string) *stack.Guard {
	return startGuard(t, stack.GuardSpec{Tables: table, Live: true, Kafka: true, Config: strings.Replace(optedIn, "3000", "200", 1)})
}

// replaceJournal kills the remediator, and starts it on a snapshot of its journal. With nil, the journal is lost.
func replaceJournal(t *testing.T, g *stack.Guard, snapshot []byte) {
	g.Remediator.Stop(syscall.SIGKILL)
	must(t, os.Remove(g.JournalPath()))
	if snapshot != nil {
		must(t, os.WriteFile(g.JournalPath(), snapshot, 0o600))
	}
	must(t, g.Remediator.Start())
	must(t, g.AwaitReady(t.Context()))
}

func snapshotJournal(t *testing.T, g *stack.Guard) []byte {
	g.Remediator.Stop(syscall.SIGTERM)
	snapshot := got(os.ReadFile(g.JournalPath()))(t)
	must(t, g.Remediator.Start())
	must(t, g.AwaitReady(t.Context()))
	return snapshot
}

// awaitMidCopy returns once Pinot has more than a number of rows, and wants it to lack some still.
func awaitMidCopy(t *testing.T, table *stack.Table, beyond float64) (rows float64) {
	t.Helper()
	eventually(t, func() error {
		rows = got(cluster.Query(t.Context(), "SELECT COUNT(*) FROM "+table.Name))(t)[0][0]
		if rows <= beyond {
			return fmt.Errorf("the table has %v rows, and not yet over %v", rows, beyond)
		}
		return nil
	})
	if rows >= float64(table.Produced()) {
		t.Fatal("the copy ended before it could be interrupted")
	}
	return rows
}

func testJournalRestoredAndLost(t *testing.T) {
	g := slowCopier(t, "forgetful")
	table := setUp(t, g, stack.TableSpec{Name: "forgetful", Partitions: 1})
	freshness(t, g, "gaps forgetful", "No gaps.")
	beforeGap := snapshotJournal(t, g)
	jumpOver(t, table, func() { must(t, table.Produce(t.Context(), 0, 8000)) })
	awaitGaps(t, g, table, "open")
	takeUpAgain := func() {
		awaitGaps(t, g, table, "reported")
		freshness(t, g, "backfill --yes forgetful 1", "is now open", "exit 0")
	}

	rows := awaitMidCopy(t, table, 1000)
	replaceJournal(t, g, beforeGap)
	awaitGaps(t, g, table, "open")
	awaitMidCopy(t, table, rows+2000)
	replaceJournal(t, g, nil)
	takeUpAgain()
	awaitGaps(t, g, table, "closed")
	must(t, table.AwaitExactlyOnce(t.Context()))

	replaceJournal(t, g, beforeGap)
	awaitGaps(t, g, table, "closed")
	replaceJournal(t, g, nil)
	takeUpAgain()
	awaitGaps(t, g, table, "closed")
	if copies := got(cluster.Records(t.Context(), "forgetful-backfill"))(t); len(copies) != 8000 {
		t.Errorf("want 8000 copies, have %d", len(copies))
	}
	must(t, table.AwaitExactlyOnce(t.Context()))
}

func testSecondRemediator(t *testing.T) {
	first := slowCopier(t, "shared")
	second := slowCopier(t, "shared")
	table := setUp(t, first, stack.TableSpec{Name: "shared", Partitions: 1})
	freshness(t, first, "gaps shared", "No gaps.")
	freshness(t, second, "gaps shared", "No gaps.")
	jumpOver(t, table, func() { must(t, table.Produce(t.Context(), 0, 8000)) })
	for _, state := range []string{"open", "closed"} {
		awaitGaps(t, first, table, state)
		awaitGaps(t, second, table, state)
	}
	must(t, table.AwaitExactlyOnce(t.Context()))
}

// The first release's copies do not say where they came from, so without its journal a person has to.
func testUnmarkedCopies(t *testing.T) {
	ctx := t.Context()
	g := ownGuard(t, "unmarked")
	table := setUp(t, g, stack.TableSpec{Name: "unmarked", Partitions: 1})
	g.Remediator.Stop(syscall.SIGKILL)
	jumpOver(t, table, func() { must(t, table.Produce(ctx, 0, 990)) })
	var copies []*kgo.Record
	for _, r := range got(cluster.Records(ctx, "unmarked"))(t)[10:400] {
		copies = append(copies, &kgo.Record{Topic: "unmarked-backfill", Key: []byte(r.Key), Value: []byte(r.Value), Timestamp: r.Time})
	}
	must(t, cluster.Transact(ctx, copies, kgo.TryCommit))
	replaceJournal(t, g, nil)

	awaitGaps(t, g, table, "reported")
	freshness(t, g, "backfill --yes unmarked 1", "exit 0")
	awaitSlack(t, g, "do not say where they came from", "--from=OFFSET")
	freshness(t, g, "backfill --yes unmarked 1", "Another copy could repeat records", "exit 1")
	freshness(t, g, "backfill --yes unmarked 1 --from=400", "is now open", "exit 0")
	awaitGaps(t, g, table, "closed")
	must(t, table.AwaitExactlyOnce(ctx))
}
