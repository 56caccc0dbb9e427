package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

// ReloadAll has every server load the table's segments again, with the present config. It does not wait.
func (t *Table) ReloadAll(ctx context.Context) error {
	return t.call(ctx, http.MethodPost, "/segments/"+t.Name+"_REALTIME/reload", "")
}

// Indexed counts the replicas of finished segments that have an index on a column, and all of them.
func (t *Table) Indexed(ctx context.Context, column, index string) (with, all int, err error) {
	reply, err := askController[struct {
		TotalOnlineSegments  int
		ColumnToIndexesCount map[string]map[string]int
	}](ctx, t.cluster, http.MethodGet, "/tables/"+t.Name+"/indexes?type=REALTIME")
	return reply.ColumnToIndexesCount[column][index], reply.TotalOnlineSegments, err
}

// RowsBySegment counts the rows of one replica of each segment, also those that an upsert has replaced.
func (t *Table) RowsBySegment(ctx context.Context) (map[string]int, error) {
	sql := "SELECT $segmentName, COUNT(*) FROM " + t.Name + "_REALTIME GROUP BY $segmentName LIMIT 10000 OPTION(skipUpsert=true)"
	reply, err := t.cluster.Ask(ctx, sql)
	if err != nil {
		return nil, err
	}
	var result struct {
		Exceptions  []json.RawMessage
		ResultTable struct{ Rows [][2]json.RawMessage }
	}
	if err := json.Unmarshal(reply, &result); err != nil || len(result.Exceptions) > 0 {
		return nil, fmt.Errorf("%s: %.400s", sql, reply)
	}
	counts := map[string]int{}
	for _, row := range result.ResultTable.Rows {
		var segment string
		var rows int
		if json.Unmarshal(row[0], &segment) != nil || json.Unmarshal(row[1], &rows) != nil {
			return nil, fmt.Errorf("%s gave the row %s", sql, row)
		}
		counts[segment] = rows
	}
	return counts, nil
}
