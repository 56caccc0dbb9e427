# How many times faster than it may a table spends the budget of its 30 days. Time in which we are blind spends none.
# The long window shows that it matters, and the short one that it goes on.
- record: pinot_guard:when_budget_burning
  expr: |
    ${burnRate "1h" "3600"} > 14.4 and ${burnRate "5m" "300"} > 14.4
    or ${burnRate "6h" "21600"} > 6 and ${burnRate "30m" "1800"} > 6

- alert: PinotFreshnessBudgetBurning
  table_expr: pinot_guard:when_budget_burning
  keep_firing_for: 2m
  severity: warning
  summary: '{{ $labels.table }} spends its freshness budget {{ printf "%.0f" $value }} times too fast'
  cause: ${lateCause}
  check: ${lateStep}
  threshold: ${objective}
  description: At this pace the table will have used up the budget of 30 days within five.

- record: pinot_guard:when_budget_leaking
  expr: ${burnRate "3d" "259200"} > 1 and ${burnRate "6h" "21600"} > 1 unless pinot_guard:when_budget_burning

- alert: PinotFreshnessBudgetLeaking
  table_expr: pinot_guard:when_budget_leaking
  for: 15m
  keep_firing_for: 15m
  severity: warning
  summary: "{{ $labels.table }} has missed its freshness objective over the last three days"
  check: The Freshness dashboard lists what has spent the budget.
  threshold: ${objective}
  description: At this pace the table will miss its objective over 30 days.
