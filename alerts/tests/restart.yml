# Half an hour between evaluations stands for a Prometheus that was stopped.
rule_files: [../rules.yml]
evaluation_interval: 30m
group_eval_order: [pinot-guard-stalls, pinot-guard-thresholds, pinot-guard]
tests:
  - name: a stall outlives it, whichever group runs first, though the exporter has not been scraped yet
    interval: 5m
    input_series:
      - {series: 'pinot_table_status{table="t", status="STALLED_COMMIT"}', values: 1x6}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="consumer_dead", kind="dead"}', values: _x6 15}
      - {series: 'pinot_guard:threshold{table="t", threshold="dead_seconds"}', values: _x6 5}
    promql_expr_test:
      - eval_time: 2h
        expr: count by (table) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples:
          - {labels: '{table="t"}', value: 1}
