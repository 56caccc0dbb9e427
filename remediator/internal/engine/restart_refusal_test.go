package engine_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func refusing(kind restart.RefusalKind) func(int) error {
	return func(int) error { return &restart.Refusal{Kind: kind, Text: "Kubernetes says no."} }
}

func findingOnlyServer0(server int) error {
	if server == 0 {
		return nil
	}
	return refusing(restart.NoSingleTarget)(server)
}

// addOfflineTable has Pinot list an offline table with one segment on the given servers.
func (w *world) addOfflineTable(replicas string) {
	w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
		var body string
		switch {
		case r.URL.Path == "/tables" && strings.EqualFold(r.URL.Query().Get("type"), "offline"):
			body = `{"tables": ["archive_OFFLINE"]}`
		case r.URL.Path == "/tables/archive/idealstate", r.URL.Path == "/tables/archive/externalview":
			body = `{"OFFLINE": {"archive_0": {` + replicas + `}}, "REALTIME": null}`
		case r.URL.Path == "/table/archive/jobs":
			body = `{}`
		default:
			return deliver(), nil
		}
		reply := replyOf(http.StatusOK)
		reply.Body = io.NopCloser(strings.NewReader(body))
		return reply, nil
	})
}

// describeInstance replaces what Pinot says of server 0, whenever there is a text.
func (w *world) describeInstance(text func() string) {
	w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
		reply := deliver()
		if body := text(); body != "" && r.URL.Path == "/instances/"+pinottest.Server(0) {
			reply.Body = io.NopCloser(strings.NewReader(body))
		}
		return reply, nil
	})
}

var obstacles = []struct {
	name    string
	arrange func(*world)
	refusal policy.Refusal
	sign    string
}{
	{"an only replica of a table outside the filters", func(w *world) { w.addTable("excluded", oneReplica) }, policy.OnlyReplica, "excluded__0__0__"},
	{"an only replica of an offline table", func(w *world) { w.addOfflineTable(`"Server_pinot-0_8098": "ONLINE"`) }, policy.OnlyReplica, "archive_OFFLINE"},
	{"a table whose other replica is in ERROR", func(w *world) { w.addTable("clicks", busy).FailStart(1, 1) }, policy.OnlyReplica, "clicks__1__0__"},
	{"a table whose other replica has a dead thread", func(w *world) { w.addTable("excluded", busy).KillConsumers(0, 1) }, policy.OnlyReplica, "up to date"},
	{"a table whose other replica is still reading its segment again", func(w *world) {
		w.addTable("clicks", slowToReplay)
		w.wait(30 * time.Minute).restartServers(1)
	}, policy.OnlyReplica, "up to date"},
	{"an only replica whose stall no restart cures", func(w *world) {
		w.addTable("excluded", spec{Rate: 100, Partitions: 1, Replicas: 1, History: 50}).TakeOffline(0)
	}, policy.OnlyReplica, "would touch excluded"},
	{"a server that a person has disabled", func(w *world) {
		w.describeInstance(func() string { return `{"enabled": false, "shutdownInProgress": false}` })
	}, policy.ServerRestarting, "has disabled"},
	{"another table's expired records", func(w *world) { w.addTable("clicks", busy).DeleteRecords(1, 200) }, policy.RecordsExpired, "would touch clicks"},
	{"its own expired records", func(w *world) { w.DeleteRecords(0, 200) }, policy.RecordsExpired, ""},
	{"another table's failing commit", func(w *world) {
		w.addTable("clicks", filling).BreakDeepStore(true)
		w.wait(20 * time.Minute)
	}, policy.CommitPending, "would touch clicks"},
	{"another table that cannot be read", func(w *world) {
		w.addTable("clicks", busy)
		w.answering("/clicks/pauseStatus", http.StatusInternalServerError)
	}, policy.EvidenceIncomplete, "would touch clicks"},
	{"a view that cannot be read", func(w *world) {
		w.addTable("clicks", busy)
		w.answering("/clicks/idealstate", http.StatusInternalServerError)
	}, policy.EvidenceIncomplete, "every table of the cluster"},
	{"a third server that is down", func(w *world) { w.addOfflineTable(`"Server_pinot-2_8098": "ONLINE"`) }, policy.OtherServerDown, "Server_pinot-2_8098"},
	{"a rebalance of another table", func(w *world) { w.addTable("clicks", busy).Rebalance(true) }, policy.Rebalancing, "clicks"},
	{"a hold of its table", func(w *world) { w.hold() }, policy.OnHold, ""},
	{"a hold of another table", func(w *world) {
		w.addTable("clicks", busy)
		w.must(w.tryHold("clicks", "", 0))
	}, policy.OnHold, "would touch a table"},
	{"another table that has lost rows", func(w *world) {
		w.addTable("clicks", busy)
		w.disk.brakes.Shortfalls = map[string]policy.Shortfall{"clicks": {}}
		w.restart()
	}, policy.OtherTableStopped, "ack clicks"},
	{"a disruption budget", func(w *world) { w.kubelet.onLocate = refusing(restart.Disruption) }, policy.DisruptionBudget, "Kubernetes says no."},
	{"an ambiguous pod", func(w *world) { w.kubelet.onLocate = refusing(restart.NoSingleTarget) }, policy.NoRestartTarget, "Kubernetes says no."},
	{"a role that forbids it", func(w *world) { w.kubelet.onLocate = refusing(restart.Denied) }, policy.RestartDenied, "Kubernetes says no."},
	{"an API server that does not answer", func(w *world) {
		w.kubelet.onLocate = func(int) error { return errLost }
	}, policy.EvidenceIncomplete, errLost.Error()},
	{"a storm", func(w *world) {
		w.notify(w.failMany(5)...)
		w.wait(time.Minute)
	}, policy.Storm, "no server is restarted"},
}

