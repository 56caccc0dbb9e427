//go:build e2e

package routing

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func TestRoutingOnRunningPrograms(t *testing.T) {
	simulator := pinottest.New()
	controller := httptest.NewServer(simulator)
	t.Cleanup(controller.Close)
	orders := simulator.AddTable(pinottest.TableSpec{Name: "orders", Rate: 100})
	g, err := stack.StartGuard(t.Context(), controller.URL, stack.GuardSpec{Tables: ".*"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(g.Logs(40))
		}
		g.Stop()
	})
	orders.TakeOffline(1)

	t.Run("a stall inhibits its own table's lag, and text stays text", func(t *testing.T) { testInhibition(t, g) })
	t.Run("a hung server inhibits its own cluster's alert on silent servers", func(t *testing.T) { testHungServer(t, g) })
	t.Run("a partition that is down reaches the remediator and the pager", func(t *testing.T) { testPartitionDown(t, g) })
	t.Run("promtool accepts the metrics", func(t *testing.T) { testMetrics(t, g) })
}

func testInhibition(t *testing.T, g *stack.Guard) {
	_, err := stack.Call(t.Context(), http.MethodPost, g.AlertmanagerURL+"/api/v2/alerts", `[
		{"labels": {"alertname": "PinotStalledCommit", "cluster": "a", "table": "stalled"}, "annotations": {"summary": "<!channel> & co"}},
		{"labels": {"alertname": "PinotCriticalLag", "cluster": "a", "table": "stalled"}},
		{"labels": {"alertname": "PinotCriticalLag", "cluster": "a", "table": "lagging"}},
		{"labels": {"alertname": "PinotCriticalLag", "cluster": "b", "table": "stalled"}}]`)
	if err != nil {
		t.Fatal(err)
	}
	awaitSlack(t, g, "PinotCriticalLag in a: lagging")
	awaitSlack(t, g, "PinotCriticalLag in b: stalled")
	awaitSlack(t, g, strings.ReplaceAll("&lt;!channel&gt; &amp; co", "&", `\u0026`))
	if inhibited := g.Slack.Messages("PinotCriticalLag in a", "Table: stalled"); len(inhibited) > 0 {
		t.Errorf("lag was not inhibited by the table's stall: %s", inhibited)
	}
}

func testHungServer(t *testing.T, g *stack.Guard) {
	_, err := stack.Call(t.Context(), http.MethodPost, g.AlertmanagerURL+"/api/v2/alerts", `[
		{"labels": {"alertname": "PinotServerHung", "cluster": "a", "server": "Server_a_8098"}},
		{"labels": {"alertname": "PinotServersNotAnswering", "cluster": "a"}},
		{"labels": {"alertname": "PinotServersNotAnswering", "cluster": "b"}}]`)
	if err != nil {
		t.Fatal(err)
	}
	awaitSlack(t, g, "PinotServerHung in a")
	awaitSlack(t, g, "PinotServersNotAnswering in b")
	if inhibited := g.Slack.Messages("PinotServersNotAnswering in a"); len(inhibited) > 0 {
		t.Errorf("one hung server raised two alerts: %s", inhibited)
	}
}

func testPartitionDown(t *testing.T, g *stack.Guard) {
	awaitSlack(t, g, "PinotPartitionDown", "orders", "all_replicas_offline")
	if _, err := g.AwaitOutcome(t.Context(), stack.Patience, "orders", "dry_run", ""); err != nil {
		t.Error(err)
	}
}

func testMetrics(t *testing.T, g *stack.Guard) {
	for _, address := range []string{g.ExporterURL, g.RemediatorURL} {
		metrics, err := stack.Call(t.Context(), http.MethodGet, address+"/metrics", "")
		if err != nil {
			t.Fatal(err)
		}
		lint := program(t, "promtool", "check", "metrics")
		lint.Stdin = bytes.NewReader(metrics)
		if out, err := lint.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
	}
}

func awaitSlack(t *testing.T, g *stack.Guard, texts ...string) {
	t.Helper()
	err := stack.Await(t.Context(), stack.Patience, func() error {
		if len(g.Slack.Messages(texts...)) == 0 {
			return fmt.Errorf("no Slack message has %q; have %s", texts, g.Slack.Messages())
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
