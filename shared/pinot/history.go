package pinot

import (
	"context"
	"errors"
	"net/http"
	"net/url"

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

// ServedSegments returns the segments that some live server has ONLINE or CONSUMING.
func (c *Client) ServedSegments(ctx context.Context, table string) (map[string]bool, error) {
	served := map[string]bool{}
	err := c.eachPlacement(ctx, TypedTable{table, RealtimeTable}, "external_view", "/externalview", func(segment Segment) {
		if segment.serving() > 0 {
			served[segment.Name] = true
		}
	})
	return served, err
}
