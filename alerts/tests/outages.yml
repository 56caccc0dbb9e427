rule_files: [../rules.yml]
evaluation_interval: 15s
group_eval_order: [pinot-guard-thresholds, pinot-guard-stalls, pinot-guard, pinot-guard-objectives]
tests:
  - name: a table that cannot be judged for long
    interval: 15s
    input_series:
      - {series: 'pinot_up', values: 1x200}
      - {series: 'pinot_exporter_shards{shard="0"}', values: 1x200}
      - {series: 'pinot_table_unknown{table="denied", reason="access_denied"}', values: 1x60}
      - {series: 'pinot_table_unknown{table="alone", reason="servers_not_answering"}', values: 1x60}
      - {series: 'pinot_table_unknown{table="shrunk", reason="topic_removed"}', values: 1x60}
      - {series: 'pinot_table_unknown{table="brief", reason="read_failed"}', values: 1x20 stale}
    promql_expr_test:
      - eval_time: 9m45s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotIngestionUnknown"})
        exp_samples: []
      - eval_time: 10m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotIngestionUnknown"})
        exp_samples:
          - {labels: '{alertname="PinotIngestionUnknown", table="denied"}', value: 1}
          - {labels: '{alertname="PinotIngestionUnknown", table="alone"}', value: 1}
          - {labels: '{alertname="PinotIngestionUnknown", table="shrunk"}', value: 1}
      - eval_time: 10m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname=~"PinotServersNotAnswering|PinotControllerUnreachable|PinotExporterDown"})
        exp_samples: []

  - name: an unreachable controller is one alert
    interval: 15s
    input_series:
      - {series: 'pinot_up', values: 0x60}
      - {series: 'pinot_table_unknown{table="a", reason="controller_unreachable"}', values: 1x60}
      - {series: 'pinot_table_unknown{table="b", reason="controller_unreachable"}', values: 1x60}
    promql_expr_test:
      - eval_time: 1m45s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotControllerUnreachable"})
        exp_samples: []
      - eval_time: 12m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotControllerUnreachable"})
        exp_samples:
          - {labels: '{alertname="PinotControllerUnreachable"}', value: 1}
      - eval_time: 12m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotIngestionUnknown"})
        exp_samples: []

  - name: an unreachable stream is one alert, and our own failure to read one is another
    interval: 15s
    input_series:
      - {series: 'pinot_stream_up{stream="down"}', values: 0x60}
      - {series: 'pinot_exporter_kafka_up{stream="down"}', values: 0x60}
      - {series: 'pinot_stream_up{stream="locked"}', values: 1x60}
      - {series: 'pinot_exporter_kafka_up{stream="locked"}', values: 0x60}
      - {series: 'pinot_exporter_kafka_up{stream="fine"}', values: 1x60}
      - {series: 'pinot_table_unknown{table="a", reason="stream_unreachable"}', values: 1x60}
      - {series: 'pinot_table_unknown{table="b", reason="stream_unreachable"}', values: 1x60}
    promql_expr_test:
      - eval_time: 12m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotStreamUnreachable"})
        exp_samples:
          - {labels: '{alertname="PinotStreamUnreachable", stream="down"}', value: 1}
      - eval_time: 12m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotKafkaAccessFailing"})
        exp_samples:
          - {labels: '{alertname="PinotKafkaAccessFailing", stream="locked"}', value: 1}
      - eval_time: 12m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotIngestionUnknown"})
        exp_samples: []

  - name: servers that do not answer for many tables are one alert
    interval: 15s
    input_series:
      - {series: 'pinot_table_unknown{table="a", reason="servers_not_answering"}', values: 1x60}
      - {series: 'pinot_table_unknown{table="b", reason="servers_not_answering"}', values: 1x60}
    promql_expr_test:
      - eval_time: 12m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotServersNotAnswering"})
        exp_samples:
          - {labels: '{alertname="PinotServersNotAnswering"}', value: 1}
      - eval_time: 12m
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotIngestionUnknown"})
        exp_samples: []

  - name: a server that stays down, and one that restarts
    interval: 15s
    input_series:
      - {series: 'pinot_server_up{server="down"}', values: 1 0x60}
      - {series: 'pinot_server_up{server="restarted"}', values: 1 0x15 1x40}
    promql_expr_test:
      - eval_time: 4m30s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotServerDown"})
        exp_samples: []
      - eval_time: 5m30s
        expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotServerDown"})
        exp_samples:
          - {labels: '{alertname="PinotServerDown", server="down"}', value: 1}

  - name: a server that hangs for five minutes, and those that do not
    interval: 15s
    input_series:
      - {series: 'pinot_server_answering{server="hung", instance="shard-0"}', values: 0x40 stale}
      - {series: 'pinot_server_answering{server="hung", instance="shard-1"}', values: 0x40 stale}
      - {series: 'pinot_server_answering{server="missed_a_scrape"}', values: 0x13 stale 0x25 stale}
      - {series: 'pinot_server_answering{server="recovered"}', values: 0x15 stale}
      - {series: 'pinot_server_answering{server="twice_briefly"}', values: 0x4 stale _x6 0x9 stale}
      - {series: 'pinot_server_answering{server="killed"}', values: 0x40}
      - {series: 'pinot_server_up{server="killed"}', values: 1x10 0x30}
      - {series: 'pinot_server_answering{cluster="no_kafka", server="waits"}', values: 0x40}
      - {series: 'pinot_stream_up{cluster="no_kafka", stream="down"}', values: 0x40}
    promql_expr_test:
      - eval_time: 4m45s
        expr: &hung count without (alertstate, severity) (ALERTS{alertstate="firing", alertname="PinotServerHung"})
        exp_samples: []
      - eval_time: 5m
        expr: *hung
        exp_samples:
          - {labels: '{alertname="PinotServerHung", server="hung"}', value: 1}
          - {labels: '{alertname="PinotServerHung", server="missed_a_scrape"}', value: 1}
      - {eval_time: 11m, expr: *hung, exp_samples: []}

  - name: that idle cannot be told from stuck is said once
    interval: 15s
    input_series:
      - {series: 'pinot_up', values: 1x800}
      - {series: 'pinot_exporter_shards{shard="0"}', values: 1x800}
      - {series: 'pinot_table_status{table="quiet", status="UNKNOWN"}', values: 1x320 stale _x39 1x440}
      - {series: 'pinot_table_status{table="quiet", status="HEALTHY"}', values: _x321 1x39 stale}
      - {series: 'pinot_table_unknown{table="quiet", reason="no_stream_offsets"}', values: 1x320 stale _x39 1x300 stale}
      - {series: 'pinot_table_unknown{table="quiet", reason="access_denied"}', values: _x662 1x130}
    promql_expr_test:
      - eval_time: 1h
        expr: &unknown count(ALERTS{alertstate="firing", alertname="PinotIngestionUnknown"})
        exp_samples: [{labels: '{}', value: 1}]
      - {eval_time: 1h15m, expr: *unknown, exp_samples: []}
      - {eval_time: 2h30m, expr: *unknown, exp_samples: []}
      - {eval_time: 3h, expr: *unknown, exp_samples: [{labels: '{}', value: 1}]}

  - name: a server that is not back pages at once, through an outage of the remediator, and never again after ack
    interval: 15s
    input_series:
      - {series: 'pinot_remediator_live{cluster="a"}', values: 1x8 stale _x70 1x20 stale}
      - {series: 'pinot_remediator_restarts_stopped{cluster="a", server="s", table="t"}', values: _ 1x7 stale _x70 1x3 stale}
      - {series: 'pinot_remediator_live{cluster="removed"}', values: _x99 1x3 stale}
      - {series: 'pinot_remediator_restarts_stopped{cluster="removed", server="s", table="t"}', values: _x99 1x3 stale}
    alert_rule_test:
      - {eval_time: 0s, alertname: PinotServerNotBack, exp_alerts: []}
      - eval_time: 15s
        alertname: PinotServerNotBack
        exp_alerts:
          - exp_labels: {cluster: a, server: s, table: t, severity: critical}
            exp_annotations:
              summary: s did not come back from its restart
              check: Every restart is stopped. The incident says what the server lacks. Bring it back, then run pinot-remediator ack t.
              description: The remediator restarted a server, and did not see it start, load its segments and catch up in time. Its tables may have a replica less.
              runbook: docs/runbooks.md#pinotservernotback
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotservernotback
              incident_url: ""
              dashboard_url: ""
    promql_expr_test:
      - eval_time: 15m
        expr: &not_back count by (cluster) (ALERTS{alertstate="firing", alertname="PinotServerNotBack"})
        exp_samples: [{labels: '{cluster="a"}', value: 1}]
      - {eval_time: 22m, expr: *not_back, exp_samples: []}
      - eval_time: 30m
        expr: *not_back
        exp_samples: [{labels: '{cluster="removed"}', value: 1}]
      - {eval_time: 87m, expr: *not_back, exp_samples: []}
