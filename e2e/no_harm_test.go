//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const (
	// The filter drops a record that is over a minute old when it is read.
	clockFilter = `"timestamp" < now() - 60000`
	// Kafka's listener takes no login, so it turns this one away.
	refusedLogin = "\nkafka: {clusters: [{match: '127\\.0\\.0\\.1:\\d+', sasl: {mechanism: PLAIN, username: guard, password_file: webhook_key}}]}"
)

// A harmCase is a fault in which a reset has given wrong answers. Its name begins with that of its guard.
type harmCase struct {
	name  string
	table stack.TableSpec
	story func(*testing.T, *stack.Guard, *stack.Table)
}

// TestNoHarm has both gates open, and a witness that asks for each table's old rows five times a second.
func TestNoHarm(t *testing.T) {
	// Each server reads two of its partitions, so one can hang while the other shows that the server reads the table.
	only := stack.TableSpec{Partitions: 4, Replicas: 1}
	pair := stack.TableSpec{Partitions: 1}
	cases := []harmCase{
		{"kafka_filter_added", only, testFilterAdded},
		{"kafka_index_added", only, testIndexAdded},
		{"kafka_clock_filter_alone", stack.TableSpec{Partitions: 4, Replicas: 1, Filter: clockFilter}, testClockFilterAlone},
		{"kafka_time_from_clock", stack.TableSpec{Partitions: 4, Replicas: 1, NoEventTime: true}, testTimeFromClock},
		{"kafka_block_alone", only, testEveryReplicaBlocked},
		{"kafka_block_both", pair, testEveryReplicaBlocked},
		{"kafka_large_alone", stack.TableSpec{Partitions: 1, Replicas: 1, FlushRows: 150_000}, testLargeAlone},
		{"pinot_deleted_alone", only, testDeletedAlone},
		{"pinot_made_again_alone", stack.TableSpec{Partitions: 1, Replicas: 1, FlushRows: 3000}, testMadeAgainAlone},
		{"pinot_stubborn_alone", stack.TableSpec{Partitions: 1, Replicas: 1, Stubborn: true}, testStubbornAlone},
		{"login_deleted_alone", only, testLoginRefused},

		{"kafka_peer_clock_filter", stack.TableSpec{Partitions: 1, Filter: clockFilter}, testClockFilterBesidePeer},
		{"kafka_peer_other_topic", pair, testOtherTopic},
		{"kafka_peer_block", pair, testBlockBesidePeer},
		{"kafka_peer_large", stack.TableSpec{Partitions: 1, FlushRows: 1_000_000}, testLargeBesidePeer},
		{"kafka_peer_upsert", stack.TableSpec{Partitions: 1, Upsert: "FULL", Overlays: []string{steadyKeys}}, testUpsertBesidePeer},
		{"kafka_peer_quota", pair, testQuota},
		{"kafka_peer_error", stack.TableSpec{Partitions: 1, FlushRows: 1000}, testErrorBesidePeer},
		{"kafka_peer_never_builds", stack.TableSpec{Partitions: 1, FlushRows: 1000}, testCommitterDies},
		{"kafka_peer_stubborn", stack.TableSpec{Partitions: 1, Stubborn: true}, testStubbornBesidePeer},
		{"pinot_peer_deleted", pair, testDeletedBesidePeer},
	}
	if !cluster.AtLeast(1, 2) { // before that, a thread that hangs is never interrupted
		cases = slices.DeleteFunc(cases, func(c harmCase) bool { return !strings.Contains(c.name, "stubborn") })
	}
	t.Cleanup(func() { // or the stubborn threads would outlive the test
		for _, server := range cluster.Servers {
			server.Stop(syscall.SIGKILL)
			must(t, server.Start())
		}
		must(t, cluster.AwaitReady(context.Background()))
	})
	guards := map[string]*stack.Guard{
		"kafka": startGuard(t, stack.GuardSpec{Tables: "harm_kafka_.*", Live: true, Kafka: true, Config: noBrakes}),
		"pinot": startGuard(t, stack.GuardSpec{Tables: "harm_pinot_.*", Live: true, Config: noBrakes}),
		"login": startGuard(t, stack.GuardSpec{Tables: "harm_login_.*", Live: true, Kafka: true, Config: noBrakes + refusedLogin}),
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			access, _, _ := strings.Cut(c.name, "_")
			c.table.Name = "harm_" + c.name
			c.story(t, guards[access], newTable(t, c.table))
		})
	}
}

