# Since when a stalled partition has had no consuming replica, or 0 once it has one again.
- record: pinot_guard:down_since
  latch:
    starts: (max by (${table}, partition) (pinot_partition_replicas_consuming) == 0 and pinot_guard:stalled_since > 0) + time()
    lasts: |
      and pinot_guard:stalled_since > 0
      unless on (${table}, partition) pinot_partition_replicas_consuming > 0

# The other alerts that fire for a table which cannot be judged just now. They go on firing.
- record: pinot_guard:held
  expr: |
    max by (alertname, ${table}) (ALERTS{alertname=~"Pinot.+", alertstate="firing"})
    and on (${table}) pinot_guard:tables
    unless on (${table}) (pinot_table_status{status!="UNKNOWN"} or pinot_guard:settled)

# The mode is live while a remediator would act, and the two minutes ride out its restart. With no series, repair is off.
- record: pinot_guard:repair
  expr: |
    max by (${cluster}, mode) (
      label_replace(
        last_over_time(pinot_remediator_live[2m]) == 1
        unless last_over_time(pinot_remediator_hold[2m]) == 1
        unless last_over_time(pinot_remediator_journal_writable[2m]) == 0,
        "mode", "live", "", ""
      )
      or on (${cluster}) label_replace(pinot_remediator_live == 0, "mode", "dry run", "", "")
      or on (${cluster}) label_replace(pinot_remediator_hold == 1, "mode", "on hold", "", "")
    ) * 0 + time()

# The tables that have a partition with no consuming replica, for which no repair is coming. After a bad record, the peer only waits for its turn to fail.
- record: pinot_guard:needs_page
  expr: |
    max by (${table}) (
      (pinot_guard:down_since > 0) unless on (${cluster}) pinot_guard:repair{mode="live"}
      or (pinot_guard:down_since > 0) and on (${table}) (
        last_over_time(pinot_remediator_open_incident{outcome="refused", refusal!~"too_many_repairs|same_server"}[1m])
        or last_over_time(pinot_remediator_open_incident{outcome="failed"}[1m])
        or last_over_time(pinot_remediator_table_dry_run[1m])
      )
      or time() - (pinot_guard:down_since > 0) > on (${table}) group_left () ${threshold "repair_seconds"}
      or (pinot_guard:stalled_since > 0) and on (${table}, partition) last_over_time(pinot_partition_cause_seconds{cause="bad_record"}[1m])
      or pinot_table_pause_deadline_timestamp_seconds < time()
      or pinot_guard:held{alertname="PinotGuardPauseOverdue"}
    )

# A storm pages once. Its tables are those that have gone down within 10 min of each other, and each stays at 1 until it is up again.
- record: pinot_guard:newly_down
  expr: max by (${table}) (pinot_guard:down_since > 0 > time() - 600) ^ 0

- record: pinot_guard:in_storm
  latch:
    starts: |
      pinot_guard:newly_down and on (${cluster})
        count by (${cluster}) (pinot_guard:newly_down) >= scalar(last_over_time(pinot_guard:fleet_threshold{threshold="storm_tables"}[1h]))
    lasts: and on (${table}) pinot_guard:down_since > 0

- alert: PinotPartitionDown
  expr: |
    count by (${cluster}) (pinot_guard:in_storm > 0)
    and on (${cluster}) (pinot_guard:needs_page and pinot_guard:in_storm > 0)
  keep_firing_for: 1m
  severity: critical
  labels: {scope: storm}
  summary: "Many tables went down together, and {{ $value }} still have a partition with no consuming replica"
  tables: >-
    {{ range $i, $t := ${ofCluster "pinot_guard:in_storm{%s} > 0"} | sortByLabel "table" }}
    {{- if lt $i 30 }}{{ if $i }}, {{ end }}{{ $t.Labels.table }}{{ else if eq $i 30 }} and more{{ end }}{{ end }}
  cause: >-
    {{ range $i, $c := ${ofCluster "count by (cause) (max by (table, cause) (pinot_partition_cause_seconds{kind!='notice', %s}))"} | sortByLabel "cause" }}
    {{- if $i }}; {{ end }}{{ $c.Labels.cause }} in {{ printf "%.0f" $c.Value }} tables{{ else }}cannot be seen just now{{ end }}
  check: Look for what they share, such as a server, the stream or the deep store. Then pinot-remediator status says what comes next.
  description: Several tables have stopped ingesting on some partition at the same time, which points to one common cause. This is their one page.

# A table that has paged before the storm keeps its page. An inhibition in Alertmanager would also mute its end.
- alert: PinotPartitionDown
  table_expr: |
    pinot_guard:needs_page
    unless ((pinot_guard:in_storm > 0) unless on (${table}) ALERTS{alertname="PinotPartitionDown"})
  severity: critical
  summary: "{{ $labels.table }} has a partition with no consuming replica, and no repair is coming"
  partitions: ${stalledPartitions}
  servers: >-
    {{ range $i, $s := ${ofTable "max by (server) (pinot_segment_stall_seconds{%s} > 0 and on (${table}, partition) pinot_guard:stalled_since > 0)"} | sortByLabel "server" }}
    {{- if $i }}, {{ end }}{{ $s.Labels.server }}{{ end }}
  cause: ${stallCause}
  check: ${nextStep}
  broker_rows: ${brokerRows}
  remediation: ${remediation}
  description: ${stallSentence}
  exception: ${exception}
  log: ${logSearch}

# No repair brings a server back. This is one alert, however many tables have lost their only replica.
- alert: PinotPartitionDown
  expr: |
    count by (${cluster}) (
      max by (${table}, partition) (last_over_time(pinot_partition_replicas_consuming[1m])) == 0
      and on (${table}, partition) last_over_time(pinot_partition_cause_seconds{cause="server_down"}[1m])
    )
  for: 2m
  keep_firing_for: 2m
  severity: critical
  labels: {scope: cluster}
  summary: "{{ $value }} partitions have no consuming replica, because their servers are down"
  check: Start the servers that PinotServerDown names.
  description: Every replica of these partitions is on a server that is down. Their new records reach no query until a server is back.
