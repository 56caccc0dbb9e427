//go:build e2e

package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// TestSince16 has what came in Pinot 1.6, but for OOM protection, which is in TestNoHarmParked.
func TestSince16(t *testing.T) {
	if !cluster.AtLeast(1, 6) {
		return
	}
	t.Parallel()
	g := startGuard(t, stack.GuardSpec{Tables: "since16_.*", Live: true, Shipped: true, Config: noBrakes})
	mismatched := stack.TableSpec{Partitions: 2, Overlays: []string{`{
		"tableIndexConfig": {"segmentPartitionConfig": {"columnPartitionMap": {"id": {"functionName": "Modulo", "numPartitions": 2}}}},
		"ingestionConfig": {"streamIngestionConfig": {"dropRecordOnPartitionMismatch": true}}}`}}
	capped := map[string]string{"partition.consumption.rate.limit": "2", "topic.consumption.rate.limit": "1000", "max.poll.records": "100"}
	for _, c := range []badRecordCase{
		{"undecodable", stack.TableSpec{Partitions: 1, Stream: map[string]string{"stopOnDecodeError": "true"}}, stopsAtUndecodable},
		{"mismatched", mismatched, dropsMismatched},
		{"markers", stack.TableSpec{Partitions: 1}, hasUnreportedMarkers},
		{"capped", stack.TableSpec{Partitions: 2, Stream: capped}, sleepsUnderOwnLimit},
		{"limited", stack.TableSpec{Partitions: 1, Stream: map[string]string{"partition.consumption.rate.limit": "500"}}, hangsUnderOwnLimit},
		{"paused_topic", stack.TableSpec{Partitions: 1}, hasPausedTopic},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.table.Name = "since16_" + c.name
			o := &onCall{T: t, guard: g, table: newTable(t, c.table), stopFeeding: func() {}}
			awaitHealthy(t, g, o.table)
			c.story(o)
		})
	}
}

// The cause stays on until the remediator has given up.
func stopsAtUndecodable(o *onCall) {
	produced(o, o.table, 300)
	must(o, o.table.ProduceUnreadable(o.Context(), 0, 1))
	struck := time.Now()
	o.stopFeeding = feed(o, o.table, 5)
	logTimeline(o.T, got(o.guard.AwaitOutcome(o.Context(), stack.Patience, o.table.Name, "failed", "no_cure_left"))(o))
	o.isTold("PinotPartitionDown", struck, 3*time.Minute, "stopOnDecodeError")
	o.serverLogHas("Stopping consumption due to decode error")
	must(o, same("incidents", len(got(o.guard.Incidents(o.Context(), o.table.Name))(o)), 1))
	must(o, o.table.EditConfig(o.Context(), `"stopOnDecodeError":"true"`, `"stopOnDecodeError":"false"`))
	o.runs("", "pinot-remediator heal TABLE --yes", 0, "Healed")
	o.stopFeeding()
	must(o, o.table.AwaitExactlyOnce(o.Context()))
}

func dropsMismatched(o *onCall) {
	stop := feed(o, o.table, 10)
	time.Sleep(quietForBadRecords)
	stop()
	if rows := got(o.table.Rows(o.Context()))(o); rows > o.table.Produced()*3/4 {
		o.Fatalf("%d rows of %d records test nothing", rows, o.table.Produced())
	}
	neverFired(o, o.guard, "Pinot.*", o.table.Name)
}

// Earlier releases report "Message loss" after a marker, which tells it from a dropped record without Kafka access.
func hasUnreportedMarkers(o *onCall) {
	for began := time.Now(); time.Since(began) < quietForBadRecords; time.Sleep(2 * time.Second) {
		must(o, o.table.ProduceTransaction(o.Context(), 0, 4, kgo.TryCommit))
	}
	neverFired(o, o.guard, "Pinot.*", o.table.Name)
}

// Each batch takes 50 s.
func sleepsUnderOwnLimit(o *onCall) {
	feed(o, o.table, 8)
	must(o, o.guard.AwaitSeries(o.Context(), `pinot_partition_late_reason{table=%q, reason="topic_rate_limit"}`, o.table.Name))
	o.runs("", "pinot-exporter check TABLE --kafka.enabled", 0, "is capped at 2", "partition.consumption.rate.limit")
	must(o, o.table.EditConfig(o.Context(), `rate.limit":"2"`, `rate.limit":"1000"`))
	o.runs("", "pinot-remediator heal TABLE --partition=0 --remedy=force-commit --yes", 0, "Healed")
	must(o, o.guard.AwaitSeries(o.Context(), `pinot_partition_staleness_seconds{table=%q, partition="0"} < 30`, o.table.Name))
	neverFired(o, o.guard, "PinotStalledCommit", o.table.Name)
}

func hangsUnderOwnLimit(o *onCall) {
	produced(o, o.table, 300)
	stop := hangFirstPartition(o.T, o.table)
	must(o, same("the cause", awaitHealed(o.T, o.guard, o.table).Cause, "consumer_frozen"))
	stop()
	must(o, o.table.AwaitExactlyOnce(o.Context()))
}

func hasPausedTopic(o *onCall) {
	topics{T: o.T, table: o.table}.read(2)
	must(o, o.table.Post(o.Context(), "pauseTopicConsumption?topicIndices=1"))
	must(o, o.table.AwaitState(o.Context(), 10000, "ONLINE", o.table.Replicas))
	proxy := httputil.NewSingleHostReverseProxy(got(url.Parse(cluster.ControllerURL))(o))
	withoutZK := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/zk") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	defer withoutZK.Close()
	out, _ := o.guard.Command(o.Context(), "pinot-exporter", "check", "--consuming-only", o.table.Name, "--pinot.controller-url="+withoutZK.URL).CombinedOutput()
	wantText(o.T, string(out), "HEALTHY", "!UNKNOWN", "!no_successor")
}