func TestARestartIsRefused(t *testing.T) {
	for _, c := range obstacles {
		run(t, c.name, partialUpsert, func(w *world) {
			c.arrange(w.deadUpsertReplica())
			w.alert().refused(c.refusal).says(c.sign).restarted().sent()
			w.planIsRefused(aRestart, c.refusal)
		}, withRestarts, withKafka)
	}
	run(t, "closed /zk routes", partialUpsert, func(w *world) {
		w.deadUpsertReplica().answering("/zk/", http.StatusForbidden)
		w.alert().refused(policy.ReplayUnproven).says("/zk").restarted().sent()
		w.planIsRefused(aRestart, policy.EvidenceIncomplete)
	}, withRestarts, withKafka)
	run(t, "the config does not name it", partialUpsert, func(w *world) {
		w.deadUpsertReplica().alert().refused(policy.OrderSensitive).restarted()
		w.planIsRefused(aRestart, policy.RemedyNotAllowed)
		w.cluster.SetServer(1, pinottest.Killed)
		w.wait(5 * time.Minute).serverAlert(1).restarted()
	})
	run(t, "its peer is down, until that has been restarted", partialUpsert, func(w *world) {
		w.deadUpsertReplica().cluster.SetServer(1, pinottest.Killed)
		w.wait(5 * time.Minute).alert().refused(policy.OtherServerDown).restarted()
		w.serverAlert(1).healed().restarted(1, 0).holdsEveryRecord()
	}, withRestarts, withKafka)
	run(t, "an alert says that a server which shares only an offline table hangs", soleUpsert, func(w *world) {
		w.addOfflineTable(`"Server_pinot-0_8098": "ONLINE", "Server_pinot-1_8098": "ONLINE"`)
		w.cluster.SetServer(1, pinottest.Hung)
		w.TakeOffline(0)
		w.serverAlert(1).alert().refused(policy.OtherServerDown).says("An alert says").restarted()
	}, withRestarts, withKafka)
	run(t, "no alert says so", soleUpsert, func(w *world) {
		w.addOfflineTable(`"Server_pinot-0_8098": "ONLINE", "Server_pinot-1_8098": "ONLINE"`)
		w.cluster.SetServer(1, pinottest.Hung)
		w.TakeOffline(0)
		w.alert().refused(policy.EvidenceIncomplete).says("Server_pinot-1_8098 does not answer").restarted()
	}, withRestarts, withKafka)
	run(t, "nothing shows whether the servers have been restarted already", partialUpsert, func(w *world) {
		w.rollOver().TakeOffline(0)
		w.restartServers(0, 1).answering("/zk/get", http.StatusInternalServerError)
		w.alert().refused(policy.EvidenceIncomplete).restarted()
	}, withRestarts)
	run(t, "heal --all", partialUpsert, func(w *world) {
		all, err := w.deadUpsertReplica().wait(time.Minute).process.PlanAll(w.Context())
		if err != nil || len(all.Tables) != 1 || all.Tables[0].Refusal != policy.OrderSensitive {
			w.Fatalf("%+v, %v", all, err)
		}
	}, withRestarts)
	run(t, "someone has shut the server down", twoReplicas, func(w *world) {
		w.cluster.SetServer(1, pinottest.Stopped)
		w.wait(20 * time.Minute).serverAlert(1).restarted().tally("map[]")
	}, withRestarts)
	run(t, "a shutdown begins during the survey", partialUpsert, func(w *world) {
		var shutsDown atomic.Bool
		w.kubelet.onLocate = func(int) error {
			shutsDown.Store(true)
			return nil
		}
		w.describeInstance(func() string { return fmt.Sprintf(`{"enabled": true, "shutdownInProgress": %t}`, shutsDown.Load()) })
		w.deadUpsertReplica().alert().refused(policy.ServerRestarting).says("has been shut down").restarted()
	}, withRestarts, vouching)
	run(t, "an alert about a server that is well", twoReplicas, func(w *world) {
		w.serverAlert(0).ends(journal.NotStalled, "").restarted()
	}, withRestarts)
	run(t, "a hung server whose rows nothing can vouch for", twoReplicas, func(w *world) {
		w.cluster.SetServer(1, pinottest.Hung)
		w.wait(5 * time.Minute).serverAlert(1).refused(policy.ReplayUnproven).restarted()
	}, withRestarts)
	run(t, "a hung server whose rows cannot be counted, though the user vouches for the stream", twoReplicas, func(w *world) {
		w.cluster.SetServer(1, pinottest.Hung)
		w.wait(5 * time.Minute).serverAlert(1).refused(policy.ReplayUnproven).says("cannot be counted").restarted()
	}, withRestarts, vouching)
	run(t, "the second of two restarts would be refused", partialUpsert, func(w *world) {
		w.kubelet.onLocate = findingOnlyServer0
		w.rollOver().TakeOffline(0)
		w.alert().refused(policy.NoRestartTarget).restarted()
	}, withRestarts)
	run(t, "a hold that ends the survey is released before the decision", partialUpsert, func(w *world) {
		w.addTable("lonely", oneReplica)
		w.must(w.tryHold("lonely", "", 0))
		w.after("/lonely/externalview", func() {
			_, err := w.process.Release(w.tables("lonely"), "")
			w.must(err)
		})
		w.deadUpsertReplica().alert().refused(policy.EvidenceIncomplete).restarted().alert().refused(policy.OnlyReplica)
	}, withRestarts, vouching)
	run(t, "a refusal of the call itself costs no budget", partialUpsert, func(w *world) {
		w.reload(func(w *world) { w.settings.Restart.Budget = 1 })
		w.kubelet.onCall = refusing(restart.Disruption)
		w.deadUpsertReplica().alert().refused(policy.DisruptionBudget).restarted()
		w.kubelet.onCall = nil
		w.alert().healed().restarted(0)
	}, withRestarts, vouching)
	run(t, "the journal cannot be written", partialUpsert, func(w *world) {
		w.disk.beforeWrite = func() error {
			if w.process.Status().Repairing > 0 {
				return errors.New("no space left on device")
			}
			return nil
		}
		w.deadUpsertReplica().alert().ends(journal.Failed, "").restarted()
	}, withRestarts, vouching)
}

