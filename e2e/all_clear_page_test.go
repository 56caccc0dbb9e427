//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
)

// pageReload is how much later a page that is open in a browser shows a change.
const pageReload = 10 * time.Second

const allClearHeadline = "All clear"

// TestAllClearPage breaks one link of the chain after another, with the shipped settings.
func TestAllClearPage(t *testing.T) {
	must(t, tools.Require("chromium"))
	table := newTable(t, stack.TableSpec{Name: "all_clear_page"})
	feed(t, table, 20)
	g := startGuard(t, stack.GuardSpec{Tables: table.Name, Kafka: true, Shipped: true})
	awaitHeadline(t, g, "at first", 4*time.Minute, allClearHeadline)

	g.Exporter.Stop(syscall.SIGKILL)
	awaitHeadline(t, g, "without the exporter", 90*time.Second-pageReload, "an exporter is down")
	must(t, g.Exporter.Start())
	awaitHeadline(t, g, "with the exporter back", 4*time.Minute, allClearHeadline)

	// The kernel goes on accepting connections for a process that is stopped.
	cluster.Controller.Signal(syscall.SIGSTOP)
	t.Cleanup(func() { cluster.Controller.Signal(syscall.SIGCONT) })
	awaitHeadline(t, g, "while the controller hangs", 45*time.Second-pageReload, "Pinot('s answer is overdue| does not answer)")
	cluster.Controller.Signal(syscall.SIGCONT)
	awaitHeadline(t, g, "with the controller back", 4*time.Minute, allClearHeadline)

	server := cluster.Servers[1]
	whileDown(t, server.Process, func() {
		awaitHeadline(t, g, "with a dead server", 3*time.Minute, "1 server is down")
		wantText(t, got(g.Headline(t.Context()))(t).Text, "At fault", server.Instance)
		neverFired(t, g, "PinotServerDown", ".*")
	})
}

// awaitHeadline asks the API until the headline matches a pattern, as a browser takes seconds to start. Then Chromium must show the same.
func awaitHeadline(t *testing.T, g *stack.Guard, moment string, limit time.Duration, want string) {
	t.Helper()
	began := time.Now()
	pattern := regexp.MustCompile("(?i)" + want)
	check := func() error {
		status, err := stack.Call(t.Context(), http.MethodGet, g.RemediatorURL+"/api/v1/status", "", "Authorization", "Bearer "+stack.ReadKey)
		if err != nil || !pattern.Match(status) {
			return fmt.Errorf("%s, the status lacks %q (%v): %s", moment, want, err, status) //nolint:errorlint // it may be nil
		}
		took := time.Since(began)
		shown, err := g.Headline(t.Context())
		if err != nil {
			return err
		}
		if shown.Green != (want == allClearHeadline) || !pattern.MatchString(shown.Text) {
			return fmt.Errorf("%s, want %q, and Chromium shows %+v", moment, want, shown)
		}
		t.Logf("%s, after %s: %s", moment, took.Round(time.Second), shown.Text)
		return nil
	}
	must(t, stack.Await(t.Context(), limit, check))
}
