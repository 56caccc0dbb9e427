package pinot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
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

// HiddenRows compares the real-time table with the hybrid one, from a time on. It scans the rows of the time that
// both halves cover. Only a broker's own port gives the time boundary, but that is never after the newest offline event.
func (c *Client) HiddenRows(ctx context.Context, table string, column TimeColumn, since time.Time) (HiddenRows, error) {
	h, err := c.halvesOf(table, column)
	if err != nil {
		return HiddenRows{}, err
	}
	last, err := h.newestOffline(ctx)
	if err != nil || last.IsZero() {
		return HiddenRows{}, err
	}
	lacking, err := h.lackingByHour(ctx, h.valueOf(since), h.valueOf(last))
	var hidden HiddenRows
	for _, hour := range slices.Sorted(maps.Keys(lacking)) {
		if lacking[hour] > 0 {
			hidden.Rows += lacking[hour]
			hidden.From = cmp.Or(hidden.From, h.startOf(hour))
			hidden.To = h.startOf(hour + 1)
		}
	}
	return hidden, err
}

// An Overlap changes when a hybrid table's hidden rows may have: with a late row, or with a change of the offline half.
type Overlap struct {
	newestOffline int64
	offlineRows   int64
	// realtimeRows are those that are no newer than the offline half.
	realtimeRows int64
}

// Overlap is cheap, as Pinot counts the segments that lie wholly on one side of a time by their metadata.
func (c *Client) Overlap(ctx context.Context, table string, column TimeColumn) (Overlap, error) {
	h, err := c.halvesOf(table, column)
	if err != nil {
		return Overlap{}, err
	}
	last, err := h.newestOffline(ctx)
	if err != nil || last.IsZero() {
		return Overlap{}, err
	}
	overlap := Overlap{newestOffline: h.valueOf(last)}
	overlap.offlineRows, err = h.countUpTo(ctx, offlineSuffix, overlap.newestOffline)
	if err != nil {
		return Overlap{}, err
	}
	overlap.realtimeRows, err = h.countUpTo(ctx, realtimeSuffix, overlap.newestOffline)
	return overlap, err
}

const offlineSuffix = "_OFFLINE"

// halves counts the rows of a hybrid table by the time of their events.
type halves struct {
	client *Client
	table  string
	column string // quoted
	unit   time.Duration
	// hour is in the column's units, and is 1 if those are longer.
	hour int64
}

func (c *Client) halvesOf(table string, column TimeColumn) (halves, error) {
	if column.Unit == 0 {
		return halves{}, errors.New("the time column is not a number")
	}
	return halves{client: c, table: table, column: quote(column.Name), unit: column.Unit, hour: max(1, int64(time.Hour/column.Unit))}, nil
}

func (h halves) valueOf(t time.Time) int64 {
	return max(0, t.UnixMilli()) * int64(time.Millisecond) / int64(h.unit)
}

func (h halves) startOf(hour int64) time.Time { return time.Unix(0, hour*h.hour*int64(h.unit)).UTC() }

func (h halves) between(first, last int64) string {
	return fmt.Sprintf("%[1]s >= %[2]d AND %[1]s <= %[3]d", h.column, first, last)
}

func (h halves) bucket(width int64) string { return fmt.Sprintf("FLOOR(DIV(%s, %d))", h.column, width) }

