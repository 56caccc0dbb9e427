package engine_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

const configEdit = "PUT /tables/orders"

// meetFatalRecord leaves a full segment, whose build has killed one replica.
func (w *world) meetFatalRecord(trace string) *world {
	w.Produce(0, 50)
	w.ProduceFatal(0, trace)
	w.Produce(0, 80)
	return w.wait(15 * time.Second)
}

func (w *world) blames(cause health.Cause) *world {
	w.Helper()
	if have := w.latest().Cause; have != cause {
		w.Fatalf("want %s, have %s", cause, have)
	}
	return w
}

func TestABadRecord(t *testing.T) {
	small := spec{Partitions: 1, FlushRows: 100}
	alone := spec{Partitions: 1, FlushRows: 100, Replicas: 1}
	run(t, "gets no reset, and heal changes the config after asking", small, func(w *world) {
		w.meetFatalRecord(pinottest.InvalidJSON).alert().refused(policy.NeedsConfigChange).blames(health.BadRecord).sent()
		w.says("skipInvalidJson", "Such a row is kept", "pinot-remediator heal orders")
		w.timelineHas("column name, JSON index", "offsets 0 to 99", `"/tableIndexConfig/jsonIndexConfigs"`)
		if strings.Contains(w.latest().Detail, "disk") {
			w.Error(w.latest().Detail)
		}
		w.wait(10 * time.Minute).alert().refused(policy.NeedsConfigChange).sent()
		w.warns(policy.Request{}, "config is changed for good", "skipInvalidJson")
		w.heal(policy.Request{}).healed().sent(configEdit, "/reset").holdsEveryRecord()
	}, withKafka)
	run(t, "is healed while the peer still waits for its turn", small, func(w *world) {
		w.meetFatalRecord(pinottest.InvalidJSON).heal(policy.Request{}).healed().sent(configEdit, "/reset").holdsEveryRecord()
	})
	run(t, "is left out of heal --all", small, func(w *world) {
		w.meetFatalRecord(pinottest.InvalidJSON).planIsRefused(policy.Request{OneOfMany: true}, policy.NeedsConfigChange)
	}, withKafka)
	run(t, "needs only a reset after a person's change, and still asks", alone, func(w *world) {
		w.meetFatalRecord(pinottest.InvalidJSON).alert().refused(policy.NeedsConfigChange).SkipInvalidJSON()
		w.alert().refused(policy.NeedsConfigChange).says("has that change").sent()
		w.heal(policy.Request{}).healed().sent(reset0).holdsEveryRecord()
	}, withKafka)
	run(t, "gets no change that the plan did not show", small, func(w *world) {
		plan := w.meetFatalRecord(pinottest.InvalidJSON).plan(policy.Request{})
		plan.Actions[0].Passage = nil
		w.confirmPlan(plan).refused(policy.NotApplicable).sent()
	}, withKafka)
	run(t, "is suspected when a second replica fails alike", small, func(w *world) {
		w.meetFatalRecord(pinottest.UnknownFailure).alert().refused(policy.AwaitingPeer).blames(health.ConsumerDead)
		w.wait(3*time.Minute).alert().refused(policy.NeedsConfigChange).blames(health.BadRecord).says("No setting is known", "--remedy=reset").sent()
		if plan := w.plan(policy.Request{Remedy: config.Reset}); len(plan.Actions) == 0 {
			w.Errorf("%+v", plan)
		}
	}, withKafka)
	run(t, "is suspected when a second try fails alike, with no long wait", alone, func(w *world) {
		began := time.Now()
		w.meetFatalRecord(pinottest.UnknownFailure).alert().ends(journal.Failed, policy.NeedsConfigChange).blames(health.BadRecord).sent(reset0)
		if took := w.latest().Decided.Sub(began); took > time.Minute {
			w.Errorf("it took %s", took)
		}
	}, withKafka)
	run(t, "is not two full disks", small, func(w *world) {
		w.BreakBuilds(true)
		w.Produce(0, 130)
		if w.wait(15 * time.Second).alert().blames(health.ConsumerDead); !slices.ContainsFunc(w.cluster.Changes(), func(call string) bool { return strings.Contains(call, "/reset") }) {
			w.Errorf("no reset: %q", w.cluster.Changes())
		}
	}, withKafka)
}

