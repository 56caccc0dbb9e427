package freshness

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// originHeader is added to every copy. It is committed with the record and kept as long, so the backfill topic
// itself says what has been copied, to any remediator and whatever became of the journal.
const originHeader = "pinot-guard.origin"

// An origin says which offsets of a source a copy stands for: its own, which is the last, and those just before it that held no record.
type origin struct {
	topic, topicID string
	partition      int // Pinot's id
	journal.Range
}

// String gives the header's value. Released remediators read it, so fields may only be added at its end.
func (o origin) String() string {
	return fmt.Sprintf("%s:%s:%d:%d:%d", o.topic, o.topicID, o.partition, o.From, o.To)
}

// originOf reads the last such header, as a copy may be the copy of a copy.
func originOf(record *kgo.Record) (_ origin, marked bool) {
	for _, header := range slices.Backward(record.Headers) {
		if header.Key == originHeader {
			return parseOrigin(string(header.Value))
		}
	}
	return origin{}, false
}

func parseOrigin(text string) (_ origin, valid bool) {
	fields := strings.Split(text, ":")
	if len(fields) < 5 {
		return origin{}, false
	}
	partition, partitionErr := strconv.Atoi(fields[2])
	from, fromErr := strconv.ParseInt(fields[3], 10, 64)
	to, toErr := strconv.ParseInt(fields[4], 10, 64)
	o := origin{topic: fields[0], topicID: fields[1], partition: partition, Range: journal.Range{From: from, To: to}}
	return o, errors.Join(partitionErr, fromErr, toErr) == nil && from < to
}

// overlaps goes by the topic's name alone.
func (o origin) overlaps(g *journal.Gap) bool {
	return o.partition == g.Partition && o.topic == g.Topic && o.Overlaps(g.Range)
}

// idsDiffer is false where either id is unknown.
func idsDiffer(a, b string) bool { return a != "" && b != "" && a != b }

// markedCopies returns the copies of a gap's next records.
func markedCopies(g journal.Gap, records []*kgo.Record) []*kgo.Record {
	copies := make([]*kgo.Record, len(records))
	from := g.Next
	for i, r := range records {
		o := origin{topic: g.Topic, topicID: g.TopicID, partition: g.Partition, Range: journal.Range{From: from, To: r.Offset + 1}}
		headers := append(slices.Clip(r.Headers), kgo.RecordHeader{Key: originHeader, Value: []byte(o.String())})
		copies[i] = &kgo.Record{Key: r.Key, Value: r.Value, Headers: headers, Timestamp: r.Timestamp}
		from = o.To
	}
	return copies
}
