package pinot

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]string{
		"pinot:9000":                            "http://pinot:9000",
		"  http://pinot:9000/ \n":               "http://pinot:9000",
		"HTTPS://gateway/data/pinot/":           "https://gateway/data/pinot",
		"http://pinot:9000/#/query?query=a%20b": "http://pinot:9000",
		"http://pinot:9000/help#/Table":         "http://pinot:9000",
		"jdbc:pinot://pinot:9000?scheme=https":  "https://pinot:9000",
		"[::1]:9000":                            "http://[::1]:9000",
	} {
		if got, err := ParseAddress(text); err != nil || got.String() != want {
			t.Errorf("%q: have %v (%v), want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "http://", "zk://pinot:2181", "pinot:port", "http://admin:hunter2@pinot", "admin:hunter2#x@pinot", "admin:hunter2/x@pinot"} {
		if got, err := ParseAddress(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: have %v (%v), want an error without the password", text, got, err)
		}
	}
}

func TestParseSegmentName(t *testing.T) {
	for name, want := range map[string]string{
		"orders__10003__41__20260301T0912Z": "10003 41 true", "shop.orders__0__0__20260301T0912Z": "0 0 true",
		"up__orders__3__1772358301__x": "false", "orders_2026_0": "false", "orders__-1__0__x": "false", "orders__1__2": "false",
	} {
		if got := fmt.Sprint(parseSegmentName(name)); !strings.HasSuffix(got, want) {
			t.Errorf("%s: have %s, want %s", name, got, want)
		}
	}
}

func TestOnlyKafkaOffsetsAreNumbers(t *testing.T) {
	for offset, want := range map[Offset]bool{"0": true, "8812400": true, "": false, "-1": false, "0812100030": false, `{"shardId-3":"4959"}`: false} {
		if _, got := offset.Number(); got != want {
			t.Errorf("%q: have %v", offset, got)
		}
	}
}

func TestTimeColumn(t *testing.T) {
	field := func(dataType, format string) string {
		return fmt.Sprintf(`{"dateTimeFieldSpecs": [{"name": "other", "format": "EPOCH|DAYS"}, {"name": "ts", "dataType": %q, "format": %q}]}`, dataType, format)
	}
	for schema, want := range map[string]time.Duration{
		field("LONG", "1:SECONDS:EPOCH"):                   time.Second,
		field("INT", "5:MINUTES:EPOCH"):                    5 * time.Minute,
		field("LONG", "EPOCH"):                             time.Millisecond,
		field("LONG", "EPOCH|NANOSECONDS"):                 time.Nanosecond,
		field("LONG", "EPOCH|HOURS|2"):                     2 * time.Hour,
		field("TIMESTAMP", "1:SECONDS:EPOCH"):              time.Millisecond,
		field("INT", "1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd"): 0,
		field("STRING", "SIMPLE_DATE_FORMAT|HH:mm:ss|UTC"): 0,
		field("LONG", ""):                                  0,
		`{"timeFieldSpec": {"incomingGranularitySpec": {"name": "ts", "timeType": "DAYS"}}}`: 24 * time.Hour,
	} {
		if got, err := answering(t, schema).TimeColumn(t.Context(), "t", "ts"); err != nil || got.Unit != want {
			t.Errorf("%s: have %s (%v), want %s", schema, got.Unit, err, want)
		}
	}
}

func TestContents(t *testing.T) {
	for body, want := range map[string]string{
		`{"resultTable": {"rows": [[7, 1.772358301E9]]}}`:                                       "7 2026-03-01",
		`{"resultTable": {"rows": [[0, "-Infinity"]]}}`:                                         "0 0001-01-01",
		`{"resultTable": {"rows": [[0, null]]}}`:                                                "0 0001-01-01",
		`{"resultTable": {"rows": [[0, -9223372036854775808]]}}`:                                "0 0001-01-01",
		`{"resultTable": {"rows": [[7, 1]]}, "exceptions": [{"errorCode": 305}]}`:               "code 305",
		`{"resultTable": {"rows": [[7, 1]]}, "numServersQueried": 2, "numServersResponded": 1}`: "partial",
		`{"exceptions": []}`: "no result",
	} {
		got, err := answering(t, body).Contents(t.Context(), "t", TimeColumn{Name: "ts", Unit: time.Second})
		if text := fmt.Sprint(got.Rows, " ", got.Latest.UTC(), err); !strings.Contains(text, want) {
			t.Errorf("%s: have %s, want %s", body, text, want)
		}
	}
}

func TestTableConfig(t *testing.T) {
	got, err := answering(t, `{"REALTIME": {"upsertConfig": {"mode": "FULL", "dropOutOfOrderRecord": true}, "dedupConfig": {},
		"tableIndexConfig": {"streamConfigs": {"streamType": "kafka", "stream.kafka.topic.name": "a", "stream.kafka.broker.list": "${KAFKA}",
		"stream.kafka.partition.ids": "0, 2,5-6", "realtime.segment.flush.threshold.time": "1d12h", "sasl.jaas.config": "hunter2"}}}}`).TableConfig(t.Context(), "t")
	want := TableConfig{Tenant: "DefaultTenant", Upsert: true, OrderSensitive: true, DropsOutOfOrder: true, Dedup: true, Layout: NoIngestionConfig,
		Streams: []Stream{{Type: "kafka", Topic: "a", Brokers: "${KAFKA}", Partitions: []int{0, 2, 5, 6}, FlushTime: 36 * time.Hour, FetchBytes: DefaultFetchBytes}}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestUnknownValuesStayUnknown(t *testing.T) {
	got, err := answering(t, `{"segmentToConsumingInfoMap": {"t__0__1__x": [{"serverName": "s", "lastConsumedTimestamp": 1772358301442, "partitionOffsetInfo": {
		"currentOffsetsMap": {"0": "5"}, "latestUpstreamOffsetMap": {"0": "NOT_CALCULATED"}, "availabilityLagMsMap": {"0": "1772358301443"}}}]}}`).Consumers(t.Context(), "t")
	want := []Consumer{{Segment: "t__0__1__x", Sequence: 1, Server: "s", Offset: "5", LastRow: time.UnixMilli(1772358301442)}}
	if diff := cmp.Diff(want, got.List); err != nil || diff != "" {
		t.Error(err, diff)
	}
	// Read as empty, these would say that nothing consumes and that nobody has paused the table.
	empty := answering(t, `{}`)
	_, consumersErr := empty.Consumers(t.Context(), "t")
	_, viewErr := empty.IdealState(t.Context(), "t")
	if _, pauseErr := empty.Pause(t.Context(), "t"); consumersErr == nil || viewErr == nil || pauseErr == nil {
		t.Errorf("{} was taken for an answer: %v; %v; %v", consumersErr, viewErr, pauseErr)
	}
}

func TestViewKeepsTheNewestByNumber(t *testing.T) {
	got, err := answering(t, `{"OFFLINE": null, "REALTIME": {"t__0__10__x": {"a": "CONSUMING"}, "t__0__9__x": {"a": "ERROR"}, "uploaded": {"a": "ONLINE"}}}`).IdealState(t.Context(), "t")
	want := View{
		Newest:     map[int]Segment{0: {"t__0__10__x", 10, map[string]State{"a": Consuming}}},
		Errors:     []Segment{{"t__0__9__x", 9, map[string]State{"a": Error}}},
		Servers:    []string{"a"},
		HasUploads: true,
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestPlaceholdersInStreamSettings(t *testing.T) {
	got := parseStream(streamSettings{
		"streamType":                                   "${TYPE:kafka}",
		"stream.kafka.topic.name":                      "${TOPIC:orders}",
		"stream.kafka.broker.list":                     "${BROKERS:a:9092}",
		"stream.kafka.partition.ids":                   "${IDS:0-1}",
		"stream.kafka.isolation.level":                 "${ISOLATION}",
		"stream.kafka.consumer.prop.auto.offset.reset": "${FROM:smallest}",
		"realtime.segment.flush.threshold.time":        "${FLUSH:35m}",
		"realtime.segment.offsetAutoReset.enable":      "${SKIP:false}",
	})
	got.Unshared = nil
	want := Stream{
		Type: "kafka", Topic: "${TOPIC:orders}", Brokers: "${BROKERS:a:9092}", Partitions: []int{0, 1}, FlushTime: 35 * time.Minute, FetchBytes: DefaultFetchBytes,
		TopicIsGuess: true, SubsetIsGuess: true, FlushTimeIsGuess: true, ReadCommitted: true, AutoResetSet: true, AutoReset: true,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("have %+v\nwant %+v", got, want)
	}
}
