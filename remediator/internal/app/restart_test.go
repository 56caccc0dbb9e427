package app

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// configure adds to the site's config file.
func (s *site) configure(text string) *site {
	file := strings.TrimPrefix(s.config, "--config.file=")
	before, err := os.ReadFile(file)
	if err == nil {
		err = os.WriteFile(file, fmt.Appendf(before, "\n%s\n", text), 0o600)
	}
	if err != nil {
		s.Fatal(err)
	}
	return s
}

// withRestartWebhook gives the site a partial upsert table, and a webhook that leaves server 0 in the given state.
func (s *site) withRestartWebhook(then pinottest.ServerState) (users *pinottest.Table, calls *atomic.Int64) {
	calls = &atomic.Int64{}
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var body struct{ Server, Cluster string }
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil || body.Server != pinottest.Server(0) || body.Cluster != "prod" {
			s.Error(body, err)
		}
		calls.Add(1)
		s.cluster.SetServer(0, pinottest.Stopped)
		s.cluster.SetServer(0, then)
	}))
	s.Cleanup(hook.Close)
	s.configure("remediation: {remedies: [restart-server], restart: {timeout: 5s, webhook: {url: " + hook.URL + "}}}")
	s.flags = append(s.flags, "--cluster=prod")
	return s.cluster.AddTable(pinottest.TableSpec{Name: "users", Upsert: "PARTIAL"}), calls
}

func TestHealAsksBeforeARestart(t *testing.T) {
	s := newSite(t)
	users, calls := s.withRestartWebhook(pinottest.Up)
	users.KillConsumers(0, 0)
	s.serve(gatesOpen...)
	s.command("n\n", "heal users --remedy=restart-server", 2, "restart Server_pinot-0_8098 (the restart webhook)", "touches every table", "Nothing was changed")
	if calls.Load() != 0 {
		t.Fatal("it did not wait for a yes")
	}
	s.command("y\n", "heal users --remedy=restart-server", 0, "is a new process", "Healed by restart-server of Server_pinot-0_8098")
	if calls.Load() != 1 {
		t.Errorf("%d calls", calls.Load())
	}
	s.changes(0)
}

func TestHealRefusesARestartThatTheConfigDoesNotName(t *testing.T) {
	s := newSite(t).serve(gatesOpen...)
	s.orders.KillConsumers(0, 0)
	s.command("", "heal orders --remedy=restart-server --yes", 2, "remedy_not_allowed", "remediation.remedies")
}

func TestAServerThatStaysAwayIsReportedUntilAck(t *testing.T) {
	s := newSite(t)
	users, _ := s.withRestartWebhook(pinottest.Stopped)
	users.KillConsumers(0, 0)
	s.serve(gatesOpen...).alert("users")
	s.AwaitMetrics(t, `pinot_remediator_restarts_stopped{server="Server_pinot-0_8098",table="users"} 1`)
	for _, want := range []string{"users is being repaired by a restart of Server_pinot-0_8098", "a server did not come back"} {
		if notice := <-s.slack; !strings.Contains(notice, want) {
			t.Error(notice)
		}
	}
	s.command("", "status", 2, "No server is restarted any more", "ack users")
	s.command("", "ack users", 0)
	if status := s.output("status"); strings.Contains(status, "No server is restarted any more") {
		t.Error(status)
	}
}

func TestTheConfigCheckKnowsTheRestartSettings(t *testing.T) {
	for settings, want := range map[string]string{
		"{namespace: pinot, selector: component=server}":                          "is valid",
		"{namespace: pinot, selector: 'component in server'}":                     "selector",
		"{namespace: pinot, selector: component=server, kubeconfig_file: absent}": "kubeconfig_file",
	} {
		t.Run(want, func(t *testing.T) {
			s := newSite(t)
			s.configure("remediation: {restart: {kubernetes: " + settings + "}}")
			out, code := remediator.Run(t, "", append(s.flags, "--config.check")...)
			if !strings.Contains(out, want) || (code == 0) != (want == "is valid") {
				t.Error(code, out)
			}
		})
	}
}
