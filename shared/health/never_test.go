package health_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func TestNeverAStall(t *testing.T) {
	for name, table := range map[string]spec{
		"an idle topic":                    {},
		"a slow commit":                    {Rate: 100, FlushRows: 30_000, CommitTime: 4 * time.Minute},
		"several commits between polls":    {Rate: 100, FlushRows: 400},
		"the id gap between two topics":    {Rate: 100, Topics: 2},
		"the gaps of a subset":             {Rate: 100, Partitions: 6, Subset: []int{0, 2, 5}},
		"a pauseless table's many commits": {Rate: 100, FlushRows: 2000, Pauseless: true},
	} {
		tell(t, name, table, func(s *story) { s.neverStalls(time.Hour).is(health.Healthy) })
		tell(t, name+", with Kafka", table, func(s *story) { s.neverStalls(time.Hour).is(health.Healthy) }, withKafka)
	}
	tell(t, "an idle topic on old Pinot", spec{}, func(s *story) { s.neverStalls(time.Hour).unknownFor(health.NoStreamOffsets) }, onOldPinot)
	tell(t, "a transaction's marker", spec{}, func(s *story) {
		s.Produce(0, 50)
		s.ProduceInvisible(0, 1)
		s.neverStalls(time.Hour).is(health.Healthy)
	})
	tell(t, "a marker that retention has taken", spec{}, func(s *story) {
		s.ProduceInvisible(0, 1)
		s.DeleteRecords(0, math.MaxInt64)
		s.neverStalls(time.Hour).is(health.Healthy)
	}, withKafka)
	tell(t, "an aborted transaction", spec{ReadCommitted: true}, func(s *story) {
		s.ProduceInvisible(0, 500)
		s.neverStalls(time.Hour).unknownFor(health.BacklogUnconfirmed)
		withKafka(s)
		s.neverStalls(time.Hour).is(health.Healthy)
	})
	tell(t, "rows that are all dropped", spec{Rate: 100, DropAllRows: true}, func(s *story) {
		if s.neverStalls(time.Hour).is(health.DroppingRecords).verdict.Cause != health.RowsDropped {
			s.Errorf("no cause: %+v", s.verdict.Finding)
		}
	})
	tell(t, "a rebalance", spec{}, func(s *story) {
		s.Rebalance(true)
		s.Freeze(0) // a new replica, which has read nothing yet
		s.Produce(0, 1000)
		s.neverStalls(2 * time.Hour).Rebalance(false)
		s.after(6 * time.Minute).is(health.StalledCommit)
	})
	tell(t, "a server that stops, loads and replays", spec{Rate: 100, Speed: 1000}, func(s *story) {
		s.sources.Limits.MaxLag = 50_000
		s.after(30 * time.Minute)
		for _, state := range []pinottest.ServerState{pinottest.Stopped, pinottest.Starting, pinottest.Up} {
			s.cluster.SetServer(0, state)
			s.during(4*time.Minute, func() { s.is(health.Healthy) })
		}
	})
	tell(t, "a pause, and the resume", busy, func(s *story) {
		s.Pause(pinot.ReasonAdministrative, "migration")
		s.neverStalls(time.Hour).is(health.Paused).Resume()
		s.neverStalls(time.Hour).is(health.Healthy)
	})
	tell(t, "a disabled table", busy, func(s *story) {
		s.Disable()
		s.neverStalls(time.Hour).is(health.Paused)
	})
	tell(t, "one topic of two paused", spec{Rate: 100, Topics: 2}, func(s *story) {
		s.PauseTopic(1)
		s.neverStalls(time.Hour).is(health.Healthy).refuse, s.refuseStatus = "/zk/", http.StatusForbidden
		s.neverStalls(time.Hour).unknownFor(health.ReadFailed)
	})
	tell(t, "one topic of two paused, on 1.6 without /zk", spec{Rate: 100, Topics: 2}, func(s *story) {
		s.cluster.UpgradeTo16("")
		s.refuse = "/zk/"
		s.refuseStatus = http.StatusForbidden
		s.PauseTopic(1)
		s.neverStalls(time.Hour).is(health.Healthy)
	})
	tell(t, "the only topic paused", busy, func(s *story) {
		s.PauseTopic(0)
		s.neverStalls(time.Hour).is(health.Paused)
	})
	tell(t, "a closed Kinesis shard", spec{Rate: 100, StreamType: "kinesis"}, func(s *story) {
		s.Seal(0)
		s.neverStalls(time.Hour).is(health.Healthy)
	}, onOldPinot)
	tell(t, "clocks that are hours apart", busy, func(s *story) {
		s.cluster.SkewClock(0, -3*time.Hour)
		s.cluster.SkewClock(1, 3*time.Hour)
		s.neverStalls(time.Hour).is(health.Healthy)
	})
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomTable(r *rand.Rand) (spec, []option) {
	return spec{
		Partitions: 1 + r.IntN(4), Topics: pick(r, 1, 1, 2), Rate: pick[int64](r, 0, 1, 100), Speed: pick[int64](r, 50, 1000, 100_000),
		FlushRows: pick[int64](r, 5000, 50_000, 5_000_000), CommitTime: pick(r, 0, 20*time.Second, 3*time.Minute),
		Pauseless: r.IntN(5) == 0, DropAllRows: r.IntN(8) == 0, ReadCommitted: true,
	}, pick(r, nil, []option{withKafka})
}

// routineEvents leave a table healthy.
var routineEvents = []func(*story, *rand.Rand){
	func(s *story, r *rand.Rand) { s.SetRate(pick[int64](r, 0, 1, 10, 500)) },
	func(s *story, r *rand.Rand) { s.Produce(0, 1+r.Int64N(100_000)) },
	func(s *story, r *rand.Rand) { s.ProduceInvisible(0, 1+r.Int64N(200)) },
	func(s *story, r *rand.Rand) {
		s.cluster.SkewClock(r.IntN(2), time.Duration(r.IntN(600)-300)*time.Minute)
	},
	func(s *story, _ *rand.Rand) { s.restartExporter() },
	func(s *story, r *rand.Rand) {
		s.Pause(pinot.ReasonAdministrative, "")
		s.neverStalls(time.Duration(r.IntN(20)) * poll).Resume()
	},
	func(s *story, r *rand.Rand) {
		server := r.IntN(2)
		for _, state := range []pinottest.ServerState{pinottest.Stopped, pinottest.Starting, pinottest.Up} {
			s.cluster.SetServer(server, state)
			s.neverStalls(time.Duration(r.IntN(12)) * poll)
		}
	},
	func(s *story, r *rand.Rand) {
		s.refuse = pick(r, "/", "/consuming", "/idealstate", "/metadata", "/jobs")
		s.neverStalls(time.Duration(r.IntN(40)) * poll).refuse = ""
	},
	func(s *story, r *rand.Rand) {
		s.cluster.CutStream(true)
		s.neverStalls(time.Duration(r.IntN(40)) * poll).cluster.CutStream(false)
	},
}

func TestNoHealthyHistoryYieldsAStall(t *testing.T) {
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 1))
		table, options := randomTable(r)
		tell(t, fmt.Sprint("seed ", seed), table, func(s *story) {
			s.looksAgain = true
			for range 15 {
				pick(r, routineEvents...)(s, r)
				s.neverStalls(time.Duration(r.IntN(16)) * poll)
			}
		}, options...)
	}
}

// The property above would hold for a judge that never speaks.
func TestADeadPartitionIsFoundAfterAnyHealthyHistory(t *testing.T) {
	for seed := range uint64(50) {
		r := rand.New(rand.NewPCG(seed, 2))
		table, options := randomTable(r)
		tell(t, fmt.Sprint("seed ", seed), table, func(s *story) {
			for range 5 {
				pick(r, routineEvents...)(s, r)
			}
			pick(r, s.after(poll).KillConsumers, s.FailStart, s.TakeOffline)(0)
			if s.after(2*poll).is(health.StalledCommit).verdict.Cause.Explain().Kind != health.Dead {
				s.Errorf("not known to be dead: %+v", s.verdict.Finding)
			}
		}, options...)
	}
}
