package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/metrics"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func (w *world) restartsAreStopped(missing string) *world {
	w.Helper()
	w.ends(journal.Failed, policy.RestartsStopped).says(missing, "ack orders")
	const want = `
# HELP pinot_remediator_restarts_stopped 1 while a server that did not come back from its restart stops all others. table is the one to acknowledge.
# TYPE pinot_remediator_restarts_stopped gauge
pinot_remediator_restarts_stopped{server="Server_pinot-0_8098",table="orders"} 1
`
	w.must(testutil.CollectAndCompare(metrics.Gauges(w.process.Status), strings.NewReader(want), "pinot_remediator_restarts_stopped"))
	return w
}

func TestAServerThatDoesNotComeBackIsRefusedItsProof(t *testing.T) {
	run(t, "it stays away, which stops every restart until ack", partialUpsert, func(w *world) {
		w.kubelet.start = func(int) {}
		w.rollOver().TakeOffline(0)
		w.alert().restartsAreStopped("it is not running").restarted(0).sent()
		w.kubelet.start = nil
		w.cluster.SetServer(0, pinottest.Up)
		w.restart()
		w.wait(time.Hour).alert().refused(policy.RestartsStopped).planIsRefused(aRestart, policy.RestartsStopped)
		w.restarted(0).ack().alert().healed().restarted(0, 1).holdsEveryRecord()
		if n := testutil.CollectAndCount(metrics.Gauges(w.process.Status), "pinot_remediator_restarts_stopped"); n != 0 {
			w.Error("the metric has outlived the ack")
		}
	}, withRestarts)
	run(t, "it never finishes its start", partialUpsert, func(w *world) {
		w.kubelet.start = func(server int) { w.cluster.SetServer(server, pinottest.Starting) }
		w.deadUpsertReplica().alert().restartsAreStopped("has not finished its start")
	}, withRestarts, vouching)
	run(t, "it fails to load a segment of another table", partialUpsert, func(w *world) {
		clicks := w.addTable("clicks", spec{Rate: 100, History: 2})
		w.kubelet.start = func(server int) {
			w.cluster.SetServer(server, pinottest.Up)
			clicks.FailOldSegment(server)
		}
		w.deadUpsertReplica().alert().restartsAreStopped("has not loaded 1 of its segments of clicks")
	}, withRestarts, vouching)
	run(t, "it does not catch up on another table", partialUpsert, func(w *world) {
		clicks := w.addTable("clicks", busy)
		w.kubelet.start = func(server int) {
			clicks.Wedge(1, server)
			w.cluster.SetServer(server, pinottest.Up)
		}
		w.deadUpsertReplica().alert().restartsAreStopped("in partition 1 of clicks")
	}, withRestarts, vouching)
	run(t, "it had died, and does not load a table that only it has", twoReplicas, func(w *world) {
		sole := w.addTable("sole", spec{Rate: 100, Partitions: 1, Replicas: 1, History: 2})
		w.cluster.SetServer(0, pinottest.Killed)
		w.kubelet.start = func(server int) {
			w.cluster.SetServer(server, pinottest.Up)
			sole.FailOldSegment(server)
		}
		w.wait(5 * time.Minute).serverAlert(0).restartsAreStopped("segments of sole")
	}, withRestarts, withKafka)
	run(t, "it reads on, and never gains", partialUpsert, func(w *world) {
		w.addTable("clicks", spec{Rate: 100, Speed: 100, Partitions: 1})
		w.wait(time.Hour).deadUpsertReplica().notify("orders")
		w.wait(110*time.Minute).ends(journal.Repairing, "").settle().restartsAreStopped("has only reached offset")
	}, withRestarts, withKafka)
	run(t, "only its ZooKeeper session is new", partialUpsert, func(w *world) {
		w.kubelet.onCall = func(server int) error {
			w.cluster.RenewSession(server)
			return errLost
		}
		w.deadUpsertReplica().alert().restartsAreStopped("its old process is still running")
	}, withRestarts, vouching)
	run(t, "Pinot cannot be read", partialUpsert, func(w *world) {
		w.kubelet.afterCall = func() error {
			w.answering("/zk/", 500)
			return nil
		}
		w.deadUpsertReplica().alert().restartsAreStopped("could not be read")
	}, withRestarts, vouching)
	run(t, "a restart that only clears the way is no cure", partialUpsert, func(w *world) {
		w.kubelet.afterCall = func() error {
			w.after("/consumingSegmentsInfo", func() { w.answering("/consumingSegmentsInfo", 500) })
			return nil
		}
		w.rollOver().TakeOffline(0)
		w.alert().refused(policy.EvidenceIncomplete).restarted(0).sent()
	}, withRestarts)
	run(t, "it comes back with fewer rows", partialUpsert, func(w *world) {
		w.kubelet.start = func(server int) {
			w.DeleteRecords(0, 200)
			w.cluster.SetServer(server, pinottest.Up)
		}
		w.deadUpsertReplica().alert().ends(journal.Failed, policy.RowsLost).restarted(0)
	}, withRestarts, vouching)
}

