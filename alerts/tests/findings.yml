rule_files: [../rules.yml]
evaluation_interval: 15s
group_eval_order: [pinot-guard-thresholds, pinot-guard-stalls, pinot-guard, pinot-guard-objectives]
tests:
  - name: the heartbeat says at once that an exporter is gone, one shard short, or blind
    interval: 15s
    input_series:
      - {series: 'pinot_remediator_live{cluster="well"}', values: 1x8}
      - {series: 'pinot_exporter_shards{cluster="well", shard="0"}', values: 1x8}
      - {series: 'pinot_up{cluster="well"}', values: 1x8}
      - {series: 'pinot_table_status{cluster="well", table="orders", status="HEALTHY"}', values: 1x8}
      - {series: 'pinot_table_account_success{cluster="well", table="orders"}', values: 1x8}
      - {series: 'pinot_exporter_kafka_up{cluster="well"}', values: 1x8}
      - {series: 'pinot_remediator_live{cluster="stopped"}', values: 1x8}
      - {series: 'pinot_exporter_shards{cluster="stopped", shard="0"}', values: 1x3 stale}
      - {series: 'pinot_up{cluster="stopped"}', values: 1x3 stale}
      - {series: 'pinot_remediator_live{cluster="short"}', values: 1x8}
      - {series: 'pinot_exporter_shards{cluster="short", shard="0"}', values: 2x8}
      - {series: 'pinot_up{cluster="short"}', values: 1x8}
      - {series: 'pinot_remediator_live{cluster="blind"}', values: 1x8}
      - {series: 'pinot_exporter_shards{cluster="blind", shard="0"}', values: 1x8}
      - {series: 'pinot_up{cluster="blind"}', values: 0x8}
      # It stopped while Prometheus was down, so its series were never marked as stale.
      - {series: 'pinot_remediator_live{cluster="lingering"}', values: 1x8}
      - {series: 'pinot_exporter_shards{cluster="lingering", job="pinot-exporter", shard="0"}', values: '1'}
      - {series: 'pinot_up{cluster="lingering", job="pinot-exporter"}', values: '1'}
      - {series: 'up{cluster="lingering", job="pinot-exporter"}', values: 1 _ _ _ 0x4}
    promql_expr_test:
      - eval_time: 1m
        expr: count by (cluster, found) (ALERTS{alertname="PinotGuardHeartbeat"})
        exp_samples:
          - {labels: '{cluster="well", found="note/watched=1"}', value: 1}
          - {labels: '{cluster="stopped", found="doubt/alert_pending=1 doubt/exporter_blind=1"}', value: 1}
          - {labels: '{cluster="short", found="doubt/alert_pending=1 doubt/exporter_blind=1"}', value: 1}
          - {labels: '{cluster="blind", found="doubt/exporter_blind=1"}', value: 1}
          - {labels: '{cluster="lingering", found="doubt/exporter_blind=1"}', value: 1}

  - name: what stands against an all-clear, before any alert has waited its time
    interval: 15s
    input_series:
      - {series: 'pinot_exporter_shards{shard="0"}', values: 1x8}
      - {series: pinot_up, values: 1x8}
      - {series: 'pinot_server_up{server="a"}', values: 1 0x8}
      - {series: 'pinot_server_up{server="b"}', values: 1x8}
      - {series: 'pinot_server_answering{server="b"}', values: 0x8}
      - {series: 'pinot_table_status{table="unknown", status="UNKNOWN"}', values: 1x8}
      - {series: 'pinot_table_account_success{table="unknown"}', values: 0x8}
      - {series: 'pinot_table_status{table="kinesis", status="HEALTHY"}', values: 1x8}
      - {series: 'pinot_table_status{table="disabled", status="PAUSED"}', values: 1x8}
      - {series: 'pinot_table_pause_info{table="disabled", by="disabled"}', values: 1x8}
      - {series: 'pinot_table_status{table="slow", status="STALLED_COMMIT"}', values: 1x8}
      - {series: 'pinot_table_account_success{table="slow"}', values: 1x8}
      - {series: 'pinot_partition_cause_seconds{table="dead", partition="0", cause="consumer_dead", kind="dead"}', values: 1x8}
      - {series: 'pinot_partition_diverged_rows{table="differing", partition="0", segment="s", replica="poorest"}', values: 5x8}
      - {series: 'pinot_partition_faulty_segments{table="miscopied", partition="0", finding="copies_differ"}', values: 1x8}
      - {series: 'pinot_table_pause_info{table="full", by="pinot"}', values: 1x8}
      - {series: 'pinot_partition_finding_offsets{table="repeating", partition="0", finding="overlap"}', values: 5x8}
      - {series: 'pinot_partition_finding_offsets{table="short", partition="0", finding="rows_short"}', values: 5x8}
      - {series: 'pinot_partition_finding_offsets{table="filled", partition="0", finding="gap"}', values: 5x8}
      - {series: 'pinot_partition_finding_offsets{table="hybrid", partition="0", finding="rows_hidden"}', values: 0x8}
      - {series: 'pinot_remediator_gaps{table="backfilling", state="open"}', values: 1x8}
      - {series: 'pinot_table_backfill_stream{table="skipped"}', values: 1x8}
      - {series: 'pinot_partition_missing_offsets{table="skipped", partition="0", finding="gap", first="5", last="9", in_stream="yes"}', values: 5x8}
      - {series: 'pinot_partition_missing_offsets{table="holed", partition="0", finding="hole", first="5", last="9", in_stream="no"}', values: 5x8}
      - {series: 'pinot_partition_missing_offsets{table="filled", partition="0", finding="gap", first="5", last="9", in_stream="yes"}', values: 5x8}
      - {series: 'pinot_remediator_gap_range_offsets{table="filled", partition="0", first="5", last="9", state="closed"}', values: 5x8}
    promql_expr_test:
      - eval_time: 15s
        expr: count without () (pinot_guard:findings{finding!="watched"})
        exp_samples:
          - {labels: '{kind="fault", finding="server_down", server="a"}', value: 1}
          - {labels: '{kind="fault", finding="server_hung", server="b"}', value: 1}
          - {labels: '{kind="doubt", finding="table_unknown", table="unknown"}', value: 1}
          - {labels: '{kind="doubt", finding="unaccounted", table="unknown"}', value: 1}
          - {labels: '{kind="doubt", finding="unaccounted", table="kinesis"}', value: 1}
          - {labels: '{kind="note", finding="paused", table="disabled"}', value: 1}
          - {labels: '{kind="doubt", finding="standing_still", table="slow"}', value: 1}
          - {labels: '{kind="fault", finding="not_consuming", table="dead"}', value: 1}
          - {labels: '{kind="fault", finding="replicas_differ", table="differing"}', value: 1}
          - {labels: '{kind="fault", finding="faulty_segments", table="miscopied"}', value: 1}
          - {labels: '{kind="fault", finding="alert_firing", table="full", alert="PinotPausedByPinot"}', value: 1}
          - {labels: '{kind="fault", finding="records_missing", table="backfilling"}', value: 1}
          - {labels: '{kind="fault", finding="records_missing", table="hybrid"}', value: 1}
          - {labels: '{kind="fault", finding="records_missing", table="skipped"}', value: 1}
          - {labels: '{kind="fault", finding="records_missing", table="holed"}', value: 1}
          - {labels: '{kind="fault", finding="records_flawed", table="repeating"}', value: 1}
          - {labels: '{kind="doubt", finding="records_unproved", table="short"}', value: 1}
          - {labels: '{kind="doubt", finding="no_kafka_access"}', value: 1}
