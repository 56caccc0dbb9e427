package engine_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func TestGuards(t *testing.T) {
	dead, offline := func(w *world) { w.KillConsumers(0, 0) }, func(w *world) { w.TakeOffline(0) }
	allDead := func(w *world) { w.KillConsumers(0) }
	oneOffline := func(w *world) { w.TakeOffline(0, 0) }
	then := func(steps ...func(*world)) func(*world) {
		return func(w *world) {
			for _, step := range steps {
				step(w)
			}
		}
	}
	waiting := func(d time.Duration) func(*world) { return func(w *world) { w.wait(d) } }
	server := func(i int, state pinottest.ServerState) func(*world) {
		return func(w *world) { w.cluster.SetServer(i, state) }
	}
	failing := func(text string, delay time.Duration) func(*world) {
		return func(w *world) {
			w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
				if strings.Contains(r.URL.Path, text) {
					if time.Sleep(delay); delay == 0 {
						return replyOf(http.StatusInternalServerError), nil
					}
				}
				return deliver(), nil
			})
		}
	}
	brokenDeepStore := func(w *world) { w.BreakDeepStore(true) }
	partial, dedup := spec{Rate: 100, Upsert: "PARTIAL"}, spec{Rate: 100, Dedup: true}

	for _, c := range []struct {
		name    string
		table   spec
		fault   func(*world)
		want    policy.Refusal
		options []option
	}{
		{"reset on partial upsert", spec{Rate: 100, Upsert: "PARTIAL", Replicas: 1}, dead, policy.OrderSensitive, nil},
		{"validation on partial upsert", partial, offline, policy.OrderSensitive, nil},
		{"force-commit on partial upsert", partial, oneOffline, policy.OrderSensitive, nil},
		{"pause on partial upsert", partial, oneOffline, policy.OrderSensitive, []option{onlyCycle}},
		{"reset on dedup", dedup, allDead, policy.DedupNotOptedIn, nil},
		{"validation on dedup", dedup, offline, policy.DedupNotOptedIn, nil},
		{"reset of rows that Kafka has deleted", busy, then(allDead, func(w *world) { w.DeleteRecords(0, 1) }), policy.RecordsExpired, []option{withKafka}},
		{"reset of rows that Kafka is about to delete", spec{Rate: 100, Retention: time.Hour}, then(allDead, waiting(55*time.Minute)), policy.RecordsExpired, []option{withKafka}},
		{"a resume that would replay deleted rows", busy, then(offline, func(w *world) { w.DeleteRecords(0, 1) }), policy.RecordsExpired, []option{withKafka, onlyCycle}},
		{"reset of an old segment, without Kafka", spec{}, then(allDead, waiting(7*time.Hour)), policy.SegmentTooOld, nil},
		{"validation that would replay another, old partition", spec{}, then(waiting(7*time.Hour), func(w *world) { w.Seal(0); w.TakeOffline(1) }), policy.SegmentTooOld, nil},
		{"a person's pause", busy, then(offline, func(w *world) { w.Pause(pinot.ReasonAdministrative, "migration") }), policy.PausedByOthers, nil},
		{"Pinot's own pause", busy, then(offline, func(w *world) { w.Pause("STORAGE_QUOTA_EXCEEDED", "") }), policy.PausedByOthers, nil},
		{"a disabled table", busy, then(dead, func(w *world) { w.Disable() }), policy.TableDisabled, nil},
		{"a rebalance", busy, then(dead, func(w *world) { w.Rebalance(true) }), policy.Rebalancing, nil},
		{"jobs that cannot be read", busy, then(dead, failing("/jobs", 0)), policy.EvidenceIncomplete, nil},
		{"metadata that cannot be read", busy, then(dead, failing("/metadata", 0)), policy.EvidenceIncomplete, nil},
		{"a controller that fails", busy, then(dead, failing("/", 0)), policy.EvidenceIncomplete, nil},
		{"a hung server", busy, then(offline, server(1, pinottest.Hung)), policy.EvidenceIncomplete, nil},
		{"an unreachable stream", busy, then(offline, func(w *world) { w.cluster.CutStream(true) }), policy.EvidenceIncomplete, nil},
		{"a slow stream", busy, then(offline, failing("/consumingSegmentsInfo", 4*time.Second)), policy.StreamSlow, nil},
		{"a restarting server", busy, then(oneOffline, server(0, pinottest.Starting)), policy.ServerRestarting, nil},
		{"a server that is down", busy, server(0, pinottest.Killed), policy.NoSafeCure, nil},
		{"a commit that may yet finish", filling, then(brokenDeepStore, waiting(time.Minute)), policy.CommitPending, nil},
		{"a failing commit", filling, then(brokenDeepStore, waiting(10*time.Minute)), policy.NoSafeCure, nil},
		{"reset while another partition's commit fails", filling, then(brokenDeepStore, func(w *world) { w.FailStart(0) }, waiting(time.Minute)), policy.CommitPending, nil},
		{"validation while a commit fails", filling, then(brokenDeepStore, offline, waiting(time.Minute)), policy.CommitPending, nil},
		{"validation on a blocked controller", spec{Rate: 100, FlushRows: 9000, Partitions: 5},
			then(offline, func(w *world) { w.LockIdealState(true) }, waiting(10*time.Minute)), policy.CommitPending, nil},
		{"reset beside a pauseless commit that is stuck", spec{Rate: 100, FlushRows: 9000, Pauseless: true, Partitions: 1},
			then(brokenDeepStore, waiting(time.Minute), func(w *world) { w.KillConsumers(0) }), policy.CommitPending, nil},
		{"a pause on a half-finished commit", filling, then(func(w *world) { w.LockIdealState(true) }, waiting(10*time.Minute)), policy.NoSafeCure, []option{onlyCycle}},
		{"validation of a commit that Pinot still waits for", filling, then(func(w *world) { w.LockIdealState(true) }, waiting(2*time.Minute)), policy.CommitPending,
			[]option{func(w *world) { w.limits.CommitGrace = time.Second }}},
		{"a recreated topic", busy, func(w *world) { w.RecreateTopic() }, policy.NoSafeCure, nil},
		{"validation beside a finished upsert segment in ERROR", spec{Rate: 100, Upsert: "FULL", History: 2},
			then(offline, func(w *world) { w.FailOldSegment(0) }), policy.ErrorSegments, nil},
		{"several topics that start at the largest offset", spec{Rate: 100, Topics: 2, FromLargest: true}, offline, policy.MaySkipRecords, nil},
		{"a pause with every thread of a partition dead", busy, func(w *world) { w.KillConsumers(0) }, policy.CannotDrain, []option{onlyCycle}},
		{"a pause with no comment", busy, offline, policy.PauseNotOptedIn, []option{onlyCycle, onOldPinot}},
	} {
		run(t, c.name, c.table, func(w *world) {
			c.fault(w)
			if w.alert().refused(c.want).sent().latest().Detail == "" || len(w.disk.brakes.PastRepairs) > 0 {
				w.Errorf("want advice and no budget spent: %+v %+v", w.latest(), w.disk.brakes)
			}
		}, c.options...)
	}
}

