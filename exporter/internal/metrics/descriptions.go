package metrics

func describe(name, help string, labels ...string) *description {
	return &description{name, help, labels}
}

var (
	up               = describe("pinot_up", "Whether a controller listed the tables at the last attempt.")
	serverUp         = describe("pinot_server_up", "Whether a server that has consuming replicas is connected to ZooKeeper.", "server")
	controllerInfo   = describe("pinot_controller_info", "The address of the first controller, for the commands in alerts.", "url")
	serverAnswering  = describe("pinot_server_answering", "0 while a server keeps the controller waiting. Absent otherwise.", "server")
	adminPortUp      = describe("pinot_server_admin_port_up", "0 while another server hangs, and this one cannot be asked itself. Absent otherwise.", "server")
	streamUp         = describe("pinot_stream_up", "Whether Pinot's servers or the exporter can reach a Kafka cluster. Needs Kafka access.", "stream")
	kafkaConfigs     = describe("pinot_exporter_kafka_configs_readable", "Whether the exporter may read the config of every topic that it reads in a Kafka cluster.", "stream")
	unmatchedPattern = describe("pinot_exporter_unmatched_pattern", "1 for each name or pattern of a flag or a rule that applies to no table.", "setting", "pattern")
	kafkaUp          = describe("pinot_exporter_kafka_up", "Whether the exporter can read every topic that it needs of a Kafka cluster.", "stream")
	shards           = describe("pinot_exporter_shards", "How many exporters share the tables. The label is this one's number.", "shard")
	pollInterval     = describe("pinot_exporter_poll_interval_seconds", "The poll interval that was asked for.")
	causeInfo        = describe("pinot_cause_info", "What each cause means, for the text of alerts.", "cause", "summary", "next_step")
	reasonInfo       = describe("pinot_unknown_reason_info", "What each reason for UNKNOWN means, for the text of alerts.", "reason", "summary", "next_step")
	delayInfo        = describe("pinot_late_reason_info", "What each reason for being late means, for the text of alerts.", "reason", "summary", "next_step")

	tableStaleness = describe("pinot_table_staleness_seconds", "The worst staleness of the table's partitions. Where it is not exact, the label says which bound it is.", "table", "bound")
	commitTime     = describe("pinot_table_commit_seconds", "The longest that a partition's last commit kept it from reading, to within a poll. The label marks one that fell between two polls.", "table", "bound")
	tableStatus    = describe("pinot_table_status", "1 for the table's status. CRITICAL_LAG is left to the alert rules.", "table", "status")
	tableUnknown   = describe("pinot_table_unknown", "1 for each reason why the table, or part of it, cannot be judged.", "table", "reason")
	nextStep       = describe("pinot_table_next_step_info", "What to do about each cause of a stall. It fits the table's kind and release.", "table", "cause", "next_step")
	dropClue       = describe("pinot_table_drop_clue_info", "Why records become no rows: the class and the place of Pinot's exception, or their form and where to search. At most one series a table.", "table", "exception", "search")
	tableClue      = describe("pinot_table_clue_info", "The class and the place of Pinot's exception behind a stall, or where to search for it. At most one series a table.", "table", "exception", "search")
	tableOwner     = describe("pinot_table_owner_info", "The labels that the config's owners give the table.", "table", "team", "tier")
	tablePaused    = describe("pinot_table_paused", "Whether the table is paused or disabled.", "table")
	pauseInfo      = describe("pinot_table_pause_info", "1 while the table is paused: by guard, operator or pinot, or disabled.", "table", "by", "reason")
	pauseDeadline  = describe("pinot_table_pause_deadline_timestamp_seconds", "When the remediator's pause of the table should be over.", "table")
	backfill       = describe("pinot_table_backfill_stream", "1 if the table has a backfill stream, as freshness setup gives it.", "table")
	skipDeadline   = describe("pinot_table_skip_deadline_timestamp_seconds", "When the remediator should have turned Pinot's offset auto reset off again.", "table")
	pollSuccess    = describe("pinot_table_poll_success", "Whether the last poll of the table succeeded.", "table")
	pollDuration   = describe("pinot_table_poll_duration_seconds", "How long the last poll took, with any wait for the request cap.", "table")
	pollPeriod     = describe("pinot_table_poll_period_seconds", "Time between the last two polls. It grows when the request cap is reached.", "table")
	pollTime       = describe("pinot_table_last_poll_success_timestamp_seconds", "When the table was last read.", "table")
	querySuccess   = describe("pinot_table_query_success", "Whether the last row count succeeded.", "table")
	tableRows      = describe("pinot_table_rows", "Rows in the real-time table, by the broker. Replaced upsert rows count.", "table")
	latestEvent    = describe("pinot_table_latest_event_timestamp_seconds", "The greatest value of the table's time column.", "table")

	replicasExpected   = partitionMetric("replicas_expected", "Replicas of the partition's newest segment in the ideal state.")
	replicasConsuming  = partitionMetric("replicas_consuming", "Replicas that are moving, idle or committing.")
	partitionStall     = partitionMetric("stall_seconds", "The longest stall in the partition; 0 while all is moving or idle.")
	partitionCause     = partitionMetric("cause_seconds", "How long a cause has lasted. Where two cannot be told apart, both are given.", "cause", "kind")
	partitionProved    = partitionMetric("proved_stall_seconds", "How long a stall has had no routine explanation, such as a commit. Absent while one is possible.")
	partitionLag       = partitionMetric("lag_records", "Records that the replica furthest behind has yet to read.")
	partitionStaleness = partitionMetric("staleness_seconds", "How long the oldest record that a query may lack has waited. Where it is not exact, the label says which bound it is.", "bound")
	partitionLate      = partitionMetric("late_reason", "1 for why a partition that is not stalled is late. The server is that of its slowest replica.", "reason", "server")
	lateRate           = partitionMetric("late_records_per_second", "The rates of a late partition: arriving, read, and the limit, the usual rate or that of the others.", "of")
	lateCommits        = partitionMetric("late_commit_ratio", "The share of its time that a late partition spends in commits. Absent at 0.")
	pausedBacklog      = partitionMetric("paused_backlog_records", "Offsets that wait while the partition is paused. Needs Kafka access.")
	partitionLagTime   = partitionMetric("lag_seconds", "Age of the record at which the replica furthest behind stands.")
	partitionCatchUp   = partitionMetric("catch_up_seconds", "Time until the lag is gone at the recent pace. Absent unless it is shrinking.")
	partitionOffset    = partitionMetric("current_offset", "The next offset that the replica furthest ahead will read.")
	partitionUpstream  = partitionMetric("upstream_offset", "The end of the stream partition.")
	retentionLeft      = partitionMetric("retention_left_seconds", "Time until Kafka may delete a record that Pinot has not committed. Needs Kafka access.")
	retention          = describe("pinot_table_stream_retention_seconds", "The shortest retention of the table's topics. Needs Kafka access.", "table")

	accountSuccess  = describe("pinot_table_account_success", "Whether the last round of the table's account made all its reads. It is 0 until the first.", "table")
	accountTime     = describe("pinot_table_account_timestamp_seconds", "When the table's records were last accounted for. Absent while there is no account.", "table")
	rowsPerOffset   = partitionMetric("rows_per_offset", "Rows in the consuming segment, for each offset that it has read.")
	rowsFall        = partitionMetric("rows_fall_ratio", "The share of its usual rows that the recent records lack, on a table with a filter, a rollup or an unnest. Absent at 0.")
	droppedRatio    = partitionMetric("dropped_ratio", "The share of recent records that became no row, though the config explains no drop. Absent unless that is proved.")
	findingOffsets  = partitionMetric("finding_offsets", "Offsets that each kind of finding is about, accepted or not.", "finding")
	missingOffsets  = partitionMetric("missing_offsets", "Offsets of a range that queries lack, by whether the stream still has them.", "finding", "first", "last", "in_stream")
	findingAccepted = partitionMetric("finding_accepted", "1 for each kind of finding that accepted_losses or --accept-config-drops has settled.", "finding")
	faultySegments  = partitionMetric("faulty_segments", "Segments whose copies have a kind of fault. Absent if there are none.", "finding")
	replicaRows     = partitionMetric("diverged_rows", "Rows of the poorest and the richest replica of a segment whose replicas differ.", "segment", "replica")

	segmentStall    = segmentMetric("stall_seconds", "How long the replica has had work and made no progress, whatever the verdict; 0 while moving or idle.")
	segmentLag      = segmentMetric("lag_records", "Records that the replica has yet to read.")
	segmentOffset   = segmentMetric("current_offset", "The next offset that the replica will read.")
	segmentUpstream = segmentMetric("upstream_offset", "The end of the stream partition.")
	segmentState    = segmentMetric("consuming", "Pinot's consumerState: 1 for CONSUMING, which a frozen consumer says too, 0 for NOT_CONSUMING.")
	segmentLastRow  = segmentMetric("last_row_timestamp_seconds", "When the replica last indexed a row, by its server's clock.")
	segmentAvailLag = segmentMetric("availability_lag_seconds", "How old the last row was when it was indexed. It freezes when consumption stops.")
)

func partitionMetric(name, help string, more ...string) *description {
	return describe("pinot_partition_"+name, help, append([]string{"table", "partition"}, more...)...)
}

func segmentMetric(name, help string) *description {
	return describe("pinot_segment_"+name, help, "table", "partition", "segment", "server")
}
