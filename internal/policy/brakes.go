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
	// Skip marks a skip. Skips have a budget and a cooldown of their own, so that they never use up those of repairs.
	Skip bool `json:"skip,omitempty"`
}

// NewAttempt returns an attempt that starts now.
func NewAttempt(symptom Symptom, now time.Time) Attempt {
	return Attempt{Started: now, Skip: symptom == Lag}
}

// Symptom is what the attempt treated.
func (a Attempt) Symptom() Symptom {
	if a.Skip {
		return Lag
	}
	return Stall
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
	Repairing     int // other tables that are being repaired, or go before this one
	MaxConcurrent int
	MaxAfterStorm int
	// Shortfall is set while the table in hand is stopped for having lost rows.
	Shortfall *Shortfall
}

// width returns how many tables may be under repair at once.
func (f Fleet) width() int {
	switch {
	case f.Storm.Probing:
		return 1
	case f.Storm.Width > 0:
		return min(f.Storm.Width, f.MaxAfterStorm)
	}
	return f.MaxConcurrent
}

// Room returns how many more repairs may start, unless another brake is on.
func (f Fleet) Room() int { return max(0, f.width()-f.Repairing) }

func clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// PlaceOf returns where the action's partition stands, if that can be told. An OFFLINE one shows only where its segment began.
func (c Case) PlaceOf(a Action) (Place, bool) {
	p, found := c.partition(a.Partition)
	consumersMove := a.Cause == health.PauselessCommitStuck || a.Cause == health.Lagging
	if !found || consumersMove {
		return Place{}, false
	}
	place := Place{Partition: p.ID, Offset: c.Segments[p.Segment].Start}
	for _, r := range a.targets(p) {
		if r.Consumer != nil && r.Status == health.StalledCommit {
			place.Offset = r.Consumer.Offset
		}
	}
	return place, place.Offset != ""
}

// underWay reports whether the attempt has changed Pinot. Most brakes decide whether an attempt starts, and do not cut one short.
func (c Case) underWay() bool { return len(c.Tried) > 0 }

func (c Case) recentAttempts() []Attempt {
	return where(c.Attempts, func(a Attempt) bool {
		return c.Time.Sub(a.Started) < time.Duration(c.Settings.BudgetWindow)
	})
}

func notOnHold(c Case, _ Action) Objection {
	if hold := c.Fleet.Hold; hold != nil {
		return OnHold.because("Repairs have been on hold since %s (%q). End that with pinot-remediator release.", clock(hold.Since), hold.Reason)
	}
	return none
}

func remedyAllowed(c Case, a Action) Objection {
	if !c.allows(a.Remedy) {
		return RemedyNotAllowed.because("The cure would be %s, which the config does not allow for this table. "+
			"Add it to remediation.remedies, or run pinot-remediator heal.", a)
	}
	return none
}

// allows reports whether the config lets a remedy run unattended.
func (c Case) allows(remedy config.Remedy) bool {
	if allowed := definitionOf(remedy).allowed; allowed != nil {
		return allowed(c.Settings)
	}
	return slices.Contains(c.Settings.Remedies, remedy)
}

func notAStorm(c Case, _ Action) Objection {
	if c.underWay() {
		return none
	}
	if c.Fleet.Storm.Probing && c.Fleet.Repairing > 0 {
		return Storm.because("Many tables failed together, and another one is being tried first. This one waits in the queue, worst first.")
	}
	return c.Fleet.Storm.Objection(c.Time)
}

func notStuckHereBefore(c Case, a Action) Objection {
	place, known := c.PlaceOf(a)
	stuckHere := func(earlier Attempt) bool { return slices.Contains(earlier.Stuck, place) }
	if known && slices.ContainsFunc(c.recentAttempts(), stuckHere) {
		return SameOffset.because("Partition %d has stuck at offset %s before, so the cause is still there. Remove it, then run pinot-remediator ack.", place.Partition, place.Offset)
	}
	return none
}

func withinBudget(c Case, _ Action) Objection {
	spent := len(c.recentAttempts())
	if !c.underWay() && spent >= c.Settings.Budget {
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
	until := last.Ended.Add(time.Duration(c.Settings.Cooldown))
	if c.Time.Before(until) {
		return Cooldown.because("The table was repaired a moment ago. The next attempt may start after %s, or after pinot-remediator ack.", clock(until))
	}
	return none
}

func roomForARepair(c Case, _ Action) Objection {
	if !c.underWay() && c.Fleet.Room() == 0 {
		return TooManyRepairs.because("%d other tables are being repaired, or go before this one. It waits in the queue, worst first.", c.Fleet.Repairing)
	}
	return none
}
