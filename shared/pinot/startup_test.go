package pinot

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
)

// withAdminPort returns a client whose controller takes a login, and names a server's admin port that handle answers.
func withAdminPort(t *testing.T, handle http.HandlerFunc) *Client {
	admin, _ := url.Parse(serve(t, handle).URL)
	instance := fmt.Sprintf(`{"hostName": "Server_%s", "adminPort": %s}`, admin.Hostname(), admin.Port())
	loggingIn := roundTripper(func(r *http.Request) (*http.Response, error) {
		r.Header.Set("Authorization", "Bearer SECRET")
		return http.DefaultTransport.RoundTrip(r)
	})
	return connect(t, Options{ControllerTransport: loggingIn}, serve(t, reply(http.StatusOK, instance)))
}

func TestStartupSettings(t *testing.T) {
	defaults := Startup{ChecksStatus: true, Timeout: 10 * time.Minute, MinFreshness: 10 * time.Second}
	for settings, want := range map[string]Startup{
		`"pinot.server.netty.port": "8098"`:                           defaults,
		`"` + OffsetCheckKey + `": "yes"`:                             defaults,
		`"` + MinFreshnessKey + `": "-1"`:                             defaults,
		`"` + StatusCheckKey + `": "on"`:                              {Timeout: 10 * time.Minute, MinFreshness: 10 * time.Second},
		`"` + StartupTimeoutKey + `": "0"`:                            {ChecksStatus: true, MinFreshness: 10 * time.Second},
		`"` + StartupTimeoutKey + `": "9223372036854775807"`:          {ChecksStatus: true, Timeout: 100 * 365 * 24 * time.Hour, MinFreshness: 10 * time.Second},
		`"` + OffsetCheckKey + `": true, "` + CatchUpWaitKey + `": 5`: {ChecksStatus: true, Timeout: 10 * time.Minute, MinFreshness: 10 * time.Second, ChecksOffsets: true, CatchUpWait: 5 * time.Millisecond},
		`"` + FreshnessCheckKey + `": "true", "` + MinFreshnessKey + `": "2000", "` + IdleTimeoutKey + `": "3000"`: {
			ChecksStatus: true, Timeout: 10 * time.Minute, ChecksFreshness: true, MinFreshness: 2 * time.Second, IdleTimeout: 3 * time.Second,
		},
	} {
		body := `{"pinotConfig": {` + strings.ToLower(settings) + `}}`
		if have, err := withAdminPort(t, reply(http.StatusOK, body)).StartupOf(t.Context(), "s"); err != nil || have != want {
			t.Errorf("%s: have %+v, %v", settings, have, err)
		}
	}
}

func TestAServerGetsNoCredentials(t *testing.T) {
	c := withAdminPort(t, func(w http.ResponseWriter, r *http.Request) {
		if login := r.Header.Get("Authorization"); login != "" || r.URL.Path != "/appconfigs" {
			t.Errorf("%s came with the login %q", r.URL, login)
		}
		_, _ = io.WriteString(w, `{"pinotConfig": {}}`)
	})
	if _, err := c.StartupOf(t.Context(), "s"); err != nil {
		t.Fatal(err)
	}
}

func TestAServersBadReplyFailsAndIsNotQuoted(t *testing.T) {
	elsewhere := serve(t, reply(http.StatusOK, `{"pinotConfig": {}}`))
	for name, handle := range map[string]http.HandlerFunc{
		"an error":       reply(http.StatusInternalServerError, `{"error": "SECRET"}`),
		"a 404":          reply(http.StatusNotFound, `{"pinotConfig": {}}`),
		"no settings":    reply(http.StatusOK, `{"jvmConfig": "SECRET"}`),
		"no JSON":        reply(http.StatusOK, `SECRET`),
		"no number":      reply(http.StatusOK, `{"pinotConfig": {"pinot.server.startup.timeoutms": "SECRET"}}`),
		"too long a one": reply(http.StatusOK, `{"a": "`+strings.Repeat("a", maxServerReplyBytes)+`", "pinotConfig": {}}`),
		"a redirect":     http.RedirectHandler(elsewhere.URL+"/SECRET", http.StatusFound).ServeHTTP,
		"no HTTP": func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, "SECRET\r\n\r\n")
			_ = conn.Close()
		},
	} {
		if _, err := withAdminPort(t, handle).StartupOf(t.Context(), "s"); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAServerWithNoPlainAdminPortIsNotAsked(t *testing.T) {
	_, err := answering(t, `{"hostName": "127.0.0.1", "adminPort": -1}`).StartupOf(t.Context(), "s")
	if err == nil || !strings.Contains(err.Error(), "no admin port") {
		t.Error(err)
	}
}

func TestLiveServers(t *testing.T) {
	servers, err := answering(t, `{"instances": ["Broker_a_1", "Controller_a_2", "Minion_a_3", "Server_a_4", "custom"]}`).LiveServers(t.Context())
	if err != nil || !slices.Equal(servers, []string{"Server_a_4", "custom"}) {
		t.Error(servers, err)
	}
}
