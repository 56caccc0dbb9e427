// Package copymark reads and writes the header by which a backfilled record says where it came from.
package copymark

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
)

// The header is committed with the record and kept as long, so the backfill topic
// itself says what has been copied, to any reader and whatever became of the journal.
const key = "pinot-guard.origin"

// A Mark says which offsets of a source a copy stands for: its own, which is To minus 1, and those from From on that held no record.
type Mark struct {
	Topic, TopicID string
	Partition      int // Pinot's id
	offsets.Range
}

// Header returns the mark as a header. Released remediators read it, so fields may only be added at its end.
func (m Mark) Header() kgo.RecordHeader {
	return kgo.RecordHeader{Key: key, Value: fmt.Appendf(nil, "%s:%s:%d:%d:%d", m.Topic, m.TopicID, m.Partition, m.From, m.To)}
}

// Of reads a record's last mark, as a copy may be the copy of a copy.
func Of(record *kgo.Record) (_ Mark, marked bool) {
	for _, header := range slices.Backward(record.Headers) {
		if header.Key == key {
			return parse(string(header.Value))
		}
	}
	return Mark{}, false
}

// No table has this topic, so every release takes a spacer for the copy of something else, and passes over it.
var spacerMark = Mark{Topic: "(spacer)", Range: offsets.Range{To: 1}}

// Spacer returns a record that is no copy. It has no value, so Pinot reads it and makes no row.
func Spacer(topic string) *kgo.Record {
	return &kgo.Record{Topic: topic, Headers: []kgo.RecordHeader{spacerMark.Header()}}
}

// IsSpacer reports whether Spacer made a record.
func IsSpacer(record *kgo.Record) bool {
	mark, _ := Of(record)
	return mark == spacerMark
}

func parse(text string) (_ Mark, valid bool) {
	fields := strings.Split(text, ":")
	if len(fields) < 5 {
		return Mark{}, false
	}
	partition, partitionErr := strconv.Atoi(fields[2])
	from, fromErr := strconv.ParseInt(fields[3], 10, 64)
	to, toErr := strconv.ParseInt(fields[4], 10, 64)
	m := Mark{Topic: fields[0], TopicID: fields[1], Partition: partition, Range: offsets.Range{From: from, To: to}}
	return m, errors.Join(partitionErr, fromErr, toErr) == nil && from < to
}
