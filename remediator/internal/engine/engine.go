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
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/slots"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A notification that a crash left unhandled is acted on only while it is this fresh. A silence may have come since.
const notificationShelfLife = 5 * time.Minute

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
	// InStorm is Incident for one of a storm's many. open counts those that have not ended.
	InStorm(incident journal.Incident, open int)
	Trouble(text string)
	// Control tells of a command, and of what follows from it.
	Control(control journal.Control, next []string)
}

// World is what the engine works with.
type World struct {
	Sources  func() observe.Sources
	Settings func() config.Remediation
	Includes func(table string) bool
	// Unmatched returns the patterns in the flags and the config that do nothing, and Off the parts that are not in use.
	Unmatched func(tables []string) []config.Unmatched
	Off       func() []Off
	Store     Store
	Ledger    Ledger // nil: no skips
	// RecordLoss writes a loss that a person has accepted to the ledger.
	RecordLoss func(table string, loss journal.Loss) error
	// RestartWay returns how servers are restarted by the present settings. Cluster is the name that a restart webhook is told.
	RestartWay func() (restart.Way, error)
	Cluster    string
	Notifier   Notifier
	Logger     log.Logger
}

// An Engine has one worker for each open incident, and so at most one for each table.
type Engine struct {
	Options
	world   World
	cluster *observe.Cluster
	metrics *metrics
	looks   slots.Slots
	watches slots.Slots
	surveys slots.Slots

	ctx     context.Context // ends when the engine is to stop
	running sync.WaitGroup

	mu sync.Mutex
	records
	writer
	workers map[string]*worker
	listed  listing
	// hasListedAll is false while some database's tables have never been listed.
	hasListedAll      bool
	unmatchedSettings []config.Unmatched
	ignoredOverrides  []string
	pinot             PinotView
	batch             *batchRun // the latest heal --all
	// repairsEnded tells whether a survey has been overtaken by a repair of another table.
	repairsEnded int
	// placing has the servers of alerts for which a table is being sought.
	placing map[string]bool
	// suspects has, by server, when an alert last said that it is down or hangs.
	suspects map[string]time.Time
	// queueTimer starts the queue when the storm brake lifts.
	queueTimer *time.Timer
	// expiryTimer runs when the next hold expires.
	expiryTimer *time.Timer
}

func newEngine(ctx context.Context, options Options, world World) *Engine {
	sources := func() observe.Sources {
		sources := world.Sources()
		sources.Limits.Backdate = true
		return sources
	}
	return &Engine{
		Options:  options,
		world:    world,
		cluster:  &observe.Cluster{Sources: sources},
		metrics:  newMetrics(),
		looks:    slots.New(concurrentLooks),
		watches:  slots.New(concurrentWatches),
		surveys:  slots.New(1),
		placing:  map[string]bool{},
		suspects: map[string]time.Time{},
		ctx:      ctx,
		workers:  map[string]*worker{},
	}
}

// Start loads the journal, and sets about whatever it shows to be unfinished. The engine runs until ctx ends.
func Start(ctx context.Context, options Options, world World) (*Engine, error) {
	stored, err := world.Store.Load()
	if err != nil {
		return nil, err
	}
	e := newEngine(ctx, options, world)
	e.records = newRecords(stored)
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, incident := range e.incidents {
		if incident.Open() {
			e.reopen(incident)
		}
	}
	e.awaitExpiry()
	e.reconsiderStorm()
	e.running.Add(1) // for Wait
	e.running.Go(e.sweepForever)
	if !e.Attended {
		e.running.Go(e.readShapesForever)
		e.running.Go(e.learnStartupsForever)
	}
	return e, nil
}

// ReadOnly returns an engine with no journal and no work of its own. It is only for plans and forecasts.
func ReadOnly(ctx context.Context, options Options, world World) *Engine {
	e := newEngine(ctx, options, world)
	e.records = newRecords(journal.State{})
	return e
}

// reopen gives a worker to an incident that an earlier process left open.
func (e *Engine) reopen(incident *journal.Incident) {
	w := e.startWorker(incident)
	w.inStorm = e.brakes.Storm != policy.StormBrake{} && e.failing[incident.ID]
	fresh := time.Since(incident.LastNotified) < notificationShelfLife
	switch {
	case incident.Task != "":
		w.endTask(errTaskCutShort)
		e.markChanged(incident)
		e.saveSoon()
	case incident.Step != nil:
		w.takeOver()
		w.holdServerOf(incident.Step.Action)
		w.jobs <- w.recover
	case wasRequested(*incident):
		w.requested = true
		w.end(result{outcome: journal.Refused, Objection: policy.RequestCutShort}, nil)
	case incident.Outcome == journal.Observing && fresh && !e.Attended:
		w.handleNotification()
	}
}

// wasRequested reports whether the journal shows a person's request that had yet to change anything.
// An alert leaves an incident Observing only until its first outcome.
func wasRequested(i journal.Incident) bool {
	return i.Outcome == journal.Observing && (i.Notifications == 0 || !i.Decided.IsZero())
}

// Wait returns when the engine has stopped, and may be called once. The engine has then lifted its pauses, unless no controller would answer.
func (e *Engine) Wait() {
	<-e.ctx.Done()
	e.mu.Lock()
	e.running.Done() // under the lock, as workers are started only under it and before the end
	e.mu.Unlock()
	e.running.Wait()

	e.mu.Lock()
	defer e.mu.Unlock()
	_ = e.saveNow() // a failure has been reported, and the next start finishes whatever the journal shows unfinished
}

// ErrStopping is the answer to any request during shutdown.
var ErrStopping = errors.New("the remediator is shutting down")

func (e *Engine) client() *pinot.Client { return e.world.Sources().Pinot }

// fleet returns the brakes that all tables share, as one table sees them. The caller holds the lock.
func (e *Engine) fleet(table string) policy.Fleet {
	if w := e.workers[table]; w != nil {
		return e.fleetFor(table, w.request)
	}
	return e.fleetFor(table, nil)
}

// fleetFor is fleet for a person's request. The caller holds the lock.
func (e *Engine) fleetFor(table string, request *policy.Request) policy.Fleet {
	settings := e.world.Settings()
	fleet := policy.Fleet{
		Hold:          holdOf(slices.DeleteFunc(slices.Clone(e.brakes.Holds), request.Waives), table),
		Storm:         e.brakes.Storm,
		MaxConcurrent: settings.MaxConcurrent,
		MaxAfterStorm: settings.MaxConcurrentAfterStorm,
		Restarts:      e.restarts(table, settings.Restart),
	}
	fleet.Restarts.Holds = slices.DeleteFunc(fleet.Restarts.Holds, func(h policy.Hold) bool {
		return request.Waives(h) && h.Tables.IsOneTable() && h.Tables.Match(table) // a wider hold is also for the server's other tables
	})
	if shortfall, stopped := e.brakes.Shortfalls[table]; stopped {
		fleet.Shortfall = &shortfall
	}
	for _, w := range e.workers {
		if w.takesRoom() && w.table != table {
			fleet.Repairing++
		}
	}
	return fleet
}
