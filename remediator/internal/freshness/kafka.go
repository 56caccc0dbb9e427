package freshness

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

const kafkaTimeout = 30 * time.Second

// Kafka is what the ledger needs of Kafka. brokers is a table's broker list.
type Kafka interface {
	// LeftOut reports whether the config file forbids contact with a cluster. Every other method then fails.
	LeftOut(brokers string) bool
	Topic(ctx context.Context, brokers, topic string) (stream.Topic, error)
	Read(ctx context.Context, from stream.Position, to int64, most int) (records []*kgo.Record, next int64, err error)
	// Describe fails with errNoTopic if there is none.
	Describe(ctx context.Context, brokers, topic string) (Description, error)
	Create(ctx context.Context, brokers string, topic Topic) error
	// Writer cuts off every earlier writer to the topic, and ends the transaction that one of them left open.
	// It adds spacers of its own, which are no copies.
	Writer(ctx context.Context, brokers, topic string) (Writer, error)
	// CheckWriter says why there could be no Writer. It changes nothing, and cuts nobody off.
	CheckWriter(ctx context.Context, brokers, topic string) error
}

// leftOut objects to a table that reads from a cluster which the config file leaves out.
func leftOut(kafka Kafka, config pinot.TableConfig) policy.Objection {
	if kafka == nil {
		return policy.Objection{}
	}
	for _, s := range config.Streams {
		if s.IsKafka() && kafka.LeftOut(s.Brokers) {
			detail := fmt.Sprintf("Only Kafka has the records of a gap, and the config file leaves the cluster %s out. "+
				"Remove enabled: false from its entry under kafka.clusters.", s.Brokers)
			return policy.Objection{Refusal: policy.NoKafkaAccess, Detail: detail}
		}
	}
	return policy.Objection{}
}

// A Writer writes to a topic's first partition.
type Writer interface {
	// Write commits the records, if beforeCommit agrees, and sets their offsets. After an error the writer is of no more use.
	Write(ctx context.Context, records []*kgo.Record, beforeCommit func(written journal.Range) error) error
	Close()
}

var errNoTopic = kerr.UnknownTopicOrPartition

// A Description is what matters here of a topic's config.
type Description struct {
	Name            string
	ID              string // empty before Kafka 2.8
	Replicas        int
	Retention       time.Duration // 0 if nothing expires by age
	BySize          bool
	Compacted       bool
	StampsRecords   bool // with the time of their arrival
	MaxMessageBytes string
}

func (d Description) fitForBackfill() error {
	switch {
	case d.Compacted:
		return fmt.Errorf("topic %s is compacted, which could drop records before Pinot has them: set its cleanup.policy to delete", d.Name)
	case d.StampsRecords:
		return fmt.Errorf("topic %s would replace the records' timestamps: set its message.timestamp.type to CreateTime", d.Name)
	}
	return nil
}

// fitForGapsOf is asked before a gap is made. A copy that is under way goes on, as stopping it would lose more.
func (d Description) fitForGapsOf(source Description) error {
	sourceKeepsLonger := source.Retention == 0 || d.Retention < source.Retention
	expiresSooner := d.Retention > 0 && sourceKeepsLonger
	if d.BySize || expiresSooner {
		return fmt.Errorf("topic %s could drop copies, which keep their timestamps, before Pinot has them: set its retention.bytes to -1 and its retention.ms to %s",
			d.Name, backfillRetention(source))
	}
	return d.fitForBackfill()
}

// A topicView is a topic's identity and offsets at one moment.
type topicView struct {
	Description
	held    map[int]stream.Range // by partition
	cleanup stream.Cleanup
}

func readTopic(ctx context.Context, kafka Kafka, s pinot.Stream) (topicView, error) {
	description, err := kafka.Describe(ctx, s.Brokers, s.Topic)
	if err != nil {
		return topicView{}, err
	}
	topic, err := kafka.Topic(ctx, s.Brokers, s.Topic)
	return topicView{Description: description, held: topic.Partitions, cleanup: topic.Cleanup}, err
}

