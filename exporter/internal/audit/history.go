package audit

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// readHistory gives each partition its segments. The external view is read just before the
// ideal state, so that a segment which retention deletes meanwhile is not taken for one that no server has.
func (a *auditor) readHistory(ctx context.Context, open map[int]openSegment) error {
	a.progress.show("Listing the segments")
	served, err := a.Pinot.ServedSegments(ctx, a.Table)
	if err != nil {
		return err
	}
	ideal, err := a.Pinot.Segments(ctx, a.Table, func(int, int) bool { return true })
	if err != nil {
		return err
	}
	metadata, err := a.readMetadata(ctx, ideal)
	if err != nil {
		return err
	}
	for id, segments := range ideal {
		p := a.partition(id)
		p.StreamEnd = open[id].upstream
		var newest pinot.SegmentMetadata
		for _, segment := range segments {
			if m, exists := metadata[segment.Name]; exists {
				p.Segments = append(p.Segments, newSegment(segment, m, served[segment.Name]))
				newest = m
			}
		}
		p.Segments = a.recent(p.Segments)
		if newest.Status == pinot.InProgress {
			open[id].addTo(p, p.Segments[len(p.Segments)-1])
		}
	}
	return nil
}

func newSegment(ideal pinot.Segment, m pinot.SegmentMetadata, served bool) account.Segment {
	start, hasStart := m.Start.Number()
	end, hasEnd := m.End.Number()
	if m.Status == pinot.InProgress {
		end = start
		hasEnd = true
	}
	return account.Segment{
		Name:      ideal.Name,
		Sequence:  ideal.Sequence,
		Created:   m.Created,
		Range:     account.Range{From: start, To: end},
		Rows:      m.Rows,
		Uncounted: m.Status == pinot.Committing,
		Unplaced:  !hasStart || !hasEnd,
		Unserved:  m.Rows > 0 && ideal.Count(pinot.Consuming) == 0 && !served,
		Rewritten: m.Status == pinot.Uploaded,
		Replicas:  ideal.Count(pinot.Consuming),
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

// readMetadata leaves out a segment that has been deleted meanwhile.
func (a *auditor) readMetadata(ctx context.Context, ideal map[int][]pinot.Segment) (map[string]pinot.SegmentMetadata, error) {
	a.progress.show("Reading the segments' metadata")
	metadata := map[string]pinot.SegmentMetadata{}
	err := a.Pinot.EachSegmentMetadata(ctx, a.Table, func(segment string, m pinot.SegmentMetadata) { metadata[segment] = m })
	if !errors.Is(err, pinot.ErrNotFound) {
		return metadata, err
	}
	a.isBeforeV1 = true
	for _, segments := range ideal {
		for _, segment := range slices.Backward(segments) {
			a.progress.show("Reading the segments' metadata: %d so far", len(metadata))
			m, err := a.Pinot.SegmentMetadata(ctx, a.Table, segment.Name)
			if errors.Is(err, pinot.ErrNotFound) {
				continue
			}
			if err != nil {
				return nil, err
			}
			metadata[segment.Name] = m
			if a.isOld(m.Created) {
				break
			}
		}
	}
	return metadata, nil
}
