# Tables whose account is not there just now, as after a restart of the exporter. What it last found still holds.
- record: pinot_guard:unaccounted
  expr: |
    pinot_guard:tables
    unless on (${table}) pinot_table_account_timestamp_seconds
    unless on (${table}) (pinot_table_status unless on (${table}) pinot_table_account_success)

- record: pinot_guard:found_missing
  expr: |
    max by (${table}, partition, finding, first, last, in_stream) (pinot_partition_missing_offsets)
    or pinot_guard:found_missing and on (${table}) pinot_guard:unaccounted

# The ranges that the remediator's ledger has closed, or whose loss a person has accepted. The hour rides out its being down.
- record: pinot_guard:settled_ranges
  expr: |
    max by (${table}, partition, first, last, state) (
      pinot_remediator_gap_range_offsets{state=~"closed|accepted"}
      or last_over_time(pinot_remediator_gap_range_offsets{state=~"closed|accepted"}[1h]) unless on (${cluster}) pinot_remediator_live
    )

# What is left for a person. In order, this leaves out:
# - a settled range, unless it has grown, and an accepted one once only its segment's rows show it, by the very same number;
# - what a backfill is copying, or has copied since the account was made;
# - for 10 min, a gap that may be about to be backfilled, and segments that a server may be about to load;
# - the segments of a server that is down, which has an alert of its own.
- record: pinot_guard:missing
  expr: |
    pinot_guard:found_missing
    unless ignoring (in_stream, offsets) (
      sum without (in_stream) (pinot_guard:found_missing)
        <= on (${table}, partition, first) group_left () max without (last, state) (pinot_guard:settled_ranges)
      or count_values without (in_stream) ("offsets", pinot_guard:found_missing{finding="rows_far_short"})
        and on (${table}, partition, offsets) count_values without () ("offsets", pinot_guard:settled_ranges{state="accepted"})
    )
    unless (
      pinot_guard:found_missing{in_stream!="no"}
        <= on (${table}, partition, last) group_left () max by (${table}, partition, last) (
          last_over_time(pinot_remediator_gap_range_offsets{state="open"}[2m]) or pinot_guard:settled_ranges{state="closed"}
        )
    )
    unless (
      (
        pinot_guard:found_missing{finding="gap"} and on (${table}) last_over_time(pinot_table_backfill_stream[10m])
        or pinot_guard:found_missing{finding="segments_unreachable"}
      )
      unless on (${table}, partition, last) pinot_guard:found_missing offset 10m
    )
    unless (
      pinot_guard:found_missing{finding="segments_unreachable"}
      and on (${table}) last_over_time(pinot_partition_cause_seconds{cause="server_down"}[10m])
    )

- alert: PinotRecordsMissing
  table_expr: sum by (${table}) (pinot_guard:missing) > on (${table}) ${threshold "missing_offsets"}
  for: 30s
  severity: warning
  summary: '{{ $labels.table }} lacks the records of {{ printf "%.0f" $value }} offsets'
  partitions: ${partitionsOf "max by (partition) (pinot_guard:missing{%s})"}
  cause: >-
    {{ range $i, $m := ${ofTable "pinot_guard:missing{%s}"} | sortByLabel "in_stream" | sortByLabel "first" | sortByLabel "partition" }}
    {{- if lt $i 10 }}{{ if $i }}; {{ end }}{{ $m.Labels.finding }} in partition {{ $m.Labels.partition }}, offsets {{ $m.Labels.first }} to {{ $m.Labels.last }}: {{ printf "%.0f" $m.Value }}
    {{ if eq $m.Labels.in_stream "yes" }}are still in the stream{{ else if eq $m.Labels.in_stream "no" }}are gone from the stream{{ else }}may or may not be in the stream{{ end }}
    {{- else if eq $i 10 }}; and more{{ end }}{{ end }}
  check: >-
    {{ if ${ofTable "pinot_guard:missing{finding=~'oldest_deleted|retention_took_new|topic_start_skipped|segments_unreachable', %s}"} -}}
    Raise the topic's retention now, so that what it still has stays. Run ${checkCommand} --kafka.enabled for the cause and the next step.
    {{- else if ${ofTable "pinot_guard:missing{in_stream!='no', %s}"} -}}
    Raise the topic's retention now, so that what it still has stays. pinot-remediator freshness gaps ${tableArgument} shows what can be backfilled.
    {{- else }}The stream cannot bring these back. Load them from elsewhere, or accept the loss, as the runbook says.{{ end }}
  description: Some records of the stream are not in the table, so queries give wrong answers. Those that the stream still has can be brought back.

