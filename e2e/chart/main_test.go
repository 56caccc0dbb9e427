//go:build e2e

package chart

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/kube"
	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
)

// The tests share these. Each is made when first needed, so a run that picks no test starts nothing.
var (
	api    *kube.Server
	binDir string

	startAPIOnce = sync.OnceValue(startAPI)
	buildOnce    = sync.OnceValue(build)
)

func TestMain(m *testing.M) {
	m.Run()
	if api != nil {
		api.Stop()
	}
	_ = os.RemoveAll(binDir) // it is a temporary folder
}

// startAPI starts an API server that knows prometheus-operator's kinds.
func startAPI() error {
	ctx := context.Background()
	definitions, err := tools.OperatorCRDs(ctx)
	if err != nil {
		return err
	}
	api, err = kube.Start(ctx)
	if err != nil {
		return err
	}
	if _, err := api.Kubectl(ctx, "apply", "--server-side", "--filename="+definitions); err != nil {
		return err
	}
	// kubectl wait fails on a definition that has no conditions yet.
	return stack.Await(ctx, 2*time.Minute, func() error {
		_, err := api.Kubectl(ctx, "wait", "--for=condition=Established", "customresourcedefinitions", "--all")
		return err
	})
}

// build makes the programs as the Dockerfile does: static, since the image holds no libraries.
func build() error {
	var err error
	binDir, err = os.MkdirTemp("", "pinot-guard-chart-")
	if err != nil {
		return err
	}
	cmd := exec.Command("go", "build", "-o", binDir, "./exporter/cmd/pinot-exporter", "./remediator/cmd/pinot-remediator")
	cmd.Dir = stack.Root()
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build the programs: %w\n%s", err, out)
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func writeTemp(t *testing.T, text string) string {
	t.Helper()
	file, err := os.CreateTemp(t.TempDir(), "*.yml")
	must(t, err)
	_, err = file.WriteString(text)
	must(t, err)
	must(t, file.Close())
	return file.Name()
}

// wantText checks that the text holds every want, and none of those that start with "!".
func wantText(t *testing.T, text string, wants ...string) {
	t.Helper()
	if missing := clitest.Missing(text, wants...); missing != nil {
		t.Errorf("want %q in\n%s", missing, text)
	}
}

// replace fails if the text lacks what is to be replaced.
func replace(t *testing.T, text, old, replacement string) string {
	t.Helper()
	if !strings.Contains(text, old) {
		t.Fatalf("want %q in\n%s", old, text)
	}
	return strings.ReplaceAll(text, old, replacement)
}

// run returns the standard output of a program that must succeed.
func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", program, err, out, &stderr)
	}
	return string(out)
}

func tool(t *testing.T, name string) string {
	t.Helper()
	path, err := tools.Program(t.Context(), name)
	must(t, err)
	return path
}
