package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/planner"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

func inDryRun(w *world) { w.options.DryRun = true }

func (w *world) foresee() planner.Forecasts {
	w.Helper()
	forecasts, err := w.process.Foresee(w.Context(), "orders")
	w.must(err)
	return forecasts
}

func (w *world) forecastOf(s policy.SupposedFault) (policy.Forecast, bool) {
	w.Helper()
	faults := w.foresee().Faults
	i := slices.IndexFunc(faults, func(f policy.Forecast) bool { return f.SupposedFault == s })
	if i < 0 {
		return policy.Forecast{}, false
	}
	return faults[i], true
}

// Each forecast is held against what the remediator then decides about the real fault.
func TestForecastsComeTrue(t *testing.T) {
	type supposal = policy.SupposedFault
	faults := map[supposal]func(*world){
		{Cause: health.ConsumerDead, LivePeer: true}:        func(w *world) { w.KillConsumers(0, 0) },
		{Cause: health.ConsumerFrozen, LivePeer: true}:      func(w *world) { w.Freeze(0, 0) },
		{Cause: health.ReplicaError, LivePeer: true}:        func(w *world) { w.FailStart(0, 0) },
		{Cause: health.SomeReplicasOffline, LivePeer: true}: func(w *world) { w.TakeOffline(0, 0) },
		{Cause: health.ConsumerDead}:                        func(w *world) { w.KillConsumers(0) },
		{Cause: health.ConsumerFrozen}:                      func(w *world) { w.Freeze(0) },
		{Cause: health.ReplicaError}:                        func(w *world) { w.FailStart(0) },
		{Cause: health.AllReplicasOffline}:                  func(w *world) { w.TakeOffline(0) },
		{Cause: health.NoSuccessor}:                         func(w *world) { w.Seal(0) },
	}
	noRemedies := func(w *world) { w.settings.Remedies = nil }
	readsTheClock := func(w *world) {
		w.SetFilter(`"timestamp" < now() - 60000`, 1)
		w.wait(10 * time.Second).rollOver()
	}
	tables := []struct {
		name    string
		spec    spec
		prepare func(*world)
		options []option
	}{
		{"no Kafka access", busy, nil, nil},
		{"Kafka access", busy, nil, []option{withKafka}},
		{"one replica", unreplicated, nil, []option{vouching}},
		{"a filter with now()", unreplicated, readsTheClock, []option{withKafka}},
		{"a compacted topic", spec{Rate: 100, Replicas: 1, Compacted: true}, nil, []option{withKafka}},
		{"partial upsert", widerUpsert, nil, []option{withKafka}},
		{"partial upsert with restarts", widerUpsert, nil, []option{withKafka, withRestarts}},
		{"dedup", spec{Rate: 100, Dedup: true}, nil, []option{withKafka}},
		{"no remedies", busy, nil, []option{withKafka, noRemedies}},
		{"only the cycle on an old Pinot", busy, nil, []option{withKafka, onlyCycle, onOldPinot}},
	}
	seen := map[string]bool{}
	for _, table := range tables {
		for supposed, cause := range faults {
			if supposed.LivePeer && table.spec.Replicas == 1 {
				continue
			}
			run(t, fmt.Sprint(table.name, supposed), table.spec, func(w *world) {
				if table.prepare != nil {
					table.prepare(w)
				}
				forecast, found := w.forecastOf(supposed)
				cause(w)
				decided := w.alert().wait(6 * time.Minute).alert().sent().latest() // an old Pinot cannot date a freeze
				var remedies []config.Remedy
				for _, action := range decided.Actions {
					remedies = append(remedies, action.Remedy)
				}
				remedies = slices.Compact(remedies)
				if forecast.Provided != "" { // what follows a restart is planned only once the server has been surveyed
					remedies = remedies[:min(1, len(remedies))]
				}
				if !found || decided.Cause != supposed.Cause || decided.Refusal != forecast.Refusal || !slices.Equal(remedies, forecast.Remedies) {
					w.Errorf("foreseen: %+v\ndecided: %s %s %+v", forecast, decided.Cause, remedies, decided.Objection)
				}
				seen[fmt.Sprint(forecast.Remedies, forecast.Refusal)] = true
			}, append(table.options, inDryRun)...)
		}
	}
	if len(seen) < 10 {
		t.Errorf("the cases have too few different outcomes: %v", seen)
	}
}

