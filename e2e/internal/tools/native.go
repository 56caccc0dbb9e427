package tools

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// linter takes minutes to build, so it is built only where there is no micromamba to fetch it.
var linter = condaPackage{"golangci-lint", "2.12.2"}

// goPrograms are built from source, outside our go.mod.
var goPrograms = map[string]string{
	"golangci-lint":   "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v" + linter.version,
	"cyclonedx-gomod": "github.com/CycloneDX/cyclonedx-gomod/cmd/cyclonedx-gomod@v1.10.0",
	"govulncheck":     "golang.org/x/vuln/cmd/govulncheck@v1.10.0",
	"kustomize":       "sigs.k8s.io/kustomize/kustomize/v5@v5.8.2",
}

// debianProgram says where Debian keeps a program.
type debianProgram struct{ pkg, file string }

var debianPrograms = map[string]debianProgram{
	"prometheus":   {"prometheus", "prometheus"},
	"promtool":     {"prometheus", "promtool"},
	"alertmanager": {"prometheus-alertmanager", "prometheus-alertmanager"},
	"amtool":       {"prometheus-alertmanager", "amtool"},
}

// Program returns the path of prometheus, promtool, alertmanager, amtool, one of goPrograms,
// etcd, kube-apiserver, kubectl or helm.
func Program(ctx context.Context, name string) (string, error) {
	if release, ok := newestReleases[name]; ok {
		newest, err := wantsNewest()
		if err != nil {
			return "", err
		}
		if newest {
			return release.program(ctx, name)
		}
	}
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	if name == linter.name && Require("micromamba") == nil {
		return linter.program(ctx, name)
	}
	if pkg, ok := goPrograms[name]; ok {
		_, version, _ := strings.Cut(pkg, "@")
		// A program that reads Go source fails on a standard library that is newer than its own.
		dir, err := cached(name+"@"+version+"-"+runtime.Version(), func(dir string) error {
			return run(ctx, dir, []string{"GOBIN=" + dir}, "go", "install", pkg)
		})
		return filepath.Join(dir, name), err
	}
	if pkg, ok := condaPrograms[name]; ok {
		return pkg.program(ctx, name)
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
	if err := run(ctx, dir, nil, "dpkg", "-x", debs[0], dir); err != nil || pkg != debianPrograms["alertmanager"].pkg {
		return err
	}
	return relocate(filepath.Join(dir, "usr", "bin", pkg))
}

// Debian's Alertmanager reads its default templates from a fixed path, where only root can put them.
// relocate makes that path, in our copy, relative to the working folder, where LinkShare puts it.
func relocate(program string) error {
	binary, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	const fixed, sameLength = "/usr/share/prometheus/alertmanager", "usr//share/prometheus/alertmanager"
	return os.WriteFile(program, bytes.ReplaceAll(binary, []byte(fixed), []byte(sameLength)), 0o755)
}

// LinkShare prepares the folder in which an Alertmanager will run.
func LinkShare(program, workDir string) error {
	return os.Symlink(filepath.Dir(filepath.Dir(program)), filepath.Join(workDir, "usr"))
}
