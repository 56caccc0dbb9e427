package health_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// A knowledge is what a story's staleness must say at every look.
type knowledge int

const (
	exactly knowledge = iota
	bothBounds
	onlyAtLeast
	onlyAtMost
)

// holdsFor sets partition 0's staleness against the simulator's own.
func (s *story) holdsFor(d time.Duration, want knowledge) *story {
	s.Helper()
	s.during(d, func() {
		s.Helper()
		have, truth := s.verdict.Partitions[0].Staleness, s.Staleness(0)
		isTrue := have.AtLeast <= truth+time.Second && (!have.HasMost || have.AtMost >= truth-time.Second)
		isClose := (have.AtMost-truth).Abs() <= 20*time.Second+truth/10 && truth-have.AtLeast <= 20*time.Second+truth/10
		var holds bool
		switch want {
		case exactly:
			holds = have.IsExact && (have.Figure()-truth).Abs() <= 20*time.Second
		case bothBounds:
			holds = isTrue && isClose && have.HasMost && !have.IsExact
		case onlyAtLeast:
			holds = isTrue && have.AtLeast > 0 && !have.IsExact
		case onlyAtMost:
			holds = isTrue && have.HasMost && !have.IsExact
		}
		if !holds {
			s.Fatalf("the truth is %s, and the figure is %#v", truth, have)
		}
	})
	return s
}

func (s *story) isCurrent() {
	s.Helper()
	if have := s.verdict.StalenessAfter(poll); have.AtMost != 0 || !have.HasMost {
		s.Fatalf("want 0, have %#v", have)
	}
}

func TestStalenessHoldsToTheTruth(t *testing.T) {
	flowing := spec{Rate: 8, Partitions: 1, FlushRows: 3000, CommitTime: 5 * time.Second}
	for _, c := range []struct {
		name   string
		strike func(*story)
		blind  knowledge
	}{
		{"busy", func(*story) {}, bothBounds},
		{"capped", func(s *story) { s.Throttle(1) }, bothBounds},
		{"slow", func(s *story) { s.SetSpeed(1, 3) }, bothBounds},
		{"in a surge", func(s *story) { s.SetSpeed(1, 20); s.Produce(0, 2000) }, bothBounds},
		{"frozen", func(s *story) { s.Freeze(0) }, bothBounds},
		{"dead", func(s *story) { s.KillConsumers(0) }, bothBounds},
		{"OFFLINE beside a peer", func(s *story) { s.TakeOffline(0, 0) }, bothBounds},
		{"beside a server that is down", func(s *story) { s.cluster.SetServer(0, pinottest.Killed) }, bothBounds},
		{"OFFLINE", func(s *story) { s.TakeOffline(0) }, onlyAtLeast},
		{"in ERROR", func(s *story) { s.FailStart(0) }, onlyAtLeast},
		{"paused", func(s *story) { s.Pause(pinot.ReasonAdministrative, "") }, onlyAtMost},
	} {
		tell(t, c.name+", with Kafka access", flowing, func(s *story) {
			c.strike(s)
			s.holdsFor(30*time.Minute, exactly)
		}, withKafka)
		tell(t, c.name+", without it", flowing, func(s *story) {
			c.strike(s)
			s.holdsFor(30*time.Minute, c.blind)
		})
		tell(t, c.name+", after a restart of the exporter", flowing, func(s *story) {
			c.strike(s)
			s.after(10 * time.Minute).restartExporter()
			s.after(poll).holdsFor(5*time.Minute, exactly)
		}, withKafka)
	}
}

