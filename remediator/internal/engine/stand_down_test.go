package engine_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func (w *world) timelineHas(texts ...string) *world {
	w.Helper()
	var timeline strings.Builder
	for _, event := range w.latest().Timeline {
		timeline.WriteString(event.Text + "\n")
	}
	for _, text := range texts {
		if !strings.Contains(timeline.String(), text) {
			w.Fatalf("want %q in:\n%s", text, &timeline)
		}
	}
	return w
}

func TestAStandDown(t *testing.T) {
	eitherWay.run(t, "keeps the cause that led to it", twoReplicas, func(w *world) {
		w.KillConsumers(0, 1)
		i := w.alert().healed().sent(standDown1, forceCommit).timelineHas("Healed by stand-down of").latest()
		if i.Cause != health.ConsumerDead || i.Partitions[0].Cause != health.ConsumerDead {
			w.Errorf("%+v", i)
		}
		w.holdsEveryRecord()
	})
	run(t, "that Pinot turns away leaves the cure to the commit", twoReplicas, func(w *world) {
		w.answering("/segmentStoppedConsuming", http.StatusForbidden).KillConsumers(0, 1)
		w.alert().healed().sent(forceCommit).timelineHas("answered 403", "Healed by force-commit")
	})
	run(t, "also at a person's request", twoReplicas, func(w *world) {
		w.answering("/segmentStoppedConsuming", http.StatusForbidden).KillConsumers(0, 1)
		w.heal(policy.Request{}).healed().sent(forceCommit)
	})
	run(t, "that the config does not name leaves the cure to the commit", twoReplicas, func(w *world) {
		w.KillConsumers(0, 1)
		w.alert().healed().sent(forceCommit)
	}, func(w *world) { w.settings.Remedies = []config.Remedy{config.Reset, config.ForceCommit} })
	run(t, "is not chosen on a dedup table", spec{Rate: 100, Partitions: 1, Dedup: true}, func(w *world) {
		w.KillConsumers(0, 1)
		w.planIsRefused(policy.Request{Remedy: config.StandDown}, policy.DedupNotOptedIn)
		w.alert().healed().sent(forceCommit)
	})
	run(t, "keeps the only copy on an upsert table, where the broker no longer asks its server", spec{Rate: 100, Upsert: "FULL"}, func(w *world) {
		w.Freeze(0, 1)
		w.wait(time.Minute).DeleteRecords(0, 1000)
		w.must(pinottest.NewClient(w.cluster).Apply(w.Context(), pinot.ResetReplica("orders", "orders__0__0__20260101T0000Z", pinottest.Server(0))))
		w.TakeOffline(1, 1)
		w.wait(5 * time.Minute).alert()
		if held := w.Records(0).InMemory[1]; len(held) == 0 || held[0].From != 0 {
			w.Errorf("the stalled replica holds %v, want the rows that have expired", held)
		}
	})
	run(t, "is not chosen on an upsert table while that server alone is current in another partition", spec{Rate: 100, Upsert: "FULL"}, func(w *world) {
		w.KillConsumers(0, 0)
		w.KillConsumers(1, 1)
		w.wait(time.Minute).alert().healed().sent(forceCommit, standDown1, "/forceCommit?segments=orders__1__")
	})
	run(t, "is refused on a partial upsert table", spec{Rate: 100, Partitions: 1, Upsert: "PARTIAL"}, func(w *world) {
		w.KillConsumers(0, 1)
		w.planIsRefused(policy.Request{Remedy: config.StandDown}, policy.OrderSensitive)
	})
	run(t, "is followed by the commit after a crash", twoReplicas, func(w *world) {
		w.KillConsumers(0, 1)
		w.after("/segmentStoppedConsuming", w.kill)
		w.notify("orders")
		w.wait(time.Minute).restart()
		w.settle().healed().sent(standDown1, forceCommit).holdsEveryRecord()
	})
}

