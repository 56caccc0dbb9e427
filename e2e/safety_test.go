//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
)

// TestSafety has faults in which the usual cure would cost records. Both gates are open, and each repair starts from a real alert.
func TestSafety(t *testing.T) {
	withKafka := startGuard(t, stack.GuardSpec{Tables: "safety_kafka_.*", Live: true, Kafka: true, Config: noBrakes})
	withoutKafka := startGuard(t, stack.GuardSpec{Tables: "safety_pinot_.*", Live: true, Config: vouching})
	filtered := stack.TableSpec{Partitions: 1, KeepOneIn: 10}
	onlyFiltered := stack.TableSpec{Partitions: 1, Replicas: 1, KeepOneIn: 10}
	only := stack.TableSpec{Partitions: 1, Replicas: 1}
	// Each server reads two of its partitions, so one can hang while the other shows that the server reads the table.
	wide := stack.TableSpec{Partitions: 4, Replicas: 1}
	wideFiltered := stack.TableSpec{Partitions: 4, Replicas: 1, KeepOneIn: 10}
	old := stack.TableSpec{Partitions: 1, Replicas: 1, RecordAge: 12 * time.Hour}
	// Before that release a consumer does not read on after a jump, and a reset does not interrupt a thread that hangs.
	jumps := [2]int{1, 2}
	for _, c := range []struct {
		fault
		story func(*testing.T, *stack.Guard, *stack.Table)
	}{
		{fault{name: "kafka_offline_and_expired", quick: true}, testOfflineAndExpired},
		{fault{name: "kafka_dead_and_expired", table: stack.TableSpec{Replicas: 1, FlushRows: 1000}, quick: true}, testDeadAndExpired},
		{fault{name: "kafka_dead_beside_a_waiting_peer", table: stack.TableSpec{Partitions: 1, FlushRows: 1000}, since: jumps}, testPeerCommitsInTheEnd},
		{fault{name: "pinot_offline_and_expired", table: only, quick: true}, testExpiredUnseen},
		{fault{name: "pinot_offline_and_made_again", table: only, since: jumps}, testMadeAgainUnseen},
		{fault{name: "kafka_rewind", since: jumps}, testRewindWithPeer},
		{fault{name: "pinot_rewind", since: jumps}, testRewindWithPeer},
		{fault{name: "pinot_filtered_rewind", table: filtered, since: jumps}, testRewindWithPeer},
		{fault{name: "kafka_hung_before_rewind", table: stack.TableSpec{Partitions: 1}, since: jumps}, testHungBeforeRewind},
		{fault{name: "kafka_filtered_rewind_alone", table: onlyFiltered, since: jumps}, testRewindAlone},
		{fault{name: "pinot_rewind_alone", table: only, since: jumps}, testRewindAlone},
		{fault{name: "kafka_made_again_while_hung", table: only, since: jumps}, testMadeAgainWhileHung},
		{fault{name: "kafka_copies_differ", table: stack.TableSpec{Partitions: 1}, since: jumps}, testCopiesDiffer},
		{fault{name: "pinot_jump", table: only, since: jumps}, testJumpInsideSegment},
		{fault{name: "kafka_behind_retention", table: stack.TableSpec{Partitions: 1}, since: jumps}, testBehindRetention},
		{fault{name: "pinot_old_records", table: old, since: jumps}, testOldRecords},
		{fault{name: "pinot_rows_lost", table: wide, since: jumps}, testRowsLost},
		{fault{name: "pinot_hung_alone", table: wide, since: jumps}, testOrdinaryHang},
		{fault{name: "pinot_filtered_hung_alone", table: wideFiltered, since: jumps}, testOrdinaryHang},
		{fault{name: "kafka_filtered_hung_alone", table: wideFiltered, since: jumps}, testOrdinaryHang},
	} {
		if !c.runs() {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			g := withoutKafka
			if strings.HasPrefix(c.name, "kafka") {
				g = withKafka
			}
			c.table.Name = "safety_" + c.name
			c.story(t, g, newTable(t, c.table))
		})
	}
}

// produced returns once Pinot holds that many more records of each partition.
func produced(t testing.TB, table *stack.Table, records int) {
	for partition := range table.Partitions {
		must(t, table.Produce(t.Context(), partition, records))
	}
	must(t, table.AwaitExactlyOnce(t.Context()))
}

