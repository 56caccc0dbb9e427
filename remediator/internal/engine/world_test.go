package engine_test

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/model"

	"github.com/pinot-guard/pinot-guard/remediator/internal/metrics"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/batch"
	"github.com/pinot-guard/pinot-guard/remediator/internal/clearance"
	"github.com/pinot-guard/pinot-guard/remediator/internal/control"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/planner"
	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
	"github.com/pinot-guard/pinot-guard/remediator/internal/service"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/remediator/internal/store"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

type spec = pinottest.TableSpec

var (
	busy = spec{Rate: 100}
	// unreplicated has partition 0 on server 0, and partition 1 on server 1.
	unreplicated = spec{Rate: 100, Replicas: 1}
	filling      = spec{Rate: 100, FlushRows: 9000}
)

var shippedOptions = env.Options{
	AutoRemediate: true, Installation: "test", Window: 20 * time.Second, DrainTimeout: 3 * time.Minute, VerifyTimeout: 3 * time.Minute,
}

// A world is a simulated cluster with the table "orders", a disk, and a remediator that can be killed and started again.
type world struct {
	*testing.T
	*pinottest.Table
	cluster  *pinottest.Cluster
	options  env.Options
	settings config.Remediation
	limits   health.Limits
	kafka    bool
	ledger   env.Ledger
	disk     *disk
	process  *process
	kubelet  kubelet
	// stream, if set, stands between the remediator and Kafka.
	stream observe.Kafka

	// reloading guards settings, which a running engine reads at times of its own.
	reloading sync.Mutex

	mu sync.Mutex
	// network stands between the remediator and Pinot. deliver has Pinot handle the request.
	network  func(r *http.Request, deliver func() *http.Response) (*http.Response, error)
	notices  []journal.Incident
	troubles []string
	controls []string
	losses   []journal.Loss
	// openInStorm has, for each notice that was one of a storm's, how many of its incidents were open.
	openInStorm []int
}

type option func(*world)

func withKafka(w *world)  { w.kafka = true }
func onOldPinot(w *world) { w.cluster.Old = true }
func onlyCycle(w *world)  { w.options.OnlyCycle = true }

// vouching is a user's word that the stream keeps its records for six hours.
func vouching(w *world) { w.settings.MaxReplayAge = model.Duration(6 * time.Hour) }

// onlyCommits makes a forced commit the whole cure of a replica that has a live peer.
func onlyCommits(w *world) { w.settings.Remedies = []config.Remedy{config.ForceCommit} }

func run(t *testing.T, name string, table spec, story func(*world), options ...option) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			w := &world{T: t, cluster: pinottest.New(), settings: config.Default().Remediation, limits: health.DefaultLimits(), disk: &disk{}, options: shippedOptions}
			for _, o := range options {
				o(w)
			}
			table.Name = "orders"
			w.Table = w.cluster.AddTable(table)
			w.start()
			time.Sleep(time.Minute)
			story(w)
		})
	})
}

// reload changes the settings while the remediator runs.
func (w *world) reload(change option) {
	w.reloading.Lock()
	defer w.reloading.Unlock()
	change(w)
}

func (w *world) readSettings() config.Remediation {
	w.reloading.Lock()
	defer w.reloading.Unlock()
	return w.settings
}

// A process is one life of the remediator. Once killed, it reaches neither Pinot nor the disk.
type process struct {
	*engine.Engine
	*control.Controls
	*planner.Planner
	*batch.Runner
	desk      *clearance.Desk
	counters  *metrics.Counters
	world     *world
	killed    atomic.Bool
	terminate func()
	// started holds back the requests that the engine sends at once, as a network may look at the engine.
	started chan struct{}
}

