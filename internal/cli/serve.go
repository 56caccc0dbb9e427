package cli

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/go-kit/log/level"
	"github.com/prometheus/common/version"
	"github.com/prometheus/exporter-toolkit/web"
)

const checkConfigEvery = 5 * time.Second

// Routes returns the routes that both programs have. ready says why the program is not ready.
// The metrics of more are served after the registry's, unchecked, so their names must be their own.
func (r *Runtime) Routes(ready func() error, more ...Families) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", newMetricsHandler(r.Registry, more))
	mux.HandleFunc("GET /-/healthy", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "Healthy\n") })
	mux.HandleFunc("GET /-/ready", func(w http.ResponseWriter, _ *http.Request) {
		if err := ready(); err != nil {
			http.Error(w, "Not ready: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "Ready\n")
	})
	return mux
}

// Serve listens, and keeps the config current, until ctx ends.
func (r *Runtime) Serve(ctx context.Context, handler http.Handler) error {
	level.Info(r.Logger).Log("msg", "Starting "+r.app.Name, "version", version.Info())
	server := newServer(handler, maxConnections)
	r.ReloadOnHangup()
	failed := make(chan error, 1)
	go func() { failed <- web.ListenAndServe(server, r.app.web, r.slog) }()

	// Comparing the text also catches Kubernetes' way of swapping a link.
	known, _ := os.ReadFile(r.app.configFile)
	for tick := time.Tick(checkConfigEvery); ; {
		select {
		case err := <-failed:
			return err
		case <-r.hangups:
			r.reload()
		case <-tick:
			if text, err := os.ReadFile(r.app.configFile); err == nil && !bytes.Equal(text, known) {
				known = text
				r.reload()
			}
		case <-ctx.Done():
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
			defer cancel()
			if err := server.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
				return err
			}
			return server.Close()
		}
	}
}

// ServeTLS serves a further port, with the same limits, until ctx ends.
func ServeTLS(ctx context.Context, address string, settings *tls.Config, handler http.Handler) error {
	server := newServer(handler, maxConnections)
	server.Addr = address
	server.TLSConfig = settings
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ListenAndServeTLS("", ""); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (r *Runtime) reload() {
	if err := r.load(); err != nil {
		level.Error(r.Logger).Log("msg", "The new config is bad; keeping the old one", "err", err)
		return
	}
	level.Info(r.Logger).Log("msg", "Loaded the config", "file", r.app.configFile)
}
