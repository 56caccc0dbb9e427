# All that stands against an all-clear, with no wait and no threshold. The heartbeat and the dashboards both go by it.
# The kind is fault, doubt or note. The remediator has the words for each finding, in its package headline.

# A series of this one shows that the others were looked for.
- record: pinot_guard:findings
  labels: {kind: note, finding: watched}
  expr: group by (${table}) (pinot_table_status)

- record: pinot_guard:findings
  labels: {kind: note, finding: paused}
  expr: group by (${table}) (pinot_table_status{status="PAUSED"})

- record: pinot_guard:findings
  labels: {kind: fault, finding: server_down}
  expr: group by (${cluster}, server) (pinot_server_up == 0)

- record: pinot_guard:findings
  labels: {kind: fault, finding: server_hung}
  expr: group by (${cluster}, server) (pinot_server_answering == 0)

- record: pinot_guard:findings
  labels: {kind: fault, finding: not_consuming}
  expr: group by (${table}) (pinot_table_status{status="NO_CONSUMING_SEGMENTS"} or pinot_partition_cause_seconds{kind="dead"})

# pinot_guard:missing leaves out what needs no person yet, but queries lack those records too.
- record: pinot_guard:findings
  labels: {kind: fault, finding: records_missing}
  expr: |
    group by (${table}) (
      pinot_guard:missing
      or pinot_remediator_gaps{state="open"} > 0
      or pinot_partition_finding_offsets{finding="rows_hidden"}
      or pinot_partition_missing_offsets{finding=~"gap|segments_unreachable"}
        unless on (${table}, partition, first) pinot_guard:settled_ranges
        unless on (${table}, partition, last) pinot_guard:settled_ranges
    )

- record: pinot_guard:findings
  labels: {kind: fault, finding: replicas_differ}
  expr: group by (${table}) (pinot_partition_diverged_rows)

- record: pinot_guard:findings
  labels: {kind: fault, finding: faulty_segments}
  expr: group by (${table}) (pinot_partition_faulty_segments > 0)

- record: pinot_guard:findings
  labels: {kind: fault, finding: records_flawed}
  expr: group by (${table}) (pinot_table_status{status="DROPPING_RECORDS"} or (pinot_partition_finding_offsets{finding=~"${flaws}"} unless pinot_partition_finding_accepted))

- record: pinot_guard:findings
  labels: {kind: doubt, finding: exporter_blind}
  expr: group by (${cluster}) (pinot_remediator_live or pinot_exporter_shards or pinot_guard:tables) unless pinot_guard:sighted

- record: pinot_guard:findings
  labels: {kind: doubt, finding: table_unknown}
  expr: group by (${table}) (pinot_table_status{status="UNKNOWN"})

# Until its alert fires, a stall may be a slow commit.
- record: pinot_guard:findings
  labels: {kind: doubt, finding: standing_still}
  expr: |
    group by (${table}) (pinot_table_status{status="STALLED_COMMIT"})
    unless on (${table}) (pinot_guard:stalled_since > 0 or pinot_partition_cause_seconds{kind="dead"})

# A disabled table answers no query, so it has no account and gives no wrong answer.
- record: pinot_guard:findings
  labels: {kind: doubt, finding: unaccounted}
  expr: |
    group by (${table}) (pinot_table_status)
    unless on (${table}) (pinot_table_account_success == 1 or pinot_table_pause_info{by="disabled"})

# Any other finding of the account is a doubt, so that a new kind is never taken for an all-clear.
# The last two come and go with each commit. If they last, the table is UNKNOWN or its account fails.
- record: pinot_guard:findings
  labels: {kind: doubt, finding: records_unproved}
  expr: |
    group by (${table}) (
      pinot_partition_finding_offsets{finding!~"${lacks}|${flaws}|replicas_diverged|topic_changed|rows_not_counted|consumer_unheard"}
      unless pinot_partition_finding_accepted
    )

- record: pinot_guard:findings
  labels: {kind: doubt, finding: no_kafka_access}
  expr: group by (${cluster}) (pinot_table_account_success == 1) unless on (${cluster}) pinot_exporter_kafka_up

# ALERTS also has the alerts that are silenced, and those that are not routed to the remediator.
- record: pinot_guard:findings
  labels: {kind: fault, finding: alert_firing}
  expr: ${alertsOf "alertstate='firing', alertname!~'${alertsOfDoubt}'"}

- record: pinot_guard:findings
  labels: {kind: doubt, finding: sight_impaired}
  expr: ${alertsOf "alertstate='firing', alertname=~'${alertsOfDoubt}'"}

# Those that are left out look back for a minute, and so stay pending after what table_unknown and exporter_blind have shown.
- record: pinot_guard:findings
  labels: {kind: doubt, finding: alert_pending}
  expr: ${alertsOf "alertstate='pending', alertname!~'PinotIngestionUnknown|PinotServersNotAnswering|PinotGuardBehind|PinotControllerUnreachable'"}

# It always fires, and goes to the remediator alone. PinotGuardImpaired says when it stops arriving.
# Prometheus sends a change of labels at once, and a change of annotations only a minute later. So the counts are a label.
# Alertmanager repeats an alert for 4 min after Prometheus has stopped, which only "evaluated" shows.
- alert: PinotGuardHeartbeat
  expr: max by (${cluster}) (last_over_time(pinot_remediator_live[5m])) * 0 + time()
  severity: none
  labels:
    found: >-
      {{ range $i, $f := ${ofCluster "count by (kind, finding) (pinot_guard:findings{%s})"} | sortByLabel "finding" }}
      {{- if $i }} {{ end }}{{ $f.Labels.kind }}/{{ $f.Labels.finding }}={{ printf "%.0f" $f.Value }}{{ end }}
  summary: Proves the chain from the exporter through Prometheus and Alertmanager to the remediator
  description: This always fires, and goes to the remediator alone. It needs no action.
  # The remediator shows these in its status and on its page.
  evaluated: '{{ printf "%.0f" $value }}'
  examples: |-
    {{ range ${ofCluster "topk by (finding) (5, pinot_guard:findings{kind!='note', %s})"} | sortByLabel "server" | sortByLabel "table" | sortByLabel "alert" | sortByLabel "finding" -}}
    {{ .Labels.finding }}{{ with .Labels.alert }} {{ . }}{{ end }}{{ with .Labels.table }} {{ . }}{{ end }}{{ with .Labels.server }} {{ . }}{{ end }}
    {{ end }}
  ignored_overrides: ${ignoredOverrides}