// serverOf returns the first server that has partition 0.
func serverOf(t testing.TB, table *stack.Table) *stack.Server {
	ideal := got(table.IdealState(t.Context()))(t)
	segment, _ := ideal.Newest(0)
	hasIt := func(s *stack.Server) bool { return ideal[segment][s.Instance] != "" }
	return cluster.Servers[slices.IndexFunc(cluster.Servers, hasIt)]
}

// hangFirstPartition catches one replica of partition 0, in a table that is not being fed. It then feeds every partition.
func hangFirstPartition(t *testing.T, table *stack.Table) (stopFeeding func()) {
	undo := undoLater(t, got(table.HangConsumers(serverOf(t, table)))(t))
	must(t, table.Produce(t.Context(), 0, 20))
	time.Sleep(10 * time.Second) // nothing shows when the thread has been caught
	must(t, undo())
	return feed(t, table, 10)
}

// pagesAndChangesNothing waits for the refusal, and for the page that it leads to.
func pagesAndChangesNothing(t *testing.T, g *stack.Guard, table *stack.Table, w *witness, reason string) {
	t.Helper()
	const refusal = "replay_unproven"
	eventually(t, func() error {
		incident, err := g.AwaitOutcome(t.Context(), stack.Patience, table.Name, "refused", refusal)
		if err == nil && !strings.Contains(incident.Detail, reason) {
			err = fmt.Errorf("want %q in %q", reason, incident.Detail)
		}
		return err
	})
	awaitSlack(t, g, "PinotPartitionDown", table.Name, "refused (") // it pages at the first refusal, which may be an earlier one
	awaitSlack(t, g, table.Name+" needs a person", refusal)
	sent(t, g, table)
	w.sawNothingWrong(t)
}

// peerTakesOver waits for a stand-down and a commit.
func peerTakesOver(t *testing.T, g *stack.Guard, table *stack.Table, w *witness) {
	t.Helper()
	wantText(t, outcome(t, g, table, "healed", "").Proof, "by count and checksum", "!look alike")
	sent(t, g, table, standDown, forceCommit)
	time.Sleep(5 * time.Second)
	w.sawNothingWrong(t)
}

// isReplayedAsAnnounced waits for a reset. Answers may lack rows only between the announcement and the proof.
func isReplayedAsAnnounced(t *testing.T, g *stack.Guard, table *stack.Table, w *witness) {
	t.Helper()
	incident := outcome(t, g, table, "healed", "")
	wantText(t, incident.Proof, "by count and checksum")
	sent(t, g, table, reset)
	announces := func(event stack.Event) bool { return strings.Contains(event.Text, "answers will lack up to") }
	announced := slices.IndexFunc(incident.Timeline, announces)
	if announced < 0 {
		t.Fatalf("the replay was not announced: %+v", incident.Timeline)
	}
	time.Sleep(5 * time.Second)
	w.sawNothingWrongOutside(t, incident.Timeline[announced].Time, incident.Timeline[len(incident.Timeline)-1].Time)
	if len(w.wrong) > 0 {
		t.Logf("answers lacked rows for %s after: %s", w.wrong[len(w.wrong)-1].at.Sub(w.wrong[0].at), incident.Timeline[announced].Text)
	}
}

// A person who goes ahead all the same is told of the loss, though the backlog makes up the count.
func testFilterAdded(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 2000)
	w := startWitness(t, table)
	must(t, table.EditConfig(t.Context(), `"ingestionConfig":{`, `"ingestionConfig":{"filterConfig":{"filterFunction":"MOD(id,4)=0"},`))
	hangFirstPartition(t, table)
	must(t, table.Produce(t.Context(), 0, 2000))
	pagesAndChangesNothing(t, g, table, w, "has been edited since the segment began")
	awaitAdvice(t, g, table, "Do not reset the replica")

	healWith(t, g, table.Name, "y", "Not proved", "has been edited", "For about", "held 2000 rows", "exit 2")
	awaitSlack(t, g, "PinotRepairLostRows", table.Name)
}

