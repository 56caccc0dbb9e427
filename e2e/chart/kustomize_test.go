//go:build e2e

package chart

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// copyKustomization returns a copy of deploy/kubernetes that is set to this namespace.
func (n namespace) copyKustomization() string {
	root := n.t.TempDir()
	for _, folder := range []string{"deploy/kubernetes", "dashboards"} {
		must(n.t, os.CopyFS(filepath.Join(root, folder), os.DirFS(filepath.Join(stack.Root(), folder))))
	}
	dir := filepath.Join(root, "deploy", "kubernetes")
	edit(n.t, filepath.Join(dir, "kustomization.yaml"), "namespace: pinot", "namespace: "+n.name)
	return dir
}

func edit(t *testing.T, file, old, replacement string) {
	t.Helper()
	must(t, os.WriteFile(file, []byte(replace(t, readFile(t, file), old, replacement)), 0o644))
}

func TestKustomizeFilesRunThePrograms(t *testing.T) {
	_, controller := startPinot(t)
	n := newNamespace(t).restricted()
	dir := n.copyKustomization()
	settings := filepath.Join(dir, "kustomization.yaml")
	edit(t, settings, "http://pinot-controller:9000", controller)
	n.kubectl("apply", "--kustomize="+dir)
	n.wantNone("roles,rolebindings")
	n.wantAlertsLeftToPeople()

	edit(t, settings, "# components:", "components:")
	config := filepath.Join(dir, "guard.yml")
	edit(t, config, "# remediation:", "remediation:")
	edit(t, config, "#   ", "  ")
	edit(t, config, "namespace: pinot", "namespace: "+n.name)
	n.kubectl("apply", "--kustomize="+dir)
	n.wantRights(n, "pinot-guard", mayListPods, mayEvictPods)

	p := n.createPod("statefulset/pinot-guard")
	exporter := p.start("exporter")
	exporter.AwaitMetrics(t, "pinot_up 1")
	remediator := p.start("remediator")
	remediator.AwaitMetrics(t, "pinot_remediator_live 0", "pinot_remediator_journal_writable 1", `url="http://localhost:9781`)
	if exporter.hasToken() || !remediator.hasToken() {
		t.Error("the remediator alone should have the service account's token")
	}
}
