//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/internal/account"
)

const (
	pinotAlone = ""
	byMetadata = "--kafka.enabled"
	deep       = "--kafka.enabled --deep"
)

// TestAudit compares the audit's counts with what each case has produced and removed, and holds the alerts to the same.
func TestAudit(t *testing.T) {
	const tables = "audit_.*"
	w := watchers{guard: startGuard(t, stack.GuardSpec{Tables: tables, Kafka: true})}
	if !testing.Short() {
		w.withoutKafka = startGuard(t, stack.GuardSpec{Tables: tables})
		w.shipped = startGuard(t, stack.GuardSpec{Tables: "audit_(hole|jump)", Kafka: true, Shipped: true})
	}
	committed := map[string]string{"stream.kafka.isolation.level": "read_committed"}
	jumps := [2]int{1, 2}
	cases := []struct {
		fault
		story func(audited)
	}{
		{fault{name: "hole", table: stack.TableSpec{FlushRows: 1000}, quick: true}, audited.hole},
		{fault{name: "gap", quick: true}, audited.gap},
		{fault{name: "unreadable", table: stack.TableSpec{FlushRows: 1000}, quick: true}, audited.unreadable},
		{fault{name: "undecodable"}, audited.undecodable},
		{fault{name: "jump", since: jumps}, audited.jump},
		{fault{name: "advice_on_jumps", since: jumps}, audited.adviceOnJumps},
		{fault{name: "diverged", since: jumps}, audited.diverged},
		{fault{name: "overlap"}, audited.overlap},
		{fault{name: "busy", table: stack.TableSpec{FlushRows: 200}}, audited.busy},
		{fault{name: "replica_behind"}, audited.replicaBehind},
		{fault{name: "filter", table: stack.TableSpec{KeepOneIn: 10, FlushRows: 100}, quick: true}, audited.filter},
		{fault{name: "dedup", table: stack.TableSpec{Dedup: true}}, audited.dedup},
		{fault{name: "upsert", table: stack.TableSpec{Upsert: "FULL", FlushRows: 1000}}, audited.upsert},
		{fault{name: "unnest", table: stack.TableSpec{Unnest: true}}, audited.unnest},
		{fault{name: "retention", table: stack.TableSpec{KeepDays: 1, FlushRows: 1000}}, audited.retention},
		{fault{name: "markers"}, audited.markers},
		{fault{name: "aborted", table: stack.TableSpec{Stream: committed}}, audited.aborted},
		{fault{name: "compacted", table: stack.TableSpec{Topic: compactsAtOnce}}, audited.compacted},
		{fault{name: "short_retention", table: stack.TableSpec{Topic: map[string]*string{"retention.ms": new("36000000")}}}, audited.shortRetention},
	}
	t.Run("table", func(t *testing.T) {
		for _, c := range cases {
			if c.runs() {
				t.Run(c.name, func(t *testing.T) {
					t.Parallel()
					c.table.Name = "audit_" + c.name
					c.table.Partitions = 1
					c.story(audited{t, w, newTable(t, c.table)})
				})
			}
		}
		if cluster.AtLeast(1, 5) && !testing.Short() {
			t.Run("backfill", withBackfill(stack.TableSpec{Name: "backfilled_skip", Stream: slowConsumer}, audited.backfill))
			t.Run("backfilled_jump", withBackfill(stack.TableSpec{Name: "backfilled_jump"}, audited.backfilledJump))
			t.Run("backfilled_hole", withBackfill(stack.TableSpec{Name: "backfilled_hole"}, audited.backfilledHole))
		}
	})
	if cluster.AtLeast(1, 2) && !testing.Short() {
		t.Run("dashboards", func(t *testing.T) { testDashboards(t, w.guard, "Records") })
	}
}

func withBackfill(spec stack.TableSpec, story func(audited)) func(*testing.T) {
	return func(t *testing.T) {
		t.Parallel()
		spec.Partitions = 1
		g := ownGuard(t, spec.Name)
		story(audited{t, watchers{guard: g}, setUp(t, g, spec)})
	}
}

type audited struct {
	*testing.T
	watchers
	table *stack.Table
}

func (a audited) run(command, flags string) (out []byte, code int) {
	args := []string{command, a.table.Name, "--pinot.controller-url=" + cluster.ControllerURL}
	cmd := a.guard.Command(a.Context(), "pinot-exporter", append(args, strings.Fields(flags)...)...)
	out, _ = cmd.Output() // the exit code is returned
	return out, cmd.ProcessState.ExitCode()
}

