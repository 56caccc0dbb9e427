package engine_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func okWith(body string) *http.Response {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
}

// delayConsumerReads makes some of the reads that reach the stream slow. They are numbered from 1.
func (w *world) delayConsumerReads(isSlow func(read int64) bool) {
	var reads atomic.Int64
	w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, "/consumingSegmentsInfo") && isSlow(reads.Add(1)) {
			time.Sleep(4 * time.Second)
		}
		return deliver(), nil
	})
}

func TestRefusalsOnDoubtfulEvidence(t *testing.T) {
	for _, code := range []int{http.StatusInternalServerError, http.StatusForbidden} {
		run(t, "a server is down, and the list of live ones answers "+http.StatusText(code), busy, func(w *world) {
			w.TakeOffline(0)
			w.cluster.SetServer(1, pinottest.Killed)
			w.answering("/liveinstances", code).alert().refused(policy.EvidenceIncomplete).sent()
		})
	}
	run(t, "one quick answer is not a quick stream", busy, func(w *world) {
		w.TakeOffline(0)
		w.delayConsumerReads(func(read int64) bool { return read != 5 })
		w.alert().refused(policy.StreamSlow).sent()
	})
	run(t, "one slow answer is not a slow stream", busy, func(w *world) {
		w.TakeOffline(0)
		w.delayConsumerReads(func(read int64) bool { return read == 5 })
		w.alert().healed().sent(validation)
	})
	run(t, "a table that cannot be read is said to be so", busy, func(w *world) {
		w.answering("/", http.StatusInternalServerError).planIsRefused(policy.Request{Partition: new(0)}, policy.EvidenceIncomplete)
		w.alert().refused(policy.EvidenceIncomplete).says("The table could not be read")
	})
	run(t, "replicas keep going into ERROR", spec{Rate: 100, Partitions: 6}, func(w *world) {
		w.notify("orders")
		for partition := range 6 {
			w.FailStart(partition, 0)
			w.wait(16 * time.Second)
		}
		w.settle().refused(policy.EvidenceIncomplete).says("may yet take it OFFLINE").sent()
	})
	run(t, "an older segment in ERROR is still COMMITTING", spec{Rate: 100, FlushRows: 9000, Pauseless: true, Upsert: "PARTIAL", Partitions: 2}, func(w *world) {
		w.Produce(0, 3000)
		w.BreakDeepStore(true)
		w.wait(2 * time.Second).BreakDeepStore(false)
		w.FailOldSegment(1)
		w.planIsRefused(policy.Request{Partition: new(1)}, policy.CommitPending)
	})
}

func TestOneBadReadChangesNoOutcome(t *testing.T) {
	run(t, "a read that fails after the proof", busy, func(w *world) {
		w.KillConsumers(0, 0)
		var failed atomic.Bool
		w.setNetwork(func(_ *http.Request, deliver func() *http.Response) (*http.Response, error) {
			isProved := func(i journal.Incident) bool { return i.Timeline[len(i.Timeline)-1].Kind == journal.ProofEvent }
			if slices.ContainsFunc(w.process.Incidents("orders"), isProved) && !failed.Swap(true) {
				return replyOf(http.StatusInternalServerError), nil
			}
			return deliver(), nil
		})
		if w.alert().healed(); !failed.Load() {
			w.Error("no read failed")
		}
	})
	cycle(t, "a read that fails after a stray pause is no proof", func(w *world) {
		w.killAtPause().disk.wipe()
		w.wait(5 * time.Minute)
		var failed atomic.Bool
		w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/idealstate") && !failed.Swap(true) {
				return replyOf(http.StatusInternalServerError), nil
			}
			reply := deliver()
			if strings.HasSuffix(r.URL.Path, resume) { // so that nothing consumes
				w.Seal(0)
				w.Seal(1)
			}
			return reply, nil
		})
		w.restart()
		w.settle().running().ends(journal.Failed, "")
	})
	run(t, "two stale reads do not hide our pause", busy, func(w *world) {
		w.TakeOffline(0)
		var staleReads atomic.Int64
		w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, pause) {
				staleReads.Store(2)
			}
			if strings.HasSuffix(r.URL.Path, "/pauseStatus") && staleReads.Add(-1) >= 0 {
				return okWith(`{"pauseFlag": false, "consumingSegments": []}`), nil
			}
			return deliver(), nil
		})
		w.alert().healed().sent(pause, resume)
	}, onlyCycle, onOldPinot, func(w *world) { w.settings.PauseWithoutComment = true })
}
