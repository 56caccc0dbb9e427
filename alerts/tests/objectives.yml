# These take days, so they are evaluated seldom, and start from what pinot_guard:objective_met has recorded.
rule_files: [../rules.yml]
evaluation_interval: 5m
group_eval_order: [pinot-guard-thresholds, pinot-guard-stalls, pinot-guard, pinot-guard-objectives]
tests:
  - name: a fast burn fires within minutes, ends soon after it, and is not made of blind time
    interval: 15s
    input_series:
      - {series: 'pinot_guard:override{tier="gold", threshold="objective_ratio"}', values: 0.99x720}
      - {series: 'pinot_table_status{table="down", status="HEALTHY"}', values: 1x720}
      - {series: 'pinot_table_owner_info{table="down", tier="gold"}', values: 1x720}
      - {series: 'pinot_guard:objective_met{table="down"}', values: 1x240 0x59 1x420}
      - {series: 'pinot_table_status{table="blip", status="HEALTHY"}', values: 1x720}
      - {series: 'pinot_table_owner_info{table="blip", tier="gold"}', values: 1x720}
      - {series: 'pinot_guard:objective_met{table="blip"}', values: 1x260 0x19 1x440}
      - {series: 'pinot_table_status{table="blind", status="HEALTHY"}', values: 1x720}
      - {series: 'pinot_table_owner_info{table="blind", tier="gold"}', values: 1x720}
      - {series: 'pinot_guard:objective_met{table="blind"}', values: _x276 0x4 stale}
    promql_expr_test:
      - {eval_time: 65m, expr: &firing 'count by (alertname, table) (ALERTS{alertname=~"PinotFreshnessBudget.+", alertstate="firing"})', exp_samples: []}
      - {eval_time: 70m, expr: *firing, exp_samples: [{labels: '{alertname="PinotFreshnessBudgetBurning", table="down"}', value: 1}]}
      - {eval_time: 90m, expr: *firing, exp_samples: []}
    alert_rule_test:
      - eval_time: 70m
        alertname: PinotFreshnessBudgetBurning
        exp_alerts:
          - exp_labels: {severity: warning, table: down, tier: gold}
            exp_annotations:
              summary: down spends its freshness budget 17 times too fast
              cause: cannot be seen just now
              check: Run pinot-exporter check down for the next step.
              threshold: 99% of the time within 60 s
              description: At this pace the table will have used up the budget of 30 days within five.
              runbook: docs/runbooks.md#pinotfreshnessbudgetburning
              runbook_url: http://pinot-remediator:9781/docs/runbooks.md#pinotfreshnessbudgetburning
              incident_url: ""
              dashboard_url: ""

  - name: a burn that no hour shows fires within six
    interval: 15s
    input_series:
      - {series: 'pinot_guard:override{table="t", threshold="objective_ratio"}', values: 0.99x1200}
      - {series: 'pinot_table_status{table="t", status="HEALTHY"}', values: 1x1200}
      - {series: 'pinot_guard:objective_met{table="t"}', values: 1x107 0x11 1x107 0x11 1x107 0x11 1x107 0x11 1x107 0x11 1x107 0x11 1x107 0x11 1x107 0x11 1x107 0x11 1x107 0x11}
    promql_expr_test:
      - {eval_time: 3h45m, expr: *firing, exp_samples: []}
      - {eval_time: 4h5m, expr: *firing, exp_samples: [{labels: '{alertname="PinotFreshnessBudgetBurning", table="t"}', value: 1}]}

  - name: a slow leak fires once it has spent the budget of three days, and one within the objective never does
    interval: 15s
    input_series:
      - {series: 'pinot_guard:override{tier="gold", threshold="objective_ratio"}', values: 0.99x5800}
      - {series: 'pinot_table_status{table="leaking", status="HEALTHY"}', values: 1x5800}
      - {series: 'pinot_table_owner_info{table="leaking", tier="gold"}', values: 1x5800}
      - {series: 'pinot_guard:objective_met{table="leaking"}', values: 1x689 0x29 1x689 0x29 1x689 0x29 1x689 0x29 1x689 0x29 1x689 0x29 1x689 0x29 1x689 0x29}
      - {series: 'pinot_table_status{table="within", status="HEALTHY"}', values: 1x5800}
      - {series: 'pinot_table_owner_info{table="within", tier="gold"}', values: 1x5800}
      - {series: 'pinot_guard:objective_met{table="within"}', values: 1x713 0x5 1x713 0x5 1x713 0x5 1x713 0x5 1x713 0x5 1x713 0x5 1x713 0x5 1x713 0x5}
    promql_expr_test:
      - {eval_time: 17h, expr: *firing, exp_samples: []}
      - {eval_time: 19h, expr: *firing, exp_samples: [{labels: '{alertname="PinotFreshnessBudgetLeaking", table="leaking"}', value: 1}]}