func TestAStandDownIsRefused(t *testing.T) {
	run(t, "until the peer has read all the rows", spec{Rate: 100, Speed: 150, Partitions: 1}, func(w *world) {
		w.wait(10*time.Minute).KillConsumers(0, 0)
		w.restartServers(1)
		w.alert().refused(policy.AwaitingPeer).sent()
		w.wait(10*time.Minute).alert().healed().sent(standDown0, forceCommit)
	})
	run(t, "if the peer has read further and holds nothing", twoReplicas, func(w *world) {
		w.SetFilter("id < 0", 1<<40)
		w.rollOver().restartServers(1)
		w.SetFilter("", 1)
		w.restartServers(0).SetFilter("id < 0", 1<<40)
		w.KillConsumers(0, 0)
		w.wait(10 * time.Minute).alert().refused(policy.CopiesDiffer).sent()
	})
	run(t, "if the broker never asks the peer", twoReplicas, func(w *world) {
		w.KillConsumers(0, 0)
		w.alert().refused(policy.EvidenceIncomplete).says("never asked").sent()
	}, func(w *world) { w.cluster.PrefersServer0 = true })
}

func TestACommitIsRefusedForAReplicaWhoseCauseLasts(t *testing.T) {
	run(t, "in the same attempt", twoReplicas, func(w *world) {
		w.Block(0, true)
		w.wait(time.Minute).alert().refused(policy.ReplicaShort).says("Server_pinot-0_8098 stalled again").sent(standDown0, forceCommit, standDown0)
		w.wait(time.Hour).restart()
		w.alert().refused(policy.ReplicaShort).sent(standDown0, forceCommit, standDown0)

		w.Block(0, false)
		w.heal(policy.Request{}).healed().sent(standDown0, forceCommit, standDown0, forceCommit).holdsEveryRecord()
	})
	run(t, "in a later one, whatever the cooldown", twoReplicas, func(w *world) {
		w.Freeze(0, 0)
		w.wait(time.Minute).alert().healed().Freeze(0, 0)
		w.wait(time.Minute).alert().refused(policy.ReplicaShort).sent(standDown0, forceCommit, standDown0)
	})
	run(t, "after each of Pinot's own commits, whatever the budget", spec{Rate: 100, Partitions: 1, FlushRows: 120_000}, func(w *world) {
		w.Block(0, true)
		for range 24 {
			w.wait(5 * time.Minute).alert()
		}
		if w.refused(policy.ReplicaShort); len(w.cluster.Changes()) < 3+w.settings.Budget {
			w.Errorf("too few stand-downs to pass the budget: %q", w.cluster.Changes())
		}
	})
	run(t, "with no pause in its place, where it cannot be stood down", twoReplicas, func(w *world) {
		w.answering("/segmentStoppedConsuming", http.StatusForbidden).Block(0, true)
		w.wait(time.Minute).alert().ends(journal.Failed, policy.NoCureLeft).sent(forceCommit)
	})
	run(t, "and for one whose thread does not end", twoReplicas, func(w *world) {
		w.Wedge(0, 0)
		w.wait(time.Minute).alert().ends(journal.Failed, policy.ReplicaStuck).says("a restart of Server_pinot-0_8098").sent(standDown0)
	})
}

func TestARecoveryThatIsNotOurs(t *testing.T) {
	run(t, "says that the server may still be broken", spec{Rate: 100, Partitions: 1, FlushRows: 50_000, CommitTime: 2 * time.Minute}, func(w *world) {
		w.wait(445*time.Second).KillConsumers(0, 0)
		w.alert().refused(policy.AwaitingPeer).sent()
		w.wait(5*time.Minute).timelineHas("Pinot recovered by itself", "may still be broken")
	})
}

func TestACommitThatWasNeverSent(t *testing.T) {
	run(t, "gets no credit for Pinot's own", filling, func(w *world) {
		w.TakeOffline(0, 0)
		w.once("/forceCommit", func(func() *http.Response) (*http.Response, error) {
			w.kill()
			return nil, errLost
		})
		w.notify("orders")
		w.wait(10 * time.Minute).restart()
		w.settle().ends(journal.NotStalled, "").says("may have recovered by itself").sent()
	})
}

func TestAPersonsRepairStaysTheirsAfterACrash(t *testing.T) {
	run(t, "in an alert's incident", twoReplicas, func(w *world) {
		w.TakeOffline(0)
		w.alert().refused(policy.RemedyNotAllowed).after("/periodictask/run", w.kill)
		_, err := w.process.Heal(w.Context(), "orders", policy.Request{Confirmed: w.plan(policy.Request{}).Actions})
		w.must(err)
		w.wait(time.Minute).restart()
		if attempts := w.settle().healed().latest().Attempts; !attempts[len(attempts)-1].Requested {
			w.Errorf("%+v", attempts)
		}
	}, func(w *world) { w.settings.Remedies = nil })
}
