package engine_test

import (
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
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
}
