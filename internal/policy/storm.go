package policy

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// A StormBrake is on while many tables fail together, which points to a cause that no table's repair removes.
type StormBrake struct {
	Until time.Time `json:"until,omitzero"`
	// Probing lasts from the storm until a repair has succeeded. Meanwhile only one table is repaired at a time.
	Probing bool `json:"probing,omitempty"`
	// Width is how many tables may be repaired at once, from that success until no table of the storm waits. Otherwise it is 0.
	Width int `json:"width,omitempty"`
	// Last is the failure from which Until counts, and Tables is the most that failed within a window.
	Last   time.Time `json:"last,omitzero"`
	Tables int       `json:"tables,omitempty"`
}

// A StormPhase is how a StormBrake stands.
type StormPhase string

// The phases, in the order in which a storm goes through them.
const (
	StormOff      StormPhase = "off"
	StormOn       StormPhase = "on"       // no automatic repair starts
	StormProbing  StormPhase = "probing"  // one table is repaired at a time
	StormWidening StormPhase = "widening" // each success makes room for more
)

// Phase returns how the brake stands.
func (s StormBrake) Phase(now time.Time) StormPhase {
	switch {
	case s.IsOn(now):
		return StormOn
	case s.Probing:
		return StormProbing
	case s.Width > 0:
		return StormWidening
	}
	return StormOff
}

// Lift does now what the end of the window would do. One table still goes first.
func (s *StormBrake) Lift(now time.Time) { s.Until = now }

// Reconsider lifts the brake sooner if the settings of today would not have it on for so long. It reports whether it did.
func (s *StormBrake) Reconsider(now time.Time, tables int, window time.Duration) bool {
	until := s.Last.Add(window)
	if s.Tables > 0 && s.Tables < tables {
		until = now
	}
	sooner := s.IsOn(now) && until.Before(s.Until)
	if sooner {
		s.Until = until
	}
	return sooner
}

// Engage starts or prolongs a storm, which lasts for the window from its last failure.
func (s *StormBrake) Engage(lastFailure time.Time, window time.Duration) {
	if until := lastFailure.Add(window); until.After(s.Until) {
		*s = StormBrake{Until: until, Probing: true, Last: lastFailure, Tables: s.Tables}
	}
}

// IsOn reports whether no repair may start.
func (s StormBrake) IsOn(now time.Time) bool { return now.Before(s.Until) }

// RepairWorked widens the repairs after a storm.
// If repairs may be no wider than usual then, the first success ends the storm.
func (s *StormBrake) RepairWorked(now time.Time, usual, widest int) {
	switch {
	case !s.awaitsResult(now):
	case widest <= usual:
		*s = StormBrake{}
	case s.Probing:
		s.Probing = false
		s.Width = max(usual, 2)
	default:
		s.Width = widened(s.Width, widest)
	}
}

// RepairFailed halves the width after a storm. If tables were already repaired one at a time, the storm goes on.
func (s *StormBrake) RepairFailed(now time.Time, window time.Duration) {
	switch {
	case !s.awaitsResult(now):
	case s.Width > 1:
		s.Width = halved(s.Width)
	default:
		s.Engage(now, window)
		s.Tables = 0 // the failed repair is the reason now, whatever storm_tables becomes
	}
}

func (s *StormBrake) awaitsResult(now time.Time) bool {
	return (s.Probing || s.Width > 0) && !s.IsOn(now)
}

// Objection says why no repair starts during a storm.
func (s StormBrake) Objection(now time.Time) Objection {
	if s.IsOn(now) {
		return Storm.because("Many tables failed together. Look for a common cause; one table is tried after %s. "+
			"pinot-remediator release --storm ends the wait, and pinot-remediator heal --all repairs them now.", Clock(s.Until))
	}
	return none
}

// BearsOutStall reports whether an alert of a stall still stands after a look. A table that cannot be judged is not cleared.
func BearsOutStall(look *facts.Look) bool {
	return !look.Gone && look.Verdict.Status != health.Paused && !Recovered(look.Verdict)
}

// A ConfirmedStall is a stall that a look has borne out.
type ConfirmedStall struct {
	Table    string
	Reported time.Time
}

// CountTables returns how many different tables have failed.
func CountTables(failures []ConfirmedStall) int {
	tables := map[string]bool{}
	for _, failure := range failures {
		tables[failure.Table] = true
	}
	return len(tables)
}

// LastOfStorm says whether the failure that was reported at a given time is one of enough tables' within a window, and
// when the last of those was reported. Looks end in any order, so that may be later. The failures come oldest first.
func LastOfStorm(failures []ConfirmedStall, tables int, window time.Duration, reported time.Time) (last time.Time, count int, isStorm bool) {
	for end, failure := range slices.Backward(failures) {
		if failure.Reported.Before(reported) {
			break
		}
		if failure.Reported.Sub(reported) >= window {
			continue
		}
		inWindow := func(earlier ConfirmedStall) bool { return failure.Reported.Sub(earlier.Reported) < window }
		start := slices.IndexFunc(failures, inWindow)
		if start < 0 {
			continue
		}
		if count := CountTables(failures[start : end+1]); count >= tables {
			return failure.Reported, count, true
		}
	}
	return time.Time{}, 0, false
}
