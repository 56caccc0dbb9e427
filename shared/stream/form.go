package stream

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const registryPrefix = 5

// schemaID reads a schema registry's prefix. Plain Avro can begin with a zero too.
func schemaID(record *kgo.Record) (id uint32, has bool) {
	if len(record.Value) < registryPrefix || record.Value[0] != 0 {
		return 0, false
	}
	return binary.BigEndian.Uint32(record.Value[1:]), true
}

func hasPlausiblePrefix(record *kgo.Record) bool {
	const mostID = 1 << 24 // hosted registries count from 100,001
	id, has := schemaID(record)
	return has && 0 < id && id < mostID
}

// Misfit says why a decoder cannot read a record, or is empty if the record's form does not show that. It quotes no value.
func Misfit(expects pinot.Format, record *kgo.Record) string {
	_, hasPrefix := schemaID(record)
	isJSON := len(record.Value) > 0 && record.Value[0] == '{' && fieldsOf(record) != nil
	switch {
	case IsTombstone(record):
	case expects == pinot.PlainJSON && IsNotJSON(record) && hasPlausiblePrefix(record):
		return "Records begin with a schema registry's five-byte prefix, and the table's decoder takes plain JSON."
	case expects == pinot.PlainJSON && IsNotJSON(record):
		return "Records are not JSON, which the table's decoder takes."
	case expects == pinot.FromRegistry && !hasPrefix:
		return "Records lack a schema registry's five-byte prefix, which the table's decoder takes."
	case expects == pinot.PlainAvro && isJSON:
		return "Records are JSON, and the table's decoder takes Avro."
	}
	return ""
}

// WhyUndecoded compares some records, of which all or some became no row, with the decoder and with an earlier record. That may be nil.
func WhyUndecoded(expects pinot.Format, earlier *kgo.Record, records []*kgo.Record) string {
	for _, record := range records {
		if misfit := Misfit(expects, record); misfit != "" {
			return misfit
		}
	}
	if earlier != nil && expects != pinot.PlainJSON {
		if change := changeOfSchema(earlier, records); change != "" {
			return change
		}
	}
	switch expects {
	case pinot.PlainJSON:
		return "The records that were sampled are JSON, so look at their types and at the table's transforms."
	case pinot.PlainAvro:
		return "Plain Avro does not name its schema, so compare the producer's with the decoder's."
	case pinot.FromRegistry:
		return "The records that were sampled name no new schema, so check that the servers reach the schema registry."
	}
	return ""
}

func changeOfSchema(earlier *kgo.Record, records []*kgo.Record) string {
	before, _ := schemaID(earlier)
	i := slices.IndexFunc(records, func(record *kgo.Record) bool {
		id, _ := schemaID(record)
		return hasPlausiblePrefix(record) && id != before
	})
	if i < 0 {
		return ""
	}
	if !hasPlausiblePrefix(earlier) {
		return "Records seem to begin with a schema registry's five-byte prefix, which earlier ones lack."
	}
	now, _ := schemaID(records[i])
	return fmt.Sprintf("Records have the schema id %d, and earlier ones had %d.", now, before)
}
