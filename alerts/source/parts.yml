# The pieces that the rules share. A key is a name, followed by the names of its arguments.
# The other files use them as ${name} or ${name "argument"}. What stands in {{ }} is left for Prometheus.

# The labels that identify a cluster and a table.
cluster: cluster, namespace
table: cluster, namespace, table

threshold name: pinot_guard:threshold{threshold="${known .name}"}

# What a rule with a `latch` records: the first value of `starts`, which must be above 0, for as long as `lasts` lets it through.
# Then it records a 0, so that the look back of an hour, which rides out a restart of Prometheus, finds nothing older.
# A rule that reads its own last value, as these do, loses its state at an upgrade if you rename it.
latch record starts lasts: |
  (
    (last_over_time(${.record}[1h]) > 0)
    ${indent .lasts}
  )
  or ${.starts}
  or (last_over_time(${.record}[1h]) > 0) * 0

# What an alert with a `table_expr` evaluates. It takes the table's team and tier, and also fires for a table that has none.
# The condition is evaluated twice. So record it first if it is long, or reads a series of every partition.
withOwner condition: |
  (
    ${indent .condition}
  ) * on (${table}) group_left (team, tier) topk by (${table}) (1, pinot_guard:owner) ^ 0
  or on (${table}) (
    ${indent .condition}
  )

# The findings of the account that mean missing records, and those of records that were read and are not there exactly once.
lacks: hole|gap|jump|expired_unread|segments_unreachable|rows_far_short|oldest_deleted|retention_took_new|topic_start_skipped|partition_unread|records_undecodable|rows_hidden
flaws: overlap|rewind|rows_dropped

# The share of a window that a table was outside its objective, against the share that it may be. Each sample stands for 15 s.
burnRate window seconds: |
  (count_over_time(pinot_guard:objective_met[${.window}]) - sum_over_time(pinot_guard:objective_met[${.window}]))
    * 15 / ${.seconds} / (1 - pinot_guard:objective)

# The alerts that say that Pinot Guard cannot see, and not that something is at fault.
alertsOfDoubt: PinotExporterDown|PinotRemediatorDown|PinotGuardBehind|PinotGuardImpaired|PinotKafkaAccessFailing|PinotControllerUnreachable|PinotServersNotAnswering|PinotIngestionUnknown

# Some of our alerts, each once, with its name in the label "alert".
alertsOf matchers: |
  group by (${table}, server, alert) (
    label_replace(ALERTS{alertname=~"Pinot.+", severity!="none", ${.matchers}}, "alert", "$1", "alertname", "(.+)")
  )

# The addresses in the links that every alert gets.
docsURL: '{{ range query "topk(1, pinot_guard:docs)" }}{{ .Labels.url }}{{ end }}'
incidentURL: >-
  {{ range ${ofCluster "topk(1, pinot_guard:page{%s})"} }}{{ .Labels.url }}/{{ with $labels.table }}?table={{ urlquery . }}{{ end }}{{ end }}
dashboardURL: >-
  {{ range query "topk(1, pinot_guard:grafana)" }}{{ .Labels.url }}/d/pinot-guard-{{ with $labels.table }}table?var-table={{ urlquery . }}&{{ else }}fleet?{{ end }}var-cluster={{ urlquery $labels.cluster }}{{ end }}

# The rest is for annotations. These two run a query, with the alert's own labels in the place of %s.
ofCluster query: printf "${printf .query "cluster=%q, namespace=%q"}" $labels.cluster $labels.namespace | query
ofTable query: printf "${printf .query "cluster=%q, namespace=%q, table=%q"}" $labels.cluster $labels.namespace $labels.table | query

# An annotation that shows thresholds reads them first, with one query for all.
readThresholds: '{{ $thresholds := ${ofTable "pinot_guard:threshold{%s}"} }}'
showThreshold name: '{{ range $thresholds }}{{ if eq .Labels.threshold "${known .name}" }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}'

# The table's name, quoted for a shell.
tableArgument: '{{ reReplaceAll `[^\w.-]` `\$0` $labels.table }}'
checkCommand: >-
  pinot-exporter check ${tableArgument}{{ range ${ofCluster "topk(1, pinot_controller_info{%s})"} }} --pinot.controller-url={{ .Labels.url }}{{ end }}

partitionsOf query: >-
  {{ range $i, $p := ${ofTable .query} | sortByLabel "partition" }}
  {{- if lt $i 20 }}{{ if $i }}, {{ end }}{{ $p.Labels.partition }}{{ else if eq $i 20 }} and more{{ end }}{{ end }}
findingsOf query: >-
  {{ range $i, $f := ${ofTable .query} | sortByLabel "finding" }}{{ if $i }}, {{ end }}{{ $f.Labels.finding }}{{ end }}
stalledPartitions: ${partitionsOf "pinot_guard:stalled_since{%s} > 0"}

stallSentence: >-
  {{ $labels.table }} has stopped ingesting. Cause: ${stallCause}.
  {{ range ${clue} }}
  {{- with .Labels.exception }}Exception: {{ . }}. {{ end }}{{ with .Labels.search }}{{ . }} {{ end }}{{ end }}Next: ${nextStep}
