package engine

import (
	"fmt"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// CheckInvariants holds every incident to what state.go says of its phase.
func (e *Engine) CheckInvariants() error {
	f := e.fleet.lock()
	defer f.unlock()
	for _, i := range f.history.incidents {
		phase := closed
		if o := f.open[i.Table]; o != nil && o.incident == i {
			phase = o.phase
		}
		underRepair := phase == repairing
		if i.Open() == (phase == closed) || (i.Step != nil) != underRepair || (i.Outcome == journal.Repairing) != underRepair {
			return fmt.Errorf("in phase %d: %+v", phase, *i)
		}
	}
	return nil
}
