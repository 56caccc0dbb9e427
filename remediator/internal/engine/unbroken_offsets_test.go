package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// readOnIntoNewTopic makes the topic again with all the old offsets, so the consumers go on as if nothing had happened. Then they die.
func (w *world) readOnIntoNewTopic() {
	end := w.Records(0).InStream.To
	w.RecreateTopic()
	w.Produce(0, end)
	w.Produce(1, end)
	w.SetRate(100)
	w.wait(time.Minute)
	w.KillConsumers(0)
}

func TestNewTopicWithUnbrokenOffsets(t *testing.T) {
	run(t, "Kafka's times show it, and nothing is reset", busy, func(w *world) {
		w.readOnIntoNewTopic()
		w.alert().refused(policy.StreamChanged).sent()
	}, withKafka)

	run(t, "without Kafka access the recount shows it, though the rows are as many", busy, func(w *world) {
		w.readOnIntoNewTopic()
		w.alert().ends(journal.Failed, policy.RowsLost).sent(reset0)
		if detail := w.latest().Detail; !strings.Contains(detail, "held other rows in their place") {
			w.Errorf("want to hear that the rows were replaced, have %q", detail)
		}
	}, vouching)
}

func TestTopicMadeAgainJustAfterASegmentWasOpened(t *testing.T) {
	run(t, "nothing is reset", busy, func(w *world) {
		w.Seal(0)
		w.Resume()
		w.wait(time.Second).readOnIntoNewTopic()
		w.alert().refused(policy.StreamChanged).says("is newer than the segment").sent()
	}, withKafka)
}
