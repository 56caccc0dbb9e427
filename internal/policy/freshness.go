package policy

import (
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// Backfillable says why a table can have no backfill stream. Backfilled records arrive late, and on another partition.
func Backfillable(table pinot.TableConfig) Objection {
	objection := whyNoBackfill(table)
	if objection != none {
		objection.Detail += " Let the table catch up instead: raise its rate limit, or add partitions or servers."
	}
	return objection
}

func whyNoBackfill(table pinot.TableConfig) Objection {
	switch {
	case table.Upsert:
		return UpsertTable.because("An upsert table keeps its keys by partition, so backfilled records would not meet the rows that they replace.")
	case table.Dedup:
		return DedupTable.because("A dedup table keeps its keys by partition, so backfilled records would get past the check for duplicates.")
	case table.Partitioned:
		return PartitionedTable.because("The table has a segmentPartitionConfig. A backfill segment mixes all partitions, and queries that prune by partition could miss it.")
	case table.Pauseless:
		return PauselessTable.because("Pinot allows no second stream on a table with pauseless consumption.")
	case !readsOneWholeTopic(table):
		return UnsupportedStream.because("Backfill needs a table that reads the whole of one Kafka topic.")
	}
	return none
}

// readsOneWholeTopic allows for a backfill stream after the topic.
func readsOneWholeTopic(table pinot.TableConfig) bool {
	sources := where(table.Streams, func(s pinot.Stream) bool { return !s.Backfill })
	if len(sources) != 1 || len(table.Streams) > 2 {
		return false
	}
	first := table.Streams[0]
	return !first.Backfill && first.IsKafka() && first.Partitions == nil
}

// BackfillStream returns the stream that takes the table's gaps, or says why they may not be copied.
func BackfillStream(name string, table pinot.TableConfig, settings config.TableSettings) (pinot.Stream, Objection) {
	if !settings.Freshness {
		return pinot.Stream{}, FreshnessOff.because("Skips and backfill are off for this table. Set freshness: true for it, under remediation.tables in the config.")
	}
	if objection := Backfillable(table); objection != none {
		return pinot.Stream{}, objection
	}
	return ConfiguredBackfill(name, table)
}

// ConfiguredBackfill returns the backfill stream of a table that is Backfillable, or says what is wrong with its settings.
func ConfiguredBackfill(name string, table pinot.TableConfig) (pinot.Stream, Objection) {
	switch streams := table.Streams; {
	case len(streams) == 1:
		return pinot.Stream{}, BackfillNotReady.because("The table has no backfill stream. Run %s.", command.Setup(name))
	case !streams[1].ReadCommitted:
		return pinot.Stream{}, BackfillNotReady.because("The backfill stream would read a copy that was rolled back. Set its stream.kafka.isolation.level to read_committed.")
	case !streams[0].FromSmallest || !streams[1].FromSmallest:
		return pinot.Stream{}, BackfillNotReady.because("With several topics, a resume can jump to the end of one. Set auto.offset.reset to smallest on both streams.")
	}
	return table.Streams[1], none
}

// BackfillPartition is Pinot's id of the one partition that copies are written to.
func BackfillPartition() int { return pinot.TableConfig{}.PartitionID(1, 0) }

// Objections that the ledger shares with the policy.
var (
	WithoutKafka   = NoKafkaAccess.because("Only Kafka has the records of a gap. Turn on --kafka.enabled.")
	WithoutService = BackfillNotReady.because("A skip needs the running service, which copies the gap. Start it first.")
	OldPinot       = ReleaseTooOld.because("This Pinot cannot move one partition to the end of its stream. Upgrade it to 1.5, or let the table catch up.")
)

// MayValidate says why a table should not be validated now, to start its new backfill stream. Validation would also repair it unasked.
func MayValidate(c Case) Objection {
	if objection := c.TableObjection(); objection != none {
		return objection
	}
	if c.Stalled() {
		return TableStalled.because("The table is stalled (%s). First run %s.", c.Verdict.Cause, command.Heal(c.Table))
	}
	// Auto reset acts on partitions that have stopped, and none has.
	look := *c.Look
	look.Config.Streams = slices.Clone(look.Config.Streams)
	look.Config.Streams[0].AutoReset = false
	c.Look = &look
	return c.guardObjection(Action{Remedy: config.Validate, Partition: BackfillPartition()})
}
