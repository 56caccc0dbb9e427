package pinot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

// With several topics, Pinot's partition id is the topic's position times this, plus the stream's partition.
const partitionsPerTopic = 10000

const defaultFlushTime = 6 * time.Hour

// DefaultFetchBytes is that of Kafka's client.
const DefaultFetchBytes = 1 << 20

// TableConfig is what matters here of a table's config. Pinot's own holds stream passwords; this does not.
type TableConfig struct {
	Streams    []Stream
	TimeColumn string
	// Tenant is that of its servers.
	Tenant    string
	Pauseless bool
	// Protection is the table's own mode, which outranks the cluster's and the servers'.
	Protection Protection
	Upsert     bool
	// OrderSensitive is set for partial upsert and the out-of-order options, where a row's value
	// depends on the rows before it, so that reading a record twice gives another result.
	OrderSensitive bool
	Dedup          bool
	// Partitioned means that segments say which keys they hold, so that queries can leave the others out.
	Partitioned bool
	// PrunesByPartition means that the broker does leave them out.
	PrunesByPartition bool
	Layout            Layout
	Filters, Rollup   bool
	// DropsMismatched means that a record whose key belongs to another partition becomes no row.
	DropsMismatched bool
	// SplitsRecords means that by the config a record may become several rows.
	SplitsRecords bool
	// TimeFromClock means that the time column holds when a row was indexed, so it differs at each reading of a record.
	TimeFromClock bool
	// CompactsAtCommit means that a commit leaves out the upsert rows that have been replaced.
	CompactsAtCommit bool
	// DropsOutOfOrder means that an upsert record which is older than its key's row becomes no row.
	DropsOutOfOrder bool
	// ForgetsKeys means that an upsert table drops old or deleted keys from its servers' memory.
	ForgetsKeys bool
	// Tiered means that older segments move to servers of their own.
	Tiered bool
	// TasksRewriteSegments means that a minion task removes rows from finished segments, or merges or deletes them.
	TasksRewriteSegments bool
	// Retention is how long Pinot keeps a segment after its newest event. 0 is for ever.
	Retention time.Duration
}

// A Layout says what a config lacks of the place for several streams. One that lacks any of it has its stream in tableIndexConfig.
type Layout int

// The layouts.
const (
	StreamList Layout = iota
	NoStreamList
	NoStreamIngestionConfig
	NoIngestionConfig
)

// A Stream is one topic that a table reads.
type Stream struct {
	Type          string // kafka, kinesis, pulsar...
	Topic         string // as written
	Brokers       string // as written, so it may hold ${VAR}
	Partitions    []int  // nil: all
	ReadCommitted bool
	FromSmallest  bool // where a consumer with no offset starts
	// ResetsToEarliest means that Kafka's client answers an expired offset with the oldest record, and not with the end of the log.
	ResetsToEarliest bool
	FlushTime        time.Duration
	RateLimit        RateLimit
	Decoder          Decoder
	// StopsAtUndecodable means that a record which cannot be decoded may take every replica OFFLINE, each time that it is read.
	StopsAtUndecodable bool
	// FetchBytes is the most that a consumer asks Kafka for at once.
	FetchBytes int
	// Each of these marks a setting that is a placeholder, so that the servers' value is not known. FlushTime and Partitions have its default.
	TopicIsGuess, SubsetIsGuess, FlushTimeIsGuess bool
	// Unshared has the keys of those of its settings that a backfill stream must not inherit.
	Unshared []string
	// Backfill marks a stream that holds records which another one skipped.
	Backfill bool
	// AutoResetSet means that it has some setting of Pinot's offset auto reset, and AutoReset that this is on.
	AutoResetSet, AutoReset bool
	AutoResetNote           string // that of AutoResetOn
}

// IsKafka reports whether the stream is a Kafka topic.
func (s Stream) IsKafka() bool { return s.Type == "kafka" }

// Locate turns Pinot's partition id into a position in Streams and that stream's partition.
func (c TableConfig) Locate(id int) (stream, partition int) {
	if len(c.Streams) > 1 {
		return id / partitionsPerTopic, id % partitionsPerTopic
	}
	return 0, id
}

// PartitionID is the reverse of Locate.
func (TableConfig) PartitionID(stream, partition int) int {
	return stream*partitionsPerTopic + partition
}

// StreamOf returns the stream behind a partition id, or the zero Stream if the config no longer has it.
func (c TableConfig) StreamOf(id int) Stream {
	if stream, _ := c.Locate(id); stream < len(c.Streams) {
		return c.Streams[stream]
	}
	return Stream{}
}