func (t topicView) at(offset int64) journal.Position {
	return journal.Position{Topic: t.Name, TopicID: t.ID, Offset: offset}
}

// A Topic is one that is to be made.
type Topic struct {
	Name       string            `json:"name"`
	Partitions int               `json:"partitions"`
	Replicas   int               `json:"replicas"`
	Config     map[string]string `json:"config"`
}

// Through returns the Kafka behind a pool, or nil for none.
func Through(pool *stream.Pool) Kafka {
	if pool == nil {
		return nil
	}
	return pooled{pool}
}

type pooled struct{ *stream.Pool }

func (p pooled) client(brokers string, more ...kgo.Opt) (*kgo.Client, error) {
	options, err := p.Options(brokers)
	if err != nil {
		return nil, err
	}
	return kgo.NewClient(append(options, more...)...)
}

func (p pooled) administer(ctx context.Context, brokers, topic string, do func(context.Context, *kadm.Client) error) error {
	client, err := p.client(brokers)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	if err := do(ctx, kadm.NewClient(client)); err != nil {
		return fmt.Errorf("kafka %s, topic %s: %w", brokers, topic, p.Redact(err))
	}
	return nil
}

func (p pooled) Describe(ctx context.Context, brokers, topic string) (d Description, err error) {
	err = p.administer(ctx, brokers, topic, func(ctx context.Context, admin *kadm.Client) error {
		topics, err := admin.ListTopics(ctx, topic)
		if err := cmp.Or(err, topics[topic].Err); err != nil {
			return err
		}
		configs, err := admin.DescribeTopicConfigs(ctx, topic)
		if err != nil {
			return err
		}
		config, err := configs.On(topic, nil)
		settings := map[string]string{}
		for _, c := range config.Configs {
			settings[c.Key] = c.MaybeValue()
		}
		d = describe(topic, topics[topic].Partitions.NumReplicas(), settings)
		if id := topics[topic].ID; id != (kadm.TopicID{}) {
			d.ID = base64.RawURLEncoding.EncodeToString(id[:]) // as Kafka's own tools print it
		}
		return cmp.Or(err, config.Err)
	})
	return d, err
}

func describe(name string, replicas int, settings map[string]string) Description {
	const century = 100 * 365 * 24 * time.Hour
	cleanup := cmp.Or(settings["cleanup.policy"], "delete")
	d := Description{
		Name:            name,
		Replicas:        replicas,
		Compacted:       strings.Contains(cleanup, "compact"),
		StampsRecords:   settings["message.timestamp.type"] == "LogAppendTime",
		MaxMessageBytes: settings["max.message.bytes"],
	}
	if strings.Contains(cleanup, "delete") {
		ms, _ := strconv.ParseInt(settings["retention.ms"], 10, 64)
		if ms > 0 && ms < century.Milliseconds() {
			d.Retention = time.Duration(ms) * time.Millisecond
		}
		bytes, _ := strconv.ParseInt(settings["retention.bytes"], 10, 64)
		d.BySize = bytes > 0
	}
	return d
}

func (p pooled) Create(ctx context.Context, brokers string, topic Topic) error {
	return p.administer(ctx, brokers, topic.Name, func(ctx context.Context, admin *kadm.Client) error {
		settings := map[string]*string{}
		for key, value := range topic.Config {
			settings[key] = &value
		}
		if _, err := admin.CreateTopic(ctx, int32(topic.Partitions), int16(topic.Replicas), settings, topic.Name); err != nil {
			return err
		}
		for { // Pinot's validation fails for the whole table until the topic has a leader
			offsets, err := admin.ListEndOffsets(ctx, topic.Name)
			err = errors.Join(err, offsets.Error())
			if err == nil || !sleep.For(ctx, time.Second) {
				return err
			}
		}
	})
}
