package recordtest

import (
	"fmt"
	"testing"

	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func TestEachKindOfHarmIsFound(t *testing.T) {
	type spans = []pinottest.Span
	audit := Of(pinottest.Records{
		Committed: spans{{From: 0, To: 10}},
		InMemory:  map[int]spans{0: {{From: 8, To: 15}, {From: 20, To: 40}}, 1: {{From: 30, To: 40}}},
		InStream:  pinottest.Span{From: 25, To: 50},
		EverRead:  spans{{From: 0, To: 40}},
	})
	const want = "{Gone:[{From:15 To:20}] Unread:[{From:25 To:30} {From:40 To:50}] Missing:[{From:10 To:30}] Repeated:[{From:8 To:10}] WrongValues:false}"
	if got := fmt.Sprintf("%+v", audit); got != want || audit.Harmless() || audit.Whole() {
		t.Errorf("want %s, have %s", want, got)
	}
}
