package api

import (
	"fmt"
	"net/http"
	"net/http/httptest"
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
