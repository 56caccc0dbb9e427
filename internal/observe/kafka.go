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

func (r *Reading) readKafka(ctx context.Context) {
	l := r.Look
	topicsMayHaveMoved := len(l.LeftBehind()) > 0 // another topic's offsets would be worse than none
	if r.Kafka == nil || topicsMayHaveMoved {
		return
	}
	r.readTopics(ctx)
	if l.Topics == nil {
		return
	}
	r.readSegments(ctx, everySegment, nil)

	l.Records = map[health.Probe]stream.Record{}
	for _, probe := range r.watch.history.Probes(&l.Observation, r.Limits) {
		record := r.watch.records[probe]
		index, _ := l.Config.Locate(probe.Partition)
		if needsReading(record, l.Topics[index].Retention, l.Time) {
			var err error
			record, err = r.Kafka.NextRecord(ctx, stream.PositionOf(l.Config, probe.Partition, probe.Offset))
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
	r.watch.records = l.Records
}

// A record that is there stays there. But the records that come after it can put off its expiry.
func needsReading(known stream.Record, retention time.Duration, now time.Time) bool {
	nearsExpiry := retention > 0 && !known.Time.IsZero() && now.Sub(known.KeptFrom()) > retention/2
	return !known.Found || nearsExpiry
}

// readTopics gives the look a topic for each stream. That of a stream which is left out, or is not Kafka's, is empty.
// It gives none, as without Kafka access, if all of the table's Kafka streams are left out.
func (r *Reading) readTopics(ctx context.Context) {
	topics := make([]health.Topic, len(r.Look.Config.Streams))
	var someLeftOut bool
	for i, config := range r.Look.Config.Streams {
		if config.IsKafka() {
			topics[i] = r.readTopic(ctx, i)
			someLeftOut = someLeftOut || !topics[i].Asked()
		}
	}
	if !someLeftOut || slices.ContainsFunc(topics, health.Topic.Asked) {
		r.Look.Topics = topics
	}
}

func (r *Reading) readTopic(ctx context.Context, index int) health.Topic {
	l := r.Look
	config := l.Config.Streams[index]
	if config.TopicIsGuess { // another topic's offsets would be worse than none
		return health.Topic{}
	}
	started := time.Now()
	topic, err := r.Kafka.Topic(ctx, config.Brokers, config.Topic)
	if errors.Is(err, stream.ErrLeftOut) {
		return health.Topic{}
	}
	if ctx.Err() != nil { // that says nothing of Kafka, so the other looks must not learn of it
		return health.Topic{Error: ctx.Err().Error()}
	}
	lasted := r.watch.cluster.failures.note(topicName{config.Brokers, config.Topic}, err, time.Now())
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
