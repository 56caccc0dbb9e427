package engine_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

func TestSmallestCure(t *testing.T) {
	run(t, "a dead thread: stand that replica down, and commit", busy, func(w *world) {
		w.KillConsumers(0, 1)
		w.alert().healed().sent(standDown1, forceCommit).proves("Server_pinot-1_8098 no longer serves", "orders__0__1__", ", past ")
		if i := w.latest(); *i.RowsAfter <= *i.RowsBefore {
			w.Errorf("rows %d to %d", *i.RowsBefore, *i.RowsAfter)
		}
	})
	run(t, "all threads dead: reset one replica, which then commits", busy, func(w *world) {
		w.KillConsumers(0)
		w.alert().healed().sent(reset0, standDown1, forceCommit)
	}, withKafka)
	run(t, "an idle partition: healed once it consumes", spec{}, func(w *world) {
		w.KillConsumers(0, 0)
		w.alert().healed().sent(reset0)
	})
	run(t, "ERROR: wait for the server's late report", busy, func(w *world) {
		w.FailStart(0, 0)
		w.notify("orders")
		w.wait(34*time.Second).sent().settle().healed().sent(standDown0, reset0, forceCommit)
	})
	run(t, "ERROR that turns OFFLINE meanwhile: validate", busy, func(w *world) {
		w.FailStart(0)
		w.notify("orders")
		w.wait(29 * time.Second).TakeOffline(0)
		w.settle().healed().sent(validation)
	})
	run(t, "frozen: stand down, and commit", busy, func(w *world) {
		w.Freeze(0, 0)
		w.wait(time.Minute).alert().healed().sent(standDown0, forceCommit)
	})
	run(t, "all frozen for ten minutes: reset", busy, func(w *world) {
		w.Freeze(0)
		w.wait(10*time.Minute).alert().healed().sent(reset0, standDown1, forceCommit)
	}, withKafka)
	run(t, "upsert with a live peer: stand down, and commit", spec{Rate: 100, Upsert: "FULL"}, func(w *world) {
		w.KillConsumers(0, 1)
		w.alert().healed().sent(standDown1, forceCommit)
	})
	run(t, "upsert with no live peer: reset", spec{Rate: 100, Upsert: "FULL", Replicas: 1}, func(w *world) {
		w.KillConsumers(0)
		w.alert().healed().sent(reset0)
	}, withKafka)
	run(t, "held back by an older segment: reset that one", spec{Rate: 100, Upsert: "PARTIAL", History: 2}, func(w *world) {
		w.FailOldSegment(1)
		w.alert().healed().sent("orders__0__0__20260101T0000Z" + reset1)
	})
	run(t, "all OFFLINE in two partitions: one validation", busy, func(w *world) {
		w.TakeOffline(0)
		w.TakeOffline(1)
		w.alert().healed().sent("POST " + validation)
	})
	run(t, "old Pinot: validation by GET", busy, func(w *world) {
		w.TakeOffline(0)
		w.alert().healed().sent("GET " + validation)
	}, onOldPinot)
	run(t, "some OFFLINE: force-commit", busy, func(w *world) {
		w.TakeOffline(0, 0)
		w.alert().healed().sent(forceCommit)
	})
	run(t, "no successor: validate", busy, func(w *world) {
		w.Seal(0)
		w.alert().healed().sent(validation)
	})
	run(t, "no successor on old Pinot: resume", busy, func(w *world) {
		w.Seal(0)
		w.alert().healed().sent(resume)
	}, onOldPinot)
	run(t, "half-finished commits: validate", filling, func(w *world) {
		w.LockIdealState(true)
		w.wait(10 * time.Minute).LockIdealState(false)
		w.alert().healed().sent(validation)
	})
	run(t, "a pauseless commit: validate at segment level", spec{Rate: 100, FlushRows: 90_000, Pauseless: true}, func(w *world) {
		w.BreakDeepStore(true)
		w.wait(25 * time.Minute).BreakDeepStore(false)
		w.alert().healed().sent(validation)
	})
	run(t, "a new partition: validate", busy, func(w *world) {
		w.AddPartition()
		w.alert().healed().sent(validation)
	}, withKafka)
	run(t, "a hole among the ids is left to a person", spec{Rate: 100, Partitions: 3}, func(w *world) {
		w.DeleteSegments(1)
		if detail := w.alert().ends(journal.Failed, policy.NoCureLeft).sent(validation).latest().Detail; !strings.Contains(detail, "--remedy=fill-partition") {
			w.Errorf("no advice in %q", detail)
		}
	})
	run(t, "from Pinot 1.6, validation fills that hole", spec{Rate: 100, Partitions: 3}, func(w *world) {
		w.cluster.UpgradeTo16("")
		w.DeleteSegments(1)
		w.alert().healed().sent(validation)
	})
}

func ignoring(text string) func(*http.Request, func() *http.Response) (*http.Response, error) {
	return func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
		if strings.Contains(r.URL.Path, text) {
			return replyOf(http.StatusOK), nil
		}
		return deliver(), nil
	}
}

