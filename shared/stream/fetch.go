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

// remoteWait is how long a broker may take to read from tiered storage. Our other fetches from that broker wait behind it.
// From Kafka 3.8 on, the broker's remote.fetch.max.wait.ms applies instead.
const remoteWait = 3 * time.Second

// A fetched is a broker's answer about one partition.
type fetched struct {
	records []*kgo.Record
	next    int64 // the offset after the last batch, or the one that was asked for
	end     int64 // of what this kind of consumer may read
}

// withheld reports whether the broker has offsets to send, and has sent none. Markers, aborted records and
// a compacted tail are not withheld: they come as batches, which move next on though they give no record.
func (f fetched) withheld(offset int64) bool {
	return f.next <= offset && offset < f.end
}

// fetch returns the records at a position, and the offset to go on from. That stays the same only if nothing can be read.
func (p *Pool) fetch(ctx context.Context, at Position, bytes int32) ([]*kgo.Record, int64, error) {
	c, err := p.client(at.Brokers)
	if err != nil {
		return nil, 0, err
	}
	// The first fetch does not wait, because on an idle partition it would wait to the end.
	answer, err := c.fetch(ctx, at, bytes, 0)
	if err == nil && answer.withheld(at.Offset) {
		// A read from tiered storage that outlasts the wait comes back empty, with no error.
		answer, err = c.fetch(ctx, at, bytes, remoteWait)
	}
	if err != nil {
		return nil, 0, at.failed(p.Redact(err))
	}
	if answer.withheld(at.Offset) {
		return nil, 0, at.failed(fmt.Errorf("the broker sent nothing, though the partition goes on to offset %d; "+
			"if the topic has tiered storage, check that storage and the broker's remote.fetch.max.wait.ms", answer.end))
	}
	return answer.records, answer.next, nil
}

func (c *client) fetch(ctx context.Context, at Position, bytes int32, wait time.Duration) (fetched, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	leader, topicID, err := c.leader(ctx, at)
	if err != nil {
		return fetched{}, err
	}
	resp, err := fetchRequest(at, topicID, bytes, wait).RequestWith(ctx, leader)
	if err != nil {
		return fetched{}, err
	}
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return fetched{}, errors.Join(errors.New("the broker's answer has no such partition"), kerr.ErrorForCode(resp.ErrorCode))
	}
	options := kgo.ProcessFetchPartitionOpts{Topic: at.Topic, Partition: int32(at.Partition), Offset: at.Offset}
	if at.ReadCommitted {
		options.IsolationLevel = kgo.ReadCommitted()
	}
	partition, next := kgo.ProcessFetchPartition(options, &resp.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	answer := fetched{records: partition.Records, next: next, end: partition.HighWatermark}
	if at.ReadCommitted && partition.LastStableOffset >= 0 { // -1 if the broker does not say
		answer.end = partition.LastStableOffset
	}
	return answer, partition.Err
}

func fetchRequest(at Position, topicID [16]byte, bytes int32, wait time.Duration) *kmsg.FetchRequest {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition = int32(at.Partition)
	partition.FetchOffset = at.Offset
	partition.PartitionMaxBytes = bytes

	req := kmsg.NewPtrFetchRequest()
	req.ReplicaID = -1
	req.Topics = []kmsg.FetchRequestTopic{{Topic: at.Topic, TopicID: topicID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	if at.ReadCommitted {
		req.IsolationLevel = 1
	}
	if wait > 0 {
		req.MaxWaitMillis = int32(wait.Milliseconds())
		req.MinBytes = 1
	}
	return req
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
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
			return nil, [16]byte{}, err
		}
	}
	return nil, [16]byte{}, kerr.LeaderNotAvailable
}
