package release

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// shownRecords are the recorded names that the manual or a dashboard shows.
var shownRecords = []string{"pinot_guard:threshold", "pinot_guard:stalled_since", "pinot_guard:missing", "pinot_guard:sighted", "pinot_guard:findings"}

// addRecord leaves a recorded name free to change, unless users see it, or its rule keeps state under it across an upgrade.
func (n names) addRecord(name, expr string, labels map[string]string) {
	keepsState := regexp.MustCompile(name + `\b`).MatchString(expr)
	if keepsState || slices.Contains(shownRecords, name) {
		n.add("record %s", name)
	}
	if name == "pinot_guard:default_threshold" {
		n.add("threshold %s", labels["threshold"])
	}
}

// addRules takes the labels that the alerts set, with their values, since users route by them.
// The labels that an alert gets from its series are held by the metrics, and by the rules' own tests.
func (n names) addRules(t *testing.T) {
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert, Record, Expr string
				Labels, Annotations map[string]string
			}
		}
	}
	must(t, yaml.Unmarshal([]byte(read(t, root+"/alerts/rules.yml")), &file))
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			if rule.Record != "" {
				n.addRecord(rule.Record, rule.Expr, rule.Labels)
				continue
			}
			name := "alert " + rule.Alert
			n.add("%s", name)
			for label, value := range rule.Labels {
				n.add("%s label %s", name, label)
				if !strings.Contains(value, "{{") {
					n.add("%s label %s=%s", name, label, value)
				}
			}
			for annotation := range rule.Annotations {
				n.add("%s annotation %s", name, annotation)
			}
		}
	}
}
