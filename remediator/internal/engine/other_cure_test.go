package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/commandtest"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func TestNoRefusalPromisesTheSameCureAsAnother(t *testing.T) {
	run(t, "after a failed reset, a person is told what to do by hand", spec{Rate: 100, Replicas: 1, Partitions: 3}, func(w *world) {
		w.Poison(0)
		w.wait(10*time.Minute).alert().ends(journal.Failed, policy.CannotDrain).sent(reset0)
		w.says("A reset has not cured it, and heal would only plan that again.").says("Take a thread dump").says("Restart the server")
		if detail := w.latest().Detail; commandtest.In(detail, "orders") != nil {
			w.Error(detail)
		}
	}, withKafka)
	run(t, "nor is check named, which would advise the reset too", spec{Rate: 100, Replicas: 1, Partitions: 3}, func(w *world) {
		w.Poison(0)
		w.wait(10*time.Minute).alert().ends(journal.Failed, policy.CannotDrain).sent(reset0)
		if detail := w.latest().Detail; commandtest.In(detail, "orders") != nil {
			w.Error(detail)
		}
	}, vouching)
	run(t, "a service that keeps to the cycle names a heal that does not", busy, func(w *world) {
		w.KillConsumers(0)
		w.alert().refused(policy.CannotDrain).says("pinot-remediator heal orders --partition=0 --remedy=reset.")
		w.planIsRefused(policy.Request{}, policy.CannotDrain)
		w.heal(policy.Request{Partition: new(0), Remedy: config.Reset}).healed()
	}, withKafka, onlyCycle)
	run(t, "a remedy that does not fit leads to the cure that does", busy, func(w *world) {
		w.TakeOffline(0)
		detail := w.planIsRefused(policy.Request{Remedy: config.Reset}, policy.NotApplicable).Detail
		if !strings.HasSuffix(detail, "Its cure starts with validate, which pinot-remediator heal orders --partition=0 plans.") {
			w.Error(detail)
		}
		w.heal(policy.Request{Partition: new(0)}).healed().sent("periodictask")
	})
	run(t, "and to no cure on a partition that is well", busy, func(w *world) {
		detail := w.planIsRefused(policy.Request{Partition: new(0), Remedy: config.FillPartition}, policy.NotApplicable).Detail
		if !strings.HasSuffix(detail, "It is not stalled.") {
			w.Error(detail)
		}
	})
}

// namesTables holds the commands in every story's outcome to naming a table of the cluster.
func (w *world) namesTables(detail string) *world {
	w.Helper()
	if len(commandtest.Lacking(detail, "orders")) == 0 {
		return w
	}
	tables, err := pinottest.NewClient(w.cluster).Tables(w.Context())
	if lacking := commandtest.Lacking(detail, append(tables, "orders")...); lacking != nil {
		w.Errorf("%q name no table, in: %s (%v)", lacking, detail, err)
	}
	return w
}
