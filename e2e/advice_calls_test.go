//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/internal/commandtest"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// TestPrintedCalls gives a shell each call to Pinot that the programs, the alerts and the runbooks print.
func TestPrintedCalls(t *testing.T) {
	g := startGuard(t, stack.GuardSpec{Tables: "calls_.*", Kafka: true, Config: noBrakes})
	for _, f := range []fault{
		{name: "dead", table: alone(small), inject: killThread},
		{name: "some_offline", inject: takeOneOffline},
		{name: "all_offline", inject: takeAllOffline},
		{name: "no_successor", table: small, inject: removeSuccessor},
	} {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			table, stop := f.start(t, g, "calls_")
			f.inject(t, table)
			for _, call := range awaitCallsOfCheck(t, g, table) {
				accepted(t, call)
			}
			stop()
			endsWell(t, g, table)
		})
	}
	t.Run("runbooks", func(t *testing.T) { t.Parallel(); testRunbookCalls(t) })
	t.Run("refusal", func(t *testing.T) { t.Parallel(); testCallOfRefusal(t) })
	t.Run("alert", func(t *testing.T) { t.Parallel(); testCommandsOfAlerts(t, g) })
}

func awaitCallsOfCheck(t *testing.T, g *stack.Guard, table *stack.Table) (calls []string) {
	eventually(t, func() error {
		out, _ := g.Command(t.Context(), "pinot-exporter", "check", table.Name, "--pinot.controller-url="+cluster.ControllerURL,
			"--kafka.enabled", "--max-stall=10s").Output() // it exits 2 on a stall
		if calls = commandtest.In(string(out), table.Name); !strings.Contains(string(out), "Call:") {
			return fmt.Errorf("no call in %s", out)
		}
		t.Log(string(out))
		return nil
	})
	return calls
}

// send returns the status of the reply to a curl command, and its body.
func send(t *testing.T, call string) (int, string) {
	t.Helper()
	if !strings.Contains(call, cluster.ControllerURL+"/") {
		t.Fatalf("%s is not for the cluster's controller", call)
	}
	out := string(got(exec.CommandContext(t.Context(), "sh", "-c", call+` --silent --write-out '%{http_code}'`).Output())(t))
	body, code := out[:len(out)-3], out[len(out)-3:]
	t.Logf("%s\n%s %.200s", call, code, body)
	return got(strconv.Atoi(code))(t), body
}

func accepted(t *testing.T, call string) {
	t.Helper()
	if status, body := send(t, call); status != http.StatusOK || strings.Contains(body, `"FAILED"`) {
		t.Errorf("%s: %d %s", call, status, body)
	}
}

// fromRelease finds a call that the runbooks give only from some release on.
var fromRelease = regexp.MustCompile("`curl [^`]*`, from Pinot 1\\.(\\d)")

func testRunbookCalls(t *testing.T) {
	text := fromRelease.ReplaceAllStringFunc(string(got(os.ReadFile("../docs/runbooks.md"))(t)), func(call string) string {
		if minor := got(strconv.Atoi(fromRelease.FindStringSubmatch(call)[1]))(t); !cluster.AtLeast(1, minor) {
			return ""
		}
		return call
	})
	table := newTable(t, stack.TableSpec{Name: "runbook_calls", Partitions: 1, FlushRows: 1000})
	afterOneCommit(t, table)
	var info struct{ ClusterName string }
	must(t, json.Unmarshal(got(cluster.Get(t.Context(), "/cluster/info"))(t), &info))
	sent := map[string]bool{}
	for _, call := range commandtest.In(text, "TABLE") {
		if !strings.HasPrefix(call, "curl") || sent[call] {
			continue
		}
		sent[call] = true
		segment := newestSegment(t, table, 0)
		if strings.Contains(call, "/reload") {
			segment = firstSegment(t, table)
		}
		_, sequence := got(table.IdealState(t.Context()))(t).Newest(0)
		if strings.Contains(call, "/forceCommit") {
			produceMore(t, table)
			must(t, table.AwaitExactlyOnce(t.Context()))
		}
		fill := strings.NewReplacer("CONTROLLER", cluster.ControllerURL, "CLUSTER", info.ClusterName,
			"TABLE", table.Name, "SEGMENT", segment, "SERVER", cluster.Servers[0].Instance)
		accepted(t, fill.Replace(call))
		if strings.Contains(call, "/forceCommit") {
			awaitSequence(t, table, sequence+1)
		}
	}
	if len(sent) < 10 {
		t.Errorf("the runbooks have only the calls %v", sent)
	}
	if cluster.AtLeast(1, 4) {
		call := pinot.RunValidation(table.Name, true).Curl(cluster.ControllerURL)
		accepted(t, call)
		status, _ := send(t, strings.Replace(call, " -H 'Content-Type: application/json'", "", 1))
		must(t, same("the status without the header", status, http.StatusUnsupportedMediaType))
	}
}

// A refusal prints this call where a segment must be given up before a restart.
func testCallOfRefusal(t *testing.T) {
	table := newTable(t, stack.TableSpec{Name: "refusal_call", Partitions: 1})
	produced(t, table, 10)
	accepted(t, pinot.TakeOffline(newestSegment(t, table, 0), cluster.Servers[0].Instance, "0").Curl(cluster.ControllerURL))
	must(t, table.AwaitState(t.Context(), 0, "OFFLINE", 1))
}

// The note is that of another installation, which has died. Before 1.3 a pause has none.
func testCommandsOfAlerts(t *testing.T, g *stack.Guard) {
	if !cluster.AtLeast(1, 3) {
		t.Skip("a pause has no comment")
	}
	table, stop := fault{name: "overdue"}.start(t, g, "calls_")
	must(t, table.Post(t.Context(), "pauseConsumption?comment=pinot-guard+installation=gone+token=t+deadline=2020-01-01T00:00:00Z"))
	awaitAlertAdvice(t, g, "PinotGuardPauseOverdue", table, "curl -X POST "+cluster.ControllerURL)
	must(t, table.AwaitState(t.Context(), 0, "CONSUMING", 0))
	must(t, table.AwaitState(t.Context(), 1, "CONSUMING", 0))
	alert := got(g.Firing(t.Context(), "PinotGuardPauseOverdue", table.Name))(t)[0]
	accepted(t, commandtest.In(alert.Annotations["check"], table.Name)[0])
	stop()
	endsWell(t, g, table)
}
