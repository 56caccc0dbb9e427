# The rules take a time of 0 to mean "not stalled", so faults here begin at 15 s or later.
rule_files: [../rules.yml]
evaluation_interval: 15s
group_eval_order: [pinot-guard-thresholds, pinot-guard-stalls, pinot-guard, pinot-guard-objectives]
tests:
  - name: a stuck replica fires at 600 s, and an idle or briefly frozen one never
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="stuck", status="STALLED_COMMIT"}', values: 1x60}
      - {series: 'pinot_partition_cause_seconds{table="stuck", partition="0", cause="consumer_frozen", kind="stuck"}', values: 0+15x60}
      - {series: 'pinot_table_status{table="idle", status="HEALTHY"}', values: 1x60}
      - {series: 'pinot_partition_stall_seconds{table="idle", partition="0"}', values: 0x60}
      - {series: 'pinot_table_status{table="brief", status="STALLED_COMMIT"}', values: 1x38 stale}
      - {series: 'pinot_partition_cause_seconds{table="brief", partition="0", cause="consumer_frozen", kind="stuck"}', values: 0+15x38 stale}
    promql_expr_test:
      - eval_time: 9m45s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples: []
      - eval_time: 10m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples:
          - {labels: '{alertname="PinotStalledCommit", table="stuck"}', value: 1}

  - name: a dead replica fires at the first evaluation that sees it, and a server that is down does not
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="dead", status="STALLED_COMMIT"}', values: _ 1x60}
      - {series: 'pinot_partition_cause_seconds{table="dead", partition="0", cause="consumer_dead", kind="dead"}', values: _ 15+15x60}
      - {series: 'pinot_table_status{table="unserved", status="STALLED_COMMIT"}', values: _ 1x60}
      - {series: 'pinot_partition_cause_seconds{table="unserved", partition="0", cause="server_down", kind="outage"}', values: _ 15+15x60}
    promql_expr_test:
      - eval_time: 15s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples:
          - {labels: '{alertname="PinotStalledCommit", table="dead"}', value: 1}
      - eval_time: 15m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples:
          - {labels: '{alertname="PinotStalledCommit", table="dead"}', value: 1}

  - name: thresholds of one table, and of one table in one cluster
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="quick", status="STALLED_COMMIT", cluster="a"}', values: 1x60}
      - {series: 'pinot_partition_cause_seconds{table="quick", partition="0", cause="consumer_frozen", kind="stuck", cluster="a"}', values: 0+15x60}
      - {series: 'pinot_table_status{table="slow", status="STALLED_COMMIT", cluster="a"}', values: 1x60}
      - {series: 'pinot_partition_cause_seconds{table="slow", partition="0", cause="consumer_frozen", kind="stuck", cluster="a"}', values: 0+15x60}
      - {series: 'pinot_table_status{table="slow", status="STALLED_COMMIT", cluster="b"}', values: 1x60}
      - {series: 'pinot_partition_cause_seconds{table="slow", partition="0", cause="consumer_frozen", kind="stuck", cluster="b"}', values: 0+15x60}
      - {series: 'pinot_guard:override{table="quick_REALTIME", threshold="stall_seconds"}', values: 60x60}
      - {series: 'pinot_guard:override{table="slow", cluster="a", threshold="stall_seconds"}', values: 3600x60}
    promql_expr_test:
      - eval_time: 1m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples:
          - {labels: '{alertname="PinotStalledCommit", cluster="a", table="quick"}', value: 1}
      - eval_time: 15m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples:
          - {labels: '{alertname="PinotStalledCommit", cluster="a", table="quick"}', value: 1}
          - {labels: '{alertname="PinotStalledCommit", cluster="b", table="slow"}', value: 1}

  - name: a missed scrape, a long UNKNOWN and an exporter that counts from 0 again do not resolve it; recovery does
    interval: 15s
    input_series:
      - {series: 'pinot_up', values: _ 1 stale 1x200}
      - {series: 'pinot_exporter_shards{shard="0"}', values: _ 1 stale 1x200}
      - {series: 'pinot_table_status{table="t", status="STALLED_COMMIT"}', values: _ 1 stale 1 stale _x79 1x3 stale}
      - {series: 'pinot_table_status{table="t", status="UNKNOWN"}', values: _ _x3 1x79 stale}
      - {series: 'pinot_table_status{table="t", status="HEALTHY"}', values: _ _x87 1x3 stale}
      - {series: 'pinot_table_status{table="t", status="UNKNOWN", instance="b"}', values: _ _x91 1x9}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="consumer_frozen", kind="stuck"}', values: _ 600 stale 630 stale _x79 15+15x3 stale}
      - {series: 'pinot_partition_stall_seconds{table="t", partition="0"}', values: _ 600 stale 630 stale _x79 15+15x3 0x3 stale}
    promql_expr_test:
      - eval_time: 30s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples:
          - {labels: '{alertname="PinotStalledCommit", table="t"}', value: 1}
      - eval_time: 20m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples:
          - {labels: '{alertname="PinotStalledCommit", table="t"}', value: 1}
      - eval_time: 21m45s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples:
          - {labels: '{alertname="PinotStalledCommit", table="t"}', value: 1}
      - eval_time: 22m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples: []
      - eval_time: 24m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples: []

  - name: a dropped table resolves it, but not while a shard is away
    interval: 15s
    input_series:
      - {series: 'pinot_up{instance="a"}', values: _ 1x60}
      - {series: 'pinot_exporter_shards{instance="a", shard="0"}', values: _ 2x60}
      - {series: 'pinot_up{instance="b"}', values: _ 1 stale _x38 1x20}
      - {series: 'pinot_exporter_shards{instance="b", shard="1"}', values: _ 2 stale _x38 2x20}
      - {series: 'pinot_table_status{table="t", status="STALLED_COMMIT"}', values: _ 1 stale}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="consumer_dead", kind="dead"}', values: _ 15 stale}
    promql_expr_test:
      - eval_time: 9m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples:
          - {labels: '{alertname="PinotStalledCommit", table="t"}', value: 1}
      - eval_time: 12m15s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples: []

  - name: a person's pause resolves it, and the remediator's does not
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="ours", status="STALLED_COMMIT"}', values: _ 1 stale}
      - {series: 'pinot_table_status{table="ours", status="PAUSED"}', values: _ _ 1x9}
      - {series: 'pinot_partition_cause_seconds{table="ours", partition="0", cause="consumer_dead", kind="dead"}', values: _ 15 stale}
      - {series: 'pinot_partition_stall_seconds{table="ours", partition="0"}', values: _ 15 0x9}
      - {series: 'pinot_table_pause_info{table="ours", by="guard"}', values: _ _ 1x9}
      - {series: 'pinot_table_status{table="theirs", status="STALLED_COMMIT"}', values: _ 1 stale}
      - {series: 'pinot_table_status{table="theirs", status="PAUSED"}', values: _ _ 1x9}
      - {series: 'pinot_partition_cause_seconds{table="theirs", partition="0", cause="consumer_dead", kind="dead"}', values: _ 15 stale}
      - {series: 'pinot_partition_stall_seconds{table="theirs", partition="0"}', values: _ 15 0x9}
      - {series: 'pinot_table_pause_info{table="theirs", by="operator"}', values: _ _ 1x9}
    promql_expr_test:
      - eval_time: 1m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples:
          - {labels: '{alertname="PinotStalledCommit", table="ours"}', value: 1}

  - name: two exporters and two partitions give one alert, whose text says why
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="t", status="STALLED_COMMIT", instance="a"}', values: 1x9}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="consumer_dead", kind="dead", instance="a"}', values: 15x9}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="3", cause="consumer_dead", kind="dead", instance="a"}', values: 15x9}
      - {series: 'pinot_table_rows{table="t", instance="a"}', values: 12345678x9}
      - {series: 'pinot_cause_info{instance="a", cause="consumer_dead", summary="it died", next_step="Reset it."}', values: 1x9}
      - {series: 'pinot_table_status{table="t", status="STALLED_COMMIT", instance="b"}', values: 1x9}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="consumer_dead", kind="dead", instance="b"}', values: 15x9}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="3", cause="consumer_dead", kind="dead", instance="b"}', values: 15x9}
      - {series: 'pinot_table_rows{table="t", instance="b"}', values: 12345678x9}
      - {series: 'pinot_cause_info{instance="b", cause="consumer_dead", summary="it died", next_step="Reset it."}', values: 1x9}
      - {series: 'pinot_remediator_live', values: 0x9}
    promql_expr_test:
      - eval_time: 1m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples:
          - {labels: '{alertname="PinotStalledCommit", table="t"}', value: 1}
    alert_rule_test:
      - eval_time: 1m
        alertname: PinotStalledCommit
        exp_alerts:
          - exp_labels: {severity: warning, table: t}
            exp_annotations:
              summary: t has stopped ingesting on some replica or partition
              partitions: 0, 3
              cause: "consumer_dead: it died"
              check: Reset it. Run pinot-exporter check t for the next step.
              threshold: 600 s without progress, 30 s if that is proved, or 5 s if known to be dead
              broker_rows: "12345678"
              remediation: dry run
              runbook: docs/runbooks.md#pinotstalledcommit
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotstalledcommit
              description: "t has stopped ingesting. Cause: consumer_dead: it died. Next: Reset it. Run pinot-exporter check t for the next step."
              incident_url: ""
              dashboard_url: ""
              exception: ""
              log: ""

  - name: on a stream with no offsets it resolves when the fault is gone, but not while an exporter is still finding out
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="t", status="STALLED_COMMIT"}', values: _ 1 stale}
      - {series: 'pinot_table_status{table="t", status="UNKNOWN"}', values: _ _ 1x20}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="replica_error", kind="dead"}', values: _ 15 stale}
      - {series: 'pinot_table_unknown{table="t", reason="no_stream_offsets"}', values: 1x20}
      - {series: 'pinot_table_unknown{table="t", reason="too_early"}', values: _ _ 1x3 stale}
    promql_expr_test:
      - eval_time: 1m15s
        expr: count(ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples: [{labels: '{}', value: 1}]
      - eval_time: 1m30s
        expr: count(ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples: []

  - name: a proved stall fires at 30 s, unless the table has a wait of its own
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="proved", status="STALLED_COMMIT"}', values: 1x80}
      - {series: 'pinot_partition_proved_stall_seconds{table="proved", partition="0"}', values: _ 15+15x80}
      - {series: 'pinot_table_status{table="patient", status="STALLED_COMMIT"}', values: 1x80}
      - {series: 'pinot_partition_proved_stall_seconds{table="patient", partition="0"}', values: _ 15+15x80}
      - {series: 'pinot_guard:override{table="patient_REALTIME", threshold="stall_seconds"}', values: 900x80}
      - {series: 'pinot_table_status{table="both", status="STALLED_COMMIT"}', values: 1x80}
      - {series: 'pinot_partition_proved_stall_seconds{table="both", partition="0"}', values: _ 15+15x80}
      - {series: 'pinot_guard:override{table="both", threshold="stall_seconds"}', values: 900x80}
      - {series: 'pinot_guard:override{table="both", threshold="proved_seconds"}', values: 120x80}
    promql_expr_test:
      - eval_time: 15s
        expr: count by (table) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples: []
      - eval_time: 30s
        expr: count by (table) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples:
          - {labels: '{table="proved"}', value: 1}
      - eval_time: 14m45s
        expr: count by (table) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples:
          - {labels: '{table="proved"}', value: 1}
          - {labels: '{table="both"}', value: 1}
      - eval_time: 15m
        expr: count(ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples:
          - {labels: '{}', value: 3}

  - name: a list of tables that is empty for a minute resolves nothing
    interval: 15s
    input_series:
      - {series: 'pinot_up', values: 1x60}
      - {series: 'pinot_exporter_shards{shard="0"}', values: 1x60}
      - {series: 'pinot_table_status{table="t", status="STALLED_COMMIT"}', values: _ 1x19 stale}
      - {series: 'pinot_table_status{table="t", status="UNKNOWN"}', values: _x25 1x35}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="consumer_frozen", kind="stuck"}', values: _ 600+15x19 stale}
    promql_expr_test:
      - eval_time: 10m
        expr: count by (table) (count_over_time(ALERTS{alertname="PinotStalledCommit"}[9m]) >= 36)
        exp_samples:
          - {labels: '{table="t"}', value: 1}

  - name: a cluster label that is renamed leaves no alert behind, and a cluster whose exporter is gone keeps its own
    interval: 15s
    input_series:
      - {series: 'pinot_exporter_shards{cluster="old", shard="0"}', values: 1x80 stale}
      - {series: 'pinot_table_status{cluster="old", table="t", status="STALLED_COMMIT"}', values: 1x80 stale}
      - {series: 'pinot_partition_cause_seconds{cluster="old", table="t", partition="0", cause="consumer_dead", kind="dead"}', values: _ 15x79 stale}
      - {series: 'pinot_exporter_shards{cluster="new", shard="0"}', values: _x81 1x80}
      - {series: 'pinot_table_status{cluster="new", table="t", status="HEALTHY"}', values: _x81 1x80}
      - {series: 'pinot_exporter_shards{cluster="gone", shard="0"}', values: 1x80 stale}
      - {series: 'pinot_table_status{cluster="gone", table="u", status="STALLED_COMMIT"}', values: 1x80 stale}
      - {series: 'pinot_partition_cause_seconds{cluster="gone", table="u", partition="0", cause="consumer_dead", kind="dead"}', values: _ 15x79 stale}
      - {series: 'pinot_exporter_shards{cluster="twin", shard="0"}', values: 1x160}
      - {series: 'pinot_table_status{cluster="twin", table="u", status="HEALTHY"}', values: 1x160}
    promql_expr_test:
      - eval_time: 21m
        expr: count by (cluster) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples:
          - {labels: '{cluster="gone"}', value: 1}
      - eval_time: 39m
        expr: count by (cluster) (ALERTS{alertstate="firing", alertname="PinotStalledCommit"})
        exp_samples:
          - {labels: '{cluster="gone"}', value: 1}
