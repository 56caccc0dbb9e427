package pinot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"strings"
)

// A Digest stands for the rows that one replica holds of a segment. It keeps none of their values.
type Digest struct {
	// Host is empty if the replica has none of the rows.
	Host string
	Rows int64
	Sum  uint64
}

// Columns are some of a table's columns, by how their values are added up.
type Columns struct {
	Numbers, Texts []string
}

// The most values that one query adds up. A text costs far more than a number, as it is hashed first.
const mostNumbers, mostTexts = 50_000_000, 1_000_000

// For leaves out the columns that would take too long for so many rows.
func (c Columns) For(rows int64) Columns {
	rows = max(1, rows)
	c.Numbers = c.Numbers[:min(int64(len(c.Numbers)), mostNumbers/rows)]
	c.Texts = c.Texts[:min(int64(len(c.Texts)), mostTexts/rows)]
	return c
}

// MostRows is how many rows one query can take with all the columns.
func (c Columns) MostRows() int64 {
	return min(mostNumbers/int64(max(1, len(c.Numbers))), mostTexts/int64(max(1, len(c.Texts))))
}

// A DigestQuery says which rows of which segments are added up.
type DigestQuery struct {
	Segments []string
	Columns  Columns
	// FirstRows, for the segments that it has, keeps to that many rows at their start.
	FirstRows map[string]int64
	// OnlyValid leaves out the rows of an upsert table that have been replaced.
	OnlyValid bool
}

// Digests asks one replica of each segment, as Copies does. With an error it may still return some.
func (c *Client) Digests(ctx context.Context, table string, q DigestQuery) (map[string]Digest, error) {
	options := copyOptions
	if q.OnlyValid {
		options = validRowOptions
	}
	reply, err := c.query(ctx, table, q.sql(table), options)
	if err != nil {
		return nil, err
	}
	clip := c.queryService().clip
	digests := map[string]Digest{}
	for _, row := range reply.ResultTable.Rows {
		segment, digest, err := parseDigest(row, clip)
		if err != nil {
			return nil, err
		}
		digests[segment] = digest
	}
	return digests, fillEmpty(digests, reply, q.Segments, clip)
}

var errNoDigest = errors.New("the query gave a row with no segment, host and count")

func parseDigest(row []json.RawMessage, clip func(string) string) (segment string, digest Digest, err error) {
	const leadingCells = 3
	if len(row) < leadingCells || errors.Join(json.Unmarshal(row[0], &segment), json.Unmarshal(row[1], &digest.Host)) != nil {
		return "", Digest{}, errNoDigest
	}
	digest.Host = unbroken(digest.Host)
	digest.Sum = hashOf(row[leadingCells:])
	digest.Rows, err = parseCount(row[2], clip)
	return segment, digest, err
}

func hashOf(cells []json.RawMessage) uint64 {
	hash := fnv.New64a()
	for _, cell := range cells {
		_, _ = fmt.Fprintf(hash, "%s,", cell) // a hash takes every write
	}
	return hash.Sum64()
}

// MD5 is the only quick hash that every release has. Its first digit is enough for a sum.
func (q DigestQuery) sql(table string) string {
	selection := []string{"$segmentName", "$hostName", "COUNT(*)"}
	for _, column := range q.Columns.Numbers {
		selection = append(selection, "SUM("+quote(column)+")")
	}
	for _, column := range q.Columns.Texts {
		selection = append(selection, "SUM(CODEPOINT(MD5(TOUTF8("+quote(column)+"))))")
	}
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s GROUP BY $segmentName, $hostName LIMIT %d",
		strings.Join(selection, ", "), quoteTable(table), q.filter(), len(q.Segments))
}

func (q DigestQuery) filter() string {
	var whole, parts []string
	for _, segment := range q.Segments {
		if rows, isCut := q.FirstRows[segment]; isCut {
			parts = append(parts, fmt.Sprintf("($segmentName = %s AND $docId < %d)", literal(segment), rows))
		} else {
			whole = append(whole, segment)
		}
	}
	if len(whole) > 0 {
		parts = append(parts, onlySegments(whole))
	}
	return strings.Join(parts, " OR ")
}

// TotalRows counts the rows of many segments together, on one replica of each. Pinot answers from their metadata, and reads no row.
func (c *Client) TotalRows(ctx context.Context, table string, segments []string) (int64, error) {
	sql := fmt.Sprintf("SELECT COUNT(*) FROM %s WHERE %s", quoteTable(table), segmentIn(segments))
	reply, err := c.query(ctx, table, sql, copyOptions)
	if err != nil {
		return 0, err
	}
	if missing, onlyFault := reply.missingAmong(segments); onlyFault && len(missing) == 0 { // a server is swapping some other segment
		reply.Exceptions = nil
		reply.Partial = false
	}
	contents, err := reply.contents(0, c.queryService().clip)
	return contents.Rows, err
}
