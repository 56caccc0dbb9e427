# An outage that many tables share is one alert. PinotIngestionUnknown has what is left.
- alert: PinotControllerUnreachable
  expr: max by (${cluster}) (last_over_time(pinot_up[1m])) == 0
  for: 2m
  keep_firing_for: 1m
  severity: warning
  summary: The exporter cannot list Pinot's tables, so it sees nothing
  check: The exporter's log names the cause. Check the controllers, the network path and the credentials.
  description: No controller answers the exporter. New stalls go unseen, and Pinot cannot commit segments if the controllers are down.

- alert: PinotServerDown
  expr: max by (${cluster}, server) (max_over_time(pinot_server_up[3m])) == 0
  for: 2m
  severity: warning
  summary: "{{ $labels.server }} is down, and its replicas do not consume"
  check: Start the server.
  description: A server that has consuming replicas is not connected to ZooKeeper. Its tables depend on their other replicas.

# The series is absent while a server answers, so it is looked for at three points of 3 min, and `for` adds the other two minutes.
# A server that cannot reach the stream keeps the controller waiting too, and that has an alert of its own.
- alert: PinotServerHung
  expr: |
    max by (${cluster}, server) (last_over_time(pinot_server_answering[45s])) == 0
    and on (${cluster}, server) last_over_time(pinot_server_answering[45s] offset 90s)
    and on (${cluster}, server) last_over_time(pinot_server_answering[45s] offset 3m)
    unless on (${cluster}, server) last_over_time(pinot_server_up[1m]) == 0
    unless on (${cluster}) last_over_time(pinot_stream_up[1m]) == 0
  for: 2m
  severity: warning
  summary: "{{ $labels.server }} is connected to ZooKeeper, and answers for no table"
  check: >-
    Check the server's way to the stream, and take a thread dump. Read the runbook before you restart it.
    {{- range ${ofCluster "count(max by (server) (pinot_server_admin_port_up{%s}) == 0)"} }}
    The exporter cannot ask {{ .Value }} of the other servers on their admin ports, so their stalls show late.{{ end }}
  description: A server has kept the controller waiting for five minutes. It hangs, or cannot reach the stream.

- alert: PinotStreamUnreachable
  expr: max by (${cluster}, stream) (last_over_time(pinot_stream_up[1m])) == 0
  for: 2m
  keep_firing_for: 1m
  severity: warning
  summary: "Neither Pinot nor the exporter can reach Kafka at {{ $labels.stream }}"
  check: Check Kafka and the network path to it. Do not resume or validate tables meanwhile.
  description: A Kafka cluster answers neither Pinot nor the exporter. The tables that read it ingest nothing.

- record: pinot_guard:tables_not_answering
  expr: count by (${cluster}) (max by (${table}) (last_over_time(pinot_table_unknown{reason="servers_not_answering"}[1m])))

- alert: PinotServersNotAnswering
  expr: pinot_guard:tables_not_answering > 1
  for: 10m
  severity: warning
  summary: "Live servers do not report the consumers of {{ $value }} tables"
  check: >-
    {{ range $i, $s := ${ofCluster "max by (server) (pinot_server_answering{%s}) == 0"} | sortByLabel "server" }}
    {{- if $i }} {{ end }}{{ $s.Labels.server }} answers for no table: take a thread dump, and check its way to the stream.
    {{- else }}Check the stream first, since a server that cannot reach it reports nothing. Then look for a server that hangs.{{ end }}
  description: Servers that are connected to ZooKeeper do not say what they consume. They hang, or cannot reach the stream.

# When it was first said that a table's idle partitions cannot be told from stuck ones. It is said for an hour, and not again.
- record: pinot_guard:no_offsets_told
  expr: |
    (last_over_time(pinot_guard:no_offsets_told[1h]) and on (${table}) pinot_guard:tables)
    or max by (${table}) (
      pinot_table_unknown{reason="no_stream_offsets"}
      and on (${table}) ALERTS{alertname="PinotIngestionUnknown", alertstate="firing"}
    ) * time()

- record: pinot_guard:when_ingestion_unknown
  expr: |
    max by (${table}) (
      last_over_time(pinot_table_unknown{reason=~"access_denied|read_failed|topic_removed|backlog_unconfirmed|too_early"}[1m])
      or last_over_time(pinot_table_unknown{reason="no_stream_offsets"}[1m]) unless on (${table}) pinot_guard:no_offsets_told < time() - 3600
      or last_over_time(pinot_table_unknown{reason="servers_not_answering"}[1m]) unless on (${cluster}) pinot_guard:tables_not_answering > 1
      or last_over_time(pinot_table_unknown{reason="stream_unreachable"}[1m]) unless on (${cluster}) last_over_time(pinot_stream_up[1m]) == 0
      or last_over_time(pinot_table_unknown{reason="controller_unreachable"}[1m])
    )
    unless on (${cluster}) max by (${cluster}) (last_over_time(pinot_up[1m])) == 0
    or max by (${table}) (pinot_guard:held{alertname="PinotIngestionUnknown"})

- alert: PinotIngestionUnknown
  table_expr: pinot_guard:when_ingestion_unknown
  for: 10m
  severity: warning
  summary: "The guard cannot tell whether {{ $labels.table }} is ingesting"
  cause: >-
    {{ range $i, $r := ${ofTable "max by (reason, summary) (pinot_unknown_reason_info) and on (reason) pinot_table_unknown{%s}"} | sortByLabel "reason" }}
    {{- if $i }}; {{ end }}{{ $r.Labels.reason }}: {{ $r.Labels.summary }}{{ end }}
  check: >-
    {{ range $i, $r := ${ofTable "max by (reason, next_step) (pinot_unknown_reason_info) and on (reason) pinot_table_unknown{%s}"} | sortByLabel "reason" }}
    {{- if $i }} {{ end }}{{ $r.Labels.next_step }}{{ end }}
  description: The evidence on the table has been incomplete for some time. A stall of it could go unseen.
