// Package env has what every part of the remediator works with: its flags and settings, and its ways to Pinot and to people.
// Nothing here changes after the start, so it needs no lock.
package env

import (
	"context"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// Options are the remediator's flags.
type Options struct {
	AutoRemediate, DryRun bool
	OnlyCycle             bool
	Controllers           []string // for the status
	Installation          string
	Window                time.Duration
	DrainTimeout          time.Duration
	VerifyTimeout         time.Duration
	// Attended is for heal without a service: unfinished work is finished, and no other is taken up.
	Attended bool
}

// Live reports whether both gates are open.
func (o Options) Live() bool { return o.AutoRemediate && !o.DryRun }

// LookInterval is the usual time between two looks at a table.
func (o Options) LookInterval() time.Duration { return o.Window / 4 }

// A Notifier tells people. It must not block.
type Notifier interface {
	Incident(journal.Incident)
	// InStorm is Incident for one of a storm's many. open counts those that have not ended.
	InStorm(incident journal.Incident, open int)
	Trouble(text string)
	// Control tells of a command, and of what follows from it.
	Control(control journal.Control, next []string)
}

// A Ledger keeps the gaps that skips leave.
type Ledger interface {
	// ReadBackfill brings the table's gaps up to date, so that any found later is known to be new.
	ReadBackfill(ctx context.Context, table string, config pinot.TableConfig) policy.Backfill
	// Scan looks for new gaps, and returns all of the table's.
	Scan(ctx context.Context, table string) ([]journal.Gap, error)
}

// An Env is the flags, and the world outside.
type Env struct {
	Options
	Sources  func() observe.Sources
	Settings func() config.Remediation
	Includes func(table string) bool
	// Unmatched returns the patterns in the flags and the config that do nothing, and Off the parts that are not in use.
	Unmatched func(tables []string) []config.Unmatched
	Off       func() []status.Off
	Ledger    Ledger // nil: no skips
	// RecordLoss writes a loss that a person has accepted to the ledger.
	RecordLoss func(table string, loss journal.Loss) error
	// RestartWay returns how servers are restarted by the present settings. Cluster is the name that a restart webhook is told.
	RestartWay func() (restart.Way, error)
	Cluster    string
	Notifier   Notifier
	Logger     log.Logger
}

// Client returns the client in use. A reload replaces it.
func (e *Env) Client() *pinot.Client { return e.Sources().Pinot }

// NewCase returns the case of a look, with the table's settings of today.
func (e *Env) NewCase(look *facts.Look) policy.Case {
	return policy.NewCase(look, e.Settings().For(look.Table), e.Window)
}

// IsLive reports whether a table may be changed: both gates are open, and the config does not keep it in dry run.
func (e *Env) IsLive(table string) bool { return e.Live() && !e.Settings().For(table).DryRun }

// IsGuardedLive is IsLive for a table that the filters may leave out.
func (e *Env) IsGuardedLive(table string) bool { return e.IsLive(table) && e.Includes(table) }

// WhyDryRun is for a table that is not live.
func (e *Env) WhyDryRun(table string) string {
	if !e.Live() {
		return "The remediator is in dry run."
	}
	return policy.KeptInDryRun(table)
}

// HasRestartWay reports whether the config says how to restart a server.
func (e *Env) HasRestartWay() bool {
	settings := e.Settings().Restart
	return settings.Kubernetes != nil || settings.Webhook != nil
}

// Announce logs a command, and tells people of it and of what follows from it.
func (e *Env) Announce(control journal.Control, next []string) {
	level.Info(e.Logger).Log("msg", control.Text, "control", control.Kind, "by", control.By)
	e.Notifier.Control(control, next)
}
