package stack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// A TableSpec describes a table and its topic. Zero values give two partitions,
// two replicas and no commit during a test.
type TableSpec struct {
	Name        string // "db.name" outside the default database
	Partitions  int
	Replicas    int
	FlushRows   int
	ViaProxy    bool              // reach Kafka through Cluster.KafkaProxy
	Stream      map[string]string // more stream settings
	Topic       map[string]*string
	Filter      string        // rows for which this is true are dropped
	KeepOneIn   int           // a filter lets only the records through whose number divides by this
	RecordAge   time.Duration // how old the records are when they are produced
	NoEventTime bool          // the records have no time, so Pinot fills in its clock
	Upsert      string        // FULL or PARTIAL
	Dedup       bool
	Unnest      bool // each record has three items, and each of them becomes a row
	KeepDays    int  // Pinot's retention
	Pauseless   bool
	Partitioned bool
	Kinesis     bool // read from the stand-in that StartKinesis has started, and not from Kafka
	Stubborn    bool // HangForGood can catch its consumers
	OldLayout   bool // the stream is in tableIndexConfig
	// TextTime, if set, is the table's time column.
	TextTime *TextTime
	// Dimension, if set, is one more dimension of the schema, in JSON.
	Dimension string
	// Overlays are JSON objects, which are laid over the config one after another.
	Overlays []string
}

// A TextTime is a time column that holds each record's time as a date.
type TextTime struct {
	DataType, Format string // as in the schema
	Pattern, Zone    string // what it is written with
}

// A Table is a real-time table with a topic of its own.
type Table struct {
	TableSpec
	cluster *Cluster

	mu       sync.Mutex
	format   Format
	produced int         // records are numbered from 1
	latest   map[int]int // the last record of each key
	lost     [][2]int    // the first and the last number of each run of records that the table is not to have
}

type tableConfig struct {
	TableName string `json:"tableName"`
	TableType string `json:"tableType"`
	Segments  struct {
		SchemaName           string `json:"schemaName"`
		TimeColumnName       string `json:"timeColumnName"`
		Replication          string `json:"replication"`
		ReplicasPerPartition string `json:"replicasPerPartition"`
		PeerDownloadScheme   string `json:"peerSegmentDownloadScheme,omitempty"`
		RetentionUnit        string `json:"retentionTimeUnit,omitempty"`
		RetentionValue       string `json:"retentionTimeValue,omitempty"`
	} `json:"segmentsConfig"`
	Tenants  struct{} `json:"tenants"`
	Metadata struct{} `json:"metadata"`
	Index    struct {
		NullHandling bool              `json:"nullHandlingEnabled"`
		Stream       map[string]string `json:"streamConfigs,omitempty"`
		Partitioning json.RawMessage   `json:"segmentPartitionConfig,omitempty"`
	} `json:"tableIndexConfig"`
	Routing   map[string]string `json:"routing,omitempty"`
	Upsert    json.RawMessage   `json:"upsertConfig,omitempty"`
	Dedup     json.RawMessage   `json:"dedupConfig,omitempty"`
	Ingestion struct {
		Filter     map[string]string   `json:"filterConfig,omitempty"`
		Transforms []map[string]string `json:"transformConfigs,omitempty"`
		Complex    json.RawMessage     `json:"complexTypeConfig,omitempty"`
		Stream     struct {
			Maps      []map[string]string `json:"streamConfigMaps"`
			Pauseless bool                `json:"pauselessConsumptionEnabled,omitempty"`
		} `json:"streamIngestionConfig,omitzero"`
	} `json:"ingestionConfig,omitzero"`
}

const schemaFormat = `{"schemaName": %q, "primaryKeyColumns": ["key"],
  "dimensionFieldSpecs": [{"name": "id", "dataType": "LONG"}, {"name": "key", "dataType": "LONG"}%s],
  "metricFieldSpecs": [{"name": "amount", "dataType": "LONG"}],
  "dateTimeFieldSpecs": [{"name": "timestamp", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH", "granularity": "1:MILLISECONDS"}%s]}`

