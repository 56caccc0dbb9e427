package health_test

import (
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

func (s *story) replicaIs(activity health.Activity) {
	s.Helper()
	if r := s.verdict.Partitions[0].Replicas[0]; r.Activity != activity {
		s.Fatalf("want %q, have %+v", activity, r)
	}
}

// limitRate of 20 makes each batch of 500 records take 50 s, as two partitions share it.
func (s *story) limitRate(rate string) *story {
	s.Configure(0, "topic.consumption.rate.limit", rate)
	s.restartExporter()
	return s.after(time.Minute)
}

func TestASleepUnderTheRateLimitIsNoCommit(t *testing.T) {
	tell(t, "of every replica", large, func(s *story) {
		s.limitRate("20").Freeze(0)
		s.after(3 * poll).is(health.Healthy).replicaIs(health.Throttled)
		s.after(5 * poll).replicaIs(health.Committing)
	})
	tell(t, "beside a peer that is awake", large, func(s *story) {
		s.limitRate("20").Freeze(0, 0)
		s.neverStalls(7 * poll).replicaIs(health.Throttled)
		s.after(poll).stalledBy(health.ConsumerFrozen).lasting(7 * poll)
	})
	tell(t, "under a limit for each partition, which outranks the topic's", large, func(s *story) {
		s.cluster.UpgradeTo16("")
		s.Configure(0, "partition.consumption.rate.limit", "10")
		s.limitRate("10000").Freeze(0, 0)
		s.neverStalls(7 * poll).replicaIs(health.Throttled)
		s.after(poll).stalledBy(health.ConsumerFrozen).lasting(7 * poll)
	})
	tell(t, "on a server that has yet to be upgraded, and so obeys the topic's", large, func(s *story) {
		s.cluster.UpgradeTo16("")
		s.Configure(0, "partition.consumption.rate.limit", "10000")
		s.limitRate("20").Freeze(0, 0)
		s.neverStalls(7 * poll).replicaIs(health.Throttled)
		s.after(poll).stalledBy(health.ConsumerFrozen)
	})
	tell(t, "in a short look", large, func(s *story) {
		s.limitRate("20").Freeze(0)
		s.check().is(health.Healthy).replicaIs(health.Throttled)
	})
	tell(t, "but a stop of unknown age may be", large, func(s *story) {
		s.limitRate("20").Freeze(0)
		s.after(time.Hour).restartExporter()
		s.after(2 * poll).unknownFor(health.TooEarly).replicaIs(health.Committing)
	})
	tell(t, "and so may a stop under a limit that is not known", large, func(s *story) {
		s.limitRate("${RATE:20}").Freeze(0)
		s.after(3 * poll).replicaIs(health.Committing)
	})
	tell(t, "and a stop at a full segment is", spec{Rate: 100, FlushRows: 15_000}, func(s *story) {
		s.limitRate("20").BreakDeepStore(true)
		s.after(4 * poll).replicaIs(health.Committing)
	})
}

func TestARaisedLimitHoldsUntilTheNextSegment(t *testing.T) {
	tell(t, "so the sleep is still no stall", large, func(s *story) {
		s.limitRate("20").Configure(0, "topic.consumption.rate.limit", "10000")
		s.after(observe.RereadEvery).Freeze(0, 0)
		s.neverStalls(5 * poll).replicaIs(health.Throttled)
	})
}