func TestThePeerIsRestartedOnlyOnceTheFirstHasCaughtUp(t *testing.T) {
	run(t, "in a replay that outlasts the timeout", partialUpsert, func(w *world) {
		clicks := w.addTable("clicks", slowToReplay)
		w.kubelet.onCall = func(server int) error {
			records := clicks.Records(0)
			if behind := records.InStream.To - records.InMemory[1-server][0].To; behind > 3000 {
				w.Errorf("the peer of server %d is %d records behind", server, behind)
			}
			return nil
		}
		w.wait(70 * time.Minute).rollOver().TakeOffline(0)
		w.alert().healed().restarted(0, 1)
	}, withRestarts, withKafka)
}

func TestAServerIsNeverRestartedTwice(t *testing.T) {
	run(t, "the reply is lost, and the restart cures nothing", widerUpsert, func(w *world) {
		w.kubelet.afterCall = func() error { return errLost }
		w.Poison(0)
		w.wait(10 * time.Minute).alert().wait(time.Hour).alert().refused(policy.SameOffset).restarted(0)
	}, withRestarts, withKafka)
	run(t, "a crash, and the restart cures nothing", widerUpsert, func(w *world) {
		w.Poison(0)
		w.wait(10 * time.Minute).notify("orders")
		w.wait(90 * time.Second).restarted(0).restart()
		w.settle().wait(time.Hour).alert().refused(policy.SameOffset).restarted(0)
	}, withRestarts, withKafka)
	run(t, "the reply is lost", partialUpsert, func(w *world) {
		w.kubelet.afterCall = func() error { return errLost }
		w.deadUpsertReplica().alert().healed().restarted(0)
	}, withRestarts, vouching)
	run(t, "the call is lost", partialUpsert, func(w *world) {
		w.kubelet.onCall = func(int) error { return errLost }
		w.deadUpsertReplica().alert().restartsAreStopped("its old process is still running")
		w.kubelet.onCall = nil
		w.wait(time.Hour).alert().restarted()
	}, withRestarts, vouching)
	run(t, "a crash between the intent and the call", partialUpsert, func(w *world) {
		w.kubelet.onCall = func(int) error {
			w.kill()
			return nil
		}
		w.deadUpsertReplica().notify("orders")
		w.wait(2 * time.Minute).kubelet.onCall = nil
		w.restart()
		w.alert().restartsAreStopped("its old process is still running").restarted()
	}, withRestarts, vouching)
	for after := time.Duration(0); after < 5*time.Minute; after += 4 * time.Second {
		run(t, fmt.Sprint("a crash after ", after), partialUpsert, func(w *world) {
			w.rollOver().TakeOffline(0)
			w.notify("orders")
			w.wait(after).restart()
			w.alert().wait(time.Hour).alert().restarted(0, 1).sent(validation).holdsEveryRecord()
			if open := w.process.Status().Open; len(open) > 0 {
				w.Errorf("still open: %+v", w.latest())
			}
		}, withRestarts)
	}
	crashWhileAway := func(w *world, start func()) {
		w.rollOver().TakeOffline(0)
		w.kubelet.start = func(server int) {
			w.kill()
			w.cluster.SetServer(server, pinottest.Up)
		}
		start()
		w.wait(3 * time.Minute).kubelet.start = nil
	}
	run(t, "the next process goes on with the cure, with no new alert", partialUpsert, func(w *world) {
		crashWhileAway(w, func() { w.notify("orders") })
		w.wait(time.Hour).restart()
		w.settle().healed().restarted(0, 1).holdsEveryRecord()
	}, withRestarts)
	run(t, "but not with the gates closed", partialUpsert, func(w *world) {
		crashWhileAway(w, func() { w.notify("orders") })
		w.options.DryRun = true
		w.restart()
		w.settle().refused(policy.NotApplicable).says("remaining steps").restarted(0).sent()
	}, withRestarts)
	run(t, "nor for a person's request", partialUpsert, func(w *world) {
		crashWhileAway(w, func() {
			request := aRestart
			request.Confirmed = w.plan(aRestart).Actions
			_, err := w.process.Heal(w.Context(), "orders", request)
			w.must(err)
		})
		w.restart()
		w.settle().refused(policy.NotApplicable).restarted(0).heal(aRestart).healed().restarted(0, 1)
	}, withRestarts)
}
