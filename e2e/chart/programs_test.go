//go:build e2e

package chart

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func startPinot(t *testing.T) (*pinottest.Cluster, string) {
	simulator := pinottest.New()
	controller := httptest.NewServer(simulator)
	t.Cleanup(controller.Close)
	return simulator, controller.URL
}

// The read key is a file that only the remediator has, although both programs read the config that names it.
const withSecrets = `
pinot:
  controllerURLs: [%s]
  tableExclude: ['^private$']
config:
  webhook: {read_key_file: /etc/pinot-guard-secrets/read-key}
  remediation: {keep_incidents: 2000000}
exporter: {shards: 2, existingSecret: exporter-login}
remediator:
  autoRemediate: true
  dryRun: false
  externalURL: https://guard.example.com
  existingSecret: remediator-login
  fileSecrets: [files]
  extraArgs: [--observe.window=2s]
`

func TestChartRunsThePrograms(t *testing.T) {
	simulator := pinottest.New()
	controller := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer pinot-token" {
			http.Error(w, "log in", http.StatusUnauthorized)
			return
		}
		simulator.ServeHTTP(w, r)
	}))
	t.Cleanup(controller.Close)
	for _, name := range []string{"clicks", "payments", "private", "views", "visits"} {
		simulator.AddTable(pinottest.TableSpec{Name: name, Rate: 100})
	}
	orders := simulator.AddTable(pinottest.TableSpec{Name: "orders", Rate: 100})

	n := newNamespace(t).restricted()
	const login = "--from-literal=PINOT_CONTROLLER_AUTH_TOKEN=pinot-token"
	n.kubectl("create", "secret", "generic", "exporter-login", login)
	n.kubectl("create", "secret", "generic", "remediator-login", login, "--from-literal=PINOT_GUARD_WEBHOOK_KEY="+webhookKey)
	n.kubectl("create", "secret", "generic", "files", "--from-literal=read-key=from-a-file")
	notes := n.helm("install", fmt.Sprintf(withSecrets, controller.URL))

	var exporters []container
	for shard := range 2 {
		exporter := n.createPod(fmt.Sprint("deployment/pinot-guard-exporter-", shard)).start("exporter")
		exporter.AwaitMetrics(t, "pinot_up 1", fmt.Sprintf(`pinot_exporter_shards{shard="%d"} 2`, shard))
		if exporter.hasToken() {
			t.Error("the exporter has a service account's token")
		}
		exporters = append(exporters, exporter)
	}
	clitest.Await(t, func() string { return reportedTables(t, exporters) }, "[clicks orders payments views visits]")

	remediator := n.createPod(remediatorSet).start("remediator")
	remediator.AwaitMetrics(t, "pinot_remediator_live 1", "pinot_remediator_journal_writable 1", `url="https://guard.example.com`)
	if remediator.hasToken() {
		t.Error("the remediator has a service account's token, although restarts are off")
	}
	if status, page := remediator.Call(t, http.MethodGet, "/", "", "Authorization", "Bearer from-a-file"); status != http.StatusOK {
		t.Errorf("the page answers the read key with %d: %s", status, page)
	}

	orders.TakeOffline(0)
	wantText(t, remediator.exec(commandInNotes(t, notes, "status")...), "Cannot tell: no heartbeat", "exit 3")
	wantText(t, remediator.exec(append(commandInNotes(t, notes, "heal"), "--yes")...), "Healed by validate", "exit 0")
	if len(simulator.Changes()) == 0 {
		t.Error("heal changed nothing in Pinot")
	}
}

// reportedTables lists a table once for each exporter that reports it.
func reportedTables(t *testing.T, exporters []container) string {
	var tables []string
	for _, exporter := range exporters {
		_, metrics := exporter.Call(t, http.MethodGet, "/metrics", "")
		for _, match := range regexp.MustCompile(`pinot_table_status\{.*table="(\w+)"`).FindAllStringSubmatch(metrics, -1) {
			tables = append(tables, match[1])
		}
	}
	slices.Sort(tables)
	return fmt.Sprint(tables)
}

// commandInNotes returns what the notes tell people to run in the remediator's pod, for the table orders.
func commandInNotes(t *testing.T, notes, command string) []string {
	match := regexp.MustCompile(remediatorSet + ` -- (pinot-remediator ` + command + `.*)`).FindStringSubmatch(notes)
	if match == nil {
		t.Fatalf("the notes do not say how to run %s:\n%s", command, notes)
	}
	return strings.Fields(strings.NewReplacer("TABLE", "orders", "$USER", "ada").Replace(match[1]))
}
