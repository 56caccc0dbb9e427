package policy

import (
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

func TestOnlyASkipsGapExcusesRows(t *testing.T) {
	for name, c := range map[string]struct {
		jumps     bool
		end, next pinot.Offset
		want      int64
	}{
		"a commit below the fullest copy": {jumps: true, end: "1600", next: "9000", want: 600},
		"a commit of all of it":           {jumps: true, end: "2000", next: "9000", want: 1000},
		"a skip that did not jump":        {jumps: true, end: "1600", next: "1600", want: 1000},
		"a jump that nobody asked for":    {end: "1600", next: "9000", want: 1000},
	} {
		h := Baseline{Segment: "a", Copy: pinot.Copy{Rows: 1000}, Offset: new(int64(2000)), Jumps: c.jumps}
		segments := []facts.Segment{
			{Segment: pinot.Segment{Name: "a"}, SegmentMetadata: pinot.SegmentMetadata{Start: "1000", End: c.end}},
			{Segment: pinot.Segment{Name: "b"}, SegmentMetadata: pinot.SegmentMetadata{Start: c.next}},
		}
		if rows := h.WithoutGap(segments).Rows; rows != c.want {
			t.Errorf("%s: want %d rows, have %d", name, c.want, rows)
		}
	}
}
