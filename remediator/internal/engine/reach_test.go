package engine_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func TestARefusalCoversAllThatARemedyReaches(t *testing.T) {
	run(t, "on old Pinot a forced commit takes every partition", busy, func(w *world) {
		w.TakeOffline(0, 0)
		w.KillConsumers(1)
		w.planIsRefused(policy.Request{Partition: new(0)}, policy.CannotDrain)
	}, onOldPinot)
	run(t, "on new Pinot it takes only its own", busy, func(w *world) {
		w.TakeOffline(0, 0)
		w.KillConsumers(1)
		w.heal(policy.Request{Partition: new(0)}).sent(forceCommit).holdsEveryRecord()
	})
	run(t, "validation may replay one OFFLINE replica of another partition", busy, func(w *world) {
		w.TakeOffline(0)
		w.TakeOffline(1, 0)
		w.DeleteRecords(1, 200)
		w.planIsRefused(policy.Request{Partition: new(0)}, policy.RecordsExpired)
		w.alert().healed().sent("/forceCommit?segments=orders__1__", validation).holdsEveryRecord()
	}, withKafka)
	run(t, "a skip may move another partition that is behind", slow, func(w *world) {
		w.behind(0).wait(50 * time.Minute).behind(1)
		request := policy.Request{Remedy: config.Skip, Partition: new(1)}
		if warnings := strings.Join(w.plan(request).Warnings, " "); !strings.Contains(warnings, "jump if they commit meanwhile: 0.") {
			w.Errorf("warnings: %s", warnings)
		}
		w.facts().Retention = 40 * time.Minute
		if detail := w.planIsRefused(request, policy.RetentionTooShort).Detail; !strings.Contains(detail, "partition 0's gap") {
			w.Error(detail)
		}
	}, optedIn)
}

func TestASkipIsRefusedByTheCommonGuards(t *testing.T) {
	for _, c := range []struct {
		name    string
		fault   func(*world)
		refusal policy.Refusal
	}{
		{"a read that fails", func(w *world) { w.answering("/jobs", http.StatusInternalServerError) }, policy.EvidenceIncomplete},
		{"a hung server", func(w *world) { w.cluster.SetServer(1, pinottest.Hung) }, policy.EvidenceIncomplete},
		{"a restarting server", func(w *world) { w.reportShuttingDown() }, policy.ServerRestarting},
		{"a slow stream", func(w *world) { w.delayConsumerReads(func(int64) bool { return true }) }, policy.StreamSlow},
		{"rows that cannot be counted", func(w *world) { w.answering("/sql", http.StatusInternalServerError) }, policy.EvidenceIncomplete},
		{"a rebalance", func(w *world) { w.Rebalance(true) }, policy.Rebalancing},
		{"consumers that have just stopped, as for a commit", func(w *world) {
			time.AfterFunc(7*time.Second, func() { w.Freeze(0) })
		}, policy.CommitPending},
		{"a commit that waits", func(w *world) {
			w.BreakDeepStore(true)
			w.must(pinottest.NewClient(w.cluster).Apply(w.Context(), pinot.ForceCommit("orders", "orders__1__0__20260101T0000Z")))
			w.wait(time.Minute)
		}, policy.CommitPending},
		{"replicas that hold different rows", func(w *world) {
			w.DeleteRecords(0, 200)
			w.restartServers(1).Produce(0, 500_000)
			w.wait(time.Minute)
		}, policy.CopiesDiffer},
	} {
		run(t, c.name, slow, func(w *world) {
			c.fault(w.behind(0))
			before := w.cluster.Changes()
			w.breach().refused(c.refusal).sent(before...)
		}, optedIn)
	}
}

// reportShuttingDown has server 1 say that it is about to stop, while its consumers still run.
func (w *world) reportShuttingDown() {
	w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
		if r.URL.Path == "/instances/"+pinottest.Server(1) {
			return okWith(`{"enabled": true, "shutdownInProgress": true}`), nil
		}
		return deliver(), nil
	})
}
