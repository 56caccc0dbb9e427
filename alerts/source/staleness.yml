# Only what is known to have waited counts: the exact figure, or the lower bound.
- record: pinot_guard:when_table_stale
  expr: |
    max by (${table}) (last_over_time(pinot_table_staleness_seconds{bound!="upper"}[45s])) > on (${table}) ${threshold "stale_seconds"}
    or max by (${table}) (pinot_guard:held{alertname="PinotTableStale"})

- alert: PinotTableStale
  table_expr: pinot_guard:when_table_stale
  for: 2m
  severity: warning
  summary: "{{ $labels.table }} is stale{{ range ${worstPartition} }}: a record has waited {{ if .Labels.bound }}at least {{ end }}{{ humanizeDuration .Value }}{{ end }}"
  cause: ${lateCause}
  check: ${lateStep}
  threshold: ${readThresholds}${showThreshold "stale_seconds"} s
  description: A record has waited longer than the table's threshold, and queries may still lack it.

- record: pinot_guard:objective
  expr: max by (${table}) (${threshold "objective_ratio"} > 0 < 1)

# 1 while a table is known to be within its objective, and 0 while it is known not to be. It is absent while we are blind, or the bounds leave it open.
- record: pinot_guard:objective_met
  expr: |
    (
      (max by (${table}) (pinot_table_staleness_seconds{bound!="upper"}) > on (${table}) ${threshold "objective_seconds"}) * 0
      or (max by (${table}) (pinot_table_staleness_seconds{bound!="lower"}) <= on (${table}) ${threshold "objective_seconds"}) ^ 0
    )
    and pinot_guard:objective

- record: pinot_guard:objective_missed_since
  latch:
    starts: (pinot_guard:objective_met == 0) + time()
    lasts: and pinot_guard:objective unless pinot_guard:objective_met == 1

# One series for each time outside the objective and its cause. Its value is when that time began.
- record: pinot_guard:objective_spent
  expr: |
    (pinot_guard:objective_missed_since and pinot_guard:objective_met == 0)
    * on (${table}) group_left (since) count_values by (${table}) ("since", pinot_guard:objective_missed_since)
    * on (${table}) group_left (cause) (
      topk by (${table}) (1, max by (${table}, cause) (pinot_partition_cause_seconds{kind!="notice"})) ^ 0
      or on (${table}) label_replace(max by (${table}) (pinot_table_paused == 1), "cause", "paused", "", "")
      or on (${table}) topk by (${table}) (1, max by (${table}, cause) (label_replace(pinot_partition_late_reason, "cause", "$1", "reason", "(.+)")))
      or on (${table}) label_replace(pinot_guard:objective ^ 0, "cause", "not known yet", "", "")
    )
