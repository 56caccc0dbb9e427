package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

const download = "orders__0__0__20260101T0000Z/reload"

func TestACommitEndsWithTheSameCopyEverywhere(t *testing.T) {
	upsert := spec{Rate: 100, Upsert: "FULL"}
	run(t, "a replica that built a poorer copy downloads the committed one", upsert, func(w *world) {
		w.FreezeInDecoder(0, 0)
		w.wait(time.Minute).alert().healed().sent(forceCommit, download)
	}, onlyCommits)
	run(t, "if the download does nothing, that is no cure", upsert, func(w *world) {
		w.setNetwork(ignoring("/reload"))
		w.FreezeInDecoder(0, 0)
		if detail := w.wait(time.Minute).alert().ends(journal.Failed, policy.RowsLost).latest().Detail; !strings.Contains(detail, "held 14000 rows. Afterwards a replica held 13999") {
			w.Error(detail)
		}
	}, onlyCommits)
	run(t, "a restart with the gates closed downloads nothing", upsert, func(w *world) {
		w.FreezeInDecoder(0, 0)
		w.after("/forceCommit", w.kill)
		w.wait(time.Minute).notify("orders")
		w.wait(time.Minute).options.DryRun = true
		w.restart()
		w.settle().ends(journal.Failed, policy.RowsLost).sent(forceCommit)
	}, onlyCommits)
}

func TestAPeerThatHoldsTheRows(t *testing.T) {
	run(t, "if it waits for a dead committer, nobody is asked to give them up", spec{Rate: 100, FlushRows: 9000, Partitions: 1}, func(w *world) {
		w.BreakDeepStore(true)
		w.wait(time.Minute).KillConsumers(0, 0)
		w.DeleteRecords(0, 100)
		w.alert().refused(policy.AwaitingPeer).sent()
		if plan := w.plan(policy.Request{AcceptLoss: true}); plan.Refusal != policy.AwaitingPeer {
			w.Errorf("%+v", plan)
		}
	}, withKafka)
	run(t, "on a dedup table it commits them", spec{Rate: 100, Dedup: true}, func(w *world) {
		w.KillConsumers(0, 0)
		w.alert().healed().sent(forceCommit)
	})
}

func TestARestartIsNotAdvisedWhileItWouldCostAnotherPartitionItsRows(t *testing.T) {
	run(t, "expired records", spec{Rate: 100, Upsert: "PARTIAL"}, func(w *world) {
		w.TakeOffline(0)
		w.DeleteRecords(1, 100)
		if detail := w.alert().refused(policy.OrderSensitive).latest().Detail; !strings.Contains(detail, "Do not restart the servers yet") {
			w.Error(detail)
		}
	}, withKafka)
}