func TestDroppedRecordsAreNotSealedUnasked(t *testing.T) {
	busy := spec{Partitions: 1, Rate: 10}
	dropFor := func(w *world, oneIn int64) {
		w.wait(time.Minute).PrefixRecords(0, oneIn)
		w.wait(100 * time.Second)
	}
	run(t, "by a repair of another fault", busy, func(w *world) {
		dropFor(w, 2)
		w.TakeOffline(0, 0)
		w.wait(15*time.Second).alert().refused(policy.SealsDropped).says("records became no row", "pinot-remediator recover orders").sent()
		w.warns(policy.Request{}, "records became no row in what would be committed")
		w.heal(policy.Request{}).healed().sent(forceCommit)
	}, withKafka)
	run(t, "by a plan that was made before the drop", busy, func(w *world) {
		w.wait(time.Minute).heal(policy.Request{Partition: new(0)}, func() { dropFor(w, 1) }).refused(policy.NotApplicable).sent()
	}, withKafka)
	run(t, "but a steady share that the last segment had too holds no repair up", spec{Partitions: 1, Rate: 10, FlushRows: 1000}, func(w *world) {
		w.PrefixRecords(0, 4)
		w.wait(150*time.Second).TakeOffline(0, 0)
		w.wait(15 * time.Second).alert().healed().sent(forceCommit)
	}, withKafka)
	run(t, "and a replay brings them back, among the good ones", busy, func(w *world) {
		dropFor(w, 2)
		w.SetDecoder(pinottest.AnyDecoder)
		w.heal(policy.Request{Partition: new(0), Remedy: config.Reset}).healed().sent("/reset", "/reset")
		if r := w.Records(0); r.RowsInMemory[0] != r.InStream.To || r.RowsInMemory[1] != r.InStream.To {
			w.Errorf("%+v", r)
		}
	}, withKafka)
	run(t, "also if a record comes just before each look", busy, func(w *world) {
		dropFor(w, 2)
		w.SetDecoder(pinottest.AnyDecoder)
		w.network = func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/consumingSegmentsInfo") {
				w.Produce(0, 1)
			}
			return deliver(), nil
		}
		w.heal(policy.Request{Partition: new(0), Remedy: config.Reset}).healed().sent("/reset", "/reset")
	}, withKafka)
	run(t, "also when only one replica has been read again so far", busy, func(w *world) {
		dropFor(w, 2)
		w.SetDecoder(pinottest.AnyDecoder)
		w.restartServers(0).wait(time.Minute).heal(policy.Request{Partition: new(0), Remedy: config.Reset}).healed()
		if r := w.Records(0); r.RowsInMemory[1] != r.InStream.To {
			w.Errorf("%+v", r)
		}
	}, withKafka)
	run(t, "but tombstones hold no repair up", busy, func(w *world) {
		w.wait(time.Minute).ProduceTombstones(0, 50)
		w.wait(time.Minute).TakeOffline(0, 0)
		w.wait(15 * time.Second).alert().healed().sent(forceCommit)
	}, withKafka)
}

// dropAfterRows leaves a segment with 300 rows, and then 600 records that have a prefix.
func (w *world) dropAfterRows() *world {
	for batch := range 30 {
		if batch == 10 {
			w.wait(time.Minute).PrefixRecords(0, 1)
		}
		w.wait(time.Second).Produce(0, 30)
	}
	return w.wait(time.Minute)
}

func TestAReplayOfDroppedRecords(t *testing.T) {
	readAgain := policy.Request{Partition: new(0), Remedy: config.Reset}
	bringsAllBack := func(w *world) {
		w.dropAfterRows().SetDecoder(pinottest.AnyDecoder)
		w.heal(readAgain).healed().sent("/reset", "/reset")
		if r := w.Records(0); r.RowsInMemory[0] != 900 || r.RowsInMemory[1] != 900 {
			w.Errorf("%+v", r)
		}
	}
	run(t, "goes on to the second replica of a quiet partition", spec{Partitions: 1}, bringsAllBack, withKafka)
	run(t, "needs no Kafka access", spec{Partitions: 1}, bringsAllBack)
	run(t, "stops at the first replica if it drops the good ones, though it has more rows", spec{Partitions: 1}, func(w *world) {
		w.dropAfterRows().SetDecoder(pinottest.RegistryDecoder)
		w.heal(readAgain).ends(journal.Failed, policy.RowsLost).sent("/reset")
	}, withKafka)
	run(t, "is no cure if it drops the only replica's good ones", spec{Partitions: 1, Replicas: 1}, func(w *world) {
		w.dropAfterRows().SetDecoder(pinottest.RegistryDecoder)
		w.heal(readAgain).ends(journal.Failed, policy.RowsLost)
	}, withKafka)
}

func TestARecordThatCannotBeDecoded(t *testing.T) {
	run(t, "fails each cure at once under stopOnDecodeError", spec{Partitions: 1, Rate: 10}, func(w *world) {
		w.cluster.UpgradeTo16("")
		w.Configure(0, "stopOnDecodeError", "true")
		w.ProduceUndecodable(0)
		w.wait(15*time.Second).alert().ends(journal.Failed, policy.NoCureLeft).says("stopOnDecodeError")
		if events := w.latest().Timeline; events[len(events)-1].Time.Sub(events[0].Time) > time.Minute {
			w.Errorf("nobody is told for too long: %+v", events)
		}
		w.Configure(0, "stopOnDecodeError", "false")
		w.heal(policy.Request{}).healed()
	}, withKafka)
}
