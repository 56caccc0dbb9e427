package app

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func TestShardsTogetherExportWhatOneExporterDoes(t *testing.T) {
	t.Parallel()
	const tables, shards = 30, 3
	cluster := pinottest.New()
	for i := range tables {
		cluster.AddTable(spec{Name: fmt.Sprint("table", i)})
	}
	var trespasses atomic.Int64
	// series returns the names and labels of the tables' series, once each table has all of them.
	series := func(shard, total uint) []string {
		s := exporter.Serve(t, quickly, uncapped, "--account.segments-per-second=1000000", fmt.Sprint("--shard=", shard), fmt.Sprint("--total-shards=", total),
			controller(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if name := regexp.MustCompile(`table\d+`).FindString(r.URL.Path); name != "" && shardOf(name, total) != shard {
					trespasses.Add(1)
				}
				cluster.ServeHTTP(w, r)
			})))
		defer s.Stop()
		wants := []string{fmt.Sprintf(`pinot_exporter_shards{shard="%d"} %d`, shard, total)}
		for i := range tables {
			if name := fmt.Sprint("table", i); shardOf(name, total) == shard {
				wants = append(wants, fmt.Sprintf("pinot_table_rows{table=%q}", name), fmt.Sprintf("pinot_table_poll_period_seconds{table=%q}", name))
				wants = append(wants, fmt.Sprintf("pinot_table_account_timestamp_seconds{table=%q}", name))
			}
		}
		return regexp.MustCompile(`(?m)^pinot_.*table=".*\}`).FindAllString(s.AwaitMetrics(t, wants...), -1)
	}
	var joined []string
	for shard := range uint(shards) {
		joined = append(joined, series(shard, shards)...)
	}
	whole := series(0, 1)
	slices.Sort(joined)
	if slices.Sort(whole); len(whole) < tables || !slices.Equal(joined, whole) || trespasses.Load() > 0 {
		t.Errorf("the shards have %d series, and one exporter %d; %d requests were for another shard's table", len(joined), len(whole), trespasses.Load())
	}
}

// The sizing guide in docs/scale.md gives these numbers.
func TestSeriesOfAHealthyTable(t *testing.T) {
	t.Parallel()
	const partitions, replicas = 3, 2
	cluster := pinottest.New()
	orders := cluster.AddTable(spec{Name: "orders", Partitions: partitions, Replicas: replicas})
	for id := range partitions {
		orders.Produce(id, 10)
	}
	orders.Advance(time.Second)
	for flag, perReplica := range map[string]int{"--metrics.per-replica": 7, "--no-metrics.per-replica": 0} {
		text := exporter.Serve(t, quickly, uncapped, flag, controller(t, cluster)).AwaitMetrics(t, "pinot_table_rows{", "pinot_table_poll_period_seconds{", "pinot_table_account_timestamp_seconds{")
		for prefix, want := range map[string]int{"segment": perReplica * partitions * replicas, "partition": 9 * partitions, "table": 12} {
			if have := strings.Count(text, "\npinot_"+prefix+"_"); have != want {
				t.Errorf("%s: %d series of %ss, want %d", flag, have, prefix, want)
			}
		}
	}
}

// TestMain then finds out whether Kafka's client and the open requests were left behind.
func TestStopsWithRequestsOpen(t *testing.T) {
	t.Parallel()
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "orders/0"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(kafka.Close)
	config := write(t, filepath.Join(t.TempDir(), "guard.yml"), fmt.Sprintf("kafka: {enabled: true, clusters: [{match: '.*', brokers: [%q]}]}", kafka.ListenAddrs()[0]))
	cluster := pinottest.New()
	cluster.AddTable(spec{Name: "orders"})
	cluster.AddTable(spec{Name: "hung"})
	var open atomic.Int64
	s := exporter.Serve(t, quickly, "--pinot.timeout=1h", "--config.file="+config, controller(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "hung") {
			open.Add(1)
			<-r.Context().Done()
			open.Add(-1)
		}
		cluster.ServeHTTP(w, r)
	})))
	count := func() string { return fmt.Sprint(open.Load(), " open") }
	s.AwaitMetrics(t, `pinot_exporter_kafka_up{stream="kafka.test:9092"} 1`)
	clitest.Await(t, count, "1 open")
	s.Stop()
	clitest.Await(t, count, "0 open")
}
