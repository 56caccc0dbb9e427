package ledger

import (
	"fmt"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

func TestATableThatWasMadeAgainIsTold(t *testing.T) {
	const before, marked, after = "20260101T0900Z", "20260101T1000Z", "20260101T1100Z"
	segment := func(sequence int, made string) pinot.Segment {
		return pinot.Segment{Name: fmt.Sprintf("orders__0__%d__%s", sequence, made), Sequence: sequence}
	}
	for name, c := range map[string]struct {
		segments []pinot.Segment
		want     bool
	}{
		"it went on":                          {[]pinot.Segment{segment(0, before), segment(1, marked), segment(2, after)}, false},
		"a controller's clock was ahead":      {[]pinot.Segment{segment(0, after), segment(1, marked)}, false},
		"its consuming segment was deleted":   {[]pinot.Segment{segment(0, before)}, false},
		"its consuming segment was made anew": {[]pinot.Segment{segment(0, before), segment(1, after)}, false},
		"made again":                          {[]pinot.Segment{segment(0, after)}, true},
		"made again, and already further":     {[]pinot.Segment{segment(0, after), segment(1, after), segment(2, after)}, true},
	} {
		if have := madeAgain(map[int]journal.Mark{0: mark(segment(1, marked))}, map[int][]pinot.Segment{0: c.segments}); have != c.want {
			t.Errorf("%s: have %t", name, have)
		}
	}
}

func TestTheGapAtASeam(t *testing.T) {
	done := pinot.SegmentMetadata{Status: pinot.Done, Start: "100", End: "200"}
	inProgress := pinot.SegmentMetadata{Status: pinot.InProgress, Start: "100"}
	for name, c := range map[string]struct {
		left      pinot.SegmentMetadata
		leftState pinot.State
		start     pinot.Offset
		want      offsets.Range
	}{
		"the next one goes on":          {done, pinot.Online, "200", offsets.Range{}},
		"it starts one offset further":  {done, pinot.Online, "201", offsets.Range{From: 200, To: 201}},
		"it starts inside the first":    {done, pinot.Online, "150", offsets.Range{}},
		"it starts before the first":    {done, pinot.Online, "0", offsets.Range{}},
		"its start is no number":        {done, pinot.Online, "shard-1", offsets.Range{}},
		"the first went OFFLINE":        {inProgress, pinot.Offline, "300", offsets.Range{From: 100, To: 300}},
		"the first may still have rows": {inProgress, pinot.Consuming, "300", offsets.Range{}},
		"the first went back":           {pinot.SegmentMetadata{Status: pinot.Done, Start: "100", End: "20"}, pinot.Online, "50", offsets.Range{From: 20, To: 50}},
	} {
		left := pinot.Segment{Name: "left", Sequence: 1, Replicas: map[string]pinot.State{"a": pinot.Offline, "b": c.leftState}}
		s := seam{left: left, right: pinot.Segment{Name: "right", Sequence: 2}, start: c.start}
		if have, found := s.gap(metadataByName{"left": c.left}); have != c.want || found != (c.want.Size() > 0) {
			t.Errorf("%s: want %v, have %v", name, c.want, have)
		}
	}
}
