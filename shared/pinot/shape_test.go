package pinot

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
)

const (
	shapedConfig = `{"segmentsConfig": {"timeColumnName": "at", "replication": "2"}, "tableIndexConfig": {"invertedIndexColumns": []}, "upsertConfig": null,
		"ingestionConfig": {"continueOnError": false, "transformConfigs": [{"columnName": "day", "transformFunction": "toEpochDays(at)"}],
		"streamIngestionConfig": {"streamConfigMaps": [{"streamType": "kafka", "stream.kafka.topic.name": "a", "stream.kafka.decoder.class.name": "Json",
		"realtime.segment.flush.threshold.rows": "5", "sasl.jaas.config": "old"}]}}}`
	shapedSchema = `{"schemaName": "t", "metricFieldSpecs": [{"name": "sum", "dataType": "LONG"}],
		"dimensionFieldSpecs": [{"name": "id", "dataType": "STRING"}, {"name": "tags", "dataType": "STRING", "singleValueField": false}, {"name": "day", "dataType": "INT"}],
		"dateTimeFieldSpecs": [{"name": "at", "dataType": "LONG"}]}`
)

// shapeWith replaces a text that the config or the schema has.
func shapeWith(t *testing.T, old, with string) Shape {
	t.Helper()
	if !strings.Contains(shapedConfig, old) && !strings.Contains(shapedSchema, old) {
		t.Fatalf("nothing has %s", old)
	}
	shape, err := parseShape([]byte(strings.Replace(shapedConfig, old, with, 1)), []byte(strings.Replace(shapedSchema, old, with, 1)))
	if err != nil {
		t.Fatal(err)
	}
	return shape
}

func TestWhichEditsChangeTheShape(t *testing.T) {
	before := shapeWith(t, "", "").Fingerprint
	for _, c := range []struct {
		old, with string
		changes   bool
	}{
		{`name": "a"`, `name": "b"`, true},
		{`"Json"`, `"Avro"`, true},
		{`"streamType"`, `"stream.kafka.decoder.prop.schema": "x", "streamType"`, true},
		{`toEpochDays`, `toEpochHours`, true},
		{`"continueOnError": false`, `"filterConfig": {"filterFunction": "id > 0"}, "continueOnError": false`, true},
		{`"continueOnError": false`, `"aSettingOfTomorrow": 1, "continueOnError": false`, true},
		{`"upsertConfig": null`, `"upsertConfig": {"mode": "FULL"}`, true},
		{`"upsertConfig": null`, `"upsertConfig": null, "dedupConfig": {}`, true},
		{`"INT"`, `"LONG"`, true},
		{`"invertedIndexColumns": []`, `"invertedIndexColumns": ["id"]`, false},
		{`"replication": "2"`, `"replication": "3"`, false},
		{`rows": "5"`, `rows": "6"`, false},
		{`"old"`, `"new"`, false},
		{`"old"}`, `"old"}, {"streamType": "kafka", "realtime.segment.isBackfillTopic": "true"}`, false},
		{`{"name": "sum", "dataType": "LONG"}`, `{"dataType": "LONG",  "name": "sum"}`, false},
	} {
		if changes := shapeWith(t, c.old, c.with).Fingerprint != before; changes != c.changes {
			t.Errorf("%s to %s: it changes: %v", c.old, c.with, changes)
		}
	}
}

func TestWhichFunctionsAreRepeatable(t *testing.T) {
	for expression, want := range map[string]string{
		`MOD(id, 4) = 0 AND NOT (kind IN ('now()', 'it''s ago(1)'))`: "",
		`JSON_PATH_STRING("rand()", '$.a')`:                          "",
		`CASE WHEN (a > 0) THEN cast(a AS LONG) ELSE 0 END`:          "",
		`"timestamp" < now () - 60000`:                               "now",
		`toEpochDays(AGO('P1D'))`:                                    "AGO",
		`at < CURRENT_TIMESTAMP`:                                     "CURRENT_TIMESTAMP",
		`Groovy({id % 2}, id)`:                                       "Groovy",
		`ourOwnLookup(id)`:                                           "ourOwnLookup",
		`${FILTER}`:                                                  "${",
	} {
		if got := firstUnknownFunction([]string{"", expression}); got != want {
			t.Errorf("%s: want %q, have %q", expression, want, got)
		}
	}
	if got := shapeWith(t, `"STRING"}`, `"STRING", "transformFunction": "uuid()"}`).Unrepeatable; got != "uuid" {
		t.Errorf("a function in the schema: %q", got)
	}
	if got := shapeWith(t, `"continueOnError": false`, `"enrichmentConfigs": [{}]`).Unrepeatable; got == "" {
		t.Error("an enricher passes")
	}
}

func TestWhichColumnsAreSteady(t *testing.T) {
	for _, c := range []struct {
		old, with string
		want      []string
	}{
		{"", "", []string{"sum", "id", "day"}},
		{`toEpochDays(at)`, `toEpochDays(now())`, []string{"sum", "id"}},
		{`"invertedIndexColumns": []`, `"aggregateMetrics": true`, []string{"id", "day"}},
		{`"upsertConfig": null`, `"fieldConfigList": [{"name": "id", "indexes": {"forward": {"disabled": true}}}]`, []string{"sum", "day"}},
	} {
		if got := shapeWith(t, c.old, c.with).SteadyColumns; !slices.Equal(got, c.want) {
			t.Errorf("%s: %q", c.with, got)
		}
	}
}

func TestAQueryThatTheQuotaTurnsAwayIsSentAgain(t *testing.T) {
	var broker *stub
	broker = serve(t, func(w http.ResponseWriter, r *http.Request) {
		body := `{"resultTable": {"rows": [["a", 7]]}, ` + answered + `}`
		if broker.requests.Load() == 1 {
			body = `{"exceptions": [{"errorCode": 429, "message": "exceeds query quota"}]}`
		}
		reply(http.StatusOK, body)(w, r)
	})
	copies, err := connect(t, Options{}, broker).Copies(t.Context(), "t", CopyQuery{Segments: []string{"a"}})
	if err != nil || copies["a"].Rows != 7 {
		t.Errorf("%+v, %v", copies, err)
	}
}

func TestACountUnderARowFilterIsNoCount(t *testing.T) {
	c := answering(t, `{"resultTable": {"rows": [["a", 7]]}, "rlsFiltersApplied": true, `+answered+`}`)
	if copies, err := c.Copies(t.Context(), "t", CopyQuery{Segments: []string{"a"}}); len(copies) > 0 || !errors.Is(err, errRowFilter) {
		t.Errorf("%+v, %v", copies, err)
	}
}

func TestNoListOfSegmentsIsTooLongToPruneBy(t *testing.T) {
	got := onlySegments(strings.Split("abcdefghijk", ""))
	const want = `(($segmentName IN ('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j') AND $docId >= 0) OR ($segmentName IN ('k') AND $docId >= 0))`
	if got != want {
		t.Error(got)
	}
}
