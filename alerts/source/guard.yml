- alert: PinotExporterDown
  expr: |
    max by (${cluster}) (up{job=~".*pinot-exporter.*"} or last_over_time(pinot_exporter_shards[1h]))
      unless on (${cluster}) pinot_exporter_shards
    or max by (${cluster}) (pinot_exporter_shards) > count by (${cluster}) (count by (${cluster}, shard) (pinot_exporter_shards))
    or absent_over_time(pinot_exporter_shards[1h]) unless on () up{job=~".*pinot-exporter.*"}
  for: 2m
  severity: warning
  summary: A Pinot exporter is not being scraped, so new stalls go unseen
  check: Check the exporter's process, and its target in Prometheus.
  description: Prometheus gets no metrics from an exporter. The alerts that were firing go on, and no new stall is seen.

- alert: PinotGuardBehind
  expr: |
    count by (${cluster}) (max by (${table}) (last_over_time(pinot_table_unknown{reason="stale"}[1m])))
    unless max by (${cluster}) (last_over_time(pinot_up[1m])) == 0
  for: 2m
  keep_firing_for: 2m
  severity: warning
  summary: "The exporter is behind with {{ $value }} tables, so their stalls show late"
  check: Check the controller's response times. If they are short, raise the exporter's request cap, or add shards.
  description: The last poll of some tables is too old to go by. The controller is slow, or the request cap is too low for the number of tables.

- alert: PinotKafkaAccessFailing
  expr: |
    min by (${cluster}, stream) (last_over_time(pinot_exporter_kafka_up[1m])) == 0
    unless max by (${cluster}, stream) (last_over_time(pinot_stream_up[1m])) == 0
  for: 10m
  severity: warning
  summary: "The exporter cannot read some topic at {{ $labels.stream }}"
  check: The exporter's log names the cause. Check kafka.clusters in its config, and its Kafka permissions.
  description: Pinot reads the stream, and the exporter cannot. New partitions and expired records go unseen, and repairs have less evidence.

- alert: PinotRemediatorDown
  expr: |
    max by (${cluster}) (up{job=~".*pinot-remediator.*"} or last_over_time(pinot_remediator_live[1h]))
    unless on (${cluster}) pinot_remediator_live
  for: 2m
  severity: warning
  summary: The Pinot remediator is not being scraped, so nothing is repaired
  check: Check the remediator's process, and its target in Prometheus.
  description: Prometheus gets no metrics from the remediator. Stalls are not repaired, and page at once.

- alert: PinotGuardImpaired
  expr: |
    max by (${cluster}, problem) (
      label_replace(last_over_time(pinot_remediator_journal_writable[1m]) == 0, "problem", "journal_not_writable", "", "")
      or label_replace(last_over_time(pinot_remediator_pinot_up[1m]) == 0, "problem", "remediator_cannot_reach_pinot", "", "")
        unless on (${cluster}) last_over_time(pinot_up[1m]) == 0
      or label_replace(time() - last_over_time(pinot_remediator_last_heartbeat_timestamp_seconds[1m]) > 600, "problem", "no_heartbeat", "", "")
      or label_replace(last_over_time(pinot_exporter_kafka_configs_readable[1m]) == 0, "problem", "topic_config_unreadable", "", "")
      or label_replace(increase(pinot_remediator_notices_total{result!="sent"}[15m]) > 0, "problem", "slack_failing", "", "")
      or label_replace(last_over_time(pinot_exporter_config_last_reload_successful[1m]) == 0, "problem", "config_rejected", "", "")
      or label_replace(last_over_time(pinot_remediator_config_last_reload_successful[1m]) == 0, "problem", "config_rejected", "", "")
    )
  for: 2m
  severity: warning
  summary: "Pinot Guard has a problem of its own: {{ $labels.problem }}"
  check: The programs' logs name the cause. For no_heartbeat, check Alertmanager's route to the remediator, and the key. For topic_config_unreadable, give the Kafka login DescribeConfigs.
  description: A part of Pinot Guard does not work, so repairs or notices may not happen.

# The wait is for tables that are made just after their settings.
- alert: PinotSettingIgnored
  expr: max by (${cluster}, setting, pattern) (pinot_remediator_unmatched_pattern or pinot_exporter_unmatched_pattern)
  for: 2m
  keep_firing_for: 2m
  severity: warning
  summary: "{{ $labels.pattern }} in {{ $labels.setting }} applies to no table, or is overruled"
  check: pinot-remediator status says what is wrong with it. Correct it, or remove it.
  description: A flag, a rule or a hold names tables that Pinot does not have, or that an earlier rule takes. The table that it was meant for does not get that setting.

- alert: PinotSettingIgnored
  expr: count(pinot_guard:ignored_overrides)
  for: 2m
  keep_firing_for: 2m
  severity: warning
  labels: {setting: override}
  summary: An override of a threshold does nothing
  cause: ${ignoredOverrides}
  check: Correct the override's labels, or remove it.
  description: An override names a threshold, a table, a team or a tier that does not exist. The table that it was meant for keeps its usual threshold.
