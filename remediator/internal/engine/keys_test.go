package engine_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/policy"
)

func TestATableWithKeysIsHealedAfterRestarts(t *testing.T) {
	for _, c := range []struct {
		name    string
		table   spec
		refusal policy.Refusal
	}{
		{"partial upsert", spec{Rate: 100, Partitions: 1, Upsert: "PARTIAL"}, policy.OrderSensitive},
		{"dedup", spec{Rate: 100, Partitions: 1, Dedup: true}, policy.DedupNotOptedIn},
	} {
		trusted := policy.Request{ServersRestarted: true}
		run(t, c.name+": the advice is the whole cure", c.table, func(w *world) {
			w.rollOver().TakeOffline(0)
			w.alert().refused(c.refusal).says("Restart Server_pinot-0_8098 and Server_pinot-1_8098 now", "Only then run")
			w.restartServers(0).alert().refused(c.refusal).says("Restart Server_pinot-1_8098 now").sent()
			w.restartServers(1).heal(policy.Request{}).healed().sent(validation).holdsEveryRecord()
		})
		twoPartitions := c.table
		twoPartitions.Partitions = 2
		run(t, c.name+": no restart is advised while another partition has the only copy of its rows", twoPartitions, func(w *world) {
			w.TakeOffline(0)
			w.DeleteRecords(1, 200)
			w.alert().refused(c.refusal).says("Do not restart the servers yet").Seal(1)
			w.alert().refused(c.refusal).says("Restart Server_pinot-0_8098 and Server_pinot-1_8098 now")
		}, withKafka)
		run(t, c.name+": nor while another partition has rows of a topic that was made again", twoPartitions, func(w *world) {
			rewindThenDie(w)
			if detail := w.planIsRefused(acceptingLoss, c.refusal).Detail; !strings.Contains(detail, "Do not restart the servers yet") {
				w.Error(detail)
			}
		})
		run(t, c.name+": two partitions are given up before one restart", twoPartitions, func(w *world) {
			w.TakeOffline(0)
			w.KillConsumers(1)
			w.DeleteRecords(1, 200)
			if detail := w.planIsRefused(acceptingLoss, c.refusal).Detail; !strings.Contains(detail, "--partition=1") {
				w.Fatal(detail)
			}
			second := policy.Request{Partition: new(1), AcceptLoss: true}
			if detail := w.planIsRefused(second, c.refusal).Detail; !strings.Contains(detail, "name=orders__1__0__") {
				w.Fatal(detail)
			}
			w.TakeOffline(1)
			w.restartServers(0, 1).heal(acceptingLoss).healed().ledgerHas(offsets.Range{From: 0, To: 200}).holdsEveryRecord()
		}, withKafka)
		run(t, c.name+": a restart before the fault does not count", c.table, func(w *world) {
			w.restartServers(0, 1).TakeOffline(0)
			w.planIsRefused(policy.Request{}, c.refusal)
		})
		run(t, c.name+": a new ZooKeeper session is no restart, whatever a person says", c.table, func(w *world) {
			w.TakeOffline(0)
			w.cluster.RenewSession(0)
			w.restartServers(1).alert().refused(c.refusal).says("Restart Server_pinot-0_8098 now").sent()
			w.planIsRefused(trusted, c.refusal)
		})
		run(t, c.name+": with /zk closed it takes a person's word", c.table, func(w *world) {
			w.answering("/zk/", http.StatusForbidden).TakeOffline(0)
			w.restartServers(0, 1).alert().refused(c.refusal).says("--servers-restarted").sent()
			w.heal(trusted).healed().holdsEveryRecord()
		})
		run(t, c.name+": expired records take the restarts and the accepted loss", c.table, func(w *world) {
			w.TakeOffline(0)
			w.DeleteRecords(0, 200)
			w.planIsRefused(policy.Request{}, policy.RecordsExpired)
			w.planIsRefused(acceptingLoss, c.refusal)
			w.restartServers(0, 1).heal(acceptingLoss).healed().ledgerHas(offsets.Range{From: 0, To: 200}).holdsWhatIsLeft()
		}, withKafka)
		run(t, c.name+": dead consumers with expired records are first taken OFFLINE by hand", c.table, func(w *world) {
			expireWhileDead(w)
			if detail := w.planIsRefused(acceptingLoss, c.refusal).Detail; strings.Count(detail, "curl 'http://controller.test/segmentStoppedConsuming?") != 2 {
				w.Fatal(detail)
			}
			w.TakeOffline(0)
			w.restartServers(0, 1).heal(acceptingLoss).healed().ledgerHas(offsets.Range{From: 0, To: 200}).holdsWhatIsLeft()
		}, withKafka)
	}
}
