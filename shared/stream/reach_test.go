package stream

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestTheReachOfARecordBehindAbortedOnes(t *testing.T) {
	const abortedBytes = 100 << 10
	for aborted, want := range map[int]int{0: 0, 1: 0, 5: 1 << 20, 30: 4 << 20, 120: 16 << 20} {
		_, brokers := fakeKafka(t, kfake.SeedTopics(1, "orders"))
		producer, err := kgo.NewClient(kgo.SeedBrokers(brokers), kgo.TransactionalID("t"), kgo.DefaultProduceTopic("orders"),
			kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(0))
		must(t, err)
		send := func(records, bytes int, end kgo.TransactionEndTry) {
			must(t, producer.BeginTransaction())
			for range records {
				must(t, producer.ProduceSync(t.Context(), &kgo.Record{Value: make([]byte, bytes)}).FirstErr())
			}
			must(t, producer.EndTransaction(t.Context(), end))
		}
		send(aborted, abortedBytes, kgo.TryAbort)
		send(1, 1, kgo.TryCommit)
		producer.Close()
		record, err := pool(t).NextRecord(t.Context(), Position{Brokers: brokers, Topic: "orders", ReadCommitted: true})
		if err != nil || !record.Found || record.Reach != want {
			t.Errorf("behind %d aborted records: want a reach of %d, have %+v, %v", aborted, want, record, err)
		}
	}
}
