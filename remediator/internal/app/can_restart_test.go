package app

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func TestCanRestartAnswersByExitCode(t *testing.T) {
	s := newSite(t).withReadKey(readKey).serve()
	s.command("", "can-restart pinot-0", 0, "Yes: Server_pinot-0_8098 may be restarted.")
	s.command("", "can-restart pinot-0 --caught-up", 0, "takes queries")
	s.command("", "can-restart pinot-9", 1, "not found", "Server_pinot-0_8098, Server_pinot-1_8098", "!Broker")
	s.cluster.AddTable(pinottest.TableSpec{Name: "alone", Replicas: 1})
	s.command("", "can-restart pinot-1", 2, "No: do not restart", "\n  alone (only_replica): No other server serves")
	status, text := s.callToRead(http.MethodGet, "/api/v1/can-restart?server=pinot-1", "")
	if c := decoded[policy.Clearance](t, text); status != http.StatusOK || c.Answer != policy.No || c.Reasons[0].Table != "alone" {
		t.Error(status, text)
	}
	s.changes(0)
}

func TestCanRestartNeedsNoService(t *testing.T) {
	s := newSite(t)
	alone := func(args string) []string {
		return append(strings.Fields(args+" --web.listen-address=127.0.0.1:1"), s.flags...)
	}
	s.exactly("", alone("can-restart pinot-0 --output=json"), 0, `"answer":"yes"`, `"reasons":[]`)
	s.cluster.AddTable(pinottest.TableSpec{Name: "clicks", Rate: 100})
	clitest.Await(t, func() string {
		out, code := remediator.Run(t, "", alone("can-restart pinot-0")...)
		return fmt.Sprint(out, "exit ", code)
	}, "Cannot tell", "clicks (replay_unproven)", "exit 3")
}

func TestCanRestartWaitsForAYes(t *testing.T) {
	s := newSite(t).serve()
	s.cluster.SetServer(1, pinottest.Stopped)
	var isBack atomic.Bool
	go func() {
		clitest.Await(t, func() string {
			_, metrics := s.Call(t, http.MethodGet, "/metrics", "")
			return metrics
		}, `route="instances"} 2`)
		isBack.Store(true)
		s.cluster.SetServer(1, pinottest.Up)
	}()
	s.command("", "can-restart pinot-0 --wait", 0, "Yes: ")
	if !isBack.Load() {
		t.Error("it did not wait for the peer")
	}
}

func TestCanRestartStopsWaitingWhenTheNameTurnsOutUnknown(t *testing.T) {
	s := newSite(t)
	var isDown atomic.Bool
	controller := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/instances" && isDown.Swap(false) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		s.cluster.ServeHTTP(w, r)
	}))
	t.Cleanup(controller.Close)
	s.flags = slices.DeleteFunc(s.flags, func(flag string) bool { return strings.HasPrefix(flag, "--pinot.controller-url") })
	s.flags = append(s.flags, "--pinot.controller-url="+controller.URL)
	s.serve()
	isDown.Store(true)
	s.command("", "can-restart pinot-9 --wait", 1, `server "pinot-9" not found`)
	if isDown.Load() {
		t.Error("it never met the outage")
	}
}

func TestAControllerIsNotTakenForARemediator(t *testing.T) {
	s := newSite(t)
	controller := httptest.NewServer(s.cluster)
	t.Cleanup(controller.Close)
	s.exactly("", []string{"status", s.config, "--remediator.url=" + controller.URL}, 1, "404", "check --remediator.url")
}

func TestTheEvictionWebhookNamesWhatItLacks(t *testing.T) {
	s := newSite(t)
	flags := append([]string{"--web.listen-address=127.0.0.1:0", "--eviction.listen-address=127.0.0.1:0", "--eviction.secrets-path=" + t.TempDir()}, s.flags...)
	s.exactly("", flags, 1, "needs remediation.restart.kubernetes")
	s.configure("remediation: {restart: {kubernetes: {namespace: pinot, selector: component=server}}}")
	s.exactly("", flags, 1, "--eviction.secrets-path", "tls.crt", "token")
}
