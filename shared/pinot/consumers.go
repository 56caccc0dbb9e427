package pinot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"
)

// A Consumer is one server's reader of one segment.
type Consumer struct {
	Segment             string
	Partition, Sequence int
	Server              string
	// Dead is Pinot's NOT_CONSUMING. Every other state, blocked and committing included, reads as consuming.
	Dead     bool
	Offset   Offset // the next to read
	Upstream Offset // the end of the stream; releases before 0.12 do not give it
	// LastRow is when the last row was indexed, by the server's clock. It is zero if unknown.
	LastRow time.Time
	// NoRowYet means that Pinot keeps LastRow, and that this consumer has indexed nothing.
	NoRowYet bool
	// AvailabilityLag is how old the last row was when it was indexed. It freezes when consumption stops.
	AvailabilityLag *time.Duration
}

// Consumers is what the servers say of a table. A partition that no server reads is absent.
type Consumers struct {
	List           []Consumer    // by partition, server and sequence
	ServersFailing int           // releases before 1.2 do not count them
	Took           time.Duration // for Pinot to answer, which is mostly the stream's time
}

type consumerJSON struct {
	ServerName            string    `json:"serverName"`
	ConsumerState         string    `json:"consumerState"`
	LastConsumedTimestamp int64     `json:"lastConsumedTimestamp"`
	PartitionToOffsetMap  onlyValue `json:"partitionToOffsetMap"`
	PartitionOffsetInfo   *struct {
		Current         onlyValue `json:"currentOffsetsMap"`
		Upstream        onlyValue `json:"latestUpstreamOffsetMap"`
		AvailabilityLag onlyValue `json:"availabilityLagMsMap"`
	} `json:"partitionOffsetInfo"`
}

// An onlyValue is a map from a partition id to text, which has one entry.
type onlyValue map[string]string

func (m onlyValue) get() string {
	for _, value := range m {
		if value != "UNKNOWN" && value != "NOT_CALCULATED" {
			return value
		}
	}
	return ""
}

// Consumers asks the table's servers what they are reading. Each call makes every server ask the stream once per replica.
func (c *Client) Consumers(ctx context.Context, table string) (result Consumers, err error) {
	r := get("consuming_segments", tablePath(table, "/consumingSegmentsInfo"))
	var took time.Duration
	r.took = &took
	err = c.read(ctx, c.controller, r, func(d *json.Decoder) error {
		result, err = decodeConsumers(d)
		return err
	})
	result.Took = took
	return result, err
}

func decodeConsumers(d *json.Decoder) (Consumers, error) {
	var reply struct {
		Segments      map[string][]consumerJSON `json:"_segmentToConsumingInfoMap"`
		PlainSpelling map[string][]consumerJSON `json:"segmentToConsumingInfoMap"`
		Failing       int                       `json:"serversFailingToRespond"`
		Unparsable    int                       `json:"serversUnparsableRespond"`
	}
	if err := d.Decode(&reply); err != nil {
		return Consumers{}, err
	}
	if reply.Segments == nil {
		reply.Segments = reply.PlainSpelling
	}
	if reply.Segments == nil {
		return Consumers{}, errors.New("it has no map of consuming segments")
	}
	result := Consumers{List: make([]Consumer, 0, 2*len(reply.Segments)), ServersFailing: reply.Failing + reply.Unparsable}
	for segment, replicas := range reply.Segments {
		partition, sequence, ok := parseSegmentName(segment)
		if !ok {
			continue
		}
		for _, replica := range replicas {
			consumer := replica.consumer()
			consumer.Segment, consumer.Partition, consumer.Sequence = segment, partition, sequence
			result.List = append(result.List, consumer)
		}
	}
	slices.SortFunc(result.List, func(a, b Consumer) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Server, b.Server), cmp.Compare(a.Sequence, b.Sequence))
	})
	return result, nil
}

func (j consumerJSON) consumer() Consumer {
	c := Consumer{Server: j.ServerName, Dead: j.ConsumerState == "NOT_CONSUMING", Offset: Offset(j.PartitionToOffsetMap.get())}
	info := j.PartitionOffsetInfo
	if info == nil {
		// The releases that lack this block also send the time of a log line as lastConsumedTimestamp.
		return c
	}
	c.Offset, c.Upstream = cmp.Or(Offset(info.Current.get()), c.Offset), Offset(info.Upstream.get())
	if c.NoRowYet = j.LastConsumedTimestamp <= 0; c.NoRowYet {
		return c
	}
	c.LastRow = time.UnixMilli(j.LastConsumedTimestamp)
	// For a record with no timestamp, Pinot subtracts 0 or -1 from the time of day.
	if ms, err := strconv.ParseInt(info.AvailabilityLag.get(), 10, 64); err == nil && ms < j.LastConsumedTimestamp {
		c.AvailabilityLag = new(time.Duration(ms) * time.Millisecond)
	}
	return c
}