// lackingByHour says how many more rows the real-time table has than the hybrid one.
func (h halves) lackingByHour(ctx context.Context, first, last int64) (map[int64]int64, error) {
	lacking, err := h.count(ctx, realtimeSuffix, h.hour, h.between(first, last))
	if err != nil || len(lacking) == 0 {
		return nil, err
	}
	first = max(first, slices.Min(slices.Collect(maps.Keys(lacking)))*h.hour)
	hybrid, err := h.count(ctx, "", h.hour, h.between(first, last))
	if err != nil {
		return nil, err
	}
	thinned := map[int64]bool{}
	for hour := range lacking {
		lacking[hour] -= hybrid[hour]
		if lacking[hour] < 0 {
			thinned[hour] = true
			lacking[hour] = 0
		}
	}
	if len(thinned) == 0 {
		return lacking, nil
	}
	// Retention has taken real-time rows of these hours, so their counts cannot show late ones. Those are then the oldest that are left.
	moments, err := h.oldestMoments(ctx, h.between(first, last), thinned)
	if err != nil || len(moments) == 0 {
		return lacking, err
	}
	filter := h.column + " IN (" + strings.Join(moments, ", ") + ")"
	realtime, err := h.count(ctx, realtimeSuffix, 1, filter)
	if err == nil {
		hybrid, err = h.count(ctx, "", 1, filter)
	}
	if err != nil {
		return lacking, err
	}
	for moment, rows := range realtime {
		lacking[moment/h.hour] += max(0, rows-hybrid[moment])
	}
	return lacking, nil
}

func (h halves) oldestMoments(ctx context.Context, filter string, hours map[int64]bool) (moments []string, _ error) {
	const mostMoments = 1000
	rows, err := h.ask(ctx, 1, fmt.Sprintf("SELECT DISTINCT %[1]s FROM %[2]s WHERE %[3]s ORDER BY %[1]s LIMIT %[4]d", h.bucket(1), quoteTable(h.table), filter, mostMoments))
	for _, row := range rows {
		if hours[row[0]/h.hour] {
			moments = append(moments, strconv.FormatInt(row[0], 10))
		}
	}
	return moments, err
}

func (h halves) count(ctx context.Context, suffix string, width int64, filter string) (map[int64]int64, error) {
	const mostGroups = 100_000
	rows, err := h.ask(ctx, 2, fmt.Sprintf("SELECT %[1]s, COUNT(*) FROM %[2]s WHERE %[3]s GROUP BY %[1]s LIMIT %[4]d", h.bucket(width), quoteTyped(h.table, suffix), filter, mostGroups))
	counts := map[int64]int64{}
	for _, row := range rows {
		counts[row[0]] = row[1]
	}
	return counts, err
}

func (h halves) countUpTo(ctx context.Context, suffix string, last int64) (int64, error) {
	rows, err := h.ask(ctx, 1, fmt.Sprintf("SELECT COUNT(*) FROM %s WHERE %s <= %d", quoteTyped(h.table, suffix), h.column, last))
	if len(rows) == 0 {
		return 0, err
	}
	return rows[0][0], nil
}

// ask is for a query whose cells are whole numbers, which Pinot may write as doubles.
func (h halves) ask(ctx context.Context, columns int, sql string) ([][]int64, error) {
	reply, err := h.client.query(ctx, h.table, sql, copyOptions)
	if err = cmp.Or(err, reply.failure(h.client.queryService().clip)); err != nil {
		return nil, err
	}
	rows := make([][]int64, len(reply.ResultTable.Rows))
	for i, cells := range reply.ResultTable.Rows {
		for _, cell := range cells {
			if number, err := strconv.ParseFloat(string(cell), 64); err == nil {
				rows[i] = append(rows[i], int64(number))
			}
		}
		if len(rows[i]) != columns {
			return nil, errors.New("the query gave a row that is not numbers")
		}
	}
	return rows, nil
}

// newestOffline is zero for an offline table with no rows.
func (h halves) newestOffline(ctx context.Context) (time.Time, error) {
	reply, err := h.client.query(ctx, h.table, fmt.Sprintf("SELECT MAX(%s) FROM %s", h.column, quoteTyped(h.table, offlineSuffix)), copyOptions)
	rows := reply.ResultTable.Rows
	if err = cmp.Or(err, reply.failure(h.client.queryService().clip)); err != nil || len(rows) == 0 || len(rows[0]) == 0 {
		return time.Time{}, err
	}
	return parseTime(rows[0][0], h.unit), nil
}
