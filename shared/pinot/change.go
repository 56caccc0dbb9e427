package pinot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
)

const (
	routeValidation  = "validation"
	routeTakeOffline = "take_offline"
)

// A Change is one call that changes Pinot. It is a value so that a dry run can show exactly what a live run sends.
type Change struct {
	request request
	// patch, if set, makes the body out of the table's config.
	table, patch string
	isBackstop   bool
}

// IsBackstop reports whether Pinot may do the same by itself, and fail the call for that reason. Only the state then tells.
func (c Change) IsBackstop() bool { return c.isBackstop }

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

// EndError resets a replica in ERROR that has just been taken OFFLINE. Helix may be ending that ERROR already, and Pinot then answers 500.
func EndError(table, segment, server string) Change {
	change := ResetReplica(table, segment, server)
	change.isBackstop = true
	return change
}

// DownloadSegment reloads a finished segment. A replica whose own copy has another checksum than the committed one downloads that.
// Before 1.5, Pinot refuses forceDownload on a real-time table.
func DownloadSegment(table, segment string) Change {
	return post("reload", segmentPath(table, segment, "/reload"), nil)
}

// UploadSegments has some server of each segment, which Pinot picks at random, put its copy into the deep store. It needs Pinot 1.5.
// That copy becomes the committed one.
func UploadSegments(table string, segments ...string) Change {
	path := "/segments/" + url.PathEscape(TypedName(table)) + "/uploadFromServerToDeepstore"
	return post("upload", path, url.Values{"segmentNames": segments})
}

// TakeOffline sends what a server sends when its consumer has failed for good. The replica goes OFFLINE in the
// ideal state, and its server drops what it holds of the segment. offset is only logged.
func TakeOffline(segment, server string, offset Offset) Change {
	query := url.Values{"name": {segment}, "instance": {server}, "streamPartitionMsgOffset": {string(offset)}, "reason": {"pinot-guard"}}
	return Change{request: get(routeTakeOffline, "/segmentStoppedConsuming?"+query.Encode())}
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
	if r.route == routeTakeOffline {
		return c.sendToLeader(ctx, r)
	}
	err := c.sendOnce(ctx, r)
	if r.route == routeValidation && hasStatus(err, http.StatusMethodNotAllowed) {
		r.method, r.body = http.MethodGet, "" // before 1.4 there is only a GET
		err = c.sendOnce(ctx, r)
	}
	return err
}

type statusReply struct {
	Status string `json:"status"`
}

// sendToLeader is for a message of the commit protocol, which only the table's lead controller takes. The others answer
// 200 and do nothing, so it is sent again: to the next address, or through a load balancer to another controller.
func (c *Client) sendToLeader(ctx context.Context, r request) error {
	const mostTries = 12
	s := c.controller
	for range mostTries {
		var reply statusReply
		r.status = &reply
		switch err := c.sendOnce(ctx, r); {
		case err != nil || reply.Status == "PROCESSED":
			return err
		case reply.Status != "NOT_LEADER":
			return fmt.Errorf("%s: the controller answered %s", r, s.clip(reply.Status))
		}
		s.current.Store((s.current.Load() + 1) % int64(len(s.addresses)))
	}
	return fmt.Errorf("%s: no controller that was asked leads the table; give every controller's address with --pinot.controller-url", r)
}

func (c *Client) sendOnce(ctx context.Context, r request) error {
	s := c.controller
	for tried := 1; ; tried++ {
		resp, err := try{s, c.lane, r}.send(ctx)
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
		if err == nil && r.status != nil {
			if err = json.NewDecoder(io.LimitReader(resp.Body, maxReplyBytes)).Decode(r.status); err != nil {
				err = fmt.Errorf("%w (%w)", s.unreadable(r, err), ErrOutcomeUnknown)
			}
		}
		_, _ = io.CopyN(io.Discard, resp.Body, maxReplyBytes)
		_ = resp.Body.Close()
		if resp.StatusCode >= http.StatusInternalServerError { // a pause answers 500 with its flag already set
			return fmt.Errorf("%w (%w)", err, ErrOutcomeUnknown)
		}
		return err
	}
}
