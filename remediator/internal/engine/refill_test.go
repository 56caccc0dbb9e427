package engine_test

import (
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

func TestRefusalToRefillBesideUploadedSegments(t *testing.T) {
	three := spec{Rate: 100, Partitions: 3}
	uploaded := func(w *world) { w.UploadSegment() }
	on16 := func(w *world) { w.cluster.UpgradeTo16("") }
	run(t, "a person is warned, and may go on", three, func(w *world) {
		uploaded(w)
		on16(w)
		w.DeleteSegments(1)
		w.alert().refused(policy.MayRepeatRecords).says("partition 1").sent()
		w.planIsRefused(policy.Request{OneOfMany: true}, policy.MayRepeatRecords)
		plan, err := w.process.Plan(w.Context(), "orders", policy.Request{})
		if err != nil || !strings.Contains(strings.Join(plan.Warnings, " "), "may hold the same records") {
			w.Errorf("no warning in %+v: %v", plan, err)
		}
		w.heal(policy.Request{}).healed().sent(validation)
	})
	run(t, "the cure of another partition would refill it too", three, func(w *world) {
		uploaded(w)
		on16(w)
		w.DeleteSegments(1)
		w.TakeOffline(0)
		w.alert().refused(policy.MayRepeatRecords).sent()
	})
	run(t, "a new partition is started", three, func(w *world) {
		uploaded(w)
		on16(w)
		w.AddPartition()
		w.alert().healed().sent(validation)
	}, withKafka)
	run(t, "before Pinot 1.6, validation leaves it missing", three, func(w *world) {
		uploaded(w)
		w.DeleteSegments(1)
		w.alert().ends(journal.Failed, policy.NoCureLeft).sent(validation)
	})
}