// is waits for an audit with that exit code, and with those counts and kinds of finding in partition 0.
func (a audited) is(flags string, code int, want account.Classes, findings ...account.Kind) {
	a.Helper()
	must(a, stack.Await(a.Context(), time.Minute, func() error {
		out, have := a.run("audit", flags+" --output=json")
		var report struct {
			Partitions []struct {
				Offsets  account.Classes
				Findings []account.Finding
			}
		}
		if err := json.Unmarshal(out, &report); err != nil || len(report.Partitions) == 0 {
			return fmt.Errorf("audit %s: %s", flags, out)
		}
		var kinds []account.Kind
		for _, f := range report.Partitions[0].Findings {
			kinds = append(kinds, f.Kind)
		}
		if have != code || report.Partitions[0].Offsets != want || fmt.Sprint(kinds) != fmt.Sprint(findings) {
			return fmt.Errorf("audit %s: want exit code %d, %+v and %v; have %d and %s", flags, code, want, findings, have, out)
		}
		return nil
	}))
	text, _ := a.run("audit", flags)
	a.Logf("audit %s\n%s", flags, text)
}

func (a audited) produce(records int) { must(a, a.table.Produce(a.Context(), 0, records)) }

func (a audited) hole() {
	produced(a.T, a.table, 3500)
	awaitSequence(a, a.table, 3)
	a.is(pinotAlone, 3, account.Classes{InPinot: 3500})
	a.is(byMetadata, 0, account.Classes{InPinot: 3500})
	must(a, a.table.DeleteRecords(a.Context(), 0, 1200))
	a.awaitRound(a.guard, a.withoutKafka, a.shipped)
	struck := time.Now()
	a.deleteSegment(1)
	a.is(pinotAlone, 2, account.Classes{InPinot: 2500, MissingUnchecked: 1000}, account.Hole)
	a.is(byMetadata, 2, account.Classes{InPinot: 2500, MissingExpired: 200, MissingRecoverable: 800}, account.Hole)

	const where = "hole in partition 0, offsets 1000 to 1999: "
	a.alertsInTime(struck, where+"200 are gone from the stream", where+"800 are still in the stream")
	a.alerts(a.guard, recordsMissing, where+"200 are gone from the stream", where+"800 are still in the stream")
	a.alerts(a.withoutKafka, recordsMissing, where+"1000 may or may not be in the stream")
	a.checkSays("offsets 1000 to 1999, of which Kafka still has 800, and has deleted 200")
}

func (a audited) deleteSegment(sequence int) {
	must(a, a.table.DeleteSegment(a.Context(), got(a.table.IdealState(a.Context()))(a).Segments(0)[sequence]))
}

func (a audited) gap() {
	produced(a.T, a.table, 100)
	must(a, a.table.DeleteRecords(a.Context(), 0, 40))
	takeAllOffline(a, a.table)
	a.is(byMetadata, 2, account.Classes{MissingExpired: 40, NotYetRead: 60}, account.ExpiredUnread)
	must(a, a.table.RunValidation(a.Context()))
	a.is(byMetadata, 2, account.Classes{MissingExpired: 40, InPinot: 60}, account.Gap)
}

func (a audited) unreadable() {
	for range 20 {
		must(a, a.table.ProduceUnreadable(a.Context(), 0, 30))
		a.produce(70)
	}
	a.is(byMetadata, 3, account.Classes{InPinot: 1400, NotKnown: 600}, account.RowsShort)
	a.is(deep, 1, account.Classes{InPinot: 1400, DroppedOtherwise: 600}, account.RowsDropped)
}

func (a audited) undecodable() {
	a.awaitRound(a.guard)
	stop := a.everySecond(func() error {
		return errors.Join(a.table.ProduceUnreadable(a.Context(), 0, 6), a.table.Produce(a.Context(), 0, 14))
	})
	a.alerts(a.guard, rowsDropped)
	must(a, a.guard.AwaitSeries(a.Context(), `0.27 < pinot_partition_dropped_ratio{table=%q} < 0.32`, a.table.Name))
	if serversReportMarkers := cluster.AtLeast(1, 3) && !cluster.AtLeast(1, 6); serversReportMarkers {
		a.alerts(a.withoutKafka, rowsDropped)
	} else {
		neverFired(a, a.withoutKafka, rowsDropped, a.table.Name)
	}
	seconds := int64(stop())
	a.is(deep, 1, account.Classes{InPinot: 14 * seconds, DroppedOtherwise: 6 * seconds}, account.RowsDropped)
	a.checkSays("AT FAULT: Kafka has records that became no row")
}

