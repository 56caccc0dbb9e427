package stack

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/copymark"
)

// Transact sends records of one topic in one transaction, which leaves a marker behind them.
func (c *Cluster) Transact(ctx context.Context, records []*kgo.Record, end kgo.TransactionEndTry) error {
	client, err := kgo.NewClient(append(c.kafkaOptions(), kgo.TransactionalID(records[0].Topic))...)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.BeginTransaction(); err != nil {
		return err
	}
	if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return err
	}
	return client.EndTransaction(ctx, end)
}

// TransactionOpen reports whether a topic's first partition has records that are neither committed nor aborted.
func (c *Cluster) TransactionOpen(ctx context.Context, topic string) (bool, error) {
	admin := kadm.NewClient(c.Kafka)
	end, endErr := admin.ListEndOffsets(ctx, topic)
	stable, stableErr := admin.ListCommittedOffsets(ctx, topic)
	return stable[topic][0].Offset < end[topic][0].Offset, errors.Join(endErr, stableErr, end.Error(), stable.Error())
}

// A Record is what a copy must keep of one.
type Record struct {
	Key, Value string
	Headers    []kgo.RecordHeader
	Time       time.Time
}

// Records reads the committed records of a topic's first partition, which must end in a transaction's marker or a spacer.
// It leaves the spacers out.
func (c *Cluster) Records(ctx context.Context, topic string) ([]Record, error) {
	ends, err := kadm.NewClient(c.Kafka).ListEndOffsets(ctx, topic)
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(append(c.kafkaOptions(), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())...)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var records []Record
	for next := int64(0); next < ends[topic][0].Offset; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		for _, r := range fetches.Records() {
			if next = r.Offset + 1; !r.Attrs.IsControl() && !copymark.IsSpacer(r) {
				records = append(records, Record{string(r.Key), string(r.Value), r.Headers, r.Timestamp})
			}
		}
	}
	return records, nil
}
