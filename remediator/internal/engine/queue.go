package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
)

// queuedFor is how long a notification keeps a table in the queue. The shipped route repeats one
// every 2m15s, so a table stays for as long as its alert fires, and a silence takes it out.
const queuedFor = 3 * time.Minute

// A standing is a worker's part in the queue of repairs. The engine's lock guards it.
type standing struct {
	// queued means that nothing but a storm, or the repairs of others, held the last attempt back.
	queued   bool
	severity policy.Severity
	// hasPlace means that the attempt under way counts among the repairs, though it may still be looking.
	hasPlace bool
}

func (w *worker) takesRoom() bool { return w.hasPlace || w.phase == repairing }

func (w *worker) isInQueue(now time.Time) bool {
	return w.queued && now.Sub(w.incident.LastNotified) < queuedFor
}

// leaveOrJoinQueue ends an attempt's part in the queue, and gives its place away. The caller holds the lock.
func (w *worker) leaveOrJoinQueue(r result) {
	w.queued = r.Refusal.Queues() && w.live()
	w.hasPlace = false
	w.fillPlaces()
}

// fillPlaces starts the worst of the tables that wait, for as long as there is room. The caller holds the lock.
func (e *Engine) fillPlaces() {
	if e.ctx.Err() != nil {
		return
	}
	now := time.Now()
	if e.brakes.Storm.IsOn(now) {
		e.fillPlacesAt(e.brakes.Storm.Until)
		return
	}
	e.endWideningIfDone(now)
	queue := e.queue(now)
	for _, w := range queue[:min(len(queue), e.fleet("").Room())] {
		if w.phase == waiting { // one that is being looked at takes its place afterwards
			w.hasPlace = true
			w.handleNotification()
		}
	}
}

// queue returns the workers that wait for a place, in order. The caller holds the lock.
func (e *Engine) queue(now time.Time) []*worker {
	var queue []*worker
	for _, w := range e.workers {
		if w.isInQueue(now) && !w.takesRoom() {
			queue = append(queue, w)
		}
	}
	slices.SortFunc(queue, worstFirst)
	return queue
}

func worstFirst(a, b *worker) int {
	return cmp.Or(policy.WorstFirst(a.severity, b.severity), cmp.Compare(a.incident.ID, b.incident.ID))
}

func (e *Engine) fillPlacesAt(when time.Time) {
	if e.queueTimer != nil {
		e.queueTimer.Stop()
	}
	e.queueTimer = time.AfterFunc(time.Until(when), func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.fillPlaces()
	})
}

// endWideningIfDone goes back to max_concurrent once no table is left of a storm. It goes by the
// incidents and not by the queue, which is empty after a restart until the notifications come again.
func (e *Engine) endWideningIfDone(now time.Time) {
	if e.brakes.Storm.Width == 0 {
		return
	}
	window := time.Duration(e.world.Settings().StormWindow)
	for _, w := range e.workers {
		stillWaits := w.incident.Refusal.Queues() && now.Sub(w.incident.LastNotified) < window
		if w.takesRoom() || stillWaits {
			return
		}
	}
	e.brakes.Storm = policy.StormBrake{}
	e.brakesChanged = true
	e.saveSoon()
}

// takePlace decides with the brakes as they are now, and takes a place among the repairs if there is an action to take.
func (w *worker) takePlace(c *policy.Case) policy.Decision {
	w.mu.Lock()
	defer w.mu.Unlock()
	c.Fleet = w.fleet(w.table)
	if !w.hasPlace {
		ahead, _ := slices.BinarySearchFunc(w.queue(time.Now()), w, worstFirst)
		c.Fleet.Repairing += ahead
	}
	decision := policy.Decide(*c)
	w.hasPlace = decision.Action != nil && w.live()
	return decision
}

func (w *worker) holdsPlace() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.hasPlace
}

// turnIsComing reports whether the table is in a queue that widens after a storm. It will be looked at then, and the repairs need the requests.
func (w *worker) turnIsComing() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.isInQueue(time.Now()) && w.brakes.Storm.Width > w.world.Settings().MaxConcurrent
}