stallCause: >-
  {{ range $i, $c := ${causes "summary"} }}
  {{- if $i }}; {{ end }}{{ $c.Labels.cause }}: {{ $c.Labels.summary }}{{ else }}cannot be seen just now{{ end }}
# The table's own next step has passed the guards. That of the cause is for when the table cannot be judged just now.
nextStep: >-
  {{ if ${ofTable "pinot_remediator_shortfall_rows{%s}"} -}}
  A repair of this table has lost rows. Change nothing, and see PinotRepairLostRows.{{ else }}
  {{- range $i, $s := ${ofTable "max by (next_step) (pinot_table_next_step_info{%s})"} | sortByLabel "next_step" }}
  {{- if $i }} {{ end }}{{ $s.Labels.next_step }}{{ else }}
  {{- range $c := ${causes "next_step"} }}
  {{- $c.Labels.next_step }} {{ end }}Run ${checkCommand} for the next step.{{ end }}{{ end }}
causes label: >-
  ${ofTable (print "max by (cause, " .label ") (pinot_cause_info) and on (cause) pinot_partition_cause_seconds{kind!='notice', %s}")} | sortByLabel "cause"
clue: ${ofTable "topk(1, pinot_table_clue_info{%s})"}
exception: '{{ range ${clue} }}{{ .Labels.exception }}{{ end }}'
logSearch: '{{ range ${clue} }}{{ .Labels.search }}{{ end }}'
dropClue: ${ofTable "topk(1, pinot_table_drop_clue_info{%s})"}
dropException: '{{ range ${dropClue} }}{{ .Labels.exception }}{{ end }}'
dropSearch: '{{ range ${dropClue} }}{{ .Labels.search }}{{ end }}'
dropStep: >-
  Compare the producer's format with the table's decoder, schema, transforms and filter. Do not commit, pause or reload the table meanwhile.
  Once its config reads the records, run pinot-remediator recover ${tableArgument}.

worstPartition: ${ofTable "topk(1, pinot_partition_staleness_seconds{bound!='upper', %s})"}
# Of the partitions that have a reason, this is the one that is furthest behind. Its labels are in $late.
latestPartition: >-
  $late := ${ofTable "topk(1, pinot_partition_late_reason{%s} * on (${table}, partition) group_left () max by (${table}, partition) (pinot_partition_staleness_seconds))"}
ofLate query: printf "${.query}" (printf "cluster=%q, namespace=%q, table=%q, partition=%q" $labels.cluster $labels.namespace $labels.table $late.Labels.partition) | query
lateWords: printf "topk(1, pinot_late_reason_info{reason=%q})" $late.Labels.reason | query
lateCause: >-
  {{ range ${latestPartition} }}{{ .Labels.reason }} in partition {{ .Labels.partition }} on {{ .Labels.server }}: {{ range ${lateWords} }}{{ .Labels.summary }}{{ end }}.
  Records a second: {{ range $i, $r := ${ofLate "max by (of) (pinot_partition_late_records_per_second{%s})"} | sortByLabel "of" }}
  {{- if $i }}, {{ end }}{{ $r.Labels.of }} {{ printf "%.1f" $r.Value }}{{ end }}.
  {{ range ${ofLate "max(pinot_partition_late_commit_ratio{%s})"} }}Commits take {{ humanizePercentage .Value }} of its time. {{ end }}
  {{- range ${ofLate "max(pinot_partition_catch_up_seconds{%s})"} }}It will catch up in about {{ humanizeDuration .Value }}.{{ else }}It is not catching up.{{ end }}
  {{- else }}{{ if ${ofTable "pinot_table_paused{%s} == 1"} }}The table is paused.{{ else }}${stallCause}{{ end }}{{ end }}
lateStep: >-
  {{ range ${latestPartition} }}{{ range ${lateWords} }}{{ .Labels.next_step }}{{ end }}{{ else }}Run ${checkCommand} for the next step.{{ end }}
objective: >-
  {{ range ${ofTable "max(pinot_guard:objective{%s})"} }}{{ humanizePercentage .Value }}{{ end }} of the time within ${readThresholds}${showThreshold "objective_seconds"} s

brokerRows: '{{ range ${ofTable "max(pinot_table_rows{%s})"} }}{{ printf "%.0f" .Value }}{{ else }}unknown{{ end }}'

remediation: >-
  {{ if ${ofTable "pinot_remediator_table_dry_run{%s}"} }}dry run
  {{- else }}{{ range ${ofCluster "topk(1, pinot_guard:repair{%s})"} }}{{ .Labels.mode }}{{ else }}off{{ end }}{{ end }}
  {{- range ${ofTable "max by (outcome, refusal) (pinot_remediator_open_incident{outcome=~'refused|failed', %s})"} }}, {{ .Labels.outcome }}{{ with .Labels.refusal }} ({{ . }}){{ end }}{{ end }}

ignoredOverrides: |-
  {{ range $i, $o := query "pinot_guard:ignored_overrides" | sortByLabel "table" | sortByLabel "threshold" }}{{ if lt $i 20 -}}
  {{ range $name, $value := $o.Labels }}{{ if ne $name "__name__" }}{{ if ne $name "why" }}{{ $name }}={{ $value }} {{ end }}{{ end }}{{ end }}{{ $o.Labels.why }}
  {{ end }}{{ end }}
