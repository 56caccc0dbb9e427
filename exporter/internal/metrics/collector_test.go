package metrics

import (
	"context"
	"flag"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"
	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/pinot-guard/pinot-guard/exporter/internal/audit"
	"github.com/pinot-guard/pinot-guard/exporter/internal/poll"
	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

var update = flag.Bool("update", false, "rewrite testdata/metrics.txt")

func copyOf(family *dto.MetricFamily) *dto.MetricFamily {
	kept := &dto.MetricFamily{Name: family.Name, Help: family.Help, Type: family.Type}
	for _, metric := range family.Metric {
		kept.Metric = append(kept.Metric, &dto.Metric{Label: metric.Label, Gauge: &dto.Gauge{Value: new(metric.Gauge.GetValue())}})
	}
	return kept
}

func scrape(t *testing.T, snapshot poll.Snapshot, perReplica bool) string {
	collector := NewCollector(func() poll.Snapshot { return snapshot }, Options{PerReplica: perReplica, TotalShards: 1, Interval: 15 * time.Second, Controller: "http://pinot:9000"})
	gather := prometheus.GathererFunc(func() (all []*dto.MetricFamily, _ error) {
		for family := range collector.Families {
			all = append(all, copyOf(family))
		}
		return all, nil
	})
	families, err := prometheus.Gatherers{gather}.Gather() // which sorts, and rejects bad labels and repeated series
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			t.Fatal(err)
		}
	}
	return text.String()
}

var lossy = audit.PartitionAccount{
	ID: 2, Offsets: 1000, Rows: 700, Dropped: 0.3, Fall: 0.9, Clue: &health.Clue{Search: "Records are not JSON."},
	Findings: []account.Finding{
		{Kind: account.Hole, Classes: account.Classes{MissingExpired: 30, MissingRecoverable: 70}},
		{Kind: account.Hole, Classes: account.Classes{MissingExpired: 5}},
		{Kind: account.ReplicaFailed, Segment: "orders__2__1__20260101T0000Z", Places: 3},
	},
	Accepted: []account.Kind{account.MaybeDropped},
	Missing:  []account.Missing{{Kind: account.Hole, Range: offsets.Range{From: 100, To: 200}, Expired: 30, Recoverable: 70}},
	Diverged: []audit.Divergence{{Segment: "orders__2__0__20260101T0000Z", Fewest: 500, Most: 700}},
}

// The names and labels in the golden file are a promise to users.
func TestWholeOutput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := pinottest.New()
		sources := observe.Sources{Pinot: pinottest.NewClient(cluster), Kafka: cluster, Limits: health.DefaultLimits()}
		orders := cluster.AddTable(pinottest.TableSpec{Name: "orders", Partitions: 3, Rate: 10, Speed: 20})
		orders.Produce(2, 6000)
		cluster.AddTable(pinottest.TableSpec{Name: "full", Partitions: 1}).Pause("STORAGE_QUOTA_EXCEEDED", "")
		cluster.AddTable(pinottest.TableSpec{Name: "ours", Partitions: 1}).Pause("ADMINISTRATIVE", "pinot-guard installation=a token=b deadline=2000-01-01T00:04:00Z")
		cluster.AddTable(pinottest.TableSpec{Name: "kinesis", Partitions: 1, StreamType: "kinesis"})
		skipping := cluster.AddTable(pinottest.TableSpec{Name: "skipping", Partitions: 1, Topics: 2})
		skipping.Configure(0, "pinot.guard.skip", "pinot-guard installation=a token=b deadline=2000-01-01T00:04:00Z")
		skipping.Configure(1, "realtime.segment.isBackfillTopic", "true")
		cluster.AddTable(pinottest.TableSpec{Name: "slow", Partitions: 1, Rate: 100, Speed: 150, FlushRows: 1500, CommitTime: 18 * time.Second})
		cluster.AddTable(pinottest.TableSpec{Name: "swift", Partitions: 1, Rate: 100, FlushRows: 1000})
		time.Sleep(time.Minute)
		orders.TakeOffline(0)
		orders.Freeze(1, 0)

		snapshot := poll.Snapshot{Up: new(true)}
		for _, name := range []string{"full", "ours", "kinesis", "orders", "skipping", "slow", "swift"} {
			watch := (&observe.Cluster{Sources: func() observe.Sources { return sources }}).Watch(name)
			report := poll.Report{Name: name, Polled: true, Period: 15 * time.Second, Queried: true}
			for range 3 {
				time.Sleep(15 * time.Second)
				report.Look, report.LastSuccess = watch.Look(t.Context()), time.Now()
			}
			if name == "orders" {
				report.Owner = config.Owner{Team: "checkout", Tier: "gold"}
				report.Hung = []string{"Server_hung_8098"}
				report.OutOfReach = []string{"Server_hidden_8098"}
				report.NextSteps = []poll.NextStep{{Cause: health.AllReplicasOffline, Text: "Run Pinot's validation for the table."}}
				report.Account = &audit.Account{Time: time.Now(), Partitions: []audit.PartitionAccount{lossy}}
			} else {
				report.Account = &audit.Account{}
			}
			column, _ := sources.Pinot.TimeColumn(t.Context(), name, "timestamp")
			contents, _ := sources.Pinot.Contents(t.Context(), name, column)
			report.Contents = &contents
			snapshot.Tables = append(snapshot.Tables, report)
		}
		got := scrape(t, snapshot, true)
		if *update {
			_ = os.WriteFile("testdata/metrics.txt", []byte(got), 0o644)
		}
		want, err := os.ReadFile("testdata/metrics.txt")
		if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
			t.Error(err, diff)
		}
		if missing := clitest.Missing(scrape(t, snapshot, false), "pinot_partition_cause_seconds", "!pinot_segment_"); missing != nil {
			t.Errorf("without per-replica series, want %q", missing)
		}
	})
}

