package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

func (w *world) attemptsAre(want string) *world {
	w.Helper()
	var have []string
	for _, a := range w.latest().Attempts {
		have = append(have, fmt.Sprint(a.Count, " ", a.Outcome))
	}
	if strings.Join(have, ", ") != want {
		w.Fatalf("want %s, have %+v", want, w.latest().Attempts)
	}
	return w
}

func (w *world) summary() journal.Summary {
	return journal.Summarise(w.process.Incidents("orders"), time.Now())[0]
}

func TestAFailureStaysAFailure(t *testing.T) {
	run(t, "through refusals and a restart, and in the summary after a later cure", oneReplica, func(w *world) {
		w.setNetwork(ignoring("/reset"))
		w.failAgain().attemptsAre("1 failed").restart()
		w.alert().alert().attemptsAre("1 failed, 2 refused")
		i := w.latest()
		if i.Result() != journal.Failed || !strings.HasPrefix(i.Account(), "The last repair failed. The cure did not work") {
			w.Errorf("%s: %s", i.Result(), i.Account())
		}
		if s := w.summary(); s.Outcomes[journal.Failed] != 1 || s.FailedRepairs != 1 || w.process.Status().Open[0].Outcome != journal.Failed {
			w.Errorf("%+v", s)
		}
		w.setNetwork(nil)
		w.heal(policy.Request{}).healed().attemptsAre("1 failed, 2 refused, 1 healed")
		if s := w.summary(); s.Outcomes[journal.Healed] != 1 || s.FailedRepairs != 1 || s.Did[config.Reset] != 1 || !w.latest().Attempts[2].Requested {
			w.Errorf("%+v", s)
		}
	}, func(w *world) { w.settings.Remedies = []config.Remedy{config.Reset} }, vouching)
}

func TestEveryPartitionIsTold(t *testing.T) {
	bothAreTold := func(w *world, notices int) {
		w.Helper()
		told, _ := w.told()
		isEvidence := func(e journal.Event) bool {
			return e.Kind == journal.EvidenceEvent && strings.HasPrefix(e.Text, "Partition 1, consumer_dead")
		}
		if len(told) != notices || len(told[notices-1].Partitions) != 2 || !slices.ContainsFunc(w.latest().Timeline, isEvidence) {
			w.Fatalf("%d notices: %+v", len(told), told)
		}
	}
	run(t, "one that fails later under a brake, once", busy, func(w *world) {
		w.hold().failAgain().KillConsumers(1, 0)
		bothAreTold(w.wait(untilWatched), 2)
		w.restart()
		bothAreTold(w.alert().alert(), 2)
	})
	run(t, "one that a notification finds, though the outcome is the same", busy, func(w *world) {
		w.failAgain().ends(journal.DryRun, "").KillConsumers(1, 0)
		bothAreTold(w.alert(), 2)
	}, func(w *world) { w.options.DryRun = true })
	run(t, "one that fails during a repair", busy, func(w *world) {
		w.after("/forceCommit", func() { w.KillConsumers(1, 0) })
		bothAreTold(w.failAgain().healed(), 1)
		if left := w.latest().Unrecovered(); left != nil {
			w.Errorf("%v have not recovered", left)
		}
	})
	run(t, "and which of them is well again", busy, func(w *world) {
		w.hold().KillConsumers(1, 0)
		w.failAgain().release().heal(policy.Request{Partition: new(1)})
		if i := w.healed().latest(); !i.Open() || !slices.Equal(i.Unrecovered(), []int{0}) || !strings.Contains(i.Account(), "Still stalled: partition 0.") {
			w.Errorf("%+v", i)
		}
		if i := w.alert().healed().latest(); i.Open() || i.ID != 1 || i.HealedInPart() {
			w.Errorf("%+v", i)
		}
	})
}

func TestAnIncidentKeepsTheException(t *testing.T) {
	run(t, "of a dead thread", busy, func(w *world) {
		if p := w.failAgain().healed().latest().Partitions[0]; p.Exception != "IOException: No space left on device; within RuntimeException: the build failed" || p.ExceptionSummary != "IOException" {
			w.Errorf("%+v", p)
		}
	})
}