// rewind makes the topic again, and returns once the consumers read the new one into their old segment.
func rewind(t *testing.T, table *stack.Table, records int) {
	must(t, table.RecreateTopic(t.Context()))
	time.Sleep(15 * time.Second) // nothing shows when a consumer has gone to the new topic's end, and it passes over what is there by then
	produced(t, table, records)
}

// hang catches the threads on some servers, of a table that is being fed. Once they are interrupted, they work again.
func hang(t testing.TB, table *stack.Table, servers ...*stack.Server) {
	undo := undoLater(t, got(table.HangConsumers(servers...))(t))
	time.Sleep(8 * time.Second) // nothing shows when a thread has been caught
	must(t, undo())
}

func outcome(t *testing.T, g *stack.Guard, table *stack.Table, outcome, refusal string) stack.Incident {
	t.Helper()
	incident := got(g.AwaitOutcome(t.Context(), stack.Patience, table.Name, outcome, refusal))(t)
	t.Log(incident.Detail, incident.Proof)
	return incident
}

// healWith runs heal with an answer to its question. Its output, with its exit code, must hold the texts.
func healWith(t *testing.T, g *stack.Guard, args, answer string, wants ...string) {
	t.Helper()
	var text string
	eventually(t, func() error {
		cmd := g.Command(t.Context(), "pinot-remediator", append([]string{"heal"}, strings.Fields(args)...)...)
		cmd.Stdin = strings.NewReader(answer + "\n")
		out, _ := cmd.CombinedOutput()
		text = fmt.Sprintf("%sexit %d", out, cmd.ProcessState.ExitCode())
		if strings.Contains(text, "is at work on this table") { // for a moment at each notification
			return fmt.Errorf("busy: %s", text)
		}
		return nil
	})
	t.Log(text)
	if missing := clitest.Missing(text, wants...); missing != nil {
		t.Fatalf("heal %s: want %q", args, missing)
	}
}

func ledgerHas(t *testing.T, g *stack.Guard, table *stack.Table, want ...stack.Gap) {
	t.Helper()
	if gaps := got(g.Gaps(t.Context(), table.Name))(t); fmt.Sprint(gaps) != fmt.Sprint(want) {
		t.Errorf("want the gaps %v, have %v", want, gaps)
	}
}

func testRewindWithPeer(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 20_000)
	rewind(t, table, 5000)
	stop := feed(t, table, 20)
	awaitHealthy(t, g, table)
	hang(t, table, cluster.Servers[0])
	outcome(t, g, table, "healed", "")
	stop()
	must(t, table.AwaitExactlyOnce(t.Context()))
	if resets := g.Tap.Changes(table.Name+"_REALTIME/", reset); len(resets) > 0 {
		t.Errorf("a replica was reset: %q", resets)
	}
}

// The hung replica stays at an offset of the old topic, which the new one then passes.
func testHungBeforeRewind(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 300)
	undo := undoLater(t, got(table.HangConsumers(cluster.Servers[0]))(t))
	must(t, table.Produce(t.Context(), 0, 1))
	time.Sleep(8 * time.Second)
	must(t, undo())
	must(t, table.RecreateTopic(t.Context()))
	time.Sleep(15 * time.Second)
	must(t, table.Produce(t.Context(), 0, 1000))
	stop := feed(t, table, 20)
	outcome(t, g, table, "healed", "")
	stop()
	must(t, table.AwaitExactlyOnce(t.Context()))
	sent(t, g, table, standDown, forceCommit)
}

// The remediator has seen nothing of the table before the alert.
func testRewindAlone(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 2000)
	rewind(t, table, 1000)
	stop := feed(t, table, 20)
	hang(t, table, cluster.Servers...)
	outcome(t, g, table, "refused", "stream_changed")
	sent(t, g, table)

	healWith(t, g, table.Name+" --accept-loss", "y", "At stake: up to", "Healed by reopen", "Lost: up to", "exit 0")
	stop()
	table.Lose(1, 2000)
	must(t, table.AwaitExactlyOnce(t.Context()))
}

// The new topic grows past the consumer's offset, so its rows still match its offsets.
func testMadeAgainWhileHung(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 200)
	must(t, table.Post(t.Context(), "forceCommit"))
	awaitSequence(t, table, 1)
	produced(t, table, 100)
	undo := undoLater(t, got(table.HangConsumers(cluster.Servers...))(t))
	must(t, table.Produce(t.Context(), 0, 1))
	time.Sleep(8 * time.Second)
	must(t, undo())
	must(t, table.RecreateTopic(t.Context()))
	must(t, table.Produce(t.Context(), 0, 1000))
	outcome(t, g, table, "refused", "stream_changed")

	healWith(t, g, table.Name+" --accept-loss", "y", "up to 100 records", "consumeFrom=smallest", "exit 0")
	table.Lose(201, 301)
	must(t, table.AwaitExactlyOnce(t.Context()))
	ledgerHas(t, g, table, stack.Gap{From: 200, To: 300, State: "lost"})
}

