package pinot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// An OfflineHalf is the offline table that has a real-time table's name. The broker answers
// a query for that name from the offline table up to a time boundary, and from the real-time table after it.
type OfflineHalf struct {
	Exists bool
	// GetsEveryRow means that Pinot's own task fills it, and that no task merges its rows or rounds their times.
	GetsEveryRow bool
}

// OfflineHalf reads both configs of a table.
func (c *Client) OfflineHalf(ctx context.Context, table string) (OfflineHalf, error) {
	var reply struct {
		Realtime struct {
			Task struct {
				Types struct {
					Move *moveTaskJSON `json:"RealtimeToOfflineSegmentsTask"`
				} `json:"taskTypeConfigsMap"`
			} `json:"task"`
		} `json:"REALTIME"`
		Offline *tableConfigJSON `json:"OFFLINE"`
	}
	if err := c.readJSON(ctx, get("table_config", tablePath(table, "")), &reply); err != nil || reply.Offline == nil {
		return OfflineHalf{}, err
	}
	move := reply.Realtime.Task.Types.Move
	return OfflineHalf{Exists: true, GetsEveryRow: move != nil && move.keepsRows() && !reply.Offline.Task.rewriteSegments()}, nil
}

type moveTaskJSON struct {
	MergeType     string `json:"mergeType"`
	CollectorType string `json:"collectorType"` // the older name
	Rounding      string `json:"roundBucketTimePeriod"`
}

func (j moveTaskJSON) keepsRows() bool {
	return strings.EqualFold(cmp.Or(j.MergeType, j.CollectorType, "concat"), "concat") && j.Rounding == ""
}

// HiddenRows are rows of a real-time table that a query for its hybrid table's name lacks.
type HiddenRows struct {
	Rows int64
	// From and To enclose their events, in whole hours.
	From, To time.Time
}

// HiddenRows compares the real-time table with the hybrid one, hour by hour, from a time on. It scans the rows of the
// time that both halves cover. Only a broker's own port gives the time boundary, but that is never after the newest offline event.
func (c *Client) HiddenRows(ctx context.Context, table string, column TimeColumn, since time.Time) (HiddenRows, error) {
	if column.Unit == 0 {
		return HiddenRows{}, errors.New("the time column is not a number")
	}
	h := hourly{client: c, table: table, column: column, width: max(1, int64(time.Hour/column.Unit))}
	last, err := h.newestOffline(ctx)
	if err != nil || last.IsZero() {
		return HiddenRows{}, err
	}
	realtime, err := h.count(ctx, realtimeSuffix, since, last)
	if err != nil || len(realtime) == 0 {
		return HiddenRows{}, err
	}
	hours := slices.Sorted(maps.Keys(realtime))
	// Retention takes a segment's rows from the middle of an hour, and the count of the hybrid table is then the greater one.
	hybrid, err := h.count(ctx, "", h.startOf(hours[0]), last)
	if err != nil {
		return HiddenRows{}, err
	}
	var hidden HiddenRows
	for _, hour := range hours {
		if lacking := realtime[hour] - hybrid[hour]; lacking > 0 {
			hidden.Rows += lacking
			hidden.From = cmp.Or(hidden.From, h.startOf(hour))
			hidden.To = h.startOf(hour + 1)
		}
	}
	return hidden, nil
}

// An hourly counts rows by the hour of their events, or by the time column's unit if that is longer.
type hourly struct {
	client *Client
	table  string
	column TimeColumn
	width  int64 // in the column's units
}

func (h hourly) startOf(hour int64) time.Time {
	return time.Unix(0, hour*h.width*int64(h.column.Unit)).UTC()
}

func (h hourly) ask(ctx context.Context, sql string) (queryReply, error) {
	reply, err := h.client.query(ctx, h.table, sql, copyOptions)
	return reply, cmp.Or(err, reply.failure(h.client.queryService().clip))
}

// newestOffline is zero for an offline table with no rows.
func (h hourly) newestOffline(ctx context.Context) (time.Time, error) {
	reply, err := h.ask(ctx, fmt.Sprintf("SELECT MAX(%s) FROM %s", quote(h.column.Name), quoteTyped(h.table, "_OFFLINE")))
	rows := reply.ResultTable.Rows
	if err != nil || len(rows) == 0 || len(rows[0]) == 0 {
		return time.Time{}, err
	}
	return parseTime(rows[0][0], h.column.Unit), nil
}

func (h hourly) count(ctx context.Context, suffix string, first, last time.Time) (map[int64]int64, error) {
	const mostHours = 100_000
	name := quote(h.column.Name)
	hour := fmt.Sprintf("FLOOR(DIV(%s, %d))", name, h.width)
	units := func(t time.Time) int64 { return max(0, t.UnixMilli()) * int64(time.Millisecond) / int64(h.column.Unit) }
	reply, err := h.ask(ctx, fmt.Sprintf("SELECT %[1]s, COUNT(*) FROM %[2]s WHERE %[3]s >= %[4]d AND %[3]s <= %[5]d GROUP BY %[1]s LIMIT %[6]d",
		hour, quoteTyped(h.table, suffix), name, units(first), units(last), mostHours))
	if err != nil {
		return nil, err
	}
	counts := map[int64]int64{}
	for _, row := range reply.ResultTable.Rows {
		var hour float64
		if len(row) != 2 || json.Unmarshal(row[0], &hour) != nil {
			return nil, errors.New("the query gave a row with no hour and count")
		}
		if counts[int64(hour)], err = parseCount(row[1], h.client.queryService().clip); err != nil {
			return nil, err
		}
	}
	return counts, nil
}
