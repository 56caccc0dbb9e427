// Package engine runs incidents: it looks at Pinot again, asks the policy, writes its intent down, acts, and proves the result.
package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/go-kit/log"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

const (
	// concurrentLooks keeps a flood of alerts from using up the request cap, which a resume has to get through too.
	concurrentLooks = 8
	// A notification that a crash left unhandled is acted on only while it is this fresh. A silence may have come since.
	notificationShelfLife = 5 * time.Minute
)

// Options are the remediator's flags.
type Options struct {
	AutoRemediate, DryRun bool
	OnlyCycle             bool
	Controllers           []string // for Status
	Installation          string
	Window                time.Duration
	DrainTimeout          time.Duration
	VerifyTimeout         time.Duration
	// Attended is for heal without a service: unfinished work is finished, and no other is taken up.
	Attended bool
}

// Live reports whether both gates are open.
func (o Options) Live() bool { return o.AutoRemediate && !o.DryRun }

// A Store is a journal.
type Store interface {
	Load() (journal.State, error)
	Save(journal.Change) error
}

// A Notifier tells people. It must not block.
type Notifier interface {
	Incident(journal.Incident)
	Trouble(text string)
}

// World is what the engine works with.
type World struct {
	Sources  func() observe.Sources
	Settings func() config.Remediation
	Includes func(table string) bool
	Store    Store
	Ledger   Ledger // nil: no skips
	Notifier Notifier
	Logger   log.Logger
}

// An Engine has one worker for each open incident, and so at most one for each table.
type Engine struct {
	Options
	world   World
	cluster *observe.Cluster
	metrics *metrics
	looks   chan struct{}

	ctx     context.Context // ends when the engine is to stop
	running sync.WaitGroup

	mu sync.Mutex
	book
	workers map[string]*worker
}

// Start loads the journal, and sets about whatever it shows to be unfinished. The engine runs until ctx ends.
func Start(ctx context.Context, options Options, world World) (*Engine, error) {
	state, err := world.Store.Load()
	if err != nil {
		return nil, err
	}
	e := &Engine{
		Options: options, world: world, ctx: ctx, metrics: newMetrics(), book: newBook(state),
		looks: make(chan struct{}, concurrentLooks), workers: map[string]*worker{},
	}
	e.cluster = &observe.Cluster{Sources: func() observe.Sources {
		sources := world.Sources()
		sources.Limits.Backdate = true
		return sources
	}}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, incident := range e.incidents {
		if !incident.Open() {
			continue
		}
		unhandled := incident.Outcome == journal.Observing && !e.Attended && time.Since(incident.LastNotified) < notificationShelfLife
		if w := e.hire(incident); incident.Step != nil || unhandled {
			w.assign(nil)
		}
	}
	e.running.Add(1) // for Wait
	e.running.Go(e.sweepForever)
	return e, nil
}

// Wait returns when the engine has stopped, and may be called once. The engine has then lifted its pauses, unless no controller would answer.
func (e *Engine) Wait() {
	<-e.ctx.Done()
	e.mu.Lock()
	e.running.Done() // under the lock, as workers are hired only under it and before the end
	e.mu.Unlock()
	e.running.Wait()
}

// An Alert says that a table may be stalled, or with Freshness that it may be too far behind.
type Alert struct {
	Table     string
	Freshness bool
	StartsAt  time.Time
	Text      string
}

// ErrStopping is the answer to any request during shutdown.
var ErrStopping = errors.New("the remediator is shutting down")

// Notify records alerts and returns at once. If it fails, none was recorded and nothing starts.
func (e *Engine) Notify(alerts []Alert) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ctx.Err() != nil {
		return ErrStopping
	}
	now, storm := time.Now(), e.brakes.Storm
	var opened []*journal.Incident
	notified := map[string]*journal.Incident{}
	// A stall comes first: it takes a table's incident over, and a skip waits until that has closed.
	stalls := slices.DeleteFunc(slices.Clone(alerts), func(a Alert) bool { return a.Freshness })
	for _, alert := range append(stalls, alerts...) {
		w := e.workers[alert.Table]
		if notified[alert.Table] != nil || w != nil && w.incident.Freshness != alert.Freshness && (alert.Freshness || w.busy) {
			continue
		}
		incident := e.openIncident(alert.Table, now)
		if w == nil {
			opened = append(opened, incident)
		}
		if incident.Notifications++; incident.Notifications == 1 || incident.Freshness != alert.Freshness {
			incident.Freshness = alert.Freshness
			incident.Add(now, journal.AlertEvent, alert.Text)
			if !alert.StartsAt.IsZero() && alert.StartsAt.Before(incident.Began) {
				incident.Began = alert.StartsAt
			}
		}
		incident.LastNotified, notified[alert.Table] = now, incident
		e.touch(incident)
	}
	if settings := e.world.Settings(); len(opened) > 0 && e.failingTogether(now, settings) >= settings.StormTables {
		e.brakes.Storm.Engage(now, time.Duration(settings.StormWindow))
		e.brakesChanged = true
	}
	if err := e.save(); err != nil {
		e.forget(opened...)
		e.brakes.Storm = storm
		return err
	}
	for _, incident := range notified {
		if w := e.hire(incident); !w.busy {
			w.assign(nil)
		}
	}
	return nil
}

func (e *Engine) failingTogether(now time.Time, settings config.Remediation) int {
	tables := map[string]bool{}
	for _, incident := range slices.Backward(e.incidents) {
		if now.Sub(incident.Opened) >= time.Duration(settings.StormWindow) {
			break
		}
		if incident.Notifications > 0 && incident.Outcome != journal.NotStalled && e.world.Includes(incident.Table) {
			tables[incident.Table] = true
		}
	}
	return len(tables)
}

// openIncident returns the table's open incident, or a new one. Here and in the methods like it, the caller holds the lock.
func (e *Engine) openIncident(table string, now time.Time) *journal.Incident {
	if w := e.workers[table]; w != nil {
		return w.incident
	}
	return e.add(&journal.Incident{Table: table, Began: now, Opened: now, Outcome: journal.Observing})
}

func (e *Engine) fleet(except *worker) policy.Fleet {
	fleet := policy.Fleet{Hold: e.brakes.Hold, Storm: e.brakes.Storm, MaxConcurrent: e.world.Settings().MaxConcurrent}
	for _, w := range e.workers {
		if w.repairing && w != except {
			fleet.Repairing++
		}
	}
	return fleet
}
