package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

const noPartition = -1

// brakesWithoutLook are the stops and brakes that need no look at the table, in the order that they have in a decision.
var brakesWithoutLook = []guard{
	notOnHold,
	notAStorm,
	withinBudget,
	cooledDown,
	copiesGiveWay,
	roomForARepair,
}

// ObjectionWithoutLook says why an unattended attempt need not look at a table whose guards have been asked lately.
// The case needs only facts.Unread. faults are those of the last look.
// last is what the table was refused for, and it stands if only a look could lift it.
func ObjectionWithoutLook(c Case, faults []Fault, last Objection) Objection {
	if last.Refusal.IsGuards() { // that table waits for no place, so the repairs of others are no reason to leave it unseen
		c.Fleet.Repairing = 0
	}
	leftToPeople := c.Symptom == Stall && len(c.Settings.Remedies) == 0
	if leftToPeople && last.Refusal == RemedyNotAllowed {
		return last
	}
	needsAPerson := []Refusal{NoSafeCure, CopiesDiffer, ReplayUnproven, ReleaseTooOld, RemedyNotAllowed}
	if c.Symptom == Copies && slices.Contains(needsAPerson, last.Refusal) { // that look reads the table's history
		return last
	}
	brake := c.brakeOnEvery(faults)
	switch {
	case brake == none:
		return none
	case last.Refusal.IsGuards():
		return last
	case brake.Refusal == OnHold:
		return brake
	case last.Refusal == RemedyNotAllowed || last.Refusal == SameOffset:
		return last
	}
	return brake
}

// brakeOnEvery returns none if the cure of any fault could pass the brakes.
func (c Case) brakeOnEvery(faults []Fault) Objection {
	if len(faults) == 0 {
		return c.firstObjection(Action{Partition: noPartition}, brakesWithoutLook)
	}
	var first Objection
	for _, fault := range faults {
		brake := c.firstObjection(Action{Partition: fault.Partition}, brakesWithoutLook)
		if brake == none {
			return none
		}
		first = cmp.Or(first, brake)
	}
	return first
}

// GuardsHoldFor returns how long what the guards said of a look may stand while a brake is on. Most answers change only
// with the fault. But the advice to raise the retention helps only in the last minutes before records expire.
func GuardsHoldFor(look *facts.Look, longest time.Duration) time.Duration {
	for _, p := range look.Verdict.Partitions {
		expires := p.Status == health.StalledCommit && p.RetentionLeft != nil && *p.RetentionLeft > 0
		if expires {
			longest = min(longest, max(0, *p.RetentionLeft-retentionMargin))
		}
	}
	return longest
}

// A Fault is what is wrong with a partition, or with one replica of it.
type Fault struct {
	Partition int
	Server    string // empty for the partition itself
	Cause     health.Cause
}

// Faults lists what is stalled in a table, in a fixed order.
func Faults(t health.Table) []Fault {
	var faults []Fault
	for _, p := range t.Partitions {
		if p.Status == health.StalledCommit {
			faults = append(faults, Fault{Partition: p.ID, Cause: p.Cause})
		}
		for _, r := range p.Replicas {
			if r.Status == health.StalledCommit {
				faults = append(faults, Fault{Partition: p.ID, Server: r.Server, Cause: r.Cause})
			}
		}
	}
	return faults
}

// SameFaults reports whether two looks found the same stalls.
func SameFaults(a, b *facts.Look) bool { return slices.Equal(Faults(a.Verdict), Faults(b.Verdict)) }
