package pinot

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The reads of this file grow with a table's history.

// EachSegmentMetadata reads the records of all the table's segments in one request.
// Before Pinot 1.0 there is no such route, and the error is ErrNoRoute.
func (c *Client) EachSegmentMetadata(ctx context.Context, table string, visit func(segment string, metadata SegmentMetadata)) error {
	r := get("all_segment_metadata", "/segments/"+url.PathEscape(TableName(table))+"/zkmetadata?type=REALTIME")
	r.maxBytes = maxViewBytes
	err := c.readStream(ctx, r, func(d *jsontext.Decoder) error {
		return eachKey(d, func(segment string) error {
			var reply segmentMetadataJSON
			if err := json.UnmarshalDecode(d, &reply); err != nil {
				return err
			}
			visit(segment, reply.metadata())
			return nil
		})
	})
	if hasStatus(err, http.StatusMethodNotAllowed) { // there the path is taken for that of a segment to delete
		return errors.Join(err, ErrNoRoute)
	}
	return err
}

// Placements has, by segment, the state of each of its replicas. Nothing may write to those maps, as segments share them.
type Placements map[string]map[string]State

// Serves reports whether some live server has a segment ONLINE or CONSUMING.
func (p Placements) Serves(segment string) bool { return Segment{Replicas: p[segment]}.serving() > 0 }

// Served counts those segments.
func (p Placements) Served() (n int) {
	for segment := range p {
		if p.Serves(segment) {
			n++
		}
	}
	return n
}

// Placements reads the whole external view.
func (c *Client) Placements(ctx context.Context, table string) (Placements, error) {
	placements := Placements{}
	shared := map[string]map[string]State{}
	err := c.readStream(ctx, viewRequest("external_view", table, "/externalview"), func(d *jsontext.Decoder) error {
		return eachSegment(d, func(name string, replicas []byte) error {
			if shared[string(replicas)] == nil {
				segment, err := rawSegment{name: name, replicas: replicas}.decode()
				if err != nil {
					return err
				}
				shared[string(replicas)] = segment.Replicas
			}
			placements[name] = shared[string(replicas)]
			return nil
		})
	})
	return placements, err
}

// FailedSegments lists the stream segments that some server has in ERROR, in a reply that does not grow with the history.
// Before Pinot 1.4 there is no such route, and the error is ErrNoRoute.
func (c *Client) FailedSegments(ctx context.Context, table string) ([]string, error) {
	var byPartition map[string][]string
	err := c.readJSON(ctx, get("failed_segments", tablePath(table, "/badLLCSegmentsPerPartition")), &byPartition)
	return slices.Concat(slices.Collect(maps.Values(byPartition))...), err
}
