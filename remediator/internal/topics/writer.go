package topics

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// A transaction that a crash leaves open holds Pinot's reading of the backfill topic up for this long, at most.
	transactionTimeout  = time.Minute
	lastSpacerTimeout   = 2 * time.Second
	defaultMessageBytes = 1_000_012
	mostMessageBytes    = 64 << 20
)

type writer struct {
	kafka          *kgo.Client
	spacers        *kgo.Client // apart, as a spacer must lie outside any transaction
	brokers, topic string
	redact         func(error) error
	// owesSpacer means that this writer's last transaction was committed, and that no spacer follows it.
	owesSpacer bool
}

func (p pooled) Writer(ctx context.Context, brokers, topic string) (Writer, error) {
	target, err := p.Describe(ctx, brokers, topic)
	if err != nil {
		return nil, err
	}
	messageBytes := min(cmp.Or(target.MaxMessageBytes(), defaultMessageBytes), mostMessageBytes)
	client, err := p.ownClient(brokers,
		kgo.TransactionalID(transactionalID(topic)),
		kgo.TransactionTimeout(transactionTimeout),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchMaxBytes(int32(messageBytes)),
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
	spacers, err := p.ownClient(brokers, kgo.DisableIdempotentWrite(), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		client.Close()
		return nil, err
	}
	w := &writer{kafka: client, spacers: spacers, brokers: brokers, topic: topic, redact: p.Redact}
	// The writer before may have left a transaction that is now rolled back.
	if err := w.writeSpacer(ctx); err != nil {
		w.Close()
		return nil, w.failed(err)
	}
	return w, nil
}

// Close leaves Pinot at the very end of the topic, where it may idle for months.
func (w *writer) Close() {
	if w.owesSpacer {
		ctx, cancel := context.WithTimeout(context.Background(), lastSpacerTimeout)
		defer cancel()
		_ = w.writeSpacer(ctx) // the next writer begins with one
		w.owesSpacer = false
	}
	w.spacers.Close()
	w.kafka.Close()
}

func (w *writer) Write(ctx context.Context, records []*kgo.Record, beforeCommit func(offsets.Range) error) error {
	for _, r := range records {
		r.Topic = w.topic
	}
	// At shutdown the transaction is seen to its end. A send that is under way ends only when its client is closed.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), kafkaTimeout/2)
	defer cancel()
	defer context.AfterFunc(ctx, w.kafka.Close)()
	needsSpacer := w.owesSpacer && storedBytes(records[0]) > transactionBytes(pinot.DefaultFetchBytes)
	w.owesSpacer = false
	if needsSpacer {
		if err := w.writeSpacer(ctx); err != nil {
			return w.failed(err)
		}
	}
	if err := w.kafka.BeginTransaction(); err != nil {
		return w.failed(err)
	}
	err := w.failed(w.kafka.ProduceSync(ctx, records...).FirstErr())
	if err == nil {
		err = beforeCommit(offsets.Range{From: records[0].Offset, To: records[len(records)-1].Offset + 1})
	}
	if err != nil {
		_ = w.kafka.EndTransaction(ctx, kgo.TryAbort) // the next writer would abort it too
		return err
	}
	err = w.kafka.EndTransaction(ctx, kgo.TryCommit)
	w.owesSpacer = err == nil
	return w.failed(err)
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
	return p.once(ctx, brokers, "transactional id "+transactionalID(topic), func(ctx context.Context, client *kgo.Client) error {
		request := kmsg.NewPtrEndTxnRequest()
		request.TransactionalID = transactionalID(topic)
		request.ProducerID = math.MaxInt64
		response, err := request.RequestWith(ctx, client)
		if err != nil || response.ErrorCode == kerr.InvalidProducerIDMapping.Code {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
}

// transactionalID is the same for every remediator, so that Kafka lets only one of them write to a topic at a time.
func transactionalID(topic string) string { return "pinot-guard." + topic }