func TestGuardsLetThroughWhatIsSafe(t *testing.T) {
	run(t, "an old segment whose records Kafka is seen to hold", spec{Replicas: 1}, func(w *world) {
		w.Produce(0, 100)
		w.wait(7*time.Hour).KillConsumers(0, 0)
		w.alert().healed().sent(reset0)
	}, withKafka)
	run(t, "dedup, opted in", spec{Rate: 100, Dedup: true}, func(w *world) {
		w.KillConsumers(0)
		w.alert().healed().sent(reset0, standDown1, forceCommit)
	}, withKafka, func(w *world) { w.settings.ReplayDedup = true })
	run(t, "several topics that start at the smallest offset", spec{Rate: 100, Topics: 2}, func(w *world) {
		w.TakeOffline(10000)
		w.alert().healed().sent(validation)
	})
	run(t, "a pause with no comment, opted in", busy, func(w *world) {
		w.TakeOffline(0)
		w.alert().healed().sent(pause, resume)
	}, onlyCycle, onOldPinot, func(w *world) { w.settings.PauseWithoutComment = true })
	run(t, "a short commit in another partition", spec{Rate: 100, FlushRows: 7000, CommitTime: 12 * time.Second}, func(w *world) {
		w.TakeOffline(0)
		w.alert().healed().sent(validation)
	})
	run(t, "a dead thread whose build failed at the flush threshold", spec{Rate: 100, FlushRows: 9000, Partitions: 1, Replicas: 1}, func(w *world) {
		w.BreakDeepStore(true)
		w.wait(time.Minute).KillConsumers(0, 0)
		w.after("/reset", func() { time.AfterFunc(time.Minute, func() { w.BreakDeepStore(false) }) })
		if proof := w.alert().healed().sent(reset0).latest().Proof; strings.Contains(proof, "orders__0__0__") {
			w.Errorf("healed before the segment committed: %s", proof)
		}
	}, withKafka)
}

func TestPartialUpsertNamesTheServers(t *testing.T) {
	run(t, "OFFLINE", spec{Rate: 100, Upsert: "PARTIAL"}, func(w *world) {
		w.TakeOffline(0)
		if detail := w.alert().latest().Detail; !strings.Contains(detail, "Restart Server_pinot-0_8098 and Server_pinot-1_8098 now") {
			w.Error(detail)
		}
	}, withKafka)
}
