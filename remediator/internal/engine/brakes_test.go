package engine_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/planner"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// failAgain restarts the remediator first, since every brake must outlive that.
func (w *world) failAgain() *world {
	w.restart()
	w.KillConsumers(0, 0)
	return w.alert()
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) ack() *world {
	_, err := w.process.Ack("orders", "")
	w.must(err)
	return w
}

// failMany adds that many tables, each with a dead thread.
func (w *world) failMany(n int) (names []string) {
	var tables []*pinottest.Table
	for i := range n {
		names = append(names, fmt.Sprint("t", i))
		tables = append(tables, w.cluster.AddTable(spec{Name: names[i], Rate: 10}))
	}
	w.wait(time.Minute)
	for _, table := range tables {
		table.KillConsumers(0, 0)
	}
	return names
}

func (w *world) tally(want string) {
	w.Helper()
	counts := map[string]int{}
	for _, i := range w.process.Incidents("") {
		counts[string(i.Outcome)+string(i.Refusal)]++
	}
	if got := fmt.Sprint(counts); got != want {
		w.Fatalf("want %s, have %s", want, got)
	}
}

func TestBrakes(t *testing.T) {
	run(t, "allowed remedies", busy, func(w *world) {
		w.failAgain().refused(policy.RemedyNotAllowed).sent()
	}, func(w *world) { w.settings.Remedies = []config.Remedy{config.Validate} })
	run(t, "cooldown, and only a notification starts an attempt", oneReplica, func(w *world) {
		w.failAgain().healed().failAgain().refused(policy.Cooldown)
		w.wait(time.Hour).sent(reset0).alert().healed().sent(reset0, reset0)
	}, vouching)
	run(t, "a budget that a person or time restores", oneReplica, func(w *world) {
		spend := func() {
			for range 3 {
				w.wait(20 * time.Minute).failAgain().healed()
			}
			w.wait(20 * time.Minute).failAgain().refused(policy.BudgetSpent)
		}
		spend()
		w.ack().alert().healed().ack()
		spend()
		w.wait(23 * time.Hour).failAgain().healed()
	}, withKafka, func(w *world) { w.settings.KeepIncidents = 1 })
	run(t, "the same offset twice", spec{Replicas: 1}, func(w *world) {
		w.failAgain().healed().wait(time.Hour).failAgain().refused(policy.SameOffset).ack().alert().healed()
	})
	run(t, "a hold", busy, func(w *world) {
		w.hold()
		w.failAgain().refused(policy.OnHold).release()
		w.wait(time.Hour).sent().failAgain().healed()
	})
	run(t, "a hold stops a repair before its next action", busy, func(w *world) {
		w.after("/segmentStoppedConsuming", func() { w.hold() })
		w.KillConsumers(0, 0)
		w.alert().refused(policy.OnHold).sent(standDown0)
	})
	run(t, "repairs at once", busy, func(w *world) {
		names := w.failMany(4)
		w.setNetwork(ignoring("/forceCommit"))
		w.notify(names...)
		w.wait(time.Minute).tally("map[refusedtoo_many_repairs:2 repairing:2]")
	})
	run(t, "a storm releases by itself, and one table goes first", busy, func(w *world) {
		names := w.failMany(6)
		for _, name := range names {
			w.notify(name)
		}
		w.settle().sent().restart()
		w.notify(names...)
		w.settle().sent().tally("map[refusedstorm:6]")
		w.wait(10 * time.Minute).notify(names...)
		for len(w.cluster.Changes()) == 0 {
			w.wait(time.Second)
		}
		w.wait(time.Second).tally("map[refusedstorm:5 repairing:1]")
		w.wait(2 * time.Minute).tally("map[healed:6]")
	})
	run(t, "if that table's repair fails, the storm goes on", busy, func(w *world) {
		names := w.failMany(5)
		w.setNetwork(ignoring("/forceCommit"))
		w.notify(names...)
		w.wait(11 * time.Minute).notify(names[0])
		w.settle().notify(names[1:]...)
		w.settle().tally("map[failedremedy_not_allowed:1 refusedstorm:4]")
	}, onlyCommits)
}

func (w *world) plan(request policy.Request) planner.Plan {
	w.Helper()
	plan, err := w.process.Plan(w.Context(), "orders", request)
	w.must(err)
	return plan
}

