package freshness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

const (
	// A transaction that a crash leaves open holds Pinot's reading of the backfill topic up for this long, at most.
	transactionTimeout = time.Minute
	defaultBatchBytes  = 1_000_012
	largestBatchBytes  = 64 << 20
)

type writer struct {
	pooled
	kafka          *kgo.Client
	brokers, topic string
}

func (p pooled) Writer(ctx context.Context, brokers, topic string) (Writer, error) {
	target, err := p.Describe(ctx, brokers, topic)
	if err != nil {
		return nil, err
	}
	batchBytes, _ := strconv.ParseInt(target.MaxMessageBytes, 10, 32)
	batchBytes = min(cmp.Or(batchBytes, defaultBatchBytes), largestBatchBytes)
	client, err := p.client(brokers,
		kgo.TransactionalID("pinot-guard."+topic),
		kgo.TransactionTimeout(transactionTimeout),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchMaxBytes(int32(batchBytes)),
	)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	if _, _, err := client.ProducerID(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("kafka %s, transactional id pinot-guard.%s: %w", brokers, topic, err)
	}
	return &writer{pooled: p, kafka: client, brokers: brokers, topic: topic}, nil
}

func (w *writer) Close() { w.kafka.Close() }

func (w *writer) Write(ctx context.Context, records []*kgo.Record, beforeCommit func(journal.Range) error) error {
	copies := make([]*kgo.Record, len(records))
	for i, r := range records {
		copies[i] = &kgo.Record{Topic: w.topic, Key: r.Key, Value: r.Value, Headers: r.Headers, Timestamp: r.Timestamp}
	}
	// At shutdown the transaction is seen to its end. A send that is under way ends only when its client is closed.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), kafkaTimeout/2)
	defer cancel()
	defer context.AfterFunc(ctx, w.Close)()
	if err := w.kafka.BeginTransaction(); err != nil {
		return w.failed(err)
	}
	err := w.failed(w.kafka.ProduceSync(ctx, copies...).FirstErr())
	if err == nil {
		err = beforeCommit(journal.Range{From: copies[0].Offset, To: copies[len(copies)-1].Offset + 1})
	}
	if err != nil {
		_ = w.kafka.EndTransaction(ctx, kgo.TryAbort) // the next writer would abort it too
		return err
	}
	return w.failed(w.kafka.EndTransaction(ctx, kgo.TryCommit))
}

func (w *writer) failed(err error) error {
	if err != nil {
		return fmt.Errorf("kafka %s, writing to %s: %w", w.brokers, w.topic, err)
	}
	return nil
}

func (w *writer) Committed(ctx context.Context, offset int64) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	// Until the transaction's marker has been written, a reader sees the same whichever way it ends.
	for admin := kadm.NewClient(w.kafka); ; {
		stable, err := admin.ListCommittedOffsets(ctx, w.topic)
		end, _ := stable.Lookup(w.topic, 0)
		err = errors.Join(err, end.Err)
		if err == nil && end.Offset > offset {
			break
		}
		if !sleep.For(ctx, time.Second) {
			return false, cmp.Or(err, fmt.Errorf("topic %s ends at offset %d, before the batch: it may have been made again", w.topic, end.Offset))
		}
	}
	at := stream.Position{Brokers: w.brokers, Topic: w.topic, Offset: offset, ReadCommitted: true}
	records, next, err := w.Read(ctx, at, offset+1, 1)
	if err == nil && next == offset {
		err = fmt.Errorf("topic %s gave nothing at offset %d", w.topic, offset)
	}
	return len(records) == 1, err
}