func (w *world) start() {
	p := &process{world: w, started: make(chan struct{})}
	defer close(p.started)
	sources := observe.Sources{Pinot: pinottest.NewClient(p), Limits: w.limits}
	if w.kafka {
		sources.Kafka = cmp.Or[observe.Kafka](w.stream, w.cluster)
	}
	ctx, cancel := context.WithCancel(context.Background())
	w.mu.Lock()
	w.process = p
	w.mu.Unlock()
	stored, _ := p.Load()
	s := service.Start(ctx, &env.Env{
		Options: w.options,
		Sources: func() observe.Sources { return sources }, Settings: w.readSettings,
		Includes: func(table string) bool { return table != "excluded" }, Ledger: w.ledger, RecordLoss: p.RecordLoss, Notifier: p, Logger: log.NewNopLogger(),
		Unmatched: func([]string) []config.Unmatched { return nil }, Off: func() []status.Off { return nil },
		RestartWay: func() (restart.Way, error) { return p, nil },
	}, stored, store.NewWriter(p, log.NewNopLogger(), p.Trouble))
	p.Engine, p.Controls, p.Planner, p.Runner = s.Engine, s.Controls, s.Planner, s.Batches
	p.counters = s.Parts.Counters
	p.desk = s.Clearances
	p.terminate = sync.OnceFunc(func() {
		cancel()
		s.Wait()
	})
	w.Cleanup(p.terminate)
}

func (p *process) register(registry prometheus.Registerer) {
	p.counters.Register(registry)
	registry.MustRegister(metrics.Gauges(p.Status))
}

func (w *world) kill() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.process.killed.Store(true)
}

func (w *world) restart() {
	w.kill()
	w.process.terminate()
	w.start()
}

var errLost = errors.New("connection reset by peer")

func (p *process) RoundTrip(r *http.Request) (*http.Response, error) {
	<-p.started
	p.world.mu.Lock()
	network := p.world.network
	p.world.mu.Unlock()
	switch {
	case p.killed.Load() || r.Context().Err() != nil:
		return nil, errLost
	case network == nil:
		return p.world.cluster.RoundTrip(r)
	}
	return network(r, func() *http.Response {
		resp, _ := p.world.cluster.RoundTrip(r.WithContext(context.Background()))
		return resp
	})
}

func (w *world) setNetwork(network func(*http.Request, func() *http.Response) (*http.Response, error)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.network = network
}

// once gives the first request whose path holds the text to handle. The others are delivered.
func (w *world) once(text string, handle func(deliver func() *http.Response) (*http.Response, error)) {
	var done atomic.Bool
	w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
		if strings.Contains(r.URL.Path, text) && !done.Swap(true) {
			return handle(deliver)
		}
		return deliver(), nil
	})
}

// after runs do when Pinot has handled the first request whose path holds the text.
func (w *world) after(text string, do func()) {
	w.once(text, func(deliver func() *http.Response) (*http.Response, error) {
		defer do()
		return deliver(), nil
	})
}

func replyOf(code int) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{}, Body: http.NoBody}
}

type disk struct {
	mu        sync.Mutex
	full      bool
	hangFor   atomic.Int64 // the next write takes this time.Duration
	incidents map[uint64]journal.Incident
	brakes    journal.Brakes
	// beforeWrite, if set, can hold a write up or fail it.
	beforeWrite func() error
}

func (d *disk) fill(full bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.full = full
}

// wipe loses the journal.
func (d *disk) wipe() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.incidents = nil
	d.brakes = journal.Brakes{}
}

func (p *process) Load() (journal.State, error) {
	d := p.world.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	state := journal.State{Brakes: d.brakes.Clone()}
	for _, id := range slices.Sorted(maps.Keys(d.incidents)) {
		state.Incidents = append(state.Incidents, d.incidents[id])
	}
	return state, nil
}

func (p *process) Save(change journal.Change) error {
	if before := p.world.disk.beforeWrite; before != nil {
		if err := before(); err != nil {
			return err
		}
	}
	if p.killed.Load() {
		return errLost
	}
	d := p.world.disk
	time.Sleep(time.Duration(d.hangFor.Swap(0)))
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.full {
		return errors.New("no space left on device")
	}
	if d.incidents == nil {
		d.incidents = map[uint64]journal.Incident{}
	}
	for _, incident := range change.Put {
		d.incidents[incident.ID] = incident
	}
	for _, id := range change.Delete {
		delete(d.incidents, id)
	}
	if change.Brakes != nil {
		d.brakes = change.Brakes.Clone()
	}
	return nil
}

