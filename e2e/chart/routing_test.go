//go:build e2e

package chart

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// onlyADefault is the config of a user who has no route at all.
const onlyADefault = `
route: {receiver: people, group_by: [alertname], group_wait: 1s}
receivers: [{name: people, webhook_configs: [{url: %q}]}]
`

func TestChartLeavesAlertsToTheDefaultReceiver(t *testing.T) {
	n := newNamespace(t)
	n.helm("install", "")
	n.wantAlertsLeftToPeople()

	example := writeTemp(t, n.mergedRoutes(readFile(t, filepath.Join(stack.Root(), "deploy", "kubernetes", "alertmanager-example.yml"))))
	n.wantRoute(example, "alertname=PinotStalledCommit", "chat")
	n.wantRoute(example, "alertname=PinotStalledCommit only_for=remediator", n.ourReceiver()+",null")
	for _, alert := range n.ruleList() {
		if alert.Labels["severity"] == "critical" {
			n.wantRoute(example, "alertname="+alert.Alert, "pagerduty")
		}
	}
}

// wantAlertsLeftToPeople asks amtool where each alert of the stored rules goes.
func (n namespace) wantAlertsLeftToPeople() {
	config := writeTemp(n.t, n.mergedRoutes(fmt.Sprintf(onlyADefault, "http://127.0.0.1/unused")))
	var forRemediator []string
	for _, rule := range n.ruleList() {
		switch {
		case rule.Alert == "":
		case rule.Labels["only_for"] == "":
			n.wantRoute(config, "alertname="+rule.Alert, "people")
		default:
			n.wantRoute(config, "alertname="+rule.Alert+" only_for="+rule.Labels["only_for"], n.ourReceiver())
			forRemediator = append(forRemediator, rule.Alert)
		}
	}
	wantText(n.t, fmt.Sprint(forRemediator), "PinotStalledCommit", "PinotServerDown", "PinotServerHung", "PinotGuardHeartbeat")
}

func (n namespace) ourReceiver() string { return n.name + "/pinot-guard/remediator" }

func (n namespace) wantRoute(configFile, labels, want string) {
	n.t.Helper()
	args := append([]string{"config", "routes", "test", "--config.file=" + configFile, "namespace=" + n.name}, strings.Fields(labels)...)
	if got := strings.TrimSpace(run(n.t, tool(n.t, "amtool"), args...)); got != want {
		n.t.Errorf("%s goes to %s, not %s", labels, got, want)
	}
}

// An inbox keeps what a webhook receiver is sent.
type inbox struct {
	mu   sync.Mutex
	text strings.Builder
}

func (i *inbox) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	_, _ = io.Copy(&i.text, r.Body) // the test misses what was cut off
}

func (i *inbox) String() string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.text.String()
}

const live = `
cluster: prod
pinot: {controllerURLs: [%s]}
remediator: {autoRemediate: true, dryRun: false, externalURL: "https://guard.example.com"}
`

func TestChartHealsAStallAndTellsPeople(t *testing.T) {
	simulator, controller := startPinot(t)
	orders := simulator.AddTable(pinottest.TableSpec{Name: "orders", Rate: 100})
	people := &inbox{}
	receiver := httptest.NewServer(people)
	t.Cleanup(receiver.Close)

	n := newNamespace(t).restricted()
	n.helm("install", fmt.Sprintf(live, controller))
	exporter := n.createPod("deployment/pinot-guard-exporter-0").start("exporter")
	remediator := n.createPod(remediatorSet).start("remediator")
	routes := n.mergedRoutes(fmt.Sprintf(onlyADefault, receiver.URL))
	routes = replace(t, routes, "http://pinot-guard-remediator."+n.name+".svc:9781", remediator.URL)
	startMonitoring(t, n.rules(), n.scrapeJobs(map[string]container{"exporter": exporter, "remediator": remediator}), routes)

	orders.TakeOffline(0)
	healed := regexp.MustCompile(`orders.*healed`)
	must(t, stack.Await(t.Context(), 4*time.Minute, func() error {
		if history := remediator.exec("pinot-remediator", "history"); !healed.MatchString(history) {
			return fmt.Errorf("orders is not healed:\n%s", history)
		}
		return nil
	}))
	clitest.Await(t, people.String, `"alertname":"PinotStalledCommit"`, `"cluster":"prod"`, "https://guard.example.com", "!only_for", "!PinotGuardHeartbeat")
}