func TestStalenessInSpecialCases(t *testing.T) {
	const day = 24 * time.Hour
	flowing := spec{Rate: 8, Partitions: 1}
	for name, options := range map[string][]option{"with Kafka access": {withKafka}, "without it": nil} {
		tell(t, "is 0 when idle, "+name, flowing, func(s *story) {
			s.SetRate(0)
			s.ProduceInvisible(0, 1)
			s.after(time.Hour).isCurrent()
		}, options...)
	}
	tell(t, "is 0 in a pause in which nothing comes", spec{}, func(s *story) {
		s.Produce(0, 100)
		s.after(poll).Pause(pinot.ReasonAdministrative, "")
		s.after(time.Hour).isCurrent()
	}, withKafka)
	tell(t, "goes on for a partition that Pinot lacks", flowing, func(s *story) {
		s.AddPartition()
		s.near("staleness", s.after(5*time.Minute).verdict.StalenessAfter(0).AtLeast, 5*time.Minute)
	}, withKafka)
	tell(t, "goes on between two polls", flowing, func(s *story) {
		s.Freeze(0)
		s.near("staleness", s.after(5*time.Minute).verdict.StalenessAfter(0).AtLeast, 5*time.Minute)
		if grown := s.verdict.StalenessAfter(poll).AtMost - s.verdict.StalenessAfter(0).AtMost; grown != poll || s.verdict.StalenessAfter(2*poll).IsExact {
			s.Errorf("it has grown by %s, and with a poll overdue is %#v", grown, s.verdict.StalenessAfter(2*poll))
		}
	}, withKafka)
	for name, lateBy := range map[string]time.Duration{"old": day, "in the future": -day} {
		tell(t, "is not misled by stamps that are "+name, flowing, func(s *story) {
			s.Freeze(0)
			s.holdsFor(5*time.Minute, exactly).restartExporter()
			s.after(poll).holdsFor(5*time.Minute, onlyAtLeast)
		}, stamped(eventTimes{allAreLateBy: lateBy}))
	}
	tell(t, "needs no stamp when the first polls are far apart", flowing, func(s *story) {
		s.after(poll).Freeze(0)
		time.Sleep(poll / 2)
		s.holdsFor(5*time.Minute, exactly)
	}, stamped(eventTimes{allAreLateBy: day}))
	tell(t, "is not exact by a stamp alone, at a first look", flowing, func(s *story) {
		s.Freeze(0)
		s.after(poll).restartExporter()
		s.holdsFor(poll, onlyAtMost)
	}, stamped(eventTimes{allAreLateBy: day}))
	tell(t, "is not misled by a clock that is a little ahead", flowing, func(s *story) {
		s.Freeze(0)
		s.after(15 * time.Minute).restartExporter()
		s.after(poll).holdsFor(5*time.Minute, onlyAtLeast)
	}, stamped(eventTimes{allAreLateBy: -10 * time.Minute}))
	tell(t, "does not date a record by the marker before it", spec{Partitions: 1}, func(s *story) {
		s.Produce(0, 100)
		s.ProduceInvisible(0, 1)
		s.after(poll).Pause(pinot.ReasonAdministrative, "")
		s.after(time.Hour).Produce(0, 1)
		s.near("staleness", s.after(poll).verdict.StalenessAfter(0).AtMost, poll)
	}, withKafka)
	tell(t, "is known again after a pause, without Kafka access", spec{Partitions: 1, Rate: 10, Speed: 12}, func(s *story) {
		s.Pause(pinot.ReasonAdministrative, "")
		s.after(time.Hour).Resume()
		s.after(time.Minute).holdsFor(5*time.Minute, bothBounds)
	})
	tell(t, "goes on while a read_committed consumer sleeps under its limit", spec{Partitions: 1, Rate: 8, ReadCommitted: true}, func(s *story) {
		s.Configure(0, "topic.consumption.rate.limit", "5")
		s.Throttle(5)
		s.restartExporter()
		s.after(40*time.Minute).holdsFor(5*time.Minute, onlyAtLeast)
	})
	tell(t, "is only bounded while a server is silent", flowing, func(s *story) {
		s.cluster.SetServer(0, pinottest.Hung)
		s.after(poll).holdsFor(5*time.Minute, onlyAtMost)
		if least := s.verdict.Partitions[0].Staleness.AtLeast; least != 0 {
			s.Errorf("a silent replica may be current, and it says at least %s", least)
		}
	}, withKafka)
	tell(t, "does not take aborted records for waiting ones", spec{Partitions: 1, ReadCommitted: true}, func(s *story) {
		s.ProduceInvisible(0, 1000)
		s.holdsFor(20*time.Minute, onlyAtMost)
	})
	tell(t, "is unknown while the table cannot be read", flowing, func(s *story) {
		s.refuse = "/tables"
		if have := s.after(poll).verdict.StalenessAfter(0); have != (health.Staleness{}) {
			s.Errorf("%#v", have)
		}
	}, withKafka)
	tell(t, "dates an old backlog in a short look, without Kafka access", flowing, func(s *story) {
		s.SetSpeed(0, 1)
		s.after(24 * time.Minute).restartExporter()
		s.sources.Limits.MaxStaleness = 10 * time.Minute
		s.after(2*poll).is(health.CriticalLag).near("staleness", s.verdict.StalenessAfter(0).AtLeast, s.Staleness(0))
	})
}

