package stream

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A tieredBroker has one record, and answers with none unless a fetch waits for long enough.
type tieredBroker struct {
	needsMillis         int32
	end, lastStable     int64
	mu                  sync.Mutex
	waitsOfEmptyReplies []int32
}

func (b *tieredBroker) start(t *testing.T) Position {
	cluster, brokers := fakeKafka(t, kfake.SeedTopics(1, "orders"))
	producer, err := kgo.NewClient(kgo.SeedBrokers(brokers))
	must(t, err)
	defer producer.Close()
	must(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "orders"}).FirstErr())
	cluster.ControlKey(int16(kmsg.Fetch), func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		req := r.(*kmsg.FetchRequest)
		if req.MinBytes > 0 && req.MaxWaitMillis >= b.needsMillis {
			return nil, nil, false
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		b.waitsOfEmptyReplies = append(b.waitsOfEmptyReplies, req.MaxWaitMillis)
		partition := kmsg.NewFetchResponseTopicPartition()
		partition.HighWatermark = b.end
		partition.LastStableOffset = b.lastStable
		resp := req.ResponseKind().(*kmsg.FetchResponse)
		resp.Topics = []kmsg.FetchResponseTopic{{Topic: "orders", TopicID: req.Topics[0].TopicID, Partitions: []kmsg.FetchResponseTopicPartition{partition}}}
		return resp, nil, true
	})
	return Position{Brokers: brokers, Topic: "orders"}
}

func TestARemoteFetchIsWaitedFor(t *testing.T) {
	at := (&tieredBroker{needsMillis: 2000, end: 1, lastStable: 1}).start(t)
	p := pool(t)
	if record, err := p.NextRecord(t.Context(), at); err != nil || !record.Found {
		t.Errorf("%+v, %v", record, err)
	}
	if records, next, err := p.Read(t.Context(), at, 1, 1); err != nil || len(records) != 1 || next != 1 {
		t.Errorf("%d records up to %d, %v", len(records), next, err)
	}
}

func TestAnEmptyReplyIsIdleOnlyAtTheEnd(t *testing.T) {
	const never = 1 << 30
	for name, c := range map[string]struct {
		end, lastStable int64
		committed, idle bool
	}{
		"a backlog":                        {end: 100, lastStable: 100},
		"a committed backlog":              {end: 100, lastStable: 1, committed: true},
		"an open transaction that is read": {end: 100},
		"no last stable offset":            {end: 100, lastStable: -1, committed: true},
		"an open transaction":              {end: 100, committed: true, idle: true},
		"the end":                          {idle: true},
	} {
		t.Run(name, func(t *testing.T) {
			broker := &tieredBroker{needsMillis: never, end: c.end, lastStable: c.lastStable}
			at := broker.start(t)
			at.ReadCommitted = c.committed
			p := pool(t)
			record, recordErr := p.NextRecord(t.Context(), at)
			records, next, readErr := p.Read(t.Context(), at, 100, 100)
			if record.Found || len(records) > 0 || next != 0 {
				t.Errorf("%+v, and %d records up to %d", record, len(records), next)
			}
			for _, err := range []error{recordErr, readErr} {
				if (err == nil) != c.idle || err != nil && !strings.Contains(err.Error(), "tiered storage") {
					t.Errorf("have the error %v", err)
				}
			}
			broker.mu.Lock()
			defer broker.mu.Unlock()
			if c.idle && !slices.Equal(broker.waitsOfEmptyReplies, []int32{0, 0}) {
				t.Errorf("an idle partition was waited for: %v", broker.waitsOfEmptyReplies)
			}
		})
	}
}

func TestALeftOutClusterIsNeverContacted(t *testing.T) {
	cluster, brokers := fakeKafka(t, kfake.SeedTopics(1, "orders"))
	var requests atomic.Int64
	cluster.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		requests.Add(1)
		return nil, nil, false
	})
	p := pool(t, Cluster{Match: regexp.MustCompile(regexp.QuoteMeta(brokers)), LeftOut: true}, Cluster{Brokers: []string{brokers}})
	at := Position{Brokers: brokers, Topic: "orders"}
	_, topicErr := p.Topic(t.Context(), brokers, "orders")
	_, recordErr := p.NextRecord(t.Context(), at)
	_, _, readErr := p.Read(t.Context(), at, 1, 1)
	_, optionsErr := p.Options(brokers)
	for _, err := range []error{topicErr, recordErr, readErr, optionsErr} {
		if !errors.Is(err, ErrLeftOut) || !strings.Contains(fmt.Sprint(err), brokers) {
			t.Errorf("have %v", err)
		}
	}
	if requests.Load() > 0 || !p.LeftOut(brokers) {
		t.Errorf("%d requests were sent", requests.Load())
	}
	if _, err := p.Topic(t.Context(), "${OTHER}", "orders"); err != nil || requests.Load() == 0 || p.LeftOut("${OTHER}") {
		t.Errorf("another cluster is not read: %v", err)
	}
}