type tableConfigJSON struct {
	Segments struct {
		TimeColumnName string `json:"timeColumnName"`
		retentionJSON
	} `json:"segmentsConfig"`
	Tenants struct {
		Server string `json:"server"`
	} `json:"tenants"`
	Task    tasksJSON `json:"task"`
	Routing struct {
		Pruners []string `json:"segmentPrunerTypes"`
	} `json:"routing"`
	Tiers []struct{} `json:"tierConfigs"`
	Index struct {
		StreamConfigs map[string]string `json:"streamConfigs"`
		Rollup        bool              `json:"aggregateMetrics"`
		Partitioning  struct {
			Columns map[string]struct{} `json:"columnPartitionMap"`
		} `json:"segmentPartitionConfig"`
	} `json:"tableIndexConfig"`
	Ingestion *struct {
		rowSettingsJSON
		Stream *struct {
			Maps       []map[string]string `json:"streamConfigMaps"`
			Pauseless  bool                `json:"pauselessConsumptionEnabled"`
			Protection string              `json:"oomProtection"`
			// Releases before 1.6 leave this out of their replies.
			DropsMismatched bool `json:"dropRecordOnPartitionMismatch"`
		} `json:"streamIngestionConfig"`
	} `json:"ingestionConfig"`
	Upsert *struct {
		Mode             string `json:"mode"`
		DropOutOfOrder   bool   `json:"dropOutOfOrderRecord"`
		OutOfOrderColumn string `json:"outOfOrderRecordColumn"`
		CompactsAtCommit bool   `json:"enableCommitTimeCompaction"`

		KeysLive        float64 `json:"metadataTTL"`
		DeletedKeysLive float64 `json:"deletedKeysTTL"`
	} `json:"upsertConfig"`
	Dedup *struct {
		Enabled *bool `json:"dedupEnabled"`
	} `json:"dedupConfig"`
}

func (j *tableConfigJSON) layout() Layout {
	switch {
	case j.Ingestion == nil:
		return NoIngestionConfig
	case j.Ingestion.Stream == nil:
		return NoStreamIngestionConfig
	case len(j.Ingestion.Stream.Maps) == 0:
		return NoStreamList
	}
	return StreamList
}

func (j *tableConfigJSON) streams() []map[string]string {
	switch {
	case j.layout() == StreamList:
		return j.Ingestion.Stream.Maps
	case j.Index.StreamConfigs != nil:
		return []map[string]string{j.Index.StreamConfigs}
	}
	return nil
}

func tableConfigRequest(table string) request {
	return get("table_config", tablePath(table, "?type=realtime"))
}

func (c *Client) readTableConfig(ctx context.Context, table string) (*tableConfigJSON, error) {
	var reply struct {
		Realtime *tableConfigJSON `json:"REALTIME"`
	}
	if err := c.readJSON(ctx, tableConfigRequest(table), &reply); err != nil {
		return nil, err
	}
	if reply.Realtime == nil { // up to 1.3 a missing table is 200 {}
		return nil, fmt.Errorf("real-time table %q: %w", table, ErrNotFound)
	}
	c.noteSecrets(reply.Realtime)
	return reply.Realtime, nil
}

// TableConfig reads the table's config.
func (c *Client) TableConfig(ctx context.Context, table string) (TableConfig, error) {
	j, err := c.readTableConfig(ctx, table)
	if err != nil {
		return TableConfig{}, err
	}
	config := TableConfig{
		TimeColumn:  guess(j.Segments.TimeColumnName),
		Tenant:      untrusted.Line(cmp.Or(j.Tenants.Server, "DefaultTenant")),
		Layout:      j.layout(),
		Pauseless:   j.layout() <= NoStreamList && j.Ingestion.Stream.Pauseless,
		Partitioned: len(j.Index.Partitioning.Columns) > 0,
		Upsert:      j.Upsert != nil && !strings.EqualFold(j.Upsert.Mode, "NONE"),
		Dedup:       j.Dedup != nil && (j.Dedup.Enabled == nil || *j.Dedup.Enabled),
	}
	config.OrderSensitive = config.Upsert &&
		(strings.EqualFold(j.Upsert.Mode, "PARTIAL") || j.Upsert.DropOutOfOrder || j.Upsert.OutOfOrderColumn != "")
	if j.layout() <= NoStreamList {
		config.Protection = tableProtection(j.Ingestion.Stream.Protection)
		config.DropsMismatched = config.Partitioned && j.Ingestion.Stream.DropsMismatched
	}
	config.CompactsAtCommit = config.Upsert && j.Upsert.CompactsAtCommit
	config.DropsOutOfOrder = config.Upsert && j.Upsert.DropOutOfOrder
	config.ForgetsKeys = config.Upsert && (j.Upsert.KeysLive > 0 || j.Upsert.DeletedKeysLive > 0)
	config.PrunesByPartition = config.Partitioned && slices.ContainsFunc(j.Routing.Pruners, func(p string) bool { return strings.EqualFold(p, "partition") })
	config.Tiered = len(j.Tiers) > 0
	config.TasksRewriteSegments = j.Task.rewriteSegments()
	config.Retention = j.Segments.period()
	config.Rollup = j.Index.Rollup
	if j.Ingestion != nil {
		config.Rollup = config.Rollup || len(j.Ingestion.Aggregations) > 0
		config.Filters = j.Ingestion.Filter.Function != ""
		config.SplitsRecords = j.Ingestion.splitsRecords()
		config.TimeFromClock = j.Ingestion.takesFromClock(config.TimeColumn)
	}
	for _, settings := range j.streams() {
		config.Streams = append(config.Streams, c.streamOfRelease(ctx, settings))
	}
	return config, nil
}

