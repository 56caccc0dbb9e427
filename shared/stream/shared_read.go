package stream

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
)

const (
	readEvery       = 500 * time.Millisecond
	keepSettingsFor = 10 * time.Minute

	listEnd, listStart = -1, -2 // Kafka's special timestamps
)

type client struct {
	kafka *kgo.Client

	mu       sync.Mutex
	next     *sharedRead
	lastRead time.Time
	settings map[string]knownSettings
}

type knownSettings struct {
	Settings
	read time.Time
}

func (s knownSettings) addTo(result *topicResult) {
	result.Retention = s.Retention()
	result.Cleanup = s.Cleanup()
}

// A sharedRead is the topics that are read together. A topic that fails does not fail the others.
//
// It cannot use kadm, whose calls fail whole if our login may not see one of the topics. With kadm, a fleet would need
// a request for each topic. kadm also answers from cached metadata, and asks for every setting with its synonyms.
type sharedRead struct {
	topics map[string]*topicResult
	done   chan struct{}
}

type topicResult struct {
	Topic
	err error
}

func (c *client) join(topic string) *sharedRead {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == nil {
		c.next = &sharedRead{topics: map[string]*topicResult{}, done: make(chan struct{})}
		time.AfterFunc(time.Until(c.lastRead.Add(readEvery)), c.dispatch)
	}
	c.next.topics[topic] = &topicResult{Topic: Topic{Partitions: map[int]offsets.Range{}}}
	return c.next
}

func (c *client) dispatch() {
	c.mu.Lock()
	read := c.next
	c.next = nil
	c.lastRead = time.Now()
	c.mu.Unlock()
	defer close(read.done)

	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if err := c.listPartitions(ctx, read); err != nil {
		for _, result := range read.topics {
			result.err = err
		}
		return
	}
	c.listOffsets(ctx, read, listStart)
	c.listOffsets(ctx, read, listEnd)
	c.addSettings(ctx, read)
}

func metadataRequest(topics ...string) *kmsg.MetadataRequest {
	req := kmsg.NewPtrMetadataRequest()
	for _, name := range topics {
		req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	return req
}

func (c *client) listPartitions(ctx context.Context, read *sharedRead) error {
	var names []string
	for name, result := range read.topics {
		names = append(names, name)
		result.err = errNotDescribed
	}
	resp, err := metadataRequest(names...).RequestWith(ctx, c.kafka)
	if err != nil {
		return err
	}
	for _, topic := range resp.Topics {
		if topic.Topic == nil || read.topics[*topic.Topic] == nil {
			continue
		}
		result := read.topics[*topic.Topic]
		result.err = kerr.ErrorForCode(topic.ErrorCode)
		for _, partition := range topic.Partitions {
			result.Partitions[int(partition.Partition)] = offsets.Range{}
		}
	}
	return nil
}

func (c *client) listOffsets(ctx context.Context, read *sharedRead, which int64) {
	req := kmsg.NewPtrListOffsetsRequest()
	req.ReplicaID = -1
	for name, result := range read.topics {
		if result.err != nil {
			continue
		}
		topic := kmsg.ListOffsetsRequestTopic{Topic: name}
		for id := range result.Partitions {
			partition := kmsg.NewListOffsetsRequestTopicPartition()
			partition.Partition = int32(id)
			partition.Timestamp = which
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
			read.record(resp, which)
		} else if failed, ok := shard.Req.(*kmsg.ListOffsetsRequest); ok {
			for _, topic := range failed.Topics {
				read.topics[topic.Topic].err = shard.Err
			}
		}
	}
}

func (read *sharedRead) record(resp *kmsg.ListOffsetsResponse, which int64) {
	for _, topic := range resp.Topics {
		result := read.topics[topic.Topic]
		if result == nil {
			continue
		}
		for _, partition := range topic.Partitions {
			result.err = cmp.Or(result.err, kerr.ErrorForCode(partition.ErrorCode))
			held := result.Partitions[int(partition.Partition)]
			if which == listStart {
				held.From = partition.Offset
			} else {
				held.To = partition.Offset
			}
			result.Partitions[int(partition.Partition)] = held
		}
	}
}

// addSettings leaves a topic's retention at 0 where its config cannot be read: the offsets are of use without it.
func (c *client) addSettings(ctx context.Context, read *sharedRead) {
	req := kmsg.NewPtrDescribeConfigsRequest()
	c.mu.Lock()
	maps.DeleteFunc(c.settings, func(_ string, known knownSettings) bool { return time.Since(known.read) > keepSettingsFor })
	for name, result := range read.topics {
		known, ok := c.settings[name]
		known.addTo(result)
		if !ok && result.err == nil {
			req.Resources = append(req.Resources, configOf(name, retentionKey, cleanupKey))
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
		if result := read.topics[resource.ResourceName]; result != nil {
			known := knownSettings{Settings: settingsOf(resource), read: time.Now()}
			known.addTo(result)
			c.settings[resource.ResourceName] = known
		}
	}
}
