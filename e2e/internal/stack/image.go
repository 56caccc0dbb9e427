package stack

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
)

const (
	baseName  = "localhost/toolchain"
	imageName = "localhost/pinot-guard"
)

// The base holds little, as the build mounts this machine's programs into it.
const baseFile = `FROM scratch
COPY ca-certificates.crt /etc/ssl/certs/
ENV PATH=/go/bin:/usr/bin:/bin GOMODCACHE=/modules GOCACHE=/cache GOPROXY=off GOTOOLCHAIN=local GOTMPDIR=/cache
`

// An Image is the Dockerfile's, in a store of podman's that is its own.
type Image struct {
	// MemoryLimits has each program's, such as 512m. One that it lacks has no limit.
	MemoryLimits map[string]string
	dir          string
}

// BuildImage fetches no image, and gives the build no network. The caller calls Remove.
func BuildImage(ctx context.Context) (*Image, error) {
	if err := tools.Require("podman"); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "pinot-guard-")
	if err != nil {
		return nil, err
	}
	i := &Image{dir: dir}
	if err := i.build(ctx); err != nil {
		i.Remove()
		return nil, err
	}
	return i, nil
}

func (i *Image) build(ctx context.Context) error {
	if err := os.WriteFile(filepath.Join(i.dir, "Containerfile"), []byte(baseFile), 0o644); err != nil {
		return err
	}
	if _, err := i.Podman(ctx, "build", "--tag="+baseName, "--file="+filepath.Join(i.dir, "Containerfile"), "/etc/ssl/certs"); err != nil {
		return err
	}
	if _, err := output(ctx, "go", "mod", "download", "-C", Root()); err != nil {
		return err
	}
	places, err := output(ctx, "go", "env", "GOROOT", "GOMODCACHE", "GOCACHE")
	if err != nil {
		return err
	}
	args := []string{"build", "--tag=" + imageName, "--build-arg=BASE=" + baseName, "--pull=never", "--network=none"}
	for n, place := range strings.Split(places, "\n") {
		args = append(args, "--volume="+place+[]string{":/go:ro", ":/modules", ":/cache"}[n])
	}
	for _, place := range []string{"/usr", "/bin", "/lib", "/lib64"} {
		if _, err := os.Stat(place); err == nil {
			args = append(args, "--volume="+place+":"+place+":ro")
		}
	}
	_, err = i.Podman(ctx, append(append(args, ownLimits()...), Root())...)
	return err
}

// ownLimits keeps podman from asking for more than this process may give.
func ownLimits() []string {
	var files syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) // it fails only for an unknown resource
	return []string{fmt.Sprintf("--ulimit=nofile=%d:%[1]d", files.Cur), "--ulimit=nproc=4096:4096"}
}

func (i *Image) podman(args ...string) []string {
	return append([]string{"podman", "--root=" + filepath.Join(i.dir, "root"), "--runroot=" + filepath.Join(i.dir, "run"), "--runtime=runc", "--cgroup-manager=cgroupfs"}, args...)
}

// Podman runs a command on the image's store, and returns its output.
func (i *Image) Podman(ctx context.Context, args ...string) (string, error) {
	return output(ctx, i.podman(args...)...)
}

// Label returns one of the image's labels.
func (i *Image) Label(ctx context.Context, name string) (string, error) {
	return i.Podman(ctx, "image", "inspect", fmt.Sprintf("--format={{index .Labels %q}}", name), imageName)
}

// Command runs a program as the chart does, in a container of the same name. It shares the host's network, for loopback.
// config is a file that it finds as guard.yml. env is its environment.
func (i *Image) Command(program, config string, env []string) []string {
	args := append(i.podman("run", "--rm", "--replace", "--name="+program, "--pull=never", "--network=host"), ownLimits()...)
	args = append(args, "--read-only", "--read-only-tmpfs=false", "--cap-drop=all", "--security-opt=no-new-privileges",
		"--volume="+config+":/var/lib/pinot-guard/guard.yml:ro", "--volume="+program+":/var/lib/pinot-guard/data")
	if limit := i.MemoryLimits[program]; limit != "" {
		args = append(args, "--memory="+limit)
	}
	for _, variable := range env {
		args = append(args, "--env="+variable)
	}
	return append(args, imageName, program)
}

// Remove ends the containers, and deletes the store.
func (i *Image) Remove() {
	_, _ = i.Podman(context.Background(), "rm", "--all", "--force", "--time=0")
	_, _ = i.Podman(context.Background(), "rmi", "--all", "--force")
	_ = syscall.Unmount(filepath.Join(i.dir, "root", "overlay"), 0) // podman leaves it mounted
	_ = os.RemoveAll(i.dir)
}

func output(ctx context.Context, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
