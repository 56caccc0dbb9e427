package stream

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	retentionKey = "retention.ms"
	cleanupKey   = "cleanup.policy"
)

var errNotDescribed = errors.New("the broker did not describe it")

// Settings are a topic's config, by Kafka's names.
type Settings map[string]string

// A Cleanup says how a topic loses records.
type Cleanup int

// The kinds of cleanup.
const (
	CleanupUnknown Cleanup = iota // we may not read the topic's config
	NeverCompacted
	Compacted
)

// Cleanup is Compacted also for a topic that both compacts and deletes.
func (s Settings) Cleanup() Cleanup {
	switch policy, known := s[cleanupKey]; {
	case !known:
		return CleanupUnknown
	case strings.Contains(policy, "compact"):
		return Compacted
	}
	return NeverCompacted
}

// Retention is 0 if nothing expires by age.
func (s Settings) Retention() time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	ms := s.number(retentionKey)
	if !s.deletes() || ms <= 0 || ms >= century.Milliseconds() {
		return 0
	}
	return time.Duration(ms) * time.Millisecond
}

// ExpiresBySize reports whether a partition drops its oldest records when it has grown to some size.
func (s Settings) ExpiresBySize() bool { return s.deletes() && s.number("retention.bytes") > 0 }

// StampsRecords reports whether the broker replaces a record's timestamp with the time of its arrival.
func (s Settings) StampsRecords() bool { return s["message.timestamp.type"] == "LogAppendTime" }

// MaxMessageBytes is 0 if it is not known.
func (s Settings) MaxMessageBytes() int64 { return s.number("max.message.bytes") }

func (s Settings) deletes() bool {
	return s[cleanupKey] == "" || strings.Contains(s[cleanupKey], "delete")
}

func (s Settings) number(key string) int64 {
	n, _ := strconv.ParseInt(s[key], 10, 64) // 0 stands for a setting that is absent
	return n
}

// configOf asks for some of a topic's settings, or with no keys for all.
func configOf(topic string, keys ...string) kmsg.DescribeConfigsRequestResource {
	return kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: keys}
}

func settingsOf(resource kmsg.DescribeConfigsResponseResource) Settings {
	settings := Settings{}
	for _, config := range resource.Configs {
		if config.Value != nil {
			settings[config.Name] = *config.Value
		}
	}
	return settings
}

// A Description is a topic's identity and config.
type Description struct {
	Name     string
	ID       string // empty before Kafka 2.8
	Replicas int
	Settings
}

// Describe uses no earlier answer, since the id shows whether a topic has been made again.
// It fails with kerr.UnknownTopicOrPartition if there is no such topic.
func (p *Pool) Describe(ctx context.Context, brokers, topic string) (Description, error) {
	c, err := p.client(brokers)
	if err != nil {
		return Description{}, err
	}
	description, err := c.describe(ctx, topic)
	if err != nil {
		return Description{}, fmt.Errorf("kafka %s, topic %s: %w", brokers, topic, p.Redact(err))
	}
	return description, nil
}

func (c *client) describe(ctx context.Context, name string) (Description, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	metadata, err := metadataRequest(name).RequestWith(ctx, c.kafka)
	if err != nil {
		return Description{}, err
	}
	if len(metadata.Topics) != 1 {
		return Description{}, errNotDescribed
	}
	topic := metadata.Topics[0]
	if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
		return Description{}, err
	}
	description := Description{Name: name}
	if topic.TopicID != [16]byte{} {
		description.ID = base64.RawURLEncoding.EncodeToString(topic.TopicID[:]) // as Kafka's own tools print it
	}
	if len(topic.Partitions) > 0 {
		description.Replicas = len(topic.Partitions[0].Replicas)
	}
	description.Settings, err = c.readSettings(ctx, name)
	return description, err
}

func (c *client) readSettings(ctx context.Context, topic string) (Settings, error) {
	req := kmsg.NewPtrDescribeConfigsRequest()
	req.Resources = append(req.Resources, configOf(topic))
	resp, err := req.RequestWith(ctx, c.kafka)
	if err != nil {
		return nil, err
	}
	if len(resp.Resources) != 1 {
		return nil, errNotDescribed
	}
	return settingsOf(resp.Resources[0]), kerr.ErrorForCode(resp.Resources[0].ErrorCode)
}
