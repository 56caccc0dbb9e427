package engine

import (
	"fmt"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// ReleaseStorm lifts the storm brake now. The stalls so far count towards no other storm. If the journal fails, the brake stays.
func (e *Engine) ReleaseStorm(by string) (Receipt, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	next := func(s Status) []string { return s.Outlook(config.Tables{}) }
	before := e.brakes.Storm
	if !before.IsOn(now) {
		return e.receipt("The storm brake is not on, so nothing was released.", next), nil
	}
	endedBefore := e.brakes.StormEnded
	e.brakes.StormEnded = now
	e.brakes.Storm.Lift(now)
	done := "The storm brake is released" + byWhom(by) + ". It was on until " + policy.Clock(before.Until) + "."
	receipt, err := e.record(journal.StormControl, by, done, next)
	if err != nil {
		e.brakes.StormEnded = endedBefore
		if !e.brakes.Storm.Until.After(before.Until) {
			e.brakes.Storm = before
		}
		return Receipt{}, fmt.Errorf("the storm brake stays on: %w", err)
	}
	for _, w := range e.workers {
		if w.incident.Refusal == policy.Storm {
			w.note(done)
		}
	}
	e.fillPlaces()
	return receipt, nil
}

// reconsiderStorm holds a storm brake that is on to the settings of today. The caller holds the lock.
func (e *Engine) reconsiderStorm() {
	settings := e.world.Settings()
	if !e.brakes.Storm.Reconsider(time.Now(), settings.StormTables, time.Duration(settings.StormWindow)) {
		return
	}
	done := "With the new storm_tables and storm_window, the storm brake ends at " + policy.Clock(e.brakes.Storm.Until) + "."
	e.recordSoon(journal.StormControl, "", done, e.status().Outlook(config.Tables{}))
	e.fillPlaces()
}
