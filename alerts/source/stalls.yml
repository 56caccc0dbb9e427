# Tables that are known to be well, or stopped on purpose. The remediator's own pause settles nothing.
# Where Pinot cannot show that a quiet partition is idle, having no fault in sight is as good as it gets.
- record: pinot_guard:settled
  expr: |
    max by (${table}) (
      pinot_table_status{status=~"HEALTHY|PAUSED|DROPPING_RECORDS"}
      or (
        pinot_table_unknown{reason="no_stream_offsets"}
        or pinot_table_unknown{reason="backlog_unconfirmed"} unless on (${cluster}) pinot_exporter_kafka_up
      ) unless on (${table}) pinot_table_unknown{reason!~"no_stream_offsets|backlog_unconfirmed"}
    )
    unless on (${table}) pinot_table_status{status="STALLED_COMMIT"}
    unless on (${table}) pinot_table_pause_info{by="guard"}

# Since when a partition has been over its threshold, or 0 once it has recovered. Only good news ends it:
# a missed scrape, an UNKNOWN, or an exporter that restarts and counts from 0 does not.
- record: pinot_guard:stalled_since
  latch:
    starts: |
      max by (${table}, partition) (
        pinot_partition_cause_seconds{kind=~"dead|stuck"} >= on (${table}) group_left () ${threshold "stall_seconds"}
        or pinot_partition_proved_stall_seconds >= on (${table}) group_left () ${threshold "proved_seconds"}
        or pinot_partition_cause_seconds{kind="dead"} >= on (${table}) group_left () ${threshold "dead_seconds"}
      ) * 0 + time()
    lasts: |
      and on (${table}) last_over_time(pinot_guard:last_seen[1h]) >= 0
      unless on (${table}) pinot_guard:settled
      unless on (${table}, partition) (
        max by (${table}, partition) (pinot_partition_stall_seconds) == 0
        unless on (${table}) pinot_table_pause_info{by="guard"}
      )

- alert: PinotStalledCommit
  table_expr: max by (${table}) (pinot_guard:stalled_since > 0)
  severity: warning
  summary: "{{ $labels.table }} has stopped ingesting on some replica or partition"
  partitions: ${stalledPartitions}
  cause: ${stallCause}
  check: ${nextStep}
  threshold: >-
    ${readThresholds}${showThreshold "stall_seconds"} s without progress,
    ${showThreshold "proved_seconds"} s if that is proved, or
    ${showThreshold "dead_seconds"} s if known to be dead
  broker_rows: ${brokerRows}
  remediation: ${remediation}
  description: ${stallSentence}
  exception: ${exception}
  log: ${logSearch}
