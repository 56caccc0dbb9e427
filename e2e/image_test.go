//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/internal/cli"
)

func TestImage(t *testing.T) {
	image := got(stack.BuildImage(t.Context()))(t)
	t.Cleanup(image.Remove)
	image.MemoryLimits = chartsMemoryLimits(t)
	must(t, same("the image's version", got(image.Label(t.Context(), "org.opencontainers.image.version"))(t), cli.Version))

	table := newTable(t, stack.TableSpec{Name: "from_image"})
	produced(t, table, 500)
	g := startGuard(t, stack.GuardSpec{Tables: table.Name, Live: true, Kafka: true, Image: image})
	awaitHealthy(t, g, table)
	for _, program := range []string{"pinot-exporter", "pinot-remediator"} {
		wantText(t, got(image.Podman(t.Context(), "exec", program, program, "--version"))(t), "version "+cli.Version)
		pid := got(image.Podman(t.Context(), "inspect", "--type=container", "--format={{.State.Pid}}", program))(t)
		wantText(t, string(got(os.ReadFile("/proc/"+pid+"/status"))(t)), "CapEff:\t0000000000000000", "NoNewPrivs:\t1", "!Uid:\t0\t")
		if err := os.WriteFile("/proc/"+pid+"/root/var/lib/pinot-guard/probe", nil, 0o600); !strings.Contains(fmt.Sprint(err), "read-only") {
			t.Errorf("a write to the root of %s gave %v", program, err)
		}
		t.Log(program, got(image.Podman(t.Context(), "stats", "--no-stream", "--format={{.MemUsage}}", program))(t))
	}
	takeAllOffline(t, table)
	must(t, table.Produce(t.Context(), 0, 100))
	healed := outcome(t, g, table, "healed", "")
	must(t, table.AwaitExactlyOnce(t.Context()))

	g.Remediator.Stop(syscall.SIGTERM)
	must(t, g.Remediator.Start())
	must(t, g.AwaitReady(t.Context()))
	must(t, same("the proof, in a new container", outcome(t, g, table, "healed", "").Proof, healed.Proof))
}

func chartsMemoryLimits(t *testing.T) map[string]string {
	type program struct {
		Resources struct{ Limits struct{ Memory string } }
	}
	var values struct{ Exporter, Remediator program }
	must(t, yaml.Unmarshal(got(os.ReadFile(filepath.Join(stack.Root(), "deploy/helm/pinot-guard/values.yaml")))(t), &values))
	forPodman := func(p program) string { return strings.TrimSuffix(p.Resources.Limits.Memory, "i") }
	return map[string]string{"pinot-exporter": forPodman(values.Exporter), "pinot-remediator": forPodman(values.Remediator)}
}

// TestSystemdUnits installs into a folder, since systemd-analyze looks for the programs too.
func TestSystemdUnits(t *testing.T) {
	shell(t, t.TempDir(), `make -s -C "$ROOT" install PREFIX="$PWD"
		for unit in share/pinot-guard/deploy/systemd/*.service; do sed "s|/usr/local|$PWD|" "$unit" > "${unit##*/}"; done
		systemd-analyze verify ./pinot-exporter.service ./pinot-remediator.service`, "exit 0", "!pinot-")
}
