package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/inspect"
)

// queuedFor is how long a notification keeps a table in the queue. The shipped route repeats one
// every 2m15s, so a table stays for as long as its alert fires, and a silence takes it out.
const queuedFor = 3 * time.Minute

// A queueState is an incident's part in the queue of repairs.
type queueState struct {
	// queued means that nothing but a storm, or the repairs of others, held the last attempt back.
	queued   bool
	severity policy.Severity
	// hasPlace means that the attempt under way counts among the repairs, though it may still be looking.
	hasPlace bool
	// mustGiveWay means that a more urgent alert has come for a table whose copies are being repaired.
	mustGiveWay bool
}

func (o *openIncident) takesRoom() bool { return o.hasPlace || o.phase == repairing }

func (o *openIncident) isInQueue(now time.Time) bool {
	return o.queued && now.Sub(o.incident.LastNotified) < queuedFor
}

// leaveOrJoinQueue ends an attempt's part in the queue, and gives its place away.
func (f *fleet) leaveOrJoinQueue(o *openIncident, r result) {
	o.queued = r.Refusal.Queues() && f.env.IsLive(o.table) && !o.mustGiveWay
	o.mustGiveWay = false
	o.hasPlace = false
	f.fillPlaces()
}

// StartQueue is for when the storm brake has been lifted before its time.
func (e *Engine) StartQueue() {
	f := e.fleet.lock()
	defer f.unlock()
	f.fillPlaces()
}

// fillPlaces starts the worst of the tables that wait, for as long as there is room.
func (f *fleet) fillPlaces() {
	if f.ctx.Err() != nil {
		return
	}
	now := time.Now()
	if storm := f.brakes.InForce().Storm; storm.IsOn(now) {
		f.fillPlacesAt(storm.Until)
		return
	}
	f.endWideningIfDone(now)
	queue := f.queue(now)
	for _, o := range queue[:min(len(queue), f.brakesFor("", nil).Room())] {
		givesWay := o.incident.Copies && f.brakesFor("", nil).Repairing > 0
		if o.phase == waiting && !givesWay { // one that is being looked at takes its place afterwards
			o.hasPlace = true
			o.startObserving()
			o.jobs <- job{}
		}
	}
}

// queue returns the incidents that wait for a place, in order.
func (f *fleet) queue(now time.Time) []*openIncident {
	var queue []*openIncident
	for _, o := range f.open {
		if o.isInQueue(now) && !o.takesRoom() {
			queue = append(queue, o)
		}
	}
	slices.SortFunc(queue, worstFirst)
	return queue
}

func worstFirst(a, b *openIncident) int {
	if a.incident.Copies != b.incident.Copies {
		return cmp.Compare(a.incident.Symptom(), b.incident.Symptom())
	}
	return cmp.Or(policy.WorstFirst(a.severity, b.severity), cmp.Compare(a.incident.ID, b.incident.ID))
}

func (f *fleet) fillPlacesAt(when time.Time) {
	if f.queueTimer != nil {
		f.queueTimer.Stop()
	}
	f.queueTimer = time.AfterFunc(time.Until(when), func() {
		f := fleetLock{f}.lock()
		defer f.unlock()
		f.fillPlaces()
	})
}

// endWideningIfDone goes back to max_concurrent once no table is left of a storm. It goes by the
// incidents and not by the queue, which is empty after a restart until the notifications come again.
func (f *fleet) endWideningIfDone(now time.Time) {
	if f.brakes.InForce().Storm.Width == 0 {
		return
	}
	window := time.Duration(f.env.Settings().StormWindow)
	for _, o := range f.open {
		stillWaits := o.incident.Refusal.Queues() && now.Sub(o.incident.LastNotified) < window
		if o.takesRoom() || stillWaits {
			return
		}
	}
	f.brakes.ForgetStorm()
}

// takePlace decides with the brakes as they are now, and takes a place among the repairs if there is an action to take.
func (h handle) takePlace(c *policy.Case) policy.Decision {
	f := h.fleet.lock()
	defer f.unlock()
	o := h.open
	c.Fleet = f.brakesFor(o.table, nil)
	if !o.hasPlace {
		ahead, _ := slices.BinarySearchFunc(f.queue(time.Now()), o, worstFirst)
		c.Fleet.Repairing += ahead
	}
	decision := policy.Decide(*c)
	o.hasPlace = decision.Action != nil && f.env.IsLive(o.table)
	return decision
}

// turn lets only a table that counts among the repairs look without waiting.
func (h handle) turn() inspect.Turn {
	f := h.fleet.lock()
	defer f.unlock()
	if h.open.takesRoom() {
		return inspect.AtOnce
	}
	return inspect.InTurn
}

// turnIsComing reports whether the table is in a queue that widens after a storm. It will be looked at then, and the repairs need the requests.
func (h handle) turnIsComing() bool {
	f := h.fleet.lock()
	defer f.unlock()
	return h.open.isInQueue(time.Now()) && f.brakes.InForce().Storm.Width > f.env.Settings().MaxConcurrent
}
