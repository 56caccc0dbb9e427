package pinot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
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

// Of returns what one server reads of a partition, oldest segment first.
func (c *Consumers) Of(partition int, server string) []Consumer {
	list := c.List
	first := sort.Search(len(list), func(i int) bool { // slices.BinarySearchFunc would copy each consumer that it tries
		if list[i].Partition != partition {
			return list[i].Partition > partition
		}
		return list[i].Server >= server
	})
	end := first
	for end < len(list) && list[end].Partition == partition && list[end].Server == server {
		end++
	}
	return list[first:end]
}

// SortConsumers gives a list the order of Consumers.List.
func SortConsumers(list []Consumer) {
	slices.SortFunc(list, func(a, b Consumer) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Server, b.Server), cmp.Compare(a.Sequence, b.Sequence))
	})
}

type consumerJSON struct {
	ServerName string `json:"serverName"`
	// Neither this nor the time stamp tells stuck from idle: a frozen consumer says CONSUMING, and a dead partition is not in the reply.
	ConsumerState         string          `json:"consumerState"`
	LastConsumedTimestamp int64           `json:"lastConsumedTimestamp"`
	PartitionToOffsetMap  onlyValue       `json:"partitionToOffsetMap"`
	PartitionOffsetInfo   *offsetInfoJSON `json:"partitionOffsetInfo"`
}

type offsetInfoJSON struct {
	Current         onlyValue `json:"currentOffsetsMap"`
	Upstream        onlyValue `json:"latestUpstreamOffsetMap"`
	AvailabilityLag onlyValue `json:"availabilityLagMsMap"`
}

// An onlyValue is the text in a map from a partition id, which has one entry. It is empty if Pinot does not know.
type onlyValue string

// UnmarshalJSONFrom saves making four maps for each replica at each poll.
func (v *onlyValue) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	return each(d, '{', '}', func() error {
		if err := d.SkipValue(); err != nil {
			return err
		}
		value, err := d.ReadToken()
		switch {
		case err != nil || value.Kind() == 'n':
			return err
		case value.Kind() != '"':
			return fmt.Errorf("found %s where a string should be", value.Kind())
		}
		v.set(value.String())
		return nil
	})
}

func (v *onlyValue) set(text string) {
	if text != "UNKNOWN" && text != "NOT_CALCULATED" {
		*v = onlyValue(unbroken(text))
	}
}

// Consumers asks the table's servers what they are reading. Each call makes every server ask the stream once per replica.
func (c *Client) Consumers(ctx context.Context, table string) (result Consumers, err error) {
	r := get("consuming_segments", tablePath(table, "/consumingSegmentsInfo"))
	var took time.Duration
	r.took = &took
	err = c.readStream(ctx, r, func(d *jsontext.Decoder) error {
		result, err = decodeConsumers(d)
		return err
	})
	result.Took = took
	return result, err
}

// A list that grows with its reply is allocated several times over. So it grows in one of these, and is copied once.
var idleLists = sync.Pool{New: func() any { return new([]Consumer) }}

func decodeConsumers(d *jsontext.Decoder) (Consumers, error) {
	room := idleLists.Get().(*[]Consumer)
	defer idleLists.Put(room)
	result := Consumers{List: (*room)[:0]}
	found := false
	err := eachKey(d, func(key string) error {
		switch key {
		case "_segmentToConsumingInfoMap", "segmentToConsumingInfoMap":
			if found || d.PeekKind() == 'n' {
				break
			}
			found = true
			return eachKey(d, func(segment string) error { return result.decodeSegment(d, segment) })
		case "serversFailingToRespond", "serversUnparsableRespond":
			var servers int
			err := json.UnmarshalDecode(d, &servers)
			result.ServersFailing += servers
			return err
		}
		return d.SkipValue()
	})
	if err != nil {
		return Consumers{}, err
	}
	if !found {
		return Consumers{}, errors.New("it has no map of consuming segments")
	}
	*room = result.List
	result.List = append([]Consumer(nil), result.List...)
	SortConsumers(result.List)
	return result, nil
}

func (c *Consumers) decodeSegment(d *jsontext.Decoder, segment string) error {
	partition, sequence, ok := parseSegmentName(segment)
	if !ok {
		return d.SkipValue()
	}
	return each(d, '[', ']', func() error {
		if len(c.List) == maxReplicas {
			return errTooManyReplicas
		}
		var replica consumerJSON
		if err := json.UnmarshalDecode(d, &replica); err != nil {
			return err
		}
		c.List = append(c.List, replica.consumer(segment, partition, sequence))
		return nil
	})
}

func (j consumerJSON) consumer(segment string, partition, sequence int) Consumer {
	c := Consumer{Segment: segment, Partition: partition, Sequence: sequence, Server: unbroken(j.ServerName)}
	c.Dead = j.ConsumerState == "NOT_CONSUMING"
	c.Offset = Offset(j.PartitionToOffsetMap)
	info := j.PartitionOffsetInfo
	if info == nil {
		// The releases that lack this block also send the time of a log line as lastConsumedTimestamp.
		return c
	}
	c.Offset, c.Upstream = cmp.Or(Offset(info.Current), c.Offset), Offset(info.Upstream)
	if c.NoRowYet = j.LastConsumedTimestamp <= 0; c.NoRowYet {
		return c
	}
	c.LastRow = time.UnixMilli(j.LastConsumedTimestamp)
	// For a record with no timestamp, Pinot subtracts 0 or -1 from the time of day.
	if ms, err := strconv.ParseInt(string(info.AvailabilityLag), 10, 64); err == nil && ms < j.LastConsumedTimestamp {
		c.AvailabilityLag = new(time.Duration(ms) * time.Millisecond)
	}
	return c
}
