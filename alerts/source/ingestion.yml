- record: pinot_guard:when_critical_lag
  expr: |
    max by (${table}) (last_over_time(pinot_partition_lag_records[1m])) > on (${table}) ${threshold "lag_records"}
    or max by (${table}) (pinot_guard:held{alertname="PinotCriticalLag"})

- alert: PinotCriticalLag
  table_expr: pinot_guard:when_critical_lag
  for: 2m
  severity: warning
  summary: "{{ $labels.table }} is far behind its stream"
  cause: >-
    {{ range ${ofTable "topk(1, pinot_partition_lag_records{%s})"} -}}
    lagging: partition {{ .Labels.partition }} is {{ printf "%.0f" .Value }} records behind, and
    {{ range printf "max(pinot_partition_catch_up_seconds{cluster=%q, namespace=%q, table=%q, partition=%q})" $labels.cluster $labels.namespace $labels.table .Labels.partition | query -}}
    will catch up in about {{ humanizeDuration .Value }}{{ else }}is not catching up{{ end }}{{ else }}cannot be seen just now{{ end }}
  check: ${lateStep} No repair helps with lag.
  threshold: ${readThresholds}${showThreshold "lag_records"} records
  broker_rows: ${brokerRows}
  remediation: ${remediation}
  description: The table reads its stream, but a partition is further behind than its threshold. Queries lack the newest records.

# It starts a skip, so unlike the others it does not go on firing while the table cannot be judged.
- record: pinot_guard:stale_partitions
  expr: |
    (
      max by (${table}, partition) (last_over_time(pinot_partition_lag_seconds[45s])) > on (${table}) group_left () ${threshold "freshness_seconds"}
      or max by (${table}, partition) (last_over_time(pinot_partition_lag_records[45s])) > on (${table}) group_left () ${threshold "freshness_records"}
    )
    and on (${table}) last_over_time(pinot_table_backfill_stream[45s])
    unless max by (${table}, partition) (last_over_time(pinot_partition_catch_up_seconds[45s]))
      <= on (${table}) group_left () ${threshold "catch_up_seconds"}
    unless on (${table}) (pinot_guard:stalled_since > 0 or pinot_table_status{status="PAUSED"})

- alert: PinotFreshnessBreached
  table_expr: count by (${table}) (pinot_guard:stale_partitions)
  for: 2m
  severity: warning
  summary: "{{ $labels.table }} is too far behind, and will not catch up in time by itself"
  partitions: ${partitionsOf "pinot_guard:stale_partitions{%s}"}
  check: The remediator skips to the end of the stream and backfills the gap. If it does not, pinot-remediator freshness skip ${tableArgument} says why.
  threshold: ${readThresholds}${showThreshold "freshness_seconds"} s or ${showThreshold "freshness_records"} records behind
  broker_rows: ${brokerRows}
  remediation: ${remediation}
  description: A partition of a table with a backfill stream is too far behind. A skip would make it current, and backfill the gap.

- alert: PinotGapNotClosing
  table_expr: |
    time() - max by (${table}) (last_over_time(pinot_remediator_backfill_last_progress_timestamp_seconds[2m]))
      > on (${table}) ${threshold "gap_seconds"}
    and on (${table}) last_over_time(pinot_remediator_gaps{state="open"}[2m]) > 0
  severity: warning
  summary: "{{ $labels.table }} lacks skipped records, and their backfill has stood still for {{ humanizeDuration $value }}"
  check: pinot-remediator freshness gaps ${tableArgument} says what it waits for. The records are lost when Kafka's retention reaches them.
  remediation: ${remediation}
  description: Records that a skip passed over are not reaching the table. They are lost if the stream deletes them first.

- alert: PinotNoConsumingSegments
  table_expr: |
    max by (${table}) (
      last_over_time(pinot_table_status{status="NO_CONSUMING_SEGMENTS"}[1m]) unless on (${table}) pinot_guard:settled
      or pinot_guard:held{alertname="PinotNoConsumingSegments"}
    )
  for: 2m
  severity: warning
  summary: "{{ $labels.table }} has no stream segments at all"
  check: Check the table's stream settings and the controller's log, then resume the table.
  broker_rows: ${brokerRows}
  remediation: ${remediation}
  description: The table has no segment that reads its stream, so it ingests nothing.

- record: pinot_guard:when_retention_at_risk
  expr: |
    min by (${table}) (last_over_time(pinot_partition_retention_left_seconds[1m]))
      < on (${table}) min by (${table}) (
        ${threshold "retention_seconds"} or last_over_time(pinot_table_stream_retention_seconds[1m]) / 2
      )
    or max by (${table}) (pinot_guard:held{alertname="PinotRetentionAtRisk"})

- alert: PinotRetentionAtRisk
  table_expr: pinot_guard:when_retention_at_risk
  for: 2m
  severity: warning
  summary: >-
    Kafka may delete records that {{ $labels.table }} has not committed
    {{- range ${ofTable "min(pinot_partition_retention_left_seconds{%s})"} }}, in {{ humanizeDuration .Value }}{{ end }}
  check: Raise the topic's retention now, to well above the table's flush time. If the table is stalled, ${checkCommand} names the cure that is safe.
  description: The stream is about to delete records that Pinot holds only in memory, or has yet to read. A restart or a stall would then lose them.
