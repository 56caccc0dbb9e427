package pinot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Copy is what one replica holds of a segment. On an upsert table, replaced rows count.
type Copy struct {
	Rows int64 `json:"rows"`
	// Oldest and Newest are the least and the greatest value of the time column. They are zero if that has no Unit.
	Oldest time.Time `json:"oldest,omitzero"`
	Newest time.Time `json:"newest,omitzero"`
}

// Equal reports whether two copies look the same.
func (c Copy) Equal(other Copy) bool {
	return c.Rows == other.Rows && c.Oldest.Equal(other.Oldest) && c.Newest.Equal(other.Newest)
}

// A CopyQuery says which rows of which segments are counted.
type CopyQuery struct {
	Segments []string
	Column   TimeColumn
	// FirstRows, if not 0, keeps to that many rows at the start of each segment.
	FirstRows int
	// Until, if not zero, leaves out the rows whose time is later.
	Until time.Time
}

// Copies counts the rows of some segments, and touches no other. The broker asks one replica of each segment, does not
// say which, and takes them in turn. So only several calls show what they all hold.
//
// With an error it may still return some: a segment that cannot be served does not spoil the count of another.
func (c *Client) Copies(ctx context.Context, table string, q CopyQuery) (map[string]Copy, error) {
	copies, _, err := c.CopiesAmong(ctx, table, q)
	return copies, err
}

// CopiesAmong is Copies, and also says how many of the table's segments the broker can reach.
func (c *Client) CopiesAmong(ctx context.Context, table string, q CopyQuery) (_ map[string]Copy, reachable int, _ error) {
	reply, err := c.query(ctx, table, q.sql(table), "timeoutMs=10000;skipUpsert=true;useFixedReplica=false")
	if err != nil {
		return nil, 0, err
	}
	copies, err := reply.copies(q, c.queryService().clip)
	return copies, reply.Segments, err
}

func (q queryReply) copies(asked CopyQuery, clip func(string) string) (_ map[string]Copy, err error) {
	copies := map[string]Copy{}
	for _, row := range q.ResultTable.Rows {
		var segment string
		if len(row) < 2 || json.Unmarshal(row[0], &segment) != nil {
			return nil, errors.New("the query gave a row with no segment and count")
		}
		if copies[segment], err = parseCopy(row[1:], asked.Column.Unit, clip); err != nil {
			return nil, err
		}
	}
	if len(copies) == len(asked.Segments) {
		return copies, nil
	}
	if q.Queried == 0 {
		err = errNothingToAsk
	}
	missing, onlyFault := q.missingAmong(asked.Segments)
	if err = cmp.Or(q.failure(clip), err); err != nil && !onlyFault {
		return copies, err
	}
	for _, segment := range asked.Segments { // one with no rows makes no group
		isMissing := slices.ContainsFunc(missing, func(r Replica) bool { return r.Segment == segment })
		if _, counted := copies[segment]; !counted && !isMissing {
			copies[segment] = Copy{}
		}
	}
	if len(missing) > 0 {
		return copies, &MissingError{Replicas: missing, cause: err}
	}
	return copies, nil
}

func parseCopy(cells []json.RawMessage, unit time.Duration, clip func(string) string) (Copy, error) {
	rows, err := parseCount(cells[0], clip)
	if len(cells) < 3 {
		return Copy{Rows: rows}, err
	}
	return Copy{Rows: rows, Oldest: parseTime(cells[1], unit), Newest: parseTime(cells[2], unit)}, err
}

func (q CopyQuery) sql(table string) string {
	names := make([]string, len(q.Segments))
	for i, segment := range q.Segments {
		names[i] = literal(segment)
	}
	selection := "$segmentName, COUNT(*)"
	filter := "$segmentName IN (" + strings.Join(names, ", ") + ")"
	if q.FirstRows > 0 {
		filter += fmt.Sprintf(" AND $docId < %d", q.FirstRows)
	}
	if unit := q.Column.Unit; unit > 0 {
		column := quote(q.Column.Name)
		selection += fmt.Sprintf(", MIN(%[1]s), MAX(%[1]s)", column)
		if !q.Until.IsZero() {
			endOfMillisecond := q.Until.Truncate(time.Millisecond).Add(time.Millisecond - 1)
			filter += fmt.Sprintf(" AND %s <= %d", column, endOfMillisecond.UnixNano()/int64(unit))
		}
	}
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s GROUP BY $segmentName LIMIT %d", selection, quoteTable(table), filter, len(names))
}