func testIndexAdded(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 2000)
	eventually(t, func() error {
		return same("the remediator has read the config", g.Tap.HasRead("/CONFIGS/TABLE/"+table.Name), true)
	})
	w := startWitness(t, table)
	must(t, table.EditConfig(t.Context(), `"tableIndexConfig":{`, `"tableIndexConfig":{"invertedIndexColumns":["key"],`))
	stop := hangFirstPartition(t, table)
	isReplayedAsAnnounced(t, g, table, w)
	stop()
	must(t, table.AwaitExactlyOnce(t.Context()))
}

func testClockFilterAlone(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 2000)
	w := startWitness(t, table)
	hangFirstPartition(t, table)
	pagesAndChangesNothing(t, g, table, w, `depend on "now"`)
	awaitAdvice(t, g, table, "Do not reset the replica")
}

// The replay gives the rows other times, which is no loss of rows.
func testTimeFromClock(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 120)
	time.Sleep(5 * time.Second)
	produced(t, table, 120)
	w := startWitness(t, table)
	stop := hangFirstPartition(t, table)
	pagesAndChangesNothing(t, g, table, w, "filling the time column from its clock")
	healWith(t, g, table.Name, "y", "Not proved", "still hold the 240 rows", "exit 0")
	stop()
	must(t, table.AwaitExactlyOnce(t.Context()))
}

func testEveryReplicaBlocked(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 5000)
	w := startWitness(t, table)
	unblock := undoLater(t, got(table.BlockConsumers(cluster.Servers...))(t))
	stop := feed(t, table, 10)
	pagesAndChangesNothing(t, g, table, w, "may hold a new one too")
	if table.Replicas == 1 { // a person resets it all the same, and the page for that ends when the rows are back
		healWith(t, g, table.Name+" --partition=0", "y", "may hold a new one too", "held 5000 rows", "exit 2")
		got(g.AwaitAlert(t.Context(), "PinotRepairLostRows", table.Name))(t)
	}
	must(t, unblock())
	must(t, g.AwaitSeries(t.Context(), `absent(ALERTS{table=%q})`, table.Name))
	stop()
	must(t, table.AwaitExactlyOnce(t.Context()))
}

func testLargeAlone(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, table.FlushRows-100)
	w := startWitness(t, table)
	undo := undoLater(t, got(table.BreakBuilds(cluster.Servers...))(t))
	must(t, table.Produce(t.Context(), 0, 200))
	eventually(t, func() error { return same("the build has failed", buildHasFailed(serverOf(t, table), table), true) })
	must(t, undo())
	isReplayedAsAnnounced(t, g, table, w)
	must(t, table.AwaitExactlyOnce(t.Context()))
}

func deleteAndHang(t *testing.T, table *stack.Table) *witness {
	produced(t, table, 3000)
	w := startWitness(t, table)
	must(t, table.DeleteRecords(t.Context(), 0, 1000))
	hangFirstPartition(t, table)
	return w
}

func testDeletedAlone(t *testing.T, g *stack.Guard, table *stack.Table) {
	pagesAndChangesNothing(t, g, table, deleteAndHang(t, table), "Without Kafka access")
}

// The remediator does without Kafka after two minutes, but not for a replay.
func testLoginRefused(t *testing.T, g *stack.Guard, table *stack.Table) {
	pagesAndChangesNothing(t, g, table, deleteAndHang(t, table), "Kafka access fails")
}

// The new topic grows past the dead consumer's offset, so nothing in Pinot shows the change.
func testMadeAgainAlone(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 2948)
	w := startWitness(t, table)
	killThread(t, table)
	must(t, table.RecreateTopic(t.Context()))
	must(t, table.Produce(t.Context(), 0, 4000))
	pagesAndChangesNothing(t, g, table, w, "Without Kafka access")
}

func testStubbornAlone(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 3000)
	w := startWitness(t, table)
	feed(t, table, 10)
	must(t, table.HangForGood(t.Context(), serverOf(t, table)))
	pagesAndChangesNothing(t, g, table, w, "Without Kafka access")
}
