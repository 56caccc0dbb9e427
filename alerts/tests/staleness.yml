rule_files: [../rules.yml]
evaluation_interval: 15s
group_eval_order: [pinot-guard-thresholds, pinot-guard-stalls, pinot-guard, pinot-guard-objectives]
tests:
  - name: a table is stale by its exact figure or its lower bound, and the alert says why
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="capped", status="HEALTHY"}', values: 1x20}
      - {series: 'pinot_table_staleness_seconds{table="capped"}', values: 1440x12 1x8}
      - {series: 'pinot_partition_staleness_seconds{table="capped", partition="0"}', values: 1440x20}
      - {series: 'pinot_partition_staleness_seconds{table="capped", partition="1"}', values: 0x20}
      - {series: 'pinot_partition_late_reason{table="capped", partition="0", reason="topic_rate_limit", server="a"}', values: 1x20}
      - {series: 'pinot_partition_late_records_per_second{table="capped", partition="0", of="arriving"}', values: 8x20}
      - {series: 'pinot_partition_late_records_per_second{table="capped", partition="0", of="limit"}', values: 1x20}
      - {series: 'pinot_late_reason_info{reason="topic_rate_limit", summary="a limit caps it", next_step="Raise it."}', values: 1x20}
      - {series: 'pinot_table_status{table="paused", status="PAUSED"}', values: 1x20}
      - {series: 'pinot_table_paused{table="paused"}', values: 1x20}
      - {series: 'pinot_table_staleness_seconds{table="paused", bound="lower"}', values: 601x20}
      - {series: 'pinot_partition_staleness_seconds{table="paused", partition="2", bound="lower"}', values: 601x20}
      - {series: 'pinot_table_status{table="unseen", status="PAUSED"}', values: 1x20}
      - {series: 'pinot_table_staleness_seconds{table="unseen", bound="upper"}', values: 9000x20}
      - {series: 'pinot_table_status{table="at_limit", status="HEALTHY"}', values: 1x20}
      - {series: 'pinot_table_staleness_seconds{table="at_limit"}', values: 600x20}
      - {series: 'pinot_table_status{table="patient", status="HEALTHY"}', values: 1x20}
      - {series: 'pinot_table_staleness_seconds{table="patient"}', values: 1440x20}
      - {series: 'pinot_guard:override{table="patient", threshold="stale_seconds"}', values: 3600x20}
    promql_expr_test:
      - eval_time: 4m
        expr: count by (table) (ALERTS{alertstate="firing", alertname="PinotTableStale"})
        exp_samples: [{labels: '{table="paused"}', value: 1}]
    alert_rule_test:
      - {eval_time: 1m45s, alertname: PinotTableStale, exp_alerts: []}
      - eval_time: 2m
        alertname: PinotTableStale
        exp_alerts:
          - exp_labels: {severity: warning, table: capped}
            exp_annotations:
              summary: "capped is stale: a record has waited 24m 0s"
              cause: "topic_rate_limit in partition 0 on a: a limit caps it. Records a second: arriving 8.0, limit 1.0. It is not catching up."
              check: Raise it.
              <<: &common
                threshold: 600 s
                description: A record has waited longer than the table's threshold, and queries may still lack it.
                runbook: docs/runbooks.md#pinottablestale
                runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinottablestale
                incident_url: ""
                dashboard_url: ""
          - exp_labels: {severity: warning, table: paused}
            exp_annotations:
              summary: "paused is stale: a record has waited at least 10m 1s"
              cause: The table is paused.
              check: Run pinot-exporter check paused for the next step.
              <<: *common

  - name: time is good or bad only where that is known, and only with an objective
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="t", status="HEALTHY"}', values: 1x40}
      - {series: 'pinot_table_owner_info{table="t", tier="gold"}', values: 1x40}
      - {series: 'pinot_guard:override{tier="gold", threshold="objective_ratio"}', values: 0.99x40}
      - {series: 'pinot_guard:override{tier="gold", threshold="objective_seconds"}', values: 30x40}
      - {series: 'pinot_table_staleness_seconds{table="t"}', values: 30x3 31x3 stale}
      - {series: 'pinot_table_staleness_seconds{table="t", bound="lower"}', values: _x12 20x3 40x3 stale}
      - {series: 'pinot_table_staleness_seconds{table="t", bound="upper"}', values: _x12 35x3 55x3 5x3 stale}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="consumer_dead", kind="dead"}', values: _x4 5x3 stale}
      - {series: 'pinot_table_status{table="free", status="HEALTHY"}', values: 1x40}
      - {series: 'pinot_table_staleness_seconds{table="free"}', values: 500x40}
      - {series: 'pinot_table_status{table="percent", status="HEALTHY"}', values: 1x40}
      - {series: 'pinot_table_staleness_seconds{table="percent"}', values: 500x40}
      - {series: 'pinot_guard:override{table="percent", threshold="objective_ratio"}', values: 99x40}
    promql_expr_test:
      - {eval_time: 45s, expr: pinot_guard:objective_met, exp_samples: [{labels: 'pinot_guard:objective_met{table="t"}', value: 1}]}
      - {eval_time: 1m, expr: pinot_guard:objective_met, exp_samples: [{labels: 'pinot_guard:objective_met{table="t"}', value: 0}]}
      - {eval_time: 2m30s, expr: pinot_guard:objective_met, exp_samples: []}
      - {eval_time: 3m30s, expr: pinot_guard:objective_met, exp_samples: []}
      - {eval_time: 4m30s, expr: pinot_guard:objective_met, exp_samples: [{labels: 'pinot_guard:objective_met{table="t"}', value: 0}]}
      - {eval_time: 5m30s, expr: pinot_guard:objective_met, exp_samples: [{labels: 'pinot_guard:objective_met{table="t"}', value: 1}]}
      - eval_time: 9m
        expr: count_over_time(pinot_guard:objective_spent[1h]) * 15
        exp_samples:
          - {labels: '{table="t", cause="consumer_dead", since="60"}', value: 60}
          - {labels: '{table="t", cause="not known yet", since="60"}', value: 60}
      - eval_time: 1m
        expr: count by (table, why) (pinot_guard:ignored_overrides)
        exp_samples: [{labels: '{table="percent", why="must be less than 1, such as 0.99"}', value: 1}]
