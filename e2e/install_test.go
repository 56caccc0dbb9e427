//go:build e2e

package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
)

// shell runs a script in a folder, and checks its output as clitest.Missing does. The exit code ends the output.
func shell(t *testing.T, dir, script string, wants ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "("+script+`); echo "exit $?"`)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "PINOT_CONTROLLER_AUTH_TOKEN=", "PINOT_BROKER_USER=", "PINOT_BROKER_PASSWORD=", "SLACK_WEBHOOK_URL=", "ROOT="+stack.Root())
	out := string(got(cmd.CombinedOutput())(t))
	if missing := clitest.Missing(out, wants...); missing != nil {
		t.Fatalf("%s\nwant %q in\n%s", script, missing, out)
	}
}

func pinotFlags(table *stack.Table) string {
	return " " + table.Name + " --kafka.enabled --pinot.controller-url=" + strings.TrimPrefix(cluster.ControllerURL, "http://")
}

// No service listens on port 1, so heal works by itself.
const healAlone = " --yes --new-journal --auto-remediate --no-dry-run --observe.window=4s --web.listen-address=127.0.0.1:1"

// TestInstall installs the last commit, not the working tree.
func TestInstall(t *testing.T) {
	dir := t.TempDir()
	shell(t, dir, `git clone -q "file://$ROOT" clone && make -s -C clone install PREFIX="$PWD/prefix" && make -s -C clone dist PLATFORMS=`+runtime.GOOS+"/"+runtime.GOARCH+`
		(cd clone/dist && sha256sum -c sha256sums.txt) && mkdir archive && tar -xzf clone/dist/*.tar.gz --strip-components 1 -C archive && rm -rf clone
		grep -l franz-go archive/*.cdx.json`, cli.Version, "OK", "pinot-exporter.cdx.json", "pinot-remediator.cdx.json", "exit 0")
	for name, place := range map[string]struct{ bin, share string }{"clone": {"prefix/bin", "prefix/share/pinot-guard"}, "archive": {"archive", "archive"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			table, work, bin, share := newTable(t, stack.TableSpec{Name: "install_" + name}), t.TempDir(), filepath.Join(dir, place.bin), filepath.Join(dir, place.share)
			shell(t, share, "ls alerts/rules.yml dashboards/fleet.json deploy/systemd docs/runbooks.md LICENSE SECURITY.md && test -x deploy/rolling-restart.sh && "+bin+"/pinot-exporter --version && "+
				bin+"/pinot-remediator --config.check --config.file=deploy/guard.yml", "exit 0", "version "+cli.Version)
			must(t, table.Produce(t.Context(), 0, 50))
			takeAllOffline(t, table)
			shell(t, work, bin+"/pinot-exporter check --window=4s"+pinotFlags(table), "all_replicas_offline", "exit 2")
			shell(t, work, bin+"/pinot-remediator heal"+pinotFlags(table)+healAlone, "Healed by validate", "exit 0")
			must(t, table.AwaitExactlyOnce(t.Context()))
			shell(t, work, bin+"/pinot-exporter check --window=4s"+pinotFlags(table), "HEALTHY", "exit 0")
			shell(t, work, bin+"/pinot-exporter check --pinot.controller-url="+cluster.BrokerURL, "a broker's port", "exit 3")
		})
	}
}

// TestLeastPermissions tries the permissions that docs/install.md gives.
func TestLeastPermissions(t *testing.T) {
	bin, work := got(stack.Binaries())(t), t.TempDir()
	table := newTable(t, stack.TableSpec{Name: "guarded", Partitions: 1})
	must(t, table.Produce(t.Context(), 0, 50))
	t.Cleanup(func() { must(t, cluster.RequireLogins(context.Background(), false)) })
	must(t, cluster.RequireLogins(t.Context(), true))
	must(t, table.AwaitExactlyOnce(t.Context()))
	as := func(user string) string {
		return "PINOT_BROKER_USER=counter PINOT_BROKER_PASSWORD=counter-password PINOT_CONTROLLER_AUTH_TOKEN=" + user + ":" + user + "-password " + bin
	}
	heal := "/pinot-remediator heal" + pinotFlags(table) + healAlone + " --partition=0 --pinot.broker-url=" + cluster.BrokerURL

	shell(t, work, as("stranger")+"/pinot-exporter check --window=2s"+pinotFlags(table), "credentials", "exit 3", "!-password")
	takeAllOffline(t, table)
	shell(t, work, as("reader")+"/pinot-exporter check --window=4s"+pinotFlags(table), "all_replicas_offline", "exit 2")
	shell(t, work, as("repairer")+heal, "Healed by validate", "exit 0")
	shell(t, work, as("reader")+heal+" --remedy=pause-resume", "answered 403", "exit 2")
	for _, remedy := range []string{"reset", "force-commit", "pause-resume"} {
		shell(t, work, as("repairer")+heal+" --remedy="+remedy, "Healed by "+remedy, "exit 0")
	}
	hangThread(t, table)
	stop := feed(t, table, 20)
	time.Sleep(time.Minute) // until the hang can no longer be a commit
	shell(t, work, as("repairer")+heal, "Healed by stand-down", "exit 0")
	stop()
	shell(t, work, "grep -ac rows_before data/journal.db", "exit 0") // the broker took its own login
	must(t, table.AwaitExactlyOnce(t.Context()))
}
