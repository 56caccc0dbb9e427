// Package topics is the remediator's Kafka: it reads and makes topics, and writes to a backfill topic.
package topics

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

const kafkaTimeout = 30 * time.Second

// Kafka is what finding and copying gaps needs. brokers is a table's broker list.
type Kafka interface {
	// LeftOut reports whether the config file forbids contact with a cluster. Every other method then fails.
	LeftOut(brokers string) bool
	Topic(ctx context.Context, brokers, topic string) (stream.Topic, error)
	stream.Reader
	// Describe fails with kerr.UnknownTopicOrPartition if there is none.
	Describe(ctx context.Context, brokers, topic string) (stream.Description, error)
	Create(ctx context.Context, brokers string, topic Spec) error
	// Writer cuts off every earlier writer to the topic, and ends the transaction that one of them left open.
	// It adds spacers of its own, which are no copies.
	Writer(ctx context.Context, brokers, topic string) (Writer, error)
	// CheckWriter says why there could be no Writer. It changes nothing, and cuts nobody off.
	CheckWriter(ctx context.Context, brokers, topic string) error
}

// LeftOut objects to a table that reads from a cluster which the config file leaves out.
func LeftOut(kafka Kafka, config pinot.TableConfig) policy.Objection {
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
	Write(ctx context.Context, records []*kgo.Record, beforeCommit func(written offsets.Range) error) error
	Close()
}

// A View is a topic's identity and offsets at one moment.
type View struct {
	stream.Description
	Held map[int]offsets.Range // by partition
}

// Read reads the topic of one of a table's streams.
func Read(ctx context.Context, kafka Kafka, s pinot.Stream) (View, error) {
	description, err := kafka.Describe(ctx, s.Brokers, s.Topic)
	if err != nil {
		return View{}, err
	}
	topic, err := kafka.Topic(ctx, s.Brokers, s.Topic)
	return View{Description: description, Held: topic.Partitions}, err
}

// At names an offset of a backfill topic.
func (v View) At(offset int64) journal.Position {
	return journal.Position{Topic: v.Name, TopicID: v.ID, Offset: offset}
}

// End is where a backfill topic ends.
func (v View) End() journal.Position { return v.At(v.Held[0].To) }

// Through returns the Kafka behind a pool, or nil for none.
func Through(pool *stream.Pool) Kafka {
	if pool == nil {
		return nil
	}
	return pooled{pool}
}

type pooled struct{ *stream.Pool }

// ownClient is for what writes, which the pool's clients never do.
func (p pooled) ownClient(brokers string, more ...kgo.Opt) (*kgo.Client, error) {
	options, err := p.Options(brokers)
	if err != nil {
		return nil, err
	}
	return kgo.NewClient(append(options, more...)...)
}

// once makes one call with a client of its own. what names its subject in an error.
func (p pooled) once(ctx context.Context, brokers, what string, call func(context.Context, *kgo.Client) error) error {
	client, err := p.ownClient(brokers)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	if err := call(ctx, client); err != nil {
		return fmt.Errorf("kafka %s, %s: %w", brokers, what, p.Redact(err))
	}
	return nil
}

func (p pooled) Create(ctx context.Context, brokers string, topic Spec) error {
	return p.once(ctx, brokers, "topic "+topic.Name, topic.create)
}

func (topic Spec) create(ctx context.Context, client *kgo.Client) error {
	admin := kadm.NewClient(client)
	settings := map[string]*string{}
	for key, value := range topic.Config {
		settings[key] = &value
	}
	if _, err := admin.CreateTopic(ctx, int32(topic.Partitions), int16(topic.Replicas), settings, topic.Name); err != nil {
		return err
	}
	for { // Pinot's validation fails for the whole table until the topic has a leader
		ends, err := admin.ListEndOffsets(ctx, topic.Name)
		err = errors.Join(err, ends.Error())
		if err == nil || !sleep.For(ctx, time.Second) {
			return err
		}
	}
}
