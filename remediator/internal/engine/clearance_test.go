package engine_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/clearance"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// answers asks about server 0, and checks the reasons as clitest.Missing does.
func (w *world) answers(question clearance.Question, want policy.Answer, signs ...string) *world {
	w.Helper()
	w.wait(time.Second)
	reply := clearance.Reply{Pending: true}
	for reply.Pending {
		var err error
		reply, err = w.process.desk.Ask(w.Context(), question, pinottest.Server(0))
		w.must(err)
	}
	if text := fmt.Sprint(reply.Summary, reply.Reasons); reply.Answer != want || clitest.Missing(text, signs...) != nil {
		w.Errorf("want %s with %q, have %s", want, signs, text)
	}
	return w
}

// leaveBehind has one server read a batch of a new table at a speed, and the other at once.
func (w *world) leaveBehind(server int, s spec, speed, batch int64) {
	clicks := w.addTable("clicks", s)
	clicks.SetSpeed(server, speed)
	clicks.Produce(0, batch)
	w.wait(10 * time.Minute)
}

func (w *world) hangWhilePaused(server int) {
	w.Pause("ADMINISTRATIVE", "")
	w.wait(time.Minute).cluster.SetServer(server, pinottest.Hung)
}

func TestMayAPersonRestartAServer(t *testing.T) {
	for _, c := range []struct {
		name    string
		arrange func(*world)
		want    policy.Answer
		signs   []string
	}{
		{"all is well", func(*world) {}, policy.Yes, nil},
		{"a hold binds only the remediator", func(w *world) { w.hold() }, policy.Yes, nil},
		{"so does a table's dry run", func(w *world) { w.reload(func(w *world) { w.settings.DryRun = true }) }, policy.Yes, nil},
		{"a person has closed it to queries", func(w *world) {
			w.describeInstance(func() string {
				return `{"enabled": true, "queriesDisabled": "true", "shutdownInProgress": false, "hostName": "pinot-0", "adminPort": 8097}`
			})
		}, policy.Yes, nil},
		{"its own thread is dead", func(w *world) { w.KillConsumers(0, 0) }, policy.Yes, nil},
		{"it is down, as is its peer", func(w *world) {
			w.cluster.SetServer(0, pinottest.Killed)
			w.cluster.SetServer(1, pinottest.Killed)
		}, policy.Yes, []string{"down already"}},
		{"every table in the way is named", func(w *world) {
			w.addTable("excluded", spec{Rate: 100, Replicas: 1})
			w.addTable("clicks", busy).DeleteRecords(1, 200)
			w.startServerWith(0, serverSettings{}).wait(time.Minute)
		}, policy.No, []string{"catch_up_unproven:", "clicks (", "excluded (only_replica)", "!orders"}},
		{"expired records", func(w *world) { w.DeleteRecords(0, 200) }, policy.No, []string{"orders (records_expired)"}},
		{"an only replica of an offline table", func(w *world) { w.addOfflineTable(`"Server_pinot-0_8098": "ONLINE"`) }, policy.No, []string{"archive_OFFLINE (only_replica)"}},
		{"an only replica still serves its rows when its thread is dead", func(w *world) {
			w.addTable("clicks", oneReplica).KillConsumers(0, 0)
			w.wait(time.Minute)
		}, policy.No, []string{"clicks (only_replica)"}},
		{"its peer's thread is dead", func(w *world) { w.KillConsumers(0, 1) }, policy.No, []string{"orders (only_replica)", "up to date"}},
		{"its peer hangs on a slow stream", func(w *world) {
			w.addTable("clicks", spec{Rate: 1}).Freeze(0, 1)
			w.wait(time.Minute)
		}, policy.No, []string{"clicks (only_replica)"}},
		{"its peer is still reading a segment again", func(w *world) {
			w.addTable("clicks", slowToReplay)
			w.wait(30 * time.Minute).restartServers(1)
		}, policy.No, []string{"clicks (only_replica)"}},
		{"its peer has read little of a burst", func(w *world) { w.leaveBehind(1, spec{}, 100, 500_000) }, policy.No, []string{"clicks (only_replica)"}},
		{"its peer is a few records and many minutes behind", func(w *world) { w.leaveBehind(1, spec{Rate: 1}, 1, 900) }, policy.No, []string{"clicks (only_replica)"}},
		{"its peer hangs while nothing is read", func(w *world) { w.hangWhilePaused(1) }, policy.CannotTell, []string{"Server_pinot-1_8098 does not answer"}},
		{"it is starting", func(w *world) { w.cluster.SetServer(0, pinottest.Starting) }, policy.No, []string{"server_restarting:"}},
		{"its peer is down", func(w *world) { w.cluster.SetServer(1, pinottest.Killed) }, policy.No, []string{"server_down:", "!orders"}},
		{"a rebalance", func(w *world) { w.Rebalance(true) }, policy.No, []string{"rebalancing:"}},
		{"a table has lost rows", func(w *world) {
			w.disk.brakes.Shortfalls = map[string]policy.Shortfall{"orders": {}}
			w.restart()
		}, policy.No, []string{"ack orders"}},
		{"a table cannot be read", func(w *world) { w.answering("/orders/pauseStatus", http.StatusInternalServerError) }, policy.CannotTell, []string{"orders (evidence_incomplete)"}},
		{"a view cannot be read", func(w *world) { w.answering("/idealstate", http.StatusInternalServerError) }, policy.CannotTell, nil},
		{"the live servers cannot be read", func(w *world) { w.answering("/liveinstances", http.StatusInternalServerError) }, policy.CannotTell, nil},
		{"no server can be listed", func(w *world) { w.answering("/instances", http.StatusInternalServerError) }, policy.CannotTell, nil},
	} {
		run(t, c.name, busy, func(w *world) {
			c.arrange(w)
			w.answers(clearance.CanRestart, c.want, c.signs...).sent()
		}, withKafka)
	}
	run(t, "without Kafka access, until a pause has committed the rows", busy, func(w *world) {
		w.answers(clearance.CanRestart, policy.CannotTell, "orders (replay_unproven)", "pause the table")
		w.Pause("ADMINISTRATIVE", "")
		w.wait(time.Minute).answers(clearance.CanRestart, policy.Yes)
	})
	run(t, "an alert says that its peer hangs", busy, func(w *world) {
		w.hangWhilePaused(1)
		w.serverAlert(1).answers(clearance.CanRestart, policy.No, "server_down: An alert says")
	}, withRestarts, withKafka)
	run(t, "the remediator is about to restart its peer", partialUpsert, func(w *world) {
		w.kubelet.onCall = func(int) error {
			time.Sleep(3 * time.Minute)
			return nil
		}
		w.KillConsumers(0, 1)
		w.wait(time.Minute).notify("orders")
		w.wait(time.Minute).answers(clearance.CanRestart, policy.No, "is restarting Server_pinot-1_8098").settle()
	}, withRestarts, withKafka)
	run(t, "a repair is changing a table", busy, func(w *world) {
		w.TakeOffline(0)
		w.after("/periodictask/run", func() { time.Sleep(2 * time.Minute) })
		w.wait(time.Minute).notify("orders")
		w.wait(30*time.Second).answers(clearance.CanRestart, policy.No, "are being repaired (1)").settle()
	}, withKafka)
	run(t, "its peer goes down during the check", busy, func(w *world) {
		w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
			defer func() {
				if r.URL.Path == "/sql" {
					w.cluster.SetServer(1, pinottest.Stopped)
				}
			}()
			return deliver(), nil
		})
		w.answers(clearance.CanRestart, policy.No, "server_down:")
	}, withKafka)
}

