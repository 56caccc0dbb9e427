package check_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/exporter/internal/poll"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

type spec = pinottest.TableSpec

// A fault gives partition 0 of a table a cause.
type fault struct {
	name  string
	cause health.Cause
	table spec // its kind and, unless set, its rate are filled in
	make  func(*site)
	// window is how long the table must be watched, if a minute is too short.
	window time.Duration
	// shows is nil if every site shows the cause.
	shows func(setting) bool
}

// A setting is all that the advice depends on, besides the fault.
type setting struct {
	kind       string
	old, kafka bool
}

func (s setting) String() string { return fmt.Sprintf("%s, old=%t, kafka=%t", s.kind, s.old, s.kafka) }

func (s setting) knowsStreamEnd() bool { return s.kafka || !s.old }

func (s setting) hasKafka() bool { return s.kafka }

func (s setting) waitsForOlderSegments() bool { return s.kind == "partial upsert" || s.kind == "dedup" }

const commitWindow = 7 * time.Minute

var faults = []fault{
	{name: "all OFFLINE", cause: health.AllReplicasOffline, make: func(s *site) { s.TakeOffline(0) }},
	{name: "all OFFLINE and expired", cause: health.AllReplicasOffline, shows: setting.hasKafka, make: func(s *site) {
		s.TakeOffline(0)
		s.DeleteRecords(0, 200)
	}},
	{name: "one dead", cause: health.ConsumerDead, make: func(s *site) { s.KillConsumers(0, 0) }},
	{name: "all dead", cause: health.ConsumerDead, make: func(s *site) { s.KillConsumers(0) }},
	{name: "one dead after a rewind", cause: health.ConsumerDead, make: func(s *site) {
		s.rewind()
		s.KillConsumers(0, 0)
	}},
	{name: "all dead after a rewind", cause: health.ConsumerDead, make: func(s *site) {
		s.rewind()
		s.KillConsumers(0)
	}},
	{name: "all dead and expired", cause: health.ConsumerDead, shows: setting.hasKafka, make: func(s *site) {
		s.KillConsumers(0)
		s.DeleteRecords(0, 200)
	}},
	{name: "one dead, and another partition expired", cause: health.ConsumerDead, shows: setting.hasKafka, make: func(s *site) {
		s.KillConsumers(0, 0)
		s.KillConsumers(1)
		s.DeleteRecords(1, 200)
	}},
	{name: "all dead, and a healthy partition expired", cause: health.ConsumerDead, shows: setting.hasKafka, make: func(s *site) {
		s.KillConsumers(0)
		s.DeleteRecords(1, 200)
	}},
	{name: "all OFFLINE, and a healthy partition expired", cause: health.AllReplicasOffline, shows: setting.hasKafka, make: func(s *site) {
		s.TakeOffline(0)
		s.DeleteRecords(1, 200)
	}},
	{name: "a fatal record", cause: health.BadRecord, table: spec{FlushRows: 7000}, shows: func(s setting) bool { return !s.old }, make: func(s *site) {
		s.ProduceFatal(0, pinottest.InvalidJSON)
		time.Sleep(15 * time.Second)
	}},
	{name: "one in ERROR", cause: health.ReplicaError, make: func(s *site) { s.FailStart(0, 0) }},
	{name: "all in ERROR", cause: health.ReplicaError, make: func(s *site) { s.FailStart(0) }},
	{name: "sealed", cause: health.NoSuccessor, make: func(s *site) { s.Seal(0) }},
	{name: "one OFFLINE", cause: health.SomeReplicasOffline, make: func(s *site) { s.TakeOffline(0, 0) }},
	{name: "many commits wait", cause: health.CommitsBlocked, table: spec{FlushRows: 9000, Partitions: 4}, window: commitWindow, shows: setting.knowsStreamEnd,
		make: func(s *site) { s.LockIdealState(true) }},
	{name: "a half-finished commit", cause: health.CommitHalfFinished, table: spec{FlushRows: 9000}, window: commitWindow, shows: setting.knowsStreamEnd,
		make: func(s *site) {
			s.LockIdealState(true)
			time.Sleep(time.Minute)
			s.LockIdealState(false)
		}},
	{name: "a pauseless commit", cause: health.PauselessCommitStuck, table: spec{FlushRows: 9000, Pauseless: true}, window: commitWindow,
		make: func(s *site) {
			s.BreakDeepStore(true)
			time.Sleep(time.Minute)
			s.BreakDeepStore(false)
		}},
	{name: "a failing commit", cause: health.CommitFailing, table: spec{FlushRows: 9000}, window: commitWindow, shows: setting.knowsStreamEnd,
		make: func(s *site) { s.BreakDeepStore(true) }},
	{name: "a shorter topic", cause: health.OffsetAheadOfStream, shows: setting.knowsStreamEnd, make: func(s *site) { s.RecreateTopic() }},
	{name: "overtaken by retention", cause: health.OffsetBehindRetention, shows: setting.hasKafka, make: func(s *site) {
		s.Freeze(0)
		time.Sleep(time.Minute)
		s.DeleteRecords(0, 8000)
	}},
	{name: "an older segment in ERROR", cause: health.BlockedByErrorSegment, table: spec{History: 2}, shows: setting.waitsForOlderSegments,
		make: func(s *site) { s.FailOldSegment(1) }},
	{name: "aborted records, once the fetch size has been raised", cause: health.BlockedByTransactions, table: spec{ReadCommitted: true}, window: commitWindow,
		shows: setting.hasKafka, make: func(s *site) {
			s.AbortLargeTransaction(0)
			s.Configure(0, "max.partition.fetch.bytes", "4194304")
		}},
	{name: "a full heap", cause: health.ConsumerParked, table: spec{Protection: "ENABLE"}, shows: func(s setting) bool { return !s.old }, make: func(s *site) {
		s.cluster.UpgradeTo16("")
		s.cluster.FillHeap(0, true)
	}},
	{name: "one frozen", cause: health.ConsumerFrozen, make: func(s *site) { s.Freeze(0, 0) }},
	{name: "all frozen", cause: health.ConsumerFrozen, window: commitWindow, shows: setting.knowsStreamEnd, make: func(s *site) { s.Freeze(0) }},
	{name: "a server that never loads", cause: health.ConsumerNotStarted, window: 12 * time.Minute, make: func(s *site) {
		s.cluster.SetServer(0, pinottest.Stopped)
		s.cluster.SetServer(0, pinottest.Starting)
	}},
	{name: "a new partition", cause: health.PartitionMissing, shows: setting.hasKafka, make: func(s *site) { s.AddPartition() }},
	{name: "a killed server", cause: health.ServerDown, make: func(s *site) { s.cluster.SetServer(0, pinottest.Killed) }},
	{name: "a backlog", cause: health.Lagging, table: spec{Speed: 200}, shows: setting.knowsStreamEnd, make: func(s *site) { s.Produce(0, 500_000) }},
	{name: "no rows", cause: health.RowsDropped, table: spec{DropAllRows: true}, window: commitWindow, shows: func(s setting) bool { return !s.old }, make: func(*site) {}},
}

