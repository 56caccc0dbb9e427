package stream

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fakeKafka(t *testing.T, options ...kfake.Opt) (*kfake.Cluster, string) {
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
	must(t, err)
	t.Cleanup(cluster.Close)
	return cluster, cluster.ListenAddrs()[0]
}

func pool(t *testing.T, clusters ...Cluster) *Pool {
	p := NewPool(clusters)
	t.Cleanup(p.Close)
	return p
}

func TestOffsetsRetentionAndRecords(t *testing.T) {
	_, brokers := fakeKafka(t)
	ctx, written := t.Context(), time.Now().Add(-time.Minute).Truncate(time.Millisecond)
	producer, err := kgo.NewClient(kgo.SeedBrokers(brokers), kgo.TransactionalID("t"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(t, err)
	defer producer.Close()
	for name, policy := range map[string]string{"orders": "delete", "compacted": "compact"} {
		_, err = kadm.NewClient(producer).CreateTopic(ctx, 2, 1, map[string]*string{"retention.ms": new("3600000"), "cleanup.policy": &policy}, name)
		must(t, err)
	}
	for _, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort} { // a record and a marker each
		must(t, producer.BeginTransaction())
		must(t, producer.ProduceSync(ctx, &kgo.Record{Topic: "orders", Timestamp: written}).FirstErr())
		must(t, producer.EndTransaction(ctx, end))
	}

	p := pool(t)
	topic, err := p.Topic(ctx, "PLAINTEXT://"+brokers, "orders")
	if diff := cmp.Diff(Topic{Partitions: map[int]offsets.Range{0: {To: 4}, 1: {}}, Retention: time.Hour, Cleanup: NeverCompacted}, topic); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if topic, err := p.Topic(ctx, brokers, "compacted"); err != nil || topic.Retention != 0 || topic.Cleanup != Compacted {
		t.Errorf("a compacted topic's records do not expire: %+v, %v", topic, err)
	}
	found := Record{Found: true, Time: written, Newest: written}
	afterMarker := Record{Found: true, Time: written, Newest: written, Offset: 2}
	for at, want := range map[Position]Record{
		{Offset: 0, ReadCommitted: true}: found, {Offset: 1, ReadCommitted: true}: {}, {Offset: 1}: afterMarker, {Offset: 3}: {}, {Offset: 4}: {},
	} {
		at.Brokers, at.Topic = brokers, "orders"
		if got, err := p.NextRecord(ctx, at); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%+v: have %+v (%v), want %+v", at, got, err, want)
		}
	}
	for _, c := range []struct {
		committed             bool
		to, most, count, next int64
	}{{true, 4, 9, 1, 4}, {false, 4, 9, 2, 4}, {false, 4, 1, 1, 2}, {false, 2, 9, 1, 2}, {false, 1, 9, 1, 1}} {
		records, next, err := p.Read(ctx, Position{Brokers: brokers, Topic: "orders", ReadCommitted: c.committed}, c.to, int(c.most))
		if err != nil || len(records) != int(c.count) || next != c.next {
			t.Errorf("%+v: have %d records up to %d (%v)", c, len(records), next, err)
		}
	}
}

func TestTopicsShareRequestsButNotFailures(t *testing.T) {
	const topics = 100
	var names []string
	for i := range topics {
		names = append(names, fmt.Sprint("t", i))
	}
	cluster, brokers := fakeKafka(t, kfake.SeedTopics(1, names...))
	var requests atomic.Int64
	cluster.ControlKey(int16(kmsg.ListOffsets), func(kmsg.Request) (kmsg.Response, error, bool) {
		requests.Add(1)
		return nil, nil, false
	})
	p := pool(t)
	var asking sync.WaitGroup
	for _, name := range append(names, "absent") {
		asking.Go(func() {
			if _, err := p.Topic(t.Context(), brokers, name); (err != nil) != (name == "absent") {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
	if asking.Wait(); requests.Load() < 2 || requests.Load() > topics/5 {
		t.Errorf("%d requests for %d topics", requests.Load(), topics)
	}
}

func TestDescribeKeepsItsConnectionButNoAnswer(t *testing.T) {
	cluster, brokers := fakeKafka(t, kfake.SeedTopics(1, "orders"))
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers))
	must(t, err)
	defer client.Close()
	p := pool(t)
	first, err := p.Describe(t.Context(), brokers, "orders")
	must(t, err)
	admin := kadm.NewClient(client)
	_, err = admin.DeleteTopic(t.Context(), "orders")
	must(t, err)
	if _, err := p.Describe(t.Context(), brokers, "orders"); !errors.Is(err, kerr.UnknownTopicOrPartition) {
		t.Error("a deleted topic: ", err)
	}
	_, err = admin.CreateTopic(t.Context(), 1, 1, map[string]*string{"retention.ms": new("60000")}, "orders")
	must(t, err)

	var connections atomic.Int64
	cluster.ControlKey(int16(kmsg.ApiVersions), func(kmsg.Request) (kmsg.Response, error, bool) {
		connections.Add(1)
		return nil, nil, false
	})
	const calls = 20
	for range calls {
		again, err := p.Describe(t.Context(), brokers, "orders")
		if err != nil || again.ID == first.ID || again.Replicas != 1 || again.Retention() != time.Minute {
			t.Fatalf("the topic that was made again: %+v, %v", again, err)
		}
	}
	if connections.Load() > 2 {
		t.Errorf("%d connections for %d calls", connections.Load(), calls)
	}
}

func TestOverriddenBrokersWithTLSAndSASL(t *testing.T) {
	certified := httptest.NewTLSServer(nil) // only for its certificate
	defer certified.Close()
	roots := x509.NewCertPool()
	roots.AddCert(certified.Certificate())
	_, brokers := fakeKafka(t, kfake.SeedTopics(1, "orders"), kfake.TLS(&tls.Config{Certificates: certified.TLS.Certificates}),
		kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "guard", "right"))
	for _, password := range []string{"right", "wrong"} {
		p := pool(t, Cluster{
			Match:   regexp.MustCompile("SECURE"),
			Brokers: []string{brokers},
			TLS:     &tls.Config{RootCAs: roots},
			SASL:    scram.Auth{User: "guard", Pass: password}.AsSha256Mechanism(),
		})
		if _, err := p.Topic(t.Context(), "${SECURE}", "orders"); (err == nil) != (password == "right") {
			t.Errorf("with the %s password: %v", password, err)
		}
		if _, err := p.Topic(t.Context(), "${OTHER}", "orders"); err == nil || !strings.Contains(err.Error(), "kafka.clusters") {
			t.Errorf("want advice on an unresolved variable, have %v", err)
		}
	}
}
