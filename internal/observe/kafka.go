package observe

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

func (w *Watch) readKafka(ctx context.Context, s Sources, l *facts.Look) {
	topicsMayHaveMoved := len(l.LeftBehind()) > 0 // another topic's offsets would be worse than none
	if s.Kafka == nil || topicsMayHaveMoved {
		return
	}
	w.readTopics(ctx, s.Kafka, l)
	if l.Topics == nil {
		return
	}
	w.readSegments(ctx, s.Pinot, l, everySegment, nil)

	l.Records = map[health.Probe]stream.Record{}
	for _, probe := range w.history.Probes(&l.Observation, s.Limits) {
		record := w.records[probe]
		index, _ := l.Config.Locate(probe.Partition)
		if needsReading(record, l.Topics[index].Retention, l.Time) {
			var err error
			record, err = s.Kafka.NextRecord(ctx, stream.PositionOf(l.Config, probe.Partition, probe.Offset))
			if mayNotRead(err) {
				doWithout(l, index, err)
				break
			}
			if l.ProbeError = err; err != nil {
				break // the rest would fail as slowly
			}
		}
		l.Records[probe] = record
	}
	w.records = l.Records
}

// A record that is there stays there. But the records that come after it can put off its expiry.
func needsReading(known stream.Record, retention time.Duration, now time.Time) bool {
	nearsExpiry := retention > 0 && !known.Time.IsZero() && now.Sub(known.KeptFrom()) > retention/2
	return !known.Found || nearsExpiry
}

// readTopics gives the look a topic for each stream. That of a stream which is left out, or is not Kafka's, is empty.
// It gives none, as without Kafka access, if all of the table's Kafka streams are left out.
func (w *Watch) readTopics(ctx context.Context, kafka Kafka, l *facts.Look) {
	topics := make([]health.Topic, len(l.Config.Streams))
	var someLeftOut bool
	for i, config := range l.Config.Streams {
		if config.IsKafka() {
			topics[i] = w.readTopic(ctx, kafka, l, i)
			someLeftOut = someLeftOut || !topics[i].Asked()
		}
	}
	if !someLeftOut || slices.ContainsFunc(topics, health.Topic.Asked) {
		l.Topics = topics
	}
}

func (w *Watch) readTopic(ctx context.Context, kafka Kafka, l *facts.Look, index int) health.Topic {
	config := l.Config.Streams[index]
	if config.TopicIsGuess { // another topic's offsets would be worse than none
		return health.Topic{}
	}
	started := time.Now()
	topic, err := kafka.Topic(ctx, config.Brokers, config.Topic)
	if errors.Is(err, stream.ErrLeftOut) {
		return health.Topic{}
	}
	lasted := w.cluster.failures.note(topicName{config.Brokers, config.Topic}, err, time.Now())
	if lasted >= doWithoutKafkaAfter && (isRefusal(err) || pinotReaches(l, index)) {
		doWithout(l, index, err)
		return health.Topic{}
	}
	l.StreamLatency = max(l.StreamLatency, time.Since(started))
	if err != nil {
		return health.Topic{Error: err.Error()}
	}
	return health.Topic{Topic: topic}
}

func doWithout(l *facts.Look, streamIndex int, err error) {
	if l.DoneWithout == nil {
		l.DoneWithout = map[int]error{}
	}
	l.DoneWithout[streamIndex] = err
}