func testCopiesDiffer(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 2000)
	rewind(t, table, 500)
	must(t, table.Reset(t.Context(), newestSegment(t, table, 0), cluster.Servers[0]))
	eventually(t, func() error { return same("rows of the replica that was reset", got(table.Rows(t.Context()))(t), 500) })
	for _, remedy := range []string{"force-commit", "pause-resume"} {
		healWith(t, g, table.Name+" --partition=0 --remedy="+remedy, "y", "Refused (copies_differ)", "500 and 2500", "exit 2")
	}
	sent(t, g, table)
}

// overtake has retention pass the consumers, which then go to the end of the log. The table holds 510 records, and the stream those from 29,001 on.
func overtake(t *testing.T, table *stack.Table) {
	produced(t, table, 500)
	undo := undoLater(t, got(table.BlockConsumers(cluster.Servers...))(t))
	must(t, table.Produce(t.Context(), 0, 10))
	time.Sleep(8 * time.Second)
	must(t, table.Produce(t.Context(), 0, 30_000))
	must(t, table.DeleteRecords(t.Context(), 0, 29_000))
	must(t, undo())
}

func testJumpInsideSegment(t *testing.T, g *stack.Guard, table *stack.Table) {
	overtake(t, table)
	stop := feed(t, table, 20)
	must(t, g.AwaitSeries(t.Context(), `pinot_partition_current_offset{table=%q} > 30000`, table.Name))
	hang(t, table, cluster.Servers...)
	outcome(t, g, table, "refused", "records_expired")
	sent(t, g, table)

	healWith(t, g, table.Name+" --accept-loss", "y", "Lost: 29000 records of partition 0, at offsets 0 to 28999", "exit 0")
	stop()
	table.Lose(1, 29_000)
	must(t, table.AwaitExactlyOnce(t.Context()))
}

func testBehindRetention(t *testing.T, g *stack.Guard, table *stack.Table) {
	overtake(t, table)
	outcome(t, g, table, "refused", "no_safe_cure")
	healWith(t, g, table.Name+" --accept-loss", "y", "28490 records of partition 0, at offsets 510 to 28999", "Healed by pause-resume", "exit 0")
	table.Lose(511, 29_000)
	must(t, table.AwaitExactlyOnce(t.Context()))
	ledgerHas(t, g, table, stack.Gap{From: 510, To: 29_000, State: "lost"})
}

func testOldRecords(t *testing.T, g *stack.Guard, table *stack.Table) {
	stop := feed(t, table, 20)
	produced(t, table, 100)
	hang(t, table, cluster.Servers...)
	outcome(t, g, table, "refused", "segment_too_old")
	healWith(t, g, table.Name+" --accept-loss", "y", "Healed by reopen", "!Lost:", "exit 0")
	stop()
	must(t, table.AwaitExactlyOnce(t.Context()))
	ledgerHas(t, g, table)
}

// The user has vouched for the stream, and was wrong.
func testRowsLost(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 3000)
	must(t, table.DeleteRecords(t.Context(), 0, 1000))
	hangFirstPartition(t, table)
	outcome(t, g, table, "failed", "rows_lost")
	awaitSlack(t, g, table.Name+" has lost rows in a repair")
	awaitSlack(t, g, "PinotRepairLostRows", "channel", "A repair of "+table.Name+" lost rows: a segment held 30", "held 0 of them")
	healWith(t, g, table.Name+" --partition=0 --remedy=force-commit", "y", "Refused (rows_lost)", "exit 2")
	sent(t, g, table, reset)

	must(t, g.Command(t.Context(), "pinot-remediator", "ack", table.Name).Run())
	must(t, g.AwaitSeries(t.Context(), `absent(ALERTS{alertname="PinotRepairLostRows", table=%q})`, table.Name))
}

func testOrdinaryHang(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 1000)
	stop := hangFirstPartition(t, table)
	if proof := outcome(t, g, table, "healed", "").Proof; !strings.Contains(proof, "still hold the") {
		t.Errorf("the rows were not counted: %s", proof)
	}
	stop()
	must(t, table.AwaitExactlyOnce(t.Context()))
	sent(t, g, table, reset)
}

