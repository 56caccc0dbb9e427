package issuer

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// An issuer answers with no network behind it, so that synctest's clock runs.
type issuer func(http.ResponseWriter, *http.Request)

func (i issuer) RoundTrip(r *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", "application/json")
	i(reply, r)
	return reply.Result(), r.Context().Err()
}

func (i issuer) credentials() *Tokens {
	return &Tokens{
		Grant: func(ctx context.Context, secret string) (*oauth2.Token, error) {
			grant := clientcredentials.Config{TokenURL: "https://issuer.test/token?key=QQQQ", ClientID: "guard", ClientSecret: secret}
			return grant.Token(ctx)
		},
		Secret:    func(context.Context) (string, error) { return "QQQQ/QQQQ+secret", nil },
		Transport: i,
	}
}

func TestATokenIsRenewedEarlyAndOutlastsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		credentials := issuer(func(w http.ResponseWriter, _ *http.Request) {
			if time.Since(start) > 100*time.Second {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			fmt.Fprintf(w, `{"access_token": "made at %.0f", "expires_in": 100}`, time.Since(start).Seconds())
		}).credentials()
		for _, step := range []struct {
			second time.Duration
			want   string
		}{{0, "made at 0"}, {79, "made at 0"}, {81, "made at 81"}, {180, "made at 81"}, {182, ""}} {
			time.Sleep(time.Until(start.Add(step.second * time.Second)))
			if token, err := credentials.Token(t.Context()); token != step.want || (err != nil) != (step.want == "") {
				t.Errorf("at second %d: have %q and %v, want %q", step.second, token, err, step.want)
			}
		}
	})
}

func TestATokenWithoutAnExpiryIsNotKeptForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		issued := 0
		credentials := issuer(func(w http.ResponseWriter, _ *http.Request) {
			issued++
			fmt.Fprintf(w, `{"access_token": "%d"}`, issued)
		}).credentials()
		for _, want := range []string{"1", "1", "2"} {
			if token, err := credentials.Token(t.Context()); token != want {
				t.Errorf("have %q and %v, want %q", token, err, want)
			}
			time.Sleep(assumedLife / 2)
		}
	})
}

func TestAnIssuerThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		_, err := issuer(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }).credentials().Token(t.Context())
		if err == nil || time.Since(start) != timeout || strings.Contains(err.Error(), "QQQQ") {
			t.Errorf("%v after %s", err, time.Since(start))
		}
	})
}

func TestAnIssuerThatQuotesTheSecret(t *testing.T) {
	_, err := issuer(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `{"error": "invalid_client", "error_description": "wrong secret %s here", "old_token": "QQQQ"}`, r.FormValue("client_secret"))
	}).credentials().Token(t.Context())
	if text := fmt.Sprint(err); strings.Contains(text, "QQQQ") || !strings.Contains(text, `401 Unauthorized "invalid_client wrong secret [redacted] here"`) {
		t.Error(text)
	}
}

func TestAFailingIssuerIsNotAskedAtEveryUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		asked := 0
		credentials := issuer(func(w http.ResponseWriter, _ *http.Request) {
			if asked++; asked > 1 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			fmt.Fprint(w, `{"access_token": "first", "expires_in": 1000}`)
		}).credentials()
		for range 900 {
			if token, err := credentials.Token(t.Context()); token != "first" {
				t.Fatal(token, err)
			}
			time.Sleep(time.Second)
		}
		// Each attempt tries both ways to send the secret.
		if want := 1 + 2*10; asked != want {
			t.Errorf("asked %d times, want %d", asked, want)
		}
	})
}
