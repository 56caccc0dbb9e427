package health_test

import (
	"context"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// eventTimes is a Kafka whose records bear the times of their events.
type eventTimes struct {
	observe.Kafka
	firstIsLateBy, allAreLateBy time.Duration
}

func (k eventTimes) NextRecord(ctx context.Context, at stream.Position) (stream.Record, error) {
	record, err := k.Kafka.NextRecord(ctx, at)
	if record.Found {
		record.Newest = record.Time.Add(-k.allAreLateBy)
		record.Time = record.Newest.Add(-k.firstIsLateBy)
	}
	return record, err
}

func stamped(k eventTimes) option {
	return func(s *story) {
		k.Kafka = s.cluster
		s.sources.Kafka = k
	}
}

func TestRecordsStampedWithEventTime(t *testing.T) {
	const day = 24 * time.Hour
	table := spec{Rate: 100, Partitions: 1, Retention: 7 * day}
	tell(t, "have waited no longer than since they came", table, func(s *story) {
		s.Freeze(0)
		s.near("lag", *s.after(3 * time.Minute).verdict.Partitions[0].LagTime, 3*time.Minute)
		s.near("lag", *s.after(time.Hour).verdict.Partitions[0].LagTime, 63*time.Minute)
	}, stamped(eventTimes{allAreLateBy: day}))
	tell(t, "are kept as long as their newest neighbour", table, func(s *story) {
		s.near("retention left", *s.verdict.Partitions[0].RetentionLeft, 7*day-time.Minute)
	}, stamped(eventTimes{firstIsLateBy: 30 * day}))
	tell(t, "do expire early if all are old", table, func(s *story) {
		s.near("retention left", *s.verdict.Partitions[0].RetentionLeft, day-time.Minute)
	}, stamped(eventTimes{allAreLateBy: 6 * day}))
}
