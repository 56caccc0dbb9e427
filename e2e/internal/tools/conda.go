package tools

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// A condaPackage is a package of conda-forge.
type condaPackage struct{ name, version string }

var condaPrograms = map[string]condaPackage{
	"etcd":           {"etcd", "3.4.16"},
	"helm":           {"kubernetes-helm", "4.2.0"},
	"kube-apiserver": {"kubernetes-server", "1.34.3"},
	"kubectl":        {"kubernetes-client", "1.34.3"},
}

// program installs the package into the cache, and returns the path of one of its programs.
func (p condaPackage) program(ctx context.Context, name string) (string, error) {
	dir, err := cached(p.name+"@"+p.version, func(dir string) error {
		if _, err := exec.LookPath("micromamba"); err != nil {
			return fmt.Errorf("there is no micromamba to fetch it with: %w", err)
		}
		return run(ctx, dir, nil, "micromamba", "create", "--yes", "--quiet", "--prefix", filepath.Join(dir, "env"),
			"--override-channels", "-c", "conda-forge", p.name+"="+p.version)
	})
	if err != nil {
		return "", fmt.Errorf("%s is not on PATH and could not be fetched from conda-forge; install %s, or micromamba: %w", name, name, err)
	}
	return filepath.Join(dir, "env", "bin", name), nil
}