// whileAnotherTableIsSlow has a survey go on for minutes after its look at orders, and lets something happen meanwhile.
func (w *world) whileAnotherTableIsSlow(happen func()) {
	w.addTable("slow", busy)
	w.wait(time.Minute)
	w.once("/slow/schema", func(deliver func() *http.Response) (*http.Response, error) {
		time.Sleep(5 * time.Second)
		happen()
		time.Sleep(40 * time.Second)
		return deliver(), nil
	})
}

func TestALongSurveyEndsOnFreshEvidence(t *testing.T) {
	run(t, "nothing changes", busy, func(w *world) {
		w.whileAnotherTableIsSlow(func() {})
		w.answers(clearance.CanRestart, policy.Yes)
	}, withKafka)
	for name, fault := range map[string]func(*world){
		"a peer's thread dies": func(w *world) { w.KillConsumers(0, 1) },
		"a peer hangs":         func(w *world) { w.Freeze(0, 1) },
	} {
		run(t, name, busy, func(w *world) {
			w.whileAnotherTableIsSlow(func() { fault(w) })
			w.answers(clearance.CanRestart, policy.No, "orders (only_replica)")
		}, withKafka)
	}
	run(t, "the consumers can no longer be read", busy, func(w *world) {
		w.whileAnotherTableIsSlow(func() { w.answering("/orders/consumingSegmentsInfo", http.StatusInternalServerError) })
		w.answers(clearance.CanRestart, policy.CannotTell, "orders (evidence_incomplete)")
	}, withKafka)
}

