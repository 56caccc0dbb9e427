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
	fetchBytes = 256 << 10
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
	c, err := p.client(at.Brokers)
	if err != nil {
		return Record{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	record, err := c.nextRecord(ctx, at)
	if err != nil {
		return Record{}, fmt.Errorf("kafka %s, topic %s, partition %d, offset %d: %w", at.Brokers, at.Topic, at.Partition, at.Offset, err)
	}
	return record, nil
}

func (c *client) nextRecord(ctx context.Context, at Position) (Record, error) {
	leader, topicID, err := c.leader(ctx, at)
	if err != nil {
		return Record{}, err
	}
	options := kgo.ProcessFetchPartitionOpts{Topic: at.Topic, Partition: int32(at.Partition), Offset: at.Offset}
	req := kmsg.NewPtrFetchRequest()
	req.ReplicaID, req.MaxBytes = -1, fetchBytes
	if at.ReadCommitted {
		req.IsolationLevel, options.IsolationLevel = 1, kgo.ReadCommitted()
	}
	for range maxFetches {
		partition := kmsg.NewFetchRequestTopicPartition()
		partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = options.Partition, options.Offset, fetchBytes
		req.Topics = []kmsg.FetchRequestTopic{{Topic: at.Topic, TopicID: topicID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
		resp, err := req.RequestWith(ctx, leader)
		if err != nil {
			return Record{}, err
		}
		if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
			return Record{}, errors.Join(errors.New("the broker's answer has no such partition"), kerr.ErrorForCode(resp.ErrorCode))
		}
		fetched, next := kgo.ProcessFetchPartition(options, &resp.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
		switch {
		case fetched.Err != nil:
			return Record{}, fetched.Err
		case len(fetched.Records) > 0 && fetched.Records[0].Timestamp.UnixMilli() > 0:
			return Record{true, fetched.Records[0].Timestamp}, nil
		case len(fetched.Records) > 0:
			return Record{Found: true}, nil
		case next <= options.Offset:
			return Record{}, nil
		}
		options.Offset = next
	}
	return Record{}, fmt.Errorf("no record in the first %d MiB", maxFetches*fetchBytes>>20)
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
