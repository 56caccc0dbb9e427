package audit

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/copies"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A chain is a partition's segments, oldest first.
type chain struct {
	segments []account.Segment
	// isOpen means that the newest has not been committed.
	isOpen bool
	// isWhole means that Pinot has no older segment of the partition.
	isWhole bool
}

func (c *chain) newest() *account.Segment { return &c.segments[len(c.segments)-1] }

// A scope says how much of a table's history is read.
type scope struct {
	wants func(partition, sequence int) bool
	// oneByOne bounds a partition's segments where each costs a request.
	oneByOne int
}

var wholeHistory = scope{wants: func(int, int) bool { return true }, oneByOne: math.MaxInt}

// readHistory reads each partition's segments. The external view is read just before the
// ideal state, so that a segment which retention deletes meanwhile is not taken for one that no server has.
func (a *auditor) readHistory(ctx context.Context, scope scope) (map[int]chain, error) {
	a.progress.show("Listing the segments")
	external, err := a.Pinot.Placements(ctx, a.Table)
	if err != nil {
		return nil, err
	}
	hasMore := map[int]bool{}
	ideal, err := a.Pinot.Segments(ctx, a.Table, func(id, sequence int) bool {
		isWanted := scope.wants(id, sequence)
		hasMore[id] = hasMore[id] || !isWanted
		return isWanted
	})
	if err != nil {
		return nil, err
	}
	metadata, err := a.readMetadata(ctx, ideal, scope)
	if err != nil {
		return nil, err
	}
	history := map[int]chain{}
	newest := map[int]pinot.Segment{}
	for id, segments := range ideal {
		var c chain
		for _, segment := range segments {
			newest[id] = segment
			if m := metadata[segment.Name]; m != nil {
				s := account.SegmentOf(segment, *m)
				s.Unserved = s.Rows > 0 && s.Replicas == 0 && !external.Serves(s.Name)
				c.segments = append(c.segments, s)
				c.isOpen = m.Status == pinot.InProgress
			}
		}
		if c.segments = a.recent(c.segments); len(c.segments) > 0 {
			c.isWhole = !hasMore[id] && c.segments[0].Name == segments[0].Name && !a.isOld(c.segments[0].Created)
			history[id] = c
		}
	}
	a.historyBalance = balanceOf(external.Served(), newest)
	a.finished = slices.DeleteFunc(copies.Finished(ideal, external, metadata), func(s copies.Segment) bool {
		audited := history[s.Partition].segments
		return len(audited) == 0 || s.Sequence < audited[0].Sequence
	})
	return history, nil
}

// readSettledHistory looks again at a segment that no server has, which may have been committed between the two views.
func (a *auditor) readSettledHistory(ctx context.Context) (map[int]chain, error) {
	history, err := a.readHistory(ctx, wholeHistory)
	if slices.ContainsFunc(slices.Collect(maps.Values(history)), chain.hasUnserved) {
		sleep.For(ctx, betweenSightings)
		history, err = a.readHistory(ctx, wholeHistory)
	}
	a.countCommitting(ctx, history)
	return history, err
}

func (c chain) hasUnserved() bool {
	return slices.ContainsFunc(c.segments, func(s account.Segment) bool { return s.Unserved })
}

// countCommitting asks for the rows of a pauseless table's segments, whose metadata has none until they are built.
func (a *auditor) countCommitting(ctx context.Context, history map[int]chain) {
	committing := map[string]*account.Segment{}
	for _, c := range history {
		for i, s := range c.segments {
			if s.Uncounted {
				committing[s.Name] = &c.segments[i]
			}
		}
	}
	for wait := betweenSightings; len(committing) > 0; wait *= 2 {
		copies, err := a.Pinot.Copies(ctx, a.Table, pinot.CopyQuery{Segments: slices.Sorted(maps.Keys(committing))})
		a.goOnUnlessCommitting("the rows of the committing segments", err)
		for name, found := range copies {
			// The replica that answers may still be reading up to the segment's end.
			if s := committing[name]; s != nil && (found.Rows >= s.Size() || a.config.DropsByCommit()) {
				s.Rows = found.Rows
				s.Uncounted = false
				delete(committing, name)
			}
		}
		if len(committing) == 0 || wait > 2*betweenSightings || !sleep.For(ctx, wait) {
			return
		}
	}
}

// place gives a partition its segments, and what was seen of the newest.
func (a *auditor) place(id int, c chain, open openSegment) {
	p := a.partition(id)
	p.StreamEnd = open.upstream
	p.Segments = c.segments
	p.IsWhole = c.isWhole
	if c.isOpen {
		open.addTo(p, *c.newest())
	}
}

// recent keeps the segment that was open at the start of the audited time, and those after it.
func (a *auditor) recent(segments []account.Segment) []account.Segment {
	for i, segment := range slices.Backward(segments) {
		if a.isOld(segment.Created) {
			return segments[i:]
		}
	}
	return segments
}

func (a *auditor) isOld(created time.Time) bool {
	return a.Since > 0 && !created.IsZero() && time.Since(created) > a.Since
}

// readMetadata has nil for a segment that has been deleted meanwhile.
func (a *auditor) readMetadata(ctx context.Context, ideal map[int][]pinot.Segment, scope scope) (map[string]*pinot.SegmentMetadata, error) {
	a.progress.show("Reading the segments' metadata")
	metadata := map[string]*pinot.SegmentMetadata{}
	for _, segments := range ideal {
		for _, segment := range segments {
			metadata[segment.Name] = nil
		}
	}
	err := a.Pinot.EachSegmentMetadata(ctx, a.Table, func(segment string, m pinot.SegmentMetadata) {
		a.metadataRead++
		if _, wanted := metadata[segment]; wanted {
			metadata[segment] = &m
		}
	})
	if !errors.Is(err, pinot.ErrNoRoute) {
		return metadata, err
	}
	a.isBeforeV1 = true
	for _, segments := range ideal {
		newest := segments[max(0, len(segments)-scope.oneByOne):]
		for _, segment := range slices.Backward(newest) {
			a.progress.show("Reading the segments' metadata: %d so far", a.metadataRead)
			a.metadataRead++
			m, err := a.Pinot.SegmentMetadata(ctx, a.Table, segment.Name)
			if errors.Is(err, pinot.ErrNotFound) {
				continue
			}
			if err != nil {
				return nil, err
			}
			metadata[segment.Name] = &m
			if a.isOld(m.Created) {
				break
			}
		}
	}
	return metadata, nil
}
