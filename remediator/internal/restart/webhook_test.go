package restart

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	promconfig "github.com/prometheus/common/config"

	"github.com/pinot-guard/pinot-guard/shared/config"
)

var onHost = Target{Server: "Server_pinot-3.example.org_8098", Name: "the restart webhook"}

func webhookWith(t *testing.T, settings config.RestartWebhook) Way {
	way, err := New(config.RestartSettings{Webhook: &settings})
	must(t, err)
	return way
}

func webhookAt(t *testing.T, url string) Way { return webhookWith(t, config.RestartWebhook{URL: url}) }

func TestTheWebhookIsCalledOnlyToRestart(t *testing.T) {
	server := newPeer(t, reply(202, ""))
	way := webhookAt(t, server.URL+"/restart?key=1")
	target, err := way.Locate(t.Context(), onHost.Server)
	must(t, err)
	if target != onHost {
		t.Errorf("got %+v, want %+v", target, onHost)
	}
	must(t, way.Restart(t.Context(), target, Cause{Cluster: "prod", Incident: "7", Table: "orders", Reason: "stalled"}))
	want := []call{{"POST", "/restart?key=1",
		`{"server":"Server_pinot-3.example.org_8098","host":"pinot-3.example.org","port":8098,"cluster":"prod","incident":"7","table":"orders","reason":"stalled"}`}}
	if diff := cmp.Diff(want, server.calls()); diff != "" {
		t.Error(diff)
	}
}

func TestTheWebhookIsCalledOnceWhateverTheReply(t *testing.T) {
	for code, want := range map[int]RefusalKind{200: accepted, 204: accepted, 302: Denied, 307: Denied, 403: Denied, 429: Denied, 500: unknown, 504: unknown} {
		server := newPeer(t, reply(code, ""))
		err := webhookAt(t, server.URL).Restart(t.Context(), onHost, Cause{})
		if outcome(err) != want || len(server.calls()) != 1 {
			t.Errorf("HTTP %d: got %s (%v) after %d calls, want %s after one", code, outcome(err), err, len(server.calls()), want)
		}
	}
}

// net/http repeats a POST with this header when a connection that it has used before breaks.
func TestALostReplyIsNotAskedForAgain(t *testing.T) {
	var server *peer
	server = newPeer(t, func(w http.ResponseWriter, r *http.Request) {
		if len(server.calls()) > 1 {
			hangUp(w, r)
		}
	})
	headers := &promconfig.Headers{Headers: map[string]promconfig.Header{"Idempotency-Key": {Values: []string{"fixed"}}}}
	way := webhookWith(t, config.RestartWebhook{URL: server.URL, HTTPConfig: &promconfig.HTTPClientConfig{HTTPHeaders: headers}})
	must(t, way.Restart(t.Context(), onHost, Cause{}))
	err := way.Restart(t.Context(), onHost, Cause{})
	if outcome(err) != unknown || len(server.calls()) != 2 {
		t.Errorf("got %s (%v) after %d calls, want an unknown outcome after two", outcome(err), err, len(server.calls()))
	}
}

func TestACallThatIsCutShortHasAnUnknownOutcome(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	server := newPeer(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	err := webhookAt(t, server.URL).Restart(ctx, onHost, Cause{})
	if outcome(err) != unknown || !errors.Is(err, context.Canceled) {
		t.Errorf("got %s (%v)", outcome(err), err)
	}
}

func TestWebhookErrorsAreShortAndHoldNoSecret(t *testing.T) {
	echo := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			reply(code, fmt.Sprintf("not now\n\x1b%s %s %s", r.RequestURI, r.Header.Get("Authorization"), strings.Repeat("more ", 9000)))(w, r)
		}
	}
	login := &promconfig.HTTPClientConfig{Authorization: &promconfig.Authorization{Type: "Bearer", Credentials: "hush-in-header"}}
	for want, handler := range map[string]http.HandlerFunc{`HTTP 409 "not now`: echo(409), `HTTP 502 "not now`: echo(502), "EOF": hangUp} {
		server := newPeer(t, handler)
		way := webhookWith(t, config.RestartWebhook{URL: server.URL + "/hush-in-path?key=hush", HTTPConfig: login})
		text := fmt.Sprint(way.Restart(t.Context(), onHost, Cause{}))
		isClean := len(text) < 500 && !strings.Contains(text, "hush") && !strings.ContainsAny(text, "\n\x1b")
		if !isClean || !strings.Contains(text, want) {
			t.Errorf("want a clean line with %q, got %q", want, text)
		}
	}
}

func TestTheURLFileIsReadAtEachUse(t *testing.T) {
	server := newPeer(t, reply(200, ""))
	file := writeFile(t, server.URL+"/old")
	way := webhookWith(t, config.RestartWebhook{URLFile: file})
	must(t, os.WriteFile(file, []byte(server.URL+"/new\n"), 0o600))
	must(t, way.Restart(t.Context(), onHost, Cause{}))

	must(t, os.Remove(file))
	if _, err := way.Locate(t.Context(), onHost.Server); outcome(err) != unknown {
		t.Errorf("Locate without the file: got %s (%v)", outcome(err), err)
	}
	if err := way.Restart(t.Context(), onHost, Cause{}); outcome(err) != Denied {
		t.Errorf("Restart without the file: got %s (%v)", outcome(err), err)
	}
	if calls := server.calls(); len(calls) != 1 || calls[0].URI != "/new" {
		t.Errorf("want one call of /new, got %v", calls)
	}
}
