package pinot

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
)

var jumpMessage = regexp.MustCompile(`^Message loss detected .* startOffset: (\d+) batchFirstOffset: (\d+)`)

// ReportedJumps returns the offsets that each server says it has passed over in a consuming segment.
// None proves nothing: a server keeps only a segment's latest error, and old releases report no jump.
// A server fails to answer this for a finished segment, and to answer /debug/tables for a table that has one.
func (c *Client) ReportedJumps(ctx context.Context, table, segment string) ([]offsets.Range, error) {
	reported, err := c.segmentErrors(ctx, table, segment)
	if errors.Is(err, ErrNoRoute) { // 0.11 has no such route, and reports no jumps
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var jumps []offsets.Range
	for _, server := range slices.Sorted(maps.Keys(reported)) {
		if match := jumpMessage.FindStringSubmatch(reported[server].Message); match != nil {
			from, _ := strconv.ParseInt(match[1], 10, 64) // the pattern lets only digits through
			to, _ := strconv.ParseInt(match[2], 10, 64)
			jumps = append(jumps, offsets.Range{From: from, To: to})
		}
	}
	return jumps, nil
}

// ReportedJump returns the size of the longest of ReportedJumps, or 0.
func (c *Client) ReportedJump(ctx context.Context, table, segment string) (longest int64, err error) {
	jumps, err := c.ReportedJumps(ctx, table, segment)
	for _, jump := range jumps {
		longest = max(longest, jump.Size())
	}
	return longest, err
}
