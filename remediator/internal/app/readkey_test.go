package app

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/remediator/internal/api"
	"github.com/pinot-guard/pinot-guard/remediator/internal/backfill"
	"github.com/pinot-guard/pinot-guard/remediator/internal/service"
)

const readKey = "the-read-key"

// writeBesideConfig returns the file's path.
func (s *site) writeBesideConfig(name, text string) string {
	path := filepath.Join(filepath.Dir(strings.TrimPrefix(s.config, "--config.file=")), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		s.Fatal(err)
	}
	return path
}

func (s *site) withReadKey(text string) *site {
	s.writeBesideConfig("read-key", text)
	s.writeBesideConfig("guard.yml", "webhook: {key_file: key, read_key_file: read-key}")
	return s
}

func (s *site) callToRead(method, path, body string) (int, string) {
	return s.Call(s.T, method, path, body, "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("anyone:"+readKey)))
}

// guardedRoutes asks the API for its routes, so that a new one is tested too.
func guardedRoutes() []string {
	routes := []string{"POST /webhook", "GET /", "GET /history", "GET /gaps", "GET /incidents/1"}
	note := func(pattern string, _ http.Handler) {
		routes = append(routes, strings.ReplaceAll(pattern, "{id}", "1")+"?server=pinot-0")
	}
	api.Register(note, &service.Service{}, nil)
	api.RegisterFreshness(note, nil, nil, backfill.Installer{})
	return routes
}

func TestTheReadOnlyKeyReadsEverythingAndChangesNothing(t *testing.T) {
	s := newSite(t).withReadKey(readKey + "\n").serve(gatesOpen...)
	s.command("", "hold --reason=upgrade", 0)
	s.orders.TakeOffline(0)
	s.alert("orders")
	s.awaitHistory("on_hold")
	for _, route := range guardedRoutes() {
		method, path, _ := strings.Cut(route, " ")
		status, text := s.callToRead(method, path, `{"table": "orders"}`)
		if method == http.MethodGet && status != http.StatusOK {
			t.Errorf("%s: %d %s", route, status, text)
		}
		refused := status == http.StatusForbidden && strings.Contains(text, "the read-only key cannot do this")
		if method != http.MethodGet && !refused {
			t.Errorf("%s: %d %s", route, status, text)
		}
	}
	s.AwaitMetrics(t, "pinot_remediator_hold 1")
	s.changes(0)
}

func TestTheReadOnlyKeyStartsNoSearchForGaps(t *testing.T) {
	s := newSite(t).withReadKey(readKey).serve()
	// Only a search finds out that Pinot has no such table.
	const path = "/api/v1/gaps?table=absent"
	if status, text := s.call(http.MethodGet, path, ""); status != http.StatusNotFound {
		t.Errorf("with the full key: %d %s", status, text)
	}
	if status, text := s.callToRead(http.MethodGet, path, ""); status != http.StatusOK || !strings.Contains(text, "starts no search") {
		t.Errorf("with the read-only key: %d %s", status, text)
	}
}

func TestCommandsWithOnlyTheReadOnlyKey(t *testing.T) {
	s := newSite(t).withReadKey(readKey).serve(gatesOpen...)
	s.orders.TakeOffline(0)
	s.config = "--config.file=" + s.writeBesideConfig("reader.yml", "webhook: {read_key_file: read-key}")
	s.command("", "history", 0, "No incidents.")
	for _, command := range []string{"hold", "release", "ack orders", "heal orders --yes", "freshness dismiss orders 1 --yes"} {
		s.command("", command, 1, "the read-only key cannot do this")
	}
	s.changes(0)
}

func TestEachKeyWorksWhileTheOtherCannotBeRead(t *testing.T) {
	s := newSite(t).withReadKey(readKey).serve()
	expect := func(given string, want int) {
		t.Helper()
		if status, text := s.Call(t, http.MethodGet, "/", "", "Authorization", "Bearer "+given); status != want {
			t.Errorf("with %q: want %d, have %d %.80s", given, want, status, text)
		}
	}
	s.writeBesideConfig("read-key", "")
	expect(key, http.StatusOK)
	expect(readKey, http.StatusServiceUnavailable)
	expect("", http.StatusUnauthorized)

	s.writeBesideConfig("read-key", "rotated")
	expect(readKey, http.StatusUnauthorized)
	s.writeBesideConfig("key", "")
	expect("rotated", http.StatusOK)
	expect(key, http.StatusServiceUnavailable)
}

func TestABadReadOnlyKeyIsRefusedAtTheStart(t *testing.T) {
	s := newSite(t)
	for text, want := range map[string]string{key: "equals the full key", "": "read-key is empty"} {
		s.withReadKey(text)
		for _, flag := range []string{"--config.check", "--web.listen-address=127.0.0.1:0"} {
			s.exactly("", append([]string{flag}, s.flags...), 1, want)
		}
	}
}

func TestTheRunbooksNeedNoKeyAndTellNothingOfTheSite(t *testing.T) {
	s := newSite(t).serve("--cluster=west-7")
	s.command("", "hold --reason=secret-plan", 0)
	status, text := s.Call(t, http.MethodGet, "/docs/runbooks.md", "")
	if missing := clitest.Missing(text, `id="pinotstalledcommit"`, "!west-7", "!secret-plan"); status != http.StatusOK || missing != nil {
		t.Errorf("status %d, and want %q", status, missing)
	}
}
