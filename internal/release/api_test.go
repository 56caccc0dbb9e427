//go:build e2e

package release

import (
	"os"
	"path/filepath"
	"testing"
)

func apidiff(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, "go", append([]string{"run", "./e2e/cmd/tool", "apidiff"}, args...)...)
}

func apiFolder(t *testing.T, snapshot string) string {
	folder, err := filepath.Abs(filepath.Join(snapshot, "api"))
	must(t, err)
	return folder
}

func TestGoAPIIsCompatible(t *testing.T) {
	for _, snapshot := range snapshots(t) {
		folder := apiFolder(t, snapshot)
		packages, err := os.ReadDir(folder)
		must(t, err)
		for _, p := range packages {
			if changes := apidiff(t, "-incompatible", filepath.Join(folder, p.Name()), module+"/shared/"+p.Name()); changes != "" {
				t.Errorf("shared/%s would break users of release %s:\n%s", p.Name(), filepath.Base(snapshot), changes)
			}
		}
	}
}
