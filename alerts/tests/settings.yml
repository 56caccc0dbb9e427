rule_files: [../rules.yml]
evaluation_interval: 15s
group_eval_order: [pinot-guard-thresholds, pinot-guard-stalls, pinot-guard, pinot-guard-objectives]
tests:
  - name: a table that the config keeps in dry run pages at once, beside a live one that does not
    interval: 15s
    input_series:
      - {series: 'pinot_remediator_live', values: 1x9}
      - {series: 'pinot_remediator_table_dry_run{table="waits"}', values: 1x9}
      - {series: 'pinot_table_status{table="waits", status="STALLED_COMMIT"}', values: 1x9}
      - {series: 'pinot_partition_cause_seconds{table="waits", partition="0", cause="all_replicas_offline", kind="dead"}', values: _ 15+15x9}
      - {series: 'pinot_partition_replicas_consuming{table="waits", partition="0"}', values: 0x9}
      - {series: 'pinot_table_status{table="live", status="STALLED_COMMIT"}', values: 1x9}
      - {series: 'pinot_partition_cause_seconds{table="live", partition="0", cause="all_replicas_offline", kind="dead"}', values: _ 15+15x9}
      - {series: 'pinot_partition_replicas_consuming{table="live", partition="0"}', values: 0x9}
    promql_expr_test:
      - eval_time: 15s
        expr: count by (table) (ALERTS{alertstate="firing", alertname="PinotPartitionDown"})
        exp_samples:
          - {labels: '{table="waits"}', value: 1}

  - name: a pattern that applies to no table alerts once, though both programs report it
    interval: 15s
    input_series:
      - {series: 'pinot_remediator_unmatched_pattern{setting="--pinot.table-exclude", pattern="paymnts", job="a"}', values: 1x20}
      - {series: 'pinot_exporter_unmatched_pattern{setting="--pinot.table-exclude", pattern="paymnts", job="b"}', values: 1x20}
      - {series: 'pinot_exporter_unmatched_pattern{setting="never_idle", pattern="views", job="b"}', values: 1x20}
      - {series: 'pinot_exporter_unmatched_pattern{setting="never_idle", pattern="made_just_after", job="b"}', values: 1x4 stale}
      - {series: 'pinot_exporter_kafka_configs_readable{stream="kafka:9092"}', values: 0x20}
    promql_expr_test:
      - eval_time: 3m
        expr: count by (alertname, pattern, problem) (ALERTS{alertstate="firing", alertname=~"PinotSettingIgnored|PinotGuardImpaired"})
        exp_samples:
          - {labels: '{alertname="PinotSettingIgnored", pattern="paymnts"}', value: 1}
          - {labels: '{alertname="PinotSettingIgnored", pattern="views"}', value: 1}
          - {labels: '{alertname="PinotGuardImpaired", problem="topic_config_unreadable"}', value: 1}

  - name: each override that does nothing is named, and no other
    interval: 15s
    input_series:
      - {series: 'pinot_remediator_live{cluster="eu"}', values: 1x20}
      - {series: 'pinot_table_status{table="orders", status="HEALTHY", cluster="eu"}', values: _x4 1x20}
      - {series: 'pinot_table_owner_info{table="orders", team="shop", tier="gold", cluster="eu"}', values: _x4 1x20}
      # These work.
      - {series: 'pinot_guard:override{threshold="stall_seconds", table="orders_REALTIME"}', values: 900x30}
      - {series: 'pinot_guard:override{threshold="lag_records", table="orders", cluster="eu", team="any"}', values: 1x30}
      - {series: 'pinot_guard:override{threshold="lag_records", team="shop"}', values: 1x30}
      - {series: 'pinot_guard:override{threshold="lag_records", tier="gold", cluster="eu"}', values: 1x30}
      - {series: 'pinot_guard:override{threshold="lag_records", team="shop", tier="gold"}', values: 1x30}
      - {series: 'pinot_guard:override{threshold="hold_seconds"}', values: 60x30}
      # These do not.
      - {series: 'pinot_guard:override{threshold="lag_seconds", table="orders"}', values: 1x30}
      - {series: 'pinot_guard:override{threshold="dead_seconds", tabel="orders"}', values: 1x30}
      - {series: 'pinot_guard:override{threshold="gap_seconds", table="Orders"}', values: 1x30}
      - {series: 'pinot_guard:override{threshold="pause_seconds", table="orders", cluster="us"}', values: 1x30}
      - {series: 'pinot_guard:override{threshold="repair_seconds", team="shop", tier="batch"}', values: 1x30}
    promql_expr_test:
      - eval_time: 30s
        expr: pinot_guard:ignored_overrides
        exp_samples: []
      - eval_time: 4m
        expr: count by (setting) (ALERTS{alertstate="firing", alertname="PinotSettingIgnored"})
        exp_samples:
          - {labels: '{setting="override"}', value: 1}
    alert_rule_test:
      - eval_time: 4m
        alertname: PinotGuardHeartbeat
        exp_alerts:
          - exp_labels: {severity: none, cluster: eu, found: doubt/exporter_blind=1 doubt/unaccounted=1 note/watched=1}
            exp_annotations:
              summary: Proves the chain from the exporter through Prometheus and Alertmanager to the remediator
              evaluated: "240"
              examples: |
                exporter_blind
                unaccounted orders
              description: This always fires, and goes to the remediator alone. It needs no action.
              ignored_overrides: |
                threshold=dead_seconds has no table, team or tier
                table=Orders threshold=gap_seconds matches no table: its labels must be exact, with no list or pattern
                table=orders threshold=lag_seconds names no threshold that exists
                cluster=us table=orders threshold=pause_seconds matches no table: its labels must be exact, with no list or pattern
                team=shop threshold=repair_seconds tier=batch matches no table: its labels must be exact, with no list or pattern
              runbook: docs/runbooks.md#pinotguardheartbeat
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotguardheartbeat
              incident_url: ""
              dashboard_url: ""
