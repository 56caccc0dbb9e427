package pinot

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

// ReasonAdministrative is the reason of a pause that came through the API. Pinot's own pauses have others.
const ReasonAdministrative = "ADMINISTRATIVE"

// Pause says whether a table is meant to consume.
type Pause struct {
	Active   bool
	Disabled bool // the whole table is off; nothing else is known
	Reason   string
	Comment  string
	// KeepsComments is false before Pinot 1.3, where nothing shows whose a pause is.
	KeepsComments bool
	// Consuming lists the segments that the ideal state still has consuming. A pause has drained when there are none.
	Consuming []string
	// Topics is what PausedTopics returns, from Pinot 1.6.
	Topics []int
}

// Pause reads the table's pause status.
func (c *Client) Pause(ctx context.Context, table string) (Pause, error) {
	var reply struct {
		PauseFlag         *bool    `json:"pauseFlag"`
		ConsumingSegments []string `json:"consumingSegments"`
		ReasonCode        string   `json:"reasonCode"`
		Comment           string   `json:"comment"`
		Topics            []int    `json:"indexOfInactiveTopics"`
	}
	err := c.readJSON(ctx, get("pause_status", tablePath(table, "/pauseStatus")), &reply)
	if hasStatus(err, http.StatusBadRequest) {
		var state struct {
			State string `json:"state"`
		}
		if c.readJSON(ctx, get("table_state", tablePath(table, "/state?type=realtime")), &state) == nil && state.State == "disabled" {
			return Pause{Disabled: true}, nil
		}
	}
	if err != nil {
		return Pause{}, err
	}
	if reply.PauseFlag == nil {
		return Pause{}, errors.New("the pause status has no pauseFlag")
	}
	pause := Pause{Active: *reply.PauseFlag, KeepsComments: reply.ReasonCode != "", Consuming: reply.ConsumingSegments, Topics: reply.Topics}
	if pause.Active { // a running table has a reason and a comment too
		pause.Reason = untrusted.Line(reply.ReasonCode)
		pause.Comment = untrusted.Line(reply.Comment)
	}
	return pause, nil
}

// PausedTopics returns the positions in TableConfig.Streams of the topics that are paused one by one.
// Pinot 1.5 shows them only in the ideal state's znode.
func (c *Client) PausedTopics(ctx context.Context, table string) ([]int, error) {
	path, err := c.znode(ctx, "IDEALSTATES", TableName(table)+realtimeSuffix)
	if err != nil {
		return nil, err
	}
	var state struct {
		Topics []int `json:"indexOfInactiveTopics"`
	}
	r := get("zk", "/zk/get?path="+path)
	r.maxBytes = maxViewBytes
	err = c.readStream(ctx, r, func(d *jsontext.Decoder) error {
		return atKey(d, "simpleFields", func() error {
			return atKey(d, "pauseState", func() error {
				text, err := d.ReadToken()
				if err != nil || text.String() == "" {
					return err
				}
				return json.Unmarshal([]byte(text.String()), &state)
			})
		})
	})
	return state.Topics, err
}

// A SegmentStatus is how far a segment's commit has come.
type SegmentStatus string

// The statuses of a stream segment.
const (
	InProgress SegmentStatus = "IN_PROGRESS"
	Committing SegmentStatus = "COMMITTING" // on pauseless tables only
	Done       SegmentStatus = "DONE"
	Uploaded   SegmentStatus = "UPLOADED" // as Done, for a segment that was pushed or replaced
)

// SegmentMetadata is the controller's record of a segment.
type SegmentMetadata struct {
	Status     SegmentStatus
	Start, End Offset // End is exclusive, and empty until the commit
	Created    time.Time
	FlushRows  int64 // 0 if unknown
	Rows       int64 // 0 until the commit
	// OldestEvent and NewestEvent are the least and the greatest value of the time column. They are zero until the commit.
	OldestEvent, NewestEvent time.Time
	// OnlyOnServers means that it was committed while its upload failed, so that the deep store has no copy.
	OnlyOnServers bool
	Partitioning  Partitioning
}

// SegmentMetadata reads one segment's record.
func (c *Client) SegmentMetadata(ctx context.Context, table, segment string) (SegmentMetadata, error) {
	var reply segmentMetadataJSON
	if err := c.readJSON(ctx, get("segment_metadata", segmentPath(table, segment, "/metadata")), &reply); err != nil {
		return SegmentMetadata{}, err
	}
	return reply.metadata(), nil
}