type counted struct {
	*pinottest.Cluster
	requests atomic.Int64
}

func (c *counted) RoundTrip(r *http.Request) (*http.Response, error) {
	c.requests.Add(1)
	return c.Cluster.RoundTrip(r)
}

// withoutConfigs is a login that lacks DescribeConfigs.
type withoutConfigs struct{ observe.Kafka }

func (k withoutConfigs) Topic(ctx context.Context, brokers, name string) (stream.Topic, error) {
	topic, err := k.Kafka.Topic(ctx, brokers, name)
	return stream.Topic{Partitions: topic.Partitions}, err
}

func TestPolling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := &counted{Cluster: pinottest.New()}
		cluster.AddTable(pinottest.TableSpec{Name: "orders", Rate: 100, FlushRows: 100_000})
		client := pinottest.NewClient(cluster)
		var sources atomic.Pointer[observe.Sources]
		sources.Store(&observe.Sources{Pinot: client, Limits: health.DefaultLimits()})
		poller := poll.New(func() observe.Sources { return *sources.Load() },
			poll.Options{Interval: 15 * time.Second, QueryInterval: time.Minute, Includes: func(string) bool { return true }}, log.NewNopLogger())
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go poller.Run(ctx)
		shows := func(wants ...string) {
			t.Helper()
			synctest.Wait()
			before := cluster.requests.Load()
			if missing := clitest.Missing(scrape(t, poller.Snapshot(), true), wants...); missing != nil || cluster.requests.Load() != before {
				t.Errorf("want %q, and no request to Pinot", missing)
			}
		}
		shows("orders__0__0__", `pinot_table_rows{table="orders"} 0`) // with no time passed

		const polls = 240
		const toListTables, toCountSegments = 2, 0.5 // whatever the number of tables
		time.Sleep(polls * 15 * time.Second)
		shows("orders__0__3__", "!orders__0__2__", `status="HEALTHY"`)
		if perPoll := float64(cluster.requests.Load())/polls - toListTables - toCountSegments; perPoll > 1.5 {
			t.Errorf("a healthy table costs %.2f requests a poll", perPoll)
		}

		sources.Store(&observe.Sources{Pinot: client, Kafka: cluster, Limits: health.DefaultLimits()})
		cluster.CutStream(true)
		time.Sleep(time.Minute)
		shows(`pinot_stream_up{stream="kafka.test:9092"} 0`, `reason="stream_unreachable",table`, "!pinot_segment_stall_seconds")
		cluster.CutStream(false)
		cluster.SetServer(1, pinottest.Killed)
		time.Sleep(time.Minute)
		shows(`pinot_stream_up{stream="kafka.test:9092"} 1`, `pinot_server_up{server="Server_pinot-0_8098"} 1`, `pinot_server_up{server="Server_pinot-1_8098"} 0`)

		shows(`pinot_exporter_kafka_configs_readable{stream="kafka.test:9092"} 1`)
		sources.Store(&observe.Sources{Pinot: client, Kafka: withoutConfigs{cluster}, Limits: health.DefaultLimits()})
		time.Sleep(time.Minute)
		shows(`pinot_exporter_kafka_configs_readable{stream="kafka.test:9092"} 0`)
	})
}
