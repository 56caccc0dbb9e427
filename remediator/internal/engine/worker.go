package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

const (
	looksPerWindow = 4
	watchEvery     = 30 * time.Second
	// An incident ends by itself after this long with no notification, as Alertmanager may never say that it is resolved.
	expireAfter = 24 * time.Hour
	// A notification that finds nothing wrong this soon after an incident is counted as an echo of it.
	echoTime = 15 * time.Minute
)

// A worker sees one incident through.
type worker struct {
	*Engine
	table  string
	logger log.Logger
	watch  *observe.Watch
	jobs   chan *policy.Request // nil is a notification, or a step to finish

	// The engine's lock guards these.
	incident  *journal.Incident
	busy      bool
	repairing bool
}

func (e *Engine) newWatch(table string) *observe.Watch {
	watch := e.cluster.Watch(table)
	watch.Thorough = true
	return watch
}

func (e *Engine) hire(incident *journal.Incident) *worker {
	if w := e.workers[incident.Table]; w != nil {
		return w
	}
	w := &worker{
		Engine: e, table: incident.Table, incident: incident, watch: e.newWatch(incident.Table), jobs: make(chan *policy.Request, 1),
		logger: log.With(e.world.Logger, "table", incident.Table, "incident", incident.ID),
	}
	e.workers[w.table] = w
	e.running.Go(w.run)
	return w
}

func (w *worker) assign(request *policy.Request) {
	w.busy, w.repairing = true, w.incident.Step != nil
	w.jobs <- request
}

func (w *worker) current() journal.Incident {
	w.mu.Lock()
	defer w.mu.Unlock()
	return *w.incident
}

func (w *worker) run() {
	for w.current().Open() && w.ctx.Err() == nil {
		select {
		case <-w.ctx.Done():
		case request := <-w.jobs:
			if step := w.current().Step; step != nil {
				w.recover(*step)
			} else {
				w.attempt(request)
			}
		case <-time.After(w.watchInterval()):
			w.keepWatch()
		}
	}
}

func (w *worker) watchInterval() time.Duration {
	const incidentsPerInterval = 20
	w.mu.Lock()
	defer w.mu.Unlock()
	return min(watchEvery, 2*w.Window) * time.Duration(1+len(w.workers)/incidentsPerInterval)
}

// edit changes the incident and writes it. A failure to write has been reported, and must not stop work that is under way.
func (w *worker) edit(change func(*journal.Incident)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(w.incident)
	w.touch(w.incident)
	_ = w.save()
}

func (w *worker) tell(kind journal.EventKind, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	level.Info(w.logger).Log("msg", text, "event", kind)
	w.edit(func(i *journal.Incident) { i.Add(time.Now(), kind, text) })
}

// look waits its turn, and returns nil if ctx ends first.
func (e *Engine) look(ctx context.Context, watch *observe.Watch) *observe.Look {
	select {
	case e.looks <- struct{}{}:
		defer func() { <-e.looks }()
	case <-ctx.Done():
		return nil
	}
	if look := watch.Look(ctx); ctx.Err() == nil {
		return look
	}
	return nil
}

// observe watches for the window, and returns the last look, or nil if ctx ends first.
func (e *Engine) observe(ctx context.Context, watch *observe.Watch) *observe.Look {
	giveUp := time.Now().Add(e.Window + 2*policy.ErrorSettleTime)
	quickest := time.Duration(1<<63 - 1)
	for looks := 0; ; looks++ {
		look := e.look(ctx, watch)
		if look == nil || look.Gone {
			return look
		}
		if look.Failure == "" {
			quickest = min(quickest, look.StreamLatency) // one slow answer is not a slow stream
		}
		if looks >= looksPerWindow && (!policy.HasFreshError(look.Verdict) || time.Now().After(giveUp)) {
			look.StreamLatency = quickest
			return look
		}
		if !sleep.For(ctx, e.Window/looksPerWindow) {
			return nil
		}
	}
}

// keepWatch changes nothing in Pinot. It learns how long a stall lasts that we do not repair.
func (w *worker) keepWatch() {
	incident := w.current()
	quiet := min(time.Since(incident.LastNotified), time.Since(incident.Decided), time.Since(incident.Opened))
	var look *observe.Look
	if w.world.Includes(w.table) && !w.Attended {
		look = w.look(w.ctx, w.watch)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.busy:
		return
	case look != nil && look.Gone:
		w.close(false, "The table no longer exists.")
	case look != nil && policy.Recovered(look.Verdict) && (!w.incident.Freshness || len(policy.Case{Look: look}.Behind()) == 0):
		w.close(true, "The table is "+w.incident.Well()+" again, after "+cli.Short(incident.Lasted(time.Now()))+".")
		w.world.Notifier.Incident(*w.incident)
	case quiet >= expireAfter || !w.world.Includes(w.table) && quiet >= echoTime:
		w.close(false, "No notification has come for "+cli.Short(quiet)+".")
	case look != nil && incident.Cause == "" && look.Verdict.Status == health.StalledCommit:
		w.noteEvidence(look)
	default:
		return
	}
	w.touch(w.incident)
	_ = w.save()
}

func (w *worker) close(recovered bool, why string) {
	now, incident := time.Now(), w.incident
	if incident.Busy() {
		incident.Outcome = journal.NotStalled
	}
	if incident.Closed, incident.Recovered = now, recovered; why != "" {
		incident.Add(now, journal.NoteEvent, why)
	}
	delete(w.workers, w.table)
	if len(w.workers) == 0 && w.brakes.Storm.Probing && now.After(w.brakes.Storm.Until) {
		w.brakes.Storm, w.brakesChanged = policy.StormBrake{}, true
	}
}

// foldEcho drops an incident that found nothing wrong, if it comes on the heels of another. Alerts outlive their cause by a minute or so.
func (w *worker) foldEcho() {
	for _, earlier := range slices.Backward(w.incidents) {
		if earlier != w.incident && earlier.Table == w.table {
			if min(time.Since(earlier.Closed), time.Since(earlier.LastNotified)) < echoTime {
				earlier.Notifications, earlier.LastNotified = earlier.Notifications+w.incident.Notifications, w.incident.LastNotified
				w.touch(earlier)
				w.forget(w.incident)
			}
			return
		}
	}
}

// noteEvidence writes down what a look shows, unless the incident already has it.
func (w *worker) noteEvidence(look *observe.Look) {
	v, incident := look.Verdict, w.incident
	if lines := lagDiagnosis(look); incident.Freshness && incident.Cause == "" && len(lines) > 0 {
		incident.Cause = health.Lagging
		for _, line := range lines {
			incident.Add(look.Time, journal.EvidenceEvent, line)
		}
	}
	if v.Status != health.StalledCommit || v.Cause == incident.Cause {
		return
	}
	if began := look.Time.Add(-v.For); began.Before(incident.Began) {
		incident.Began = began
	}
	incident.Cause = v.Cause
	for _, line := range diagnosis(v) {
		incident.Add(look.Time, journal.EvidenceEvent, line)
	}
}
