package stream

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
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

// A sharedRead is the topics that are read together. A topic that fails does not fail the others.
//
// It cannot use kadm, whose calls fail whole if our login may not see one of the topics. With kadm, a fleet would need
// a request for each topic. kadm also answers from cached metadata, and asks for every setting with its synonyms.
type sharedRead struct {
	topics map[string]*topicResult
	done   chan struct{}
}

type topicResult struct {
	held     map[int]offsets.Range
	settings Settings
	err      error
}

func (c *client) join(topic string) *sharedRead {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == nil {
		c.next = &sharedRead{topics: map[string]*topicResult{}, done: make(chan struct{})}
		time.AfterFunc(time.Until(c.lastRead.Add(readEvery)), c.dispatch)
	}
	c.next.topics[topic] = &topicResult{held: map[int]offsets.Range{}}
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
	c.listPartitions(ctx, read)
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

func (c *client) listPartitions(ctx context.Context, read *sharedRead) {
	resp, err := metadataRequest(slices.Collect(maps.Keys(read.topics))...).RequestWith(ctx, c.kafka)
	for _, result := range read.topics {
		result.err = cmp.Or(err, errors.New("the broker did not describe it"))
	}
	if err != nil {
		return
	}
	for _, topic := range resp.Topics {
		if topic.Topic == nil || read.topics[*topic.Topic] == nil {
			continue
		}
		result := read.topics[*topic.Topic]
		result.err = kerr.ErrorForCode(topic.ErrorCode)
		for _, partition := range topic.Partitions {
			result.held[int(partition.Partition)] = offsets.Range{}
		}
	}
}

func (c *client) listOffsets(ctx context.Context, read *sharedRead, which int64) {
	req := kmsg.NewPtrListOffsetsRequest()
	req.ReplicaID = -1
	for name, result := range read.topics {
		if result.err != nil {
			continue
		}
		topic := kmsg.ListOffsetsRequestTopic{Topic: name}
		for id := range result.held {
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
			held := result.held[int(partition.Partition)]
			if which == listStart {
				held.From = partition.Offset
			} else {
				held.To = partition.Offset
			}
			result.held[int(partition.Partition)] = held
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
		result.settings = known.Settings
		if !ok && result.err == nil {
			req.Resources = append(req.Resources, kmsg.DescribeConfigsRequestResource{
				ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, ConfigNames: []string{retentionKey, cleanupKey},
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
		settings := Settings{}
		for _, config := range resource.Configs {
			if config.Value != nil {
				settings[config.Name] = *config.Value
			}
		}
		c.settings[resource.ResourceName] = knownSettings{Settings: settings, read: time.Now()}
		if result := read.topics[resource.ResourceName]; result != nil {
			result.settings = settings
		}
	}
}
