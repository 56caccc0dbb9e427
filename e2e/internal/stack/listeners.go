package stack

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
)

// Slack stands in for Slack, and keeps the bodies that it is sent.
type Slack struct {
	server *httptest.Server

	mu       sync.Mutex
	messages []string
}

func newSlack() *Slack {
	s := &Slack{}
	s.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.messages = append(s.messages, string(body))
		_, _ = io.WriteString(w, "ok")
	}))
	return s
}

// Messages returns the bodies that hold every one of the texts.
func (s *Slack) Messages(texts ...string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return holding(s.messages, texts...)
}

func holding(all []string, texts ...string) []string {
	var found []string
next:
	for _, candidate := range all {
		for _, text := range texts {
			if !strings.Contains(candidate, text) {
				continue next
			}
		}
		found = append(found, candidate)
	}
	return found
}

// A Tap passes requests on to the controller, and notes those that changed something.
type Tap struct {
	*httptest.Server

	mu      sync.Mutex
	changes []string
	znodes  sync.Map // the paths that have been asked about
	after   func(call string)
	swallow string
}

// NewTap starts a tap.
func NewTap(controllerURL string) *Tap {
	t := &Tap{}
	target, _ := url.Parse(controllerURL) // it is our own
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(resp *http.Response) error {
		r := resp.Request
		t.znodes.Store(r.URL.Query().Get("path"), true)
		changingGet := r.URL.Path == "/periodictask/run" || r.URL.Path == "/segmentStoppedConsuming"
		reads := r.URL.Path == "/sql" || (r.Method == http.MethodGet && !changingGet)
		if reads || resp.StatusCode == http.StatusMethodNotAllowed {
			return nil
		}
		call := r.Method + " " + r.URL.RequestURI()
		t.mu.Lock()
		t.changes = append(t.changes, call)
		after := t.after
		t.mu.Unlock()
		if after != nil {
			after(call)
		}
		return nil
	}
	t.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.mu.Lock()
		swallowed := r.URL.Path == t.swallow
		t.mu.Unlock()
		if !swallowed {
			proxy.ServeHTTP(w, r)
		}
	}))
	return t
}

// HasRead reports whether a request has named a path in ZooKeeper that holds the text.
func (t *Tap) HasRead(text string) bool {
	for path := range t.znodes.Range {
		if strings.Contains(path.(string), text) {
			return true
		}
	}
	return false
}

// AfterChange has do called when Pinot has answered a change, before the answer is passed on.
func (t *Tap) AfterChange(do func(call string)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.after = do
}

// Swallow answers 200 to the requests for a path, and does not pass them on.
func (t *Tap) Swallow(path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.swallow = path
}

// Changes returns the changing calls, as method and path, that hold every one of the texts.
func (t *Tap) Changes(texts ...string) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return holding(t.changes, texts...)
}
