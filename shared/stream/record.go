package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	probeBytes = 256 << 10
	readBytes  = 1 << 20
	maxFetches = 40
)

// A Position is a place in a partition, and the kind of consumer that stands there.
type Position struct {
	Brokers, Topic string
	Partition      int
	Offset         int64
	ReadCommitted  bool
}

// A Record is the next record that a consumer would get.
type Record struct {
	Found bool      // false if there is nothing ahead but transaction markers and records that it may not see
	Time  time.Time // zero if the record has no timestamp
}

// NextRecord looks for the first record at or after a position.
func (p *Pool) NextRecord(ctx context.Context, at Position) (Record, error) {
	for range maxFetches {
		records, next, err := p.fetch(ctx, at, probeBytes)
		switch {
		case err != nil:
			return Record{}, err
		case len(records) > 0 && records[0].Timestamp.UnixMilli() > 0:
			return Record{true, records[0].Timestamp}, nil
		case len(records) > 0:
			return Record{Found: true}, nil
		case next <= at.Offset:
			return Record{}, nil
		}
		at.Offset = next
	}
	return Record{}, at.failed(fmt.Errorf("no record in the %d MiB before it", maxFetches*probeBytes>>20))
}

// Read returns up to most of the records from a position up to the offset to, and the offset to go on from.
// That can move on with no record, past transaction markers or what compaction has removed.
func (p *Pool) Read(ctx context.Context, from Position, to int64, most int) (records []*kgo.Record, next int64, err error) {
	if records, next, err = p.fetch(ctx, from, readBytes); err != nil {
		return nil, from.Offset, err
	}
	for i, record := range records {
		if i == most || record.Offset >= to {
			records, next = records[:i], record.Offset
			break
		}
	}
	return records, min(max(next, from.Offset), to), nil
}

func (at Position) failed(err error) error {
	return fmt.Errorf("kafka %s, topic %s, partition %d, offset %d: %w", at.Brokers, at.Topic, at.Partition, at.Offset, err)
}

func (p *Pool) fetch(ctx context.Context, at Position, bytes int32) ([]*kgo.Record, int64, error) {
	c, err := p.client(at.Brokers)
	if err != nil {
		return nil, 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	leader, topicID, err := c.leader(ctx, at)
	if err != nil {
		return nil, 0, at.failed(p.secrets.Error(err))
	}
	options := kgo.ProcessFetchPartitionOpts{Topic: at.Topic, Partition: int32(at.Partition), Offset: at.Offset}
	req := kmsg.NewPtrFetchRequest()
	req.ReplicaID, req.MaxBytes = -1, bytes
	if at.ReadCommitted {
		req.IsolationLevel, options.IsolationLevel = 1, kgo.ReadCommitted()
	}
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = options.Partition, options.Offset, bytes
	req.Topics = []kmsg.FetchRequestTopic{{Topic: at.Topic, TopicID: topicID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	resp, err := req.RequestWith(ctx, leader)
	if err != nil {
		return nil, 0, at.failed(p.secrets.Error(err))
	}
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return nil, 0, at.failed(errors.Join(errors.New("the broker's answer has no such partition"), kerr.ErrorForCode(resp.ErrorCode)))
	}
	fetched, next := kgo.ProcessFetchPartition(options, &resp.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	if fetched.Err != nil {
		return nil, 0, at.failed(fetched.Err)
	}
	return fetched.Records, next, nil
}

func (c *client) leader(ctx context.Context, at Position) (*kgo.Broker, [16]byte, error) {
	resp, err := c.kafka.RequestCachedMetadata(ctx, metadataRequest(at.Topic), 0)
	if err != nil {
		return nil, [16]byte{}, err
	}
	for _, topic := range resp.Topics {
		for _, partition := range topic.Partitions {
			if int(partition.Partition) == at.Partition && partition.Leader >= 0 {
				return c.kafka.Broker(int(partition.Leader)), topic.TopicID, nil
			}
		}
	}
	return nil, [16]byte{}, kerr.LeaderNotAvailable
}
