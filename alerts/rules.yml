# Recording and alerting rules for Pinot Guard. They need Prometheus 2.42 or later, and a scrape interval of 30 s or less.
# Give the exporter's and the remediator's targets the same "cluster" label.
#
# THE THRESHOLDS come first. To change one for all tables, edit its number and keep the quotes. For one table, see overrides.yml.
#
# make generate writes this file from alerts/source/, whose comments explain the rules.
groups:
  - name: pinot-guard-thresholds
    interval: 15s
    rules:
      # How long a replica may have work and make no progress.
      - record: pinot_guard:default_threshold
        labels: {threshold: stall_seconds}
        expr: "600"
      # How long a stall may last once nothing routine can explain it. An override of stall_seconds sets this too.
      - record: pinot_guard:default_threshold
        labels: {threshold: proved_seconds}
        expr: "30"
      # How long a replica may be known to be dead.
      - record: pinot_guard:default_threshold
        labels: {threshold: dead_seconds}
        expr: "5"
      # How many records the slowest replica may be behind.
      - record: pinot_guard:default_threshold
        labels: {threshold: lag_records}
        expr: "50000"
      # How long the oldest record that a query may lack may have waited.
      - record: pinot_guard:default_threshold
        labels: {threshold: stale_seconds}
        expr: "600"
      # The share of the time for which a table should be within objective_seconds, such as 0.99. With 0 it has no objective.
      - record: pinot_guard:default_threshold
        labels: {threshold: objective_ratio}
        expr: "0"
      # How stale a table may be, and still meet its objective.
      - record: pinot_guard:default_threshold
        labels: {threshold: objective_seconds}
        expr: "60"
      # How long the remediator has, before a partition with no consuming replica pages.
      - record: pinot_guard:default_threshold
        labels: {threshold: repair_seconds}
        expr: "900"
      # How long before retention takes uncommitted or dropped records to warn. Half of the retention is used if that is less.
      - record: pinot_guard:default_threshold
        labels: {threshold: retention_seconds}
        expr: "21600"
      # How far behind in time a table with a backfill stream may be.
      - record: pinot_guard:default_threshold
        labels: {threshold: freshness_seconds}
        expr: "900"
      # How many records a table with a backfill stream may be behind.
      - record: pinot_guard:default_threshold
        labels: {threshold: freshness_records}
        expr: "10000000"
      # How soon such a table must catch up by itself, to need no skip.
      - record: pinot_guard:default_threshold
        labels: {threshold: catch_up_seconds}
        expr: "300"
      # How long an open gap may come no nearer to closing.
      - record: pinot_guard:default_threshold
        labels: {threshold: gap_seconds}
        expr: "1200"
      # How many offsets a table may lack.
      - record: pinot_guard:default_threshold
        labels: {threshold: missing_offsets}
        expr: "0"
      # By how many rows the replicas of a segment may differ.
      - record: pinot_guard:default_threshold
        labels: {threshold: diverged_rows}
        expr: "0"
      # What share of a partition's records may become no row, where the table's config explains no drop.
      - record: pinot_guard:default_threshold
        labels: {threshold: dropped_ratio}
        expr: "0.05"
      # What share of its usual rows a partition may lack, on a table with a filter, a rollup or an unnest.
      - record: pinot_guard:default_threshold
        labels: {threshold: rows_fall_ratio}
        expr: "0.8"
      # How long a person's pause may last.
      - record: pinot_guard:default_threshold
        labels: {threshold: pause_seconds}
        expr: "43200"
      # How long a hold with no expiry may last.
      - record: pinot_guard:default_threshold
        labels: {threshold: hold_seconds}
        expr: "43200"
      # From how many tables that go down together there is one page for all.
      - record: pinot_guard:default_threshold
        labels: {threshold: storm_tables}
        expr: "5"
      - record: pinot_guard:sighted
        expr: |-
          count by (cluster, namespace) (
            count by (cluster, namespace, shard) (
              pinot_exporter_shards and ignoring (shard) pinot_up == 1 unless ignoring (shard) up{job=~".*pinot-exporter.*"} == 0
            )
          )
            >= max by (cluster, namespace) (pinot_exporter_shards)
      - record: pinot_guard:last_seen
        expr: |-
          max by (cluster, namespace, table) (pinot_table_status) * time()
          or (
            (last_over_time(pinot_guard:last_seen[1h]) >= 0 > time() - 86400)
            unless (
              last_over_time(pinot_guard:last_seen[1h]) < time() - 120
              and on (cluster, namespace) pinot_guard:sighted
              and on (cluster, namespace) pinot_guard:sighted offset 2m
            )
            unless (
              (last_over_time(pinot_guard:last_seen[1h]) unless on (cluster, namespace) (pinot_exporter_shards or up{job=~".*pinot-exporter.*"}))
              and on (table) (pinot_table_status unless on (cluster, namespace) last_over_time(pinot_exporter_shards[1h] offset 10m))
            )
          )
          or (last_over_time(pinot_guard:last_seen[1h]) >= 0) * 0 - 1
      - record: pinot_guard:tables
        expr: pinot_guard:last_seen >= 0
      - record: pinot_guard:owner
        expr: |-
          topk by (cluster, namespace, table) (1, max by (cluster, namespace, table, team, tier) (pinot_table_owner_info)) * time()
          or on (cluster, namespace, table) (
            topk by (cluster, namespace, table) (1, pinot_guard:owner)
            and on (cluster, namespace, table) pinot_guard:tables
            unless on (cluster, namespace, table) pinot_table_last_poll_success_timestamp_seconds
          )
      - record: pinot_guard:table_default
        labels: {threshold: stall_seconds}
        expr: pinot_guard:tables * 0 + scalar(pinot_guard:default_threshold{threshold="stall_seconds"})
      - record: pinot_guard:table_default
        labels: {threshold: proved_seconds}
        expr: pinot_guard:tables * 0 + scalar(pinot_guard:default_threshold{threshold="proved_seconds"})
      - record: pinot_guard:table_default
        labels: {threshold: dead_seconds}
        expr: pinot_guard:tables * 0 + scalar(pinot_guard:default_threshold{threshold="dead_seconds"})
      - record: pinot_guard:table_default
        labels: {threshold: lag_records}
        expr: pinot_guard:tables * 0 + scalar(pinot_guard:default_threshold{threshold="lag_records"})
      - record: pinot_guard:table_default
        labels: {threshold: stale_seconds}
        expr: pinot_guard:tables * 0 + scalar(pinot_guard:default_threshold{threshold="stale_seconds"})
      - record: pinot_guard:table_default
        labels: {threshold: objective_ratio}
        expr: pinot_guard:tables * 0 + scalar(pinot_guard:default_threshold{threshold="objective_ratio"})
      - record: pinot_guard:table_default
        labels: {threshold: objective_seconds}
        expr: pinot_guard:tables * 0 + scalar(pinot_guard:default_threshold{threshold="objective_seconds"})
      - record: pinot_guard:table_default
        labels: {threshold: repair_seconds}
        expr: pinot_guard:tables * 0 + scalar(pinot_guard:default_threshold{threshold="repair_seconds"})
      - record: pinot_guard:table_default
        labels: {threshold: retention_seconds}
        expr: pinot_guard:tables * 0 + scalar(pinot_guard:default_threshold{threshold="retention_seconds"})
      - record: pinot_guard:table_default
        labels: {threshold: freshness_seconds}
        expr: pinot_guard:tables * 0 + scalar(pinot_guard:default_threshold{threshold="freshness_seconds"})
      - record: pinot_guard:table_default
        labels: {threshold: freshness_records}
        expr: pinot_guard:tables * 0 + scalar(pinot_guard:default_threshold{threshold="freshness_records"})
      - record: pinot_guard:table_default
        labels: {threshold: catch_up_seconds}
        expr: pinot_guard:tables * 0 + scalar(pinot_guard:default_threshold{threshold="catch_up_seconds"})
      - record: pinot_guard:table_default
        labels: {threshold: gap_seconds}
        expr: pinot_guard:tables * 0 + scalar(pinot_guard:default_threshold{threshold="gap_seconds"})
      - record: pinot_guard:table_default
        labels: {threshold: missing_offsets}
        expr: pinot_guard:tables * 0 + scalar(pinot_guard:default_threshold{threshold="missing_offsets"})
      - record: pinot_guard:table_default
        labels: {threshold: diverged_rows}
        expr: pinot_guard:tables * 0 + scalar(pinot_guard:default_threshold{threshold="diverged_rows"})
      - record: pinot_guard:table_default
        labels: {threshold: dropped_ratio}
        expr: pinot_guard:tables * 0 + scalar(pinot_guard:default_threshold{threshold="dropped_ratio"})
      - record: pinot_guard:table_default
        labels: {threshold: rows_fall_ratio}
        expr: pinot_guard:tables * 0 + scalar(pinot_guard:default_threshold{threshold="rows_fall_ratio"})
      - record: pinot_guard:table_default
        labels: {threshold: pause_seconds}
        expr: pinot_guard:tables * 0 + scalar(pinot_guard:default_threshold{threshold="pause_seconds"})
      - record: pinot_guard:fleet_threshold
        labels: {threshold: hold_seconds}
        expr: max(pinot_guard:override{threshold="hold_seconds"}) or max(pinot_guard:default_threshold{threshold="hold_seconds"})
      - record: pinot_guard:fleet_threshold
        labels: {threshold: storm_tables}
        expr: max(pinot_guard:override{threshold="storm_tables"}) or max(pinot_guard:default_threshold{threshold="storm_tables"})
      - record: pinot_guard:given_overrides
        expr: max by (threshold, cluster, table, team, tier) (label_replace(pinot_guard:override, "table", "$1", "table", "(.+)_REALTIME"))
      - record: pinot_guard:all_overrides
        expr: pinot_guard:given_overrides or label_replace(pinot_guard:given_overrides{threshold="stall_seconds"}, "threshold", "proved_seconds", "", "")
      - record: pinot_guard:overridable
        expr: (pinot_guard:table_default and on (threshold) pinot_guard:all_overrides) * 0
      - record: pinot_guard:owned
        expr: |-
          (pinot_guard:overridable and on (threshold) pinot_guard:all_overrides{table=""})
            * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
      - record: pinot_guard:threshold
        expr: |-
          pinot_guard:overridable + on (threshold, cluster, table) group_left () max without (team, tier) (pinot_guard:all_overrides{table!=""})
          or pinot_guard:overridable + on (threshold, table) group_left () max without (team, tier) (pinot_guard:all_overrides{table!="", cluster=""})
          or max without (team, tier) (
            pinot_guard:owned + on (threshold, cluster, team, tier) group_left () pinot_guard:all_overrides{table="", cluster!="", team!="", tier!=""}
            or pinot_guard:owned + on (threshold, team, tier) group_left () pinot_guard:all_overrides{table="", cluster="", team!="", tier!=""}
            or pinot_guard:owned + on (threshold, cluster, team) group_left () pinot_guard:all_overrides{table="", cluster!="", team!="", tier=""}
            or pinot_guard:owned + on (threshold, team) group_left () pinot_guard:all_overrides{table="", cluster="", team!="", tier=""}
            or pinot_guard:owned + on (threshold, cluster, tier) group_left () pinot_guard:all_overrides{table="", cluster!="", team="", tier!=""}
            or pinot_guard:owned + on (threshold, tier) group_left () pinot_guard:all_overrides{table="", cluster="", team="", tier!=""}
          )
          or pinot_guard:table_default
      - record: pinot_guard:ignored_overrides
        expr: |-
          (
            label_replace(pinot_guard:given_overrides unless on (threshold) pinot_guard:default_threshold, "why", "names no threshold that exists", "", "")
            or ignoring (why) label_replace(pinot_guard:given_overrides{table="", team="", tier=""}, "why", "has no table, team or tier", "", "")
            or ignoring (why) label_replace(pinot_guard:given_overrides{threshold="objective_ratio"} >= 1, "why", "must be less than 1, such as 0.99", "", "")
            or ignoring (why) label_replace(
              pinot_guard:given_overrides
              unless on (cluster, table) (max by (cluster, table) (pinot_guard:tables) or max by (table) (pinot_guard:tables))
              unless on (cluster, table, team, tier) (
                max by (cluster, team, tier) (pinot_guard:owner) or max by (cluster, team) (pinot_guard:owner) or max by (cluster, tier) (pinot_guard:owner)
                or max by (team, tier) (pinot_guard:owner) or max by (team) (pinot_guard:owner) or max by (tier) (pinot_guard:owner)
              ),
              "why", "matches no table: its labels must be exact, with no list or pattern", "", ""
            )
          )
          unless on (threshold) pinot_guard:fleet_threshold
          and on () pinot_guard:tables
      - record: pinot_guard:page
        expr: |-
          topk by (cluster, namespace) (1, max by (cluster, namespace, url) (label_replace(pinot_remediator_page_info, "url", "$1", "url", "(.*?)/*"))) * time()
          or on (cluster, namespace) topk by (cluster, namespace) (1, pinot_guard:page) and on (cluster, namespace) pinot_guard:tables
      - record: pinot_guard:grafana
        expr: topk(1, max by (url) (label_replace(pinot_guard:address{of="grafana"}, "url", "$1", "url", "(.*?)/*"))) * time()
      - record: pinot_guard:docs
        expr: |-
          topk(1, max by (url) (label_replace(pinot_guard:address{of="docs"}, "url", "$1", "url", "(.*?)/*"))) * time()
          or on () topk(1, max by (url) (label_replace(pinot_guard:page, "url", "$1/docs", "url", "(.*)")))
          or on () label_replace(vector(time()), "url", "http://pinot-remediator:9781/docs", "", "")
  - name: pinot-guard-stalls
    interval: 2s
    rules:
      - record: pinot_guard:settled
        expr: |-
          max by (cluster, namespace, table) (
            pinot_table_status{status=~"HEALTHY|PAUSED|DROPPING_RECORDS"}
            or (
              pinot_table_unknown{reason="no_stream_offsets"}
              or pinot_table_unknown{reason="backlog_unconfirmed"} unless on (cluster, namespace) pinot_exporter_kafka_up
            ) unless on (cluster, namespace, table) pinot_table_unknown{reason!~"no_stream_offsets|backlog_unconfirmed"}
          )
          unless on (cluster, namespace, table) pinot_table_status{status="STALLED_COMMIT"}
          unless on (cluster, namespace, table) pinot_table_pause_info{by="guard"}
      - record: pinot_guard:stalled_since
        expr: |-
          (
            (last_over_time(pinot_guard:stalled_since[1h]) > 0)
            and on (cluster, namespace, table) last_over_time(pinot_guard:last_seen[1h]) >= 0
            unless on (cluster, namespace, table) pinot_guard:settled
            unless on (cluster, namespace, table, partition) (
              max by (cluster, namespace, table, partition) (pinot_partition_stall_seconds) == 0
              unless on (cluster, namespace, table) pinot_table_pause_info{by="guard"}
            )
          )
          or max by (cluster, namespace, table, partition) (
            pinot_partition_cause_seconds{kind=~"dead|stuck"} >= on (cluster, namespace, table) group_left () pinot_guard:threshold{threshold="stall_seconds"}
            or pinot_partition_proved_stall_seconds >= on (cluster, namespace, table) group_left () pinot_guard:threshold{threshold="proved_seconds"}
            or pinot_partition_cause_seconds{kind="dead"} >= on (cluster, namespace, table) group_left () pinot_guard:threshold{threshold="dead_seconds"}
          ) * 0 + time()
          or (last_over_time(pinot_guard:stalled_since[1h]) > 0) * 0
      - alert: PinotStalledCommit
        labels: {severity: warning}
        expr: |-
          (
            max by (cluster, namespace, table) (pinot_guard:stalled_since > 0)
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            max by (cluster, namespace, table) (pinot_guard:stalled_since > 0)
          )
        annotations:
          broker_rows: '{{ range printf "max(pinot_table_rows{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}{{ printf "%.0f" .Value }}{{ else }}unknown{{ end }}'
          cause: '{{ range $i, $c := printf "max by (cause, summary) (pinot_cause_info) and on (cause) pinot_partition_cause_seconds{kind!=''notice'', cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "cause" }} {{- if $i }}; {{ end }}{{ $c.Labels.cause }}: {{ $c.Labels.summary }}{{ else }}cannot be seen just now{{ end }}'
          check: '{{ if printf "pinot_remediator_shortfall_rows{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query -}} A repair of this table has lost rows. Change nothing, and see PinotRepairLostRows.{{ else }} {{- range $i, $s := printf "max by (next_step) (pinot_table_next_step_info{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "next_step" }} {{- if $i }} {{ end }}{{ $s.Labels.next_step }}{{ else }} {{- range $c := printf "max by (cause, next_step) (pinot_cause_info) and on (cause) pinot_partition_cause_seconds{kind!=''notice'', cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "cause" }} {{- $c.Labels.next_step }} {{ end }}Run pinot-exporter check {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}{{ range printf "topk(1, pinot_controller_info{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }} --pinot.controller-url={{ .Labels.url }}{{ end }} for the next step.{{ end }}{{ end }}'
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: '{{ $labels.table }} has stopped ingesting. Cause: {{ range $i, $c := printf "max by (cause, summary) (pinot_cause_info) and on (cause) pinot_partition_cause_seconds{kind!=''notice'', cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "cause" }} {{- if $i }}; {{ end }}{{ $c.Labels.cause }}: {{ $c.Labels.summary }}{{ else }}cannot be seen just now{{ end }}. {{ range printf "topk(1, pinot_table_clue_info{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }} {{- with .Labels.exception }}Exception: {{ . }}. {{ end }}{{ with .Labels.search }}{{ . }} {{ end }}{{ end }}Next: {{ if printf "pinot_remediator_shortfall_rows{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query -}} A repair of this table has lost rows. Change nothing, and see PinotRepairLostRows.{{ else }} {{- range $i, $s := printf "max by (next_step) (pinot_table_next_step_info{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "next_step" }} {{- if $i }} {{ end }}{{ $s.Labels.next_step }}{{ else }} {{- range $c := printf "max by (cause, next_step) (pinot_cause_info) and on (cause) pinot_partition_cause_seconds{kind!=''notice'', cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "cause" }} {{- $c.Labels.next_step }} {{ end }}Run pinot-exporter check {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}{{ range printf "topk(1, pinot_controller_info{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }} --pinot.controller-url={{ .Labels.url }}{{ end }} for the next step.{{ end }}{{ end }}'
          exception: '{{ range printf "topk(1, pinot_table_clue_info{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}{{ .Labels.exception }}{{ end }}'
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          log: '{{ range printf "topk(1, pinot_table_clue_info{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}{{ .Labels.search }}{{ end }}'
          partitions: '{{ range $i, $p := printf "pinot_guard:stalled_since{cluster=%q, namespace=%q, table=%q} > 0" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "partition" }} {{- if lt $i 20 }}{{ if $i }}, {{ end }}{{ $p.Labels.partition }}{{ else if eq $i 20 }} and more{{ end }}{{ end }}'
          remediation: '{{ if printf "pinot_remediator_table_dry_run{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query }}dry run {{- else }}{{ range printf "topk(1, pinot_guard:repair{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.mode }}{{ else }}off{{ end }}{{ end }} {{- range printf "max by (outcome, refusal) (pinot_remediator_open_incident{outcome=~''refused|failed'', cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}, {{ .Labels.outcome }}{{ with .Labels.refusal }} ({{ . }}){{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotstalledcommit
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotstalledcommit'
          summary: '{{ $labels.table }} has stopped ingesting on some replica or partition'
          threshold: '{{ $thresholds := printf "pinot_guard:threshold{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query }}{{ range $thresholds }}{{ if eq .Labels.threshold "stall_seconds" }}{{ printf "%.0f" .Value }}{{ end }}{{ end }} s without progress, {{ range $thresholds }}{{ if eq .Labels.threshold "proved_seconds" }}{{ printf "%.0f" .Value }}{{ end }}{{ end }} s if that is proved, or {{ range $thresholds }}{{ if eq .Labels.threshold "dead_seconds" }}{{ printf "%.0f" .Value }}{{ end }}{{ end }} s if known to be dead'
  - name: pinot-guard
    interval: 15s
    rules:
      - record: pinot_guard:down_since
        expr: |-
          (
            (last_over_time(pinot_guard:down_since[1h]) > 0)
            and pinot_guard:stalled_since > 0
            unless on (cluster, namespace, table, partition) pinot_partition_replicas_consuming > 0
          )
          or (max by (cluster, namespace, table, partition) (pinot_partition_replicas_consuming) == 0 and pinot_guard:stalled_since > 0) + time()
          or (last_over_time(pinot_guard:down_since[1h]) > 0) * 0
      - record: pinot_guard:held
        expr: |-
          max by (alertname, cluster, namespace, table) (ALERTS{alertname=~"Pinot.+", alertstate="firing"})
          and on (cluster, namespace, table) pinot_guard:tables
          unless on (cluster, namespace, table) (pinot_table_status{status!="UNKNOWN"} or pinot_guard:settled)
      - record: pinot_guard:repair
        expr: |-
          max by (cluster, namespace, mode) (
            label_replace(
              last_over_time(pinot_remediator_live[2m]) == 1
              unless last_over_time(pinot_remediator_hold[2m]) == 1
              unless last_over_time(pinot_remediator_journal_writable[2m]) == 0,
              "mode", "live", "", ""
            )
            or on (cluster, namespace) label_replace(pinot_remediator_live == 0, "mode", "dry run", "", "")
            or on (cluster, namespace) label_replace(pinot_remediator_hold == 1, "mode", "on hold", "", "")
          ) * 0 + time()
      - record: pinot_guard:needs_page
        expr: |-
          max by (cluster, namespace, table) (
            (pinot_guard:down_since > 0) unless on (cluster, namespace) pinot_guard:repair{mode="live"}
            or (pinot_guard:down_since > 0) and on (cluster, namespace, table) (
              last_over_time(pinot_remediator_open_incident{outcome="refused", refusal!~"too_many_repairs|same_server"}[1m])
              or last_over_time(pinot_remediator_open_incident{outcome="failed"}[1m])
              or last_over_time(pinot_remediator_table_dry_run[1m])
            )
            or time() - (pinot_guard:down_since > 0) > on (cluster, namespace, table) group_left () pinot_guard:threshold{threshold="repair_seconds"}
            or (pinot_guard:stalled_since > 0) and on (cluster, namespace, table, partition) last_over_time(pinot_partition_cause_seconds{cause="bad_record"}[1m])
            or pinot_table_pause_deadline_timestamp_seconds < time()
            or pinot_guard:held{alertname="PinotGuardPauseOverdue"}
          )
      - record: pinot_guard:newly_down
        expr: max by (cluster, namespace, table) (pinot_guard:down_since > 0 > time() - 600) ^ 0
      - record: pinot_guard:in_storm
        expr: |-
          (
            (last_over_time(pinot_guard:in_storm[1h]) > 0)
            and on (cluster, namespace, table) pinot_guard:down_since > 0
          )
          or pinot_guard:newly_down and on (cluster, namespace)
            count by (cluster, namespace) (pinot_guard:newly_down) >= scalar(last_over_time(pinot_guard:fleet_threshold{threshold="storm_tables"}[1h]))
          or (last_over_time(pinot_guard:in_storm[1h]) > 0) * 0
      - alert: PinotPartitionDown
        labels: {scope: storm, severity: critical}
        expr: |-
          count by (cluster, namespace) (pinot_guard:in_storm > 0)
          and on (cluster, namespace) (pinot_guard:needs_page and pinot_guard:in_storm > 0)
        keep_firing_for: 1m
        annotations:
          cause: '{{ range $i, $c := printf "count by (cause) (max by (table, cause) (pinot_partition_cause_seconds{kind!=''notice'', cluster=%q, namespace=%q}))" $labels.cluster $labels.namespace | query | sortByLabel "cause" }} {{- if $i }}; {{ end }}{{ $c.Labels.cause }} in {{ printf "%.0f" $c.Value }} tables{{ else }}cannot be seen just now{{ end }}'
          check: Look for what they share, such as a server, the stream or the deep store. Then pinot-remediator status says what comes next.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: Several tables have stopped ingesting on some partition at the same time, which points to one common cause. This is their one page.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotpartitiondown
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotpartitiondown'
          summary: Many tables went down together, and {{ $value }} still have a partition with no consuming replica
          tables: '{{ range $i, $t := printf "pinot_guard:in_storm{cluster=%q, namespace=%q} > 0" $labels.cluster $labels.namespace | query | sortByLabel "table" }} {{- if lt $i 30 }}{{ if $i }}, {{ end }}{{ $t.Labels.table }}{{ else if eq $i 30 }} and more{{ end }}{{ end }}'
      - alert: PinotPartitionDown
        labels: {severity: critical}
        expr: |-
          (
            pinot_guard:needs_page
            unless ((pinot_guard:in_storm > 0) unless on (cluster, namespace, table) ALERTS{alertname="PinotPartitionDown"})
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            pinot_guard:needs_page
            unless ((pinot_guard:in_storm > 0) unless on (cluster, namespace, table) ALERTS{alertname="PinotPartitionDown"})
          )
        annotations:
          broker_rows: '{{ range printf "max(pinot_table_rows{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}{{ printf "%.0f" .Value }}{{ else }}unknown{{ end }}'
          cause: '{{ range $i, $c := printf "max by (cause, summary) (pinot_cause_info) and on (cause) pinot_partition_cause_seconds{kind!=''notice'', cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "cause" }} {{- if $i }}; {{ end }}{{ $c.Labels.cause }}: {{ $c.Labels.summary }}{{ else }}cannot be seen just now{{ end }}'
          check: '{{ if printf "pinot_remediator_shortfall_rows{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query -}} A repair of this table has lost rows. Change nothing, and see PinotRepairLostRows.{{ else }} {{- range $i, $s := printf "max by (next_step) (pinot_table_next_step_info{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "next_step" }} {{- if $i }} {{ end }}{{ $s.Labels.next_step }}{{ else }} {{- range $c := printf "max by (cause, next_step) (pinot_cause_info) and on (cause) pinot_partition_cause_seconds{kind!=''notice'', cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "cause" }} {{- $c.Labels.next_step }} {{ end }}Run pinot-exporter check {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}{{ range printf "topk(1, pinot_controller_info{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }} --pinot.controller-url={{ .Labels.url }}{{ end }} for the next step.{{ end }}{{ end }}'
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: '{{ $labels.table }} has stopped ingesting. Cause: {{ range $i, $c := printf "max by (cause, summary) (pinot_cause_info) and on (cause) pinot_partition_cause_seconds{kind!=''notice'', cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "cause" }} {{- if $i }}; {{ end }}{{ $c.Labels.cause }}: {{ $c.Labels.summary }}{{ else }}cannot be seen just now{{ end }}. {{ range printf "topk(1, pinot_table_clue_info{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }} {{- with .Labels.exception }}Exception: {{ . }}. {{ end }}{{ with .Labels.search }}{{ . }} {{ end }}{{ end }}Next: {{ if printf "pinot_remediator_shortfall_rows{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query -}} A repair of this table has lost rows. Change nothing, and see PinotRepairLostRows.{{ else }} {{- range $i, $s := printf "max by (next_step) (pinot_table_next_step_info{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "next_step" }} {{- if $i }} {{ end }}{{ $s.Labels.next_step }}{{ else }} {{- range $c := printf "max by (cause, next_step) (pinot_cause_info) and on (cause) pinot_partition_cause_seconds{kind!=''notice'', cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "cause" }} {{- $c.Labels.next_step }} {{ end }}Run pinot-exporter check {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}{{ range printf "topk(1, pinot_controller_info{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }} --pinot.controller-url={{ .Labels.url }}{{ end }} for the next step.{{ end }}{{ end }}'
          exception: '{{ range printf "topk(1, pinot_table_clue_info{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}{{ .Labels.exception }}{{ end }}'
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          log: '{{ range printf "topk(1, pinot_table_clue_info{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}{{ .Labels.search }}{{ end }}'
          partitions: '{{ range $i, $p := printf "pinot_guard:stalled_since{cluster=%q, namespace=%q, table=%q} > 0" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "partition" }} {{- if lt $i 20 }}{{ if $i }}, {{ end }}{{ $p.Labels.partition }}{{ else if eq $i 20 }} and more{{ end }}{{ end }}'
          remediation: '{{ if printf "pinot_remediator_table_dry_run{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query }}dry run {{- else }}{{ range printf "topk(1, pinot_guard:repair{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.mode }}{{ else }}off{{ end }}{{ end }} {{- range printf "max by (outcome, refusal) (pinot_remediator_open_incident{outcome=~''refused|failed'', cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}, {{ .Labels.outcome }}{{ with .Labels.refusal }} ({{ . }}){{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotpartitiondown
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotpartitiondown'
          servers: '{{ range $i, $s := printf "max by (server) (pinot_segment_stall_seconds{cluster=%q, namespace=%q, table=%q} > 0 and on (cluster, namespace, table, partition) pinot_guard:stalled_since > 0)" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "server" }} {{- if $i }}, {{ end }}{{ $s.Labels.server }}{{ end }}'
          summary: '{{ $labels.table }} has a partition with no consuming replica, and no repair is coming'
      - alert: PinotPartitionDown
        labels: {scope: cluster, severity: critical}
        expr: |-
          count by (cluster, namespace) (
            max by (cluster, namespace, table, partition) (last_over_time(pinot_partition_replicas_consuming[1m])) == 0
            and on (cluster, namespace, table, partition) last_over_time(pinot_partition_cause_seconds{cause="server_down"}[1m])
          )
        for: 2m
        keep_firing_for: 2m
        annotations:
          check: Start the servers that PinotServerDown names.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: Every replica of these partitions is on a server that is down. Their new records reach no query until a server is back.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotpartitiondown
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotpartitiondown'
          summary: '{{ $value }} partitions have no consuming replica, because their servers are down'
      - record: pinot_guard:when_critical_lag
        expr: |-
          max by (cluster, namespace, table) (last_over_time(pinot_partition_lag_records[1m])) > on (cluster, namespace, table) pinot_guard:threshold{threshold="lag_records"}
          or max by (cluster, namespace, table) (pinot_guard:held{alertname="PinotCriticalLag"})
      - alert: PinotCriticalLag
        labels: {severity: warning}
        expr: |-
          (
            pinot_guard:when_critical_lag
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            pinot_guard:when_critical_lag
          )
        for: 2m
        annotations:
          broker_rows: '{{ range printf "max(pinot_table_rows{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}{{ printf "%.0f" .Value }}{{ else }}unknown{{ end }}'
          cause: '{{ range printf "topk(1, pinot_partition_lag_records{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query -}} lagging: partition {{ .Labels.partition }} is {{ printf "%.0f" .Value }} records behind, and {{ range printf "max(pinot_partition_catch_up_seconds{cluster=%q, namespace=%q, table=%q, partition=%q})" $labels.cluster $labels.namespace $labels.table .Labels.partition | query -}} will catch up in about {{ humanizeDuration .Value }}{{ else }}is not catching up{{ end }}{{ else }}cannot be seen just now{{ end }}'
          check: '{{ range $late := printf "topk(1, pinot_partition_late_reason{cluster=%q, namespace=%q, table=%q} * on (cluster, namespace, table, partition) group_left () max by (cluster, namespace, table, partition) (pinot_partition_staleness_seconds))" $labels.cluster $labels.namespace $labels.table | query }}{{ range printf "topk(1, pinot_late_reason_info{reason=%q})" $late.Labels.reason | query }}{{ .Labels.next_step }}{{ end }}{{ else }}Run pinot-exporter check {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}{{ range printf "topk(1, pinot_controller_info{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }} --pinot.controller-url={{ .Labels.url }}{{ end }} for the next step.{{ end }} No repair helps with lag.'
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: The table reads its stream, but a partition is further behind than its threshold. Queries lack the newest records.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          remediation: '{{ if printf "pinot_remediator_table_dry_run{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query }}dry run {{- else }}{{ range printf "topk(1, pinot_guard:repair{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.mode }}{{ else }}off{{ end }}{{ end }} {{- range printf "max by (outcome, refusal) (pinot_remediator_open_incident{outcome=~''refused|failed'', cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}, {{ .Labels.outcome }}{{ with .Labels.refusal }} ({{ . }}){{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotcriticallag
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotcriticallag'
          summary: '{{ $labels.table }} is far behind its stream'
          threshold: '{{ $thresholds := printf "pinot_guard:threshold{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query }}{{ range $thresholds }}{{ if eq .Labels.threshold "lag_records" }}{{ printf "%.0f" .Value }}{{ end }}{{ end }} records'
      - record: pinot_guard:stale_partitions
        expr: |-
          (
            max by (cluster, namespace, table, partition) (last_over_time(pinot_partition_lag_seconds[45s])) > on (cluster, namespace, table) group_left () pinot_guard:threshold{threshold="freshness_seconds"}
            or max by (cluster, namespace, table, partition) (last_over_time(pinot_partition_lag_records[45s])) > on (cluster, namespace, table) group_left () pinot_guard:threshold{threshold="freshness_records"}
          )
          and on (cluster, namespace, table) last_over_time(pinot_table_backfill_stream[45s])
          unless max by (cluster, namespace, table, partition) (last_over_time(pinot_partition_catch_up_seconds[45s]))
            <= on (cluster, namespace, table) group_left () pinot_guard:threshold{threshold="catch_up_seconds"}
          unless on (cluster, namespace, table) (pinot_guard:stalled_since > 0 or pinot_table_status{status="PAUSED"})
      - alert: PinotFreshnessBreached
        labels: {severity: warning}
        expr: |-
          (
            count by (cluster, namespace, table) (pinot_guard:stale_partitions)
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            count by (cluster, namespace, table) (pinot_guard:stale_partitions)
          )
        for: 2m
        annotations:
          broker_rows: '{{ range printf "max(pinot_table_rows{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}{{ printf "%.0f" .Value }}{{ else }}unknown{{ end }}'
          check: The remediator skips to the end of the stream and backfills the gap. If it does not, pinot-remediator freshness skip {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }} says why.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: A partition of a table with a backfill stream is too far behind. A skip would make it current, and backfill the gap.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          partitions: '{{ range $i, $p := printf "pinot_guard:stale_partitions{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "partition" }} {{- if lt $i 20 }}{{ if $i }}, {{ end }}{{ $p.Labels.partition }}{{ else if eq $i 20 }} and more{{ end }}{{ end }}'
          remediation: '{{ if printf "pinot_remediator_table_dry_run{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query }}dry run {{- else }}{{ range printf "topk(1, pinot_guard:repair{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.mode }}{{ else }}off{{ end }}{{ end }} {{- range printf "max by (outcome, refusal) (pinot_remediator_open_incident{outcome=~''refused|failed'', cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}, {{ .Labels.outcome }}{{ with .Labels.refusal }} ({{ . }}){{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotfreshnessbreached
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotfreshnessbreached'
          summary: '{{ $labels.table }} is too far behind, and will not catch up in time by itself'
          threshold: '{{ $thresholds := printf "pinot_guard:threshold{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query }}{{ range $thresholds }}{{ if eq .Labels.threshold "freshness_seconds" }}{{ printf "%.0f" .Value }}{{ end }}{{ end }} s or {{ range $thresholds }}{{ if eq .Labels.threshold "freshness_records" }}{{ printf "%.0f" .Value }}{{ end }}{{ end }} records behind'
      - alert: PinotGapNotClosing
        labels: {severity: warning}
        expr: |-
          (
            time() - max by (cluster, namespace, table) (last_over_time(pinot_remediator_backfill_last_progress_timestamp_seconds[2m]))
              > on (cluster, namespace, table) pinot_guard:threshold{threshold="gap_seconds"}
            and on (cluster, namespace, table) last_over_time(pinot_remediator_gaps{state="open"}[2m]) > 0
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            time() - max by (cluster, namespace, table) (last_over_time(pinot_remediator_backfill_last_progress_timestamp_seconds[2m]))
              > on (cluster, namespace, table) pinot_guard:threshold{threshold="gap_seconds"}
            and on (cluster, namespace, table) last_over_time(pinot_remediator_gaps{state="open"}[2m]) > 0
          )
        annotations:
          check: pinot-remediator freshness gaps {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }} says what it waits for. The records are lost when Kafka's retention reaches them.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: Records that a skip passed over are not reaching the table. They are lost if the stream deletes them first.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          remediation: '{{ if printf "pinot_remediator_table_dry_run{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query }}dry run {{- else }}{{ range printf "topk(1, pinot_guard:repair{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.mode }}{{ else }}off{{ end }}{{ end }} {{- range printf "max by (outcome, refusal) (pinot_remediator_open_incident{outcome=~''refused|failed'', cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}, {{ .Labels.outcome }}{{ with .Labels.refusal }} ({{ . }}){{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotgapnotclosing
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotgapnotclosing'
          summary: '{{ $labels.table }} lacks skipped records, and their backfill has stood still for {{ humanizeDuration $value }}'
      - alert: PinotNoConsumingSegments
        labels: {severity: warning}
        expr: |-
          (
            max by (cluster, namespace, table) (
              last_over_time(pinot_table_status{status="NO_CONSUMING_SEGMENTS"}[1m]) unless on (cluster, namespace, table) pinot_guard:settled
              or pinot_guard:held{alertname="PinotNoConsumingSegments"}
            )
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            max by (cluster, namespace, table) (
              last_over_time(pinot_table_status{status="NO_CONSUMING_SEGMENTS"}[1m]) unless on (cluster, namespace, table) pinot_guard:settled
              or pinot_guard:held{alertname="PinotNoConsumingSegments"}
            )
          )
        for: 2m
        annotations:
          broker_rows: '{{ range printf "max(pinot_table_rows{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}{{ printf "%.0f" .Value }}{{ else }}unknown{{ end }}'
          check: Check the table's stream settings and the controller's log, then resume the table.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: The table has no segment that reads its stream, so it ingests nothing.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          remediation: '{{ if printf "pinot_remediator_table_dry_run{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query }}dry run {{- else }}{{ range printf "topk(1, pinot_guard:repair{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.mode }}{{ else }}off{{ end }}{{ end }} {{- range printf "max by (outcome, refusal) (pinot_remediator_open_incident{outcome=~''refused|failed'', cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}, {{ .Labels.outcome }}{{ with .Labels.refusal }} ({{ . }}){{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotnoconsumingsegments
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotnoconsumingsegments'
          summary: '{{ $labels.table }} has no stream segments at all'
      - record: pinot_guard:when_retention_at_risk
        expr: |-
          min by (cluster, namespace, table) (last_over_time(pinot_partition_retention_left_seconds[1m]))
            < on (cluster, namespace, table) min by (cluster, namespace, table) (
              pinot_guard:threshold{threshold="retention_seconds"} or last_over_time(pinot_table_stream_retention_seconds[1m]) / 2
            )
          or max by (cluster, namespace, table) (pinot_guard:held{alertname="PinotRetentionAtRisk"})
      - alert: PinotRetentionAtRisk
        labels: {severity: warning}
        expr: |-
          (
            pinot_guard:when_retention_at_risk
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            pinot_guard:when_retention_at_risk
          )
        for: 2m
        annotations:
          check: Raise the topic's retention now, to well above the table's flush time. If the table is stalled, pinot-exporter check {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}{{ range printf "topk(1, pinot_controller_info{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }} --pinot.controller-url={{ .Labels.url }}{{ end }} names the cure that is safe.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: The stream is about to delete records that Pinot holds only in memory, or has yet to read. A restart or a stall would then lose them.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotretentionatrisk
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotretentionatrisk'
          summary: Kafka may delete records that {{ $labels.table }} has not committed {{- range printf "min(pinot_partition_retention_left_seconds{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}, in {{ humanizeDuration .Value }}{{ end }}
      - record: pinot_guard:when_table_stale
        expr: |-
          max by (cluster, namespace, table) (last_over_time(pinot_table_staleness_seconds{bound!="upper"}[45s])) > on (cluster, namespace, table) pinot_guard:threshold{threshold="stale_seconds"}
          or max by (cluster, namespace, table) (pinot_guard:held{alertname="PinotTableStale"})
      - alert: PinotTableStale
        labels: {severity: warning}
        expr: |-
          (
            pinot_guard:when_table_stale
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            pinot_guard:when_table_stale
          )
        for: 2m
        annotations:
          cause: '{{ range $late := printf "topk(1, pinot_partition_late_reason{cluster=%q, namespace=%q, table=%q} * on (cluster, namespace, table, partition) group_left () max by (cluster, namespace, table, partition) (pinot_partition_staleness_seconds))" $labels.cluster $labels.namespace $labels.table | query }}{{ .Labels.reason }} in partition {{ .Labels.partition }} on {{ .Labels.server }}: {{ range printf "topk(1, pinot_late_reason_info{reason=%q})" $late.Labels.reason | query }}{{ .Labels.summary }}{{ end }}. Records a second: {{ range $i, $r := printf "max by (of) (pinot_partition_late_records_per_second{%s})" (printf "cluster=%q, namespace=%q, table=%q, partition=%q" $labels.cluster $labels.namespace $labels.table $late.Labels.partition) | query | sortByLabel "of" }} {{- if $i }}, {{ end }}{{ $r.Labels.of }} {{ printf "%.1f" $r.Value }}{{ end }}. {{ range printf "max(pinot_partition_late_commit_ratio{%s})" (printf "cluster=%q, namespace=%q, table=%q, partition=%q" $labels.cluster $labels.namespace $labels.table $late.Labels.partition) | query }}Commits take {{ humanizePercentage .Value }} of its time. {{ end }} {{- range printf "max(pinot_partition_catch_up_seconds{%s})" (printf "cluster=%q, namespace=%q, table=%q, partition=%q" $labels.cluster $labels.namespace $labels.table $late.Labels.partition) | query }}It will catch up in about {{ humanizeDuration .Value }}.{{ else }}It is not catching up.{{ end }} {{- else }}{{ if printf "pinot_table_paused{cluster=%q, namespace=%q, table=%q} == 1" $labels.cluster $labels.namespace $labels.table | query }}The table is paused.{{ else }}{{ range $i, $c := printf "max by (cause, summary) (pinot_cause_info) and on (cause) pinot_partition_cause_seconds{kind!=''notice'', cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "cause" }} {{- if $i }}; {{ end }}{{ $c.Labels.cause }}: {{ $c.Labels.summary }}{{ else }}cannot be seen just now{{ end }}{{ end }}{{ end }}'
          check: '{{ range $late := printf "topk(1, pinot_partition_late_reason{cluster=%q, namespace=%q, table=%q} * on (cluster, namespace, table, partition) group_left () max by (cluster, namespace, table, partition) (pinot_partition_staleness_seconds))" $labels.cluster $labels.namespace $labels.table | query }}{{ range printf "topk(1, pinot_late_reason_info{reason=%q})" $late.Labels.reason | query }}{{ .Labels.next_step }}{{ end }}{{ else }}Run pinot-exporter check {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}{{ range printf "topk(1, pinot_controller_info{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }} --pinot.controller-url={{ .Labels.url }}{{ end }} for the next step.{{ end }}'
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: A record has waited longer than the table's threshold, and queries may still lack it.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinottablestale
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinottablestale'
          summary: '{{ $labels.table }} is stale{{ range printf "topk(1, pinot_partition_staleness_seconds{bound!=''upper'', cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}: a record has waited {{ if .Labels.bound }}at least {{ end }}{{ humanizeDuration .Value }}{{ end }}'
          threshold: '{{ $thresholds := printf "pinot_guard:threshold{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query }}{{ range $thresholds }}{{ if eq .Labels.threshold "stale_seconds" }}{{ printf "%.0f" .Value }}{{ end }}{{ end }} s'
      - record: pinot_guard:objective
        expr: max by (cluster, namespace, table) (pinot_guard:threshold{threshold="objective_ratio"} > 0 < 1)
      - record: pinot_guard:objective_met
        expr: |-
          (
            (max by (cluster, namespace, table) (pinot_table_staleness_seconds{bound!="upper"}) > on (cluster, namespace, table) pinot_guard:threshold{threshold="objective_seconds"}) * 0
            or (max by (cluster, namespace, table) (pinot_table_staleness_seconds{bound!="lower"}) <= on (cluster, namespace, table) pinot_guard:threshold{threshold="objective_seconds"}) ^ 0
          )
          and pinot_guard:objective
      - record: pinot_guard:objective_missed_since
        expr: |-
          (
            (last_over_time(pinot_guard:objective_missed_since[1h]) > 0)
            and pinot_guard:objective unless pinot_guard:objective_met == 1
          )
          or (pinot_guard:objective_met == 0) + time()
          or (last_over_time(pinot_guard:objective_missed_since[1h]) > 0) * 0
      - record: pinot_guard:objective_spent
        expr: |-
          (pinot_guard:objective_missed_since and pinot_guard:objective_met == 0)
          * on (cluster, namespace, table) group_left (since) count_values by (cluster, namespace, table) ("since", pinot_guard:objective_missed_since)
          * on (cluster, namespace, table) group_left (cause) (
            topk by (cluster, namespace, table) (1, max by (cluster, namespace, table, cause) (pinot_partition_cause_seconds{kind!="notice"})) ^ 0
            or on (cluster, namespace, table) label_replace(max by (cluster, namespace, table) (pinot_table_paused == 1), "cause", "paused", "", "")
            or on (cluster, namespace, table) topk by (cluster, namespace, table) (1, max by (cluster, namespace, table, cause) (label_replace(pinot_partition_late_reason, "cause", "$1", "reason", "(.+)")))
            or on (cluster, namespace, table) label_replace(pinot_guard:objective ^ 0, "cause", "not known yet", "", "")
          )
      - record: pinot_guard:unaccounted
        expr: |-
          pinot_guard:tables
          unless on (cluster, namespace, table) pinot_table_account_timestamp_seconds
          unless on (cluster, namespace, table) (pinot_table_status unless on (cluster, namespace, table) pinot_table_account_success)
      - record: pinot_guard:found_missing
        expr: |-
          max by (cluster, namespace, table, partition, finding, first, last, in_stream) (pinot_partition_missing_offsets)
          or pinot_guard:found_missing and on (cluster, namespace, table) pinot_guard:unaccounted
      - record: pinot_guard:settled_ranges
        expr: |-
          max by (cluster, namespace, table, partition, first, last, state) (
            pinot_remediator_gap_range_offsets{state=~"closed|accepted"}
            or last_over_time(pinot_remediator_gap_range_offsets{state=~"closed|accepted"}[1h]) unless on (cluster, namespace) pinot_remediator_live
          )
      - record: pinot_guard:missing
        expr: |-
          pinot_guard:found_missing
          unless ignoring (in_stream, offsets) (
            sum without (in_stream) (pinot_guard:found_missing)
              <= on (cluster, namespace, table, partition, first) group_left () max without (last, state) (pinot_guard:settled_ranges)
            or count_values without (in_stream) ("offsets", pinot_guard:found_missing{finding="rows_far_short"})
              and on (cluster, namespace, table, partition, offsets) count_values without () ("offsets", pinot_guard:settled_ranges{state="accepted"})
          )
          unless (
            pinot_guard:found_missing{in_stream!="no"}
              <= on (cluster, namespace, table, partition, last) group_left () max by (cluster, namespace, table, partition, last) (
                last_over_time(pinot_remediator_gap_range_offsets{state="open"}[2m]) or pinot_guard:settled_ranges{state="closed"}
              )
          )
          unless (
            (
              pinot_guard:found_missing{finding="gap"} and on (cluster, namespace, table) last_over_time(pinot_table_backfill_stream[10m])
              or pinot_guard:found_missing{finding="segments_unreachable"}
            )
            unless on (cluster, namespace, table, partition, last) pinot_guard:found_missing offset 10m
          )
          unless (
            pinot_guard:found_missing{finding="segments_unreachable"}
            and on (cluster, namespace, table) last_over_time(pinot_partition_cause_seconds{cause="server_down"}[10m])
          )
      - alert: PinotRecordsMissing
        labels: {severity: warning}
        expr: |-
          (
            sum by (cluster, namespace, table) (pinot_guard:missing) > on (cluster, namespace, table) pinot_guard:threshold{threshold="missing_offsets"}
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            sum by (cluster, namespace, table) (pinot_guard:missing) > on (cluster, namespace, table) pinot_guard:threshold{threshold="missing_offsets"}
          )
        for: 30s
        annotations:
          cause: '{{ range $i, $m := printf "pinot_guard:missing{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "in_stream" | sortByLabel "first" | sortByLabel "partition" }} {{- if lt $i 10 }}{{ if $i }}; {{ end }}{{ $m.Labels.finding }} in partition {{ $m.Labels.partition }}, offsets {{ $m.Labels.first }} to {{ $m.Labels.last }}: {{ printf "%.0f" $m.Value }} {{ if eq $m.Labels.in_stream "yes" }}are still in the stream{{ else if eq $m.Labels.in_stream "no" }}are gone from the stream{{ else }}may or may not be in the stream{{ end }} {{- else if eq $i 10 }}; and more{{ end }}{{ end }}'
          check: '{{ if printf "pinot_guard:missing{finding=~''oldest_deleted|retention_took_new|topic_start_skipped|segments_unreachable'', cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query -}} Raise the topic''s retention now, so that what it still has stays. Run pinot-exporter check {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}{{ range printf "topk(1, pinot_controller_info{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }} --pinot.controller-url={{ .Labels.url }}{{ end }} --kafka.enabled for the cause and the next step. {{- else if printf "pinot_guard:missing{in_stream!=''no'', cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query -}} Raise the topic''s retention now, so that what it still has stays. pinot-remediator freshness gaps {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }} shows what can be backfilled. {{- else }}The stream cannot bring these back. Load them from elsewhere, or accept the loss, as the runbook says.{{ end }}'
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: Some records of the stream are not in the table, so queries give wrong answers. Those that the stream still has can be brought back.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          partitions: '{{ range $i, $p := printf "max by (partition) (pinot_guard:missing{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "partition" }} {{- if lt $i 20 }}{{ if $i }}, {{ end }}{{ $p.Labels.partition }}{{ else if eq $i 20 }} and more{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotrecordsmissing
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotrecordsmissing'
          summary: '{{ $labels.table }} lacks the records of {{ printf "%.0f" $value }} offsets'
      - record: pinot_guard:when_all_dropped
        expr: |-
          max by (cluster, namespace, table) (
            pinot_table_status{status="DROPPING_RECORDS"}
            or pinot_guard:held{alertname="PinotAllRecordsDropped"}
          )
      - alert: PinotAllRecordsDropped
        labels: {severity: critical}
        expr: |-
          (
            pinot_guard:when_all_dropped
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            pinot_guard:when_all_dropped
          )
        for: 1m
        keep_firing_for: 2m
        annotations:
          check: Compare the producer's format with the table's decoder, schema, transforms and filter. Do not commit, pause or reload the table meanwhile. Once its config reads the records, run pinot-remediator recover {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: A partition has made no row of any of its latest records, and the table's config does not say why. Queries lack them all.
          exception: '{{ range printf "topk(1, pinot_table_drop_clue_info{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}{{ .Labels.exception }}{{ end }}'
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          log: '{{ range printf "topk(1, pinot_table_drop_clue_info{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}{{ .Labels.search }}{{ end }}'
          partitions: '{{ range $i, $p := printf "max by (partition) (pinot_partition_cause_seconds{cause=''rows_dropped'', cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "partition" }} {{- if lt $i 20 }}{{ if $i }}, {{ end }}{{ $p.Labels.partition }}{{ else if eq $i 20 }} and more{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotallrecordsdropped
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotallrecordsdropped'
          summary: '{{ $labels.table }} reads records, and makes no row of them'
      - record: pinot_guard:when_rows_dropped
        expr: |-
          max by (cluster, namespace, table) (
            last_over_time(pinot_partition_dropped_ratio[1m]) > on (cluster, namespace, table) group_left () pinot_guard:threshold{threshold="dropped_ratio"}
            or last_over_time(pinot_partition_rows_fall_ratio[1m]) > on (cluster, namespace, table) group_left () pinot_guard:threshold{threshold="rows_fall_ratio"}
          )
          unless on (cluster, namespace, table) pinot_guard:when_all_dropped
      - alert: PinotRowsDropped
        labels: {severity: warning}
        expr: |-
          (
            pinot_guard:when_rows_dropped
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            pinot_guard:when_rows_dropped
          )
        for: 30s
        keep_firing_for: 5m
        annotations:
          check: Compare the producer's format with the table's decoder, schema, transforms and filter. Do not commit, pause or reload the table meanwhile. Once its config reads the records, run pinot-remediator recover {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: The table reads records that become no row, and more of them than its config explains.
          exception: '{{ range printf "topk(1, pinot_table_drop_clue_info{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}{{ .Labels.exception }}{{ end }}'
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          log: '{{ range printf "topk(1, pinot_table_drop_clue_info{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}{{ .Labels.search }}{{ end }}'
          runbook: docs/runbooks.md#pinotrowsdropped
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotrowsdropped'
          summary: '{{ $labels.table }} reads records and indexes no row {{- range printf "topk(1, pinot_partition_dropped_ratio{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }} for {{ humanizePercentage .Value }} of those in partition {{ .Labels.partition }}{{ end }} {{- range printf "topk(1, pinot_partition_rows_fall_ratio{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }} for many: partition {{ .Labels.partition }} makes {{ humanizePercentage .Value }} fewer rows than is usual for it{{ end }}'
      - record: pinot_guard:when_no_row
        expr: |-
          max by (cluster, namespace, table) (last_over_time(pinot_partition_cause_seconds{cause="rows_dropped"}[2m]))
          unless on (cluster, namespace, table) (pinot_guard:when_all_dropped or pinot_guard:when_rows_dropped)
      - alert: PinotRowsDropped
        labels: {severity: info}
        expr: |-
          (
            pinot_guard:when_no_row
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            pinot_guard:when_no_row
          )
        for: 15m
        annotations:
          check: If that is not intended, check the table's filter and decoder against the producer's format.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: The table reads records that become no row, because of a filter or because they cannot be decoded.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotrowsdropped
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotrowsdropped'
          summary: '{{ $labels.table }} reads records and indexes no row'
      - alert: PinotDroppedRecordsExpiring
        labels: {severity: warning}
        expr: |-
          (
            min by (cluster, namespace, table) (last_over_time(pinot_remediator_dropped_expiry_timestamp_seconds[2m])) - time()
              < on (cluster, namespace, table) min by (cluster, namespace, table) (
                pinot_guard:threshold{threshold="retention_seconds"} or last_over_time(pinot_table_stream_retention_seconds[1m]) / 2
              )
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            min by (cluster, namespace, table) (last_over_time(pinot_remediator_dropped_expiry_timestamp_seconds[2m])) - time()
              < on (cluster, namespace, table) min by (cluster, namespace, table) (
                pinot_guard:threshold{threshold="retention_seconds"} or last_over_time(pinot_table_stream_retention_seconds[1m]) / 2
              )
          )
        annotations:
          check: Raise the topic's retention now. Once the table's config reads the records, run pinot-remediator recover {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: The table made no row of some records, and Kafka has the only copy. They can be brought back until it deletes them.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotdroppedrecordsexpiring
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotdroppedrecordsexpiring'
          summary: Kafka may delete records that {{ $labels.table }} has dropped {{- if gt $value 0.0 }}, in {{ humanizeDuration $value }}{{ else }}, at any moment{{ end }}
      - record: pinot_guard:diverged_rows
        expr: |-
          max by (cluster, namespace, table, partition, segment) (pinot_partition_diverged_rows)
            - min by (cluster, namespace, table, partition, segment) (pinot_partition_diverged_rows)
          or pinot_guard:diverged_rows and on (cluster, namespace, table) pinot_guard:unaccounted
      - record: pinot_guard:faulty_segments
        expr: |-
          max by (cluster, namespace, table, partition, finding) (pinot_partition_faulty_segments)
          or pinot_guard:faulty_segments and on (cluster, namespace, table) pinot_guard:unaccounted
      - alert: PinotReplicasDiverged
        labels: {severity: warning}
        expr: |-
          (
            max by (cluster, namespace, table) (pinot_guard:diverged_rows) > on (cluster, namespace, table) pinot_guard:threshold{threshold="diverged_rows"}
            or max by (cluster, namespace, table) (pinot_guard:faulty_segments{finding="values_differ"})
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            max by (cluster, namespace, table) (pinot_guard:diverged_rows) > on (cluster, namespace, table) pinot_guard:threshold{threshold="diverged_rows"}
            or max by (cluster, namespace, table) (pinot_guard:faulty_segments{finding="values_differ"})
          )
        for: 2m
        annotations:
          cause: '{{ $rows := printf "pinot_guard:diverged_rows{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query }}{{ range $i, $d := $rows | sortByLabel "segment" }} {{- if lt $i 10 }}{{ if $i }}; {{ end }}those of {{ $d.Labels.segment }} differ by {{ printf "%.0f" $d.Value }} rows{{ else if eq $i 10 }}; and more{{ end }}{{ end }} {{- range printf "topk(1, pinot_guard:faulty_segments{finding=''values_differ'', cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}{{ if $rows }}; {{ end }}those of partition {{ .Labels.partition }} have different values{{ end }}'
          check: Do not reset, commit or restart anything yet, as only one replica may have some of the rows. pinot-exporter check {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}{{ range printf "topk(1, pinot_controller_info{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }} --pinot.controller-url={{ .Labels.url }}{{ end }} gives the next step.
          curable: '{{ if printf "pinot_guard:faulty_segments{finding=''copies_differ'', cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query }}yes{{ else }}no{{ end }}'
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: The replicas of a segment hold different rows. A commit or a reset may discard the fuller copy.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotreplicasdiverged
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotreplicasdiverged'
          summary: The replicas of {{ $labels.table }} hold different rows, so the same query gives different answers
      - alert: PinotRowsMisplaced
        labels: {severity: warning}
        expr: |-
          (
            sum by (cluster, namespace, table) (pinot_guard:faulty_segments{finding=~"partition_scattered|rows_mispartitioned"})
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            sum by (cluster, namespace, table) (pinot_guard:faulty_segments{finding=~"partition_scattered|rows_mispartitioned"})
          )
        for: 2m
        annotations:
          cause: '{{ range $i, $f := printf "max by (finding) (pinot_guard:faulty_segments{finding=~''partition_scattered|rows_mispartitioned'', cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "finding" }}{{ if $i }}, {{ end }}{{ $f.Labels.finding }}{{ end }}'
          check: pinot-exporter check {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}{{ range printf "topk(1, pinot_controller_info{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }} --pinot.controller-url={{ .Labels.url }}{{ end }} gives the next step.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: A partition lies on different servers, or holds another partition's rows. Queries can give a key twice, or miss it.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          partitions: '{{ range $i, $p := printf "max by (partition) (pinot_guard:faulty_segments{finding=~''partition_scattered|rows_mispartitioned'', cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "partition" }} {{- if lt $i 20 }}{{ if $i }}, {{ end }}{{ $p.Labels.partition }}{{ else if eq $i 20 }} and more{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotrowsmisplaced
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotrowsmisplaced'
          summary: Some rows of {{ $labels.table }} are not where queries look for them
      - record: pinot_guard:copies_missing
        expr: |-
          pinot_guard:faulty_segments{finding=~"replica_failed|deep_store_copy_missing"}
          or pinot_guard:faulty_segments{finding="replica_missing"} and pinot_guard:faulty_segments offset 10m
      - alert: PinotCopiesMissing
        labels: {severity: warning}
        expr: |-
          (
            sum by (cluster, namespace, table) (pinot_guard:copies_missing)
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            sum by (cluster, namespace, table) (pinot_guard:copies_missing)
          )
        for: 30s
        annotations:
          cause: '{{ range $i, $f := printf "max by (finding) (pinot_guard:copies_missing{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "finding" }}{{ if $i }}, {{ end }}{{ $f.Labels.finding }}{{ end }}'
          check: pinot-remediator heal {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }} repairs that, or says how to.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: A finished segment lacks a replica, or has no copy in the deep store. One more failure can lose its rows.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          partitions: '{{ range $i, $p := printf "max by (partition) (pinot_guard:copies_missing{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "partition" }} {{- if lt $i 20 }}{{ if $i }}, {{ end }}{{ $p.Labels.partition }}{{ else if eq $i 20 }} and more{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotcopiesmissing
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotcopiesmissing'
          summary: '{{ $labels.table }} lacks a copy of {{ printf "%.0f" $value }} finished segments'
      - alert: PinotPausedByPinot
        labels: {severity: warning}
        expr: |-
          (
            max by (cluster, namespace, table) (pinot_table_pause_info{by="pinot"} or pinot_guard:held{alertname="PinotPausedByPinot"})
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            max by (cluster, namespace, table) (pinot_table_pause_info{by="pinot"} or pinot_guard:held{alertname="PinotPausedByPinot"})
          )
        annotations:
          check: Free storage or raise the quota, and Pinot resumes by itself. Do not pause on top of it.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: Pinot has stopped the ingestion of the table by itself, for lack of storage or other resources.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotpausedbypinot
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotpausedbypinot'
          summary: 'Pinot has paused {{ $labels.table }} {{- range printf "max by (reason) (pinot_table_pause_info{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}: {{ .Labels.reason }}{{ end }}'
      - record: pinot_guard:paused_since
        expr: |-
          (
            (last_over_time(pinot_guard:paused_since[1h]) > 0)
            and on (cluster, namespace, table) last_over_time(pinot_guard:last_seen[1h]) >= 0
            unless on (cluster, namespace, table) (pinot_table_paused == 0 or pinot_table_pause_info{by!="operator"})
          )
          or max by (cluster, namespace, table) (pinot_table_pause_info{by="operator"}) * time()
          or (last_over_time(pinot_guard:paused_since[1h]) > 0) * 0
      - alert: PinotPauseForgotten
        labels: {severity: warning}
        expr: |-
          (
            time() - (pinot_guard:paused_since > 0) > on (cluster, namespace, table) pinot_guard:threshold{threshold="pause_seconds"}
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            time() - (pinot_guard:paused_since > 0) > on (cluster, namespace, table) pinot_guard:threshold{threshold="pause_seconds"}
          )
        annotations:
          check: Ask whoever paused it. pinot-exporter check {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}{{ range printf "topk(1, pinot_controller_info{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }} --pinot.controller-url={{ .Labels.url }}{{ end }} shows the pause's comment. If it is meant to last, override pause_seconds for the table.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: A person paused the table and has not resumed it. It ingests nothing, and the stream goes on deleting old records.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotpauseforgotten
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotpauseforgotten'
          summary: '{{ $labels.table }} has been paused by a person for {{ humanizeDuration $value }} {{- range printf "sum(max by (partition) (pinot_partition_paused_backlog_records{cluster=%q, namespace=%q, table=%q}))" $labels.cluster $labels.namespace $labels.table | query }}, and {{ printf "%.0f" .Value }} records wait{{ end }}'
      - alert: PinotGuardPauseOverdue
        labels: {severity: warning}
        expr: |-
          (
            max by (cluster, namespace, table) (pinot_table_pause_deadline_timestamp_seconds < time() or pinot_guard:held{alertname="PinotGuardPauseOverdue"})
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            max by (cluster, namespace, table) (pinot_table_pause_deadline_timestamp_seconds < time() or pinot_guard:held{alertname="PinotGuardPauseOverdue"})
          )
        annotations:
          check: Start the remediator, which lifts its pause, or run curl -X POST {{ range printf "topk(1, pinot_controller_info{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}{{ else }}CONTROLLER{{ end }}/tables/{{ $labels.table | urlquery }}/resumeConsumption
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: The remediator paused the table for a repair, and has not resumed it in time. The table ingests nothing.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotguardpauseoverdue
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotguardpauseoverdue'
          summary: The remediator paused {{ $labels.table }} and has not resumed it
      - alert: PinotGuardSkipOverdue
        labels: {severity: warning}
        expr: |-
          (
            max by (cluster, namespace, table) (pinot_table_skip_deadline_timestamp_seconds < time() or pinot_guard:held{alertname="PinotGuardSkipOverdue"})
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            max by (cluster, namespace, table) (pinot_table_skip_deadline_timestamp_seconds < time() or pinot_guard:held{alertname="PinotGuardSkipOverdue"})
          )
        annotations:
          check: Start the remediator, which turns it off, or remove pinot.guard.skip and realtime.segment.offsetAutoReset.* from the table's stream config.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: The remediator turned on offset auto reset for a skip, and has not turned it off in time.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotguardskipoverdue
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotguardskipoverdue'
          summary: The remediator left Pinot's offset auto reset on for {{ $labels.table }}, so Pinot may skip records by itself
      - alert: PinotControllerUnreachable
        labels: {severity: warning}
        expr: max by (cluster, namespace) (last_over_time(pinot_up[1m])) == 0
        for: 2m
        keep_firing_for: 1m
        annotations:
          check: The exporter's log names the cause. Check the controllers, the network path and the credentials.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: No controller answers the exporter. New stalls go unseen, and Pinot cannot commit segments if the controllers are down.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotcontrollerunreachable
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotcontrollerunreachable'
          summary: The exporter cannot list Pinot's tables, so it sees nothing
      - alert: PinotServerDown
        labels: {severity: warning}
        expr: max by (cluster, namespace, server) (max_over_time(pinot_server_up[3m])) == 0
        for: 2m
        annotations:
          check: Start the server.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: A server that has consuming replicas is not connected to ZooKeeper. Its tables depend on their other replicas.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotserverdown
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotserverdown'
          summary: '{{ $labels.server }} is down, and its replicas do not consume'
      - alert: PinotServerHung
        labels: {severity: warning}
        expr: |-
          max by (cluster, namespace, server) (last_over_time(pinot_server_answering[45s])) == 0
          and on (cluster, namespace, server) last_over_time(pinot_server_answering[45s] offset 90s)
          and on (cluster, namespace, server) last_over_time(pinot_server_answering[45s] offset 3m)
          unless on (cluster, namespace, server) last_over_time(pinot_server_up[1m]) == 0
          unless on (cluster, namespace) last_over_time(pinot_stream_up[1m]) == 0
        for: 2m
        annotations:
          check: Check the server's way to the stream, and take a thread dump. Read the runbook before you restart it. {{- range printf "count(max by (server) (pinot_server_admin_port_up{cluster=%q, namespace=%q}) == 0)" $labels.cluster $labels.namespace | query }} The exporter cannot ask {{ .Value }} of the other servers on their admin ports, so their stalls show late.{{ end }}
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: A server has kept the controller waiting for five minutes. It hangs, or cannot reach the stream.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotserverhung
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotserverhung'
          summary: '{{ $labels.server }} is connected to ZooKeeper, and answers for no table'
      - alert: PinotStreamUnreachable
        labels: {severity: warning}
        expr: max by (cluster, namespace, stream) (last_over_time(pinot_stream_up[1m])) == 0
        for: 2m
        keep_firing_for: 1m
        annotations:
          check: Check Kafka and the network path to it. Do not resume or validate tables meanwhile.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: A Kafka cluster answers neither Pinot nor the exporter. The tables that read it ingest nothing.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotstreamunreachable
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotstreamunreachable'
          summary: Neither Pinot nor the exporter can reach Kafka at {{ $labels.stream }}
      - record: pinot_guard:tables_not_answering
        expr: count by (cluster, namespace) (max by (cluster, namespace, table) (last_over_time(pinot_table_unknown{reason="servers_not_answering"}[1m])))
      - alert: PinotServersNotAnswering
        labels: {severity: warning}
        expr: pinot_guard:tables_not_answering > 1
        for: 10m
        annotations:
          check: '{{ range $i, $s := printf "max by (server) (pinot_server_answering{cluster=%q, namespace=%q}) == 0" $labels.cluster $labels.namespace | query | sortByLabel "server" }} {{- if $i }} {{ end }}{{ $s.Labels.server }} answers for no table: take a thread dump, and check its way to the stream. {{- else }}Check the stream first, since a server that cannot reach it reports nothing. Then look for a server that hangs.{{ end }}'
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: Servers that are connected to ZooKeeper do not say what they consume. They hang, or cannot reach the stream.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotserversnotanswering
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotserversnotanswering'
          summary: Live servers do not report the consumers of {{ $value }} tables
      - record: pinot_guard:no_offsets_told
        expr: |-
          (last_over_time(pinot_guard:no_offsets_told[1h]) and on (cluster, namespace, table) pinot_guard:tables)
          or max by (cluster, namespace, table) (
            pinot_table_unknown{reason="no_stream_offsets"}
            and on (cluster, namespace, table) ALERTS{alertname="PinotIngestionUnknown", alertstate="firing"}
          ) * time()
      - record: pinot_guard:when_ingestion_unknown
        expr: |-
          max by (cluster, namespace, table) (
            last_over_time(pinot_table_unknown{reason=~"access_denied|read_failed|topic_removed|backlog_unconfirmed|too_early"}[1m])
            or last_over_time(pinot_table_unknown{reason="no_stream_offsets"}[1m]) unless on (cluster, namespace, table) pinot_guard:no_offsets_told < time() - 3600
            or last_over_time(pinot_table_unknown{reason="servers_not_answering"}[1m]) unless on (cluster, namespace) pinot_guard:tables_not_answering > 1
            or last_over_time(pinot_table_unknown{reason="stream_unreachable"}[1m]) unless on (cluster, namespace) last_over_time(pinot_stream_up[1m]) == 0
            or last_over_time(pinot_table_unknown{reason="controller_unreachable"}[1m])
          )
          unless on (cluster, namespace) max by (cluster, namespace) (last_over_time(pinot_up[1m])) == 0
          or max by (cluster, namespace, table) (pinot_guard:held{alertname="PinotIngestionUnknown"})
      - alert: PinotIngestionUnknown
        labels: {severity: warning}
        expr: |-
          (
            pinot_guard:when_ingestion_unknown
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            pinot_guard:when_ingestion_unknown
          )
        for: 10m
        annotations:
          cause: '{{ range $i, $r := printf "max by (reason, summary) (pinot_unknown_reason_info) and on (reason) pinot_table_unknown{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "reason" }} {{- if $i }}; {{ end }}{{ $r.Labels.reason }}: {{ $r.Labels.summary }}{{ end }}'
          check: '{{ range $i, $r := printf "max by (reason, next_step) (pinot_unknown_reason_info) and on (reason) pinot_table_unknown{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "reason" }} {{- if $i }} {{ end }}{{ $r.Labels.next_step }}{{ end }}'
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: The evidence on the table has been incomplete for some time. A stall of it could go unseen.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotingestionunknown
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotingestionunknown'
          summary: The guard cannot tell whether {{ $labels.table }} is ingesting
      - alert: PinotExporterDown
        labels: {severity: warning}
        expr: |-
          max by (cluster, namespace) (up{job=~".*pinot-exporter.*"} or last_over_time(pinot_exporter_shards[1h]))
            unless on (cluster, namespace) pinot_exporter_shards
          or max by (cluster, namespace) (pinot_exporter_shards) > count by (cluster, namespace) (count by (cluster, namespace, shard) (pinot_exporter_shards))
          or absent_over_time(pinot_exporter_shards[1h]) unless on () up{job=~".*pinot-exporter.*"}
        for: 2m
        annotations:
          check: Check the exporter's process, and its target in Prometheus.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: Prometheus gets no metrics from an exporter. The alerts that were firing go on, and no new stall is seen.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotexporterdown
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotexporterdown'
          summary: A Pinot exporter is not being scraped, so new stalls go unseen
      - alert: PinotGuardBehind
        labels: {severity: warning}
        expr: |-
          count by (cluster, namespace) (max by (cluster, namespace, table) (last_over_time(pinot_table_unknown{reason="stale"}[1m])))
          unless max by (cluster, namespace) (last_over_time(pinot_up[1m])) == 0
        for: 2m
        keep_firing_for: 2m
        annotations:
          check: Check the controller's response times. If they are short, raise the exporter's request cap, or add shards.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: The last poll of some tables is too old to go by. The controller is slow, or the request cap is too low for the number of tables.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotguardbehind
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotguardbehind'
          summary: The exporter is behind with {{ $value }} tables, so their stalls show late
      - alert: PinotKafkaAccessFailing
        labels: {severity: warning}
        expr: |-
          min by (cluster, namespace, stream) (last_over_time(pinot_exporter_kafka_up[1m])) == 0
          unless max by (cluster, namespace, stream) (last_over_time(pinot_stream_up[1m])) == 0
        for: 10m
        annotations:
          check: The exporter's log names the cause. Check kafka.clusters in its config, and its Kafka permissions.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: Pinot reads the stream, and the exporter cannot. New partitions and expired records go unseen, and repairs have less evidence.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotkafkaaccessfailing
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotkafkaaccessfailing'
          summary: The exporter cannot read some topic at {{ $labels.stream }}
      - alert: PinotRemediatorDown
        labels: {severity: warning}
        expr: |-
          max by (cluster, namespace) (up{job=~".*pinot-remediator.*"} or last_over_time(pinot_remediator_live[1h]))
          unless on (cluster, namespace) pinot_remediator_live
        for: 2m
        annotations:
          check: Check the remediator's process, and its target in Prometheus.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: Prometheus gets no metrics from the remediator. Stalls are not repaired, and page at once.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotremediatordown
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotremediatordown'
          summary: The Pinot remediator is not being scraped, so nothing is repaired
      - alert: PinotGuardImpaired
        labels: {severity: warning}
        expr: |-
          max by (cluster, namespace, problem) (
            label_replace(last_over_time(pinot_remediator_journal_writable[1m]) == 0, "problem", "journal_not_writable", "", "")
            or label_replace(last_over_time(pinot_remediator_pinot_up[1m]) == 0, "problem", "remediator_cannot_reach_pinot", "", "")
              unless on (cluster, namespace) last_over_time(pinot_up[1m]) == 0
            or label_replace(time() - last_over_time(pinot_remediator_last_heartbeat_timestamp_seconds[1m]) > 600, "problem", "no_heartbeat", "", "")
            or label_replace(last_over_time(pinot_exporter_kafka_configs_readable[1m]) == 0, "problem", "topic_config_unreadable", "", "")
            or label_replace(increase(pinot_remediator_notices_total{result!="sent"}[15m]) > 0, "problem", "slack_failing", "", "")
            or label_replace(last_over_time(pinot_exporter_config_last_reload_successful[1m]) == 0, "problem", "config_rejected", "", "")
            or label_replace(last_over_time(pinot_remediator_config_last_reload_successful[1m]) == 0, "problem", "config_rejected", "", "")
          )
        for: 2m
        annotations:
          check: The programs' logs name the cause. For no_heartbeat, check Alertmanager's route to the remediator, and the key. For topic_config_unreadable, give the Kafka login DescribeConfigs.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: A part of Pinot Guard does not work, so repairs or notices may not happen.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotguardimpaired
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotguardimpaired'
          summary: 'Pinot Guard has a problem of its own: {{ $labels.problem }}'
      - alert: PinotSettingIgnored
        labels: {severity: warning}
        expr: max by (cluster, namespace, setting, pattern) (pinot_remediator_unmatched_pattern or pinot_exporter_unmatched_pattern)
        for: 2m
        keep_firing_for: 2m
        annotations:
          check: pinot-remediator status says what is wrong with it. Correct it, or remove it.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: A flag, a rule or a hold names tables that Pinot does not have, or that an earlier rule takes. The table that it was meant for does not get that setting.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotsettingignored
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotsettingignored'
          summary: '{{ $labels.pattern }} in {{ $labels.setting }} applies to no table, or is overruled'
      - alert: PinotSettingIgnored
        labels: {setting: override, severity: warning}
        expr: count(pinot_guard:ignored_overrides)
        for: 2m
        keep_firing_for: 2m
        annotations:
          cause: |-
            {{ range $i, $o := query "pinot_guard:ignored_overrides" | sortByLabel "table" | sortByLabel "threshold" }}{{ if lt $i 20 -}}
            {{ range $name, $value := $o.Labels }}{{ if ne $name "__name__" }}{{ if ne $name "why" }}{{ $name }}={{ $value }} {{ end }}{{ end }}{{ end }}{{ $o.Labels.why }}
            {{ end }}{{ end }}
          check: Correct the override's labels, or remove it.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: An override names a threshold, a table, a team or a tier that does not exist. The table that it was meant for keeps its usual threshold.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotsettingignored
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotsettingignored'
          summary: An override of a threshold does nothing
      - alert: PinotStormBrake
        labels: {severity: warning}
        expr: max by (cluster, namespace) (last_over_time(pinot_remediator_storm[1m])) == 1
        annotations:
          check: Remove the common cause, then run pinot-remediator release --storm. pinot-remediator status lists the tables that wait.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: Failures that come together have a common cause, which no repair of one table removes. One table is tried when the brake lifts.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotstormbrake
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotstormbrake'
          summary: Many tables have failed together, so the remediator has stopped repairing
      - alert: PinotHoldForgotten
        labels: {severity: warning}
        expr: |-
          time() - min by (cluster, namespace, tables, owner) (
            pinot_remediator_hold_since_timestamp_seconds unless pinot_remediator_hold_expiry_timestamp_seconds
          ) > scalar(pinot_guard:fleet_threshold{threshold="hold_seconds"})
        keep_firing_for: 2m
        annotations:
          check: Ask the hold's owner, then run pinot-remediator release{{ with $labels.tables }} {{ reReplaceAll `[^\w.-]` `\$0` . }}{{ end }}, or set the hold again with an expiry.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: A person stopped automatic repairs, with no expiry, and has not released them.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotholdforgotten
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotholdforgotten'
          summary: Repairs of {{ or $labels.tables "all tables" }} have been on hold for {{ humanizeDuration $value }}{{ with $labels.owner }}, for {{ . }}{{ end }}
      - alert: PinotRepairFailed
        labels: {severity: warning}
        expr: |-
          (
            max by (cluster, namespace, table) (
              last_over_time(pinot_remediator_open_incident{outcome="failed"}[1m])
              or last_over_time(pinot_remediator_open_incident{refusal=~"same_offset|budget_spent|cooldown"}[1m])
            )
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            max by (cluster, namespace, table) (
              last_over_time(pinot_remediator_open_incident{outcome="failed"}[1m])
              or last_over_time(pinot_remediator_open_incident{refusal=~"same_offset|budget_spent|cooldown"}[1m])
            )
          )
        annotations:
          broker_rows: '{{ range printf "max(pinot_table_rows{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}{{ printf "%.0f" .Value }}{{ else }}unknown{{ end }}'
          cause: '{{ range $i, $c := printf "max by (cause, summary) (pinot_cause_info) and on (cause) pinot_partition_cause_seconds{kind!=''notice'', cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "cause" }} {{- if $i }}; {{ end }}{{ $c.Labels.cause }}: {{ $c.Labels.summary }}{{ else }}cannot be seen just now{{ end }}'
          check: '{{ if printf "pinot_remediator_shortfall_rows{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query -}} A repair of this table has lost rows. Change nothing, and see PinotRepairLostRows.{{ else }} {{- range $i, $s := printf "max by (next_step) (pinot_table_next_step_info{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "next_step" }} {{- if $i }} {{ end }}{{ $s.Labels.next_step }}{{ else }} {{- range $c := printf "max by (cause, next_step) (pinot_cause_info) and on (cause) pinot_partition_cause_seconds{kind!=''notice'', cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "cause" }} {{- $c.Labels.next_step }} {{ end }}Run pinot-exporter check {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}{{ range printf "topk(1, pinot_controller_info{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }} --pinot.controller-url={{ .Labels.url }}{{ end }} for the next step.{{ end }}{{ end }}'
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: The remediator has tried a cure, and the table is still stalled or has stalled again. It needs a person.
          exception: '{{ range printf "topk(1, pinot_table_clue_info{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}{{ .Labels.exception }}{{ end }}'
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          log: '{{ range printf "topk(1, pinot_table_clue_info{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}{{ .Labels.search }}{{ end }}'
          remediation: '{{ if printf "pinot_remediator_table_dry_run{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query }}dry run {{- else }}{{ range printf "topk(1, pinot_guard:repair{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.mode }}{{ else }}off{{ end }}{{ end }} {{- range printf "max by (outcome, refusal) (pinot_remediator_open_incident{outcome=~''refused|failed'', cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}, {{ .Labels.outcome }}{{ with .Labels.refusal }} ({{ . }}){{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotrepairfailed
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotrepairfailed'
          summary: A repair of {{ $labels.table }} did not work, or did not last
      - alert: PinotReplicaShort
        labels: {severity: warning}
        expr: |-
          (
            max by (cluster, namespace, table) (last_over_time(pinot_remediator_open_incident{refusal="replica_short"}[1m]))
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            max by (cluster, namespace, table) (last_over_time(pinot_remediator_open_incident{refusal="replica_short"}[1m]))
          )
        annotations:
          check: The incident names the server and the cause. Remove the cause, then run pinot-remediator heal {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}. Do not commit the segment before that.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: A replica that keeps stalling is left out of routing. Its peer answers every query, and is now the only copy of the newest rows.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          partitions: '{{ range $i, $p := printf "pinot_guard:stalled_since{cluster=%q, namespace=%q, table=%q} > 0" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "partition" }} {{- if lt $i 20 }}{{ if $i }}, {{ end }}{{ $p.Labels.partition }}{{ else if eq $i 20 }} and more{{ end }}{{ end }}'
          remediation: '{{ if printf "pinot_remediator_table_dry_run{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query }}dry run {{- else }}{{ range printf "topk(1, pinot_guard:repair{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.mode }}{{ else }}off{{ end }}{{ end }} {{- range printf "max by (outcome, refusal) (pinot_remediator_open_incident{outcome=~''refused|failed'', cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}, {{ .Labels.outcome }}{{ with .Labels.refusal }} ({{ . }}){{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotreplicashort
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotreplicashort'
          summary: '{{ $labels.table }} has a partition that is a replica short'
      - alert: PinotReplicaStuck
        labels: {severity: critical}
        expr: |-
          (
            max by (cluster, namespace, table) (last_over_time(pinot_remediator_open_incident{refusal="replica_stuck"}[1m]))
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            max by (cluster, namespace, table) (last_over_time(pinot_remediator_open_incident{refusal="replica_stuck"}[1m]))
          )
        annotations:
          check: The incident names the server, and says whether its restart is safe. Do not commit the segment before that.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: A replica is out of routing, but its consumer thread does not end. After the next commit, queries will reach it again and lack rows.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          partitions: '{{ range $i, $p := printf "pinot_guard:stalled_since{cluster=%q, namespace=%q, table=%q} > 0" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "partition" }} {{- if lt $i 20 }}{{ if $i }}, {{ end }}{{ $p.Labels.partition }}{{ else if eq $i 20 }} and more{{ end }}{{ end }}'
          remediation: '{{ if printf "pinot_remediator_table_dry_run{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query }}dry run {{- else }}{{ range printf "topk(1, pinot_guard:repair{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.mode }}{{ else }}off{{ end }}{{ end }} {{- range printf "max by (outcome, refusal) (pinot_remediator_open_incident{outcome=~''refused|failed'', cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}, {{ .Labels.outcome }}{{ with .Labels.refusal }} ({{ . }}){{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotreplicastuck
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotreplicastuck'
          summary: A server of {{ $labels.table }} needs a restart before the table's next commit
      - alert: PinotRepairLostRows
        labels: {severity: critical}
        expr: |-
          (
            max by (cluster, namespace, table) (
              pinot_remediator_shortfall_rows{when="before"}
              or last_over_time(pinot_remediator_shortfall_rows{when="before"}[1h]) unless on (cluster, namespace) pinot_remediator_live
            )
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            max by (cluster, namespace, table) (
              pinot_remediator_shortfall_rows{when="before"}
              or last_over_time(pinot_remediator_shortfall_rows{when="before"}[1h]) unless on (cluster, namespace) pinot_remediator_live
            )
          )
        annotations:
          check: Every repair of the table is stopped. Do not reset, commit or restart anything, as another replica may still hold the rows. Save them with a query, then run pinot-remediator ack {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: After a repair, a replica held fewer rows than before it. Another replica may still have them.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotrepairlostrows
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotrepairlostrows'
          summary: 'A repair of {{ $labels.table }} lost rows: a segment held {{ printf "%.0f" $value }} {{- range printf "topk(1, pinot_remediator_shortfall_rows{when=''after'', cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query -}} , and afterwards a replica of {{ .Labels.segment }} held {{ if lt .Value $value }}{{ printf "%.0f" .Value }} of them{{ else }}other rows in their place{{ end }}{{ end }}'
      - record: pinot_guard:when_server_not_back
        expr: |-
          max by (cluster, namespace, table, server) (pinot_remediator_restarts_stopped == 1)
          or (
            pinot_guard:when_server_not_back
            and on (cluster, namespace) last_over_time(pinot_remediator_live[1h])
            unless on (cluster, namespace) pinot_remediator_live
          )
      - alert: PinotServerNotBack
        labels: {severity: critical}
        expr: |-
          (
            pinot_guard:when_server_not_back
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            pinot_guard:when_server_not_back
          )
        annotations:
          check: Every restart is stopped. The incident says what the server lacks. Bring it back, then run pinot-remediator ack {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: The remediator restarted a server, and did not see it start, load its segments and catch up in time. Its tables may have a replica less.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotservernotback
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotservernotback'
          summary: '{{ $labels.server }} did not come back from its restart'
      - record: pinot_guard:findings
        labels: {finding: watched, kind: note}
        expr: group by (cluster, namespace, table) (pinot_table_status)
      - record: pinot_guard:findings
        labels: {finding: paused, kind: note}
        expr: group by (cluster, namespace, table) (pinot_table_status{status="PAUSED"})
      - record: pinot_guard:findings
        labels: {finding: server_down, kind: fault}
        expr: group by (cluster, namespace, server) (pinot_server_up == 0)
      - record: pinot_guard:findings
        labels: {finding: server_hung, kind: fault}
        expr: group by (cluster, namespace, server) (pinot_server_answering == 0)
      - record: pinot_guard:findings
        labels: {finding: not_consuming, kind: fault}
        expr: group by (cluster, namespace, table) (pinot_table_status{status="NO_CONSUMING_SEGMENTS"} or pinot_partition_cause_seconds{kind="dead"})
      - record: pinot_guard:findings
        labels: {finding: records_missing, kind: fault}
        expr: |-
          group by (cluster, namespace, table) (
            pinot_guard:missing
            or pinot_remediator_gaps{state="open"} > 0
            or pinot_partition_finding_offsets{finding="rows_hidden"}
            or pinot_partition_missing_offsets{finding=~"gap|segments_unreachable"}
              unless on (cluster, namespace, table, partition, first) pinot_guard:settled_ranges
              unless on (cluster, namespace, table, partition, last) pinot_guard:settled_ranges
          )
      - record: pinot_guard:findings
        labels: {finding: replicas_differ, kind: fault}
        expr: group by (cluster, namespace, table) (pinot_partition_diverged_rows)
      - record: pinot_guard:findings
        labels: {finding: faulty_segments, kind: fault}
        expr: group by (cluster, namespace, table) (pinot_partition_faulty_segments > 0)
      - record: pinot_guard:findings
        labels: {finding: records_flawed, kind: fault}
        expr: group by (cluster, namespace, table) (pinot_table_status{status="DROPPING_RECORDS"} or (pinot_partition_finding_offsets{finding=~"overlap|rewind|rows_dropped"} unless pinot_partition_finding_accepted))
      - record: pinot_guard:findings
        labels: {finding: exporter_blind, kind: doubt}
        expr: group by (cluster, namespace) (pinot_remediator_live or pinot_exporter_shards or pinot_guard:tables) unless pinot_guard:sighted
      - record: pinot_guard:findings
        labels: {finding: table_unknown, kind: doubt}
        expr: group by (cluster, namespace, table) (pinot_table_status{status="UNKNOWN"})
      - record: pinot_guard:findings
        labels: {finding: standing_still, kind: doubt}
        expr: |-
          group by (cluster, namespace, table) (pinot_table_status{status="STALLED_COMMIT"})
          unless on (cluster, namespace, table) (pinot_guard:stalled_since > 0 or pinot_partition_cause_seconds{kind="dead"})
      - record: pinot_guard:findings
        labels: {finding: unaccounted, kind: doubt}
        expr: |-
          group by (cluster, namespace, table) (pinot_table_status)
          unless on (cluster, namespace, table) (pinot_table_account_success == 1 or pinot_table_pause_info{by="disabled"})
      - record: pinot_guard:findings
        labels: {finding: records_unproved, kind: doubt}
        expr: |-
          group by (cluster, namespace, table) (
            pinot_partition_finding_offsets{finding!~"hole|gap|jump|expired_unread|segments_unreachable|rows_far_short|oldest_deleted|retention_took_new|topic_start_skipped|partition_unread|records_undecodable|rows_hidden|overlap|rewind|rows_dropped|replicas_diverged|topic_changed|rows_not_counted|consumer_unheard"}
            unless pinot_partition_finding_accepted
          )
      - record: pinot_guard:findings
        labels: {finding: no_kafka_access, kind: doubt}
        expr: group by (cluster, namespace) (pinot_table_account_success == 1) unless on (cluster, namespace) pinot_exporter_kafka_up
      - record: pinot_guard:findings
        labels: {finding: alert_firing, kind: fault}
        expr: |-
          group by (cluster, namespace, table, server, alert) (
            label_replace(ALERTS{alertname=~"Pinot.+", severity!="none", alertstate='firing', alertname!~'PinotExporterDown|PinotRemediatorDown|PinotGuardBehind|PinotGuardImpaired|PinotKafkaAccessFailing|PinotControllerUnreachable|PinotServersNotAnswering|PinotIngestionUnknown'}, "alert", "$1", "alertname", "(.+)")
          )
      - record: pinot_guard:findings
        labels: {finding: sight_impaired, kind: doubt}
        expr: |-
          group by (cluster, namespace, table, server, alert) (
            label_replace(ALERTS{alertname=~"Pinot.+", severity!="none", alertstate='firing', alertname=~'PinotExporterDown|PinotRemediatorDown|PinotGuardBehind|PinotGuardImpaired|PinotKafkaAccessFailing|PinotControllerUnreachable|PinotServersNotAnswering|PinotIngestionUnknown'}, "alert", "$1", "alertname", "(.+)")
          )
      - record: pinot_guard:findings
        labels: {finding: alert_pending, kind: doubt}
        expr: |-
          group by (cluster, namespace, table, server, alert) (
            label_replace(ALERTS{alertname=~"Pinot.+", severity!="none", alertstate='pending', alertname!~'PinotIngestionUnknown|PinotServersNotAnswering|PinotGuardBehind|PinotControllerUnreachable'}, "alert", "$1", "alertname", "(.+)")
          )
      - alert: PinotGuardHeartbeat
        labels: {found: '{{ range $i, $f := printf "count by (kind, finding) (pinot_guard:findings{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query | sortByLabel "finding" }} {{- if $i }} {{ end }}{{ $f.Labels.kind }}/{{ $f.Labels.finding }}={{ printf "%.0f" $f.Value }}{{ end }}', severity: none}
        expr: max by (cluster, namespace) (last_over_time(pinot_remediator_live[5m])) * 0 + time()
        annotations:
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: This always fires, and goes to the remediator alone. It needs no action.
          evaluated: '{{ printf "%.0f" $value }}'
          examples: |-
            {{ range printf "topk by (finding) (5, pinot_guard:findings{kind!='note', cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query | sortByLabel "server" | sortByLabel "table" | sortByLabel "alert" | sortByLabel "finding" -}}
            {{ .Labels.finding }}{{ with .Labels.alert }} {{ . }}{{ end }}{{ with .Labels.table }} {{ . }}{{ end }}{{ with .Labels.server }} {{ . }}{{ end }}
            {{ end }}
          ignored_overrides: |-
            {{ range $i, $o := query "pinot_guard:ignored_overrides" | sortByLabel "table" | sortByLabel "threshold" }}{{ if lt $i 20 -}}
            {{ range $name, $value := $o.Labels }}{{ if ne $name "__name__" }}{{ if ne $name "why" }}{{ $name }}={{ $value }} {{ end }}{{ end }}{{ end }}{{ $o.Labels.why }}
            {{ end }}{{ end }}
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotguardheartbeat
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotguardheartbeat'
          summary: Proves the chain from the exporter through Prometheus and Alertmanager to the remediator
  - name: pinot-guard-objectives
    interval: 1m
    rules:
      - record: pinot_guard:when_budget_burning
        expr: |-
          (count_over_time(pinot_guard:objective_met[1h]) - sum_over_time(pinot_guard:objective_met[1h]))
            * 15 / 3600 / (1 - pinot_guard:objective) > 14.4 and (count_over_time(pinot_guard:objective_met[5m]) - sum_over_time(pinot_guard:objective_met[5m]))
            * 15 / 300 / (1 - pinot_guard:objective) > 14.4
          or (count_over_time(pinot_guard:objective_met[6h]) - sum_over_time(pinot_guard:objective_met[6h]))
            * 15 / 21600 / (1 - pinot_guard:objective) > 6 and (count_over_time(pinot_guard:objective_met[30m]) - sum_over_time(pinot_guard:objective_met[30m]))
            * 15 / 1800 / (1 - pinot_guard:objective) > 6
      - alert: PinotFreshnessBudgetBurning
        labels: {severity: warning}
        expr: |-
          (
            pinot_guard:when_budget_burning
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            pinot_guard:when_budget_burning
          )
        keep_firing_for: 2m
        annotations:
          cause: '{{ range $late := printf "topk(1, pinot_partition_late_reason{cluster=%q, namespace=%q, table=%q} * on (cluster, namespace, table, partition) group_left () max by (cluster, namespace, table, partition) (pinot_partition_staleness_seconds))" $labels.cluster $labels.namespace $labels.table | query }}{{ .Labels.reason }} in partition {{ .Labels.partition }} on {{ .Labels.server }}: {{ range printf "topk(1, pinot_late_reason_info{reason=%q})" $late.Labels.reason | query }}{{ .Labels.summary }}{{ end }}. Records a second: {{ range $i, $r := printf "max by (of) (pinot_partition_late_records_per_second{%s})" (printf "cluster=%q, namespace=%q, table=%q, partition=%q" $labels.cluster $labels.namespace $labels.table $late.Labels.partition) | query | sortByLabel "of" }} {{- if $i }}, {{ end }}{{ $r.Labels.of }} {{ printf "%.1f" $r.Value }}{{ end }}. {{ range printf "max(pinot_partition_late_commit_ratio{%s})" (printf "cluster=%q, namespace=%q, table=%q, partition=%q" $labels.cluster $labels.namespace $labels.table $late.Labels.partition) | query }}Commits take {{ humanizePercentage .Value }} of its time. {{ end }} {{- range printf "max(pinot_partition_catch_up_seconds{%s})" (printf "cluster=%q, namespace=%q, table=%q, partition=%q" $labels.cluster $labels.namespace $labels.table $late.Labels.partition) | query }}It will catch up in about {{ humanizeDuration .Value }}.{{ else }}It is not catching up.{{ end }} {{- else }}{{ if printf "pinot_table_paused{cluster=%q, namespace=%q, table=%q} == 1" $labels.cluster $labels.namespace $labels.table | query }}The table is paused.{{ else }}{{ range $i, $c := printf "max by (cause, summary) (pinot_cause_info) and on (cause) pinot_partition_cause_seconds{kind!=''notice'', cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query | sortByLabel "cause" }} {{- if $i }}; {{ end }}{{ $c.Labels.cause }}: {{ $c.Labels.summary }}{{ else }}cannot be seen just now{{ end }}{{ end }}{{ end }}'
          check: '{{ range $late := printf "topk(1, pinot_partition_late_reason{cluster=%q, namespace=%q, table=%q} * on (cluster, namespace, table, partition) group_left () max by (cluster, namespace, table, partition) (pinot_partition_staleness_seconds))" $labels.cluster $labels.namespace $labels.table | query }}{{ range printf "topk(1, pinot_late_reason_info{reason=%q})" $late.Labels.reason | query }}{{ .Labels.next_step }}{{ end }}{{ else }}Run pinot-exporter check {{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}{{ range printf "topk(1, pinot_controller_info{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }} --pinot.controller-url={{ .Labels.url }}{{ end }} for the next step.{{ end }}'
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: At this pace the table will have used up the budget of 30 days within five.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotfreshnessbudgetburning
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotfreshnessbudgetburning'
          summary: '{{ $labels.table }} spends its freshness budget {{ printf "%.0f" $value }} times too fast'
          threshold: '{{ range printf "max(pinot_guard:objective{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}{{ humanizePercentage .Value }}{{ end }} of the time within {{ $thresholds := printf "pinot_guard:threshold{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query }}{{ range $thresholds }}{{ if eq .Labels.threshold "objective_seconds" }}{{ printf "%.0f" .Value }}{{ end }}{{ end }} s'
      - record: pinot_guard:when_budget_leaking
        expr: |-
          (count_over_time(pinot_guard:objective_met[3d]) - sum_over_time(pinot_guard:objective_met[3d]))
            * 15 / 259200 / (1 - pinot_guard:objective) > 1 and (count_over_time(pinot_guard:objective_met[6h]) - sum_over_time(pinot_guard:objective_met[6h]))
            * 15 / 21600 / (1 - pinot_guard:objective) > 1 unless pinot_guard:when_budget_burning
      - alert: PinotFreshnessBudgetLeaking
        labels: {severity: warning}
        expr: |-
          (
            pinot_guard:when_budget_leaking
          ) * on (cluster, namespace, table) group_left (team, tier) topk by (cluster, namespace, table) (1, pinot_guard:owner) ^ 0
          or on (cluster, namespace, table) (
            pinot_guard:when_budget_leaking
          )
        for: 15m
        keep_firing_for: 15m
        annotations:
          check: The Freshness dashboard lists what has spent the budget.
          dashboard_url: '{{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}'
          description: At this pace the table will miss its objective over 30 days.
          incident_url: '{{ range printf "topk(1, pinot_guard:page{cluster=%q, namespace=%q})" $labels.cluster $labels.namespace | query }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}'
          runbook: docs/runbooks.md#pinotfreshnessbudgetleaking
          runbook_url: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}/runbooks.md#pinotfreshnessbudgetleaking'
          summary: '{{ $labels.table }} has missed its freshness objective over the last three days'
          threshold: '{{ range printf "max(pinot_guard:objective{cluster=%q, namespace=%q, table=%q})" $labels.cluster $labels.namespace $labels.table | query }}{{ humanizePercentage .Value }}{{ end }} of the time within {{ $thresholds := printf "pinot_guard:threshold{cluster=%q, namespace=%q, table=%q}" $labels.cluster $labels.namespace $labels.table | query }}{{ range $thresholds }}{{ if eq .Labels.threshold "objective_seconds" }}{{ printf "%.0f" .Value }}{{ end }}{{ end }} s'
