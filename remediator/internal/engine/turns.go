package engine

import "context"

const (
	// concurrentLooks keeps a flood of alerts from using up the request cap, which a resume has to get through too.
	concurrentLooks = 8
	// concurrentWatches has the first tables of a flood decided before the last are begun, and keeps each table's looks close together.
	concurrentWatches = 64
)

// turns limit how many do something at once.
type turns chan struct{}

var noLimit turns

// take waits for a turn, and fails if ctx ends first.
func (t turns) take(ctx context.Context) bool {
	if t == noLimit {
		return ctx.Err() == nil
	}
	select {
	case t <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (t turns) end() {
	if t != noLimit {
		<-t
	}
}

// lookTurns lets a repair look without waiting, so that it acts on fresh evidence. The brakes limit how many there are.
func (w *worker) lookTurns() turns {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.takesRoom() {
		return noLimit
	}
	return w.looks
}
