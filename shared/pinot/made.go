package pinot

import (
	"context"
	"strings"
)

// SegmentsMade counts the segments that each real-time table has ever had. It needs the /zk routes, and costs two requests for all tables.
func (c *Client) SegmentsMade(ctx context.Context) (map[string]int, error) {
	path, err := c.znode(ctx, "PROPERTYSTORE", "SEGMENTS")
	if err != nil {
		return nil, err
	}
	var stats map[string]struct {
		// Changes counts each child that was made, and each that was deleted.
		Changes  int `json:"cversion"`
		Children int `json:"numChildren"`
	}
	if err := c.readJSON(ctx, get("zk", "/zk/lsl?path="+path), &stats); err != nil {
		return nil, err
	}
	made := map[string]int{}
	for name, stat := range stats {
		if table, isRealtime := strings.CutSuffix(name, realtimeSuffix); isRealtime {
			made[table] = (stat.Changes + stat.Children) / 2
		}
	}
	return made, nil
}
