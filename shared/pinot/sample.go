package pinot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Sample is some rows of one replica of a segment. It keeps none of their values.
type Sample struct {
	// Host is empty if the replica has none of the rows.
	Host string
	// Hashes has a hash of each row, by its position in the segment.
	Hashes map[int64]uint64
}

// A SampleQuery names some columns of the rows at some positions, in each of some segments.
type SampleQuery struct {
	Segments  []string
	Columns   []string
	Positions []int64
}

// Samples asks one replica of each segment, as Copies does. With an error it may still return some.
func (c *Client) Samples(ctx context.Context, table string, q SampleQuery) (map[string]Sample, error) {
	reply, err := c.query(ctx, table, q.sql(table), copyOptions)
	if err != nil {
		return nil, err
	}
	samples := map[string]Sample{}
	for _, row := range reply.ResultTable.Rows {
		if err := addRow(samples, row); err != nil {
			return nil, err
		}
	}
	return samples, fillEmpty(samples, reply, q.Segments, c.queryService().clip)
}

var errNoPosition = errors.New("the query gave a row with no segment, host and position")

func addRow(samples map[string]Sample, row []json.RawMessage) error {
	const leadingCells = 3
	if len(row) < leadingCells {
		return errNoPosition
	}
	var segment, host string
	var position int64
	if errors.Join(json.Unmarshal(row[0], &segment), json.Unmarshal(row[1], &host), json.Unmarshal(row[2], &position)) != nil {
		return errNoPosition
	}
	if _, begun := samples[segment]; !begun {
		samples[segment] = Sample{Host: unbroken(host), Hashes: map[int64]uint64{}}
	}
	samples[segment].Hashes[position] = hashOf(row[leadingCells:])
	return nil
}

// The sum is for Pinot 0.11, which cannot look $docId itself up in a list.
func (q SampleQuery) sql(table string) string {
	selection := []string{"$segmentName", "$hostName", "$docId"}
	for _, column := range q.Columns {
		selection = append(selection, quote(column))
	}
	var positions []string
	for _, position := range slices.Compact(slices.Sorted(slices.Values(q.Positions))) {
		positions = append(positions, strconv.FormatInt(position, 10))
	}
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s AND ADD($docId, 0) IN (%s) LIMIT %d",
		strings.Join(selection, ", "), quoteTable(table), onlySegments(q.Segments), strings.Join(positions, ", "), len(q.Segments)*len(positions))
}
