package pinot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
)

const routeValidation = "validation"

// A Change is one call that changes Pinot. It is a value so that a dry run can show exactly what a live run sends.
type Change struct {
	request request
	// patch, if set, makes the body out of the table's config.
	table, patch string
}

// String gives the method, the path and any body. Of a table's config it gives only what changes.
func (c Change) String() string {
	body := c.request.body
	if c.patch != "" {
		body = "with the patch " + strings.NewReplacer("\n  ", "", "\n", "").Replace(c.patch)
	}
	return strings.TrimSpace(c.request.method + " " + c.request.path + " " + body)
}

func post(route, path string, query url.Values) Change {
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	return Change{request: request{route: route, method: http.MethodPost, path: path}}
}

// PauseTable stops consumption and commits every consuming segment. It replaces any earlier pause's reason and comment.
func PauseTable(table, comment string) Change {
	return post("pause", tablePath(table, "/pauseConsumption"), url.Values{"comment": {comment}})
}

// ResumeTable clears any pause, whoever set it, and starts each partition that has no consuming segment where it left off.
func ResumeTable(table string) Change {
	return post("resume", tablePath(table, "/resumeConsumption"), nil)
}

// ResumeFromSmallest starts each partition that has no consuming segment at the oldest record in the stream.
// Records that Pinot already holds are read again.
func ResumeFromSmallest(table string) Change {
	return post("resume", tablePath(table, "/resumeConsumption"), url.Values{"consumeFrom": {"smallest"}})
}

// ForceCommit commits segments now. Releases before 1.1 ignore the names, and commit all of the table's.
func ForceCommit(table string, segments ...string) Change {
	return post("force_commit", tablePath(table, "/forceCommit"), url.Values{"segments": {strings.Join(segments, ",")}})
}

// ResetReplica makes one server drop what it holds of a segment and start on it again.
func ResetReplica(table, segment, server string) Change {
	return post("reset", segmentPath(table, segment, "/reset"), url.Values{"targetInstance": {server}})
}

// RunValidation runs Pinot's own repair task for one table. segmentLevel adds the pass that uploads missing segments.
func RunValidation(table string, segmentLevel bool) Change {
	c := post(routeValidation, "/periodictask/run", url.Values{
		"taskname": {"RealtimeSegmentValidationManager"}, "tableName": {TableName(table)}, "type": {"REALTIME"},
	})
	c.request.body = "{}"
	if segmentLevel {
		c.request.body = `{"runSegmentLevelValidation":"true"}`
	}
	return c
}

// Apply sends a change once. Success means only that Pinot has accepted it.
// An error that is ErrOutcomeUnknown means that it may have been applied all the same.
func (c *Client) Apply(ctx context.Context, change Change) error {
	if change.patch != "" {
		return c.applyPatch(ctx, change)
	}
	r := change.request
	err := c.sendOnce(ctx, r)
	if r.route == routeValidation && hasStatus(err, http.StatusMethodNotAllowed) {
		r.method, r.body = http.MethodGet, "" // before 1.4 there is only a GET
		err = c.sendOnce(ctx, r)
	}
	return err
}

func (c *Client) sendOnce(ctx context.Context, r request) error {
	s := c.controller
	for tried := 1; ; tried++ {
		resp, err := attempt{s, c.lane, r}.send(ctx)
		if e, ok := errors.AsType[*net.OpError](err); ok && e.Op == "dial" { // nothing was sent
			if tried < len(s.addresses) {
				continue
			}
			return s.unreachable(r, err)
		}
		if err != nil {
			return fmt.Errorf("%w (%w)", s.unreachable(r, err), ErrOutcomeUnknown)
		}
		err = s.checkReply(r, resp)
		_, _ = io.CopyN(io.Discard, resp.Body, maxReplyBytes)
		_ = resp.Body.Close()
		if resp.StatusCode >= http.StatusInternalServerError { // a pause answers 500 with its flag already set
			return fmt.Errorf("%w (%w)", err, ErrOutcomeUnknown)
		}
		return err
	}
}
