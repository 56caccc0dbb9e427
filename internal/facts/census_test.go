package facts_test

import (
	"math"
	"slices"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/facts"
)

func TestNoCountOfRowsGivesManyPositions(t *testing.T) {
	for rows, want := range map[int64]int{0: 0, 1: 1, 128: 128, 129: 65, 256: 129, math.MaxInt32: 129, math.MaxInt64: 129} {
		if positions := facts.Positions(rows); len(positions) != want || !slices.IsSorted(positions) {
			t.Errorf("%d rows: want %d positions, have %v", rows, want, positions)
		}
	}
}