func (w *world) heal(request policy.Request, between ...func()) *world {
	w.Helper()
	plan := w.plan(request)
	if request.Confirmed = plan.Actions; len(plan.Actions) == 0 {
		w.Fatalf("no plan: %+v", plan)
	}
	for _, do := range between {
		do()
	}
	_, err := w.process.Heal(w.Context(), "orders", request)
	w.must(err)
	return w.settle()
}

func TestHealOnRequest(t *testing.T) {
	first := policy.Request{Partition: new(0)}
	resetFirst := policy.Request{Partition: new(0), Remedy: config.Reset}
	refuses := func(w *world, request policy.Request, want policy.Refusal) {
		w.Helper()
		if plan := w.plan(request); plan.Refusal != want || len(plan.Actions) > 0 {
			w.Errorf("want %s, have %+v", want, plan)
		}
	}
	run(t, "commits a healthy partition, again and again", busy, func(w *world) {
		refuses(w, policy.Request{}, "")
		w.heal(first).healed().heal(first).healed().sent(forceCommit, forceCommit)
	})
	run(t, "resets each of its replicas if that remedy is named", busy, func(w *world) {
		w.heal(resetFirst).healed().heal(resetFirst).healed().sent(reset0, reset1, reset0, reset1)
	})
	run(t, "does only what was confirmed", busy, func(w *world) {
		w.KillConsumers(0, 1)
		w.heal(first).healed().sent(standDown1, forceCommit)
	})
	run(t, "stops if the table has changed", busy, func(w *world) {
		w.heal(first, func() { w.TakeOffline(0) }).refused(policy.NotApplicable).sent()
	})
	run(t, "leaves the second replica alone if the first does not come back", busy, func(w *world) {
		w.after("/reset", func() { w.FailStart(0, 0) })
		w.heal(resetFirst).ends(journal.Failed, "").sent(reset0)
	})
	run(t, "does not take a replica that was well anyway for proof", busy, func(w *world) {
		w.once("/reset", loseReply)
		w.heal(resetFirst).ends(journal.Failed, "").sent(reset0)
	})
	run(t, "obeys the guards", spec{Rate: 100, Upsert: "PARTIAL"}, func(w *world) {
		for _, remedy := range []config.Remedy{"", config.Reset, config.ForceCommit, config.PauseResume} {
			refuses(w, policy.Request{Partition: new(0), Remedy: remedy}, policy.OrderSensitive)
		}
	})
	run(t, "obeys the hold", busy, func(w *world) {
		w.heal(first, func() { w.hold() }).refused(policy.OnHold).sent()
		refuses(w, first, policy.OnHold)
	})
	run(t, "obeys the gates", busy, func(w *world) {
		w.heal(first).ends(journal.DryRun, "").sent()
	}, func(w *world) { w.options.DryRun = true })
	run(t, "fills a hole, once, and only if no other partition would be rewound", spec{Rate: 100, Partitions: 3}, func(w *world) {
		fill := policy.Request{Partition: new(1), Remedy: config.FillPartition}
		refuses(w, fill, policy.NotApplicable)
		w.DeleteSegments(1)
		w.Seal(0)
		refuses(w, fill, policy.MayRepeatRecords)
		w.Resume()
		w.once(resume, loseReply)
		w.heal(fill).healed().sent(resume + "?consumeFrom=smallest")
	})
	run(t, "names what was meant", busy, func(w *world) {
		_, err := w.process.Plan(w.Context(), "ordres", first)
		_, partitionErr := w.process.Plan(w.Context(), "orders", policy.Request{Partition: new(7)})
		if want := `real-time table "ordres" not found; did you mean orders?`; err == nil || err.Error() != want || !errors.Is(partitionErr, status.ErrNotFound) {
			w.Errorf("%v; %v", err, partitionErr)
		}
	})
}

func TestACommitThatAppliesARaisedRateLimit(t *testing.T) {
	commit := policy.Request{Partition: new(0), Remedy: config.ForceCommit}
	asleep := func(w *world) {
		w.Throttle(5)
		w.wait(10 * time.Second)
	}
	run(t, "is sent to consumers that sleep under the old one", busy, func(w *world) {
		w.Configure(0, "topic.consumption.rate.limit", "1000")
		asleep(w)
		w.heal(commit).healed().sent(forceCommit)
	}, withKafka)
	run(t, "but not where no limit accounts for the stop", busy, func(w *world) {
		asleep(w)
		if plan := w.plan(commit); plan.Refusal != policy.CommitPending {
			w.Errorf("%+v", plan)
		}
	}, withKafka)
}
