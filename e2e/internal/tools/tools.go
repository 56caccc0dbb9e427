// Package tools finds the programs that the real-cluster tests need: on PATH
// if they are there, otherwise fetched into a cache, without root.
package tools

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// prerequisites are the programs that we cannot fetch, with what provides them.
var prerequisites = map[string]string{
	"podman":   "podman and runc",
	"go":       "Go",
	"java":     "a JDK, version 17 (Debian: openjdk-17-jdk-headless)",
	"javac":    "a JDK, version 17 (Debian: openjdk-17-jdk-headless)",
	"chromium": "Chromium (Debian: chromium)",
	"python3":  "Python 3 with pip (Debian: python3-pip)",
	"mvn":      "Maven (Debian: maven)",
	"node":     "Node.js 20.19 or later",
	"npm":      "npm, which comes with Node.js",
}

// Require fails, naming what to install, unless every program is on PATH.
func Require(programs ...string) error {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is not on PATH: install %s", program, prerequisites[program])
		}
	}
	return nil
}

func cacheDir() (string, error) {
	if dir := os.Getenv("PINOT_GUARD_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no cache folder; set PINOT_GUARD_CACHE: %w", err)
	}
	return filepath.Join(dir, "pinot-guard"), nil
}

// cached returns the cache folder of that name, calling fill if it is not there yet.
// The folder appears only once it is complete, so an interrupted download is never used.
func cached(name string, fill func(dir string) error) (string, error) {
	root, err := cacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, name)
	if exists(dir) {
		return dir, nil
	}
	if err := os.MkdirAll(root, 0o755); err != nil {
		return "", err
	}
	partial, err := os.MkdirTemp(root, name+".partial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)
	fmt.Fprintf(os.Stderr, "Preparing %s (once; kept in %s)\n", name, root)
	if err := fill(partial); err != nil {
		return "", fmt.Errorf("prepare %s: %w", name, err)
	}
	if err := os.Rename(partial, dir); err != nil && !exists(dir) {
		return "", err
	}
	return dir, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// run runs a command in dir and puts its output in the error if it fails.
func run(ctx context.Context, dir string, env []string, args ...string) error {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), env...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", args[0], err, strings.TrimSpace(string(out)))
	}
	return nil
}
