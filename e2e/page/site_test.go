//go:build e2e

package page

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// A site is the remediator, in a folder that has no copy of the manual, and a simulated Pinot.
type site struct {
	*testing.T
	stack.Service
	dir        string
	pinot      *pinottest.Cluster
	controller *httptest.Server
}

func newSite(t *testing.T) *site {
	s := &site{T: t, dir: t.TempDir(), pinot: pinottest.New()}
	s.controller = httptest.NewServer(s.pinot)
	t.Cleanup(s.controller.Close)
	return s
}

var live = []string{"--auto-remediate", "--no-dry-run"}

func (s *site) start(config string, flags ...string) {
	bin, err := stack.Binaries()
	must(s.T, err)
	must(s.T, os.WriteFile(filepath.Join(s.dir, "guard.yml"), []byte(cmp.Or(config, "{}")), 0o600))
	command := []string{filepath.Join(bin, "pinot-remediator"), "--pinot.controller-url=" + s.controller.URL,
		"--config.file=guard.yml", "--observe.window=2s", "--pinot.max-requests-per-second=0"}
	s.Service, err = stack.StartService(s.Context(), s.dir, append(command, flags...)...)
	must(s.T, err)
	s.Cleanup(func() {
		s.Stop(syscall.SIGKILL)
		if s.Failed() {
			s.T.Log(s.Service.Log(20))
		}
	})
	s.await("/api/v1/status", `"reachable":true`)
}

func (s *site) call(method, path, body string) string {
	s.Helper()
	reply, err := stack.Call(s.Context(), method, s.URL+path, body, "Authorization", "Bearer "+stack.Key)
	must(s.T, err)
	return string(reply)
}

// await reads a route until it has the wants.
func (s *site) await(path string, wants ...string) string {
	s.Helper()
	var text string
	must(s.T, stack.Await(s.Context(), 90*time.Second, func() error {
		text = s.call(http.MethodGet, path, "")
		if missing := clitest.Missing(text, wants...); missing != nil {
			return fmt.Errorf("%s: want %q in %.2000s", path, missing, text)
		}
		return nil
	}))
	return text
}

// awaitIncident waits for a table's newest incident to have the wants, and returns the path of its page.
func (s *site) awaitIncident(table string, wants ...string) string {
	s.Helper()
	var history struct{ Incidents []struct{ ID int } }
	text := s.await("/api/v1/incidents?limit=1&table="+table, wants...)
	must(s.T, json.Unmarshal([]byte(text), &history))
	return fmt.Sprint("/incidents/", history.Incidents[0].ID)
}

// heartbeat sends one every second until the test ends. It finds nothing wrong in so many tables.
func (s *site) heartbeat(tables int) {
	const form = `{"alerts": [{"labels": {"alertname": "PinotGuardHeartbeat", "found": "note/watched=%d"}, "annotations": {"evaluated": "%d"}}]}`
	go func() {
		for sleep.For(s.Context(), time.Second) {
			body := fmt.Sprintf(form, tables, time.Now().Unix())
			_, _ = stack.Call(s.Context(), http.MethodPost, s.URL+"/webhook", body, "Authorization", "Bearer "+stack.Key) // the page shows a failure
		}
	}()
	s.await("/api/v1/status", `"previous"`)
}

func (s *site) alert(tables ...string) {
	var alerts []string
	for _, table := range tables {
		summary := table + " has stopped ingesting on some replica or partition"
		alerts = append(alerts, fmt.Sprintf(`{"labels": {"alertname": "PinotStalledCommit", "table": %q}, "annotations": {"summary": %q}}`, table, summary))
	}
	s.call(http.MethodPost, "/webhook", `{"alerts": [`+strings.Join(alerts, ",")+`]}`)
}