func TestRestartsAreRefusedByTheirBrakes(t *testing.T) {
	run(t, "the budget is the cluster's, and outlives the process", partialUpsert, func(w *world) {
		w.reload(func(w *world) { w.settings.Restart.Budget = 1 })
		w.addTable("clicks", partialUpsert).KillConsumers(0, 1)
		w.notify("clicks")
		w.settle().restarted(1).restart()
		w.deadUpsertReplica().alert().refused(policy.BudgetSpent).says("remediation.restart.budget").restarted(1)
		w.wait(24*time.Hour).rollOver().deadUpsertReplica().alert().healed().restarted(1, 0)
	}, withRestarts, withKafka)
	run(t, "a cure of two restarts does not begin with room for one", partialUpsert, func(w *world) {
		w.reload(func(w *world) { w.settings.Restart.Budget = 1 })
		w.rollOver().TakeOffline(0)
		w.alert().refused(policy.BudgetSpent).restarted()
	}, withRestarts)
	run(t, "another table does not restart the same server at once", partialUpsert, func(w *world) {
		w.addTable("clicks", partialUpsert).KillConsumers(0, 0)
		w.notify("clicks")
		w.settle().restarted(0).deadUpsertReplica().alert().refused(policy.Cooldown).says("ack clicks").restarted(0)
		_, err := w.process.Ack("clicks", "")
		w.must(err)
		w.alert().healed().restarted(0, 0)
	}, withRestarts, vouching)
	run(t, "a restart that cures nothing is not tried again, nor that of the peer", widerUpsert, func(w *world) {
		w.Poison(0)
		w.wait(10*time.Minute).alert().ends(journal.Failed, "").restarted(0)
		w.wait(time.Hour).alert().refused(policy.SameOffset).restarted(0)
	}, withRestarts, withKafka)
	run(t, "nor for the table's other partitions", spec{Rate: 100, Partitions: 3, Upsert: "PARTIAL"}, func(w *world) {
		w.Poison(0)
		w.Poison(1)
		w.wait(10 * time.Minute).alert().wait(time.Hour).alert().refused(policy.SameOffset).restarted(0)
	}, withRestarts, withKafka)
	run(t, "nor after a person's", widerUpsert, func(w *world) {
		w.Poison(0)
		w.wait(10 * time.Minute).heal(aRestart).wait(time.Hour).alert().refused(policy.SameOffset).restarted(0)
	}, withRestarts, withKafka)
	run(t, "a person's restart spends no budget, and its cooldown runs from its end", partialUpsert, func(w *world) {
		w.reload(func(w *world) { w.settings.Restart.Budget = 1 })
		w.kubelet.start = func(server int) {
			time.Sleep(16 * time.Minute)
			w.cluster.SetServer(server, pinottest.Up)
		}
		w.deadUpsertReplica().heal(aRestart).healed().deadUpsertReplica().alert().refused(policy.Cooldown)
		w.wait(15*time.Minute).alert().healed().restarted(0, 0)
	}, withRestarts, withKafka)
	run(t, "no server is restarted for a validation that would be refused", partialUpsert, func(w *world) {
		w.reload(func(w *world) { w.settings.Restart.Budget = 6 })
		w.rollOver().TakeOffline(0)
		w.alert().healed().TakeOffline(0)
		w.wait(20*time.Minute).alert().refused(policy.SameOffset).restarted(0, 1)
	}, withRestarts)
	run(t, "one server at a time, though they share no table", soleUpsert, func(w *world) {
		w.addTable("clicks", spec{Rate: 100, Subset: []int{1}, Replicas: 1, Upsert: "PARTIAL"}).KillConsumers(1, 1)
		w.deadUpsertReplica().notify("orders", "clicks")
		w.settle().notify("orders", "clicks")
		if w.settle().history("clicks")[0].Closed.Before(w.latest().Closed) {
			w.restarted(1, 0)
		} else {
			w.restarted(0, 1)
		}
	}, withRestarts, vouching)
	run(t, "no table on the server is repaired while it is away", partialUpsert, func(w *world) {
		w.reload(func(w *world) { w.settings.MaxConcurrent = 2 })
		clicks := w.addTable("clicks", twoReplicas)
		w.kubelet.start = func(int) {}
		w.deadUpsertReplica().notify("orders")
		w.wait(3 * time.Minute)
		clicks.KillConsumers(0, 1)
		plan, err := w.process.Plan(w.Context(), "clicks", policy.Request{})
		w.must(err)
		if !strings.Contains(plan.Detail, "is restarting Server_pinot-0_8098") {
			w.Fatalf("%+v", plan)
		}
	}, withRestarts, vouching)
	run(t, "a restart waits for a repair that is under way", partialUpsert, func(w *world) {
		w.reload(func(w *world) { w.settings.MaxConcurrent = 2 })
		w.addTable("clicks", twoReplicas).Wedge(0, 0)
		w.wait(10 * time.Minute).notify("clicks")
		w.kubelet.onCall = func(int) error {
			if repairing := w.process.Status().Repairing; repairing != 1 {
				w.Errorf("%d repairs at the call", repairing)
			}
			return nil
		}
		w.wait(30 * time.Second).deadUpsertReplica().alert().healed().restarted(0)
	}, withRestarts, withKafka)
	run(t, "and is refused if that repair does not end", partialUpsert, func(w *world) {
		w.reload(func(w *world) { w.settings.MaxConcurrent = 2 })
		slow := w.addTable("clicks", spec{Rate: 10, Speed: 11, Partitions: 1})
		w.wait(time.Hour)
		slow.KillConsumers(0, 0)
		reset := policy.Request{Remedy: config.Reset}
		plan, err := w.process.Plan(w.Context(), "clicks", reset)
		w.must(err)
		reset.Confirmed = plan.Actions
		_, err = w.process.Heal(w.Context(), "clicks", reset)
		w.must(err)
		w.wait(time.Minute).deadUpsertReplica().notify("orders")
		w.wait(10 * time.Minute).refused(policy.TooManyRepairs).says("a restart waits").restarted()
	}, withRestarts, withKafka)
}
