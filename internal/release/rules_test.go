package release

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// addRules takes the labels that the rules set, with their values, since users route by them.
// The labels that an alert gets from its series are held by the metrics, and by the rules' own tests.
func (n names) addRules(t *testing.T) {
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert, Record       string
				Labels, Annotations map[string]string
			}
		}
	}
	must(t, yaml.Unmarshal([]byte(read(t, root+"/alerts/rules.yml")), &file))
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			name := "alert " + rule.Alert
			if rule.Record != "" {
				name = "record " + rule.Record
			}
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
