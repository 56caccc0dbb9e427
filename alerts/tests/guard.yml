rule_files: [../rules.yml]
evaluation_interval: 15s
group_eval_order: [pinot-guard-thresholds, pinot-guard-stalls, pinot-guard, pinot-guard-objectives]
tests:
  - name: an exporter that is down, has vanished, or is one shard short
    interval: 15s
    input_series:
      - {series: 'up{job="pinot-exporter", cluster="down"}', values: 0x20}
      - {series: 'pinot_exporter_shards{cluster="vanished", shard="0"}', values: 1 stale}
      - {series: 'pinot_exporter_shards{cluster="short", shard="0"}', values: 2x20}
      - {series: 'up{job="pinot-exporter", cluster="blip"}', values: 1 0 1x20}
      - {series: 'pinot_exporter_shards{cluster="blip", shard="0"}', values: 1 stale 1x20}
    promql_expr_test:
      - eval_time: 1m45s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotExporterDown"})
        exp_samples: []
      - eval_time: 3m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotExporterDown"})
        exp_samples:
          - {labels: '{alertname="PinotExporterDown", cluster="down"}', value: 1}
          - {labels: '{alertname="PinotExporterDown", cluster="vanished"}', value: 1}
          - {labels: '{alertname="PinotExporterDown", cluster="short"}', value: 1}

  - name: no exporter at all, while a remediator is optional
    interval: 15s
    input_series:
      - {series: 'up{job="other"}', values: 1x20}
    promql_expr_test:
      - eval_time: 3m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotExporterDown"})
        exp_samples:
          - {labels: '{alertname="PinotExporterDown"}', value: 1}
      - eval_time: 3m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname=~"PinotRemediatorDown|PinotGuardHeartbeat"})
        exp_samples: []

  - name: a remediator that is down, and the heartbeat of one that is up
    interval: 15s
    input_series:
      - {series: 'up{job="pinot-remediator", cluster="down"}', values: 0x20}
      - {series: 'up{job="pinot-remediator", cluster="up"}', values: 1x20}
      - {series: 'pinot_remediator_live{cluster="up"}', values: 0x20}
    promql_expr_test:
      - eval_time: 3m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotRemediatorDown"})
        exp_samples:
          - {labels: '{alertname="PinotRemediatorDown", cluster="down"}', value: 1}
      - eval_time: 3m
        expr: count without (alertstate, severity, found) (ALERTS{alertstate="firing", alertname="PinotGuardHeartbeat"})
        exp_samples:
          - {labels: '{alertname="PinotGuardHeartbeat", cluster="up"}', value: 1}

  - name: the guard's own problems
    interval: 15s
    input_series:
      - {series: 'pinot_remediator_journal_writable{cluster="bad"}', values: 0x60}
      - {series: 'pinot_remediator_journal_writable{cluster="good"}', values: 1x60}
      - {series: 'pinot_remediator_pinot_up{cluster="bad"}', values: 0x60}
      - {series: 'pinot_remediator_pinot_up{cluster="good"}', values: 1x60}
      - {series: 'pinot_remediator_last_heartbeat_timestamp_seconds{cluster="bad"}', values: 0x60}
      - {series: 'pinot_remediator_last_heartbeat_timestamp_seconds{cluster="good"}', values: 0+15x60}
      - {series: 'pinot_remediator_notices_total{result="failed", cluster="bad"}', values: 0+1x60}
      - {series: 'pinot_remediator_notices_total{result="failed", cluster="good"}', values: 3x60}
      - {series: 'pinot_exporter_config_last_reload_successful{cluster="bad"}', values: 0x60}
      - {series: 'pinot_exporter_config_last_reload_successful{cluster="good"}', values: 1x60}
    promql_expr_test:
      - eval_time: 13m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotGuardImpaired"})
        exp_samples:
          - {labels: '{alertname="PinotGuardImpaired", cluster="bad", problem="journal_not_writable"}', value: 1}
          - {labels: '{alertname="PinotGuardImpaired", cluster="bad", problem="remediator_cannot_reach_pinot"}', value: 1}
          - {labels: '{alertname="PinotGuardImpaired", cluster="bad", problem="no_heartbeat"}', value: 1}
          - {labels: '{alertname="PinotGuardImpaired", cluster="bad", problem="slack_failing"}', value: 1}
          - {labels: '{alertname="PinotGuardImpaired", cluster="bad", problem="config_rejected"}', value: 1}

  - name: a repair that failed or did not last
    interval: 15s
    input_series:
      - {series: 'pinot_remediator_open_incident{table="failed", outcome="failed"}', values: 1x9}
      - {series: 'pinot_remediator_open_incident{table="again", outcome="refused", refusal="same_offset"}', values: 1x9}
      - {series: 'pinot_remediator_open_incident{table="rebalancing", outcome="refused", refusal="rebalancing"}', values: 1x9}
      - {series: 'pinot_remediator_open_incident{table="working", outcome="repairing"}', values: 1x9}
    promql_expr_test:
      - eval_time: 1m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotRepairFailed"})
        exp_samples:
          - {labels: '{alertname="PinotRepairFailed", table="failed"}', value: 1}
          - {labels: '{alertname="PinotRepairFailed", table="again"}', value: 1}

  - name: a replica that is left out of routing
    interval: 15s
    input_series:
      - {series: 'pinot_remediator_open_incident{table="again", outcome="refused", refusal="replica_short"}', values: 1x9}
      - {series: 'pinot_remediator_open_incident{table="deadlocked", outcome="failed", refusal="replica_stuck"}', values: 1x9}
      - {series: 'pinot_remediator_open_incident{table="waiting", outcome="refused", refusal="awaiting_peer"}', values: 1x9}
    promql_expr_test:
      - eval_time: 1m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname=~"PinotReplicaShort|PinotReplicaStuck"})
        exp_samples:
          - {labels: '{alertname="PinotReplicaShort", table="again"}', value: 1}
          - {labels: '{alertname="PinotReplicaStuck", table="deadlocked"}', value: 1}

  - name: stale verdicts are one alert, unless the controller is down
    interval: 15s
    input_series:
      - {series: 'pinot_up{cluster="slow"}', values: 1x20}
      - {series: 'pinot_table_unknown{cluster="slow", table="a", reason="stale"}', values: 1x20}
      - {series: 'pinot_table_unknown{cluster="slow", table="b", reason="stale"}', values: 1x20}
      - {series: 'pinot_up{cluster="down"}', values: 0x20}
      - {series: 'pinot_table_unknown{cluster="down", table="a", reason="stale"}', values: 1x20}
    promql_expr_test:
      - eval_time: 3m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotGuardBehind"})
        exp_samples:
          - {labels: '{alertname="PinotGuardBehind", cluster="slow"}', value: 1}
