package tools

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMonitoringPicksTheProgram(t *testing.T) {
	onPath := filepath.Join(t.TempDir(), "promtool")
	if err := os.WriteFile(onPath, nil, 0o755); err != nil {
		t.Fatal(err)
	}
	cache := t.TempDir()
	built := filepath.Join(cache, "prometheus@"+newestPrometheus.version, "bin", "promtool")
	if err := writeEmpty(built); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(onPath))
	t.Setenv("PINOT_GUARD_CACHE", cache)

	for choice, want := range map[string]string{"": onPath, "newest": built} {
		t.Setenv(monitoringVariable, choice)
		if got, err := Program(t.Context(), "promtool"); got != want || err != nil {
			t.Errorf("with %q: got %s, %v; want %s", choice, got, err, want)
		}
	}

	t.Setenv(monitoringVariable, "latest")
	if _, err := Program(t.Context(), "promtool"); err == nil || !strings.Contains(err.Error(), `"latest": set it to newest`) {
		t.Errorf("a mistyped choice gave %v", err)
	}
}
