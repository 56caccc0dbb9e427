package stream

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

var byteOrderMark = []byte("\uFEFF")

// fieldsOf reads a record as Pinot's JSON decoder does, which takes one object and ignores what follows it. It is nil if there is none.
func fieldsOf(record *kgo.Record) map[string]json.RawMessage {
	var fields map[string]json.RawMessage
	if json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(record.Value, byteOrderMark))).Decode(&fields) != nil {
		return nil
	}
	return fields
}

// IsNotJSON reports whether Pinot's JSON decoder is sure to fail on a record. That decoder also takes UTF-16 and UTF-32.
func IsNotJSON(record *kgo.Record) bool {
	head := record.Value[:min(4, len(record.Value))]
	mayBeWide := bytes.IndexByte(head, 0) >= 0 && (bytes.ContainsAny(head, "{ \t\r\n") || bytes.IndexByte(head, 0xFE) >= 0)
	return !mayBeWide && fieldsOf(record) == nil
}

// EventTime returns the time that a JSON record gives its row. It is zero for any other record, and if Pinot would fill the time in.
func EventTime(record *kgo.Record, column pinot.TimeColumn) time.Time {
	const firstValidYear, lastValidYear = 1971, 2070
	event := column.TimeOf(fieldsOf(record)[column.Name])
	if event.Year() < firstValidYear || event.Year() > lastValidYear {
		return time.Time{}
	}
	return event
}
