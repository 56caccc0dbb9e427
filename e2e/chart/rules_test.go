//go:build e2e

package chart

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

type rule struct {
	Alert, Record, Expr, For string
	KeepFiringFor            string `json:"keep_firing_for"`
	Labels, Annotations      map[string]string
}

func (n namespace) ruleList() []rule {
	var object struct {
		Spec struct{ Groups []struct{ Rules []rule } }
	}
	n.get("prometheusrule/pinot-guard", &object)
	var rules []rule
	for _, group := range object.Spec.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

func TestChartAndKustomizeShipTheSameRulesAndDashboards(t *testing.T) {
	chart := newNamespace(t)
	chart.helm("install", "{}")
	kustomize := newNamespace(t)
	kustomize.kubectl("apply", "--kustomize="+kustomize.copyKustomization())

	if diff := cmp.Diff(kustomize.ruleList(), chart.ruleList()); diff != "" {
		t.Errorf("the rules (-Kustomize +chart):\n%s", diff)
	}
	dashboards := chart.configMap("pinot-guard-dashboards")
	if !cmp.Equal(kustomize.configMap("pinot-guard-dashboards"), dashboards) {
		t.Error("the dashboards differ")
	}
	if dashboards["pinot-guard-fleet.json"] != readFile(t, filepath.Join(stack.Root(), "dashboards", "fleet.json")) {
		t.Error("the fleet's dashboard is not that of dashboards/")
	}
}

const ownThresholds = `
thresholds: {lag_records: 20000000, dropped_ratio: 0.5, missing_offsets: 7, storm_tables: 9}
overrides:
  - {table: orders, threshold: lag_records, value: 3}
  - {threshold: hold_seconds, value: 60}
`

const thresholdTest = `
rule_files: [%s]
evaluation_interval: 15s
tests:
  - interval: 15s
    input_series:
      - {series: 'pinot_table_status{table="orders", status="HEALTHY"}', values: 1x8}
      - {series: 'pinot_table_status{table="clicks", status="HEALTHY"}', values: 1x8}
    promql_expr_test:
      - eval_time: 1m
        expr: max by (table) (pinot_guard:threshold{threshold="lag_records"})
        exp_samples:
          - {labels: '{table="orders"}', value: 3}
          - {labels: '{table="clicks"}', value: 20000000}
      - eval_time: 1m
        expr: max by (threshold) (pinot_guard:threshold{threshold=~"dropped_ratio|missing_offsets|stall_seconds"} or pinot_guard:fleet_threshold)
        exp_samples:
          - {labels: '{threshold="dropped_ratio"}', value: 0.5}
          - {labels: '{threshold="missing_offsets"}', value: 7}
          - {labels: '{threshold="stall_seconds"}', value: 600}
          - {labels: '{threshold="storm_tables"}', value: 9}
          - {labels: '{threshold="hold_seconds"}', value: 60}
`

func TestChartSetsThresholds(t *testing.T) {
	n := newNamespace(t)
	n.helm("install", ownThresholds)
	run(t, tool(t, "promtool"), "test", "rules", writeTemp(t, fmt.Sprintf(thresholdTest, writeTemp(t, n.rules()))))
}
