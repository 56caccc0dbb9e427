package pinot

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	promconfig "github.com/prometheus/common/config"
)

func withLogin(t *testing.T, settings promconfig.HTTPClientConfig, handle http.HandlerFunc) *Client {
	transport, err := promconfig.NewRoundTripperFromConfig(settings, "test")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup((&http.Client{Transport: transport}).CloseIdleConnections)
	return connect(t, Options{ControllerTransport: transport}, serve(t, handle))
}

// credentialsOf is what a careless proxy would quote.
func credentialsOf(r *http.Request) string {
	_, password, _ := r.BasicAuth()
	return r.Header.Get("Authorization") + " " + password + " " + r.Header.Get("X-Api-Key")
}

func TestAReplyThatQuotesOurCredentials(t *testing.T) {
	inJSON := func(text string) []byte {
		quoted, _ := json.Marshal(text)
		return quoted
	}
	replies := map[string]func(w http.ResponseWriter, quoted string){
		"text":        func(w http.ResponseWriter, q string) { http.Error(w, "bad header "+q, http.StatusBadRequest) },
		"URL-escaped": func(w http.ResponseWriter, q string) { http.Error(w, url.QueryEscape(q), http.StatusBadRequest) },
		"JSON": func(w http.ResponseWriter, q string) {
			http.Error(w, `{"error":`+string(inJSON(q))+`}`, http.StatusInternalServerError)
		},
		"at the cut": func(w http.ResponseWriter, q string) {
			http.Error(w, strings.Repeat("x", 386)+" "+q, http.StatusBadRequest)
		},
		"at the read's end": func(w http.ResponseWriter, q string) {
			http.Error(w, strings.Repeat(" ", maxErrorBytes-13)+q, http.StatusBadRequest)
		},
		"an exception": func(w http.ResponseWriter, q string) { fmt.Fprintf(w, `{"exceptions":[{"message":%s}]}`, inJSON(q)) },
		"a count":      func(w http.ResponseWriter, q string) { fmt.Fprintf(w, `{"resultTable":{"rows":[[%s]]}}`, inJSON(q)) },
		"not HTTP": func(w http.ResponseWriter, q string) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, url.PathEscape(q)+"\r\n\r\n")
			_ = conn.Close()
		},
	}
	for name, answer := range replies {
		for login, settings := range map[string]func(file string) promconfig.HTTPClientConfig{
			"token": func(file string) promconfig.HTTPClientConfig {
				return promconfig.HTTPClientConfig{Authorization: &promconfig.Authorization{Type: "Bearer", CredentialsFile: file}}
			},
			"password": func(file string) promconfig.HTTPClientConfig {
				return promconfig.HTTPClientConfig{BasicAuth: &promconfig.BasicAuth{Username: "guard", PasswordFile: file}}
			},
			"header": func(file string) promconfig.HTTPClientConfig {
				return promconfig.HTTPClientConfig{HTTPHeaders: &promconfig.Headers{Headers: map[string]promconfig.Header{"X-Api-Key": {Files: []string{file}}}}}
			},
		} {
			t.Run(name+"/"+login, func(t *testing.T) {
				t.Parallel()
				file := filepath.Join(t.TempDir(), "secret")
				c := withLogin(t, settings(file), func(w http.ResponseWriter, r *http.Request) { answer(w, credentialsOf(r)) })
				for _, secret := range []string{"QQQQ/first<secret>", "ZZZZ+rotated&token"} {
					if err := os.WriteFile(file, []byte(secret), 0o600); err != nil {
						t.Fatal(err)
					}
					_, err := c.Contents(t.Context(), "orders", TimeColumn{})
					if err == nil {
						t.Fatal("no error")
					}
					const guardInBase64 = "Z3Vhcm"
					text := fmt.Sprint(err, c.Apply(t.Context(), ResumeTable("orders")))
					if strings.Contains(text, secret[:4]) || strings.Contains(text, guardInBase64) {
						t.Error(text)
					}
				}
			})
		}
	}
}

func TestAMaskedReplyStillSaysWhatIsWrong(t *testing.T) {
	settings := promconfig.HTTPClientConfig{Authorization: &promconfig.Authorization{Type: "Bearer", Credentials: "QQQQ-token"}}
	c := withLogin(t, settings, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.Host+" takes no "+credentialsOf(r), http.StatusBadRequest)
	})
	_, err := c.Pause(t.Context(), "orders")
	if want := "answered 400: ⟦" + c.controller.addresses[0].Host + " takes no Bearer [redacted]⟧"; err == nil || !strings.HasSuffix(err.Error(), want) {
		t.Errorf("want %q, have %v", want, err)
	}
}

func TestATokenEndpointThatQuotesTheClientSecret(t *testing.T) {
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, credentialsOf(r)+r.FormValue("client_secret"), http.StatusBadRequest)
	})
	settings := promconfig.HTTPClientConfig{OAuth2: &promconfig.OAuth2{ClientID: "guard", ClientSecret: "QQQQ-secret", TokenURL: endpoint.URL}}
	err := withLogin(t, settings, reply(http.StatusOK, running)).Apply(t.Context(), ResumeTable("orders"))
	if text := fmt.Sprint(err); strings.Contains(text, "QQQQ") || !strings.Contains(text, "the OAuth2 token endpoint answered 400") {
		t.Error(text)
	}
}
