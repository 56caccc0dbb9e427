package engine_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

var (
	partialUpsert = spec{Rate: 100, Partitions: 1, Upsert: "PARTIAL"}
	// widerUpsert has a second partition, whose reading shows that a server is not held up as a whole.
	widerUpsert  = spec{Rate: 100, Upsert: "PARTIAL"}
	soleUpsert   = spec{Rate: 100, Partitions: 1, Replicas: 1, Upsert: "PARTIAL"}
	slowToReplay = spec{Rate: 100, Speed: 300, Partitions: 1}
	aRestart     = policy.Request{Remedy: config.RestartServer}
)

// deadUpsertReplica is a fault for which a restart of server 0 is the first and only step.
func (w *world) deadUpsertReplica() *world {
	w.KillConsumers(0, 0)
	return w
}

func (w *world) addTable(name string, table spec) *pinottest.Table {
	table.Name = name
	added := w.cluster.AddTable(table)
	w.wait(time.Minute)
	return added
}

func (w *world) proves(texts ...string) *world {
	w.Helper()
	for _, text := range texts {
		if proof := w.latest().Proof; !strings.Contains(proof, text) {
			w.Fatalf("want %q in the proof %q", text, proof)
		}
	}
	return w
}

func TestARestartCures(t *testing.T) {
	run(t, "an OFFLINE partial upsert partition: both servers, and then validation", partialUpsert, func(w *world) {
		w.addTable("excluded", busy)
		w.rollOver().TakeOffline(0)
		w.alert().healed().restarted(0, 1).sent(validation).proves("Server_pinot-1_8098 is a new process", "partition 0").holdsEveryRecord()
	}, withRestarts, vouching)
	run(t, "an OFFLINE dedup partition", spec{Rate: 100, Partitions: 1, Dedup: true}, func(w *world) {
		w.rollOver().TakeOffline(0)
		w.alert().healed().restarted(0, 1).sent(validation).holdsEveryRecord()
	}, withRestarts, withKafka)
	run(t, "only the server that a person has not restarted", partialUpsert, func(w *world) {
		w.rollOver().TakeOffline(0)
		w.restartServers(0).alert().healed().restarted(1).sent(validation).holdsEveryRecord()
	}, withRestarts)
	run(t, "a dead consumer of a partial upsert table, as the first step", partialUpsert, func(w *world) {
		w.deadUpsertReplica().alert().healed().restarted(0).sent().proves("past 6000", "still hold the 6000 rows").holdsEveryRecord()
	}, withRestarts, vouching)
	run(t, "a consumer that ignores a stand-down, before the commit", twoReplicas, func(w *world) {
		w.Wedge(0, 1)
		w.wait(10 * time.Minute).alert().healed().restarted(1).holdsEveryRecord()
		if actions := w.sent(standDown1, forceCommit).latest().Actions; len(actions) != 3 || !actions[1].Restarts() {
			w.Errorf("want the restart between the two, have %v", actions)
		}
	}, withRestarts)
	run(t, "the only replica of the faulty partition", soleUpsert, func(w *world) {
		w.deadUpsertReplica().alert().healed().restarted(0).holdsEveryRecord()
	}, withRestarts, withKafka)
	run(t, "a server that died", twoReplicas, func(w *world) {
		w.cluster.SetServer(1, pinottest.Killed)
		w.wait(5 * time.Minute).serverAlert(1).healed().restarted(1).sent().holdsEveryRecord()
	}, withRestarts, vouching)
	run(t, "a server that hangs", twoReplicas, func(w *world) {
		w.addTable("clicks", busy)
		w.cluster.SetServer(1, pinottest.Hung)
		w.wait(5 * time.Minute).serverAlert(1).restarted(1).sent().tally("map[healed:1]")
		w.holdsEveryRecord()
	}, withRestarts, withKafka)
	run(t, "on Pinot 1.4", partialUpsert, func(w *world) {
		w.rollOver().TakeOffline(0)
		w.alert().healed().restarted(0, 1).holdsEveryRecord()
	}, withRestarts, func(w *world) { w.cluster.Before15 = true })
	run(t, "beside a paused table, a disabled one, and one that is stalled for good", partialUpsert, func(w *world) {
		w.addTable("paused", busy).Pause("ADMINISTRATIVE", "")
		w.addTable("disabled", busy).Disable()
		w.addTable("poisoned", busy).Poison(0)
		w.wait(10 * time.Minute).deadUpsertReplica().alert().healed().restarted(0)
	}, withRestarts, withKafka)
	run(t, "beside a table that has long been empty, without Kafka access", partialUpsert, func(w *world) {
		w.addTable("empty", spec{})
		w.wait(7 * time.Hour).rollOver().deadUpsertReplica().alert().healed().restarted(0)
	}, withRestarts, vouching)
	run(t, "beside tables of every kind", partialUpsert, func(w *world) {
		for name, table := range map[string]spec{
			"pauseless":  {Rate: 100, Partitions: 8, Pauseless: true, FlushRows: 9000},
			"committing": {Rate: 100, Partitions: 8, FlushRows: 3000, CommitTime: 10 * time.Second},
			"filtered":   {Rate: 100, DropAllRows: true},
			"upsert":     {Rate: 100, Upsert: "FULL"},
			"dedup":      {Rate: 100, Dedup: true},
			"topics":     {Rate: 100, Topics: 2},
			"kinesis":    {Rate: 100, StreamType: "kinesis"},
			"db.table":   busy,
		} {
			table.Name = name
			w.cluster.AddTable(table)
		}
		w.addOfflineTable(`"Server_pinot-0_8098": "ONLINE", "Server_pinot-1_8098": "ONLINE"`)
		w.wait(10 * time.Minute).deadUpsertReplica().alert().healed().restarted(0)
	}, withRestarts, withKafka, vouching)
	run(t, "nothing that a commit cures", twoReplicas, func(w *world) {
		w.KillConsumers(0, 0)
		w.alert().healed().restarted().sent(standDown0, forceCommit)
	}, withRestarts)
}

