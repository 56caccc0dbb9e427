package engine

import (
	"fmt"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// CheckInvariants holds every incident to what state.go says of its phase.
func (e *Engine) CheckInvariants() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, i := range e.incidents {
		phase := closed
		if w := e.workers[i.Table]; w != nil && w.incident == i {
			phase = w.phase
		}
		underRepair := phase == repairing
		if i.Open() == (phase == closed) || (i.Step != nil) != underRepair || (i.Outcome == journal.Repairing) != underRepair {
			return fmt.Errorf("in phase %d: %+v", phase, *i)
		}
	}
	return nil
}
