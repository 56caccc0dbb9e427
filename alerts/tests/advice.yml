rule_files: [../rules.yml]
evaluation_interval: 15s
group_eval_order: [pinot-guard-thresholds, pinot-guard-stalls, pinot-guard, pinot-guard-objectives]
tests:
  - name: with no remediator, the page has the table's own next steps, and no other table's
    interval: 15s
    input_series:
      - {series: 'pinot_cause_info{cause="all_replicas_offline", summary="all gave up", next_step="Find the exception."}', values: 1x80}
      - {series: 'pinot_controller_info{url="http://pinot:9000"}', values: 1x80}
      - {series: 'pinot_table_status{table="t", status="STALLED_COMMIT"}', values: _ 1x80}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="all_replicas_offline", kind="dead"}', values: _ 15+15x80}
      - {series: 'pinot_partition_replicas_consuming{table="t", partition="0"}', values: _ 0x80}
      - {series: 'pinot_table_next_step_info{table="t", cause="all_replicas_offline", next_step="Restart the servers."}', values: _ 1x20 stale}
      - {series: 'pinot_table_next_step_info{table="t", cause="consumer_dead", next_step="Check the disk."}', values: _ 1x20 stale}
      - {series: 'pinot_table_next_step_info{table="other", cause="all_replicas_offline", next_step="Validate."}', values: _ 1x80}
      - {series: 'pinot_table_next_step_info{table="t", cluster="other", cause="all_replicas_offline", next_step="Validate."}', values: _ 1x80}
    alert_rule_test:
      - eval_time: 4m
        alertname: PinotPartitionDown
        exp_alerts:
          - exp_labels: {table: t, severity: critical}
            exp_annotations:
              check: Check the disk. Restart the servers.
              cause: "all_replicas_offline: all gave up"
              partitions: "0"
              broker_rows: unknown
              remediation: "off"
              runbook: docs/runbooks.md#pinotpartitiondown
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotpartitiondown
              description: "t has stopped ingesting. Cause: all_replicas_offline: all gave up. Next: Check the disk. Restart the servers."
              incident_url: ""
              dashboard_url: ""
              exception: ""
              log: ""
              servers: ""
              summary: t has a partition with no consuming replica, and no repair is coming
      - eval_time: 4m
        alertname: PinotStalledCommit
        exp_alerts:
          - exp_labels: {table: t, severity: warning}
            exp_annotations:
              check: Check the disk. Restart the servers.
              cause: "all_replicas_offline: all gave up"
              partitions: "0"
              broker_rows: unknown
              remediation: "off"
              runbook: docs/runbooks.md#pinotstalledcommit
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotstalledcommit
              description: "t has stopped ingesting. Cause: all_replicas_offline: all gave up. Next: Check the disk. Restart the servers."
              incident_url: ""
              dashboard_url: ""
              exception: ""
              log: ""
              summary: t has stopped ingesting on some replica or partition
              threshold: 600 s without progress, 30 s if that is proved, or 5 s if known to be dead
      # Once the table's own are gone, it has that of the cause.
      - eval_time: 7m
        alertname: PinotPartitionDown
        exp_alerts:
          - exp_labels: {table: t, severity: critical}
            exp_annotations:
              check: Find the exception. Run pinot-exporter check t --pinot.controller-url=http://pinot:9000 for the next step.
              cause: "all_replicas_offline: all gave up"
              partitions: "0"
              broker_rows: unknown
              remediation: "off"
              runbook: docs/runbooks.md#pinotpartitiondown
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotpartitiondown
              description: "t has stopped ingesting. Cause: all_replicas_offline: all gave up. Next: Find the exception. Run pinot-exporter check t --pinot.controller-url=http://pinot:9000 for the next step."
              incident_url: ""
              dashboard_url: ""
              exception: ""
              log: ""
              servers: ""
              summary: t has a partition with no consuming replica, and no repair is coming

  - name: a remediator's refusal does not change the next step
    interval: 15s
    input_series:
      - {series: 'pinot_remediator_live', values: 1x20}
      - {series: 'pinot_remediator_open_incident{table="t", outcome="refused", refusal="order_sensitive_upsert"}', values: _ 1x20}
      - {series: 'pinot_cause_info{cause="all_replicas_offline", summary="all gave up", next_step="Find the exception."}', values: 1x20}
      - {series: 'pinot_table_status{table="t", status="STALLED_COMMIT"}', values: _ 1x20}
      - {series: 'pinot_partition_cause_seconds{table="t", partition="0", cause="all_replicas_offline", kind="dead"}', values: _ 15+15x20}
      - {series: 'pinot_partition_replicas_consuming{table="t", partition="0"}', values: _ 0x20}
      - {series: 'pinot_table_next_step_info{table="t", cause="all_replicas_offline", next_step="Restart the servers."}', values: _ 1x20}
    alert_rule_test:
      - eval_time: 4m
        alertname: PinotPartitionDown
        exp_alerts:
          - exp_labels: {table: t, severity: critical}
            exp_annotations:
              check: Restart the servers.
              cause: "all_replicas_offline: all gave up"
              partitions: "0"
              broker_rows: unknown
              remediation: live, refused (order_sensitive_upsert)
              runbook: docs/runbooks.md#pinotpartitiondown
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotpartitiondown
              description: "t has stopped ingesting. Cause: all_replicas_offline: all gave up. Next: Restart the servers."
              incident_url: ""
              dashboard_url: ""
              exception: ""
              log: ""
              servers: ""
              summary: t has a partition with no consuming replica, and no repair is coming

  - name: lost rows page at once with the numbers, through an outage of the remediator, and until ack
    interval: 15s
    input_series:
      - {series: 'pinot_remediator_live', values: 1x8 stale _x70 1x20}
      - {series: 'pinot_remediator_shortfall_rows{table="t", partition="0", segment="t__0__3", when="before"}', values: _ 40297x7 stale _x70 40297x3 stale}
      - {series: 'pinot_remediator_shortfall_rows{table="t", partition="0", segment="t__0__3", when="after"}', values: _ 0x7 stale _x70 0x3 stale}
    alert_rule_test:
      - {eval_time: 0s, alertname: PinotRepairLostRows, exp_alerts: []}
      - eval_time: 15s
        alertname: PinotRepairLostRows
        exp_alerts:
          - exp_labels: {table: t, severity: critical}
            exp_annotations:
              summary: "A repair of t lost rows: a segment held 40297, and afterwards a replica of t__0__3 held 0 of them"
              check: Every repair of the table is stopped. Do not reset, commit or restart anything, as another replica may still hold the rows. Save them with a query, then run pinot-remediator ack t.
              runbook: docs/runbooks.md#pinotrepairlostrows
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotrepairlostrows
              description: "After a repair, a replica held fewer rows than before it. Another replica may still have them."
              incident_url: ""
              dashboard_url: ""
      - {eval_time: 22m, alertname: PinotRepairLostRows, exp_alerts: []}
    promql_expr_test:
      - eval_time: 15m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotRepairLostRows"})
        exp_samples:
          - {labels: '{alertname="PinotRepairLostRows", table="t"}', value: 1}
