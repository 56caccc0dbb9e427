package pinot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const routeQuery = "query"

// Contents is what a broker says a table holds.
type Contents struct {
	Rows   int64
	Latest time.Time // zero for an empty table, or a time column with no Unit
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
}

// Contents counts the real-time table's rows and finds its newest event. Pinot answers both from segment metadata.
// On an upsert table the count includes replaced rows, since leaving them out would make Pinot scan.
func (c *Client) Contents(ctx context.Context, table string, column TimeColumn) (Contents, error) {
	selection := "COUNT(*)"
	if column.Unit > 0 {
		selection += ", MAX(" + quote(column.Name) + ")"
	}
	name := quote(TableName(table) + realtimeSuffix)
	if database, rest, ok := strings.Cut(TableName(table), "."); ok {
		name = quote(database) + "." + quote(rest+realtimeSuffix)
	}
	body, err := json.Marshal(struct {
		SQL     string `json:"sql"`
		Options string `json:"queryOptions"`
	}{"SELECT " + selection + " FROM " + name, "timeoutMs=5000;skipUpsert=true"})
	if err != nil {
		return Contents{}, err
	}
	service, r := c.controller, get(routeQuery, "/sql")
	r.method, r.body, r.database = http.MethodPost, string(body), databaseOf(table)
	if c.broker != nil {
		service, r.path = c.broker, "/query/sql"
	}
	var reply queryReply
	if err := c.read(ctx, service, r, func(d *json.Decoder) error { return d.Decode(&reply) }); err != nil {
		return Contents{}, err
	}
	return reply.contents(column.Unit, service.clip)
}

func quote(identifier string) string {
	return `"` + strings.ReplaceAll(identifier, `"`, `""`) + `"`
}

// A failed query is HTTP 200, and may come with rows.
func (q queryReply) contents(unit time.Duration, clip func(string) string) (Contents, error) {
	rows := q.ResultTable.Rows
	switch {
	case len(q.Exceptions) > 0:
		return Contents{}, fmt.Errorf("the query failed with code %d: %s", q.Exceptions[0].Code, clip(q.Exceptions[0].Message))
	case q.Partial || q.Responded != q.Queried:
		return Contents{}, fmt.Errorf("the query's result is partial: %d of %d servers answered", q.Responded, q.Queried)
	case len(rows) == 0 || len(rows[0]) == 0:
		return Contents{}, errors.New("the query gave no result: the broker has no segment to ask")
	}
	count, err := strconv.ParseInt(strings.Trim(string(rows[0][0]), `"`), 10, 64)
	if err != nil {
		return Contents{}, fmt.Errorf("the query gave %s as a count", clip(string(rows[0][0])))
	}
	contents := Contents{Rows: count}
	if len(rows[0]) > 1 {
		// The maximum of no rows is "-Infinity", null or the smallest int64, by release.
		latest, err := strconv.ParseFloat(strings.Trim(string(rows[0][1]), `"`), 64)
		if ms := latest * (float64(unit) / float64(time.Millisecond)); err == nil && ms > 0 && ms < 1<<62 {
			contents.Latest = time.UnixMilli(int64(ms + 0.5))
		}
	}
	return contents, nil
}