func TestTheTimeToHealCountsFromTheStall(t *testing.T) {
	run(t, "an alert that comes ten minutes late", busy, func(w *world) {
		w.KillConsumers(0, 0)
		w.must(w.wait(10 * time.Minute).process.Notify([]engine.Alert{{Table: "orders", StartsAt: time.Now().Add(-10 * time.Minute)}}))
		registry := prometheus.NewRegistry()
		w.settle().healed().process.register(registry)
		families, err := registry.Gather()
		w.must(err)
		var seconds float64
		for _, family := range families {
			if family.GetName() == "pinot_remediator_time_to_heal_seconds" {
				seconds = family.GetMetric()[0].GetHistogram().GetSampleSum()
			}
		}
		if seconds < 600 || seconds > 660 {
			w.Errorf("%v s", seconds)
		}
	})
}

func TestALateAlertsIncident(t *testing.T) {
	run(t, "stays, names the one that it follows, and is no part of the summary", busy, func(w *world) {
		w.failAgain().healed().alert().restart()
		late, err := w.process.Engine.Incident(w.Context(), 2)
		if err != nil || late.EchoOf != 1 || !strings.Contains(late.Account(), "late alert of incident 1") || w.summary().Incidents != 1 {
			w.Errorf("%v: %+v", err, late)
		}
		if next := w.failAgain().latest(); next.ID != 3 {
			w.Errorf("the next incident is %d", next.ID)
		}
	})
	run(t, "no number is given twice, even if its incident has been dropped", busy, func(w *world) {
		w.hold().failAgain().notify("no_such_table")
		w.settle().restart()
		w.notify("another")
		if incidents := w.process.Incidents(""); len(incidents) != 2 || incidents[0].ID != 3 {
			w.Errorf("%+v", incidents)
		}
	}, func(w *world) { w.settings.KeepIncidents = 1 })
}

func TestARestartStrandsNoRequest(t *testing.T) {
	cutShort := func(w *world, request policy.Request) journal.Incident {
		w.Helper()
		request.Confirmed = w.plan(request).Actions
		_, err := w.process.Heal(w.Context(), "orders", request)
		w.must(err)
		w.wait(time.Second).restart()
		return w.wait(time.Second).refused(policy.NotApplicable).says("Run the command again").latest()
	}
	run(t, "a skip", slow, func(w *world) {
		if cutShort(w.behind(0), policy.Request{Remedy: config.Skip}).Open() {
			w.Error("it is still open")
		}
		w.settle().sentSinceSetup()
	}, optedIn)
	run(t, "a heal of an alert's incident, which stays open", busy, func(w *world) {
		if !cutShort(w.hold().failAgain().release(), policy.Request{}).Open() {
			w.Error("it was closed")
		}
		w.sent().alert().healed()
	})
}

func TestAnIncidentKeepsTheGapsThatLeaveTheLedger(t *testing.T) {
	run(t, "through a restart", busy, func(w *world) {
		w.TakeOffline(0)
		during := w.alert().healed().latest().Opened
		lost := journal.Gap{ID: 1, Table: "orders", State: journal.GapLost, Found: during}
		gaps := []journal.Gap{
			lost,
			{ID: 2, Table: "orders", State: journal.GapOpen, Found: during},
			{ID: 3, Table: "orders", State: journal.GapClosed, Found: during},
			{ID: 4, Table: "orders", State: journal.GapLost, Found: during.Add(-time.Hour)},
			{ID: 5, Table: "clicks", State: journal.GapLost, Found: during},
			lost,
		}
		w.process.KeepGaps(gaps)
		w.wait(time.Second).restart()
		kept := w.latest().DroppedGaps
		if len(kept) != 2 || kept[0].State != journal.GapLost || kept[1].State != journal.GapDismissed {
			w.Errorf("%+v", kept)
		}
	})
}
