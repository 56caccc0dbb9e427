package app

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/remediator/internal/api"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/notice"
	"github.com/pinot-guard/pinot-guard/remediator/internal/page"
	"github.com/pinot-guard/pinot-guard/remediator/internal/webhook"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// withEngine runs use with an engine, and afterwards waits for the engine to lift its pauses.
func (p *program) withEngine(ctx context.Context, runtime *cli.Runtime, pageURL string, use func(*engine.Engine) error) error {
	store, err := journal.Open(p.storagePath)
	if err != nil {
		return err
	}
	defer store.Close()
	slack := notice.Start(func() (string, error) { return runtime.Config().Slack.URL() }, p.cluster, pageURL, runtime.Registry, runtime.Logger)
	defer slack.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	e, err := engine.Start(ctx, p.engine, engine.World{
		Sources: runtime.Sources, Settings: func() config.Remediation { return runtime.Config().Remediation },
		Includes: p.Includes, Store: store, Notifier: slack, Logger: runtime.Logger,
	})
	if err != nil {
		return err
	}
	defer e.Wait()
	defer stop()
	return use(e)
}

func (p *program) serve(ctx context.Context) error {
	runtime, err := p.Start(checkSecrets)
	if err != nil {
		return err
	}
	defer runtime.Close()
	hostname, _ := os.Hostname()
	return p.withEngine(ctx, runtime, cmp.Or(p.externalURL, p.listenURL(cmp.Or(hostname, "localhost"))), func(e *engine.Engine) error {
		if e.Live() {
			level.Warn(runtime.Logger).Log("msg", "Live: both gates are open, and repairs will change Pinot")
		} else {
			level.Info(runtime.Logger).Log("msg", "Dry run: Pinot is changed only with both --auto-remediate and --no-dry-run")
		}
		runtime.Registry.MustRegister(e)
		mux := runtime.Routes(func() error {
			if !e.Status().JournalWritable {
				return errors.New("the journal cannot be written")
			}
			return nil
		})
		handle := func(pattern string, h http.Handler) {
			mux.Handle(pattern, api.Guard(func() (string, error) { return runtime.Config().Webhook.Key() }, h))
		}
		handle("POST /webhook", webhook.New(e.Notify, p.cluster, runtime.Registry, runtime.Logger))
		api.Register(handle, e)
		page.Register(handle, e, p.cluster)
		return runtime.Serve(ctx, mux)
	})
}
