//go:build e2e

package routing

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
)

// receivers has where an alert goes. Labels other than its name follow it, after a space.
var receivers = map[string]string{
	"PinotStalledCommit":       "remediator,chat",
	"PinotCriticalLag":         "remediator,chat",
	"PinotNoConsumingSegments": "remediator,chat",
	"PinotFreshnessBreached":   "remediator,chat",
	"PinotRecordsMissing":      "remediator,chat",
	"PinotServerDown":          "remediator,chat",
	"PinotServerHung":          "remediator,chat",
	"PinotGuardHeartbeat":      "remediator,nobody",
	"PinotPartitionDown":       "pager",
	"PinotRepairLostRows":      "pager",
	"PinotServerNotBack":       "pager",
	"PinotReplicaStuck":        "pager",
	"PinotReplicaShort":        "chat",
	"PinotStormBrake":          "chat",
	"PinotExporterDown":        "chat",
	"PinotReplicasDiverged":    "remediator,chat",
	"PinotCopiesMissing":       "remediator,chat",
}

func TestRoutingOfEachAlert(t *testing.T) {
	config := filepath.Join(stack.Root(), "alerts", "alertmanager.yml")
	for alert, want := range receivers {
		args := append([]string{"config", "routes", "test", "--config.file", config}, strings.Fields("alertname="+alert)...)
		var problems strings.Builder
		amtool := program(t, "amtool", args...)
		amtool.Stderr = &problems
		out, err := amtool.Output()
		if err != nil {
			t.Fatalf("amtool: %v: %s", err, &problems)
		}
		if got := strings.TrimSpace(string(out)); got != want {
			t.Errorf("%s goes to %s, not %s", alert, got, want)
		}
	}
}

func program(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	path, err := tools.Program(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	return exec.CommandContext(t.Context(), path, args...)
}
