package engine_test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

func (w *world) rewriteReplies(rewrite func(body string) string) {
	w.setNetwork(func(_ *http.Request, deliver func() *http.Response) (*http.Response, error) {
		reply := deliver()
		body, err := io.ReadAll(reply.Body)
		reply.Body = io.NopCloser(strings.NewReader(rewrite(string(body))))
		return reply, err
	})
}

func TestTheSameRowsAreCompared(t *testing.T) {
	clockTimes := spec{Rate: 100, Partitions: 1, Replicas: 1, TimeFromClock: true}
	run(t, "so a backlog does not make up for those that a new filter drops", clockTimes, func(w *world) {
		w.KillConsumers(0)
		w.SetFilter("", 2)
		w.wait(10*time.Minute).heal(policy.Request{}).lostRows().says("held 6000 rows", "other rows in their place")
	}, withKafka)
	run(t, "so times from the clock are no loss", clockTimes, func(w *world) {
		w.KillConsumers(0)
		w.heal(policy.Request{}).healed().proves("still hold the 6000 rows", "by count and checksum")
	}, withKafka)
	run(t, "by their times, where a commit sorts them", spec{Rate: 100, Partitions: 1, Sorted: true}, func(w *world) {
		w.KillConsumers(0, 0)
		w.alert().healed().proves("by a count up to their newest time")
	})
	run(t, "by their times, where they look alike", oneReplica, func(w *world) {
		ids := regexp.MustCompile(`("pinot-\d",\d+),\d+\]`)
		w.rewriteReplies(func(body string) string { return ids.ReplaceAllString(body, "$1]") })
		w.KillConsumers(0)
		w.SetFilter("", 4)
		w.wait(10 * time.Minute).heal(policy.Request{}).lostRows().says("held 1500 of them")
	}, withKafka)
	run(t, "within a query quota", spec{Rate: 100, Partitions: 1, QueryQuota: 2}, func(w *world) {
		w.KillConsumers(0, 0)
		w.alert().healed().sent(standDown0, forceCommit)
	})
}

func TestAReplicaThatWasNeverAskedIsNotCounted(t *testing.T) {
	run(t, "after the commit", twoReplicas, func(w *world) {
		w.KillConsumers(0, 1)
		w.after("/forceCommit", func() { w.cluster.PrefersServer0 = true })
		w.alert().ends(journal.Failed, "").says("never asked one of the replicas")
	})
}

func TestServersOnOneHost(t *testing.T) {
	hosts := regexp.MustCompile(`"pinot-\d"`)
	run(t, "do not pass for two if their names say that they are apart", twoReplicas, func(w *world) {
		w.rewriteReplies(func(body string) string { return hosts.ReplaceAllString(body, `"pinot"`) })
		w.KillConsumers(0, 1)
		w.alert().refused(policy.EvidenceIncomplete).sent()
	})
}

func TestAStopForLostRows(t *testing.T) {
	run(t, "ends by itself once every row is back", wideAndAlone, func(w *world) {
		w.Block(0, true)
		w.wait(10 * time.Minute).heal(policy.Request{Partition: new(0)}).lostRows()
		if w.wait(2*time.Hour).shortfallMetric() == "" {
			w.Fatal("the stop has ended while the rows are away")
		}
		w.restart()
		w.Block(0, false)
		if metric := w.wait(5 * time.Minute).timelineHas("Every row is back").shortfallMetric(); metric != "" {
			w.Error(metric)
		}
	}, withKafka)
	run(t, "does not end when other rows make up the number", spec{Rate: 100, Partitions: 1, Replicas: 1, TimeFromClock: true}, func(w *world) {
		w.KillConsumers(0)
		w.SetFilter("", 2)
		if w.heal(policy.Request{}).lostRows().wait(time.Hour).shortfallMetric() == "" {
			w.Error("the stop has ended")
		}
	}, withKafka)
	run(t, "lets the peer take over from the replica that lacks them", twoReplicas, func(w *world) {
		w.Block(0, true)
		w.wait(time.Minute).heal(policy.Request{Remedy: config.Reset}).lostRows()
		w.alert().sent(reset0, standDown0)
		if metric := w.wait(5 * time.Minute).shortfallMetric(); metric != "" {
			w.Error(metric)
		}
	}, withKafka)
}