type segmentMetadataJSON struct {
	Status    SegmentStatus `json:"segment.realtime.status"`
	Start     Offset        `json:"segment.realtime.startOffset"`
	End       Offset        `json:"segment.realtime.endOffset"`
	Created   string        `json:"segment.creation.time"`
	FlushRows string        `json:"segment.flush.threshold.size"`
	Rows      string        `json:"segment.total.docs"`
	StartTime string        `json:"segment.start.time"`
	EndTime   string        `json:"segment.end.time"`
	TimeUnit  string        `json:"segment.time.unit"`

	DownloadURL  *string `json:"segment.download.url"`
	Partitioning string  `json:"segment.partition.metadata"`
}

func (j segmentMetadataJSON) metadata() SegmentMetadata {
	m := SegmentMetadata{Status: j.Status, Start: j.Start, Partitioning: parsePartitioning(j.Partitioning)}
	m.OnlyOnServers = m.Status == Done && j.DownloadURL != nil && *j.DownloadURL == ""
	if m.Status != InProgress { // old releases write the largest int64 there
		m.End = j.End
	}
	if ms, err := strconv.ParseInt(j.Created, 10, 64); err == nil && ms > 0 {
		m.Created = time.UnixMilli(ms)
	}
	if rows, err := strconv.ParseInt(j.FlushRows, 10, 64); err == nil && rows > 0 {
		m.FlushRows = rows
	}
	if rows, err := strconv.ParseInt(j.Rows, 10, 64); err == nil && rows > 0 {
		m.Rows = rows
	}
	if unit, known := timeUnits[j.TimeUnit]; known && m.Rows > 0 {
		m.OldestEvent = parseTime([]byte(j.StartTime), unit)
		m.NewestEvent = parseTime([]byte(j.EndTime), unit)
	}
	return m
}

func segmentPath(table, segment, rest string) string {
	return "/segments/" + url.PathEscape(TypedName(table)) + "/" + url.PathEscape(segment) + rest
}

// CommittingSegments lists, by partition, the segments of a pauseless table that have a successor but are not yet durable.
func (c *Client) CommittingSegments(ctx context.Context, table string) (map[int][]string, error) {
	var reply struct {
		Segments []string `json:"committingSegments"`
	}
	if err := c.readJSON(ctx, get("pauseless_debug_info", tablePath(table, "/pauselessDebugInfo")), &reply); err != nil {
		return nil, err
	}
	byPartition := map[int][]string{}
	for _, segment := range reply.Segments {
		if partition, _, ok := parseSegmentName(segment); ok {
			byPartition[partition] = append(byPartition[partition], segment)
		}
	}
	return byPartition, nil
}

// Jobs is what the controller has been asked to do to a table.
type Jobs struct {
	// RebalanceHeartbeat is the last sign of life of a rebalance in progress, or zero.
	RebalanceHeartbeat time.Time
	ForceCommitted     []string // segments
}

// Jobs reads the table's jobs.
func (c *Client) Jobs(ctx context.Context, table string) (Jobs, error) {
	return c.JobsOf(ctx, TypedTable{table, RealtimeTable})
}

// JobsOf is Jobs for a table of either type.
func (c *Client) JobsOf(ctx context.Context, table TypedTable) (Jobs, error) {
	var reply map[string]struct {
		Submitted string `json:"submissionTimeMs"`
		Progress  string `json:"REBALANCE_PROGRESS_STATS"`
		Segments  string `json:"segmentsForceCommitted"`
	}
	err := c.readJSON(ctx, get("jobs", "/table/"+url.PathEscape(TableName(table.Name))+"/jobs?type="+string(table.Type)), &reply)
	if err != nil {
		return Jobs{}, err
	}
	var jobs Jobs
	for _, job := range reply { // each kind of job fills other fields, with JSON inside a string
		var segments []string
		if json.Unmarshal([]byte(job.Segments), &segments) == nil {
			jobs.ForceCommitted = append(jobs.ForceCommitted, segments...)
		}
		var progress struct {
			Status string `json:"status"`
		}
		if json.Unmarshal([]byte(job.Progress), &progress) == nil && progress.Status == "IN_PROGRESS" {
			if ms, err := strconv.ParseInt(job.Submitted, 10, 64); err == nil && time.UnixMilli(ms).After(jobs.RebalanceHeartbeat) {
				jobs.RebalanceHeartbeat = time.UnixMilli(ms)
			}
		}
	}
	return jobs, nil
}
