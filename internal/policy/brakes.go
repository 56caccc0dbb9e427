package policy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A PastRepair is one unattended repair that changed Pinot, however many actions it took.
type PastRepair struct {
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Stuck   []Place   `json:"stuck,omitempty"`
	// Partitions has those that it treated. If it is empty, as for a skip, the attempt counts for all.
	Partitions []int `json:"partitions,omitempty"`
	// StoodDown has its stand-downs. They show when a replica stalls again in the next segment.
	StoodDown []Action `json:"stood_down,omitempty"`
	// OnlyLeftOut means that it has done nothing but leave replicas out that had stalled again.
	OnlyLeftOut bool `json:"only_left_out,omitempty"`
	// Skip marks a skip. Skips have a budget and a cooldown of their own, so that they never use up those of repairs.
	Skip bool `json:"skip,omitempty"`
	// Copies marks a reload or an upload. Those have their own too.
	Copies bool `json:"copies,omitempty"`
}

// NewPastRepair returns an attempt that starts now.
func NewPastRepair(symptom Symptom, now time.Time) PastRepair {
	return PastRepair{Started: now, Skip: symptom == Lag, Copies: symptom == Copies}
}

// Symptom is what the attempt treated.
func (a PastRepair) Symptom() Symptom {
	switch {
	case a.Skip:
		return Lag
	case a.Copies:
		return Copies
	}
	return Stall
}

func (a PastRepair) treated(partition int) bool {
	return len(a.Partitions) == 0 || slices.Contains(a.Partitions, partition)
}

// Treat notes the partitions that an action is to cure: its own, and the stalled ones among those that it must prove.
func (a *PastRepair) Treat(c Case, action Action, goals []Goal) {
	if a.Symptom() != Stall {
		return
	}
	a.OnlyLeftOut = action.Again && (a.OnlyLeftOut || !c.underWay())
	if action.StandsDown() {
		a.StoodDown = append(slices.Clone(a.StoodDown), action)
	}
	partitions := append(slices.Clone(a.Partitions), action.Partition)
	for _, goal := range goals {
		if p, found := c.Partition(goal.Partition); found && c.stalled(p.Finding) {
			partitions = append(partitions, p.ID)
		}
	}
	slices.Sort(partitions)
	a.Partitions = slices.Compact(partitions)
}

// A Place is where a partition stuck.
type Place struct {
	Partition int          `json:"partition"`
	Offset    pinot.Offset `json:"offset"`
}

// Fleet is the state that all tables share.
type Fleet struct {
	Hold          *Hold // of the table in hand
	Storm         StormBrake
	Repairing     int // other tables that are being repaired, or go before this one
	MaxConcurrent int
	MaxAfterStorm int
	// Shortfall is set while the table in hand is stopped for having lost rows.
	Shortfall *Shortfall
	Restarts  RestartBrakes
}

// Width returns how many tables may be under repair at once.
func (f Fleet) Width() int {
	switch {
	case f.Storm.Probing:
		return 1
	case f.Storm.Width > 0:
		return min(f.Storm.Width, f.MaxAfterStorm)
	}
	return f.MaxConcurrent
}

// Room returns how many more repairs may start, unless another brake is on.
func (f Fleet) Room() int { return max(0, f.Width()-f.Repairing) }

// Clock writes a time for people.
func Clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// PlaceOf returns where the action's partition stands, if that can be told. An OFFLINE one shows only where its segment began.
func (c Case) PlaceOf(a Action) (Place, bool) {
	p, found := c.Partition(a.Partition)
	consumersMove := a.Cause == health.PauselessCommitStuck || a.Cause == health.Lagging || a.Cause == health.FaultyCopies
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

func (c Case) recentRepairs() []PastRepair {
	return where(c.PastRepairs, func(a PastRepair) bool {
		return c.Time.Sub(a.Started) < time.Duration(c.Settings.BudgetWindow)
	})
}

func remedyAllowed(c Case, a Action) Objection {
	if !c.allows(a.Remedy) {
		return RemedyNotAllowed.because("The cure would be %s, which the config does not allow for this table. "+
			"Add it to the table's remedies, or run %s. %s shows where they are set.", a, c.heal(), command.Explain(c.Table))
	}
	return none
}

// allows reports whether the config lets a remedy run unattended.
func (c Case) allows(remedy config.Remedy) bool {
	if c.OnlyCycle && SymptomOf(remedy) == Copies {
		return false
	}
	if allowed := definitionOf(remedy).allowed; allowed != nil {
		return allowed(c.Settings)
	}
	return slices.Contains(c.Settings.Remedies, remedy)
}

func notAStorm(c Case, _ Action) Objection {
	if c.underWay() {
		return none
	}
	if c.Fleet.Storm.Probing && c.Fleet.Repairing > 0 && !c.Fleet.Storm.IsOn(c.Time) {
		return Storm.because("Many tables failed together, and another one is being tried first. This one waits in the queue, worst first.")
	}
	return c.Fleet.Storm.Objection(c.Time)
}

func notStuckHereBefore(c Case, a Action) Objection {
	place, known := c.PlaceOf(a)
	stuckHere := func(earlier PastRepair) bool { return slices.Contains(earlier.Stuck, place) }
	triedHere := slices.ContainsFunc(c.recentRepairs(), stuckHere)
	if a.Restarts() { // it follows the narrower cures that have failed here
		triedHere = c.wasRestartedAt(a.Server, place)
	}
	if known && triedHere {
		return SameOffset.because("Partition %d has stuck at offset %s before, so the cause is still there. Remove it, then run %s.", place.Partition, place.Offset, command.Ack(c.Table))
	}
	return none
}

// Each commit of Pinot's own brings back a replica that was left out. To leave it out again is no new repair.
func withinBudget(c Case, a Action) Objection {
	spent := len(where(c.recentRepairs(), func(earlier PastRepair) bool { return !earlier.OnlyLeftOut }))
	isPaidFor := slices.ContainsFunc(c.Tried, func(tried Action) bool { return !tried.Again })
	if !isPaidFor && !a.Again && spent >= c.Settings.Budget {
		return BudgetSpent.because("The table has had %d repairs within %s. Find out why it keeps failing, then run %s.", spent, c.Settings.BudgetWindow, command.Ack(c.Table))
	}
	return none
}

// The cooldown is a partition's own, so it also holds in an attempt that began for another. The case's attempts leave that one out.
// It does not keep a replica in routing that the last repair has brought back with its cause still on.
func cooledDown(c Case, a Action) Objection {
	if a.Again {
		return none
	}
	for _, earlier := range slices.Backward(c.PastRepairs) {
		until := cmp.Or(earlier.Ended, earlier.Started).Add(time.Duration(c.Settings.Cooldown)) // a crash leaves no end
		if !earlier.treated(a.Partition) || !c.Time.Before(until) {
			continue
		}
		what := "The table"
		if len(earlier.Partitions) > 0 {
			what = fmt.Sprint("Partition ", a.Partition)
		}
		return Cooldown.because("%s had a repair a moment ago. The next attempt may start after %s, or after %s.", what, Clock(until), command.Ack(c.Table))
	}
	return none
}

func roomForARepair(c Case, _ Action) Objection {
	if !c.underWay() && c.Fleet.Room() == 0 {
		return TooManyRepairs.because("%d other tables are being repaired, or go before this one. It waits in the queue, worst first.", c.Fleet.Repairing)
	}
	return none
}
