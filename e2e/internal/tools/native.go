package tools

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const golangciLint = "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0"

// debianProgram says where Debian keeps a program.
type debianProgram struct{ pkg, file string }

var debianPrograms = map[string]debianProgram{
	"prometheus":   {"prometheus", "prometheus"},
	"promtool":     {"prometheus", "promtool"},
	"alertmanager": {"prometheus-alertmanager", "prometheus-alertmanager"},
	"amtool":       {"prometheus-alertmanager", "amtool"},
}

// Program returns the path of prometheus, promtool, alertmanager, amtool or golangci-lint.
func Program(ctx context.Context, name string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	if name == "golangci-lint" {
		dir, err := cached(filepath.Base(golangciLint), func(dir string) error {
			return run(ctx, dir, []string{"GOBIN=" + dir}, "go", "install", golangciLint)
		})
		return filepath.Join(dir, name), err
	}
	deb, ok := debianPrograms[name]
	if !ok {
		return "", fmt.Errorf("%s is not on PATH, and is not a program that can be fetched", name)
	}
	if path, err := exec.LookPath(deb.file); err == nil {
		return path, nil
	}
	if _, err := exec.LookPath("apt-get"); err != nil {
		return "", fmt.Errorf("%s is not on PATH and there is no apt-get to fetch it with: install it from prometheus.io/download", name)
	}
	dir, err := cached(deb.pkg, func(dir string) error { return unpackDeb(ctx, dir, deb.pkg) })
	return filepath.Join(dir, "usr", "bin", deb.file), err
}

// unpackDeb keeps package lists of its own, since the system's may be missing or stale and only root can renew them.
func unpackDeb(ctx context.Context, dir, pkg string) error {
	apt := filepath.Join(dir, "apt")
	if err := os.MkdirAll(filepath.Join(apt, "partial"), 0o755); err != nil {
		return err
	}
	defer os.RemoveAll(apt)
	for _, verb := range [][]string{{"update"}, {"download", pkg}} {
		args := append([]string{"apt-get", "-q", "-o", "Dir::State::Lists=" + apt, "-o", "Dir::Cache=" + apt}, verb...)
		if err := run(ctx, apt, nil, args...); err != nil {
			return err
		}
	}
	debs, _ := filepath.Glob(filepath.Join(apt, "*.deb"))
	if len(debs) != 1 {
		return fmt.Errorf("apt-get download %s left %d packages, not one", pkg, len(debs))
	}
	return run(ctx, dir, nil, "dpkg", "-x", debs[0], dir)
}
