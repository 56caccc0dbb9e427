# The parts that many alerts share: the owner's labels, the thresholds and the state of the remediator.
rule_files: [../rules.yml]
evaluation_interval: 15s
group_eval_order: [pinot-guard-thresholds, pinot-guard-stalls, pinot-guard, pinot-guard-objectives]
tests:
  - name: each alert of a table has its team and tier, and comes once
    interval: 15s
    input_series:
      - {series: 'pinot_table_owner_info{table="t", team="shop", tier="1"}', values: 1x4}
      - {series: 'pinot_table_status{table="t", status="NO_CONSUMING_SEGMENTS"}', values: 1x4}
      - {series: 'pinot_table_unknown{table="t", reason="read_failed"}', values: 1x4}
      - {series: 'pinot_table_backfill_stream{table="t"}', values: 1x4}
      - {series: 'pinot_partition_lag_records{table="t", partition="0"}', values: 20000000x4}
      - {series: 'pinot_partition_retention_left_seconds{table="t", partition="0"}', values: 1x4}
      - {series: 'pinot_partition_dropped_ratio{table="t", partition="0"}', values: 1x4}
      - {series: 'pinot_partition_missing_offsets{table="t", partition="0", finding="jump"}', values: 1x4}
      - {series: 'pinot_partition_diverged_rows{table="t", partition="0", replica="poorest"}', values: 1x4}
      - {series: 'pinot_partition_diverged_rows{table="t", partition="0", replica="richest"}', values: 2x4}
      - {series: 'pinot_table_pause_info{table="t", by="pinot"}', values: 1x4}
      - {series: 'pinot_table_pause_deadline_timestamp_seconds{table="t"}', values: 1x4}
      - {series: 'pinot_table_skip_deadline_timestamp_seconds{table="t"}', values: 1x4}
      - {series: 'pinot_remediator_gaps{table="t", state="open"}', values: 1x4}
      - {series: 'pinot_remediator_backfill_last_progress_timestamp_seconds{table="t"}', values: 1x4}
      - {series: 'pinot_guard:override{table="t", threshold="gap_seconds"}', values: 1x4}
      - {series: 'pinot_remediator_open_incident{table="t", outcome="failed", refusal="replica_short"}', values: 1x4}
      - {series: 'pinot_remediator_open_incident{table="t", refusal="replica_stuck"}', values: 1x4}
      - {series: 'pinot_remediator_shortfall_rows{table="t", when="before"}', values: 1x4}
      - {series: 'pinot_remediator_restarts_stopped{table="t", server="s"}', values: 1x4}
      - {series: 'pinot_table_owner_info{table="u", team="shop", tier="1"}', values: 1x4}
      - {series: 'pinot_table_status{table="u", status="PAUSED"}', values: 1x4}
      - {series: 'pinot_table_pause_info{table="u", by="operator"}', values: 1x4}
      - {series: 'pinot_guard:override{table="u", threshold="pause_seconds"}', values: 1x4}
    promql_expr_test:
      - eval_time: 45s
        expr: count by (alertname) (ALERTS{team="shop", tier="1"})
        exp_samples:
          - {labels: '{alertname="PinotCriticalLag"}', value: 1}
          - {labels: '{alertname="PinotFreshnessBreached"}', value: 1}
          - {labels: '{alertname="PinotGapNotClosing"}', value: 1}
          - {labels: '{alertname="PinotGuardPauseOverdue"}', value: 1}
          - {labels: '{alertname="PinotGuardSkipOverdue"}', value: 1}
          - {labels: '{alertname="PinotIngestionUnknown"}', value: 1}
          - {labels: '{alertname="PinotNoConsumingSegments"}', value: 1}
          - {labels: '{alertname="PinotPartitionDown"}', value: 1}
          - {labels: '{alertname="PinotPauseForgotten"}', value: 1}
          - {labels: '{alertname="PinotPausedByPinot"}', value: 1}
          - {labels: '{alertname="PinotRecordsMissing"}', value: 1}
          - {labels: '{alertname="PinotRepairFailed"}', value: 1}
          - {labels: '{alertname="PinotRepairLostRows"}', value: 1}
          - {labels: '{alertname="PinotReplicaShort"}', value: 1}
          - {labels: '{alertname="PinotReplicaStuck"}', value: 1}
          - {labels: '{alertname="PinotReplicasDiverged"}', value: 1}
          - {labels: '{alertname="PinotRetentionAtRisk"}', value: 1}
          - {labels: '{alertname="PinotRowsDropped"}', value: 1}
          - {labels: '{alertname="PinotServerNotBack"}', value: 1}
      - eval_time: 45s
        expr: ALERTS{table!="", team=""}
        exp_samples: []

  - name: an alert says what the remediator of its own cluster would do
    interval: 15s
    input_series:
      - {series: 'pinot_remediator_open_incident{cluster="live", table="t", refusal="replica_short"}', values: 1x2}
      - {series: 'pinot_remediator_live{cluster="live"}', values: 1x2}
      - {series: 'pinot_remediator_open_incident{cluster="dry", table="t", refusal="replica_short"}', values: 1x2}
      - {series: 'pinot_remediator_live{cluster="dry"}', values: 0x2}
      - {series: 'pinot_remediator_hold{cluster="dry"}', values: 1x2}
      - {series: 'pinot_remediator_open_incident{cluster="table_dry", table="t", refusal="replica_short"}', values: 1x2}
      - {series: 'pinot_remediator_live{cluster="table_dry"}', values: 1x2}
      - {series: 'pinot_remediator_table_dry_run{cluster="table_dry", table="t"}', values: 1x2}
      - {series: 'pinot_remediator_open_incident{cluster="held", table="t", refusal="replica_short"}', values: 1x2}
      - {series: 'pinot_remediator_live{cluster="held"}', values: 1x2}
      - {series: 'pinot_remediator_hold{cluster="held"}', values: 1x2}
      - {series: 'pinot_remediator_open_incident{cluster="no_journal", table="t", refusal="replica_short"}', values: 1x2}
      - {series: 'pinot_remediator_live{cluster="no_journal"}', values: 1x2}
      - {series: 'pinot_remediator_journal_writable{cluster="no_journal"}', values: 0x2}
      # After a restart of Prometheus, the mode from before it lingers.
      - {series: 'pinot_guard:repair{cluster="held", mode="dry run"}', values: 0x2}
    alert_rule_test:
      - eval_time: 30s
        alertname: PinotReplicaShort
        exp_alerts:
          - exp_labels: {cluster: live, table: t, severity: warning}
            exp_annotations:
              remediation: live
              <<: &short
                summary: t has a partition that is a replica short
                partitions: ""
                check: The incident names the server and the cause. Remove the cause, then run pinot-remediator heal t. Do not commit the segment before that.
                description: A replica that keeps stalling is left out of routing. Its peer answers every query, and is now the only copy of the newest rows.
                runbook: docs/runbooks.md#pinotreplicashort
                runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotreplicashort
                incident_url: ""
                dashboard_url: ""
          - exp_labels: {cluster: dry, table: t, severity: warning}
            exp_annotations: {remediation: dry run, <<: *short}
          - exp_labels: {cluster: table_dry, table: t, severity: warning}
            exp_annotations: {remediation: dry run, <<: *short}
          - exp_labels: {cluster: held, table: t, severity: warning}
            exp_annotations: {remediation: on hold, <<: *short}
          - exp_labels: {cluster: no_journal, table: t, severity: warning}
            exp_annotations: {remediation: "off", <<: *short}

  - name: an alert shows its table's own thresholds, and an override for one cluster wins whatever team it names
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{cluster="a", table="t", status="HEALTHY"}', values: 1x9}
      - {series: 'pinot_table_backfill_stream{cluster="a", table="t"}', values: 1x9}
      - {series: 'pinot_partition_lag_records{cluster="a", table="t", partition="0"}', values: 20000000x9}
      - {series: 'pinot_table_status{cluster="b", table="t", status="HEALTHY"}', values: 1x9}
      - {series: 'pinot_guard:override{table="t", threshold="lag_records", cluster="a", team="any"}', values: 7x9}
      - {series: 'pinot_guard:override{table="t", threshold="lag_records", tier="any"}', values: 8x9}
      - {series: 'pinot_guard:override{table="t", threshold="freshness_seconds"}', values: 60x9}
    promql_expr_test:
      - eval_time: 0s
        expr: max by (cluster) (pinot_guard:threshold{threshold="lag_records"})
        exp_samples:
          - {labels: '{cluster="a"}', value: 7}
          - {labels: '{cluster="b"}', value: 8}
    alert_rule_test:
      - eval_time: 2m
        alertname: PinotCriticalLag
        exp_alerts:
          - exp_labels: {cluster: a, table: t, severity: warning}
            exp_annotations:
              threshold: 7 records
              summary: t is far behind its stream
              cause: "lagging: partition 0 is 20000000 records behind, and is not catching up"
              check: Run pinot-exporter check t for the next step. No repair helps with lag.
              description: The table reads its stream, but a partition is further behind than its threshold. Queries lack the newest records.
              broker_rows: unknown
              remediation: "off"
              runbook: docs/runbooks.md#pinotcriticallag
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotcriticallag
              incident_url: ""
              dashboard_url: ""
      - eval_time: 2m
        alertname: PinotFreshnessBreached
        exp_alerts:
          - exp_labels: {cluster: a, table: t, severity: warning}
            exp_annotations:
              threshold: 60 s or 10000000 records behind
              summary: t is too far behind, and will not catch up in time by itself
              partitions: "0"
              check: The remediator skips to the end of the stream and backfills the gap. If it does not, pinot-remediator freshness skip t says why.
              description: A partition of a table with a backfill stream is too far behind. A skip would make it current, and backfill the gap.
              broker_rows: unknown
              remediation: "off"
              runbook: docs/runbooks.md#pinotfreshnessbreached
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotfreshnessbreached
              incident_url: ""
              dashboard_url: ""
