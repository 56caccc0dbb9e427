package engine_test

import (
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// After a segment with more rows than offsets, the table may be one that splits records. Then only the rows' times can be compared.
func TestCopyThatBeginsLaterAndEndsLevel(t *testing.T) {
	run(t, "is not committed", busy, func(w *world) {
		w.RecreateTopic()
		w.SetRate(100)
		w.wait(90 * time.Second)
		w.Pause("", "")
		w.wait(5 * time.Second)
		w.Resume()
		w.wait(time.Minute)

		w.DeleteRecords(0, w.Records(0).Start+1)
		w.cluster.SetServer(1, pinottest.Killed)
		w.cluster.SetServer(1, pinottest.Up)
		w.wait(time.Minute)
		w.TakeOffline(1)
		w.alert().refused(policy.CopiesDiffer).sent()
	}, withKafka, onlyCycle)
}

func TestCopyThatBeginsLaterAndIsBehind(t *testing.T) {
	run(t, "is not dropped by its peer's commit", busy, func(w *world) {
		end := w.Records(0).InStream.To
		w.RecreateTopic()
		w.Produce(0, end)
		w.Produce(1, end)
		w.SetRate(100)
		w.cluster.SetServer(1, pinottest.Killed)
		w.cluster.SetServer(1, pinottest.Up)
		w.wait(time.Minute)
		w.KillConsumers(0, 1)
		w.DeleteRecords(0, end)
		w.alert().refused(policy.CopiesDiffer).sent()
	}, withKafka)
}

func TestCopyWithAHoleThatItsPeerFills(t *testing.T) {
	run(t, "is not committed", busy, func(w *world) {
		w.cluster.SetServer(0, pinottest.Hung)
		w.wait(10 * time.Second)
		w.KillConsumers(0, 1)
		w.wait(10 * time.Second)
		w.DeleteRecords(0, w.Records(0).InStream.To)
		w.cluster.SetServer(0, pinottest.Up)
		w.wait(time.Minute)
		w.alert().refused(policy.CopiesDiffer).sent()
	}, withKafka)
}

// The live replica has a row for each of its offsets, so only the rows' times show what it lacks.
func TestCopyThatWentOverToANewTopicBehindItsPeer(t *testing.T) {
	run(t, "is not committed", busy, func(w *world) {
		w.cluster.SetServer(0, pinottest.Hung)
		w.wait(time.Minute).KillConsumers(0, 1)
		end := w.wait(10 * time.Second).Records(0).InStream.To
		w.RecreateTopic()
		w.Produce(0, end)
		w.Produce(1, end)
		w.SetRate(100)
		w.cluster.SetServer(0, pinottest.Up)
		w.wait(time.Minute).alert().refused(policy.CopiesDiffer).sent()
	}, withKafka)
}
