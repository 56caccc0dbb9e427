package pinottest

import (
	"cmp"
	"fmt"
	"net/http"
	"time"
)

// A revision is what ZooKeeper knows of a table's config.
type revision struct {
	edits            int
	created, written time.Time
}

// A shape is how a consumer makes rows of records. It keeps the one that it started with.
type shape struct {
	keepOneIn        int64
	filledTime       time.Time // zero if the rows have their records' times
	decoder          string
	skipsInvalidJSON bool
}

func (t *Table) shapeNow() shape {
	s := shape{keepOneIn: t.keepOneIn, decoder: t.decoder(), skipsInvalidJSON: t.skipsInvalidJSON}
	if t.spec.TimeFromClock {
		s.filledTime = t.clock
	}
	return s
}

func (t *Table) noteEdit() {
	t.config.edits++
	t.config.written = t.clock
}

// SetFilter gives the config a filter that lets one record in so many through. Consumers that have started go on without it.
func (t *Table) SetFilter(function string, keepOneIn int64) {
	t.change(func() {
		t.filter = function
		t.keepOneIn = keepOneIn
		t.noteEdit()
	})
}

// AddIndex is an edit of the config that changes no row.
func (t *Table) AddIndex() {
	t.change(func() {
		t.indexes++
		t.noteEdit()
	})
}

func (t *Table) configReply(*http.Request) any {
	upsert := "null"
	if t.spec.Upsert != "" {
		upsert = fmt.Sprintf(`{"mode": %q}`, t.spec.Upsert)
	}
	filter := "null"
	if t.filter != "" || t.keepOneIn > 1 {
		filter = fmt.Sprintf(`{"filterFunction": %q}`, cmp.Or(t.filter, fmt.Sprintf("mod(id, %d) != 0", t.keepOneIn)))
	}
	sorted := "[]"
	if t.spec.Sorted {
		sorted = `["id"]`
	}
	partitioning := "null"
	if t.spec.Partitioned {
		partitioning = `{"columnPartitionMap": {"id": {}}}`
	}
	task := "null"
	if t.spec.Task != "" {
		task = fmt.Sprintf(`{"taskTypeConfigsMap": {%q: {}}}`, t.spec.Task)
	}
	return fmt.Appendf(nil, `{"REALTIME": {"routing": {"segmentPrunerTypes": ["partition"]}, "task": %s, "segmentsConfig": {"timeColumnName": "timestamp"%s}, "upsertConfig": %s, "dedupConfig": {"dedupEnabled": %t},
		"tableIndexConfig": {%s, "sortedColumn": %s, "rangeIndexVersion": %d, "segmentPartitionConfig": %s}, "quota": {"maxQueriesPerSecond": "%d"},
		"ingestionConfig": {"filterConfig": %s, "streamIngestionConfig": {"streamConfigMaps": %s, "pauselessConsumptionEnabled": %t, "oomProtection": %q}}}}`,
		task, t.retentionSettings(), upsert, t.spec.Dedup, t.jsonIndexSettings(), sorted, t.indexes, partitioning, t.spec.QueryQuota, filter, jsonText(t.streamSettings()), t.spec.Pauseless, cmp.Or(t.spec.Protection, "DEFAULT"))
}

func (t *Table) retentionSettings() string {
	if t.spec.KeepFor == 0 {
		return ""
	}
	return fmt.Sprintf(`, "retentionTimeUnit": "SECONDS", "retentionTimeValue": "%d"`, t.spec.KeepFor/time.Second)
}

func (t *Table) schemaReply(*http.Request) any {
	format := "1:MILLISECONDS:EPOCH"
	if t.spec.TimeUnit >= time.Minute {
		format = fmt.Sprintf("%d:MINUTES:EPOCH", t.spec.TimeUnit/time.Minute)
	}
	return fmt.Appendf(nil, `{"schemaName": %q, "dimensionFieldSpecs": [{"name": "id", "dataType": "LONG"}],
		"dateTimeFieldSpecs": [{"name": "timestamp", "dataType": "LONG", "format": %q}]}`, t.spec.Name, format)
}
