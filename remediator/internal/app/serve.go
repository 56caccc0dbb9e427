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
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/api"
	"github.com/pinot-guard/pinot-guard/remediator/internal/backfill"
	"github.com/pinot-guard/pinot-guard/remediator/internal/control"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/headline"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/remediator/internal/metrics"
	"github.com/pinot-guard/pinot-guard/remediator/internal/notice"
	"github.com/pinot-guard/pinot-guard/remediator/internal/page"
	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
	"github.com/pinot-guard/pinot-guard/remediator/internal/service"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/remediator/internal/store"
	"github.com/pinot-guard/pinot-guard/remediator/internal/webhook"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

func settings(runtime *cli.Runtime) func() config.Remediation {
	return func() config.Remediation { return runtime.Config().Remediation }
}

// newEnv has all that a service needs to read and to plan.
func (p *program) newEnv(runtime *cli.Runtime) *env.Env {
	return &env.Env{
		Options:    p.options,
		Sources:    runtime.Sources,
		Settings:   settings(runtime),
		Includes:   p.Includes,
		Unmatched:  runtime.Unmatched,
		Off:        func() []status.Off { return p.whatIsOff(runtime.Config()) },
		RestartWay: func() (restart.Way, error) { return restart.New(runtime.Config().Remediation.Restart) },
		Cluster:    p.cluster,
		Logger:     runtime.Logger,
	}
}

// withService runs use with a service, and afterwards waits for the service to lift its pauses. An attended one copies no gap.
func (p *program) withService(ctx context.Context, runtime *cli.Runtime, pageURL string, use func(*service.Service, *ledger.Keeper) error) error {
	slack := notice.Start(func() (string, error) { return runtime.Config().Slack.URL() }, p.cluster, pageURL, runtime.Registry, runtime.Logger)
	defer slack.Close()
	env := p.newEnv(runtime)
	env.Notifier = slack
	file, err := journal.Open(p.storagePath)
	if err != nil {
		return withoutJournal(ctx, env, err)
	}
	defer file.Close()
	if !env.Attended {
		migrateJournal(file, env)
	}
	stored, err := file.Load()
	if err != nil {
		return withoutJournal(ctx, env, err)
	}
	ledgers, err := file.Ledgers()
	if err != nil {
		return withoutJournal(ctx, env, err)
	}
	writer := store.NewWriter(diskFor(file, stored, env), env.Logger, slack.Trouble)
	var s *service.Service
	started := make(chan struct{})
	keepGaps := func(gaps []journal.Gap) {
		<-started // the service needs the keeper, and may have it scan while it starts
		s.Engine.KeepGaps(gaps)
	}
	keeper := ledger.New(ledger.World{
		Clients:  clients(runtime),
		Settings: env.Settings,
		Includes: env.Includes,
		Writer:   writer,
		Notify:   slack.Gaps,
		Dropping: keepGaps,
		Logger:   env.Logger,
	}, ledgers)
	env.RecordLoss = keeper.RecordLoss
	if !env.Attended {
		env.Ledger = keeper
	}
	reportDamage(file, env)

	ctx, stop := context.WithCancel(ctx)
	s = service.Start(ctx, env, stored, writer)
	close(started)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(s.Wait)
	running.Go(func() { watchJournal(ctx, file, s.Engine) })
	if !env.Attended {
		copying := backfill.World{Clients: clients(runtime), Settings: env.Settings, Includes: env.Includes, Gate: s.Engine, Logger: env.Logger}
		running.Go(func() { keeper.Run(ctx) })
		running.Go(func() { backfill.Run(ctx, keeper, copying) })
		running.Go(func() { keepViewFresh(ctx, s.Controls, env.Window) })
	}
	return use(s, keeper)
}

// keepViewFresh lets the status and the page say within moments that Pinot cannot be reached.
func keepViewFresh(ctx context.Context, controls *control.Controls, window time.Duration) {
	const soonest, latest = time.Second, status.AskPinotEvery
	for sleep.For(ctx, min(max(window, soonest), latest)) {
		controls.Refresh(ctx)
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
	return p.withService(ctx, runtime, pageURL, func(s *service.Service, keeper *ledger.Keeper) error {
		logStanding(runtime, s.Controls.Status())
		s.Parts.Counters.Register(runtime.Registry)
		runtime.Registry.MustRegister(metrics.Gauges(s.Controls.Status), keeper, pageInfo(pageURL))
		mux := runtime.Routes(func() error {
			if !s.Engine.JournalWritable() {
				return errors.New("the journal cannot be written")
			}
			return nil
		})
		handle := func(pattern string, h http.Handler) {
			mux.Handle(pattern, api.Guard(func() config.Webhook { return runtime.Config().Webhook }, h))
		}
		receiver := webhook.Receiver{Notify: s.Engine.Notify, NoteIgnoredOverrides: s.Controls.NoteIgnoredOverrides}
		alerts := webhook.New(receiver, keeper.Hint, p.cluster, runtime.Registry, runtime.Logger)
		handle("POST /webhook", alerts)
		report := func() headline.Report {
			return headline.Of(s.Controls.Status(), alerts.Heard(), keeper.Reports(""), time.Now())
		}
		api.Register(handle, s, report)
		api.RegisterExplain(handle, p.explainer(runtime, s.Planner))
		api.RegisterFreshness(handle, s.Parts.Inspector, keeper, installer(runtime, s))
		page.Site{Engine: s.Engine, Report: report, Gaps: keeper.Reports, Includes: p.Includes, Cluster: p.cluster}.Register(handle)
		page.RegisterManual(mux.Handle) // it holds nothing of the user's, so it needs no key
		return p.serveBoth(ctx, runtime, s, mux)
	})
}

// logStanding says at the start what the remediator will and will not do.
func logStanding(runtime *cli.Runtime, status status.Status) {
	switch {
	case !status.Live:
		level.Info(runtime.Logger).Log("msg", "Dry run: Pinot is changed only with both --auto-remediate and --no-dry-run")
	case runtime.Config().Remediation.HasDryRun():
		level.Warn(runtime.Logger).Log("msg", "Live: both gates are open, and repairs will change Pinot, except on the tables that the config keeps in dry run")
	default:
		level.Warn(runtime.Logger).Log("msg", "Live: both gates are open, and repairs will change Pinot")
	}
	for _, off := range status.Off {
		runtime.LogOff(off.Name, off.Cost)
	}
	if len(status.Holds) > 0 || !status.StormUntil.IsZero() {
		level.Warn(runtime.Logger).Log("msg", "A hold or the storm brake is on from before the start", "next", strings.Join(status.Outlook(config.Tables{}), " "))
	}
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
