rule_files: [../rules.yml]
evaluation_interval: 15s
group_eval_order: [pinot-guard-thresholds, pinot-guard-stalls, pinot-guard, pinot-guard-objectives]
tests:
  - name: a jump names its range, then only what is gone for good, until that is accepted
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="t", status="HEALTHY"}', values: 1x100}
      - {series: 'pinot_table_account_timestamp_seconds{table="t"}', values: 1x100}
      - {series: 'pinot_remediator_live', values: 1x79 stale}
      - {series: 'pinot_partition_missing_offsets{table="t", partition="0", finding="jump", first="100", last="599", in_stream="no"}', values: 400x39 stale}
      - {series: 'pinot_partition_missing_offsets{table="t", partition="0", finding="jump", first="100", last="599", in_stream="yes"}', values: 100x39 stale}
      - {series: 'pinot_remediator_gap_range_offsets{table="t", partition="0", first="100", last="599", state="open"}', values: _x20 500x15 stale}
      - {series: 'pinot_partition_missing_offsets{table="t", partition="0", finding="jump", first="100", last="499", in_stream="no"}', values: _x40 400x60}
      - {series: 'pinot_remediator_gap_range_offsets{table="t", partition="0", first="100", last="599", state="accepted"}', values: _x60 500x19 stale}
    alert_rule_test:
      - eval_time: 30s
        alertname: PinotRecordsMissing
        exp_alerts:
          - exp_labels: {table: t, severity: warning}
            exp_annotations:
              summary: t lacks the records of 500 offsets
              partitions: "0"
              cause: >-
                jump in partition 0, offsets 100 to 599: 400 are gone from the stream;
                jump in partition 0, offsets 100 to 599: 100 are still in the stream
              check: Raise the topic's retention now, so that what it still has stays. pinot-remediator freshness gaps t shows what can be backfilled.
              runbook: docs/runbooks.md#pinotrecordsmissing
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotrecordsmissing
              description: "Some records of the stream are not in the table, so queries give wrong answers. Those that the stream still has can be brought back."
              incident_url: ""
              dashboard_url: ""
      - eval_time: 14m
        alertname: PinotRecordsMissing
        exp_alerts:
          - exp_labels: {table: t, severity: warning}
            exp_annotations:
              summary: t lacks the records of 400 offsets
              partitions: "0"
              cause: "jump in partition 0, offsets 100 to 499: 400 are gone from the stream"
              check: The stream cannot bring these back. Load them from elsewhere, or accept the loss, as the runbook says.
              runbook: docs/runbooks.md#pinotrecordsmissing
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotrecordsmissing
              description: "Some records of the stream are not in the table, so queries give wrong answers. Those that the stream still has can be brought back."
              incident_url: ""
              dashboard_url: ""
      - {eval_time: 15m15s, alertname: PinotRecordsMissing, exp_alerts: []}
      - {eval_time: 24m, alertname: PinotRecordsMissing, exp_alerts: []} # the remediator is down
    promql_expr_test:
      - eval_time: 6m
        expr: sum by (in_stream) (pinot_guard:missing)
        exp_samples: [{labels: '{in_stream="no"}', value: 400}]

  - name: a loss that the ledger cannot backfill is sent to check
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="t", status="HEALTHY"}', values: 1x4}
      - {series: 'pinot_controller_info{url="http://pinot:9000"}', values: 1x4}
      - {series: 'pinot_partition_missing_offsets{table="t", partition="0", finding="topic_start_skipped", first="0", last="499", in_stream="yes"}', values: 500x4}
    alert_rule_test:
      - eval_time: 45s
        alertname: PinotRecordsMissing
        exp_alerts:
          - exp_labels: {table: t, severity: warning}
            exp_annotations:
              summary: t lacks the records of 500 offsets
              partitions: "0"
              cause: "topic_start_skipped in partition 0, offsets 0 to 499: 500 are still in the stream"
              check: >-
                Raise the topic's retention now, so that what it still has stays.
                Run pinot-exporter check t --pinot.controller-url=http://pinot:9000 --kafka.enabled for the cause and the next step.
              runbook: docs/runbooks.md#pinotrecordsmissing
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotrecordsmissing
              description: "Some records of the stream are not in the table, so queries give wrong answers. Those that the stream still has can be brought back."
              incident_url: ""
              dashboard_url: ""

  - name: what is left out, and what is not
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="grown", status="HEALTHY"}', values: 1x60}
      - {series: 'pinot_partition_missing_offsets{table="grown", partition="0", finding="hole", first="100", last="299", in_stream="unknown"}', values: 200x60}
      - {series: 'pinot_remediator_gap_range_offsets{table="grown", partition="0", first="100", last="199", state="accepted"}', values: 100x60}
      - {series: 'pinot_table_status{table="forgotten_jump", status="HEALTHY"}', values: 1x60}
      - {series: 'pinot_partition_missing_offsets{table="forgotten_jump", partition="0", finding="rows_far_short", first="0", last="649", in_stream="unknown"}', values: 500x60}
      - {series: 'pinot_remediator_gap_range_offsets{table="forgotten_jump", partition="0", first="100", last="599", state="accepted"}', values: 500x60}
      - {series: 'pinot_table_status{table="backfilling", status="HEALTHY"}', values: 1x60}
      - {series: 'pinot_table_backfill_stream{table="backfilling"}', values: 1x60}
      - {series: 'pinot_partition_missing_offsets{table="backfilling", partition="0", finding="gap", first="150", last="199", in_stream="yes"}', values: 50x60}
      - {series: 'pinot_remediator_gap_range_offsets{table="backfilling", partition="0", first="100", last="199", state="open"}', values: _x8 100x35 stale}
      - {series: 'pinot_remediator_gap_range_offsets{table="backfilling", partition="0", first="100", last="199", state="closed"}', values: _x44 100x20}
      - {series: 'pinot_table_status{table="never_copied", status="HEALTHY"}', values: 1x60}
      - {series: 'pinot_table_backfill_stream{table="never_copied"}', values: 1x60}
      - {series: 'pinot_partition_missing_offsets{table="never_copied", partition="0", finding="gap", first="100", last="199", in_stream="yes"}', values: 100x60}
      - {series: 'pinot_table_status{table="unreachable", status="HEALTHY"}', values: 1x60}
      - {series: 'pinot_partition_missing_offsets{table="unreachable", partition="0", finding="segments_unreachable", first="0", last="9", in_stream="unknown"}', values: 10x60}
      - {series: 'pinot_table_status{table="server_down", status="HEALTHY"}', values: 1x60}
      - {series: 'pinot_partition_cause_seconds{table="server_down", partition="1", cause="server_down", kind="outage"}', values: 1x60}
      - {series: 'pinot_partition_missing_offsets{table="server_down", partition="0", finding="segments_unreachable", first="0", last="9", in_stream="unknown"}', values: 10x60}
      - {series: 'pinot_table_status{table="tolerant", status="HEALTHY"}', values: 1x60}
      - {series: 'pinot_partition_missing_offsets{table="tolerant", partition="0", finding="hole", first="0", last="9", in_stream="no"}', values: 10x60}
      - {series: 'pinot_guard:override{table="tolerant", threshold="missing_offsets"}', values: 10x60}
    promql_expr_test:
      - eval_time: 9m
        expr: &missing count by (table) (ALERTS{alertstate="firing", alertname="PinotRecordsMissing"})
        exp_samples:
          - {labels: '{table="grown"}', value: 1}
      - eval_time: 14m
        expr: *missing
        exp_samples:
          - {labels: '{table="grown"}', value: 1}
          - {labels: '{table="never_copied"}', value: 1}
          - {labels: '{table="unreachable"}', value: 1}

  - name: findings outlast a restart of the exporter, and end with the next account, or if none is kept
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="t", status="HEALTHY"}', values: 1x19 stale _x9 1x90}
      - {series: 'pinot_table_account_success{table="t"}', values: 1x19 stale _x9 0x69 1x20}
      - {series: 'pinot_table_account_timestamp_seconds{table="t"}', values: 1x19 stale _x79 1x20}
      - {series: 'pinot_partition_missing_offsets{table="t", partition="0", finding="hole", first="0", last="9", in_stream="no"}', values: 10x19 stale}
      - {series: 'pinot_partition_diverged_rows{table="t", partition="0", segment="t__0__7", replica="poorest"}', values: 5958x19 stale}
      - {series: 'pinot_partition_diverged_rows{table="t", partition="0", segment="t__0__7", replica="richest"}', values: 26108x19 stale}
      - {series: 'pinot_table_status{table="turned_off", status="HEALTHY"}', values: 1x120}
      - {series: 'pinot_partition_missing_offsets{table="turned_off", partition="0", finding="hole", first="0", last="9", in_stream="no"}', values: 10x19 stale}
    alert_rule_test:
      - {eval_time: 1m45s, alertname: PinotReplicasDiverged, exp_alerts: []}
      - eval_time: 24m
        alertname: PinotReplicasDiverged
        exp_alerts:
          - exp_labels: {table: t, severity: warning}
            exp_annotations:
              summary: The replicas of t hold different rows, so the same query gives different answers
              cause: those of t__0__7 differ by 20150 rows
              curable: "no"
              check: Do not reset, commit or restart anything yet, as only one replica may have some of the rows. pinot-exporter check t gives the next step.
              runbook: docs/runbooks.md#pinotreplicasdiverged
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotreplicasdiverged
              description: "The replicas of a segment hold different rows. A commit or a reset may discard the fuller copy."
              incident_url: ""
              dashboard_url: ""
      - {eval_time: 25m15s, alertname: PinotReplicasDiverged, exp_alerts: []}
    promql_expr_test:
      - eval_time: 24m
        expr: *missing
        exp_samples: [{labels: '{table="t"}', value: 1}]
      - eval_time: 25m15s
        expr: *missing
        exp_samples: []

  - name: a share of dropped records fires above its threshold, if it lasts
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="t", status="HEALTHY"}', values: 1x70}
      - {series: 'pinot_partition_dropped_ratio{table="t", partition="3"}', values: 0.3x70}
      - {series: 'pinot_table_status{table="few", status="HEALTHY"}', values: 1x70}
      - {series: 'pinot_partition_dropped_ratio{table="few", partition="0"}', values: 0.05x70}
      - {series: 'pinot_table_status{table="burst", status="HEALTHY"}', values: 1x70}
      - {series: 'pinot_partition_dropped_ratio{table="burst", partition="0"}', values: 0.3x20 stale}
    alert_rule_test:
      - eval_time: 15m
        alertname: PinotRowsDropped
        exp_alerts:
          - exp_labels: {table: t, severity: warning}
            exp_annotations:
              summary: t reads records and indexes no row for 30% of those in partition 3
              exception: ""
              log: ""
              check: &drop_step >-
                Compare the producer's format with the table's decoder, schema, transforms and filter. Do not commit, pause or reload the table meanwhile.
                Once its config reads the records, run pinot-remediator recover t.
              runbook: docs/runbooks.md#pinotrowsdropped
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotrowsdropped
              description: The table reads records that become no row, and more of them than its config explains.
              incident_url: ""
              dashboard_url: ""

  - name: a table that makes no row pages after a minute, and says why
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="t", status="DROPPING_RECORDS"}', values: 1x8}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="2", cause="rows_dropped", kind="notice"}', values: 0x8}
      - {series: 'pinot_table_drop_clue_info{table="t", exception="NumberFormatException", search="Search the log."}', values: 1x8}
      - {series: 'pinot_table_status{table="burst", status="DROPPING_RECORDS"}', values: 1x2 stale}
      - {series: 'pinot_table_status{table="burst", status="HEALTHY"}', values: _x3 1x5}
    alert_rule_test:
      - {eval_time: 45s, alertname: PinotAllRecordsDropped, exp_alerts: []}
      - eval_time: 75s
        alertname: PinotAllRecordsDropped
        exp_alerts:
          - exp_labels: {table: t, severity: critical}
            exp_annotations:
              summary: t reads records, and makes no row of them
              partitions: "2"
              exception: NumberFormatException
              log: Search the log.
              check: *drop_step
              runbook: docs/runbooks.md#pinotallrecordsdropped
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotallrecordsdropped
              description: A partition has made no row of any of its latest records, and the table's config does not say why. Queries lack them all.
              incident_url: ""
              dashboard_url: ""

  - name: a fall in rows warns above its threshold, and dropped records warn before they expire
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="fallen", status="HEALTHY"}', values: 1x8}
      - {series: 'pinot_partition_rows_fall_ratio{table="fallen", partition="0"}', values: 0.9x8}
      - {series: 'pinot_table_status{table="wavering", status="HEALTHY"}', values: 1x8}
      - {series: 'pinot_partition_rows_fall_ratio{table="wavering", partition="0"}', values: 0.6x8}
      - {series: 'pinot_remediator_dropped_expiry_timestamp_seconds{table="fallen"}', values: 20000x8}
      - {series: 'pinot_remediator_dropped_expiry_timestamp_seconds{table="wavering"}', values: 30000x8}
    promql_expr_test:
      - eval_time: 90s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname=~".*Dropped.*"})
        exp_samples:
          - {labels: '{alertname="PinotRowsDropped", table="fallen"}', value: 1}
          - {labels: '{alertname="PinotDroppedRecordsExpiring", table="fallen"}', value: 1}

  - name: a bad record pages at once, though a peer still waits to commit
    interval: 15s
    input_series:
      - {series: 'pinot_remediator_live', values: 1x8}
      - {series: 'pinot_table_status{table="t", status="STALLED_COMMIT"}', values: 1x8}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="bad_record", kind="dead"}', values: 0+15x8}
      - {series: 'pinot_partition_replicas_consuming{table="t", partition="0"}', values: 1x8}
      - {series: 'pinot_table_status{table="disk", status="STALLED_COMMIT"}', values: 1x8}
      - {series: 'pinot_partition_cause_seconds{table="disk", partition="0", cause="consumer_dead", kind="dead"}', values: 0+15x8}
      - {series: 'pinot_partition_replicas_consuming{table="disk", partition="0"}', values: 1x8}
    promql_expr_test:
      - eval_time: 45s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotPartitionDown"})
        exp_samples:
          - {labels: '{alertname="PinotPartitionDown", table="t"}', value: 1}

  - name: an old range in the ledger hides no later loss of its partition
    interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="t", status="HEALTHY"}', values: 1x9}
      - {series: 'pinot_partition_missing_offsets{table="t", partition="0", finding="rows_far_short", first="9000", last="9999", in_stream="unknown"}', values: 500x9}
      - {series: 'pinot_remediator_gap_range_offsets{table="t", partition="0", first="0", last="499", state="closed"}', values: 500x9}
      - {series: 'pinot_remediator_gap_range_offsets{table="t", partition="0", first="1000", last="1999", state="accepted"}', values: 1000x9}
    promql_expr_test:
      - eval_time: 1m
        expr: sum(pinot_guard:missing)
        exp_samples: [{labels: '{}', value: 500}]
