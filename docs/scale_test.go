package docs_test

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// An annotation may use the series that --no-metrics.per-replica drops, but nothing that decides whether an alert fires.
func TestNoRuleNeedsPerReplicaSeries(t *testing.T) {
	const file = "../alerts/rules.yml"
	var rules struct {
		Groups []struct {
			Rules []struct{ Alert, Record, Expr string }
		}
	}
	if err := yaml.Unmarshal([]byte(read(t, file)[file]), &rules); err != nil || len(rules.Groups) == 0 {
		t.Fatalf("no rules in %s: %v", file, err)
	}
	for _, group := range rules.Groups {
		for _, rule := range group.Rules {
			if rule.Expr == "" || strings.Contains(rule.Expr, "pinot_segment_") {
				t.Errorf("%s%s: %q", rule.Alert, rule.Record, rule.Expr)
			}
		}
	}
}
