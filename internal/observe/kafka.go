package observe

import (
	"context"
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
	l.Topics = make([]health.Topic, len(l.Config.Streams))
	for i, config := range l.Config.Streams {
		if !config.IsKafka() {
			continue
		}
		topic, err := s.Kafka.Topic(ctx, config.Brokers, config.Topic)
		l.Topics[i].Topic = topic
		if err != nil {
			l.Topics[i].Error = err.Error()
		}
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
