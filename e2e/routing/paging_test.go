//go:build e2e

package routing

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func TestRoutingToPagerDuty(t *testing.T) {
	const event = `"event_action":"trigger"`
	simulator := pinottest.New()
	controller := httptest.NewServer(simulator)
	t.Cleanup(controller.Close)
	orders := simulator.AddTable(pinottest.TableSpec{Name: "orders", Replicas: 1})
	g, err := stack.StartGuard(t.Context(), controller.URL, stack.GuardSpec{Tables: ".*", PagerDuty: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.Stop)

	// A page is sent once, and has the remediator's links only if that has been scraped.
	if err := g.AwaitSeries(t.Context(), `pinot_guard:page{url=%q}`, g.RemediatorURL); err != nil {
		t.Fatal(err)
	}
	orders.KillConsumers(0)
	awaitSlack(t, g, event, `"routing_key":"demo-routing-key"`, `"summary":"orders has a partition with no consuming replica`,
		"Exception: IOException", `"href":"`+g.RemediatorURL+`/?table=orders"`, g.RemediatorURL+"/docs/runbooks.md#pinotpartitiondown")

	var alerts []string
	for i := range 8 {
		alerts = append(alerts, fmt.Sprintf(`{"labels": {"alertname": "PinotRepairFailed", "cluster": "a", "table": "failed%d"}}`, i))
	}
	if _, err := stack.Call(t.Context(), http.MethodPost, g.AlertmanagerURL+"/api/v2/alerts", "["+strings.Join(alerts, ",")+"]"); err != nil {
		t.Fatal(err)
	}
	awaitSlack(t, g, "PinotRepairFailed", "Table: failed4", "8 in all: failed5, failed6, failed7")
}