func TestAForecast(t *testing.T) {
	dead := policy.SupposedFault{Cause: health.ConsumerDead}
	notes := func(w *world, want string) {
		w.Helper()
		if have := strings.Join(w.foresee().Notes, "\n"); !strings.Contains(have, want) {
			w.Errorf("want %q in %q", want, have)
		}
	}
	run(t, "names the cure behind a hold", unreplicated, func(w *world) {
		w.must(w.tryHold("orders", "ann", 0))
		if f, _ := w.forecastOf(dead); f.Refusal != policy.OnHold || !slices.Equal(f.Remedies, []config.Remedy{config.Reset}) {
			w.Errorf("%+v", f)
		}
		w.sent()
	}, withKafka)
	run(t, "of a table with no rows yet says what rows will change", spec{Replicas: 1}, func(w *world) {
		w.SetFilter(`"timestamp" < now() - 60000`, 1)
		notes(w, `is left to a person. Without Kafka access`)
		notes(w, `depend on "now"`)
	})
	run(t, "of a table with no rows yet names a compacted topic and closed /zk routes", spec{Replicas: 1, Compacted: true}, func(w *world) {
		notes(w, "The topic is compacted")
		notes(w.answering("/zk/", 403), "/zk routes cannot be read")
	}, withKafka)
	run(t, "of a paused table supposes nothing", busy, func(w *world) {
		w.Pause("ADMINISTRATIVE", "migration")
		notes(w, "no fault can be supposed. The table is paused (ADMINISTRATIVE migration)")
	})
	unseen := func(w *world) {
		f, _ := w.forecastOf(policy.SupposedFault{Cause: health.ConsumerFrozen})
		w.Freeze(0)
		if acted := w.alert().wait(10 * time.Minute).alert().latest().Actions; !strings.Contains(f.Detail, "would go unseen") || len(acted) > 0 {
			w.Errorf("%+v, and then %v", f, acted)
		}
	}
	kinesis := spec{Rate: 100, StreamType: "kinesis"}
	run(t, "promises no cure of a Kinesis shard that looks idle", kinesis, unseen, vouching)
	run(t, "nor of a freeze on an old Pinot without Kafka access", busy, unseen, vouching, onOldPinot)
	run(t, "knows that a Kinesis replica cannot be stood down", kinesis, func(w *world) {
		f, _ := w.forecastOf(policy.SupposedFault{Cause: health.ConsumerFrozen, LivePeer: true})
		w.Freeze(0, 0)
		decided := w.alert().wait(10 * time.Minute).alert().latest()
		if len(decided.Actions) != 1 || !slices.Equal(f.Remedies, []config.Remedy{decided.Actions[0].Remedy}) {
			w.Errorf("%+v, and then %+v", f, decided)
		}
	}, inDryRun)
	run(t, "of a stalled table is about a partition that is well", busy, func(w *world) {
		w.TakeOffline(0)
		if f := w.foresee(); f.Status != health.StalledCommit || *f.Partition != 1 {
			w.Errorf("%+v", f)
		}
	})
	run(t, "covers every cause that the table can have", spec{Rate: 100, Dedup: true, Pauseless: true}, func(w *world) {
		faults := w.foresee().Faults
		for _, cause := range health.Causes() {
			i := slices.IndexFunc(faults, func(f policy.Forecast) bool { return f.Cause == cause })
			if i < 0 || (len(faults[i].Remedies) == 0 && faults[i].Detail == "") {
				w.Errorf("nothing is said of %s", cause)
			}
		}
	}, withKafka)
	run(t, "is not made from a read that failed", busy, func(w *world) {
		w.answering("/idealstate", 500)
		if f, err := w.process.Foresee(w.Context(), "orders"); err == nil {
			w.Errorf("%+v", f)
		}
	})
}
