//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
)

// TestKustomize builds the manifests with other settings than the shipped ones. No Kubernetes is involved.
func TestKustomize(t *testing.T) {
	dir := t.TempDir()
	for _, folder := range []string{"deploy", "dashboards"} {
		must(t, os.CopyFS(filepath.Join(dir, folder), os.DirFS(filepath.Join(stack.Root(), folder))))
	}
	file := filepath.Join(dir, "deploy", "kubernetes", "kustomization.yaml")
	settings := strings.NewReplacer("namespace: pinot", "namespace: data", "PINOT_CLUSTER=pinot", "PINOT_CLUSTER=prod", "release: kube-prometheus-stack", "team: metrics")
	must(t, os.WriteFile(file, []byte(settings.Replace(string(got(os.ReadFile(file))(t)))), 0o644))
	built := string(got(exec.Command(got(tools.Program(t.Context(), "kustomize"))(t), "build", filepath.Dir(file)).CombinedOutput())(t))

	if missing := clitest.Missing(built, "http://pinot-guard.data.svc:9781/webhook", "replacement: prod", "!replacement: PINOT_CLUSTER",
		"kind: StatefulSet", "kind: ServiceMonitor", "kind: AlertmanagerConfig", "kind: PrometheusRule", "pinot-guard-fleet.json", `grafana_dashboard: "1"`); missing != nil {
		t.Fatalf("want %q in the manifests", missing)
	}
	for document := range strings.SplitSeq(built, "\n---\n") {
		var object struct {
			Kind     string
			Metadata struct{ Labels map[string]string }
			Spec     yaml.Node
		}
		must(t, yaml.Unmarshal([]byte(document), &object))
		if object.Metadata.Labels["team"] != "metrics" {
			t.Errorf("the %s lacks the selector label", object.Kind)
		}
		if object.Kind == "PrometheusRule" {
			must(t, os.WriteFile(filepath.Join(dir, "rules.yml"), got(yaml.Marshal(object.Spec))(t), 0o644))
			shell(t, dir, got(tools.Program(t.Context(), "promtool"))(t)+" check rules rules.yml", "SUCCESS", "exit 0")
		}
	}
}