func (s *story) isLateFor(delay health.Delay, words ...string) {
	s.Helper()
	p := s.verdict.Partitions[0]
	if p.Late == nil || p.Late.Delay != delay {
		s.Fatalf("want %s, have %+v with %+v: %+v", delay, p.Late, p.Flow, p.Finding)
	}
	for _, want := range words {
		if !strings.Contains(p.LateEvidence(), want) {
			s.Fatalf("want %q in %q", want, p.LateEvidence())
		}
	}
}

func (s *story) staysLateFor(delay health.Delay, words ...string) {
	s.Helper()
	s.during(20*time.Minute, func() {
		s.Helper()
		s.isLateFor(delay, words...)
	})
}

func TestWhyAPartitionIsLate(t *testing.T) {
	const never = "it is not catching up"
	three := spec{Partitions: 3, Rate: 10, Speed: 30}
	tell(t, "the topic's limit", spec{Partitions: 3}, func(s *story) {
		s.Configure(0, "topic.consumption.rate.limit", "3")
		s.Throttle(1)
		s.SetPartitionRate(0, 8)
		s.restartExporter()
		s.after(2*time.Minute).staysLateFor(health.TopicRateLimit, "it gets 8 records a second, and is capped at 1", never)
	})
	for name, set := range map[string]func(*story){
		"the cluster's": func(s *story) { s.cluster.SetClusterConfig(pinot.ServerLimitKey, "12") },
		"its own": func(s *story) {
			s.cluster.SetServerSettings(0, map[string]string{pinot.ServerLimitKey: "12"})
			s.cluster.SetServerSettings(1, map[string]string{pinot.ServerLimitKey: "12"})
		},
	} {
		tell(t, "the server's limit, in "+name+" config", three, func(s *story) {
			set(s)
			s.Throttle(4)
			s.after(3*time.Minute).staysLateFor(health.ServerRateLimit, "is capped at 12 for all its tables")
		})
	}
	tell(t, "a batch in a short look promises no end under the server's limit", spec{Partitions: 1, Rate: 8}, func(s *story) {
		s.cluster.SetClusterConfig(pinot.ServerLimitKey, "5")
		s.Throttle(5)
		s.after(10 * time.Minute)
		for range 10 {
			s.check().isLateFor(health.ServerRateLimit, never)
		}
	})
	tell(t, "commits", spec{Rate: 100, Speed: 150, FlushRows: 9000, CommitTime: 70 * time.Second}, func(s *story) {
		s.after(10*time.Minute).staysLateFor(health.SlowCommits, "commits take")
		if took := s.verdict.LastCommit(); (took.Took-70*time.Second).Abs() > poll || took.IsBound {
			s.Errorf("%+v", took)
		}
	})
	tell(t, "a commit during which nothing can be read", spec{Partitions: 1, Rate: 100, FlushRows: 9000, CommitTime: 70 * time.Second}, func(s *story) {
		s.after(75 * time.Second).cluster.CutStream(true)
		s.after(2 * time.Minute).cluster.CutStream(false)
		if took := s.after(30 * time.Second).verdict.LastCommit(); took.Took < 70*time.Second || !took.IsBound {
			s.Errorf("%+v", took)
		}
	})
	for phase := range 6 {
		tell(t, "commits, in a short look", spec{Rate: 100, Speed: 150, FlushRows: 600, CommitTime: 19 * time.Second}, func(s *story) {
			time.Sleep(10*time.Minute + time.Duration(phase)*4*time.Second)
			s.check().isLateFor(health.SlowCommits)
			if took := s.verdict.LastCommit(); took.IsBound && took.Took < 19*time.Second {
				s.Errorf("%+v", took)
			}
		})
	}
	tell(t, "a slow server", three, func(s *story) {
		s.SetSpeed(1, 4)
		s.after(2*time.Minute).staysLateFor(health.SlowServer, "pinot-1_8098 reads 4 while another server keeps up with 10", never)
	})
	tell(t, "a server that is too slow for a batch that its peer has read", three, func(s *story) {
		s.SetSpeed(1, 10)
		s.after(time.Minute).Produce(0, 900)
		s.after(5*time.Minute).staysLateFor(health.SlowServer, "pinot-1_8098 reads 10", never)
	})
	tell(t, "a slow server, with one replica", spec{Partitions: 4, Replicas: 1, Rate: 10}, func(s *story) {
		s.SetSpeed(0, 4)
		s.after(2*time.Minute).staysLateFor(health.SlowServer, "pinot-0_8098 reads 4")
	})
	tell(t, "a hot partition", three, func(s *story) {
		s.SetPartitionRate(0, 60)
		s.after(2*time.Minute).staysLateFor(health.HotPartition, "it gets 60 records a second and reads 30, and the others get about 10", never)
	})
	tell(t, "a surge", three, func(s *story) {
		s.SetRate(60)
		s.after(2*time.Minute).staysLateFor(health.ProducerSurge, "it gets 60 records a second and reads 30; it usually gets 10", never)
		s.SetRate(10)
		s.after(5*time.Minute).isLateFor(health.ProducerSurge, "it will catch up in about 28m")
	})
	tell(t, "a backlog", three, func(s *story) {
		s.Pause(pinot.ReasonAdministrative, "")
		s.after(10 * time.Minute).Resume()
		s.after(time.Minute).isLateFor(health.CatchingUp, "it will catch up in about 4m")
	})
	tell(t, "slow reading", three, func(s *story) {
		s.SetSpeed(0, 6)
		s.SetSpeed(1, 6)
		s.after(2*time.Minute).staysLateFor(health.SlowReading, "it gets 10 records a second and reads 6", never)
	})
	tell(t, "not a limit that it is far from", three, func(s *story) {
		s.Configure(0, "topic.consumption.rate.limit", "3000")
		s.cluster.SetClusterConfig(pinot.ServerLimitKey, "5000")
		s.SetSpeed(0, 6)
		s.SetSpeed(1, 6)
		s.restartExporter()
		s.after(2*time.Minute).staysLateFor(health.SlowReading, "also has a rate limit")
	})
	tell(t, "nor one that it is near", spec{Partitions: 1, Rate: 900, Speed: 750}, func(s *story) {
		s.Configure(0, "topic.consumption.rate.limit", "1000")
		s.restartExporter()
		s.after(5*time.Minute).staysLateFor(health.SlowReading, never)
	})
	tell(t, "a limit that has been raised, until the next segment", spec{Partitions: 1, Rate: 200}, func(s *story) {
		s.Configure(0, "topic.consumption.rate.limit", "100")
		s.Throttle(100)
		s.restartExporter()
		s.after(5*time.Minute).Configure(0, "topic.consumption.rate.limit", "1000")
		s.staysLateFor(health.TopicRateLimit, "is capped at 100;")
	})
	tell(t, "not a server's limit, beside partitions that read on there", spec{Partitions: 16, Rate: 1}, func(s *story) {
		s.cluster.SetClusterConfig(pinot.ServerLimitKey, "20")
		s.Freeze(0, 0)
		s.after(time.Minute).stalledBy(health.ConsumerFrozen)
	})
	tell(t, "not a commit that may be failing", spec{Partitions: 1, Rate: 10, FlushRows: 1200}, func(s *story) {
		s.BreakDeepStore(true)
		if late := s.after(4 * time.Minute).verdict.Partitions[0].Late; late != nil {
			s.Errorf("%+v", late)
		}
	})
	tell(t, "none, if it stands still or keeps up", three, func(s *story) {
		s.Freeze(0)
		s.during(10*time.Minute, func() {
			for _, p := range s.verdict.Partitions {
				if p.Late != nil {
					s.Fatalf("%+v", p.Late)
				}
			}
		})
	})
}
