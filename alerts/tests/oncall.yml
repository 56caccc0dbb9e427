rule_files: [../rules.yml]
evaluation_interval: 15s
group_eval_order: [pinot-guard-thresholds, pinot-guard-stalls, pinot-guard, pinot-guard-objectives]
tests:
  - name: a page has its owner, its exception and its links, and keeps its labels while the exporter is down
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{cluster="a b", table="db.t", status="STALLED_COMMIT"}', values: 1x8 stale}
      - {series: 'pinot_table_last_poll_success_timestamp_seconds{cluster="a b", table="db.t"}', values: 1x8 stale}
      - {series: 'pinot_table_owner_info{cluster="a b", table="db.t", team="checkout", tier="1"}', values: 1x8 stale}
      - {series: 'pinot_table_clue_info{cluster="a b", table="db.t", exception="IOException: {{ full }}"}', values: 1x8 stale}
      - {series: 'pinot_table_next_step_info{cluster="a b", table="db.t", next_step="Reset it."}', values: 1x8 stale}
      - {series: 'pinot_cause_info{cause="consumer_dead", summary="it died"}', values: 1x8 stale}
      - {series: 'pinot_partition_cause_seconds{cluster="a b", table="db.t", partition="0", cause="consumer_dead", kind="dead"}', values: _ 15x7 stale}
      - {series: 'pinot_partition_replicas_consuming{cluster="a b", table="db.t", partition="0"}', values: _ 0x7 stale}
      - {series: 'pinot_segment_stall_seconds{cluster="a b", table="db.t", partition="0", server="stalled"}', values: _ 15x7 stale}
      - {series: 'pinot_segment_stall_seconds{cluster="a b", table="db.t", partition="1", server="committing"}', values: _ 15x7 stale}
      - {series: 'pinot_remediator_page_info{cluster="a b", url="https://guard.test/pinot/"}', values: '1 stale'}
      - {series: 'pinot_guard:address{of="grafana", url="https://grafana.test/"}', values: 1x60}
    alert_rule_test:
      - eval_time: 1m
        alertname: PinotPartitionDown
        exp_alerts:
          - exp_labels: {cluster: a b, table: db.t, team: checkout, tier: "1", severity: critical}
            exp_annotations:
              summary: db.t has a partition with no consuming replica, and no repair is coming
              description: "db.t has stopped ingesting. Cause: consumer_dead: it died. Exception: IOException: {{ full }}. Next: Reset it."
              partitions: "0"
              servers: stalled
              cause: "consumer_dead: it died"
              exception: "IOException: {{ full }}"
              log: ""
              check: Reset it.
              broker_rows: unknown
              remediation: "off"
              runbook: docs/runbooks.md#pinotpartitiondown
              runbook_url: https://guard.test/pinot/docs/runbooks.md#pinotpartitiondown
              incident_url: https://guard.test/pinot/?table=db.t
              dashboard_url: https://grafana.test/d/pinot-guard-table?var-table=db.t&var-cluster=a+b
    promql_expr_test:
      - eval_time: 14m
        expr: count by (team, tier) (ALERTS{alertname=~"PinotPartitionDown|PinotStalledCommit"})
        exp_samples:
          - {labels: '{team="checkout", tier="1"}', value: 2}

  - name: a table's own threshold wins over its team's, and that over its tier's
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{cluster="a", table="own"}', values: 1x4}
      - {series: 'pinot_table_owner_info{cluster="a", table="own", team="x", tier="1"}', values: 1x4}
      - {series: 'pinot_table_status{cluster="a", table="both"}', values: 1x4}
      - {series: 'pinot_table_owner_info{cluster="a", table="both", team="x", tier="1"}', values: 1x4}
      - {series: 'pinot_table_status{cluster="a", table="team"}', values: 1x4}
      - {series: 'pinot_table_owner_info{cluster="a", table="team", team="x", tier="2"}', values: 1x4}
      - {series: 'pinot_table_status{cluster="a", table="tier"}', values: 1x4}
      - {series: 'pinot_table_owner_info{cluster="a", table="tier", tier="2"}', values: 1x4}
      - {series: 'pinot_table_status{cluster="b", table="cluster"}', values: 1x4}
      - {series: 'pinot_table_owner_info{cluster="b", table="cluster", team="y", tier="2"}', values: 1x4}
      - {series: 'pinot_table_status{cluster="a", table="none"}', values: 1x4}
      - {series: 'pinot_guard:override{threshold="stall_seconds", table="own"}', values: 1x4}
      - {series: 'pinot_guard:override{threshold="stall_seconds", team="x", tier="1"}', values: 2x4}
      - {series: 'pinot_guard:override{threshold="stall_seconds", team="x"}', values: 3x4}
      - {series: 'pinot_guard:override{threshold="stall_seconds", tier="2"}', values: 4x4}
      - {series: 'pinot_guard:override{threshold="stall_seconds", tier="2", cluster="b"}', values: 5x4}
    promql_expr_test:
      - eval_time: 1m
        expr: sum by (table) (pinot_guard:threshold{threshold=~"stall_seconds|proved_seconds"})
        exp_samples:
          - {labels: '{table="own"}', value: 2}
          - {labels: '{table="both"}', value: 4}
          - {labels: '{table="team"}', value: 6}
          - {labels: '{table="tier"}', value: 8}
          - {labels: '{table="cluster"}', value: 10}
          - {labels: '{table="none"}', value: 630}

  - name: a storm is one alert from its first page on, and none while repairs are coming
    interval: 15s
    input_series:
      - {series: 'pinot_guard:override{threshold="storm_tables"}', values: 2x20}
      - {series: 'pinot_remediator_live', values: 1x20}
      - {series: 'pinot_remediator_open_incident{table="a", outcome="refused", refusal="storm"}', values: _x8 1x12}
      - {series: 'pinot_remediator_storm', values: 0x7 1x12}
      - {series: 'pinot_table_status{table="a", status="STALLED_COMMIT"}', values: 1x20}
      - {series: 'pinot_partition_cause_seconds{table="a", partition="0", cause="consumer_dead", kind="dead"}', values: _ 15x19}
      - {series: 'pinot_partition_replicas_consuming{table="a", partition="0"}', values: _ 0x19}
      - {series: 'pinot_table_status{table="b", status="STALLED_COMMIT"}', values: 1x20}
      - {series: 'pinot_partition_cause_seconds{table="b", partition="0", cause="consumer_dead", kind="dead"}', values: _ 15x19}
      - {series: 'pinot_partition_replicas_consuming{table="b", partition="0"}', values: _ 0x19}
    promql_expr_test:
      - eval_time: 1m45s
        expr: count by (alertname, scope) (ALERTS{alertname=~"PinotPartitionDown|PinotStormBrake"})
        exp_samples: []
      - eval_time: 2m
        expr: count by (alertname, scope) (ALERTS{alertstate="firing", alertname=~"PinotPartitionDown|PinotStormBrake"})
        exp_samples:
          - {labels: '{alertname="PinotPartitionDown", scope="storm"}', value: 1}
          - {labels: '{alertname="PinotStormBrake"}', value: 1}

  - name: a person's pause, and a hold with no expiry, alert once they have lasted
    interval: 15s
    input_series:
      - {series: 'pinot_guard:override{threshold="hold_seconds"}', values: 300x60}
      - {series: 'pinot_guard:override{threshold="pause_seconds", table="forgotten"}', values: 300x60}
      - {series: 'pinot_guard:override{threshold="pause_seconds", table="ours"}', values: 300x60}
      - {series: 'pinot_table_status{table="forgotten"}', values: 1x60}
      - {series: 'pinot_table_pause_info{table="forgotten", by="operator"}', values: _ 1x9 stale _ _ 1x25 stale}
      - {series: 'pinot_table_paused{table="forgotten"}', values: 0 1x9 stale _ _ 1x25 0x20}
      - {series: 'pinot_table_status{table="ours"}', values: 1x60}
      - {series: 'pinot_table_pause_info{table="ours", by="guard"}', values: _ 1x59}
      - {series: 'pinot_table_status{table="recent"}', values: 1x60}
      - {series: 'pinot_table_pause_info{table="recent", by="operator"}', values: _ 1x59}
      - {series: 'pinot_remediator_hold_since_timestamp_seconds{tables="open.*", owner="a"}', values: 15x60}
      - {series: 'pinot_remediator_hold_since_timestamp_seconds{tables="ends.*", owner="a"}', values: 15x60}
      - {series: 'pinot_remediator_hold_expiry_timestamp_seconds{tables="ends.*", owner="a"}', values: 9999x60}
    promql_expr_test:
      - eval_time: 5m15s
        expr: count by (table, tables) (ALERTS{alertname=~"Pinot.*Forgotten"})
        exp_samples: []
      - eval_time: 5m30s
        expr: count by (table, tables) (ALERTS{alertstate="firing", alertname=~"Pinot.*Forgotten"})
        exp_samples:
          - {labels: '{table="forgotten"}', value: 1}
          - {labels: '{tables="open.*"}', value: 1}
      - eval_time: 11m
        expr: count(ALERTS{alertname="PinotPauseForgotten"})
        exp_samples: []

  - name: a table that only waits for its turn, or for the restart of its server, pages when its repair is overdue
    interval: 15s
    input_series:
      - {series: 'pinot_remediator_live', values: 1x70}
      - {series: 'pinot_remediator_open_incident{table="t", outcome="refused", refusal="too_many_repairs"}', values: _ 1x69}
      - {series: 'pinot_table_status{table="t", status="STALLED_COMMIT"}', values: 1x70}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="consumer_dead", kind="dead"}', values: _ 15x69}
      - {series: 'pinot_partition_replicas_consuming{table="t", partition="0"}', values: _ 0x69}
      - {series: 'pinot_remediator_open_incident{table="u", outcome="refused", refusal="same_server"}', values: _ 1x69}
      - {series: 'pinot_table_status{table="u", status="STALLED_COMMIT"}', values: 1x70}
      - {series: 'pinot_partition_cause_seconds{table="u", partition="0", cause="consumer_dead", kind="dead"}', values: _ 15x69}
      - {series: 'pinot_partition_replicas_consuming{table="u", partition="0"}', values: _ 0x69}
    promql_expr_test:
      - eval_time: 15m
        expr: count(ALERTS{alertname="PinotPartitionDown"})
        exp_samples: []
      - eval_time: 16m
        expr: count(ALERTS{alertname="PinotPartitionDown"})
        exp_samples:
          - {labels: '{}', value: 2}

  - name: a table that paged before a storm keeps its page until it is up, and one that fails long after has its own
    interval: 15s
    input_series:
      - {series: 'pinot_guard:override{threshold="storm_tables"}', values: 3x120}
      - {series: 'pinot_table_status{table="early", status="STALLED_COMMIT"}', values: 1x120}
      - {series: 'pinot_partition_cause_seconds{table="early", partition="0", cause="consumer_dead", kind="dead"}', values: _x1 15x19 stale}
      - {series: 'pinot_partition_replicas_consuming{table="early", partition="0"}', values: _x1 0x19 1x60}
      - {series: 'pinot_table_status{table="a", status="STALLED_COMMIT"}', values: 1x120}
      - {series: 'pinot_partition_cause_seconds{table="a", partition="0", cause="consumer_dead", kind="dead"}', values: _x8 15x110 stale}
      - {series: 'pinot_partition_replicas_consuming{table="a", partition="0"}', values: _x8 0x110 1x60}
      - {series: 'pinot_table_status{table="b", status="STALLED_COMMIT"}', values: 1x120}
      - {series: 'pinot_partition_cause_seconds{table="b", partition="0", cause="consumer_dead", kind="dead"}', values: _x8 15x110 stale}
      - {series: 'pinot_partition_replicas_consuming{table="b", partition="0"}', values: _x8 0x110 1x60}
      - {series: 'pinot_table_status{table="late", status="STALLED_COMMIT"}', values: 1x120}
      - {series: 'pinot_partition_cause_seconds{table="late", partition="0", cause="consumer_dead", kind="dead"}', values: _x80 15x38 stale}
      - {series: 'pinot_partition_replicas_consuming{table="late", partition="0"}', values: _x80 0x38 1x60}
    promql_expr_test:
      - eval_time: 3m
        expr: count by (scope, table) (ALERTS{alertname="PinotPartitionDown"})
        exp_samples:
          - {labels: '{scope="storm"}', value: 1}
          - {labels: '{table="early"}', value: 1}
      - eval_time: 6m
        expr: count by (scope, table) (ALERTS{alertname="PinotPartitionDown"})
        exp_samples:
          - {labels: '{scope="storm"}', value: 1}
      - eval_time: 21m
        expr: count by (scope, table) (ALERTS{alertname="PinotPartitionDown"})
        exp_samples:
          - {labels: '{scope="storm"}', value: 1}
          - {labels: '{table="late"}', value: 1}

  - name: an owner that lingers from before a restart of Prometheus breaks no alert
    interval: 15s
    input_series:
      - {series: 'pinot_guard:owner{table="t", team="old"}', values: 0x9}
      - {series: 'pinot_table_owner_info{table="t", team="new"}', values: 1x9}
      - {series: 'pinot_table_status{table="t", status="STALLED_COMMIT"}', values: 1x120}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="consumer_dead", kind="dead"}', values: _x1 15x8 stale}
      - {series: 'pinot_partition_replicas_consuming{table="t", partition="0"}', values: _x1 0x8 1x60}
    promql_expr_test:
      - eval_time: 1m
        expr: count by (team) (ALERTS{table="t"})
        exp_samples:
          - {labels: '{team="new"}', value: 2}
