rule_files: [../rules.yml]
evaluation_interval: 15s
group_eval_order: [pinot-guard-thresholds, pinot-guard-stalls, pinot-guard, pinot-guard-objectives]
tests:
  - name: lag fires above the threshold, through a missed scrape and an UNKNOWN, until it is gone
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="t", status="HEALTHY"}', values: 1x3 stale 1x6 stale _x47 1x20}
      - {series: 'pinot_table_status{table="t", status="UNKNOWN"}', values: _x12 1x47 stale}
      - {series: 'pinot_partition_lag_records{table="t", partition="0"}', values: 50001x3 stale 50001x6 stale _x47 10x20}
      - {series: 'pinot_table_status{table="at_limit", status="HEALTHY"}', values: 1x80}
      - {series: 'pinot_partition_lag_records{table="at_limit", partition="0"}', values: 50000x80}
      - {series: 'pinot_table_status{table="spike", status="HEALTHY"}', values: 1x80}
      - {series: 'pinot_partition_lag_records{table="spike", partition="0"}', values: 900000x4 0x80}
      - {series: 'pinot_table_status{table="batch", status="HEALTHY"}', values: 1x80}
      - {series: 'pinot_partition_lag_records{table="batch", partition="0"}', values: 900000x80}
      - {series: 'pinot_guard:override{table="batch", threshold="lag_records"}', values: 1000000x80}
    promql_expr_test:
      - eval_time: 1m45s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotCriticalLag"})
        exp_samples: []
      - eval_time: 2m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotCriticalLag"})
        exp_samples:
          - {labels: '{alertname="PinotCriticalLag", table="t"}', value: 1}
      - eval_time: 14m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotCriticalLag"})
        exp_samples:
          - {labels: '{alertname="PinotCriticalLag", table="t"}', value: 1}
      - eval_time: 15m15s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotCriticalLag"})
        exp_samples: []

  - name: no consuming segments, unless the table is new
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="t", status="NO_CONSUMING_SEGMENTS"}', values: 1x3 stale 1x20}
      - {series: 'pinot_table_status{table="new", status="NO_CONSUMING_SEGMENTS"}', values: 1x5 stale}
      - {series: 'pinot_table_status{table="new", status="HEALTHY"}', values: _x6 1x20}
    promql_expr_test:
      - eval_time: 1m45s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotNoConsumingSegments"})
        exp_samples: []
      - eval_time: 2m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotNoConsumingSegments"})
        exp_samples:
          - {labels: '{alertname="PinotNoConsumingSegments", table="t"}', value: 1}

  - name: retention warns 6 h ahead, or half of a short retention ahead
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="week_near", status="HEALTHY"}', values: 1x20}
      - {series: 'pinot_table_stream_retention_seconds{table="week_near"}', values: 604800x20}
      - {series: 'pinot_partition_retention_left_seconds{table="week_near", partition="0"}', values: 21000x20}
      - {series: 'pinot_table_status{table="week_far", status="HEALTHY"}', values: 1x20}
      - {series: 'pinot_table_stream_retention_seconds{table="week_far"}', values: 604800x20}
      - {series: 'pinot_partition_retention_left_seconds{table="week_far", partition="0"}', values: 22000x20}
      - {series: 'pinot_table_status{table="hour_near", status="HEALTHY"}', values: 1x20}
      - {series: 'pinot_table_stream_retention_seconds{table="hour_near"}', values: 3600x20}
      - {series: 'pinot_partition_retention_left_seconds{table="hour_near", partition="0"}', values: 1700x20}
      - {series: 'pinot_table_status{table="hour_far", status="HEALTHY"}', values: 1x20}
      - {series: 'pinot_table_stream_retention_seconds{table="hour_far"}', values: 3600x20}
      - {series: 'pinot_partition_retention_left_seconds{table="hour_far", partition="0"}', values: 1900x20}
    promql_expr_test:
      - eval_time: 2m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotRetentionAtRisk"})
        exp_samples:
          - {labels: '{alertname="PinotRetentionAtRisk", table="week_near"}', value: 1}
          - {labels: '{alertname="PinotRetentionAtRisk", table="hour_near"}', value: 1}

  - name: dropped rows are reported if they last, and are no stall
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="t", status="HEALTHY"}', values: 1x80}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="rows_dropped", kind="notice"}', values: 0x80}
      - {series: 'pinot_partition_cause_seconds{table="brief", partition="0", cause="rows_dropped", kind="notice"}', values: 0x20 stale}
    promql_expr_test:
      - eval_time: 15m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotRowsDropped"})
        exp_samples:
          - {labels: '{alertname="PinotRowsDropped", table="t"}', value: 1}
      - eval_time: 15m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples: []

  - name: only Pinot's own pause is reported
    interval: 15s
    input_series:
      - {series: 'pinot_table_pause_info{table="pinot", by="pinot"}', values: 1x9}
      - {series: 'pinot_table_pause_info{table="operator", by="operator"}', values: 1x9}
      - {series: 'pinot_table_pause_info{table="guard", by="guard"}', values: 1x9}
      - {series: 'pinot_table_pause_info{table="disabled", by="disabled"}', values: 1x9}
    promql_expr_test:
      - eval_time: 1m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotPausedByPinot"})
        exp_samples:
          - {labels: '{alertname="PinotPausedByPinot", table="pinot"}', value: 1}
