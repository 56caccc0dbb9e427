- alert: PinotPausedByPinot
  table_expr: max by (${table}) (pinot_table_pause_info{by="pinot"} or pinot_guard:held{alertname="PinotPausedByPinot"})
  severity: warning
  summary: >-
    Pinot has paused {{ $labels.table }}
    {{- range ${ofTable "max by (reason) (pinot_table_pause_info{%s})"} }}: {{ .Labels.reason }}{{ end }}
  check: Free storage or raise the quota, and Pinot resumes by itself. Do not pause on top of it.
  description: Pinot has stopped the ingestion of the table by itself, for lack of storage or other resources.

# Since when a person's pause has been seen, or 0 once it is over.
- record: pinot_guard:paused_since
  latch:
    starts: max by (${table}) (pinot_table_pause_info{by="operator"}) * time()
    lasts: |
      and on (${table}) last_over_time(pinot_guard:last_seen[1h]) >= 0
      unless on (${table}) (pinot_table_paused == 0 or pinot_table_pause_info{by!="operator"})

- alert: PinotPauseForgotten
  table_expr: time() - (pinot_guard:paused_since > 0) > on (${table}) ${threshold "pause_seconds"}
  severity: warning
  summary: >-
    {{ $labels.table }} has been paused by a person for {{ humanizeDuration $value }}
    {{- range ${ofTable "sum(max by (partition) (pinot_partition_paused_backlog_records{%s}))"} }}, and {{ printf "%.0f" .Value }} records wait{{ end }}
  check: Ask whoever paused it. ${checkCommand} shows the pause's comment. If it is meant to last, override pause_seconds for the table.
  description: A person paused the table and has not resumed it. It ingests nothing, and the stream goes on deleting old records.

- alert: PinotGuardPauseOverdue
  table_expr: max by (${table}) (pinot_table_pause_deadline_timestamp_seconds < time() or pinot_guard:held{alertname="PinotGuardPauseOverdue"})
  severity: warning
  summary: "The remediator paused {{ $labels.table }} and has not resumed it"
  check: Start the remediator, which lifts its pause, or run curl -X POST {{ range ${ofCluster "topk(1, pinot_controller_info{%s})"} }}{{ .Labels.url }}{{ else }}CONTROLLER{{ end }}/tables/{{ $labels.table | urlquery }}/resumeConsumption
  description: The remediator paused the table for a repair, and has not resumed it in time. The table ingests nothing.

- alert: PinotGuardSkipOverdue
  table_expr: max by (${table}) (pinot_table_skip_deadline_timestamp_seconds < time() or pinot_guard:held{alertname="PinotGuardSkipOverdue"})
  severity: warning
  summary: "The remediator left Pinot's offset auto reset on for {{ $labels.table }}, so Pinot may skip records by itself"
  check: Start the remediator, which turns it off, or remove pinot.guard.skip and realtime.segment.offsetAutoReset.* from the table's stream config.
  description: The remediator turned on offset auto reset for a skip, and has not turned it off in time.
