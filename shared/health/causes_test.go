package health_test

import (
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

var busy = spec{Rate: 100}

func TestDeadReplicasAreNamedInTwoPolls(t *testing.T) {
	tell(t, "a dead thread, even with nothing to read", spec{}, func(s *story) {
		s.KillConsumers(0, 1)
		s.after(poll).is(health.Healthy)
		s.after(poll).stalledBy(health.ConsumerDead).consuming(0, 1).consuming(1, 2)
	})
	tell(t, "a replica in ERROR", busy, func(s *story) {
		s.FailStart(0)
		s.after(2*poll).stalledBy(health.ReplicaError).consuming(0, 0)
	})
	tell(t, "all replicas OFFLINE", busy, func(s *story) {
		s.TakeOffline(1)
		s.after(2*poll).stalledBy(health.AllReplicasOffline).consuming(1, 0)
	})
	tell(t, "every partition OFFLINE", busy, func(s *story) {
		s.TakeOffline(0)
		s.TakeOffline(1)
		s.after(2 * poll).stalledBy(health.AllReplicasOffline)
	})
	tell(t, "one replica OFFLINE", busy, func(s *story) {
		s.TakeOffline(1, 0)
		s.after(2*poll).stalledBy(health.SomeReplicasOffline).consuming(1, 1)
	})
	tell(t, "sealed with no successor, without the /zk routes", busy, func(s *story) {
		s.refuse, s.refuseStatus = "/zk/", http.StatusForbidden
		s.Seal(0)
		s.after(2*poll).stalledBy(health.NoSuccessor).consuming(0, 0)
	})
	tell(t, "OFFLINE on a stream that gives no offsets", spec{Rate: 100, StreamType: "kinesis"}, func(s *story) {
		s.is(health.Healthy).TakeOffline(0)
		s.after(2 * poll).stalledBy(health.AllReplicasOffline)
	})
}

func TestFrozenConsumers(t *testing.T) {
	tell(t, "beside a peer that reads on", busy, func(s *story) {
		s.Freeze(0, 0)
		s.after(10*time.Minute).stalledBy(health.ConsumerFrozen).lasting(10*time.Minute).consuming(0, 1)
	})
	tell(t, "all replicas: without Kafka, expired offsets look the same", spec{}, func(s *story) {
		s.Freeze(0)
		s.Produce(0, 6000)
		s.neverStalls(4*time.Minute).after(2*time.Minute).stalledBy(health.ConsumerFrozen, health.OffsetBehindRetention).consuming(0, 0)
	})
	tell(t, "until records come, which a consumer behind retention would read", busy, func(s *story) {
		s.Freeze(0)
		s.neverStalls(4*time.Minute).after(2*time.Minute).stalledBy(health.ConsumerFrozen).consuming(0, 0)
	})
	tell(t, "the time before the backlog came does not count", spec{}, func(s *story) {
		s.Freeze(0)
		s.neverStalls(time.Hour).Produce(0, 100)
		s.after(6 * time.Minute).stalledBy(health.ConsumerFrozen).lasting(6 * time.Minute)
	}, withKafka)
	tell(t, "Kafka shows that a single record waits", spec{}, func(s *story) {
		s.Freeze(0)
		s.Produce(0, 1)
		s.after(6*time.Minute).stalledBy(health.ConsumerFrozen).near("lag", *s.verdict.Partitions[0].LagTime, 6*time.Minute)
	}, withKafka)
	tell(t, "a peer's offset shows the backlog where Pinot gives no other", busy, func(s *story) {
		s.Freeze(0, 0)
		s.after(time.Minute).stalledBy(health.ConsumerFrozen)
	}, onOldPinot)
	tell(t, "held back by an older segment in ERROR", spec{Rate: 100, Dedup: true, History: 2}, func(s *story) {
		s.FailOldSegment(1)
		s.after(time.Minute).stalledBy(health.BlockedByErrorSegment)
		if got := s.verdict.Partitions[1].Replicas[1].ErrorSegment; !strings.HasPrefix(got, "orders__0__0__") {
			s.Errorf("the segment in ERROR is %q", got)
		}
	})
	tell(t, "a server that never finishes loading", busy, func(s *story) {
		s.cluster.SetServer(0, pinottest.Stopped)
		s.cluster.SetServer(0, pinottest.Starting)
		s.neverStalls(9 * time.Minute).after(2 * time.Minute).stalledBy(health.ConsumerNotStarted)
	})
}

func TestStuckCommits(t *testing.T) {
	filling := spec{Rate: 100, FlushRows: 9000}
	tell(t, "failing again and again", filling, func(s *story) {
		s.BreakDeepStore(true)
		s.neverStalls(5*time.Minute).after(time.Minute).stalledBy(health.CommitFailing).consuming(0, 0)
		s.BreakDeepStore(false)
		s.after(2 * poll).is(health.Healthy)
	})
	tell(t, "past the flush time, which a frozen consumer reaches too", spec{Rate: 1}, func(s *story) {
		s.BreakDeepStore(true)
		s.neverStalls(6*time.Hour).after(10*time.Minute).stalledBy(health.CommitFailing, health.ConsumerFrozen)
	})
	tell(t, "half finished", filling, func(s *story) {
		s.LockIdealState(true)
		s.neverStalls(5 * time.Minute).after(time.Minute).stalledBy(health.CommitHalfFinished)
	})
	tell(t, "pauseless, while consumption goes on", spec{Rate: 100, FlushRows: 9000, Pauseless: true}, func(s *story) {
		s.BreakDeepStore(true)
		s.neverStalls(5*time.Minute).after(time.Minute).stalledBy(health.PauselessCommitStuck).consuming(0, 2)
	})
	filling.Partitions = 4
	tell(t, "many behind the ideal-state lock", filling, func(s *story) {
		s.LockIdealState(true)
		s.after(7*time.Minute).stalledBy(health.CommitsBlocked, health.CommitHalfFinished)
	})
	tell(t, "many before the deep store", filling, func(s *story) {
		s.BreakDeepStore(true)
		s.after(7*time.Minute).stalledBy(health.CommitsBlocked, health.CommitFailing)
	})
}

func TestOutages(t *testing.T) {
	for name, options := range map[string][]option{"new Pinot": nil, "old Pinot": {onOldPinot}} {
		tell(t, "a killed server on "+name, busy, func(s *story) {
			s.cluster.SetServer(1, pinottest.Killed)
			s.after(2*poll).stalledBy(health.ServerDown).consuming(0, 1)
		}, options...)
	}
	tell(t, "a killed server, where nothing lists the live ones", busy, func(s *story) {
		s.refuse, s.refuseStatus = "/zk/", http.StatusForbidden
		s.cluster.SetServer(1, pinottest.Killed)
		s.after(2*poll).stalledBy(health.ConsumerNotStarted, health.ServerDown)
	}, onOldPinot)
	tell(t, "a stopped server is not excused without a peer", spec{Rate: 100, Replicas: 1}, func(s *story) {
		s.cluster.SetServer(0, pinottest.Stopped)
		s.after(2*poll).stalledBy(health.ServerDown).consuming(0, 0)
	})
	tell(t, "a hung server", busy, func(s *story) {
		s.cluster.SetServer(1, pinottest.Hung)
		s.neverStalls(time.Hour).unknownFor(health.ServersNotAnswering)
	})
	tell(t, "a successor gets one look to report, and no more", spec{FlushRows: 100}, func(s *story) {
		s.Produce(0, 100)
		s.Produce(1, 100)
		time.Sleep(time.Minute)
		s.cluster.CutStream(true)
		s.after(poll).is(health.Healthy)
		s.after(poll).unknownFor(health.ServersNotAnswering)
	})
	tell(t, "an unreachable stream", busy, func(s *story) {
		s.cluster.CutStream(true)
		s.neverStalls(time.Hour).unknownFor(health.StreamUnreachable)
	}, withKafka)
	tell(t, "an unreachable stream, without Kafka access", busy, func(s *story) {
		s.cluster.CutStream(true)
		s.neverStalls(time.Hour).unknownFor(health.ServersNotAnswering)
	})
	for status, reason := range map[int]health.Reason{0: health.ControllerUnreachable, 502: health.ControllerUnreachable, 403: health.AccessDenied, 500: health.ReadFailed} {
		tell(t, "the controller answers "+http.StatusText(status), busy, func(s *story) {
			s.refuse, s.refuseStatus = "/", status
			s.neverStalls(time.Hour).unknownFor(reason)
		})
	}
}

func TestPartitionsAndOffsets(t *testing.T) {
	tell(t, "a hole among the ids", spec{Rate: 100, Partitions: 3}, func(s *story) {
		s.DeleteSegments(1)
		s.after(2*poll).stalledBy(health.PartitionMissing).consuming(1, 0)
	})
	tell(t, "a new partition, once it has records", spec{}, func(s *story) {
		s.AddPartition()
		s.neverStalls(time.Hour).Produce(2, 5)
		s.after(2 * poll).stalledBy(health.PartitionMissing)
	}, withKafka)
	tell(t, "no segments at all", busy, func(s *story) {
		s.DeleteSegments(0)
		s.DeleteSegments(1)
		s.after(2 * poll).is(health.NoConsumingSegments)
	})
	tell(t, "a recreated topic", busy, func(s *story) {
		s.RecreateTopic()
		s.after(3 * poll).stalledBy(health.OffsetAheadOfStream)
	})
	tell(t, "retention overtakes a frozen consumer", spec{Rate: 100, Retention: time.Hour}, func(s *story) {
		s.Freeze(0)
		s.after(39*time.Minute).near("retention left", *s.verdict.Partitions[0].RetentionLeft, 20*time.Minute)
		s.DeleteRecords(0, math.MaxInt64)
		s.after(poll).stalledBy(health.OffsetBehindRetention).near("retention left", *s.verdict.Partitions[0].RetentionLeft, 0)
	}, withKafka)
}

func TestLag(t *testing.T) {
	limit := func(s *story) { s.sources.Limits.MaxLag = 50_000 }
	tell(t, "catching up", spec{Rate: 100, Speed: 200}, func(s *story) {
		s.Produce(0, 360_000)
		if _, ok := s.after(time.Minute).verdict.Partitions[0].CatchUp(); !ok {
			s.Error("the burst hides that the lag has been falling since")
		}
		left, ok := s.neverStalls(9 * time.Minute).is(health.CriticalLag).verdict.Partitions[0].CatchUp()
		if s.near("time to catch up", left, 50*time.Minute); !ok || !strings.Contains(s.verdict.Evidence, "will catch up in about 50m") {
			s.Errorf("evidence: %s", s.verdict.Evidence)
		}
	}, limit)
	tell(t, "falling behind", spec{Rate: 200, Speed: 100}, func(s *story) {
		s.neverStalls(19*time.Minute).is(health.CriticalLag).near("lag", *s.verdict.Partitions[0].LagTime, 10*time.Minute)
		if _, ok := s.verdict.Partitions[0].CatchUp(); ok || !strings.Contains(s.verdict.Evidence, "is not catching up") {
			s.Errorf("evidence: %s", s.verdict.Evidence)
		}
	}, limit)
}

func TestWhatCannotBeSeen(t *testing.T) {
	tell(t, "UNKNOWN neither resolves a stall nor counts as stall time", busy, func(s *story) {
		s.Freeze(0, 0)
		s.after(5 * time.Minute).refuse = "/"
		s.after(time.Hour).is(health.Unknown).refuse = ""
		s.after(poll).stalledBy(health.ConsumerFrozen).lasting(5 * time.Minute)
		s.cluster.SetServer(0, pinottest.Hung)
		s.after(time.Hour).is(health.Unknown).cluster.SetServer(0, pinottest.Up)
		s.after(poll).stalledBy(health.ConsumerFrozen).lasting(5 * time.Minute)
	})
	for name, fault := range map[string]func(*story){
		"frozen": func(s *story) { s.Freeze(0) }, "dead": func(s *story) { s.KillConsumers(0) }, "OFFLINE": func(s *story) { s.TakeOffline(0) },
		"sealed": func(s *story) { s.Seal(0) }, "failing to commit": func(s *story) { s.BreakDeepStore(true) },
	} {
		tell(t, "a restarted exporter never calls healthy what is "+name, spec{Rate: 100, FlushRows: 9000}, func(s *story) {
			fault(s)
			s.after(20 * time.Minute).is(health.StalledCommit).restartExporter()
			s.during(10*time.Minute, func() {
				if s.verdict.Partitions[0].Status == health.Healthy {
					s.Fatalf("healthy: %+v", s.verdict.Partitions[0])
				}
			})
			s.is(health.StalledCommit)
		})
	}
}

func (s *story) neverHealthy(d time.Duration) *story {
	s.Helper()
	s.during(d, func() {
		s.Helper()
		if s.verdict.Status == health.Healthy {
			s.Fatalf("a stall was called healthy: %+v", s.verdict.Partitions)
		}
	})
	return s
}

func TestOneFailedReadResolvesNothing(t *testing.T) {
	tell(t, "the list of pauseless commits", spec{Rate: 100, FlushRows: 9000, Pauseless: true}, func(s *story) {
		s.BreakDeepStore(true)
		s.after(20 * time.Minute).refuse = "/pauselessDebugInfo"
		s.neverHealthy(poll).refuse = ""
		s.neverHealthy(poll).stalledBy(health.PauselessCommitStuck).lasting(19*time.Minute + 30*time.Second)
	})
	tell(t, "Kafka, for a partition that only it shows", busy, func(s *story) {
		s.AddPartition()
		s.after(20 * time.Minute).cluster.CutStream(true)
		s.neverHealthy(poll).cluster.CutStream(false)
		s.neverHealthy(poll).stalledBy(health.PartitionMissing).lasting(20 * time.Minute)
	}, withKafka)
	tell(t, "the list of live servers", busy, func(s *story) {
		s.cluster.SetServer(0, pinottest.Killed)
		s.after(20 * time.Minute).refuse = "/liveinstances"
		s.neverHealthy(poll).unknownFor(health.ReadFailed).refuse = ""
		s.neverHealthy(poll).stalledBy(health.ServerDown).lasting(20 * time.Minute)
	})
}

func TestComingBack(t *testing.T) {
	tell(t, "a server has the whole grace to load, however long it was away", busy, func(s *story) {
		s.cluster.SetServer(0, pinottest.Stopped)
		s.after(time.Hour).stalledBy(health.ServerDown).cluster.SetServer(0, pinottest.Starting)
		s.neverStalls(9 * time.Minute)
	})
	tell(t, "without a peer, its time away is not counted as time stuck", spec{Rate: 100, Replicas: 1, Partitions: 1}, func(s *story) {
		s.cluster.SetServer(0, pinottest.Killed)
		s.after(time.Hour).cluster.SetServer(0, pinottest.Starting)
		s.after(time.Minute).stalledBy(health.ConsumerNotStarted).lasting(time.Minute)
	})
	tell(t, "a restarted exporter gives a server no new grace", busy, func(s *story) {
		s.cluster.SetServer(0, pinottest.Stopped)
		s.cluster.SetServer(0, pinottest.Starting)
		s.after(40 * time.Minute).restartExporter()
		s.neverHealthy(11 * time.Minute).stalledBy(health.ConsumerNotStarted)
	})
	for name, poisoned := range map[string]bool{"reading up to the same record again is no recovery": true, "getting past it is": false} {
		tell(t, name, spec{Rate: 100, Speed: 150, Replicas: 1, Partitions: 1}, func(s *story) {
			if s.Freeze(0); poisoned {
				s.Poison(0)
			}
			segment := s.after(20 * time.Minute).verdict.Partitions[0].Segment
			if err := s.sources.Pinot.Apply(s.Context(), pinot.ResetReplica("orders", segment, pinottest.Server(0))); err != nil {
				s.Fatal(err)
			}
			if s.after(2*poll).unknownFor(health.Replaying).consuming(0, 1); poisoned {
				s.neverHealthy(2 * poll).is(health.StalledCommit).lasting(20 * time.Minute)
			} else {
				s.after(poll).is(health.Healthy)
			}
		})
	}
}

func TestShortLook(t *testing.T) {
	tell(t, "dates a freeze from the last row", busy, func(s *story) {
		s.Freeze(0, 0)
		s.after(5 * time.Minute).check().is(health.Healthy)
		s.after(15 * time.Minute).check().stalledBy(health.ConsumerFrozen).lasting(21*time.Minute + 30*time.Second)
	})
	tell(t, "dates the freeze of a consumer that has no row from its segment", spec{}, func(s *story) {
		s.Freeze(0)
		s.Produce(0, 100)
		s.after(time.Hour).check().stalledBy(health.ConsumerFrozen, health.OffsetBehindRetention).lasting(time.Hour + 105*time.Second)
	})
	tell(t, "goes by the server's own clock when it is an hour behind", busy, func(s *story) {
		s.cluster.SkewClock(0, -time.Hour)
		s.after(time.Minute).Freeze(0, 0)
		s.check().is(health.Healthy)
	})
	tell(t, "does not count the idle time before a record came", busy, func(s *story) {
		s.SetRate(0)
		s.after(time.Hour).Freeze(0)
		s.Produce(0, 100)
		s.check().is(health.Healthy)
	}, withKafka)
}
