package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-kit/log"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/brakes"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/listing"
	"github.com/pinot-guard/pinot-guard/remediator/internal/metrics"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/remediator/internal/store"
)

// A notification that a crash left unhandled is acted on only while it is this fresh. A silence may have come since.
const notificationShelfLife = 5 * time.Minute

// The fleet is all that tables share. Whoever has a *fleet holds the lock, and so must not wait for anything.
type fleet struct {
	mu          sync.Mutex
	ctx         context.Context // ends at shutdown
	env         *env.Env
	listing     *listing.Listing
	counters    *metrics.Counters
	writer      *store.Writer
	startWorker func(*openIncident)

	history history
	brakes  *brakes.Brakes
	open    map[string]*openIncident // by table
	// failing has the ids of the incidents that count towards a storm.
	failing map[uint64]bool
	// repairsEnded tells whether a survey has been overtaken by a repair of another table.
	repairsEnded int
	servers      serverAlerts
	// queueTimer starts the queue when the storm brake lifts.
	queueTimer *time.Timer
}

// A fleetLock is the only way to the fleet.
type fleetLock struct{ guarded *fleet }

func (l fleetLock) lock() *fleet {
	l.guarded.mu.Lock()
	return l.guarded
}

// unlock hands the writer whatever has changed.
func (f *fleet) unlock() {
	defer f.mu.Unlock()
	if f.history.hasChanged() || f.brakes.HasChanged() {
		f.save()
	}
}

func newFleet(ctx context.Context, parts Parts, writer *store.Writer, startWorker func(*openIncident)) *fleet {
	return &fleet{
		ctx:         ctx,
		env:         parts.Env,
		listing:     parts.Listing,
		counters:    parts.Counters,
		writer:      writer,
		startWorker: startWorker,
		history:     newHistory(journal.State{}),
		brakes:      brakes.New(journal.Brakes{}),
		open:        map[string]*openIncident{},
		failing:     map[uint64]bool{},
		servers:     serverAlerts{seeking: map[string]bool{}, told: map[string]time.Time{}},
	}
}

// save returns the write that carries all that has changed so far.
func (f *fleet) save() *store.Write {
	if f.writer.Failure() == nil { // or each notification that is turned away would cost an old incident
		f.history.trim(f.env.Settings().KeepIncidents)
	}
	change := f.history.takeChange()
	for _, id := range change.Delete {
		delete(f.failing, id)
		f.brakes.RetireID(id)
	}
	change.Brakes = f.brakes.TakeChange()
	return f.writer.Save(change)
}

func (f *fleet) load(stored journal.State) {
	f.history = newHistory(stored)
	f.brakes = brakes.New(stored.Brakes)
	for _, incident := range f.history.incidents {
		f.failing[incident.ID] = wasSeenFailing(*incident)
		if incident.Open() {
			f.reopen(f.track(incident))
		}
	}
}

// reopen takes up an incident that an earlier process left open.
func (f *fleet) reopen(o *openIncident) {
	incident := o.incident
	o.inStorm = f.brakes.InForce().Storm != policy.StormBrake{} && f.failing[incident.ID]
	fresh := time.Since(incident.LastNotified) < notificationShelfLife
	switch {
	case incident.Task != "":
		f.endTask(o, errTaskCutShort)
	case incident.Step != nil:
		o.takeOver()
		o.holdServerOf(incident.Step.Action)
		o.jobs <- job{unfinished: true}
	case wasRequested(*incident):
		o.requested = true
		f.endAttempt(o, refused(policy.RequestCutShort))
	case incident.Outcome == journal.Observing && fresh && !f.env.Attended:
		o.startObserving()
		o.jobs <- job{}
	}
}

// wasRequested reports whether the journal shows a person's request that had yet to change anything.
// An alert leaves an incident Observing only until its first outcome.
func wasRequested(i journal.Incident) bool {
	return i.Outcome == journal.Observing && (i.Notifications == 0 || !i.Decided.IsZero())
}

// openFor returns the table's open incident, and opens one if need be.
func (f *fleet) openFor(table string, now time.Time) *openIncident {
	if o := f.open[table]; o != nil {
		return o
	}
	return f.track(f.history.add(&journal.Incident{Table: table, Began: now, Opened: now, Outcome: journal.Observing}))
}

func (f *fleet) track(incident *journal.Incident) *openIncident {
	o := &openIncident{state: state{incident: incident}, table: incident.Table, jobs: make(chan job, 1)}
	o.logger = log.With(f.env.Logger, "table", incident.Table, "incident", incident.ID)
	f.open[o.table] = o
	f.startWorker(o)
	return o
}

// closeIncident ends the incident's worker too.
func (f *fleet) closeIncident(o *openIncident, how ending, why string) {
	now := time.Now()
	o.close(how, now)
	if why != "" {
		o.incident.Add(now, journal.NoteEvent, why)
	}
	f.history.markChanged(o.incident)
	delete(f.open, o.table)
	storm := f.brakes.InForce().Storm
	stormIsOver := storm != policy.StormBrake{} && !storm.IsOn(now)
	if stormIsOver && len(f.open) == 0 {
		f.brakes.ForgetStorm()
	}
}

// mayStartWork says why no request may be taken for a table just now.
func (f *fleet) mayStartWork(table string) error {
	switch o := f.open[table]; {
	case f.ctx.Err() != nil:
		return status.ErrStopping
	case o != nil && o.busy():
		return status.ErrBusy
	}
	return nil
}

// brakesFor returns the brakes as one table sees them, with what the other tables are doing.
func (f *fleet) brakesFor(table string, request *policy.Request) policy.Fleet {
	view := f.brakes.InForce()
	seen := view.For(table, request, f.env.Settings(), time.Now())
	seen.Restarts.Suspects = f.servers.recent()
	for _, other := range f.open {
		if other.table == table {
			continue
		}
		if other.takesRoom() {
			seen.Repairing++
		}
		if other.phase == repairing {
			seen.Restarts.Changing++
		}
		if lead, leads := other.asLead(view.RestartsStopped); leads {
			seen.Restarts.Leads = append(seen.Restarts.Leads, lead)
		}
	}
	slices.SortFunc(seen.Restarts.Leads, func(a, b policy.Lead) int { return cmp.Compare(a.Incident, b.Incident) })
	return seen
}

func (f *fleet) newCase(look *facts.Look, symptom policy.Symptom, request *policy.Request) policy.Case {
	c := f.env.NewCase(look)
	c.Symptom = symptom
	c.Request = request
	c.OnlyCycle = f.env.OnlyCycle
	if o := f.open[look.Table]; o != nil && time.Since(o.suspected) < notificationShelfLife { // an old alert says nothing of a new outage
		c.Suspect = o.suspect
	}
	return c
}

func (f *fleet) withBrakes(c policy.Case) policy.Case {
	c.Fleet = f.brakesFor(c.Table, c.Request)
	c.PastRepairs = f.brakes.InForce().Spent(c.Table, c.Symptom)
	return c
}
