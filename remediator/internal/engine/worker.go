package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

const (
	watchEvery = 30 * time.Second
	// An incident ends by itself after this long with no notification, as Alertmanager may never say that it is resolved.
	expireAfter = 24 * time.Hour
)

// A worker sees one incident through.
type worker struct {
	*Engine
	state
	standing
	serverRole
	table  string
	logger log.Logger
	watch  *observe.Watch
	// jobs has room for one. A job is sent only on leaving the phase waiting, and ends by returning to it.
	jobs   chan func()
	answer guardsAnswer
	// surveyed is what the worker keeps of its surveys. Only its own goroutine uses it.
	surveyed surveyed
	// lastWatched is when the table was last looked at. Only the worker's own goroutine uses it.
	lastWatched time.Time
	// inStorm means that the incident's news goes out with that of a storm's other tables. The engine's lock guards it.
	inStorm bool
	// looked means that an attempt has watched the table to the end. The engine's lock guards it.
	looked bool
	// partitionsUntold means that a partition has failed since the last notice. The engine's lock guards it.
	partitionsUntold bool
}

// workerFor returns the worker of the table's open incident, and opens one if need be. The caller holds the lock.
func (e *Engine) workerFor(table string, now time.Time) *worker {
	if w := e.workers[table]; w != nil {
		return w
	}
	return e.startWorker(e.add(&journal.Incident{Table: table, Began: now, Opened: now, Outcome: journal.Observing}))
}

func (e *Engine) startWorker(incident *journal.Incident) *worker {
	w := &worker{
		Engine: e,
		state:  state{incident: incident},
		table:  incident.Table,
		logger: log.With(e.world.Logger, "table", incident.Table, "incident", incident.ID),
		watch:  e.newWatch(incident.Table),
		jobs:   make(chan func(), 1),
	}
	e.workers[w.table] = w
	e.running.Go(w.run)
	return w
}

func (w *worker) current() journal.Incident {
	w.mu.Lock()
	defer w.mu.Unlock()
	return *w.incident
}

func (w *worker) run() {
	w.lastWatched = time.Now()
	for w.current().Open() && w.ctx.Err() == nil {
		select {
		case <-w.ctx.Done():
		case job := <-w.jobs:
			job()
		case <-time.After(w.watchInterval() - time.Since(w.lastWatched)):
			w.keepWatch()
			w.lastWatched = time.Now()
		}
	}
}

func (w *worker) watchInterval() time.Duration {
	const incidentsPerInterval = 20
	w.mu.Lock()
	defer w.mu.Unlock()
	return min(watchEvery, 2*w.Window) * time.Duration(1+len(w.workers)/incidentsPerInterval)
}

// edit changes the incident, and does not wait for the disk: a journal that fails must not stop work that is under way.
func (w *worker) edit(change func()) *write {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	w.markChanged(w.incident)
	return w.saveSoon()
}

func (w *worker) tell(kind journal.EventKind, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	level.Info(w.logger).Log("msg", text, "event", kind)
	w.edit(func() { w.incident.Add(time.Now(), kind, text) })
}

// keepWatch changes nothing in Pinot. It learns how long a stall lasts that we do not repair.
func (w *worker) keepWatch() {
	included := w.world.Includes(w.table)
	var look *facts.Look
	if included && !w.Attended && !w.turnIsComing() {
		look = lookInTurn(w.ctx, w.looks, w.watch)
	}
	if look != nil {
		w.endStopIfRowsAreBack(look)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if look != nil && look.Failure == "" && !slices.Equal(policy.Faults(look.Verdict), w.answer.faults) {
		w.forgetAnswer()
	}
	if look != nil && w.phase == waiting {
		w.noteWatched(look)
	}
	i := w.incident
	quiet := min(time.Since(i.LastNotified), time.Since(i.Decided), time.Since(i.Opened))
	expired := quiet >= expireAfter || (!included && quiet >= echoTime)
	switch {
	case w.phase != waiting:
		return
	case look != nil && look.Gone:
		w.closeIncident(notRecovered, "The table no longer exists.")
	case w.stopped() && (included || !expired): // a table that has lost rows is not well, however it consumes
		return
	case look != nil && i.Symptom().Over(look):
		w.closeIncident(recovered, "The table is "+i.Symptom().Wording().Over+" again, after "+cli.Short(i.Lasted(time.Now()))+"."+i.RecoveryNote())
		w.sendNotice()
	case expired:
		w.closeIncident(notRecovered, "No notification has come for "+cli.Short(quiet)+".")
	default:
		return
	}
	w.markChanged(i)
	w.saveSoon()
}

// closeIncident ends the worker. The caller holds the lock.
func (w *worker) closeIncident(how ending, why string) {
	now := time.Now()
	w.close(how, now)
	if why != "" {
		w.incident.Add(now, journal.NoteEvent, why)
	}
	delete(w.workers, w.table)
	stormIsOver := w.brakes.Storm != policy.StormBrake{} && !w.brakes.Storm.IsOn(now)
	if stormIsOver && len(w.workers) == 0 {
		w.brakes.Storm = policy.StormBrake{}
		w.brakesChanged = true
	}
}

// discard drops an incident whose opening could not be written down, unless other work has taken it up meanwhile.
func (w *worker) discard() {
	if w.phase == waiting {
		w.closeIncident(notRecovered, "")
		w.forget(w.incident)
	}
}
