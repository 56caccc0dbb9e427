//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

var screenshots = flag.String("screenshots", "", "a folder for TestPage's screenshots")

func chromium(t *testing.T, args ...string) string {
	must(t, tools.Require("chromium"))
	flags := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--hide-scrollbars", "--user-data-dir=" + t.TempDir()}
	if os.Geteuid() == 0 { // it will not start as root otherwise
		flags = append(flags, "--no-sandbox")
	}
	return string(got(exec.CommandContext(t.Context(), "chromium", append(flags, args...)...).Output())(t))
}

// TestPage uses the simulator, which lets it put markup where real Pinot would not.
func TestPage(t *testing.T) {
	const markup = `<img src=x onerror="document.title='run'"><b>bold</b>`
	simulator := pinottest.New()
	controller := httptest.NewServer(simulator)
	t.Cleanup(controller.Close)
	orders := simulator.AddTable(pinottest.TableSpec{Name: "orders", Rate: 100})
	payments := simulator.AddTable(pinottest.TableSpec{Name: "payments", Rate: 100, Upsert: "PARTIAL"})
	simulator.AddTable(pinottest.TableSpec{Name: "clicks"}).Pause("ADMINISTRATIVE", markup)
	g := got(stack.StartGuard(t.Context(), controller.URL, stack.GuardSpec{Tables: ".*", Live: true}))(t)
	t.Cleanup(g.Stop)

	must(t, g.AwaitSeries(t.Context(), `pinot_table_rows{table="orders"} > 0`))
	orders.KillConsumers(0, 1)
	payments.TakeOffline(1)
	got(stack.Call(t.Context(), http.MethodPost, g.RemediatorURL+"/webhook", fmt.Sprintf(`{"alerts": [
		{"labels": {"alertname": "PinotStalledCommit", "table": "clicks"}, "annotations": {"summary": %q}},
		{"labels": {"alertname": "PinotStalledCommit", "table": "<img src=x>"}}]}`, markup), "Authorization", "Bearer "+stack.Key))(t)
	healed := got(g.AwaitOutcome(t.Context(), stack.Patience, "orders", "healed", ""))(t)
	got(g.AwaitOutcome(t.Context(), stack.Patience, "payments", "refused", "order_sensitive_upsert"))(t)
	paused := got(g.AwaitOutcome(t.Context(), stack.Patience, "clicks", "refused", "paused_by_others"))(t)

	site := strings.Replace(g.RemediatorURL, "://", "://anyone:"+stack.Key+"@", 1)
	for name, page := range map[string]struct {
		path  string
		wants []string
	}{
		"list": {"/", []string{fmt.Sprintf(`href="incidents/%d"`, healed.ID), "consumer_dead", "order_sensitive_upsert", "&lt;img src=x&gt;", "!<img", "!<form"}},
		"healed": {fmt.Sprint("/incidents/", healed.ID), []string{"Time to heal", "Broker rows", `<li class="alert">`, `<li class="evidence">`,
			"/reset?targetInstance=Server_pinot-1_8098: accepted", `<li class="proof">`}},
		"paused":  {fmt.Sprint("/incidents/", paused.ID), []string{"<title>clicks, incident", "&lt;b&gt;bold&lt;/b&gt;", "!<img", "!<b>bold"}},
		"filter":  {"/?table=%22%3E%3Cimg%20src=x%3E", []string{"None so far", "!<img"}},
		"missing": {"/incidents/999", []string{"No such incident"}},
	} {
		dom := chromium(t, "--dump-dom", site+page.path)
		if missing := clitest.Missing(dom, page.wants...); missing != nil {
			t.Errorf("%s: want %q in\n%s", name, missing, dom)
		}
		for suffix, size := range map[string]string{"": "1120,700", "-narrow": "500,1000"} {
			if *screenshots != "" {
				chromium(t, "--window-size="+size, "--screenshot="+filepath.Join(*screenshots, name+suffix+".png"), site+page.path)
			}
		}
	}
	if dom := chromium(t, "--dump-dom", g.RemediatorURL); strings.Contains(dom, "orders") {
		t.Errorf("the page opened without the key:\n%s", dom)
	}
}
