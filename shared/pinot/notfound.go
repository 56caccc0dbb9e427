package pinot

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
)

// noRouteText matches what Pinot says of a path that it does not have. 0.11 takes the zkmetadata route for a segment's name.
var noRouteText = regexp.MustCompile(`^(HTTP 404 Not Found|Segment zkmetadata or table .+ not found in .+)$`)

// missingText matches how Pinot, from 0.11 on, says that something we ask about does not exist.
var missingText = regexp.MustCompile(`^(` +
	`Table not found|` +
	`(Table|Instance|ZKPath|ZNRecord children)[ =].+ (not found|does not exist)[.!]?|` +
	`Failed to find (segment|ideal state for table|table config for table): .+|` +
	`Schema not found for table: .+` +
	`)$`)

// meaningOf404 returns ErrNotFound or ErrNoRoute if the body is Pinot's own, and otherwise nil. A proxy answers 404
// whenever it has no route to Pinot, and may do so in JSON, so both the fields and the words must be Pinot's.
func meaningOf404(body []byte) error {
	var reply struct {
		Code  int    `json:"code"`
		Error string `json:"error"`
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	hasPinotsFields := decoder.Decode(&reply) == nil && reply.Code == http.StatusNotFound
	switch {
	case hasPinotsFields && noRouteText.MatchString(reply.Error):
		return ErrNoRoute
	case hasPinotsFields && missingText.MatchString(reply.Error):
		return ErrNotFound
	}
	return nil
}

// TableIsGone reports whether a read of a table has failed because the table no longer exists. The list of tables
// must bear that out. The list alone cannot, as it also lacks a table that our credentials no longer cover.
func (c *Client) TableIsGone(ctx context.Context, table TypedTable, failure error) bool {
	mayBeGone := errors.Is(failure, ErrNotFound) || hasStatus(failure, http.StatusNotFound)
	if !mayBeGone {
		return false
	}
	names, err := c.tablesIn(ctx, databaseOf(table.Name), table.Type)
	return err == nil && !slices.Contains(names, TableName(table.Name))
}
