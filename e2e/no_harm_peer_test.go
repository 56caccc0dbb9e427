//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// These are the cases of TestNoHarm in which a peer of the stalled replica is live.

func testClockFilterBesidePeer(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 2000)
	w := startWitness(t, table)
	time.Sleep(time.Minute) // from now on, a replay would keep none of those
	hangFirstPartition(t, table)
	peerTakesOver(t, g, table, w)
}

func testOtherTopic(t *testing.T, g *stack.Guard, table *stack.Table) {
	other := newTable(t, stack.TableSpec{Name: "longer_than_" + table.Name, Partitions: 1, Replicas: 1})
	must(t, other.Produce(t.Context(), 0, 20_000))
	produced(t, table, 500)
	w := startWitness(t, table)
	const topic = `"stream.kafka.topic.name":%q`
	must(t, table.EditConfig(t.Context(), fmt.Sprintf(topic, table.Name), fmt.Sprintf(topic, other.Name)))
	hangFirstPartition(t, table)
	peerTakesOver(t, g, table, w)
}

// awaitFreshAnswers waits until several answers in a row have all that had been produced.
func awaitFreshAnswers(t *testing.T, table *stack.Table) {
	t.Helper()
	want := table.Produced()
	must(t, stack.Await(t.Context(), 30*time.Second, func() (err error) {
		for range 6 {
			rows, queryErr := table.Rows(t.Context())
			err = errors.Join(err, queryErr, same("the answer is fresh", rows >= want, true))
		}
		return err
	}))
}

func testBlockBesidePeer(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 5000)
	w := startWitness(t, table)
	unblock := undoLater(t, got(table.BlockConsumers(cluster.Servers[0]))(t))
	stop := feed(t, table, 10)
	got(g.AwaitOutcome(t.Context(), 2*stack.Patience, table.Name, "refused", "replica_short"))(t)
	awaitSlack(t, g, "PinotReplicaShort", table.Name)
	time.Sleep(45 * time.Second) // two more notifications
	awaitFreshAnswers(t, table)
	sent(t, g, table, standDown, forceCommit, standDown)

	must(t, unblock())
	healWith(t, g, table.Name, "y", "Healed by force-commit", "exit 0")
	w.sawNothingWrong(t)
	stop()
	must(t, table.AwaitExactlyOnce(t.Context()))
	must(t, g.AwaitSeries(t.Context(), `absent(ALERTS{table=%q})`, table.Name))
}

func hangsAndPeerTakesOver(t *testing.T, g *stack.Guard, table *stack.Table, w *witness) {
	stop := hangFirstPartition(t, table)
	peerTakesOver(t, g, table, w)
	stop()
	must(t, table.AwaitExactlyOnce(t.Context()))
}

func testLargeBesidePeer(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 150_000)
	hangsAndPeerTakesOver(t, g, table, startWitness(t, table))
}

// By default Pinot moves a key to a new segment in two steps, so after any commit a rare answer lacks it.
const steadyKeys = `{"upsertConfig": {"consistencyMode": "SYNC"}}`

// No key may vanish for a moment.
func testUpsertBesidePeer(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 2000)
	hangsAndPeerTakesOver(t, g, table, startWitnessOf(t, table, "SELECT COUNT(*) FROM "+table.Name))
}

func testDeletedBesidePeer(t *testing.T, g *stack.Guard, table *stack.Table) {
	peerTakesOver(t, g, table, deleteAndHang(t, table))
}

// A witness would use the quota up.
func testQuota(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 2000)
	must(t, table.EditConfig(t.Context(), `"tenants":{`, `"quota":{"maxQueriesPerSecond":"2"},"tenants":{`))
	eventually(t, func() error {
		_, err := table.Rows(t.Context())
		for i := 0; i < 5 && err == nil; i++ {
			_, err = table.Rows(t.Context())
		}
		return same("the quota turns a query away", err != nil, true)
	})
	hangFirstPartition(t, table)
	wantText(t, outcome(t, g, table, "healed", "").Proof, "by count and checksum")
	sent(t, g, table, standDown, forceCommit)
}

// A reset alone would give queries a replica that has yet to read the peer's rows.
func testErrorBesidePeer(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 900)
	undo := undoLater(t, got(table.BreakDecoder(cluster.Servers[0]))(t))
	must(t, table.Produce(t.Context(), 0, 900))
	must(t, table.AwaitState(t.Context(), 0, "ERROR", 1))
	must(t, undo())
	must(t, table.AwaitExactlyOnce(t.Context()))
	w := startWitness(t, table)
	outcome(t, g, table, "healed", "")
	sent(t, g, table, standDown, reset, forceCommit)
	w.sawNothingWrong(t)
	for segment, states := range got(table.ExternalView(t.Context()))(t) {
		must(t, same("ERROR in "+segment, states[cluster.Servers[0].Instance] == "ERROR", false))
	}
}

// The server that was to commit can never build. Pinot lets its peer commit, which is no cure of ours.
func testCommitterDies(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 900)
	w := startWitness(t, table)
	mends := map[*stack.Server]stack.Undo{}
	for _, server := range cluster.Servers {
		mends[server] = undoLater(t, got(table.BreakBuilds(server))(t))
	}
	must(t, table.Produce(t.Context(), 0, 200))
	eventually(t, func() error {
		for i, server := range cluster.Servers {
			if buildHasFailed(server, table) {
				return mends[cluster.Servers[1-i]]()
			}
		}
		return errors.New("no build has failed")
	})
	awaitSequence(t, table, 1)
	if !goesSilent() { // there nothing shows that the thread has died
		awaitSlack(t, g, table.Name+" is consuming again", "the remediator did not end it", "may still be broken")
	}
	must(t, table.AwaitExactlyOnce(t.Context()))
	sent(t, g, table)
	w.sawNothingWrong(t)
}

// A commit would route the segment to the server again, which has dropped its rows and cannot load the new copy.
func testStubbornBesidePeer(t *testing.T, g *stack.Guard, table *stack.Table) {
	produced(t, table, 3000)
	w := startWitness(t, table)
	feed(t, table, 10)
	must(t, table.HangForGood(t.Context(), cluster.Servers[0]))
	got(g.AwaitOutcome(t.Context(), 2*stack.Patience, table.Name, "failed", "replica_stuck"))(t)
	awaitSlack(t, g, "PinotReplicaStuck", "channel", table.Name)
	awaitFreshAnswers(t, table)
	sent(t, g, table, standDown)
	w.sawNothingWrong(t)
}
