package engine

import "github.com/pinot-guard/pinot-guard/internal/slots"

const (
	// concurrentLooks keeps a flood of alerts from using up the request cap, which a resume has to get through too.
	concurrentLooks = 8
	// concurrentWatches has the first tables of a flood decided before the last are begun, and keeps each table's looks close together.
	concurrentWatches = 64
)

var noLimit slots.Slots

// lookTurns lets a repair look without waiting, so that it acts on fresh evidence. The brakes limit how many there are.
func (w *worker) lookTurns() slots.Slots {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.takesRoom() {
		return noLimit
	}
	return w.looks
}
