package app

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/go-kit/log/level"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/api"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/freshness"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/notice"
	"github.com/pinot-guard/pinot-guard/remediator/internal/page"
	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
	"github.com/pinot-guard/pinot-guard/remediator/internal/webhook"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

func settings(runtime *cli.Runtime) func() config.Remediation {
	return func() config.Remediation { return runtime.Config().Remediation }
}

// withEngine runs use with an engine, and afterwards waits for the engine to lift its pauses. An attended one copies no gap.
func (p *program) withEngine(ctx context.Context, runtime *cli.Runtime, pageURL string, use func(*engine.Engine, *freshness.Keeper) error) error {
	slack := notice.Start(func() (string, error) { return runtime.Config().Slack.URL() }, p.cluster, pageURL, runtime.Registry, runtime.Logger)
	defer slack.Close()
	world := engine.World{Sources: runtime.Sources, Settings: settings(runtime), Includes: p.Includes, Notifier: slack, Logger: runtime.Logger}
	world.RestartWay = func() (restart.Way, error) { return restart.New(world.Settings().Restart) }
	world.Cluster = p.cluster
	store, err := journal.Open(p.storagePath)
	if err != nil {
		return p.withoutJournal(ctx, world, err)
	}
	defer store.Close()
	world.Store = store
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	keeper, err := freshness.Open(freshness.World{
		Clients: clients(runtime), Settings: world.Settings, Includes: p.Includes, Store: store, Notify: slack.Gaps, Logger: runtime.Logger,
	})
	if err != nil {
		return p.withoutJournal(ctx, world, err)
	}
	world.RecordLoss = keeper.RecordLoss
	if !p.engine.Attended {
		world.Ledger = keeper
	}
	e, err := engine.Start(ctx, p.engine, world)
	if err != nil {
		return p.withoutJournal(ctx, world, err)
	}
	reportDamage(store, world)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(e.Wait)
	running.Go(func() { watchJournal(ctx, store, e) })
	if !p.engine.Attended {
		running.Go(func() { keeper.Run(ctx, e.CopyObjection) })
		running.Go(func() { keepViewFresh(ctx, e) })
	}
	return use(e, keeper)
}

// keepViewFresh lets the status and the page say within moments that Pinot cannot be reached.
func keepViewFresh(ctx context.Context, e *engine.Engine) {
	const soonest, latest = time.Second, 20 * time.Second
	for sleep.For(ctx, min(max(e.Window, soonest), latest)) {
		e.Refresh(ctx)
	}
}

func (p *program) serve(ctx context.Context) error {
	runtime, err := p.Start(checkSecrets)
	if err != nil {
		return err
	}
	defer runtime.Close()
	runtime.ReloadOnHangup() // the engine may be lifting a pause before the listener is up
	runtime.ExpectRequests(pinotRoutes)
	_, restartErr := restart.New(runtime.Config().Remediation.Restart)
	if err := errors.Join(p.checkFreshness(runtime.Config()), restartErr); err != nil { // the other repairs go on
		level.Warn(runtime.Logger).Log("msg", "The config cannot work as it is meant to", "err", err)
	}
	hostname, _ := os.Hostname()
	pageURL := cmp.Or(p.externalURL, p.listenURL(cmp.Or(hostname, "localhost")))
	return p.withEngine(ctx, runtime, pageURL, func(e *engine.Engine, keeper *freshness.Keeper) error {
		if e.Live() {
			level.Warn(runtime.Logger).Log("msg", "Live: both gates are open, and repairs will change Pinot")
		} else {
			level.Info(runtime.Logger).Log("msg", "Dry run: Pinot is changed only with both --auto-remediate and --no-dry-run")
		}
		if status := e.Status(); len(status.Holds) > 0 || !status.StormUntil.IsZero() {
			level.Warn(runtime.Logger).Log("msg", "A hold or the storm brake is on from before the start", "next", strings.Join(status.Outlook(policy.Tables{}), " "))
		}
		runtime.Registry.MustRegister(e, keeper, pageInfo(pageURL))
		mux := runtime.Routes(func() error {
			if !e.Status().JournalWritable {
				return errors.New("the journal cannot be written")
			}
			return nil
		})
		handle := func(pattern string, h http.Handler) {
			mux.Handle(pattern, api.Guard(func() config.Webhook { return runtime.Config().Webhook }, h))
		}
		alerts := webhook.New(e.Notify, keeper.Hint, p.cluster, runtime.Registry, runtime.Logger)
		handle("POST /webhook", alerts)
		api.Register(handle, e)
		api.RegisterFreshness(handle, e, keeper, installer(runtime, e))
		page.Site{Engine: e, Gaps: keeper.Reports, Heartbeat: alerts.LastHeartbeat, Started: time.Now(), Includes: p.Includes, Cluster: p.cluster}.Register(handle)
		page.RegisterManual(mux.Handle) // it holds nothing of the user's, so it needs no key
		return runtime.Serve(ctx, mux)
	})
}

// pageInfo gives the alerts the address for their links.
func pageInfo(address string) prometheus.Collector {
	info := prometheus.NewGauge(prometheus.GaugeOpts{
		Name:        "pinot_remediator_page_info",
		Help:        "Where people reach the page and the runbooks, for the links in alerts.",
		ConstLabels: prometheus.Labels{"url": address},
	})
	info.Set(1)
	return info
}