// The servers give the jump's range only until the commit. After it, the rows still show the loss.
func (a audited) jump() {
	a.awaitRound(a.guard, a.withoutKafka, a.shipped)
	struck := a.jumpToEnd()
	want := account.Classes{InPinot: 600, MissingExpired: 28_490, MissingRecoverable: 1510}
	a.is(byMetadata, 2, want, account.Jump)
	a.is(deep, 2, want, account.Jump)
	unplaced := account.Classes{InPinot: 600, NotKnown: 30_000}
	a.is(pinotAlone, 3, unplaced, account.JumpUnconfirmed)
	a.alertsInTime(struck, jumpGone, jumpRecoverable)
	a.alerts(a.withoutKafka, recordsMissing, jumpPlace+"30000 may or may not be in the stream")

	must(a, a.table.Post(a.Context(), "forceCommit"))
	awaitSequence(a, a.table, 1)
	a.is(byMetadata, 2, unplaced, account.RowsFarShort)
	a.awaitRound(a.guard)
	a.alerts(a.guard, recordsMissing, jumpGone, jumpRecoverable)
}

const (
	jumpPlace       = "jump in partition 0, offsets 510 to 30509: "
	jumpGone        = jumpPlace + "28490 are gone from the stream"
	jumpRecoverable = jumpPlace + "1510 are still in the stream"
)

// jumpToEnd returns when the consumers were let go.
func (a audited) jumpToEnd() time.Time {
	overtake(a.T, a.table)
	struck := time.Now()
	time.Sleep(15 * time.Second) // nothing shows when a consumer has gone to the end of the log
	a.produce(90)
	return struck
}

func (a audited) hasNote(name string) bool {
	out, _ := a.run("check", "--kafka.enabled --window=2s --output=json")
	if !strings.Contains(string(out), `"status"`) {
		a.Fatalf("check: %s", out)
	}
	return strings.Contains(string(out), name)
}

// With the setting that check advises, the same fault costs only the records that have expired.
func (a audited) adviceOnJumps() {
	const note = "expired_offset_jumps_to_end"
	must(a, same("the note", a.hasNote(note), true))
	must(a, a.table.EditConfig(a.Context(), `"streamType"`, `"auto.offset.reset": "earliest", "streamType"`))
	must(a, same("the note", a.hasNote(note), false))
	produced(a.T, a.table, 1)
	must(a, a.table.Post(a.Context(), "forceCommit"))
	awaitSequence(a, a.table, 1)
	overtake(a.T, a.table)
	a.is(deep, 2, account.Classes{InPinot: 511 + 1511, MissingExpired: 28_489}, account.Jump)
}

func (a audited) shortRetention() {
	must(a, same("the note", a.hasNote("Raise the topic's retention.ms to at least 64800000."), true))
}

func (a audited) diverged() {
	produced(a.T, a.table, 2000)
	rewind(a.T, a.table, 500)
	must(a, a.table.Reset(a.Context(), newestSegment(a, a.table, 0), cluster.Servers[0]))
	a.is(pinotAlone, 1, account.Classes{NotKnown: 500}, account.ReplicasDiverged, account.RowsNotOffsets)
	a.alerts(a.guard, replicasDiverged, "differ by 2000 rows")
	a.alerts(a.withoutKafka, replicasDiverged, "differ by 2000 rows")
	a.checkSays("hold from 500 to 2500 rows")

	must(a, a.table.Reset(a.Context(), newestSegment(a, a.table, 0), cluster.Servers[1])) // as the runbook says
	a.stopsAlerting(replicasDiverged)
}

func (a audited) overlap() {
	produced(a.T, a.table, 100)
	must(a, a.table.PauseAndDrain(a.Context()))
	a.produce(20)
	a.is(byMetadata, 0, account.Classes{InPinot: 100, NotYetRead: 20})
	must(a, a.table.Post(a.Context(), "resumeConsumption?consumeFrom=smallest"))
	a.is(byMetadata, 1, account.Classes{Repeated: 100, InPinot: 20}, account.Overlap)
}

// The replicas are read at different moments, and segments commit during the audit.
func (a audited) busy() {
	stop := feed(a, a.table, 50)
	for range 20 {
		// A server that builds a segment is silent on some releases, which leaves a doubt.
		out, code := a.run("audit", deep)
		silent := code == 3 && goesSilent() && strings.Contains(string(out), string(account.Unheard))
		if code != 0 && !silent {
			a.Errorf("exit code %d\n%s", code, out)
		}
		time.Sleep(time.Second)
	}
	a.raisesNothing()
	stop()
	a.is(byMetadata, 0, account.Classes{InPinot: int64(a.table.Produced())})
}

