rule_files: [../rules.yml]
evaluation_interval: 15s
group_eval_order: [pinot-guard-thresholds, pinot-guard-stalls, pinot-guard, pinot-guard-objectives]
tests:
  - name: freshness is breached in seconds or in records, only with a backfill stream, and only if the table will not catch up in time
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="old", status="HEALTHY"}', values: 1x40}
      - {series: 'pinot_partition_lag_seconds{table="old", partition="3"}', values: 901x3 stale 901x16 1x20}
      - {series: 'pinot_table_backfill_stream{table="old"}', values: 1x40}
      - {series: 'pinot_table_status{table="many", status="HEALTHY"}', values: 1x40}
      - {series: 'pinot_partition_lag_seconds{table="many", partition="3"}', values: 1x40}
      - {series: 'pinot_partition_lag_records{table="many", partition="3"}', values: 10000001x40}
      - {series: 'pinot_partition_catch_up_seconds{table="many", partition="3"}', values: 301x40}
      - {series: 'pinot_table_backfill_stream{table="many"}', values: 1x40}
      - {series: 'pinot_table_status{table="at_limit", status="HEALTHY"}', values: 1x40}
      - {series: 'pinot_partition_lag_seconds{table="at_limit", partition="3"}', values: 900x40}
      - {series: 'pinot_partition_lag_records{table="at_limit", partition="3"}', values: 10000000x40}
      - {series: 'pinot_table_backfill_stream{table="at_limit"}', values: 1x40}
      - {series: 'pinot_table_status{table="catching_up", status="HEALTHY"}', values: 1x40}
      - {series: 'pinot_partition_lag_seconds{table="catching_up", partition="3"}', values: 5000x40}
      - {series: 'pinot_partition_catch_up_seconds{table="catching_up", partition="3"}', values: 300x40}
      - {series: 'pinot_table_backfill_stream{table="catching_up"}', values: 1x40}
      - {series: 'pinot_table_status{table="not_set_up", status="HEALTHY"}', values: 1x40}
      - {series: 'pinot_partition_lag_seconds{table="not_set_up", partition="3"}', values: 5000x40}
      - {series: 'pinot_table_status{table="stalled", status="STALLED_COMMIT"}', values: 1x40}
      - {series: 'pinot_partition_lag_seconds{table="stalled", partition="3"}', values: 5000x40}
      - {series: 'pinot_table_backfill_stream{table="stalled"}', values: 1x40}
      - {series: 'pinot_table_status{table="patient", status="HEALTHY"}', values: 1x40}
      - {series: 'pinot_partition_lag_seconds{table="patient", partition="3"}', values: 5000x40}
      - {series: 'pinot_table_backfill_stream{table="patient"}', values: 1x40}
      - {series: 'pinot_partition_cause_seconds{table="stalled", partition="3", cause="consumer_dead", kind="dead"}', values: 60x40}
      - {series: 'pinot_guard:override{table="patient", threshold="freshness_seconds"}', values: 7200x40}
    promql_expr_test:
      - eval_time: 1m45s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotFreshnessBreached"})
        exp_samples: []
      - eval_time: 2m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotFreshnessBreached"})
        exp_samples:
          - {labels: '{alertname="PinotFreshnessBreached", table="old"}', value: 1}
          - {labels: '{alertname="PinotFreshnessBreached", table="many"}', value: 1}
      - eval_time: 6m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotFreshnessBreached"})
        exp_samples:
          - {labels: '{alertname="PinotFreshnessBreached", table="many"}', value: 1}

  - name: a gap that stands still fires, and one that moves or has closed does not
    interval: 1m
    input_series:
      - {series: 'pinot_table_status{table="stuck", status="HEALTHY"}', values: 1x30}
      - {series: 'pinot_remediator_backfill_last_progress_timestamp_seconds{table="stuck"}', values: 0x30}
      - {series: 'pinot_remediator_gaps{table="stuck", state="open"}', values: 1x30}
      - {series: 'pinot_table_status{table="moving", status="HEALTHY"}', values: 1x30}
      - {series: 'pinot_remediator_backfill_last_progress_timestamp_seconds{table="moving"}', values: 0+60x30}
      - {series: 'pinot_remediator_gaps{table="moving", state="open"}', values: 1x30}
      - {series: 'pinot_table_status{table="closed", status="HEALTHY"}', values: 1x30}
      - {series: 'pinot_remediator_backfill_last_progress_timestamp_seconds{table="closed"}', values: 0x19 stale}
      - {series: 'pinot_remediator_gaps{table="closed", state="open"}', values: 1x19 0x10}
    promql_expr_test:
      - eval_time: 20m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotGapNotClosing"})
        exp_samples: []
      - eval_time: 20m30s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotGapNotClosing"})
        exp_samples:
          - {labels: '{alertname="PinotGapNotClosing", table="stuck"}', value: 1}

  - name: auto reset fires once it has outlasted its deadline, until it is off
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="left_on", status="HEALTHY"}', values: 1x40}
      - {series: 'pinot_table_skip_deadline_timestamp_seconds{table="left_on"}', values: 240x24 stale}
      - {series: 'pinot_table_status{table="skipping", status="HEALTHY"}', values: 1x40}
      - {series: 'pinot_table_skip_deadline_timestamp_seconds{table="skipping"}', values: 240x2 stale}
    promql_expr_test:
      - eval_time: 4m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotGuardSkipOverdue"})
        exp_samples: []
      - eval_time: 4m15s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotGuardSkipOverdue"})
        exp_samples:
          - {labels: '{alertname="PinotGuardSkipOverdue", table="left_on"}', value: 1}
      - eval_time: 6m30s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotGuardSkipOverdue"})
        exp_samples: []
