package policy

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// An Attempt is one unattended repair that changed Pinot, however many actions it took.
type Attempt struct {
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Stuck   []Place   `json:"stuck,omitempty"`
	// Skip marks a skip. Those have a budget and a cooldown of their own, so that a spike leaves the table its repairs.
	Skip bool `json:"skip,omitempty"`
}

// A Place is where a partition stuck.
type Place struct {
	Partition int          `json:"partition"`
	Offset    pinot.Offset `json:"offset"`
}

// A Hold stops every repair, until a person releases it.
type Hold struct {
	Since  time.Time `json:"since"`
	Reason string    `json:"reason,omitempty"`
}

// Fleet is the state that all tables share.
type Fleet struct {
	Hold          *Hold
	Storm         StormBrake
	Repairing     int // other tables, now
	MaxConcurrent int
}

// A StormBrake is on while many tables fail together, which points to a cause that no table's repair removes.
type StormBrake struct {
	Until time.Time `json:"until,omitzero"`
	// Probing lasts from the storm until a repair has succeeded. Meanwhile only one table is repaired at a time.
	Probing bool `json:"probing,omitempty"`
}

// Engage starts or prolongs a storm.
func (s *StormBrake) Engage(now time.Time, window time.Duration) {
	*s = StormBrake{Until: now.Add(window), Probing: true}
}

// Learn takes the result of a repair. If the first after a storm fails, the storm is not over.
func (s *StormBrake) Learn(now time.Time, window time.Duration, healed bool) {
	switch {
	case !s.Probing || now.Before(s.Until):
	case healed:
		*s = StormBrake{}
	default:
		s.Engage(now, window)
	}
}

// Objection says why no table is looked at during a storm.
func (s StormBrake) Objection(now time.Time) Objection {
	if now.Before(s.Until) {
		return Storm.because("Many tables failed together. Look for a common cause; one table is tried after %s.", clock(s.Until))
	}
	return none
}

func clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

func (f Fleet) hold() Objection {
	if f.Hold != nil {
		return OnHold.because("Repairs have been on hold since %s (%q). End that with pinot-remediator release.", clock(f.Hold.Since), f.Hold.Reason)
	}
	return none
}

// PlaceOf returns where the action's partition stands, if that can be told. An OFFLINE one shows only where its segment began.
func (c Case) PlaceOf(a Action) (Place, bool) {
	place := Place{Partition: a.Partition}
	for _, p := range c.Verdict.Partitions {
		if p.ID != a.Partition {
			continue
		}
		place.Offset = c.Segments[p.Segment].Start
		for _, r := range p.Replicas {
			if r.Consumer != nil && r.Status == health.StalledCommit && (a.Server == "" || a.Server == r.Server) {
				place.Offset = r.Consumer.Offset
			}
		}
	}
	return place, place.Offset != "" && a.Cause != health.PauselessCommitStuck && a.Remedy != config.Skip // their consumers are not stuck
}

// The brakes from here on decide whether an attempt starts. They do not cut one short.
func (c Case) underWay() bool { return len(c.Tried) > 0 }

func (c Case) recentAttempts() []Attempt {
	return slices.DeleteFunc(slices.Clone(c.Attempts), func(a Attempt) bool { return c.Time.Sub(a.Started) >= time.Duration(c.Settings.BudgetWindow) })
}

func remedyAllowed(c Case, a Action) Objection {
	if a.Remedy != config.Skip && !slices.Contains(c.Settings.Remedies, a.Remedy) {
		return RemedyNotAllowed.because("The cure would be %s, which the config does not allow for this table.", a)
	}
	return none
}

func notAStorm(c Case, _ Action) Objection {
	if c.underWay() {
		return none
	}
	if c.Fleet.Storm.Probing && c.Fleet.Repairing > 0 {
		return Storm.because("Many tables failed together, and another one is being tried first.")
	}
	return c.Fleet.Storm.Objection(c.Time)
}

func notStuckHereBefore(c Case, a Action) Objection {
	place, known := c.PlaceOf(a)
	if known && slices.ContainsFunc(c.recentAttempts(), func(earlier Attempt) bool { return slices.Contains(earlier.Stuck, place) }) {
		return SameOffset.because("Partition %d has stuck at offset %s before, so the cause is still there. Remove it, then run pinot-remediator ack.", place.Partition, place.Offset)
	}
	return none
}

func withinBudget(c Case, _ Action) Objection {
	if spent := len(c.recentAttempts()); !c.underWay() && spent >= c.Settings.Budget {
		return BudgetSpent.because("The table has had %d repairs within %s. Find out why it keeps failing, then run pinot-remediator ack.", spent, c.Settings.BudgetWindow)
	}
	return none
}

func cooledDown(c Case, _ Action) Objection {
	if c.underWay() || len(c.Attempts) == 0 {
		return none
	}
	last := c.Attempts[len(c.Attempts)-1]
	if last.Ended.IsZero() { // cut short by a crash
		last.Ended = last.Started
	}
	if until := last.Ended.Add(time.Duration(c.Settings.Cooldown)); c.Time.Before(until) {
		return Cooldown.because("The table was repaired a moment ago. The next attempt may start after %s.", clock(until))
	}
	return none
}

func roomForARepair(c Case, _ Action) Objection {
	if !c.underWay() && c.Fleet.Repairing >= c.Fleet.MaxConcurrent {
		return TooManyRepairs.because("%d other tables are being repaired. This one is tried at its next notification.", c.Fleet.Repairing)
	}
	return none
}
