//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"html"
	"math"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// TestOnCall has the shipped rules and routes, and a remediator in dry run.
func TestOnCall(t *testing.T) {
	const apart, pagesWithin = 20 * time.Second, 30 * time.Second
	g := startGuard(t, stack.GuardSpec{Tables: "oncall_.*", Shipped: true, Kafka: true, Config: "owners: [{match: oncall_dead, tier: gold}, {team_from_tenant: true}]"})
	dead := newTable(t, stack.TableSpec{Name: "oncall_dead", Partitions: 1, Replicas: 1, FlushRows: 1000})
	inError := newTable(t, stack.TableSpec{Name: "oncall_error", Partitions: 1, FlushRows: 1000})
	offline := newTable(t, stack.TableSpec{Name: "oncall_offline", Partitions: 1})
	faults := map[*stack.Table]func(testing.TB, *stack.Table){dead: killThread, inError: failStart, offline: takeAllOffline}
	awaitHealthy(t, g, offline)

	for i, table := range []*stack.Table{dead, inError, offline} {
		t.Run(table.Name, func(t *testing.T) {
			t.Parallel()
			time.Sleep(time.Duration(i) * apart)
			faults[table](t, table)
			if table == dead && goesSilent() {
				time.Sleep(2 * time.Minute) // it takes four to tell it from a build
			}
			alert := got(g.AwaitAlert(t.Context(), "PinotPartitionDown", table.Name))(t)
			fired := time.Now()
			awaitSlack(t, g, "PinotPartitionDown in pinot: "+table.Name)
			if took := time.Since(fired); took > pagesWithin {
				t.Errorf("it paged %s after it fired", took)
			}
			page := pageText(t, g.Slack.Messages("PinotPartitionDown in pinot: " + table.Name)[0])
			t.Log(page)
			must(t, same("team", alert.Labels["team"], "DefaultTenant"))
			openLinks(t, page, table)
			switch {
			case table == dead && cluster.AtLeast(1, 5):
				must(t, same("tier", alert.Labels["tier"], "gold"))
				hasException(t, g, page, table)
			case table != offline: // its fault is injected at the controller, so no server logs it
				followLogSearch(t, page)
			}
		})
	}
}

func pageText(t *testing.T, body string) string {
	var message struct{ Attachments []struct{ Text string } }
	must(t, json.Unmarshal([]byte(body), &message))
	return message.Attachments[0].Text
}

func hasException(t *testing.T, g *stack.Guard, page string, table *stack.Table) {
	const class, exception = "IllegalStateException", "Cannot create output dir"
	wantText(t, page, "Exception: `"+class+"`", "!"+exception)
	awaitSlack(t, g, table.Name, "Pinot's exception: "+class)
	if leaks := g.Slack.Messages(exception); len(leaks) > 0 {
		t.Errorf("Slack has the message: %s", leaks)
	}
	incident := got(stack.Call(t.Context(), http.MethodGet, g.RemediatorURL+"/api/v1/incidents?table="+table.Name, "", "Authorization", "Bearer "+stack.ReadKey))(t)
	check, _ := g.Command(t.Context(), "pinot-exporter", "check", table.Name, "--window=4s", "--pinot.controller-url="+cluster.ControllerURL).CombinedOutput()
	for _, text := range [][]byte{incident, check} {
		if !strings.Contains(string(text), exception) {
			t.Errorf("no exception in %s", text)
		}
	}
}

// followLogSearch does what the page says.
func followLogSearch(t *testing.T, page string) {
	search := regexp.MustCompile(`Log: Search the log of (\S+), before .* UTC, for (\S+) and "(.+)"`).FindStringSubmatch(page)
	if search == nil {
		t.Fatalf("the page does not say where to search: %s", page)
	}
	server := cluster.Servers[slices.IndexFunc(cluster.Servers, func(s *stack.Server) bool { return s.Instance == search[1] })]
	for line := range strings.Lines(server.Log(math.MaxInt)) {
		if strings.Contains(line, search[2]) && strings.Contains(line, search[3]) {
			return
		}
	}
	t.Errorf("no line of that log has %q", search[2:])
}

// openLinks has no Grafana, so it checks that the dashboard and its variables exist.
func openLinks(t *testing.T, page string, table *stack.Table) {
	links := map[string]*url.URL{}
	for _, link := range regexp.MustCompile(`<(http\S+)\|(\w+)>`).FindAllStringSubmatch(page, -1) {
		links[link[2]] = got(url.Parse(html.UnescapeString(link[1])))(t)
	}
	if len(links) != 3 {
		t.Fatalf("the page has the links %v", links)
	}
	holds := func(text []byte, want string) {
		if !strings.Contains(string(text), want) {
			t.Errorf("no %s in %.2000s", want, text)
		}
	}
	runbook := links["Runbook"]
	holds(got(stack.Call(t.Context(), http.MethodGet, runbook.String(), ""))(t), fmt.Sprintf("id=%q", runbook.Fragment))
	holds(got(stack.Call(t.Context(), http.MethodGet, links["Incident"].String(), "", "Authorization", "Bearer "+stack.ReadKey))(t), table.Name)

	dashboard := got(os.ReadFile(filepath.Join(stack.Root(), "dashboards", "table.json")))(t)
	holds(dashboard, fmt.Sprintf(`"uid": %q`, path.Base(links["Dashboard"].Path)))
	must(t, same("the dashboard's table", links["Dashboard"].Query().Get("var-table"), table.Name))
	for name := range links["Dashboard"].Query() {
		holds(dashboard, fmt.Sprintf(`"name": %q`, strings.TrimPrefix(name, "var-")))
	}
}
