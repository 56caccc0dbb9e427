package stream

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	batchEvery       = 500 * time.Millisecond
	keepRetentionFor = 10 * time.Minute

	listEnd, listStart = -1, -2 // Kafka's special timestamps
)

type client struct {
	kafka *kgo.Client

	mu        sync.Mutex
	next      *batch
	lastBatch time.Time
	retention map[string]retention
}

type retention struct {
	period  time.Duration
	cleanup Cleanup
	read    time.Time
}

// A batch is the topics that are read together. A topic that fails does not fail the others.
type batch struct {
	topics map[string]*topicResult
	done   chan struct{}
}

type topicResult struct {
	Topic
	err error
}

func (c *client) join(topic string) *batch {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == nil {
		c.next = &batch{topics: map[string]*topicResult{}, done: make(chan struct{})}
		time.AfterFunc(time.Until(c.lastBatch.Add(batchEvery)), c.dispatch)
	}
	c.next.topics[topic] = &topicResult{Topic: Topic{Partitions: map[int]Range{}}}
	return c.next
}

func (c *client) dispatch() {
	c.mu.Lock()
	b := c.next
	c.next, c.lastBatch = nil, time.Now()
	c.mu.Unlock()
	defer close(b.done)

	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if err := c.listPartitions(ctx, b); err != nil {
		for _, result := range b.topics {
			result.err = err
		}
		return
	}
	c.listOffsets(ctx, b, listStart)
	c.listOffsets(ctx, b, listEnd)
	c.addRetention(ctx, b)
}

func metadataRequest(topics ...string) *kmsg.MetadataRequest {
	req := kmsg.NewPtrMetadataRequest()
	for _, name := range topics {
		req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	return req
}

func (c *client) listPartitions(ctx context.Context, b *batch) error {
	var names []string
	for name, result := range b.topics {
		names, result.err = append(names, name), errors.New("the broker did not describe it")
	}
	resp, err := metadataRequest(names...).RequestWith(ctx, c.kafka)
	if err != nil {
		return err
	}
	for _, topic := range resp.Topics {
		if topic.Topic == nil || b.topics[*topic.Topic] == nil {
			continue
		}
		result := b.topics[*topic.Topic]
		result.err = kerr.ErrorForCode(topic.ErrorCode)
		for _, partition := range topic.Partitions {
			result.Partitions[int(partition.Partition)] = Range{}
		}
	}
	return nil
}

func (c *client) listOffsets(ctx context.Context, b *batch, which int64) {
	req := kmsg.NewPtrListOffsetsRequest()
	req.ReplicaID = -1
	for name, result := range b.topics {
		if result.err != nil {
			continue
		}
		topic := kmsg.ListOffsetsRequestTopic{Topic: name}
		for id := range result.Partitions {
			partition := kmsg.NewListOffsetsRequestTopicPartition()
			partition.Partition, partition.Timestamp = int32(id), which
			topic.Partitions = append(topic.Partitions, partition)
		}
		req.Topics = append(req.Topics, topic)
	}
	if len(req.Topics) == 0 {
		return
	}
	for _, shard := range c.kafka.RequestSharded(ctx, req) {
		resp, ok := shard.Resp.(*kmsg.ListOffsetsResponse)
		if shard.Err == nil && ok {
			b.record(resp, which)
		} else if failed, ok := shard.Req.(*kmsg.ListOffsetsRequest); ok {
			for _, topic := range failed.Topics {
				b.topics[topic.Topic].err = shard.Err
			}
		}
	}
}

func (b *batch) record(resp *kmsg.ListOffsetsResponse, which int64) {
	for _, topic := range resp.Topics {
		result := b.topics[topic.Topic]
		if result == nil {
			continue
		}
		for _, partition := range topic.Partitions {
			result.err = cmp.Or(result.err, kerr.ErrorForCode(partition.ErrorCode))
			held := result.Partitions[int(partition.Partition)]
			if which == listStart {
				held.Start = partition.Offset
			} else {
				held.End = partition.Offset
			}
			result.Partitions[int(partition.Partition)] = held
		}
	}
}

// addRetention leaves a topic's retention at 0 where its config cannot be read: the offsets are of use without it.
func (c *client) addRetention(ctx context.Context, b *batch) {
	req := kmsg.NewPtrDescribeConfigsRequest()
	c.mu.Lock()
	for name, known := range c.retention {
		if time.Since(known.read) > keepRetentionFor {
			delete(c.retention, name)
		}
	}
	for name, result := range b.topics {
		known, ok := c.retention[name]
		known.addTo(result)
		if !ok && result.err == nil {
			req.Resources = append(req.Resources, kmsg.DescribeConfigsRequestResource{
				ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, ConfigNames: []string{"retention.ms", "cleanup.policy"},
			})
		}
	}
	c.mu.Unlock()
	if len(req.Resources) == 0 {
		return
	}
	resp, err := req.RequestWith(ctx, c.kafka)
	if err != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range resp.Resources {
		if result := b.topics[resource.ResourceName]; result != nil {
			known := retention{period: retentionOf(resource.Configs), cleanup: cleanupOf(resource.Configs), read: time.Now()}
			known.addTo(result)
			c.retention[resource.ResourceName] = known
		}
	}
}

func (r retention) addTo(result *topicResult) {
	result.Retention = r.period
	result.Cleanup = r.cleanup
}

func cleanupOf(configs []kmsg.DescribeConfigsResponseResourceConfig) Cleanup {
	for _, config := range configs {
		if config.Name != "cleanup.policy" || config.Value == nil {
			continue
		}
		if strings.Contains(*config.Value, "compact") {
			return Compacted
		}
		return NeverCompacted
	}
	return CleanupUnknown
}

func retentionOf(configs []kmsg.DescribeConfigsResponseResourceConfig) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	var period time.Duration
	for _, config := range configs {
		switch {
		case config.Value == nil:
		case config.Name == "cleanup.policy" && !strings.Contains(*config.Value, "delete"):
			return 0
		case config.Name == "retention.ms":
			if ms, err := strconv.ParseInt(*config.Value, 10, 64); err == nil && ms > 0 && ms < century.Milliseconds() {
				period = time.Duration(ms) * time.Millisecond
			}
		}
	}
	return period
}
