package pinot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/sleep"
)

const (
	routeQuery   = "query"
	countOptions = "timeoutMs=5000;skipUpsert=true"
)

// Contents is what a broker says a table holds.
type Contents struct {
	Rows   int64
	Latest time.Time // zero for an empty table, or if the time column cannot be read
}

type queryReply struct {
	ResultTable struct {
		Rows [][]json.RawMessage `json:"rows"`
	} `json:"resultTable"`
	Exceptions []struct {
		Code    int    `json:"errorCode"`
		Message string `json:"message"`
	} `json:"exceptions"`
	Partial   bool `json:"partialResult"`
	Queried   int  `json:"numServersQueried"`
	Responded int  `json:"numServersResponded"`
	Segments  int  `json:"numSegmentsQueried"`
	Filtered  bool `json:"rlsFiltersApplied"`
}

// Contents counts the real-time table's rows and finds its newest event. Pinot answers both from segment metadata.
// On an upsert table the count includes replaced rows, since leaving them out would make Pinot scan.
func (c *Client) Contents(ctx context.Context, table string, column TimeColumn) (Contents, error) {
	selection := "COUNT(*)"
	if column.Unit > 0 {
		selection += ", MAX(" + quote(column.Name) + ")"
	}
	reply, err := c.query(ctx, table, "SELECT "+selection+" FROM "+quoteTable(table), countOptions)
	if err != nil {
		return Contents{}, err
	}
	contents, err := reply.contents(column.Unit, c.queryService().clip)
	if err == nil && contents.Rows > 0 && column.Format != "" {
		contents.Latest, _ = c.latestOfText(ctx, table, column) // the count holds without it, and the time is then unknown
	}
	return contents, err
}

// latestOfText has Pinot convert the greatest value, so that every pattern and zone is read as Pinot reads it.
// A schema's patterns must sort as their times do, and Pinot passes over the segments whose greatest value is lower.
func (c *Client) latestOfText(ctx context.Context, table string, column TimeColumn) (time.Time, error) {
	sql := fmt.Sprintf("SELECT DATETIMECONVERT(%[1]s, %[2]s, '1:MILLISECONDS:EPOCH', '1:MILLISECONDS') FROM %[3]s ORDER BY %[1]s DESC LIMIT 1",
		quote(column.Name), literal(column.Format), quoteTable(table))
	reply, err := c.query(ctx, table, sql, countOptions)
	rows := reply.ResultTable.Rows
	if err = cmp.Or(err, reply.failure(c.queryService().clip)); err != nil || len(rows) == 0 || len(rows[0]) == 0 {
		return time.Time{}, err
	}
	return parseTime(rows[0][0], time.Millisecond), nil
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (c *Client) queryService() *service { return cmp.Or(c.broker, c.controller) }

var errRowFilter = errors.New("the broker applies a row filter to our login, so it hides rows; give the login the whole table")

// quotaWaits are the pauses before a query is sent again that the table's quota has turned away.
var quotaWaits = []time.Duration{time.Second, time.Second, 2 * time.Second, 4 * time.Second}

func (c *Client) query(ctx context.Context, table, sql, options string) (queryReply, error) {
	reply, err := c.queryOnce(ctx, table, sql, options)
	for _, wait := range quotaWaits {
		if !reply.isOverQuota() || !sleep.For(ctx, wait) {
			break
		}
		reply, err = c.queryOnce(ctx, table, sql, options)
	}
	if err == nil && reply.Filtered {
		return queryReply{}, errRowFilter
	}
	return reply, err
}

func (q queryReply) isOverQuota() bool {
	return len(q.Exceptions) > 0 && q.Exceptions[0].Code == http.StatusTooManyRequests
}

func (c *Client) queryOnce(ctx context.Context, table, sql, options string) (queryReply, error) {
	body, err := json.Marshal(struct {
		SQL     string `json:"sql"`
		Options string `json:"queryOptions"`
	}{sql, options})
	if err != nil {
		return queryReply{}, err
	}
	r := get(routeQuery, "/sql")
	r.method = http.MethodPost
	r.body = string(body)
	r.database = databaseOf(table)
	if c.broker != nil {
		r.path = "/query/sql"
	}
	var reply queryReply
	err = c.read(ctx, c.queryService(), r, func(d *json.Decoder) error { return d.Decode(&reply) })
	return reply, err
}

func quoteTable(table string) string { return quoteTyped(table, realtimeSuffix) }

func quoteTyped(table, suffix string) string {
	if database, rest, ok := strings.Cut(TableName(table), "."); ok {
		return quote(database) + "." + quote(rest+suffix)
	}
	return quote(TableName(table) + suffix)
}

func quote(identifier string) string {
	return `"` + strings.ReplaceAll(identifier, `"`, `""`) + `"`
}

// failure says why the reply may lack some segments. A failed query is HTTP 200, and may come with rows.
func (q queryReply) failure(clip func(string) string) error {
	switch {
	case len(q.Exceptions) > 0:
		return fmt.Errorf("the query failed with code %d: %s", q.Exceptions[0].Code, clip(q.Exceptions[0].Message))
	case q.Partial || q.Responded != q.Queried:
		return fmt.Errorf("the query's result is partial: %d of %d servers answered", q.Responded, q.Queried)
	}
	return nil
}

var errNothingToAsk = errors.New("the query gave no result: the broker has no segment to ask")

func (q queryReply) contents(unit time.Duration, clip func(string) string) (Contents, error) {
	if err := q.failure(clip); err != nil {
		return Contents{}, err
	}
	rows := q.ResultTable.Rows
	if len(rows) == 0 || len(rows[0]) == 0 {
		return Contents{}, errNothingToAsk
	}
	count, err := parseCount(rows[0][0], clip)
	contents := Contents{Rows: count}
	if len(rows[0]) > 1 {
		contents.Latest = parseTime(rows[0][1], unit)
	}
	return contents, err
}

func parseCount(cell json.RawMessage, clip func(string) string) (int64, error) {
	count, err := strconv.ParseInt(strings.Trim(string(cell), `"`), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the query gave %s as a count", clip(string(cell)))
	}
	return count, nil
}

// parseTime gives zero for the minimum or maximum of no rows, which is an infinity, null or the smallest int64, by release.
func parseTime(cell json.RawMessage, unit time.Duration) time.Time {
	value, err := strconv.ParseFloat(strings.Trim(string(cell), `"`), 64)
	ms := value * (float64(unit) / float64(time.Millisecond))
	if err == nil && ms > 0 && ms < 1<<62 {
		return time.UnixMilli(int64(ms + 0.5))
	}
	return time.Time{}
}
