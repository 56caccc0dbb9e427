rule_files: [../rules.yml]
evaluation_interval: 15s
group_eval_order: [pinot-guard-thresholds, pinot-guard-stalls, pinot-guard, pinot-guard-objectives]
tests:
  - name: different values alert by themselves, and only the rows of a finished segment can be cured
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="t", status="HEALTHY"}', values: 1x60}
      - {series: 'pinot_partition_faulty_segments{table="t", partition="1", finding="values_differ"}', values: 1x60}
      - {series: 'pinot_partition_faulty_segments{table="t", partition="0", finding="copies_differ"}', values: _x20 1x40}
      - {series: 'pinot_partition_diverged_rows{table="t", partition="0", segment="t__0__7", replica="poorest"}', values: _x20 119x40}
      - {series: 'pinot_partition_diverged_rows{table="t", partition="0", segment="t__0__7", replica="richest"}', values: _x20 120x40}
    alert_rule_test:
      - {eval_time: 1m45s, alertname: PinotReplicasDiverged, exp_alerts: []}
      - eval_time: 3m
        alertname: PinotReplicasDiverged
        exp_alerts:
          - exp_labels: {table: t, severity: warning}
            exp_annotations:
              summary: "The replicas of t hold different rows, so the same query gives different answers"
              description: "The replicas of a segment hold different rows. A commit or a reset may discard the fuller copy."
              check: "Do not reset, commit or restart anything yet, as only one replica may have some of the rows. pinot-exporter check t gives the next step."
              cause: "those of partition 1 have different values"
              curable: "no"
              runbook: docs/runbooks.md#pinotreplicasdiverged
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotreplicasdiverged
              incident_url: ""
              dashboard_url: ""
      - eval_time: 6m
        alertname: PinotReplicasDiverged
        exp_alerts:
          - exp_labels: {table: t, severity: warning}
            exp_annotations:
              summary: "The replicas of t hold different rows, so the same query gives different answers"
              description: "The replicas of a segment hold different rows. A commit or a reset may discard the fuller copy."
              check: "Do not reset, commit or restart anything yet, as only one replica may have some of the rows. pinot-exporter check t gives the next step."
              cause: "those of t__0__7 differ by 1 rows; those of partition 1 have different values"
              curable: "yes"
              runbook: docs/runbooks.md#pinotreplicasdiverged
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotreplicasdiverged
              incident_url: ""
              dashboard_url: ""

  - name: rows out of place alert, also through a restart of the exporter, until its first account
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="t", status="HEALTHY"}', values: 1x60}
      - {series: 'pinot_table_account_success{table="t"}', values: 1x19 0x19 1x20}
      - {series: 'pinot_table_account_timestamp_seconds{table="t"}', values: 1x19 stale _x19 1x20}
      - {series: 'pinot_partition_faulty_segments{table="t", partition="2", finding="partition_scattered"}', values: 1x19 stale}
      - {series: 'pinot_partition_faulty_segments{table="t", partition="3", finding="rows_mispartitioned"}', values: 1x19 stale}
    alert_rule_test:
      - eval_time: 9m
        alertname: PinotRowsMisplaced
        exp_alerts:
          - exp_labels: {table: t, severity: warning}
            exp_annotations:
              summary: "Some rows of t are not where queries look for them"
              partitions: "2, 3"
              cause: "partition_scattered, rows_mispartitioned"
              check: "pinot-exporter check t gives the next step."
              description: "A partition lies on different servers, or holds another partition's rows. Queries can give a key twice, or miss it."
              runbook: docs/runbooks.md#pinotrowsmisplaced
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotrowsmisplaced
              incident_url: ""
              dashboard_url: ""
      - {eval_time: 10m30s, alertname: PinotRowsMisplaced, exp_alerts: []}

  - name: a failed replica and a lost upload alert at once, and a replica that is not loaded after 10 min
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="t", status="HEALTHY"}', values: 1x60}
      - {series: 'pinot_partition_faulty_segments{table="t", partition="0", finding="replica_missing"}', values: 5x60}
      - {series: 'pinot_partition_faulty_segments{table="t", partition="1", finding="replica_failed"}', values: _x8 1x7 stale}
      - {series: 'pinot_partition_faulty_segments{table="t", partition="1", finding="deep_store_copy_missing"}', values: _x8 2x7 stale}
    alert_rule_test:
      - {eval_time: 1m45s, alertname: PinotCopiesMissing, exp_alerts: []}
      - eval_time: 3m
        alertname: PinotCopiesMissing
        exp_alerts:
          - exp_labels: {table: t, severity: warning}
            exp_annotations:
              summary: "t lacks a copy of 3 finished segments"
              partitions: "1"
              cause: "deep_store_copy_missing, replica_failed"
              check: "pinot-remediator heal t repairs that, or says how to."
              description: "A finished segment lacks a replica, or has no copy in the deep store. One more failure can lose its rows."
              runbook: docs/runbooks.md#pinotcopiesmissing
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotcopiesmissing
              incident_url: ""
              dashboard_url: ""
      - {eval_time: 9m, alertname: PinotCopiesMissing, exp_alerts: []}
    promql_expr_test:
      - eval_time: 11m
        expr: count by (table) (ALERTS{alertstate="firing", alertname="PinotCopiesMissing"})
        exp_samples: [{labels: '{table="t"}', value: 1}]