func TestProofAndEscalation(t *testing.T) {
	run(t, "200 proves nothing: escalate to the cycle", busy, func(w *world) {
		w.setNetwork(ignoring("/forceCommit"))
		w.KillConsumers(0, 0)
		w.alert().healed().sent(standDown0, pause, resume)
	})
	run(t, "no escalation to a pause that cannot drain", busy, func(w *world) {
		w.setNetwork(ignoring("/reset"))
		w.KillConsumers(0)
		w.alert().ends(journal.Failed, policy.CannotDrain).sent()
	}, withKafka)
	run(t, "a replay that advances is not given up on", spec{Rate: 100, Speed: 200, Replicas: 1}, func(w *world) {
		w.wait(time.Hour).KillConsumers(0, 0)
		w.notify("orders")
		w.wait(25*time.Minute).ends(journal.Repairing, "").settle().healed().sent(reset0)
	}, withKafka)
	run(t, "reading up to the same record again is no cure", spec{Rate: 100, Replicas: 1, Partitions: 3}, func(w *world) {
		w.Poison(0)
		w.wait(10*time.Minute).alert().ends(journal.Failed, policy.CannotDrain).sent(reset0)
		w.wait(time.Hour).alert().refused(policy.SameOffset).sent(reset0)
	}, withKafka)
	run(t, "an OFFLINE partition must get to where the stream ended", spec{Rate: 100, Speed: 1000}, func(w *world) {
		w.Poison(0)
		w.TakeOffline(0)
		w.alert().ends(journal.Failed, "").sent(validation)
	})
	run(t, "a forbidden first cure gives way to an allowed cycle", busy, func(w *world) {
		w.TakeOffline(0)
		w.alert().healed().sent(pause, resume)
	}, func(w *world) { w.settings.Remedies = []config.Remedy{config.PauseResume} })
	run(t, "a call that Pinot denies ends the attempt", busy, func(w *world) {
		w.once("/forceCommit", func(func() *http.Response) (*http.Response, error) { return replyOf(http.StatusForbidden), nil })
		w.KillConsumers(0, 0)
		w.alert().ends(journal.Failed, "").sent(standDown0)
	})
}

func TestNotifications(t *testing.T) {
	run(t, "duplicates do nothing", busy, func(w *world) {
		w.TakeOffline(0)
		for range 30 {
			w.notify("orders", "orders")
			w.wait(5 * time.Second)
		}
		notices, _ := w.settle().healed().sent(pause+"?comment=pinot-guard+installation%3Dtest+token%3D", resume).told()
		if incidents := w.history(""); len(incidents) != 1 || incidents[0].Notifications != 30 || len(notices) != 1 {
			w.Errorf("incidents %+v, notices %+v", incidents, notices)
		}
	}, onlyCycle)
	run(t, "an alert is only a hint", busy, func(w *world) {
		w.alert().ends(journal.NotStalled, "").sent()
		w.notify("no_such_table", "excluded")
		w.settle().sent()
		if gone, excluded := w.process.Incidents("no_such_table")[0], w.process.Incidents("excluded")[0]; gone.Open() || excluded.Refusal != policy.TableExcluded {
			w.Errorf("%+v\n%+v", gone, excluded)
		}
	})
	for name, gates := range map[string]option{
		"without --auto-remediate": func(w *world) { w.options.AutoRemediate = false },
		"in dry run":               func(w *world) { w.options.DryRun = true },
	} {
		run(t, name+" the calls are only reported, and the stall is timed", busy, func(w *world) {
			w.KillConsumers(0)
			for range 10 {
				w.alert().ends(journal.DryRun, "")
			}
			want := []string{
				"POST /segments/orders_REALTIME/orders__0__0__20260101T0000Z/reset?targetInstance=Server_pinot-0_8098",
				"GET /segmentStoppedConsuming?instance=Server_pinot-1_8098&name=orders__0__0__20260101T0000Z&reason=pinot-guard&streamPartitionMsgOffset=0",
				"POST /tables/orders/forceCommit?segments=orders__0__0__20260101T0000Z",
			}
			if calls := w.sent().latest().Calls; !slices.Equal(calls, want) {
				w.Errorf("would send %s", calls)
			}
			w.Seal(0)
			w.Resume()
			s := journal.Summarise(w.wait(time.Hour).process.Incidents(""), time.Now())[0]
			if stall := s.Unaided[0]; s.WouldDo[config.Reset] != 1 || len(s.Did) != 0 || !stall.Over || stall.Seconds < 600 || stall.Seconds > 700 {
				w.Errorf("summary: %+v", s)
			}
			if notices, _ := w.told(); len(notices) != 2 || len(w.disk.brakes.PastRepairs) != 0 {
				w.Errorf("want a notice of the stall and one of its end, and no budget spent: %+v %+v", notices, w.disk.brakes)
			}
		}, gates, vouching)
	}
	run(t, "the history is bounded", busy, func(w *world) {
		for range 6 {
			w.wait(time.Hour).alert()
		}
		if w.restart(); len(w.process.Incidents("")) != 3 || w.latest().ID != 6 {
			w.Errorf("%+v", w.process.Incidents(""))
		}
	}, func(w *world) { w.settings.KeepIncidents = 3 })
}
