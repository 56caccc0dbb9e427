package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// monitoringVariable picks the Prometheus and the Alertmanager of the tests. Without it they are those on PATH, or Debian's.
const monitoringVariable = "PINOT_GUARD_MONITORING"

// A release is a Go module, with the programs that we build from it.
type release struct {
	module, version string
	programs        []string
	// placeholder is a file that the module embeds and does not hold.
	placeholder string
}

var (
	// Prometheus 3.16.0 is published as the module version 0.316.0.
	newestPrometheus = release{
		module:   "github.com/prometheus/prometheus",
		version:  "v0.316.0",
		programs: []string{"prometheus", "promtool"},
	}
	// Alertmanager's module lacks its web page, which no test opens.
	newestAlertmanager = release{
		module:      "github.com/prometheus/alertmanager",
		version:     "v0.35.0",
		programs:    []string{"alertmanager", "amtool"},
		placeholder: "ui/app/dist/index.html",
	}
)

var newestReleases = map[string]release{
	"prometheus":   newestPrometheus,
	"promtool":     newestPrometheus,
	"alertmanager": newestAlertmanager,
	"amtool":       newestAlertmanager,
}

func wantsNewest() (bool, error) {
	switch choice := os.Getenv(monitoringVariable); choice {
	case "":
		return false, nil
	case "newest":
		return true, nil
	default:
		return false, fmt.Errorf("%s is %q: set it to newest, or leave it unset for the programs on PATH or Debian's", monitoringVariable, choice)
	}
}

func (r release) program(ctx context.Context, name string) (string, error) {
	dir, err := cached(filepath.Base(r.module)+"@"+r.version, func(dir string) error { return r.build(ctx, dir) })
	return filepath.Join(dir, "bin", name), err
}

// build works on a copy of the module, since Go's own is read-only.
func (r release) build(ctx context.Context, dir string) error {
	module, err := r.download(ctx, dir)
	if err != nil {
		return err
	}
	source := filepath.Join(dir, "source")
	defer os.RemoveAll(source)
	if err := os.CopyFS(source, os.DirFS(module)); err != nil {
		return err
	}
	if r.placeholder != "" {
		if err := writeEmpty(filepath.Join(source, r.placeholder)); err != nil {
			return err
		}
	}
	version, err := os.ReadFile(filepath.Join(source, "VERSION"))
	if err != nil {
		return err
	}
	// The tag leaves out the clouds' service discovery, which is most of Prometheus's build time.
	args := []string{
		"go", "build", "-trimpath", "-tags=remove_all_sd", "-o", filepath.Join(dir, "bin") + "/",
		"-ldflags=-s -w -X github.com/prometheus/common/version.Version=" + strings.TrimSpace(string(version)),
	}
	for _, program := range r.programs {
		args = append(args, "./cmd/"+program)
	}
	return run(ctx, source, []string{"GOWORK=off", "CGO_ENABLED=0"}, args...)
}

// download runs in dir, so that it leaves our go.sum alone. It returns the module's folder.
func (r release) download(ctx context.Context, dir string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", "mod", "download", "-json", r.module+"@"+r.version)
	cmd.Dir = dir
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go mod download: %w\n%s", err, out)
	}
	var module struct{ Dir string }
	err = json.Unmarshal(out, &module)
	return module.Dir, err
}

func writeEmpty(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, nil, 0o644)
}