// Where a placeholder hides a setting that a guard goes by, the more dangerous value is assumed.
func parseStream(settings streamSettings) Stream {
	own := func(name string) string { return strings.TrimSpace(settings.guess(settings.ownKey(name))) }
	isolation := settings.firstSet(settings.ownKey("isolation.level"), "isolation.level")
	flushTime := settings.firstSet("realtime.segment.flush.threshold.time", "realtime.segment.flush.threshold.time.llc")
	brokers := strings.TrimSpace(settings[settings.firstSet(settings.ownKey("broker.list"), "bootstrap.servers")])
	const offsetCriterion = "consumer.prop.auto.offset.reset"
	s := Stream{
		Type:             untrusted.Line(strings.ToLower(settings.guess("streamType"))),
		Topic:            untrusted.Line(strings.TrimSpace(settings[settings.ownKey("topic.name")])),
		TopicIsGuess:     settings.isGuess(settings.ownKey("topic.name")),
		Brokers:          untrusted.Line(withoutURLSecrets(brokers)),
		Partitions:       parsePartitions(own("partition.ids")),
		SubsetIsGuess:    settings.isGuess(settings.ownKey("partition.ids")),
		ReadCommitted:    strings.TrimSpace(settings[isolation]) == "read_committed" || settings.isGuess(isolation),
		FromSmallest:     strings.EqualFold(own(offsetCriterion), "smallest") && !settings.isGuess(settings.ownKey(offsetCriterion)),
		ResetsToEarliest: strings.EqualFold(strings.TrimSpace(settings.guess("auto.offset.reset")), "earliest"),
		FlushTime:        parseFlushTime(settings.guess(flushTime)),
		RateLimit:        parseRateLimit(settings),
		FetchBytes:       parseFetchBytes(settings.guess(fetchBytesKey)),
		Decoder:          parseDecoder(settings),
		FlushTimeIsGuess: settings.isGuess(flushTime),
		Backfill:         strings.EqualFold(settings.guess(backfillKey), "true"),
		AutoReset:        strings.EqualFold(settings[autoResetKey], "true") || settings.isGuess(autoResetKey),
		AutoResetNote:    untrusted.Line(settings[autoResetNoteKey]),
	}
	s.StopsAtUndecodable = strings.EqualFold(settings[stopOnDecodeErrorKey], "true") || settings.isGuess(stopOnDecodeErrorKey)
	for key := range settings {
		s.AutoResetSet = s.AutoResetSet || strings.HasPrefix(key, autoResetPrefix)
		if notForBackfill.MatchString(key) {
			s.Unshared = append(s.Unshared, key)
		}
	}
	slices.Sort(s.Unshared)
	return s
}

// parsePartitions reads ids and ranges, such as 0,4-7.
func parsePartitions(list string) (ids []int) {
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.Atoi(strings.TrimSpace(from))
		last, err2 := strconv.Atoi(strings.TrimSpace(to))
		if err1 != nil || err2 != nil {
			continue
		}
		for id := first; id <= min(last, partitionsPerTopic) && len(ids) <= partitionsPerTopic; id++ {
			ids = append(ids, id)
		}
	}
	return ids
}

func parseFetchBytes(text string) int {
	if bytes, err := strconv.Atoi(strings.TrimSpace(text)); err == nil && bytes > 0 {
		return bytes
	}
	return DefaultFetchBytes
}

// Pinot takes a period such as 1d12h, or milliseconds.
func parseFlushTime(text string) time.Duration {
	if d, err := model.ParseDuration(strings.ToLower(text)); err == nil && d > 0 {
		return time.Duration(d)
	}
	if d, err := time.ParseDuration(text + "ms"); err == nil && d > 0 {
		return d
	}
	return defaultFlushTime
}
