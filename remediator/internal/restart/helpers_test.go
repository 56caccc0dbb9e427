package restart

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// unknown is the outcome of an error that is not a refusal, and accepted that of no error.
const (
	unknown  RefusalKind = "unknown"
	accepted RefusalKind = "accepted"
)

func outcome(err error) RefusalKind {
	if err == nil {
		return accepted
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Kind
	}
	return unknown
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type call struct{ Method, URI, Body string }

// A peer is a server that remembers its calls.
type peer struct {
	*httptest.Server
	mu       sync.Mutex
	received []call
}

func newPeer(t *testing.T, handler http.HandlerFunc) *peer {
	p := &peer{}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		p.mu.Lock()
		p.received = append(p.received, call{r.Method, r.RequestURI, string(body)})
		p.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(p.Close)
	return p
}

func (p *peer) calls() []call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.received)
}

// reply invites a retry and a redirect, whatever its code.
func reply(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After", "0")
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
