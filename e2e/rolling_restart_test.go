//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// TestRollingRestart asks can-restart with no service, and with the gates closed. A restart touches every table, so its cases run in turn.
func TestRollingRestart(t *testing.T) {
	t.Setenv("PATH", got(stack.Binaries())(t)+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("CAN_RESTART_FLAGS", "--kafka.enabled --web.listen-address=127.0.0.1:1 --pinot.controller-url="+cluster.ControllerURL)
	first, second := cluster.Servers[0], cluster.Servers[1]
	ask := func(t *testing.T, flags string, wants ...string) {
		t.Helper()
		began := time.Now()
		shell(t, t.TempDir(), "pinot-remediator can-restart $CAN_RESTART_FLAGS "+first.Instance+" "+flags, wants...)
		t.Logf("%q took %.0f s", wants, time.Since(began).Seconds())
	}
	table := newTable(t, stack.TableSpec{Name: "rolled", FlushRows: 20_000})
	produced(t, table, 25_000)
	ask(t, "", "catch_up_unproven", "!rolled", "exit 2")
	makeServersCatchUp(t, stack.ByFreshness)
	ask(t, "--caught-up --wait", "takes queries", "exit 0")

	t.Run("refused", func(t *testing.T) {
		addTableWithOneReplica(t, "gate_alone")
		addTableWithExpiredRecords(t, "gate_expired")
		behind := newTable(t, stack.TableSpec{Name: "gate_behind", Partitions: 1})
		produced(t, behind, 100)
		undoLater(t, got(behind.HangConsumers(second))(t))
		feed(t, behind, 5)
		slow := newTable(t, stack.TableSpec{Name: "gate_slow", Partitions: 1})
		undoLater(t, got(slow.SlowConsumers(second))(t))
		must(t, slow.Produce(t.Context(), 0, 900)) // one burst, which that peer takes 90 s to read
		ask(t, "", "gate_alone (only_replica)", "gate_expired (records_expired)", "gate_behind (only_replica)", "gate_slow (only_replica)", "!rolled", "exit 2")
	})

	t.Run("without_kafka_access", func(t *testing.T) {
		t.Setenv("CAN_RESTART_FLAGS", strings.TrimPrefix(os.Getenv("CAN_RESTART_FLAGS"), "--kafka.enabled "))
		ask(t, "", "rolled (replay_unproven)", "pause the table", "exit 3")
		must(t, table.PauseAndDrain(t.Context()))
		ask(t, "--wait", "may be restarted", "exit 0")
		got(stack.Call(t.Context(), http.MethodPost, cluster.ControllerURL+"/tables/rolled/resumeConsumption", ""))(t)
	})

	t.Run("script", func(t *testing.T) {
		produced(t, table, 15_000)
		upsert := partialUpsertTable(t, "rolled_upsert")
		witnesses := []*witness{startWitness(t, table), startWitnessOf(t, upsert, "SELECT COUNT(*), SUM(id) FROM rolled_upsert")}
		stopFeeding := feed(t, table, 20)
		pids := []int{first.PID(), second.PID()}
		path := filepath.Join(stack.Root(), "deploy", "rolling-restart.sh")
		script := fmt.Sprintf(`timeout 10m %s 'curl -fsS %s/"$1"' `, path, restartService(t))
		shell(t, t.TempDir(), script+first.Instance+" mistyped", "not found", "!Restarting", "exit 1")
		shell(t, t.TempDir(), "CAN_RESTART_FLAGS='--web.listen-address=127.0.0.1:1 --pinot.controller-url=http://127.0.0.1:1' "+script+first.Instance, "Cannot tell", "!Restarting", "exit 1")
		shell(t, t.TempDir(), "timeout 60 "+path+" true "+first.Instance+" "+second.Instance, "still has its old process", "!is back", "exit 124")
		shell(t, t.TempDir(), script+first.Instance+" "+second.Instance, "Waiting: It is", "Every server has been restarted", "exit 0")
		if slices.Contains(pids, first.PID()) || slices.Contains(pids, second.PID()) {
			t.Error("a server has its old process")
		}
		for _, w := range witnesses {
			w.sawNothingWrong(t)
		}
		stopFeeding()
		must(t, table.AwaitExactlyOnce(t.Context()))
		must(t, upsert.AwaitExactlyOnce(t.Context()))
	})
}

// restartService stands in for systemctl restart: it answers once the new process has begun, long before that is ready.
func restartService(t *testing.T) (url string) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, server := range cluster.Servers {
			if r.URL.Path != "/"+server.Instance {
				continue
			}
			server.Stop(syscall.SIGTERM)
			if err := server.Start(); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		}
	}))
	t.Cleanup(func() {
		service.Close()
		for _, server := range cluster.Servers {
			must(t, server.AwaitReady(context.Background()))
		}
	})
	return service.URL
}
