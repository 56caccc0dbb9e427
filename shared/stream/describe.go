package stream

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

const (
	retentionKey = "retention.ms"
	cleanupKey   = "cleanup.policy"
)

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
	switch {
	case s[cleanupKey] == "":
		return CleanupUnknown
	case strings.Contains(s[cleanupKey], "compact"):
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
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	description, err := describe(ctx, kadm.NewClient(c.kafka), topic)
	if err != nil {
		return Description{}, fmt.Errorf("kafka %s, topic %s: %w", brokers, topic, p.Redact(err))
	}
	return description, nil
}

func describe(ctx context.Context, admin *kadm.Client, name string) (Description, error) {
	topics, err := admin.ListTopics(kadm.WithAuthorizedOps(ctx), name) // with these, kadm passes over its cache
	topic := topics[name]
	if err := cmp.Or(err, topic.Err); err != nil {
		return Description{}, err
	}
	configs, err := admin.DescribeTopicConfigs(ctx, name)
	if err != nil {
		return Description{}, err
	}
	d := Description{Name: name, Replicas: topic.Partitions.NumReplicas(), Settings: Settings{}}
	if topic.ID != (kadm.TopicID{}) {
		d.ID = base64.RawURLEncoding.EncodeToString(topic.ID[:]) // as Kafka's own tools print it
	}
	config, err := configs.On(name, nil)
	for _, setting := range config.Configs {
		d.Settings[setting.Key] = setting.MaybeValue()
	}
	return d, cmp.Or(err, config.Err)
}
