//go:build e2e

package kafkalogin

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/shared/stream"
)

func (b *broker) openPool(t *testing.T) *stream.Pool {
	pool := stream.NewPool(nil)
	t.Cleanup(pool.Close)
	return pool
}

// wantIdle also fails if the answer came only after the wait for tiered storage.
func wantIdle(t *testing.T, pool *stream.Pool, at stream.Position) {
	t.Helper()
	started := time.Now()
	record, err := pool.NextRecord(t.Context(), at)
	if took := time.Since(started); err != nil || record.Found || took >= 3*time.Second {
		t.Errorf("%+v: have %+v and %v after %s", at, record, err, took)
	}
}

func (b *broker) testTransactionsAtTheTail(t *testing.T) {
	b.createTopic(t, "aborted", nil)
	producer := b.newClient(t, kgo.TransactionalID("aborted"))
	begin := func() {
		must(t, producer.BeginTransaction())
		must(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "aborted"}).FirstErr())
	}
	for _, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort} { // a record and a marker each
		begin()
		must(t, producer.EndTransaction(t.Context(), end))
	}
	begin() // which stays open, at offset 4

	pool := b.openPool(t)
	for offset := int64(1); offset <= 5; offset++ {
		wantIdle(t, pool, stream.Position{Brokers: b.open, Topic: "aborted", Offset: offset, ReadCommitted: true})
	}
	wantIdle(t, pool, stream.Position{Brokers: b.open, Topic: "aborted", Offset: 5})
	if record, err := pool.NextRecord(t.Context(), stream.Position{Brokers: b.open, Topic: "aborted", Offset: 3}); err != nil || !record.Found {
		t.Errorf("a consumer that reads uncommitted records has one to read: %+v, %v", record, err)
	}
}

// Compaction removes an aborted record and keeps its marker. The open transaction after it hides the rest of the partition.
func (b *broker) testCompactedTail(t *testing.T) {
	b.createTopic(t, "compacted", map[string]*string{
		"cleanup.policy":            new("compact"),
		"segment.ms":                new("1"),
		"min.cleanable.dirty.ratio": new("0"),
	})
	producer := b.newClient(t, kgo.TransactionalID("compacted"))
	begin := func(timestamp time.Time) { // a later timestamp starts a new segment, and only older segments are compacted
		must(t, producer.BeginTransaction())
		must(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "compacted", Key: []byte("key"), Timestamp: timestamp}).FirstErr())
	}
	begin(time.Now().Add(-time.Minute))
	must(t, producer.EndTransaction(t.Context(), kgo.TryAbort))
	begin(time.Now().Add(time.Second)) // at offset 2

	pool := b.openPool(t)
	at := stream.Position{Brokers: b.open, Topic: "compacted"}
	await(t, func() error {
		records, _, err := pool.Read(t.Context(), at, 2, 1)
		must(t, err)
		if len(records) > 0 {
			return fmt.Errorf("offset %d has not been removed", records[0].Offset)
		}
		return nil
	})
	at.ReadCommitted = true
	wantIdle(t, pool, at)
	must(t, producer.EndTransaction(t.Context(), kgo.TryAbort))
	wantIdle(t, pool, at)
}
