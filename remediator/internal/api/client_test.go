package api

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAProxyThatQuotesTheKey(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprintf(`{"error": "bad header %s"}`, r.Header.Get("Authorization")), http.StatusBadRequest)
	}))
	defer proxy.Close()
	_, err := Client{URL: proxy.URL, Key: "the-webhook-key"}.Status(t.Context())
	if fmt.Sprint(err) != "bad header Bearer [redacted]" {
		t.Error(err)
	}
}

func TestTheKeyFollowsNoRedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	proxy := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer proxy.Close()
	_, err := Client{URL: proxy.URL, Key: "the-webhook-key"}.Status(t.Context())
	if !strings.Contains(fmt.Sprint(err), "answered 307") {
		t.Error(err)
	}
}