func TestARestartOnRequest(t *testing.T) {
	run(t, "the plan names the pod, and changes nothing", partialUpsert, func(w *world) {
		w.rollOver().TakeOffline(0)
		plan := w.plan(aRestart)
		want := []string{"restart Server_pinot-0_8098 (the pod of Server_pinot-0_8098)", "restart Server_pinot-1_8098 (the pod", validation}
		if !slices.EqualFunc(plan.Calls, want, strings.Contains) || len(plan.Warnings) == 0 {
			w.Fatalf("%+v", plan)
		}
		w.restarted().sent().heal(aRestart).healed().restarted(0, 1).holdsEveryRecord()
	}, withRestarts)
	run(t, "heal picks it by itself", partialUpsert, func(w *world) {
		w.deadUpsertReplica().heal(policy.Request{}).healed().restarted(0)
	}, withRestarts)
	run(t, "a person is not held to the budget", partialUpsert, func(w *world) {
		w.reload(func(w *world) { w.settings.Restart.Budget = 0 })
		w.deadUpsertReplica().heal(aRestart).healed().restarted(0)
	}, withRestarts)
	run(t, "the guards are asked again after the plan", partialUpsert, func(w *world) {
		w.deadUpsertReplica().heal(aRestart, func() { w.addTable("lonely", oneReplica) }).refused(policy.OnlyReplica).restarted()
	}, withRestarts)
	run(t, "a dry run shows it", partialUpsert, func(w *world) {
		w.rollOver().TakeOffline(0)
		w.alert().ends(journal.DryRun, "").restarted().sent()
		if account := w.latest().Account(); !strings.Contains(account, "restart Server_pinot-1_8098 (the pod of") {
			w.Error(account)
		}
	}, withRestarts, func(w *world) { w.options.DryRun = true })
}

func TestOneIncidentForAServer(t *testing.T) {
	twoTablesFail := func(w *world) {
		w.addTable("clicks", partialUpsert).KillConsumers(0, 0)
		w.deadUpsertReplica().notify("orders")
		w.wait(time.Second).notify("clicks")
		w.settle()
	}
	onlyOrdersIsTold := func(w *world) {
		notices, _ := w.told()
		if len(notices) == 0 || slices.ContainsFunc(notices, func(i journal.Incident) bool { return i.Table != "orders" }) || len(w.history("")) != 1 {
			w.Fatalf("%+v\n%+v", notices, w.history(""))
		}
		if !slices.ContainsFunc(w.latest().Timeline, func(e journal.Event) bool { return strings.HasPrefix(e.Text, "clicks shows") }) {
			w.Fatalf("%+v", w.latest().Timeline)
		}
	}
	run(t, "one restart cures both tables", partialUpsert, func(w *world) {
		twoTablesFail(w)
		onlyOrdersIsTold(w.wait(5 * time.Minute).healed().restarted(0))
		if open := w.process.Status().Open; len(open) > 0 {
			w.Errorf("still open: %+v", open)
		}
	}, withRestarts, vouching)
	run(t, "so many tables that they make a storm wait for its brake", partialUpsert, func(w *world) {
		names := []string{"a", "b", "c", "d", "e", "f", "g"}
		for _, name := range names {
			w.addTable(name, partialUpsert).KillConsumers(0, 0)
		}
		w.keepFiring(8*time.Minute, names...)
		w.restarted().tally("map[refusedsame_server:6 refusedstorm:1]")
		w.keepFiring(10*time.Minute, names...)
		w.restarted(0)
		if open := w.wait(5 * time.Minute).process.Status().Open; len(open) > 0 {
			w.Errorf("still open: %+v", open)
		}
	}, withRestarts, vouching)
	run(t, "one refusal stands for both", partialUpsert, func(w *world) {
		w.addTable("lonely", oneReplica)
		twoTablesFail(w)
		w.notify("clicks", "orders")
		onlyOrdersIsTold(w.settle().refused(policy.OnlyReplica).restarted())
	}, withRestarts, vouching)
	run(t, "one failure stands for both", partialUpsert, func(w *world) {
		w.kubelet.start = func(int) {}
		twoTablesFail(w)
		onlyOrdersIsTold(w.ends(journal.Failed, policy.RestartsStopped).restarted(0))
	}, withRestarts, vouching)
	run(t, "a table whose alerts have stopped leaves the server to another", partialUpsert, func(w *world) {
		w.addTable("lonely", oneReplica)
		twoTablesFail(w)
		w.cluster.DropTable("lonely")
		w.wait(20 * time.Minute).notify("clicks")
		w.settle().restarted(0)
	}, withRestarts, vouching)
	run(t, "a table that needs two servers holds back none that needs one", partialUpsert, func(w *world) {
		w.kubelet.onLocate = findingOnlyServer0
		clicks := w.addTable("clicks", partialUpsert)
		w.rollOver().TakeOffline(0)
		w.alert().refused(policy.NoRestartTarget)
		clicks.KillConsumers(0, 0)
		w.notify("orders", "clicks")
		w.settle().restarted(0)
	}, withRestarts, vouching)
	run(t, "repeated alerts of a server open one incident", twoReplicas, func(w *world) {
		w.addTable("clicks", busy)
		w.cluster.SetServer(1, pinottest.Killed)
		w.wait(5 * time.Minute).hold().serverAlert(1).serverAlert(1).tally("map[refusedon_hold:1]")
		w.release().serverAlert(1).restarted(1).tally("map[healed:1]")
	}, withRestarts, vouching)
}