func settings() []setting {
	var all []setting
	for _, kind := range []string{"plain", "upsert", "partial upsert", "dedup"} {
		for _, old := range []bool{false, true} {
			all = append(all, setting{kind, old, false}, setting{kind, old, true})
		}
	}
	return all
}

func TestEveryCauseHasAFault(t *testing.T) {
	for _, cause := range health.Causes() {
		isOnlyOfIncidents := cause == health.FaultyCopies
		if !isOnlyOfIncidents && !slices.ContainsFunc(faults, func(f fault) bool { return f.cause == cause }) {
			t.Errorf("no fault gives %s, so nothing checks its advice", cause)
		}
	}
}

func TestPrintedAdviceObeysTheGuards(t *testing.T) {
	printers := map[string]func(*site) []string{"check": (*site).adviceOfCheck, "metrics": (*site).adviceOfMetrics}
	for _, f := range faults {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			for _, setting := range settings() {
				if f.shows != nil && !f.shows(setting) {
					continue
				}
				for name, printed := range printers {
					withSite(t, setting.String()+", "+name, f, setting, func(s *site) { s.follow(printed(s)) })
				}
			}
		})
	}
}

// The advice on a cause is printed for tables of every kind, so no cure is safe there.
func TestAdviceOnACauseAloneChangesNothing(t *testing.T) {
	nothingPolled := func() poll.Snapshot { return poll.Snapshot{} }
	printed := nextSteps(nothingPolled, "pinot_cause_info")
	for _, cause := range health.Causes() {
		if len(printed[cause]) != 1 {
			t.Fatalf("%s has %q", cause, printed[cause])
		}
		for _, advised := range changesIn(t, printed[cause][0]) {
			if advised != startServer {
				t.Errorf("%s: %s", cause, printed[cause][0])
			}
		}
	}
}
