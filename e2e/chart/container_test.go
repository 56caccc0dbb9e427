//go:build e2e

package chart

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
)

// workDir is the Dockerfile's.
const workDir = "/var/lib/pinot-guard"

// A container is a program that sees only the image's files, its volumes and its environment.
// It shares the test's network, so it gets one flag beyond the rendered ones: a loopback address to listen on.
type container struct {
	clitest.Service
	t             *testing.T
	root, address string
	user          int
	environment   []string
}

// start runs a container of the pod until the test ends, and waits for its probes to pass.
func (p pod) start(name string) container {
	p.t.Helper()
	spec := p.container(name)
	variables := p.environment(spec)
	c := container{t: p.t, root: p.t.TempDir(), address: stack.FreeAddress(), user: int(*p.Spec.SecurityContext.RunAsUser)}
	c.URL = "http://" + c.address
	for name, value := range variables {
		c.environment = append(c.environment, name+"="+value)
	}
	c.unpackImage()
	c.seal(p.mount(spec, c.root))

	args := slices.Clone(spec.Command)
	for _, argument := range spec.Args {
		args = append(args, expand(argument, variables))
	}
	c.serve(args)
	for _, probe := range []*corev1.Probe{spec.LivenessProbe, spec.ReadinessProbe} {
		if probe != nil {
			c.awaitProbe(probe.HTTPGet.Path)
		}
	}
	wantText(p.t, c.exec(args[0], "--help-long"), fmt.Sprintf("--web.listen-address=:%d ", spec.Ports[0].ContainerPort))
	return c
}

func (c container) unpackImage() {
	must(c.t, buildOnce())
	must(c.t, os.CopyFS(filepath.Join(c.root, "bin"), os.DirFS(binDir)))
	must(c.t, os.MkdirAll(filepath.Join(c.root, workDir), 0o755))
}

// seal makes every other folder read-only.
func (c container) seal(writable []string) {
	setModes := func(mode fs.FileMode) error {
		return filepath.WalkDir(c.root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return err
			}
			if slices.Contains(writable, path) {
				return fs.SkipDir
			}
			return os.Chmod(path, mode)
		})
	}
	must(c.t, setModes(0o555))
	c.t.Cleanup(func() { must(c.t, setModes(0o755)) })
}

func (c container) command(args []string) *exec.Cmd {
	cmd := exec.Command("/bin/"+args[0], append(args[1:], "--web.listen-address="+c.address)...)
	cmd.Dir = workDir
	cmd.Env = c.environment
	cmd.Stdin = strings.NewReader("")
	cmd.SysProcAttr = confine(c.t, c.root, c.user)
	return cmd
}

func (c container) serve(args []string) {
	log, err := os.Create(filepath.Join(c.t.TempDir(), "log"))
	must(c.t, err)
	defer log.Close()
	cmd := c.command(args)
	cmd.Stdout = log
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		c.t.Fatalf("start %s in a user namespace, which this system must allow: %v", args[0], err)
	}
	c.t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // Wait reports an earlier end
		if err := cmd.Wait(); err != nil || c.t.Failed() {
			c.t.Errorf("%q ended with %v\n%s", args, err, readFile(c.t, log.Name()))
		}
	})
}

func (c container) awaitProbe(path string) {
	c.t.Helper()
	must(c.t, stack.Await(c.t.Context(), time.Minute, func() error {
		_, err := stack.Call(c.t.Context(), http.MethodGet, c.URL+path, "")
		return err
	}))
}

// exec does what kubectl exec does. It returns the output, followed by the exit code.
func (c container) exec(args ...string) string {
	c.t.Helper()
	cmd := c.command(args)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		c.t.Fatal(err)
	}
	return fmt.Sprintf("%sexit %d", out, cmd.ProcessState.ExitCode())
}

func (c container) hasToken() bool {
	_, err := os.Stat(filepath.Join(c.root, "var/run/secrets/kubernetes.io/serviceaccount/token"))
	return err == nil
}