// CreateTable makes the topic, the schema and the table, and waits until every replica consumes.
func (c *Cluster) CreateTable(ctx context.Context, spec TableSpec) (*Table, error) {
	t := &Table{TableSpec: spec, cluster: c, latest: map[int]int{}}
	if t.Partitions == 0 {
		t.Partitions = 2
	}
	if t.Replicas == 0 {
		t.Replicas = 2
	}
	if t.FlushRows == 0 {
		t.FlushRows = 100_000
	}
	if err := t.createTopic(ctx); err != nil {
		return nil, err
	}
	config, err := t.config().with(t.Overlays)
	if err != nil {
		return nil, err
	}
	if err := t.call(ctx, http.MethodPost, "/schemas", t.schema()); err != nil {
		return nil, err
	}
	if err := t.call(ctx, http.MethodPost, "/tables", string(config)); err != nil {
		return nil, err
	}
	return t, t.AwaitConsuming(ctx)
}

func (t *Table) schema() string {
	var date string
	if t.TextTime != nil {
		date = fmt.Sprintf(`, {"name": "date", "dataType": %q, "format": %q, "granularity": "1:SECONDS"}`, t.TextTime.DataType, t.TextTime.Format)
	}
	var dimension string
	if t.Dimension != "" {
		dimension = ", " + t.Dimension
	}
	return fmt.Sprintf(schemaFormat, t.Name, dimension, date)
}

func (t *Table) createTopic(ctx context.Context) error {
	if t.Kinesis {
		return t.cluster.callKinesis(ctx, "CreateStream", kinesisRequest{StreamName: t.Name, ShardCount: t.Partitions})
	}
	admin := kadm.NewClient(t.cluster.Kafka)
	// A topic that was just deleted lingers for a moment, and a new one has no leaders at first.
	if err := Await(ctx, time.Minute, func() error {
		_, err := admin.CreateTopic(ctx, int32(t.Partitions), 1, t.Topic, t.Name)
		return err
	}); err != nil {
		return fmt.Errorf("create topic %s: %w", t.Name, err)
	}
	return Await(ctx, time.Minute, func() error {
		offsets, err := admin.ListEndOffsets(ctx, t.Name)
		return errors.Join(err, offsets.Error())
	})
}

func (t *Table) kafkaSettings() map[string]string {
	c := t.cluster
	brokers, plugin := c.KafkaAddress, "kafka20"
	if t.ViaProxy {
		brokers = c.KafkaProxy.Address
	}
	if c.AtLeast(1, 3) {
		plugin = "kafka30"
	}
	return map[string]string{
		"streamType":                                   "kafka",
		"stream.kafka.topic.name":                      t.Name,
		"stream.kafka.broker.list":                     brokers,
		"stream.kafka.consumer.type":                   "lowlevel",
		"stream.kafka.consumer.factory.class.name":     "org.apache.pinot.plugin.stream." + plugin + ".KafkaConsumerFactory",
		"stream.kafka.consumer.prop.auto.offset.reset": "smallest",
		"stream.kafka.decoder.class.name":              "FaultyDecoder",
		"stream.kafka.fetch.timeout.millis":            "1000",
	}
}

