package engine

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/inspect"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

const (
	watchEvery           = 30 * time.Second
	incidentsPerInterval = 20
	// An incident ends by itself after this long with no notification, as Alertmanager may never say that it is resolved.
	expireAfter = 24 * time.Hour
)

// keepWatch runs between attempts, and changes nothing in Pinot. It learns how long a stall lasts that we do not repair.
func (w *worker) keepWatch() {
	var look *facts.Look
	if w.Env.Includes(w.table) && !w.Env.Attended && !w.handle.turnIsComing() {
		look = w.Inspector.Look(w.ctx, inspect.InTurn, w.watch)
	}
	if look != nil && w.copiesAreDue() {
		look = w.Inspector.WithCopies(w.ctx, inspect.InTurn, look)
		w.copiesRead = time.Now()
	}
	if shortfall, stopped := w.handle.shortfall(); stopped && look != nil {
		if proof, areBack := w.repair.RowsAreBack(shortfall, look); areBack {
			w.handle.endStop()
			w.handle.Tell(journal.ProofEvent, "Every row is back, so repairs are no longer stopped: "+proof+".")
		}
	}
	w.handle.noteWatched(look)
}

// copiesAreDue is true once the alert of an incident about copies has stopped coming. Until then, its attempts read them.
func (w *worker) copiesAreDue() bool {
	i := w.handle.Incident()
	return i.Symptom() == policy.Copies && min(time.Since(i.LastNotified), time.Since(w.copiesRead)) > queuedFor
}

func (h handle) watchInterval() time.Duration {
	f := h.fleet.lock()
	defer f.unlock()
	return min(watchEvery, 2*f.env.Window) * time.Duration(1+len(f.open)/incidentsPerInterval)
}

func (h handle) shortfall() (_ policy.Shortfall, stopped bool) {
	f := h.fleet.lock()
	defer f.unlock()
	shortfall, stopped := f.brakes.InForce().Shortfalls[h.open.table]
	return shortfall, stopped
}

// noteWatched takes nil if the table was not looked at. Under a brake, only this look sees a second partition fail.
func (h handle) noteWatched(look *facts.Look) {
	f := h.fleet.lock()
	defer f.unlock()
	o := h.open
	if look != nil && look.Failure == "" && !slices.Equal(policy.Faults(look.Verdict), o.answer.faults) {
		o.forgetAnswer()
	}
	if o.phase != waiting {
		return
	}
	if look != nil && o.noteWatched(look, f.env.Window) {
		f.history.markChanged(o.incident)
		if o.partitionsUntold && !o.incident.Busy() {
			f.sendNotice(o)
		}
	}
	f.closeIfWellOrQuiet(o, look)
}

func (f *fleet) closeIfWellOrQuiet(o *openIncident, look *facts.Look) {
	i := o.incident
	included := f.env.Includes(o.table)
	quiet := min(time.Since(i.LastNotified), time.Since(i.Decided), time.Since(i.Opened))
	expired := quiet >= expireAfter || (!included && quiet >= echoTime)
	switch {
	case look != nil && look.Gone:
		f.closeIncident(o, notRecovered, "The table no longer exists.")
	case f.brakes.InForce().IsStopped(o.table) && (included || !expired): // a table that has lost rows is not well, however it consumes
	case look != nil && i.Symptom().Over(look):
		f.closeIncident(o, recovered, "The table is "+i.Symptom().Wording().Over+" again, after "+cli.Short(i.Lasted(time.Now()))+"."+i.RecoveryNote())
		f.sendNotice(o)
	case expired:
		f.closeIncident(o, notRecovered, "No notification has come for "+cli.Short(quiet)+".")
	}
}
