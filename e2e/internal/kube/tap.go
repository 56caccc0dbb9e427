package kube

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"sync"

	"k8s.io/client-go/rest"
)

// A Moment is a point in an eviction at which a Tap can step in.
type Moment string

// The moments, in order.
const (
	DryRunAnswered   Moment = "the dry run has been answered"
	EvictionSent     Moment = "the eviction is on its way"
	EvictionAnswered Moment = "the eviction has been answered"
)

// A Tap lies between a client and the API server. It notes evictions, and can lose one or its reply.
type Tap struct {
	// Kubeconfig is the file with which a client goes through the tap.
	Kubeconfig string

	server *httptest.Server
	proxy  *httputil.ReverseProxy

	mu        sync.Mutex
	evictions []string
	cuts      map[Moment]func()
}

// StartTap starts a tap for a service account, which must exist. The caller calls Close.
func (s *Server) StartTap(ctx context.Context, namespace, account string) (*Tap, error) {
	token, err := s.tokenOf(ctx, namespace, account)
	if err != nil {
		return nil, err
	}
	t := &Tap{cuts: map[Moment]func(){}}
	target, _ := url.Parse(s.URL) // it is our own
	t.proxy = httputil.NewSingleHostReverseProxy(target)
	t.proxy.ErrorLog = log.New(io.Discard, "", 0)
	t.proxy.Transport, err = rest.TransportFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAFile: s.CAFile}})
	if err != nil {
		return nil, err
	}
	t.proxy.ModifyResponse = t.passReply
	t.server = httptest.NewTLSServer(http.HandlerFunc(t.passRequest)) // client-go sends its token only over TLS
	if err := t.writeKubeconfig(s.path("tap-"+account), token); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Tap) writeKubeconfig(stem, token string) error {
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: t.server.Certificate().Raw})
	if err := os.WriteFile(stem+".crt", certificate, 0o600); err != nil {
		return err
	}
	t.Kubeconfig = stem + ".kubeconfig"
	return os.WriteFile(t.Kubeconfig, fmt.Appendf(nil, kubeconfig, t.server.URL, stem+".crt", token), 0o600)
}

// Close stops the tap.
func (t *Tap) Close() { t.server.Close() }

// Evictions returns the pod of each eviction that was passed on to the API server, dry runs apart.
func (t *Tap) Evictions() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return append([]string(nil), t.evictions...)
}

// CutAt calls do when that moment next comes, and then drops the client's connection. What was on its way is lost.
func (t *Tap) CutAt(moment Moment, do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cuts[moment] = do
}

func (t *Tap) reach(moment Moment) {
	t.mu.Lock()
	do := t.cuts[moment]
	delete(t.cuts, moment)
	t.mu.Unlock()
	if do != nil {
		do()
		panic(http.ErrAbortHandler)
	}
}

func isEviction(r *http.Request) bool { return path.Base(r.URL.Path) == "eviction" }

func isDryRun(r *http.Request) bool { return r.URL.Query().Has("dryRun") }

func (t *Tap) passRequest(w http.ResponseWriter, r *http.Request) {
	if isEviction(r) && !isDryRun(r) {
		t.reach(EvictionSent)
		t.mu.Lock()
		t.evictions = append(t.evictions, path.Base(path.Dir(r.URL.Path)))
		t.mu.Unlock()
	}
	t.proxy.ServeHTTP(w, r)
}

func (t *Tap) passReply(reply *http.Response) error {
	switch {
	case !isEviction(reply.Request):
	case isDryRun(reply.Request):
		t.reach(DryRunAnswered)
	default:
		t.reach(EvictionAnswered)
	}
	return nil
}
