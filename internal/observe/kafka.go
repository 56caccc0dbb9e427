package observe

import (
	"context"
	"errors"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

func (w *Watch) readKafka(ctx context.Context, s Sources, l *Look) {
	if s.Kafka == nil {
		return
	}
	started := time.Now()
	l.Topics = readTopics(ctx, s.Kafka, l.Config.Streams)
	if l.Topics == nil {
		return
	}
	l.StreamLatency = max(l.StreamLatency, time.Since(started))
	w.readSegments(ctx, s.Pinot, l, everySegment, nil)

	l.Records = map[health.Probe]stream.Record{}
	for _, probe := range w.history.Probes(&l.Observation, s.Limits) {
		record := w.records[probe]
		if !record.Found { // a record that is there stays there
			record, l.probeError = s.Kafka.NextRecord(ctx, positionOf(l.Config, probe))
		}
		if l.probeError != nil {
			break // the rest would fail as slowly
		}
		l.Records[probe] = record
	}
	w.records = l.Records
}

// readTopics returns a topic for each stream. That of a stream which is left out, or is not Kafka's, is empty.
// It returns nil, as without Kafka access, if all of the table's Kafka streams are left out.
func readTopics(ctx context.Context, kafka Kafka, streams []pinot.Stream) []health.Topic {
	topics := make([]health.Topic, len(streams))
	var someLeftOut, someAsked bool
	for i, config := range streams {
		if !config.IsKafka() {
			continue
		}
		if config.TopicIsGuess { // another topic's offsets would be worse than none
			someLeftOut = true
			continue
		}
		topic, err := kafka.Topic(ctx, config.Brokers, config.Topic)
		if errors.Is(err, stream.ErrLeftOut) {
			someLeftOut = true
			continue
		}
		someAsked = true
		topics[i].Topic = topic
		if err != nil {
			topics[i].Error = err.Error()
		}
	}
	if someLeftOut && !someAsked {
		return nil
	}
	return topics
}

func positionOf(config pinot.TableConfig, probe health.Probe) stream.Position {
	source := config.StreamOf(probe.Partition)
	_, partition := config.Locate(probe.Partition)
	return stream.Position{
		Brokers:       source.Brokers,
		Topic:         source.Topic,
		Partition:     partition,
		Offset:        probe.Offset,
		ReadCommitted: source.ReadCommitted,
	}
}

// TopicError says what went wrong, if anything, in reading the topic behind a partition.
func (l *Look) TopicError(partition int) string {
	if index, _ := l.Config.Locate(partition); index < len(l.Topics) {
		return l.Topics[index].Error
	}
	return ""
}

// KafkaError says what went wrong, if anything, in reading Kafka.
func (l *Look) KafkaError() string {
	for _, topic := range l.Topics {
		if topic.Error != "" {
			return topic.Error
		}
	}
	if l.probeError != nil {
		return l.probeError.Error()
	}
	return ""
}
