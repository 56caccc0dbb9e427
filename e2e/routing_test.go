//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
)

func TestRouting(t *testing.T) {
	amtool := got(tools.Program(t.Context(), "amtool"))(t)
	for alert, want := range map[string]string{
		"PinotStalledCommit": "remediator,chat", "PinotCriticalLag": "remediator,chat", "PinotNoConsumingSegments": "remediator,chat",
		"PinotFreshnessBreached": "remediator,chat", "PinotPartitionDown": "pager", "PinotGuardHeartbeat": "remediator,nobody", "PinotExporterDown": "chat",
		"PinotRepairLostRows": "pager", "PinotRecordsMissing": "remediator,chat", "PinotReplicasDiverged": "chat",
	} {
		out := got(exec.Command(amtool, "config", "routes", "test", "--config.file", filepath.Join(stack.Root(), "alerts", "alertmanager.yml"), "alertname="+alert).Output())(t)
		if receivers := strings.TrimSpace(string(out)); receivers != want {
			t.Errorf("%s goes to %s, not %s", alert, receivers, want)
		}
	}

	g := startGuard(t, stack.GuardSpec{Tables: "none"})
	got(stack.Call(t.Context(), http.MethodPost, g.AlertmanagerURL+"/api/v2/alerts", `[
		{"labels": {"alertname": "PinotStalledCommit", "cluster": "a", "table": "stalled"}, "annotations": {"summary": "<!channel> & co"}},
		{"labels": {"alertname": "PinotCriticalLag", "cluster": "a", "table": "stalled"}},
		{"labels": {"alertname": "PinotCriticalLag", "cluster": "a", "table": "lagging"}},
		{"labels": {"alertname": "PinotCriticalLag", "cluster": "b", "table": "stalled"}}]`))(t)
	awaitSlack(t, g, "PinotCriticalLag in a: lagging")
	awaitSlack(t, g, "PinotCriticalLag in b: stalled")
	awaitSlack(t, g, strings.ReplaceAll("&lt;!channel&gt; &amp; co", "&", `\u0026`))
	if inhibited := g.Slack.Messages("PinotCriticalLag in a", "Table: stalled"); len(inhibited) > 0 {
		t.Errorf("lag was not inhibited by the table's stall: %s", inhibited)
	}

	promtool := got(tools.Program(t.Context(), "promtool"))(t)
	for _, address := range []string{g.ExporterURL, g.RemediatorURL} {
		lint := exec.Command(promtool, "check", "metrics")
		lint.Stdin = strings.NewReader(string(got(stack.Call(t.Context(), http.MethodGet, address+"/metrics", ""))(t)))
		if out, err := lint.CombinedOutput(); err != nil {
			t.Error(fmt.Errorf("%w: %s", err, out))
		}
	}
}
