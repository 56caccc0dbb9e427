//go:build e2e

package chart

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
)

// rules returns the stored PrometheusRule as a rule file.
func (n namespace) rules() string {
	var object struct{ Spec json.RawMessage }
	n.get("prometheusrule/pinot-guard", &object)
	return string(object.Spec)
}

// mergedRoutes returns the Alertmanager config that the operator makes of a user's own and the stored AlertmanagerConfig.
func (n namespace) mergedRoutes(own string) string {
	builder, err := tools.OperatorConfigBuilder(n.t.Context())
	must(n.t, err)
	version := regexp.MustCompile(`version (\d+\.\d+\.\d+)`).FindStringSubmatch(run(n.t, tool(n.t, "alertmanager"), "--version"))
	if version == nil {
		n.t.Fatal("Alertmanager does not say its version")
	}
	added := n.kubectl("get", "alertmanagerconfig/pinot-guard", "--output=yaml")
	secret := n.kubectl("get", "secret/pinot-guard", "--output=yaml")
	return run(n.t, builder, version[1], writeTemp(n.t, own), writeTemp(n.t, added), writeTemp(n.t, secret))
}

type relabeling struct {
	Action      string `json:"action"`
	TargetLabel string `json:"targetLabel"`
	Replacement string `json:"replacement"`
}

// The operator adds the namespace, and applies the ServiceMonitor's relabelings.
const scrapeJob = `
  - job_name: %s
    scrape_interval: %s
    static_configs: [{targets: [%q], labels: {namespace: %s}}]
    relabel_configs: %s
`

// scrapeJobs does the operator's work on the stored ServiceMonitor. It takes the containers by the names of their ports.
func (n namespace) scrapeJobs(containers map[string]container) string {
	var monitor struct {
		Spec struct {
			Endpoints []struct {
				Port, Interval string
				Relabelings    []relabeling
			}
		}
	}
	n.get("servicemonitor/pinot-guard", &monitor)
	var jobs strings.Builder
	for _, endpoint := range monitor.Spec.Endpoints {
		relabelings, err := json.Marshal(endpoint.Relabelings)
		must(n.t, err)
		text := strings.ReplaceAll(string(relabelings), "targetLabel", "target_label")
		fmt.Fprintf(&jobs, scrapeJob, endpoint.Port, endpoint.Interval, containers[endpoint.Port].address, n.name, text)
	}
	return jobs.String()
}

const prometheusConfig = `
rule_files: [%s]
alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}
scrape_configs: %s
`

// startMonitoring runs Prometheus and Alertmanager until the test ends. It returns once the rules know the page's address, which the alerts link to.
func startMonitoring(t *testing.T, rules, scrapeJobs, routes string) {
	programs, err := stack.NewPrograms()
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(programs.Logs(20))
		}
		programs.Stop()
	})
	start := func(name, address, config string, args ...string) {
		args = append(args, "--config.file="+writeTemp(t, config), "--web.listen-address="+address)
		must(t, programs.Start(t.Context(), name, args, func() error {
			_, err := stack.Call(t.Context(), http.MethodGet, "http://"+address+"/-/ready", "")
			return err
		}))
	}
	must(t, tools.LinkShare(tool(t, "alertmanager"), programs.Dir()))
	alertmanager := stack.FreeAddress()
	start("alertmanager", alertmanager, routes, "--storage.path=alerts", "--cluster.listen-address=")
	config := fmt.Sprintf(prometheusConfig, writeTemp(t, rules), alertmanager, scrapeJobs)
	prometheus := stack.FreeAddress()
	start("prometheus", prometheus, config, "--storage.tsdb.path="+filepath.Join(programs.Dir(), "series"))
	must(t, (&stack.Guard{PrometheusURL: "http://" + prometheus}).AwaitSeries(t.Context(), "pinot_guard:page"))
}
