package ledger

import (
	"context"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// metadataByName has the controller's records of some segments.
type metadataByName map[string]pinot.SegmentMetadata

// A tableReader makes the reads of one scan, search or check. It cannot see the ledger.
type tableReader struct {
	world  World
	client *pinot.Client
	table  string
}

// readEach costs a request for each of the segments that m does not have yet.
func (r tableReader) readEach(ctx context.Context, m metadataByName, segments []pinot.Segment) error {
	for _, segment := range segments {
		if _, have := m[segment.Name]; have {
			continue
		}
		metadata, err := r.client.SegmentMetadata(ctx, r.table, segment.Name)
		if err != nil {
			return err
		}
		m[segment.Name] = metadata
	}
	return nil
}

// readAtOnce costs one request, whose reply grows with the table's history. Where Pinot does not give that, as before 1.0, it reads each segment.
func (r tableReader) readAtOnce(ctx context.Context, segments []pinot.Segment) (metadataByName, error) {
	found := metadataByName{}
	if len(segments) == 0 {
		return found, nil
	}
	wanted := map[string]bool{}
	for _, segment := range segments {
		wanted[segment.Name] = true
	}
	err := r.client.EachSegmentMetadata(ctx, r.table, func(name string, metadata pinot.SegmentMetadata) {
		if wanted[name] {
			found[name] = metadata
		}
	})
	if err != nil {
		level.Debug(r.world.Logger).Log("msg", "Reading the segments' metadata one by one", "table", r.table, "err", err)
	}
	return found, r.readEach(ctx, found, segments)
}

// A metadataCache keeps what one search has read for the next, so that a table which has not changed costs no more reads.
type metadataCache map[cacheKey]pinot.SegmentMetadata

// A segment's offsets change only at its commit.
type cacheKey struct {
	name      string
	committed bool
}

func keyOf(s pinot.Segment) cacheKey {
	return cacheKey{name: s.Name, committed: s.Count(pinot.Online) > 0}
}

// mostSingleReads is how many segments a search reads one by one. It reads more of them in one request.
const mostSingleReads = 16

// readCached returns the metadata of the segments, and leaves only those in the cache.
func (r tableReader) readCached(ctx context.Context, cache metadataCache, segments []pinot.Segment) (metadataByName, error) {
	found := metadataByName{}
	unread := 0
	for _, segment := range segments {
		if metadata, have := cache[keyOf(segment)]; have {
			found[segment.Name] = metadata
		} else {
			unread++
		}
	}
	var err error
	if unread > mostSingleReads {
		found, err = r.readAtOnce(ctx, segments)
	} else {
		err = r.readEach(ctx, found, segments)
	}
	if err != nil {
		return nil, err
	}
	clear(cache)
	for _, segment := range segments {
		cache[keyOf(segment)] = found[segment.Name]
	}
	return found, nil
}