func (t *Table) config() tableConfig {
	stream := t.kafkaSettings()
	if t.Kinesis {
		stream = t.kinesisSettings()
	}
	stream["realtime.segment.flush.threshold.rows"] = strconv.Itoa(t.FlushRows * t.partitionsPerServer())
	stream["realtime.segment.flush.threshold.time"] = "6h"
	if t.Stubborn {
		stream["stream.kafka.decoder.class.name"] = stubbornDecoder
	}
	maps.Copy(stream, t.Stream)

	config := tableConfig{TableName: t.Name, TableType: "REALTIME"}
	config.Segments.SchemaName, config.Segments.TimeColumnName = t.Name, "timestamp"
	config.Segments.Replication, config.Segments.ReplicasPerPartition = strconv.Itoa(t.Replicas), strconv.Itoa(t.Replicas)
	config.Ingestion.Stream.Maps, config.Ingestion.Stream.Pauseless = []map[string]string{stream}, t.Pauseless
	if t.OldLayout {
		config.Ingestion.Stream.Maps, config.Index.Stream = nil, stream
	}
	if t.TextTime != nil {
		config.Segments.TimeColumnName = "date"
		function := fmt.Sprintf(`toDateTime("timestamp", '%s', '%s')`, strings.ReplaceAll(t.TextTime.Pattern, "'", "''"), t.TextTime.Zone)
		config.Ingestion.Transforms = []map[string]string{{"columnName": "date", "transformFunction": function}}
	}
	if t.Partitioned {
		config.Index.Partitioning = fmt.Appendf(nil, `{"columnPartitionMap": {"key": {"functionName": "Modulo", "numPartitions": %d}}}`, t.Partitions)
	}
	if t.Pauseless {
		config.Segments.PeerDownloadScheme = "http"
	}
	if t.KeepDays > 0 {
		config.Segments.RetentionUnit = "DAYS"
		config.Segments.RetentionValue = strconv.Itoa(t.KeepDays)
	}
	if t.Unnest {
		config.Ingestion.Complex = json.RawMessage(`{"fieldsToUnnest": ["items"]}`)
	}
	if t.Filter != "" {
		config.Ingestion.Filter = map[string]string{"filterFunction": t.Filter}
	}
	if t.KeepOneIn > 0 {
		config.Ingestion.Filter = map[string]string{"filterFunction": fmt.Sprintf("mod(id, %d) > 0", t.KeepOneIn)}
	}
	switch {
	case t.Upsert == "PARTIAL":
		config.Index.NullHandling = true
		config.Upsert = json.RawMessage(`{"mode": "PARTIAL", "partialUpsertStrategies": {"amount": "INCREMENT"}}`)
	case t.Upsert != "":
		config.Upsert = json.RawMessage(fmt.Sprintf(`{"mode": %q}`, t.Upsert))
	case t.Dedup:
		config.Dedup = json.RawMessage(`{"dedupEnabled": true, "hashFunction": "NONE"}`)
	}
	if t.Upsert != "" || t.Dedup {
		config.Routing = map[string]string{"instanceSelectorType": "strictReplicaGroup"}
	}
	return config
}

// Pinot divides the row threshold by the number of partitions that a server consumes.
func (t *Table) partitionsPerServer() int {
	servers := len(t.cluster.Servers)
	return (t.Partitions*t.Replicas + servers - 1) / servers
}

func (t *Table) call(ctx context.Context, method, path, body string) error {
	headers := []string{"Authorization", adminLogin}
	if database, _, ok := strings.Cut(t.Name, "."); ok {
		headers = append(headers, "database", database)
	}
	_, err := Call(ctx, method, t.cluster.ControllerURL+path, body, headers...)
	return err
}

// Post posts to one of the table's routes, such as "pauseConsumption".
func (t *Table) Post(ctx context.Context, route string) error {
	return t.call(ctx, http.MethodPost, "/tables/"+t.Name+"/"+route, "")
}

// Config returns the table's config as Pinot has it, with the keys in order.
func (t *Table) Config(ctx context.Context) (string, error) {
	text, err := t.cluster.Get(ctx, "/tables/"+t.Name+"?type=realtime")
	var reply struct{ Realtime any }
	if err := errors.Join(err, json.Unmarshal(text, &reply)); err != nil {
		return "", err
	}
	text, err = json.Marshal(reply.Realtime)
	return string(text), err
}

// EditConfig replaces the first occurrence of a text in the table's config.
func (t *Table) EditConfig(ctx context.Context, old, with string) error {
	config, err := t.Config(ctx)
	if err != nil {
		return err
	}
	return t.call(ctx, http.MethodPut, "/tables/"+t.Name, strings.Replace(config, old, with, 1))
}

// Drop deletes the table. Its topic stays, so that consumers do not fail while they stop.
func (t *Table) Drop(ctx context.Context) error {
	return t.call(ctx, http.MethodDelete, "/tables/"+t.Name+"?type=realtime", "")
}
