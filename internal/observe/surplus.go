package observe

import (
	"context"
	"math"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	shareSegmentsMadeFor = time.Minute
	// Every look waits for the one read.
	segmentsMadePatience = 3 * time.Second
)

// unknownSurplus is below any other.
const unknownSurplus = math.MinInt

// readSegmentsMade shares a failure too, or each table would ask. The ideal state is then read only when it is due.
func (r *Reading) readSegmentsMade(ctx context.Context) {
	r.segmentsMade, _ = r.watch.cluster.segmentsMade.get(ctx, "", shareSegmentsMadeFor, func(ctx context.Context) (map[string]int, error) {
		ctx, cancel := context.WithTimeout(ctx, segmentsMadePatience)
		defer cancel()
		made, _ := r.Pinot.SegmentsMade(ctx)
		return made, nil
	})
}

// surplus is how many more segments Pinot has made than the partitions' sequence numbers explain. A commit leaves it as it is.
// It grows with a new partition, and nothing else shows one that has gone OFFLINE before a look saw its consumers.
// It reads too low if Pinot's count is older than the newest commit.
func (r *Reading) surplus(newest map[int]pinot.Segment) int {
	surplus, isKnown := r.segmentsMade[r.watch.table]
	if !isKnown {
		return unknownSurplus
	}
	for _, segment := range newest {
		surplus -= segment.Sequence + 1
	}
	return surplus
}
