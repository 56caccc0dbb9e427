package engine_test

import (
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/policy"
)

func TestDeadConsumerOnAServerThatHoldsItsConsumersUp(t *testing.T) {
	run(t, "is not reset while the other partition is frozen there", busy, func(w *world) {
		w.KillConsumers(0)
		w.Block(0, true)
		w.Block(1, true)
		w.alert().refused(policy.ReplayUnproven).sent()
	}, withKafka)
}