func (p *process) RecordLoss(_ string, loss journal.Loss) error {
	p.world.mu.Lock()
	defer p.world.mu.Unlock()
	p.world.losses = append(p.world.losses, loss)
	return nil
}

func (p *process) Incident(i journal.Incident) {
	p.world.mu.Lock()
	defer p.world.mu.Unlock()
	p.world.notices = append(p.world.notices, i)
}

func (p *process) InStorm(i journal.Incident, open int) {
	p.Incident(i)
	p.world.mu.Lock()
	defer p.world.mu.Unlock()
	p.world.openInStorm = append(p.world.openInStorm, open)
}

func (p *process) Trouble(text string) {
	p.world.mu.Lock()
	defer p.world.mu.Unlock()
	p.world.troubles = append(p.world.troubles, text)
}

func (p *process) Control(control journal.Control, next []string) {
	p.world.mu.Lock()
	defer p.world.mu.Unlock()
	p.world.controls = append(p.world.controls, control.Text+" "+strings.Join(next, " "))
}

func (w *world) told() ([]journal.Incident, string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.notices), strings.Join(w.troubles, "\n")
}

func (w *world) notify(tables ...string) {
	w.Helper()
	var alerts []engine.Alert
	for _, table := range tables {
		alerts = append(alerts, engine.Alert{Table: table, Text: "PinotStalledCommit fired"})
	}
	if err := w.process.Notify(alerts); err != nil {
		w.Fatal(err)
	}
}

// settle waits until the remediator has dealt with what it was given.
func (w *world) settle() *world {
	w.wait(time.Minute)
	for range 600 {
		if !slices.ContainsFunc(w.process.Incidents(""), journal.Incident.Busy) {
			return w
		}
		w.wait(10 * time.Second)
	}
	w.Fatalf("still at work: %+v", w.latest())
	return w
}

func (w *world) alert() *world {
	w.Helper()
	w.notify("orders")
	return w.settle()
}

func (w *world) wait(d time.Duration) *world {
	time.Sleep(d)
	synctest.Wait() // what the others did meanwhile may now be read
	if err := w.process.CheckInvariants(); err != nil {
		w.Fatal(err)
	}
	return w
}

// history leaves out the incidents that belong to another, as the command does.
func (w *world) history(table string) []journal.Incident {
	return slices.DeleteFunc(w.process.Incidents(table), journal.Incident.BelongsToAnother)
}

func (w *world) latest() journal.Incident { return w.history("orders")[0] }

func (w *world) ends(outcome journal.Outcome, refusal policy.Refusal) *world {
	w.Helper()
	if i := w.latest(); i.Outcome != outcome || i.Refusal != refusal {
		w.Fatalf("want %s %s, have %s %s\n%+v", outcome, refusal, i.Outcome, i.Refusal, i.Timeline)
	}
	return w.namesTables(w.latest().Detail)
}

func (w *world) healed() *world {
	w.Helper()
	return w.ends(journal.Healed, "").running()
}

func (w *world) refused(refusal policy.Refusal) *world {
	w.Helper()
	return w.ends(journal.Refused, refusal)
}

func (w *world) running() *world {
	w.Helper()
	if paused, comment := w.Paused(); paused {
		w.Fatalf("the table is paused: %q", comment)
	}
	return w
}

// sent checks all the changing calls so far, by a text that each must hold.
func (w *world) sent(want ...string) *world {
	w.Helper()
	if calls := w.cluster.Changes(); !slices.EqualFunc(calls, want, strings.Contains) {
		w.Fatalf("want calls with %q, have %q\n%+v", want, calls, w.process.Incidents("orders"))
	}
	return w
}

const (
	reset0       = "/reset?targetInstance=Server_pinot-0"
	reset1       = "/reset?targetInstance=Server_pinot-1"
	standDown0   = "/segmentStoppedConsuming?instance=Server_pinot-0"
	standDown1   = "/segmentStoppedConsuming?instance=Server_pinot-1"
	forceCommit  = "/forceCommit?segments=orders__0__"
	forceCommit1 = "/forceCommit?segments=orders__1__"
	validation   = "/periodictask/run?tableName=orders"
	pause        = "/pauseConsumption"
	resume       = "/resumeConsumption"
)
