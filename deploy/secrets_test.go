package deploy_test

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

var remediatorsSecrets = []string{"PINOT_GUARD_WEBHOOK_KEY", "PINOT_GUARD_READ_KEY", "SLACK_WEBHOOK_URL"}

// A unit is the text of a systemd service.
type unit string

func (u unit) settings(name string) []string {
	var values []string
	for _, match := range regexp.MustCompile(`(?m)^`+name+`=-?(.*)$`).FindAllStringSubmatch(string(u), -1) {
		values = append(values, strings.Fields(match[1])...)
	}
	return values
}

func (u unit) filesWith(t *testing.T, variable string) []string {
	return slices.DeleteFunc(u.settings("EnvironmentFile"), func(file string) bool {
		return !strings.Contains(read(t, "systemd/"+path.Base(file)), variable+"=")
	})
}

func TestSystemdKeepsTheRemediatorsSecretsFromTheExporter(t *testing.T) {
	exporter := unit(read(t, "systemd/pinot-exporter.service"))
	remediator := unit(read(t, "systemd/pinot-remediator.service"))
	for _, variable := range append(remediatorsSecrets, "PINOT_CONTROLLER_AUTH_TOKEN") {
		files := remediator.filesWith(t, variable)
		if len(files) != 1 || slices.Contains(exporter.settings("EnvironmentFile"), files[0]) {
			t.Errorf("%s should be in one file that only the remediator reads, and is in %s", variable, files)
		}
	}
	if unset := exporter.settings("UnsetEnvironment"); !slices.Equal(unset, remediatorsSecrets) {
		t.Errorf("with an older env file, the exporter is spared only %s", unset)
	}
	if slices.Equal(exporter.settings("User"), remediator.settings("User")) {
		t.Error("one user runs both, so each can read the other's environment")
	}
}

func TestComposeKeepsTheRemediatorsSecretsFromTheExporter(t *testing.T) {
	var compose struct{ Services map[string]any }
	must(t, yaml.Unmarshal([]byte(read(t, "../docker-compose.yml")), &compose))
	hasSecrets := regexp.MustCompile(strings.Join(remediatorsSecrets, "|") + "|env_file|secrets").MatchString
	if hasSecrets(fmt.Sprint(compose.Services["pinot-exporter"])) || !hasSecrets(fmt.Sprint(compose.Services["pinot-remediator"])) {
		t.Error("the remediator alone should have its secrets")
	}
}

func TestKustomizeKeepsTheRemediatorsSecretsFromTheExporter(t *testing.T) {
	exporter, remediator, _ := strings.Cut(read(t, "kubernetes/statefulset.yml"), "- name: remediator\n")
	hasSecret := regexp.MustCompile(`(Ref: \{name|secretName): pinot-guard[,}\s]|shareProcessNamespace`).MatchString
	if hasSecret(exporter) || !hasSecret(remediator) {
		t.Error("the remediator's container alone should have the secret pinot-guard")
	}
}

func TestTheManualSaysWhetherThereIsANetworkPolicy(t *testing.T) {
	var values struct {
		NetworkPolicy struct{ Enabled bool } `yaml:"networkPolicy"`
	}
	must(t, yaml.Unmarshal([]byte(read(t, "helm/pinot-guard/values.yaml")), &values))
	if saysNone := strings.Contains(read(t, "../docs/kubernetes.md"), "By default there is no NetworkPolicy"); saysNone == values.NetworkPolicy.Enabled {
		t.Errorf("networkPolicy.enabled is %t, and kubernetes.md says otherwise", values.NetworkPolicy.Enabled)
	}
}
