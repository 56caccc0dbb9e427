package app

import (
	"context"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/remediator/internal/eviction"
	"github.com/pinot-guard/pinot-guard/remediator/internal/service"
)

// evictionOptions are for a port of its own, since Kubernetes needs TLS and sends no key.
type evictionOptions struct{ address, secrets string }

func (p *program) addEvictionFlags() {
	p.Flag("eviction.listen-address", "Where the admission webhook for evictions listens. By default it is off.").PlaceHolder("ADDRESS").StringVar(&p.evictions.address)
	p.Flag("eviction.secrets-path", "Folder with that webhook's tls.crt, tls.key and token. Its route is /evictions/TOKEN.").PlaceHolder("FOLDER").StringVar(&p.evictions.secrets)
}

// The files are read for each use, so that they can be renewed with no restart.
func (o evictionOptions) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(filepath.Join(o.secrets, "tls.crt"), filepath.Join(o.secrets, "tls.key"))
	return &pair, err
}

func (o evictionOptions) token() (string, error) {
	text, err := os.ReadFile(filepath.Join(o.secrets, "token"))
	token := strings.TrimSpace(string(text))
	if err == nil && token == "" {
		err = errors.New("the file token is empty")
	}
	return token, err
}

func (o evictionOptions) routes(hook http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /evictions/{token}", func(w http.ResponseWriter, r *http.Request) {
		token, err := o.token()
		if err != nil || subtle.ConstantTimeCompare([]byte(token), []byte(r.PathValue("token"))) != 1 {
			http.Error(w, "the token is wrong", http.StatusUnauthorized)
			return
		}
		hook.ServeHTTP(w, r)
	})
	return mux
}

// serveBoth is runtime.Serve, with the eviction webhook beside it if that is on.
func (p *program) serveBoth(ctx context.Context, runtime *cli.Runtime, s *service.Service, routes http.Handler) error {
	o := p.evictions
	if o.address == "" {
		return runtime.Serve(ctx, routes)
	}
	if runtime.Config().Remediation.Restart.Kubernetes == nil {
		return eviction.ErrNoPods
	}
	_, certificateErr := o.certificate(nil)
	_, tokenErr := o.token()
	if err := errors.Join(certificateErr, tokenErr); err != nil {
		return fmt.Errorf("--eviction.secrets-path: %w", err)
	}
	hook := eviction.New(s.Parts.Env, s.Clearances.Peek)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		hook.Run(ctx)
		return nil
	})
	group.Go(func() error {
		return cli.ServeTLS(ctx, o.address, &tls.Config{GetCertificate: o.certificate}, o.routes(hook))
	})
	group.Go(func() error { return runtime.Serve(ctx, routes) })
	return group.Wait()
}
