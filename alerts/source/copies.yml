- record: pinot_guard:diverged_rows
  expr: |
    max by (${table}, partition, segment) (pinot_partition_diverged_rows)
      - min by (${table}, partition, segment) (pinot_partition_diverged_rows)
    or pinot_guard:diverged_rows and on (${table}) pinot_guard:unaccounted

- record: pinot_guard:faulty_segments
  expr: |
    max by (${table}, partition, finding) (pinot_partition_faulty_segments)
    or pinot_guard:faulty_segments and on (${table}) pinot_guard:unaccounted

- alert: PinotReplicasDiverged
  table_expr: |
    max by (${table}) (pinot_guard:diverged_rows) > on (${table}) ${threshold "diverged_rows"}
    or max by (${table}) (pinot_guard:faulty_segments{finding="values_differ"})
  for: 2m
  severity: warning
  summary: "The replicas of {{ $labels.table }} hold different rows, so the same query gives different answers"
  cause: >-
    {{ $rows := ${ofTable "pinot_guard:diverged_rows{%s}"} }}{{ range $i, $d := $rows | sortByLabel "segment" }}
    {{- if lt $i 10 }}{{ if $i }}; {{ end }}those of {{ $d.Labels.segment }} differ by {{ printf "%.0f" $d.Value }} rows{{ else if eq $i 10 }}; and more{{ end }}{{ end }}
    {{- range ${ofTable "topk(1, pinot_guard:faulty_segments{finding='values_differ', %s})"} }}{{ if $rows }}; {{ end }}those of partition {{ .Labels.partition }} have different values{{ end }}
  # The remediator opens no incident for a difference that is not in the rows of a finished segment.
  curable: '{{ if ${ofTable "pinot_guard:faulty_segments{finding=''copies_differ'', %s}"} }}yes{{ else }}no{{ end }}'
  check: Do not reset, commit or restart anything yet, as only one replica may have some of the rows. ${checkCommand} gives the next step.
  description: The replicas of a segment hold different rows. A commit or a reset may discard the fuller copy.

- alert: PinotRowsMisplaced
  table_expr: sum by (${table}) (pinot_guard:faulty_segments{finding=~"partition_scattered|rows_mispartitioned"})
  for: 2m
  severity: warning
  summary: "Some rows of {{ $labels.table }} are not where queries look for them"
  partitions: ${partitionsOf "max by (partition) (pinot_guard:faulty_segments{finding=~'partition_scattered|rows_mispartitioned', %s})"}
  cause: ${findingsOf "max by (finding) (pinot_guard:faulty_segments{finding=~'partition_scattered|rows_mispartitioned', %s})"}
  check: ${checkCommand} gives the next step.
  description: A partition lies on different servers, or holds another partition's rows. Queries can give a key twice, or miss it.

# A replica that is only missing has 10 min, as its server may be about to load it.
- record: pinot_guard:copies_missing
  expr: |
    pinot_guard:faulty_segments{finding=~"replica_failed|deep_store_copy_missing"}
    or pinot_guard:faulty_segments{finding="replica_missing"} and pinot_guard:faulty_segments offset 10m

- alert: PinotCopiesMissing
  table_expr: sum by (${table}) (pinot_guard:copies_missing)
  for: 30s
  severity: warning
  summary: '{{ $labels.table }} lacks a copy of {{ printf "%.0f" $value }} finished segments'
  partitions: ${partitionsOf "max by (partition) (pinot_guard:copies_missing{%s})"}
  cause: ${findingsOf "max by (finding) (pinot_guard:copies_missing{%s})"}
  check: pinot-remediator heal ${tableArgument} repairs that, or says how to.
  description: A finished segment lacks a replica, or has no copy in the deep store. One more failure can lose its rows.
