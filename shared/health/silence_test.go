package health_test

import (
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func before15(s *story) { s.cluster.Before15 = true }

func losingReplies(share float64) option {
	return func(s *story) {
		chance := rand.New(rand.NewPCG(1, 2))
		s.cluster.LosesReply = func() bool { return chance.Float64() < share }
	}
}

func (s *story) alwaysHealthy(d time.Duration) *story {
	s.Helper()
	s.during(d, func() { s.is(health.Healthy) })
	return s
}

// Each of these fills its first segment 30 s after the story begins.
var (
	fillingAlone  = spec{Rate: 100, FlushRows: 9000, Partitions: 1, Replicas: 1}
	fillingInTwos = spec{Rate: 100, FlushRows: 9000}
)

func TestAServerThatGoesSilentAtABuild(t *testing.T) {
	for name, table := range map[string]spec{"the only replica": fillingAlone, "every replica": fillingInTwos} {
		tell(t, "has a dead thread: "+name, table, func(s *story) {
			s.BreakBuilds(true)
			s.alwaysHealthy(4*time.Minute).after(time.Minute).stalledBy(health.ConsumerDead, health.CommitFailing).consuming(0, 0)
			s.after(time.Hour).stalledBy(health.ConsumerDead, health.CommitFailing).lasting(64*time.Minute + 30*time.Second)
		}, before15)
	}
	tell(t, "gets all of a grace that the user has chosen", fillingAlone, func(s *story) {
		s.BreakBuilds(true)
		s.alwaysHealthy(10*time.Minute).after(time.Minute).stalledBy(health.ConsumerDead, health.CommitFailing)
	}, before15, func(s *story) { s.sources.Limits.CommitGrace = 10 * time.Minute })
	tell(t, "is not called dead while Pinot could let a live peer commit", spec{Rate: 100, FlushRows: 9000, Partitions: 1}, func(s *story) {
		s.BreakDeepStore(true)
		s.Freeze(0, 1)
		s.after(10 * time.Minute).stalledBy(health.CommitFailing)
	}, before15)
	tell(t, "is well while its builds end", spec{Rate: 100, FlushRows: 30_000, CommitTime: 3 * time.Minute, Partitions: 4}, func(s *story) {
		s.alwaysHealthy(time.Hour)
	}, before15)
	tell(t, "leaves its idle partitions well for as long as a build may take", spec{FlushRows: 100, Replicas: 1, Partitions: 3}, func(s *story) {
		s.BreakBuilds(true)
		s.Produce(0, 100)
		s.alwaysHealthy(4 * time.Minute).after(2 * time.Minute)
		if idle := s.verdict.Partitions[2]; idle.Reason != health.ServersNotAnswering {
			s.Errorf("nothing has been seen of partition 2 for six minutes, and it is %+v", idle.Finding)
		}
	}, before15)
	tell(t, "is not judged if the broker fails too", fillingAlone, func(s *story) {
		s.BreakBuilds(true)
		s.refuse, s.refuseStatus = "/sql", http.StatusInternalServerError
		s.neverStalls(time.Hour).unknownFor(health.ServersNotAnswering)
	}, before15)
	tell(t, "is dated from its rows in a short look", fillingAlone, func(s *story) {
		s.BreakBuilds(true)
		s.after(20*time.Minute).check().stalledBy(health.ConsumerDead, health.CommitFailing).lasting(20 * time.Minute)
	}, before15)
	tell(t, "is not dated from rows that were old when they were read", spec{Rate: 100, Partitions: 1, Replicas: 1, Speed: 100, FlushRows: 9000, CommitTime: 4 * time.Minute}, func(s *story) {
		s.Pause(pinot.ReasonAdministrative, "")
		s.after(time.Hour).Resume()
		if s.after(2 * time.Minute).check(); s.verdict.Status == health.StalledCommit {
			s.Errorf("a build that began a minute ago is called %+v", s.verdict.Finding)
		}
	}, before15)
}

func TestRepliesThatAreLostByChance(t *testing.T) {
	for name, table := range map[string]spec{"busy": {Rate: 100, FlushRows: 20_000, CommitTime: 10 * time.Second, Partitions: 8}, "idle": {}} {
		tell(t, "leave a table well that is "+name, table, func(s *story) {
			s.alwaysHealthy(2 * time.Hour)
		}, before15, losingReplies(0.25))
	}
	for _, share := range []float64{0.2, 0.5, 0.8} {
		tell(t, "do not slow a stall's clock", busy, func(s *story) {
			s.Freeze(0, 0)
			s.after(10 * time.Minute)
			s.during(10*time.Minute, func() { s.stalledBy(health.ConsumerFrozen) })
			if s.verdict.For < 18*time.Minute {
				s.Errorf("a stall of 20 minutes has lasted %s", s.verdict.For)
			}
		}, before15, losingReplies(share))
	}
}

func TestARestartBefore15(t *testing.T) {
	tell(t, "is excused, as ZooKeeper shows it", busy, func(s *story) {
		s.cluster.SetServer(0, pinottest.Stopped)
		s.alwaysHealthy(time.Minute).cluster.SetServer(0, pinottest.Starting)
		s.alwaysHealthy(5 * time.Minute)
	}, before15)
}

func TestStreamsOfWhichPinotReportsNoConsumer(t *testing.T) {
	for _, kind := range []string{"kinesis", "pulsar"} {
		table := spec{Rate: 100, FlushRows: 9000, StreamType: kind}
		tell(t, kind+" is well while its rows grow", table, func(s *story) {
			s.neverStalls(time.Hour).after(2*poll).is(health.Healthy).consuming(0, 2)
		})
		tell(t, kind+" cannot tell idle from stuck", table, func(s *story) {
			s.SetRate(0)
			s.neverStalls(time.Hour).unknownFor(health.NoStreamOffsets)
		})
		tell(t, kind+" shows a failed build", table, func(s *story) {
			s.BreakBuilds(true)
			s.after(6*time.Minute).stalledBy(health.ConsumerDead, health.CommitFailing)
		})
	}
	tell(t, "every shard is sealed", spec{Rate: 100, StreamType: "kinesis"}, func(s *story) {
		s.Seal(0)
		s.Seal(1)
		s.after(2 * poll).stalledBy(health.NoSuccessor)
		if judged := s.verdict.Partitions; len(judged) != 1 || judged[0].ID != 1 {
			s.Errorf("only the last shard is known to lack a successor: %+v", judged)
		}
	})
}

func neverIdle(s *story) { s.sources.MaxIdle = func(string) time.Duration { return 20 * time.Minute } }

func TestATableThatIsNeverIdle(t *testing.T) {
	plot := func(s *story, causes ...health.Cause) {
		s.SetRate(0)
		s.after(poll).alwaysHealthy(15 * time.Minute).SetRate(100)
		s.alwaysHealthy(time.Minute).Freeze(0)
		s.neverStalls(19 * time.Minute)
		s.after(2 * time.Minute).stalledBy(causes...).lasting(21 * time.Minute)
	}
	tell(t, "on Kinesis", spec{Rate: 100, StreamType: "kinesis"}, func(s *story) { plot(s, health.ConsumerFrozen) }, neverIdle)
	tell(t, "on old Pinot without Kafka access", busy, func(s *story) { plot(s, health.ConsumerFrozen, health.OffsetBehindRetention) }, neverIdle, onOldPinot)
	tell(t, "is dated by check", spec{Rate: 100, StreamType: "pulsar"}, func(s *story) {
		s.Freeze(0)
		s.after(time.Hour).check().stalledBy(health.ConsumerFrozen).lasting(61 * time.Minute)
	}, neverIdle)
	tell(t, "is not dated too early by a coarse time column", spec{Rate: 100, StreamType: "kinesis", TimeUnit: time.Hour}, func(s *story) {
		s.after(40 * time.Minute).SetRate(0)
		s.check().unknownFor(health.NoStreamOffsets)
	}, neverIdle)
	tell(t, "is frozen even if its segment has no row", spec{StreamType: "kinesis"}, func(s *story) {
		s.after(21 * time.Minute).stalledBy(health.ConsumerFrozen)
	}, neverIdle)
	tell(t, "says so if its rows cannot be counted", spec{Rate: 100, StreamType: "kinesis"}, func(s *story) {
		s.refuse, s.refuseStatus = "sql", http.StatusForbidden
		s.after(time.Hour).unknownFor(health.AccessDenied)
	}, neverIdle)
	tell(t, "is believed idle where Pinot shows that", busy, func(s *story) {
		s.SetRate(0)
		s.alwaysHealthy(time.Hour)
	}, neverIdle)
}

func TestOneFrozenReplicaOfAStreamThatIsJudgedByRows(t *testing.T) {
	table := spec{Rate: 100, Partitions: 1, StreamType: "kinesis"}
	tell(t, "shows by its peer's rows", table, func(s *story) {
		s.Freeze(0, 1)
		s.after(time.Minute)
		s.during(10*time.Minute, func() { s.stalledBy(health.ConsumerFrozen) })
		s.lasting(10*time.Minute + 2*poll)
	})
	tell(t, "keeps its clock across a failed query", table, func(s *story) {
		s.Freeze(0, 1)
		s.after(20 * time.Minute).SetRate(0)
		s.refuse, s.refuseStatus = "sql", http.StatusInternalServerError
		s.after(poll).unknownFor(health.ReadFailed).refuse = ""
		s.after(2 * poll).stalledBy(health.ConsumerFrozen).lasting(20 * time.Minute)
	})
	tell(t, "is not a record that comes between two queries", table, func(s *story) {
		s.SetRate(0)
		s.after(20 * time.Minute)
		queries := 0
		s.before = func(r *http.Request) {
			if !strings.Contains(r.URL.Path, "sql") {
				return
			}
			if queries++; queries == 2 {
				s.Produce(0, 1)
				time.Sleep(time.Second)
			}
		}
		s.neverStalls(5 * time.Minute)
	})
	tell(t, "stays so when the stream goes quiet", table, func(s *story) {
		s.Freeze(0, 1)
		s.after(time.Minute).SetRate(0)
		s.after(time.Hour).stalledBy(health.ConsumerFrozen)
	})
}

func TestKinesisAndPulsarAreNeverAskedThroughPinot(t *testing.T) {
	for _, kind := range []string{"kinesis", "pulsar"} {
		tell(t, kind, spec{Rate: 100, Partitions: 20, StreamType: kind}, func(s *story) {
			s.refuse = "/consumingSegmentsInfo"
			s.alwaysHealthy(time.Minute).requests = 0
			s.alwaysHealthy(10 * time.Minute)
			if perPoll := float64(s.requests) / 40; perPoll > 12 {
				s.Errorf("20 shards cost %.1f requests a poll", perPoll)
			}
		})
	}
}
