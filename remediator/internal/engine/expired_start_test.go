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
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// After a reset, a consumer whose start has expired goes to the end of the log. Without Kafka access, nothing shows that beforehand.
func TestReplicasInErrorWithoutKafkaAccess(t *testing.T) {
	answerStandDowns := func(w *world, code int) {
		w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
			if r.URL.Path == "/segmentStoppedConsuming" {
				return replyOf(code), nil
			}
			return deliver(), nil
		})
	}
	run(t, "start at the oldest record that is left", busy, func(w *world) {
		w.FailStart(0)
		w.DeleteRecords(0, 1000)
		w.alert().healed().sent(standDown0, reset0, standDown1, reset1, validation)
		if records := w.Records(0); records.Start != 1000 || len(records.PassedOver) > 0 {
			w.Errorf("the partition starts at %d, and has passed over %v", records.Start, records.PassedOver)
		}
		if losses := w.latest().Losses; len(losses) != 1 || losses[0].Records != 1000 {
			w.Errorf("the incident has the losses %+v, want the 1000 records that had expired", losses)
		}
	})
	run(t, "are not reset while a peer's server is down, and start at the oldest record once it is back", busy, func(w *world) {
		w.FailStart(0)
		w.DeleteRecords(0, 1000)
		w.cluster.SetServer(1, pinottest.Killed)
		w.alert().refused(policy.ReplayUnproven).sent()
		w.cluster.SetServer(1, pinottest.Up)
		w.FailStart(0)
		if records := w.alert().healed().Records(0); records.Start != 1000 || len(records.PassedOver) > 0 {
			w.Errorf("the partition starts at %d, and has passed over %v", records.Start, records.PassedOver)
		}
	})
	run(t, "of two partitions take one validation", spec{Rate: 100, Replicas: 1}, func(w *world) {
		w.FailStart(0)
		w.FailStart(1)
		w.alert().healed().sent(standDown0, reset0, standDown1, reset1, validation)
	})
	only := spec{Rate: 100, Replicas: 1}
	run(t, "are validated when Pinot ends the ERROR itself, and so fails the reset", only, func(w *world) {
		w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
			reply := deliver()
			if strings.HasSuffix(r.URL.Path, "/reset") {
				return replyOf(http.StatusInternalServerError), nil
			}
			return reply, nil
		})
		w.FailStart(0)
		w.alert().healed().sent(standDown0, reset0, validation)
	})
	run(t, "are not reset if the login may not take them OFFLINE", only, func(w *world) {
		answerStandDowns(w, http.StatusForbidden)
		w.FailStart(0)
		w.alert().ends(journal.Failed, policy.ReplayUnproven).sent()
	})
	run(t, "are reset if the config has no stand-down", only, func(w *world) {
		w.FailStart(0)
		w.alert().healed().sent(reset0)
	}, func(w *world) {
		w.settings.Remedies = slices.DeleteFunc(w.settings.Remedies, func(r config.Remedy) bool { return r == config.StandDown })
	})
	run(t, "are not reset over a proxy's 404", only, func(w *world) {
		answerStandDowns(w, http.StatusNotFound)
		w.FailStart(0)
		w.alert().ends(journal.Failed, "").sent()
	})
}

func TestShorterTopicWithoutKafkaAccess(t *testing.T) {
	only := spec{Rate: 100, Partitions: 1, Replicas: 1}
	for name, stall := range map[string]func(*world){
		"OFFLINE":  func(w *world) { w.TakeOffline(0) },
		"in ERROR": func(w *world) { w.FailStart(0) },
	} {
		run(t, "the incident names the records that a replica "+name+" passes over", only, func(w *world) {
			w.wait(time.Minute).Pause(pinot.ReasonAdministrative, "")
			w.wait(time.Minute).Resume()
			stall(w.wait(time.Minute))
			w.RecreateTopic()
			w.SetRate(10)
			w.wait(time.Minute).alert().healed()

			passedOver := w.Records(0).PassedOver[0]
			unread := passedOver.To - passedOver.From
			losses := w.latest().Losses
			if len(losses) != 1 || !losses[0].PassedOver || losses[0].Records < unread || losses[0].Records > unread+200 {
				w.Errorf("the incident has the losses %+v, want the %d records that were passed over", losses, unread)
			}
		})
	}
}

func TestFrozenConsumerWithNoRowsWithoutKafkaAccess(t *testing.T) {
	run(t, "starts at the oldest record that is left", spec{Partitions: 1, Replicas: 1}, func(w *world) {
		w.Freeze(0)
		w.SetRate(100)
		w.wait(10*time.Minute).DeleteRecords(0, 1000)
		w.alert().healed().sent(standDown0, validation)
		if passedOver := w.Records(0).PassedOver; len(passedOver) > 0 {
			w.Errorf("the partition has passed over %v", passedOver)
		}
	})
}