func TestIsAServerBack(t *testing.T) {
	run(t, "through a restart", slowToReplay, func(w *world) {
		w.wait(30*time.Minute).answers(clearance.CaughtUp, policy.Yes)
		w.cluster.SetServer(0, pinottest.Stopped)
		w.answers(clearance.CaughtUp, policy.No, "not running")
		w.cluster.SetServer(0, pinottest.Starting)
		w.answers(clearance.CaughtUp, policy.No, "has not finished its start")
		w.cluster.SetServer(0, pinottest.Up)
		w.answers(clearance.CaughtUp, policy.No, "orders: It has only reached offset")
		w.wait(30*time.Minute).answers(clearance.CaughtUp, policy.Yes).sent()
	})
	run(t, "an only replica must reach the stream's end", spec{Rate: 100, Speed: 300, Partitions: 1, Replicas: 1}, func(w *world) {
		w.wait(30*time.Minute).restartServers(0).answers(clearance.CaughtUp, policy.No, "only reached offset")
		w.wait(30*time.Minute).answers(clearance.CaughtUp, policy.Yes)
	})
	run(t, "which Pinot 0.11 does not give", oneReplica, func(w *world) {
		w.answers(clearance.CaughtUp, policy.CannotTell, "does not say how far")
	}, onOldPinot)
	run(t, "a replica is in ERROR", busy, func(w *world) {
		w.FailStart(1, 0)
		w.answers(clearance.CaughtUp, policy.No, "has not loaded 1 of its segments")
	})
	run(t, "it has read little of a burst", busy, func(w *world) {
		w.leaveBehind(0, spec{}, 100, 500_000)
		w.answers(clearance.CaughtUp, policy.No, "clicks: It has only reached offset")
	})
	for replicas := 1; replicas <= 2; replicas++ {
		run(t, fmt.Sprint("it is a few records and many minutes behind, with replicas: ", replicas), busy, func(w *world) {
			w.leaveBehind(0, spec{Rate: 1, Replicas: replicas}, 1, 900)
			w.answers(clearance.CaughtUp, policy.No, "clicks: It has only reached offset")
		})
	}
	run(t, "a replica is OFFLINE", busy, func(w *world) {
		w.TakeOffline(1, 0)
		w.answers(clearance.CaughtUp, policy.No, "partition 1 is OFFLINE", "heal orders")
	})
	run(t, "it hangs while nothing is read", busy, func(w *world) {
		w.hangWhilePaused(0)
		w.answers(clearance.CaughtUp, policy.CannotTell, "/appconfigs")
	})
	run(t, "it is closed to queries", busy, func(w *world) {
		w.describeInstance(func() string { return `{"enabled": true, "queriesDisabled": "true", "shutdownInProgress": false}` })
		w.answers(clearance.CaughtUp, policy.No, "closed it to queries")
	})
	run(t, "a table cannot be read", busy, func(w *world) {
		w.answering("/consumingSegmentsInfo", http.StatusInternalServerError).answers(clearance.CaughtUp, policy.CannotTell, "orders (evidence_incomplete)")
	})
}
