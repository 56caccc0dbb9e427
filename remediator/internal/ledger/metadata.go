package ledger

import (
	"context"
	"maps"
	"math"
	"slices"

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

// How many segments are read one by one. More of them cost one request, whose reply grows with the table's history.
const (
	noneSingly = 0
	fewSingly  = 16
	allSingly  = math.MaxInt
)

// readMetadata adds to found the segments that it lacks. Where Pinot does not give all at once, as before 1.0, it reads each.
func (r tableReader) readMetadata(ctx context.Context, found metadataByName, segments []pinot.Segment, mostSingly int) error {
	unread := map[string]bool{}
	for _, segment := range segments {
		if _, have := found[segment.Name]; !have {
			unread[segment.Name] = true
		}
	}
	if len(unread) > mostSingly {
		err := r.client.EachSegmentMetadata(ctx, r.table, func(name string, metadata pinot.SegmentMetadata) {
			if unread[name] {
				found[name] = metadata
				delete(unread, name)
			}
		})
		if err != nil {
			level.Debug(r.world.Logger).Log("msg", "Reading the segments' metadata one by one", "table", r.table, "err", err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unread)) {
		metadata, err := r.client.SegmentMetadata(ctx, r.table, name)
		if err != nil {
			return err
		}
		found[name] = metadata
	}
	return nil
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

// readCached returns the metadata of the segments, and leaves only those in the cache.
func (r tableReader) readCached(ctx context.Context, cache metadataCache, segments []pinot.Segment) (metadataByName, error) {
	found := metadataByName{}
	for _, segment := range segments {
		if metadata, have := cache[keyOf(segment)]; have {
			found[segment.Name] = metadata
		}
	}
	if err := r.readMetadata(ctx, found, segments, fewSingly); err != nil {
		return nil, err
	}
	clear(cache)
	for _, segment := range segments {
		cache[keyOf(segment)] = found[segment.Name]
	}
	return found, nil
}
