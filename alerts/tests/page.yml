# The rules take a time of 0 to mean "not stalled", so faults here begin at 15 s or later.
rule_files: [../rules.yml]
evaluation_interval: 15s
group_eval_order: [pinot-guard-thresholds, pinot-guard-stalls, pinot-guard, pinot-guard-objectives]
tests:
  - name: with repair off it pages at once, but only where no replica consumes
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="t", status="STALLED_COMMIT", cluster="absent"}', values: _ 1x200}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="all_replicas_offline", kind="dead", cluster="absent"}', values: _ 15+15x200}
      - {series: 'pinot_partition_replicas_consuming{table="t", partition="0", cluster="absent"}', values: _ 0x200}
      - {series: 'pinot_table_status{table="t", status="STALLED_COMMIT", cluster="dry"}', values: _ 1x200}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="all_replicas_offline", kind="dead", cluster="dry"}', values: _ 15+15x200}
      - {series: 'pinot_partition_replicas_consuming{table="t", partition="0", cluster="dry"}', values: _ 0x200}
      - {series: 'pinot_table_status{table="t", status="STALLED_COMMIT", cluster="held"}', values: _ 1x200}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="all_replicas_offline", kind="dead", cluster="held"}', values: _ 15+15x200}
      - {series: 'pinot_partition_replicas_consuming{table="t", partition="0", cluster="held"}', values: _ 0x200}
      - {series: 'pinot_table_status{table="t", status="STALLED_COMMIT", cluster="no_journal"}', values: _ 1x200}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="all_replicas_offline", kind="dead", cluster="no_journal"}', values: _ 15+15x200}
      - {series: 'pinot_partition_replicas_consuming{table="t", partition="0", cluster="no_journal"}', values: _ 0x200}
      - {series: 'pinot_remediator_live{cluster="dry"}', values: _ 0x9}
      - {series: 'pinot_remediator_live{cluster="held"}', values: _ 1x9}
      - {series: 'pinot_remediator_hold{cluster="held"}', values: _ 1x9}
      - {series: 'pinot_remediator_live{cluster="no_journal"}', values: _ 1x9}
      - {series: 'pinot_remediator_journal_writable{cluster="no_journal"}', values: _ 0x9}
      - {series: 'pinot_table_status{table="has_peer", status="STALLED_COMMIT"}', values: _ 1x9}
      - {series: 'pinot_partition_cause_seconds{table="has_peer", partition="0", cause="consumer_dead", kind="dead"}', values: _ 15x9}
      - {series: 'pinot_partition_replicas_consuming{table="has_peer", partition="0"}', values: _ 1x9}
      - {series: 'pinot_partition_replicas_consuming{table="has_peer", partition="1"}', values: _ 0x9}
    promql_expr_test:
      - eval_time: 15s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotPartitionDown"})
        exp_samples:
          - {labels: '{alertname="PinotPartitionDown", cluster="absent", table="t"}', value: 1}
          - {labels: '{alertname="PinotPartitionDown", cluster="dry", table="t"}', value: 1}
          - {labels: '{alertname="PinotPartitionDown", cluster="held", table="t"}', value: 1}
          - {labels: '{alertname="PinotPartitionDown", cluster="no_journal", table="t"}', value: 1}

  - name: with repair on it pages when that is refused, has failed or is overdue
    interval: 15s
    input_series:
      - {series: 'pinot_remediator_live', values: 1x3 stale _x2 1x100}
      - {series: 'pinot_table_status{table="refused", status="STALLED_COMMIT"}', values: 1x200}
      - {series: 'pinot_partition_cause_seconds{table="refused", partition="0", cause="all_replicas_offline", kind="dead"}', values: _ 15+15x200}
      - {series: 'pinot_partition_replicas_consuming{table="refused", partition="0"}', values: 0x200}
      - {series: 'pinot_table_status{table="failed", status="STALLED_COMMIT"}', values: 1x200}
      - {series: 'pinot_partition_cause_seconds{table="failed", partition="0", cause="all_replicas_offline", kind="dead"}', values: _ 15+15x200}
      - {series: 'pinot_partition_replicas_consuming{table="failed", partition="0"}', values: 0x200}
      - {series: 'pinot_table_status{table="slow", status="STALLED_COMMIT"}', values: 1x200}
      - {series: 'pinot_partition_cause_seconds{table="slow", partition="0", cause="all_replicas_offline", kind="dead"}', values: _ 15+15x200}
      - {series: 'pinot_partition_replicas_consuming{table="slow", partition="0"}', values: 0x200}
      - {series: 'pinot_remediator_open_incident{table="refused", outcome="refused", refusal="storm"}', values: _x8 1x99}
      - {series: 'pinot_remediator_open_incident{table="failed", outcome="failed"}', values: _x8 1x99}
      - {series: 'pinot_remediator_open_incident{table="slow", outcome="repairing"}', values: 1x99}
    promql_expr_test:
      - eval_time: 1m30s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotPartitionDown"})
        exp_samples: []
      - eval_time: 2m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotPartitionDown"})
        exp_samples:
          - {labels: '{alertname="PinotPartitionDown", table="failed"}', value: 1}
          - {labels: '{alertname="PinotPartitionDown", table="refused"}', value: 1}
      - eval_time: 15m15s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotPartitionDown"})
        exp_samples:
          - {labels: '{alertname="PinotPartitionDown", table="failed"}', value: 1}
          - {labels: '{alertname="PinotPartitionDown", table="refused"}', value: 1}
      - eval_time: 15m45s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotPartitionDown"})
        exp_samples:
          - {labels: '{alertname="PinotPartitionDown", table="failed"}', value: 1}
          - {labels: '{alertname="PinotPartitionDown", table="refused"}', value: 1}
          - {labels: '{alertname="PinotPartitionDown", table="slow"}', value: 1}

  - name: it ends when a replica consumes again, and not when the exporter goes away
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="t", status="STALLED_COMMIT"}', values: 1 1 stale _x37 1x9}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="all_replicas_offline", kind="dead"}', values: 15 30 stale}
      - {series: 'pinot_partition_replicas_consuming{table="t", partition="0"}', values: 0 0 stale _x37 1x9}
    promql_expr_test:
      - eval_time: 9m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotPartitionDown"})
        exp_samples:
          - {labels: '{alertname="PinotPartitionDown", table="t"}', value: 1}
      - eval_time: 10m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotPartitionDown"})
        exp_samples: []

  - name: a pause of ours that outlasts its deadline
    interval: 15s
    input_series:
      - {series: 'pinot_remediator_live', values: 1x200}
      - {series: 'pinot_table_status{table="t", status="PAUSED"}', values: 1x40}
      - {series: 'pinot_table_pause_deadline_timestamp_seconds{table="t"}', values: 240x40}
    promql_expr_test:
      - eval_time: 4m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname=~"PinotPartitionDown|PinotGuardPauseOverdue"})
        exp_samples: []
      - eval_time: 4m15s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotPartitionDown"})
        exp_samples:
          - {labels: '{alertname="PinotPartitionDown", table="t"}', value: 1}
      - eval_time: 4m15s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotGuardPauseOverdue"})
        exp_samples:
          - {labels: '{alertname="PinotGuardPauseOverdue", table="t"}', value: 1}

  - name: a server that is down pages once for all tables, and only where it had the only replica
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="a", status="STALLED_COMMIT", cluster="single"}', values: 1x20}
      - {series: 'pinot_partition_cause_seconds{table="a", partition="0", cause="server_down", kind="outage", cluster="single"}', values: 15+15x20}
      - {series: 'pinot_partition_replicas_consuming{table="a", partition="0", cluster="single"}', values: 0x20}
      - {series: 'pinot_table_status{table="b", status="STALLED_COMMIT", cluster="single"}', values: 1x20}
      - {series: 'pinot_partition_cause_seconds{table="b", partition="0", cause="server_down", kind="outage", cluster="single"}', values: 15+15x20}
      - {series: 'pinot_partition_replicas_consuming{table="b", partition="0", cluster="single"}', values: 0x20}
      - {series: 'pinot_table_status{table="a", status="STALLED_COMMIT", cluster="replicated"}', values: 1x20}
      - {series: 'pinot_partition_cause_seconds{table="a", partition="0", cause="server_down", kind="outage", cluster="replicated"}', values: 15+15x20}
      - {series: 'pinot_partition_replicas_consuming{table="a", partition="0", cluster="replicated"}', values: 1x20}
    promql_expr_test:
      - eval_time: 1m45s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotPartitionDown"})
        exp_samples: []
      - eval_time: 2m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotPartitionDown"})
        exp_samples:
          - {labels: '{alertname="PinotPartitionDown", cluster="single", scope="cluster"}', value: 1}

  - name: it ends when its partition recovers, though another cannot be judged
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="t", status="STALLED_COMMIT"}', values: _ 1x3 stale}
      - {series: 'pinot_table_status{table="t", status="UNKNOWN"}', values: _x5 1x20}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="replica_error", kind="dead"}', values: _ 15+15x3 stale}
      - {series: 'pinot_partition_replicas_consuming{table="t", partition="0"}', values: _ 0x3 2x20}
    promql_expr_test:
      - eval_time: 1m
        expr: count(ALERTS{alertstate="firing", alertname="PinotPartitionDown"})
        exp_samples: [{labels: '{}', value: 1}]
      - eval_time: 2m
        expr: count(ALERTS{alertstate="firing", alertname="PinotPartitionDown"})
        exp_samples: []