- record: pinot_guard:when_all_dropped
  expr: |
    max by (${table}) (
      pinot_table_status{status="DROPPING_RECORDS"}
      or pinot_guard:held{alertname="PinotAllRecordsDropped"}
    )

- alert: PinotAllRecordsDropped
  table_expr: pinot_guard:when_all_dropped
  for: 1m
  keep_firing_for: 2m
  severity: critical
  summary: "{{ $labels.table }} reads records, and makes no row of them"
  partitions: ${partitionsOf "max by (partition) (pinot_partition_cause_seconds{cause='rows_dropped', %s})"}
  exception: ${dropException}
  log: ${dropSearch}
  check: ${dropStep}
  description: A partition has made no row of any of its latest records, and the table's config does not say why. Queries lack them all.

- record: pinot_guard:when_rows_dropped
  expr: |
    max by (${table}) (
      last_over_time(pinot_partition_dropped_ratio[1m]) > on (${table}) group_left () ${threshold "dropped_ratio"}
      or last_over_time(pinot_partition_rows_fall_ratio[1m]) > on (${table}) group_left () ${threshold "rows_fall_ratio"}
    )
    unless on (${table}) pinot_guard:when_all_dropped

- alert: PinotRowsDropped
  table_expr: pinot_guard:when_rows_dropped
  for: 30s
  keep_firing_for: 5m
  severity: warning
  summary: >-
    {{ $labels.table }} reads records and indexes no row
    {{- range ${ofTable "topk(1, pinot_partition_dropped_ratio{%s})"} }}
    for {{ humanizePercentage .Value }} of those in partition {{ .Labels.partition }}{{ end }}
    {{- range ${ofTable "topk(1, pinot_partition_rows_fall_ratio{%s})"} }}
    for many: partition {{ .Labels.partition }} makes {{ humanizePercentage .Value }} fewer rows than is usual for it{{ end }}
  exception: ${dropException}
  log: ${dropSearch}
  check: ${dropStep}
  description: The table reads records that become no row, and more of them than its config explains.

- record: pinot_guard:when_no_row
  expr: |
    max by (${table}) (last_over_time(pinot_partition_cause_seconds{cause="rows_dropped"}[2m]))
    unless on (${table}) (pinot_guard:when_all_dropped or pinot_guard:when_rows_dropped)

- alert: PinotRowsDropped
  table_expr: pinot_guard:when_no_row
  for: 15m
  severity: info
  summary: "{{ $labels.table }} reads records and indexes no row"
  check: If that is not intended, check the table's filter and decoder against the producer's format.
  description: The table reads records that become no row, because of a filter or because they cannot be decoded.

- alert: PinotDroppedRecordsExpiring
  table_expr: |
    min by (${table}) (last_over_time(pinot_remediator_dropped_expiry_timestamp_seconds[2m])) - time()
      < on (${table}) min by (${table}) (
        ${threshold "retention_seconds"} or last_over_time(pinot_table_stream_retention_seconds[1m]) / 2
      )
  severity: warning
  summary: >-
    Kafka may delete records that {{ $labels.table }} has dropped
    {{- if gt $value 0.0 }}, in {{ humanizeDuration $value }}{{ else }}, at any moment{{ end }}
  check: Raise the topic's retention now. Once the table's config reads the records, run pinot-remediator recover ${tableArgument}.
  description: The table made no row of some records, and Kafka has the only copy. They can be brought back until it deletes them.
