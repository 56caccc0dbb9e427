package health_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// provedAfter is the shipped threshold.
const provedAfter = 40 * time.Second

// large does not commit within a story.
var large = spec{Rate: 100, FlushRows: 1 << 40}

func (s *story) proved() (longest time.Duration) {
	for _, p := range s.verdict.Partitions {
		longest = max(longest, p.Proved)
		for _, r := range p.Replicas {
			longest = max(longest, r.Proved)
		}
	}
	return longest
}

func (s *story) staysUnproved(d time.Duration) *story {
	s.Helper()
	s.during(d, func() {
		s.Helper()
		if s.proved() >= provedAfter {
			s.Fatalf("proved too soon: %+v", s.verdict.Finding)
		}
	})
	return s
}

func (s *story) isProved() {
	s.Helper()
	if s.is(health.StalledCommit).proved() < provedAfter {
		s.Fatalf("not proved: %+v", s.verdict.Finding)
	}
}

func TestAFreezeIsProved(t *testing.T) {
	tell(t, "by a peer that reads on", large, func(s *story) {
		s.Freeze(0, 0)
		s.staysUnproved(3 * poll).after(poll).isProved()
	})
	tell(t, "by outlasting a commit for which there is no reason", large, func(s *story) {
		s.Freeze(0)
		s.staysUnproved(4 * time.Minute).after(poll).isProved()
	})
	tell(t, "for a partition that Pinot lacks", large, func(s *story) {
		s.AddPartition()
		s.Produce(2, 10)
		s.staysUnproved(3 * poll).after(poll).isProved()
	}, withKafka)
	tell(t, "under a rate limit, after two of its sleeps", large, func(s *story) {
		s.Configure(0, "topic.consumption.rate.limit", "10") // 500 records at 5 a second
		s.restartExporter()
		s.after(time.Minute).Freeze(0, 0)
		s.staysUnproved(4 * time.Minute).after(poll).isProved()
	})
	tell(t, "in a short look, by its last row", large, func(s *story) {
		s.Freeze(0, 0)
		s.after(time.Minute).check().is(health.Healthy)
		s.sources.Limits.MaxProvedStall = provedAfter
		s.check().stalledBy(health.ConsumerFrozen)
	})
}

func TestWhatMayBeRoutineIsNotProved(t *testing.T) {
	const stallAfter = 10 * time.Minute
	for name, settings := range map[string][2]string{
		"a rate limit that is a placeholder": {"topic.consumption.rate.limit", "${RATE}"},
		"a very low rate limit":              {"topic.consumption.rate.limit", "1"},
		"the flush time has come":            {"realtime.segment.flush.threshold.time", "2m"},
		"the flush time is a placeholder":    {"realtime.segment.flush.threshold.time", "${FLUSH:6h}"},
	} {
		tell(t, name, large, func(s *story) {
			s.Configure(0, settings[0], settings[1])
			s.restartExporter()
			s.after(2*poll).Freeze(0, 0)
			s.staysUnproved(stallAfter)
		})
	}
	tell(t, "a partition's rate limit, on a release that cannot be read", large, func(s *story) {
		s.refuse = "/version"
		s.refuseStatus = http.StatusForbidden
		s.Configure(0, "partition.consumption.rate.limit", "5")
		s.restartExporter()
		s.after(2*poll).Freeze(0, 0)
		s.staysUnproved(stallAfter)
	})
	tell(t, "a commit that fails", spec{Rate: 100, FlushRows: 10_000}, func(s *story) {
		s.BreakDeepStore(true)
		s.staysUnproved(stallAfter).is(health.StalledCommit)
	})
	tell(t, "a replica that has yet to read in its segment", spec{}, func(s *story) {
		s.Freeze(0, 0)
		s.SetRate(100)
		s.staysUnproved(stallAfter).stalledBy(health.ConsumerFrozen)
	})
	tell(t, "a rebalance", large, func(s *story) {
		s.Rebalance(true)
		s.Freeze(0, 0)
		s.staysUnproved(stallAfter)
	})
	tell(t, "the time in which its server stood still", large, func(s *story) {
		s.Freeze(0, 0)
		s.after(poll).cluster.SetServer(0, pinottest.Hung)
		s.after(2*time.Minute).cluster.SetServer(0, pinottest.Up)
		s.staysUnproved(3 * poll).after(poll).isProved()
	})
}

func TestTheWaitIsAFactWhateverTheVerdict(t *testing.T) {
	waited := func(s *story, want time.Duration) {
		s.Helper()
		if have := s.verdict.Partitions[0].Replicas[0].Waited; have == nil || *have != want {
			s.Fatalf("want %s, have %v", want, have)
		}
	}
	tell(t, "within the time of a commit", large, func(s *story) {
		s.Freeze(0)
		waited(s.after(5*poll).is(health.Healthy), 4*poll)
	})
	tell(t, "of a freeze that is older than the exporter", large, func(s *story) {
		s.Freeze(0)
		s.after(time.Hour).restartExporter()
		waited(s.after(2*poll).unknownFor(health.TooEarly), poll)
	})
}

func TestAnErrorIsDatedByHelix(t *testing.T) {
	look := func(s *story) time.Duration {
		s.sources.Limits.Backdate = true
		s.restartExporter()
		s.watch.Thorough = true
		return s.after(2 * poll).stalledBy(health.ReplicaError).verdict.For
	}
	for name, c := range map[string]struct {
		refuse string
		skew   time.Duration
		want   time.Duration
	}{
		"in step":            {want: time.Minute + 2*poll},
		"with /zk closed":    {refuse: "/zk/", want: poll},
		"a clock far behind": {skew: -time.Hour, want: poll},
		"a clock ahead":      {skew: time.Hour, want: poll},
	} {
		tell(t, name, large, func(s *story) {
			s.refuse = c.refuse
			s.refuseStatus = 403
			s.cluster.SkewClock(0, c.skew)
			s.FailStart(0, 0)
			time.Sleep(time.Minute)
			if have := look(s); have != c.want {
				s.Errorf("want %s, have %s", c.want, have)
			}
		})
	}
}
