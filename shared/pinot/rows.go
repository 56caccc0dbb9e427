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
	// Host is that of the replica's server, if the query asked for it. A replica with no rows gives none.
	Host string `json:"host,omitempty"`
	Rows int64  `json:"rows"`
	// Oldest and Newest are the least and the greatest value of the time column. They are zero if that has no Unit.
	Oldest time.Time `json:"oldest,omitzero"`
	Newest time.Time `json:"newest,omitzero"`
}

// Equal reports whether two copies look the same, wherever they are.
func (c Copy) Equal(other Copy) bool {
	return c.Rows == other.Rows && c.Oldest.Equal(other.Oldest) && c.Newest.Equal(other.Newest)
}

// Fullest returns the copy with the most rows, or an empty one if there is none.
func Fullest(copies []Copy) Copy {
	if len(copies) == 0 {
		return Copy{}
	}
	return slices.MaxFunc(copies, byRows)
}

// Poorest returns the copy with the fewest rows, or an empty one if there is none.
func Poorest(copies []Copy) Copy {
	if len(copies) == 0 {
		return Copy{}
	}
	return slices.MinFunc(copies, byRows)
}

func byRows(a, b Copy) int { return cmp.Compare(a.Rows, b.Rows) }

// A CopyQuery says which rows of which segments are counted.
type CopyQuery struct {
	Segments []string
	Column   TimeColumn
	// FirstRows, if not 0, keeps to that many rows at the start of each segment.
	FirstRows int
	// Until, if not zero, leaves out the rows whose time is later.
	Until time.Time
	// ByHost asks whose each copy is.
	ByHost bool
}

const (
	validRowOptions = "timeoutMs=10000;useFixedReplica=false"
	copyOptions     = validRowOptions + ";skipUpsert=true"
)

// Copies counts the rows of some segments, and touches no other. The broker asks one replica of each segment,
// so only several calls show what they all hold.
//
// With an error it may still return some: a segment that cannot be served does not spoil the count of another.
func (c *Client) Copies(ctx context.Context, table string, q CopyQuery) (map[string]Copy, error) {
	copies, _, err := c.CopiesAmong(ctx, table, q)
	return copies, err
}

// CopiesAmong is Copies, and also says how many of the table's segments the broker can reach.
func (c *Client) CopiesAmong(ctx context.Context, table string, q CopyQuery) (_ map[string]Copy, reachable int, _ error) {
	reply, err := c.query(ctx, table, q.sql(table), copyOptions)
	if err != nil {
		return nil, 0, err
	}
	copies, err := reply.copies(q, c.queryService().clip)
	return copies, reply.Segments, err
}

func (q queryReply) copies(asked CopyQuery, clip func(string) string) (map[string]Copy, error) {
	groupCells := 1
	if asked.ByHost {
		groupCells = 2
	}
	copies := map[string]Copy{}
	for _, row := range q.ResultTable.Rows {
		var segment string
		if len(row) <= groupCells || json.Unmarshal(row[0], &segment) != nil {
			return nil, errors.New("the query gave a row with no segment and count")
		}
		found, err := parseCopy(row[groupCells:], asked.Column.Unit, clip)
		if err == nil && asked.ByHost {
			err = json.Unmarshal(row[1], &found.Host)
			found.Host = unbroken(found.Host)
		}
		if err != nil {
			return nil, err
		}
		copies[segment] = found
	}
	return copies, fillEmpty(copies, q, asked.Segments, clip)
}

// fillEmpty gives an empty answer to each segment of which the reply has no row, if that means that the replica has none.
func fillEmpty[Answer any](answers map[string]Answer, q queryReply, segments []string, clip func(string) string) (err error) {
	if len(answers) == len(segments) {
		return nil
	}
	if q.Queried == 0 {
		err = errNothingToAsk
	}
	missing, onlyFault := q.missingAmong(segments)
	if err = cmp.Or(q.failure(clip), err); err != nil && !onlyFault {
		return err
	}
	var empty Answer
	for _, segment := range segments {
		isMissing := slices.ContainsFunc(missing, func(r Replica) bool { return r.Segment == segment })
		if _, answered := answers[segment]; !answered && !isMissing {
			answers[segment] = empty
		}
	}
	if len(missing) > 0 {
		return &MissingError{Replicas: missing, cause: err}
	}
	return nil
}

func parseCopy(cells []json.RawMessage, unit time.Duration, clip func(string) string) (Copy, error) {
	rows, err := parseCount(cells[0], clip)
	if len(cells) < 3 {
		return Copy{Rows: rows}, err
	}
	return Copy{Rows: rows, Oldest: parseTime(cells[1], unit), Newest: parseTime(cells[2], unit)}, err
}

func (q CopyQuery) sql(table string) string {
	groups := "$segmentName"
	if q.ByHost {
		groups += ", $hostName"
	}
	selection := groups + ", COUNT(*)"
	filter := onlySegments(q.Segments)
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
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s GROUP BY %s LIMIT %d", selection, quoteTable(table), filter, groups, len(q.Segments))
}

// onlySegments returns a filter by which the servers leave every other segment unopened. They do that for a list of up
// to ten names. The broker would join plain lists into one again, so each has a second condition, which is always true.
func onlySegments(segments []string) string {
	const mostNames = 10
	var lists []string
	for some := range slices.Chunk(segments, mostNames) {
		lists = append(lists, segmentIn(some))
	}
	if len(lists) == 1 {
		return lists[0]
	}
	return "((" + strings.Join(lists, " AND $docId >= 0) OR (") + " AND $docId >= 0))"
}

func segmentIn(segments []string) string {
	names := make([]string, len(segments))
	for i, segment := range segments {
		names[i] = literal(segment)
	}
	return "$segmentName IN (" + strings.Join(names, ", ") + ")"
}
