//go:build e2e

package e2e

import (
	"encoding/json"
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

// TestAudit compares the audit's counts with what each case has produced and removed.
func TestAudit(t *testing.T) {
	g := startGuard(t, stack.GuardSpec{Tables: "none"})
	committed := map[string]string{"stream.kafka.isolation.level": "read_committed"}
	jumps := [2]int{1, 2}
	for _, c := range []struct {
		fault
		story func(audited)
	}{
		{fault{name: "hole", table: stack.TableSpec{FlushRows: 1000}, quick: true}, audited.hole},
		{fault{name: "gap", quick: true}, audited.gap},
		{fault{name: "unreadable", table: stack.TableSpec{FlushRows: 1000}, quick: true}, audited.unreadable},
		{fault{name: "jump", since: jumps}, audited.jump},
		{fault{name: "advice_on_jumps", since: jumps}, audited.adviceOnJumps},
		{fault{name: "diverged", since: jumps}, audited.diverged},
		{fault{name: "overlap"}, audited.overlap},
		{fault{name: "busy", table: stack.TableSpec{FlushRows: 200}}, audited.busy},
		{fault{name: "filter", table: stack.TableSpec{KeepOneIn: 10, FlushRows: 100}, quick: true}, audited.filter},
		{fault{name: "dedup", table: stack.TableSpec{Dedup: true}}, audited.dedup},
		{fault{name: "upsert", table: stack.TableSpec{Upsert: "FULL", FlushRows: 1000}}, audited.upsert},
		{fault{name: "markers"}, audited.markers},
		{fault{name: "aborted", table: stack.TableSpec{Stream: committed}}, audited.aborted},
		{fault{name: "compacted", table: stack.TableSpec{Topic: compactsAtOnce}}, audited.compacted},
		{fault{name: "short_retention", table: stack.TableSpec{Topic: map[string]*string{"retention.ms": new("36000000")}}}, audited.shortRetention},
	} {
		if c.runs() {
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				c.table.Name = "audit_" + c.name
				c.table.Partitions = 1
				c.story(audited{t, g, newTable(t, c.table)})
			})
		}
	}
	if cluster.AtLeast(1, 5) && !testing.Short() {
		t.Run("backfill", func(t *testing.T) {
			t.Parallel()
			g := startGuard(t, stack.GuardSpec{Tables: "audit_backfill", Live: true, Kafka: true, Config: optedIn})
			audited{t, g, setUp(t, g, stack.TableSpec{Name: "audit_backfill", Partitions: 1, Stream: slowConsumer})}.backfill()
		})
	}
}

type audited struct {
	*testing.T
	guard *stack.Guard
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
	a.is(pinotAlone, 0, account.Classes{InPinot: 3500})
	must(a, a.table.DeleteSegment(a.Context(), got(a.table.IdealState(a.Context()))(a).Segments(0)[1]))
	must(a, a.table.DeleteRecords(a.Context(), 0, 1200))
	a.is(pinotAlone, 2, account.Classes{InPinot: 2500, MissingUnchecked: 1000}, account.Hole)
	a.is(byMetadata, 2, account.Classes{InPinot: 2500, MissingExpired: 200, MissingRecoverable: 800}, account.Hole)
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

// The servers give the jump's range only until the commit. After it, the rows still show the loss.
func (a audited) jump() {
	overtake(a.T, a.table)
	time.Sleep(15 * time.Second) // nothing shows when a consumer has gone to the end of the log
	a.produce(90)
	want := account.Classes{InPinot: 600, MissingExpired: 28_490, MissingRecoverable: 1510}
	a.is(byMetadata, 2, want, account.Jump)
	a.is(deep, 2, want, account.Jump)
	unplaced := account.Classes{InPinot: 600, NotKnown: 30_000}
	a.is(pinotAlone, 3, unplaced, account.JumpUnconfirmed)
	must(a, a.table.Post(a.Context(), "forceCommit"))
	awaitSequence(a, a.table, 1)
	a.is(byMetadata, 2, unplaced, account.RowsFarShort)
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
	stop()
	a.is(byMetadata, 0, account.Classes{InPinot: int64(a.table.Produced())})
}

func (a audited) filter() {
	a.produce(2500)
	a.is(pinotAlone, 0, account.Classes{InPinot: 250, DroppedByConfig: 2250})
}

func (a audited) dedup() {
	a.produce(500)
	a.is(pinotAlone, 0, account.Classes{InPinot: stack.Keys, DroppedByConfig: 500 - stack.Keys})
}

func (a audited) upsert() {
	a.produce(1500)
	a.is(pinotAlone, 0, account.Classes{InPinot: 1500})
}

// Pinot reports each marker as a loss here.
func (a audited) markers() {
	for range 5 {
		must(a, a.table.ProduceTransaction(a.Context(), 0, 2, kgo.TryCommit))
	}
	time.Sleep(3 * time.Second) // Kafka writes the last marker after it has answered
	a.produce(1)
	a.is(deep, 0, account.Classes{InPinot: 11, NotARecord: 5})
}

func (a audited) aborted() {
	must(a, a.table.ProduceTransaction(a.Context(), 0, 300, kgo.TryAbort))
	must(a, a.table.ProduceTransaction(a.Context(), 0, 50, kgo.TryCommit))
	time.Sleep(3 * time.Second)
	a.produce(1)
	a.is(pinotAlone, 0, account.Classes{InPinot: 51, NotKnown: 302}, account.ShortTransaction)
	a.is(deep, 0, account.Classes{InPinot: 51, NotARecord: 302})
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
}

func (a audited) backfill() {
	fallBehind(a.T, a.guard, a.table, 40_000)
	freshness(a.T, a.guard, "skip --yes "+a.table.Name, "Healed by skip", "exit 0")
	awaitGaps(a.T, a.guard, a.table, "closed")
	must(a, a.table.AwaitExactlyOnce(a.Context()))
	a.is(deep, 0, account.Classes{InPinot: 40_010})
}