func (a audited) replicaBehind() {
	stop := feed(a, a.table, 50)
	a.awaitRound(a.guard)
	undo := undoLater(a.T, got(a.table.BlockConsumers(cluster.Servers[0]))(a))
	a.raisesNothing()
	must(a, undo())
	must(a, a.table.Reset(a.Context(), newestSegment(a, a.table, 0), cluster.Servers[1]))
	a.raisesNothing()
	stop()
	a.is(byMetadata, 0, account.Classes{InPinot: int64(a.table.Produced())})
}

func (a audited) unnest() {
	a.produce(100)
	a.is(byMetadata, 3, account.Classes{NotKnown: 100}, account.RowsNotOffsets)
	eventually(a, func() error { return same("rows", got(a.table.Rows(a.Context()))(a), 300) })
	feed(a, a.table, 10)
	a.raisesNothing()
}

// Retention takes the first segment, and also the third, whose events are older than those of the second.
func (a audited) retention() {
	const old = 48 * time.Hour
	for _, age := range []time.Duration{old, old, 0, 0, old, old, old, 0, 0} {
		a.table.RecordAge = age
		a.produce(500)
	}
	awaitSequence(a, a.table, 4)
	a.awaitRound(a.guard, a.withoutKafka)
	must(a, a.table.RunRetention(a.Context()))
	a.is(byMetadata, 2, account.Classes{InPinot: 2500, MissingRecoverable: 2000}, account.RetentionTookNew, account.RetentionTookNew)
	a.alerts(a.guard, recordsMissing, "retention_took_new in partition 0, offsets 0 to 999", "retention_took_new in partition 0, offsets 2000 to 2999")
}

func (a audited) filter() {
	a.produce(2500)
	a.is(byMetadata, 3, account.Classes{InPinot: 250, NotKnown: 2250}, account.MaybeDropped)
	feed(a, a.table, 10)
	a.raisesNothing()
}

func (a audited) dedup() {
	a.produce(500)
	a.is(byMetadata, 3, account.Classes{InPinot: stack.Keys, NotKnown: 500 - stack.Keys}, account.MaybeDropped)
	feed(a, a.table, 10)
	a.raisesNothing()
}

func (a audited) upsert() {
	a.produce(1500)
	a.is(byMetadata, 0, account.Classes{InPinot: 1500})
	feed(a, a.table, 10)
	a.raisesNothing()
}

// Pinot reports each marker as a loss here.
func (a audited) markers() {
	for range 5 {
		must(a, a.table.ProduceTransaction(a.Context(), 0, 2, kgo.TryCommit))
	}
	time.Sleep(3 * time.Second) // Kafka writes the last marker after it has answered
	a.produce(1)
	a.is(deep, 0, account.Classes{InPinot: 11, NotARecord: 5})
	a.everySecond(func() error { return a.table.ProduceTransaction(a.Context(), 0, 4, kgo.TryCommit) })
	a.raisesNothing()
}

func (a audited) aborted() {
	must(a, a.table.ProduceTransaction(a.Context(), 0, 300, kgo.TryAbort))
	must(a, a.table.ProduceTransaction(a.Context(), 0, 50, kgo.TryCommit))
	time.Sleep(3 * time.Second)
	a.produce(1)
	a.is(byMetadata, 3, account.Classes{InPinot: 51, NotKnown: 302}, account.ShortTransaction)
	a.is(deep, 0, account.Classes{InPinot: 51, NotARecord: 302})
	a.everySecond(func() error {
		return errors.Join(a.table.ProduceTransaction(a.Context(), 0, 20, kgo.TryAbort), a.table.Produce(a.Context(), 0, 10))
	})
	a.raisesNothing()
}

var compactsAtOnce = map[string]*string{"cleanup.policy": new("compact"), "segment.ms": new("100"), "min.cleanable.dirty.ratio": new("0")}

// The table is paused while compaction removes 499 records, so Pinot then reports a jump.
func (a audited) compacted() {
	send := func(key string, n int) {
		records := make([]*kgo.Record, n)
		for i := range records {
			value := fmt.Appendf(nil, `{"id": 1, "key": 1, "amount": 1, "timestamp": %d}`, time.Now().UnixMilli())
			records[i] = &kgo.Record{Topic: a.table.Name, Key: []byte(key), Value: value}
		}
		must(a, cluster.Kafka.ProduceSync(a.Context(), records...).FirstErr())
	}
	send("first", 1)
	a.is(byMetadata, 0, account.Classes{InPinot: 1})
	must(a, a.table.PauseAndDrain(a.Context()))
	send("same", 500)
	time.Sleep(time.Second)
	send("last", 1) // it starts a new log segment, so that the one before can be compacted
	time.Sleep(20 * time.Second)
	must(a, a.table.Post(a.Context(), "resumeConsumption"))
	a.is(deep, 0, account.Classes{InPinot: 3, NotARecord: 499})
	a.raisesNothing()
}