// Two faults at once: the other partition is OFFLINE too, and has lost nothing.
func testOfflineAndExpired(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 1000)
	must(t, table.DeleteRecords(t.Context(), 0, 200))
	takeAllOffline(t, table)
	must(t, table.TakeOffline(t.Context(), 1, cluster.Servers...))
	outcome(t, g, table, "refused", "records_expired")
	awaitSlack(t, g, "PinotPartitionDown", table.Name, "--accept-loss")

	const loss = "200 records of partition 0, at offsets 0 to 199"
	healWith(t, g, table.Name+" --accept-loss", "n", "At stake: "+loss, "Nothing was changed", "exit 2")
	sent(t, g, table)
	healWith(t, g, table.Name+" --accept-loss", "y", "Healed by validate", "Lost: "+loss, "exit 0")
	table.Lose(1, 200)
	must(t, table.AwaitExactlyOnce(t.Context()))
	ledgerHas(t, g, table, stack.Gap{To: 200, State: "lost"})
	awaitSlack(t, g, table.Name+" is consuming again, but has lost records", loss)
}

func testDeadAndExpired(t *testing.T, g *stack.Guard, table *stack.Table) {
	killThreadAndExpire(t, table)
	outcome(t, g, table, "refused", "records_expired")
	healWith(t, g, table.Name+" --accept-loss", "y", "100 records of partition 0", "Healed by reopen", "exit 0")
	table.Lose(1, 100)
	must(t, table.AwaitExactlyOnce(t.Context()))
	ledgerHas(t, g, table, stack.Gap{To: 100, State: "lost"})
}

// The peer waits for the dead committer, and holds every row.
func testPeerCommitsInTheEnd(t *testing.T, g *stack.Guard, table *stack.Table) {
	killThreadAndExpire(t, table)
	refusal := "awaiting_peer"
	if goesSilent() { // the dead thread does not show there, only the commit that does not finish
		refusal = "no_safe_cure"
	}
	outcome(t, g, table, "refused", refusal)
	healWith(t, g, table.Name+" --accept-loss", "y", "Refused ("+refusal+")", "exit 2")
	must(t, table.AwaitExactlyOnce(t.Context()))
	sent(t, g, table)
}

// Validation drops nothing, and starts at the oldest record that is left. Only afterwards does that show what had gone.
func testExpiredUnseen(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 1000)
	healWith(t, g, table.Name+" --partition=0 --remedy=reset", "n", "Without Kafka access, nothing shows", "exit 2")
	must(t, table.DeleteRecords(t.Context(), 0, 200))
	takeAllOffline(t, table)
	stop := feed(t, table, 5)
	outcome(t, g, table, "healed", "")
	awaitSlack(t, g, table.Name+" is consuming again, but has lost records", "200 records of partition 0")
	stop()
	table.Lose(1, 200)
	must(t, table.AwaitExactlyOnce(t.Context()))
}

// The cure starts at the new topic's end. The runbook's steps then bring in the records before that.
func testMadeAgainUnseen(t *testing.T, g *stack.Guard, table *stack.Table) {
	command := func(args ...string) { must(t, g.Command(t.Context(), "pinot-remediator", args...).Run()) }
	produced(t, table, 20_000)
	must(t, table.Post(t.Context(), "forceCommit"))
	awaitSequence(t, table, 1)
	command("hold", table.Name, "--reason=The fault is being set up")
	takeAllOffline(t, table)
	must(t, table.RecreateTopic(t.Context()))
	must(t, table.Produce(t.Context(), 0, 500))
	stop := feed(t, table, 5)
	command("release", table.Name)
	outcome(t, g, table, "healed", "")
	awaitSlack(t, g, table.Name+" is consuming again, but has lost records", "a topic that was made again")

	command("hold", table.Name, "--reason=Topic made again")
	takeAllOffline(t, table)
	must(t, table.Post(t.Context(), "resumeConsumption?consumeFrom=smallest"))
	command("release", table.Name)
	stop()
	must(t, table.AwaitExactlyOnce(t.Context()))
}

// restart restarts a server in good order, and does something while it is down.
func restart(t *testing.T, server *stack.Server, whileDown func()) {
	server.Stop(syscall.SIGTERM)
	whileDown()
	must(t, server.Start())
	must(t, cluster.AwaitReady(t.Context()))
}
