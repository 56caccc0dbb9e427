package freshness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

const (
	// A transaction that a crash leaves open holds Pinot's reading of the backfill topic up for this long, at most.
	transactionTimeout = time.Minute
	defaultBatchBytes  = 1_000_012
	largestBatchBytes  = 64 << 20
)

type writer struct {
	kafka          *kgo.Client
	brokers, topic string
	redact         func(error) error
}

func (p pooled) Writer(ctx context.Context, brokers, topic string) (Writer, error) {
	target, err := p.Describe(ctx, brokers, topic)
	if err != nil {
		return nil, err
	}
	batchBytes, _ := strconv.ParseInt(target.MaxMessageBytes, 10, 32)
	batchBytes = min(cmp.Or(batchBytes, defaultBatchBytes), largestBatchBytes)
	client, err := p.client(brokers,
		kgo.TransactionalID(transactionalID(topic)),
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
		return nil, fmt.Errorf("kafka %s, transactional id %s: %w", brokers, transactionalID(topic), p.Redact(err))
	}
	return &writer{kafka: client, brokers: brokers, topic: topic, redact: p.Redact}, nil
}

func (w *writer) Close() { w.kafka.Close() }

func (w *writer) Write(ctx context.Context, records []*kgo.Record, beforeCommit func(journal.Range) error) error {
	for _, r := range records {
		r.Topic = w.topic
	}
	// At shutdown the transaction is seen to its end. A send that is under way ends only when its client is closed.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), kafkaTimeout/2)
	defer cancel()
	defer context.AfterFunc(ctx, w.Close)()
	if err := w.kafka.BeginTransaction(); err != nil {
		return w.failed(err)
	}
	err := w.failed(w.kafka.ProduceSync(ctx, records...).FirstErr())
	if err == nil {
		err = beforeCommit(journal.Range{From: records[0].Offset, To: records[len(records)-1].Offset + 1})
	}
	if err != nil {
		_ = w.kafka.EndTransaction(ctx, kgo.TryAbort) // the next writer would abort it too
		return err
	}
	return w.failed(w.kafka.EndTransaction(ctx, kgo.TryCommit))
}

func (w *writer) failed(err error) error {
	if err != nil {
		return fmt.Errorf("kafka %s, writing to %s: %w", w.brokers, w.topic, w.redact(err))
	}
	return nil
}

// CheckWriter ends the transaction of a producer that does not exist.
// Kafka finds the coordinator and checks the right to the transactional id before it looks at the producer.
func (p pooled) CheckWriter(ctx context.Context, brokers, topic string) error {
	client, err := p.client(brokers)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	request := kmsg.NewPtrEndTxnRequest()
	request.TransactionalID = transactionalID(topic)
	request.ProducerID = math.MaxInt64
	response, err := request.RequestWith(ctx, client)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err == nil || errors.Is(err, kerr.InvalidProducerIDMapping) {
		return nil
	}
	return fmt.Errorf("kafka %s, transactional id %s: %w", brokers, transactionalID(topic), p.Redact(err))
}

// transactionalID is the same for every remediator, so that Kafka lets only one of them write to a topic at a time.
func transactionalID(topic string) string { return "pinot-guard." + topic }
