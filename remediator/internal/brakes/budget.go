package brakes

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// A Charge is what one step has cost. The zero value is nothing.
type Charge struct {
	table string
	time  time.Time
	// entryBefore is the repair's entry in the budget as its earlier steps had left it.
	entryBefore *policy.PastRepair
}

// Charge enters a step in the budgets before its call, and forgets the entries that no brake looks at any more.
// A person's repair spends none of the table's budget.
func (b *Brakes) Charge(c policy.Case, step journal.Step, now time.Time) Charge {
	state := b.edit()
	charge := Charge{table: c.Table, time: now}
	if step.Restart != nil {
		keep := time.Duration(max(c.Fleet.Restarts.Settings.BudgetWindow, c.Settings.Cooldown))
		state.Restarts = without(state.Restarts, func(r policy.PastRestart) bool { return now.Sub(r.Started) > keep })
		state.Restarts = append(state.Restarts, policy.NewPastRestart(c, step.Action, step.Goals, now))
	}
	if c.Request != nil {
		return charge
	}
	isFirst := len(c.Tried) == 0
	if isFirst {
		keep := time.Duration(max(c.Settings.BudgetWindow, c.Settings.Cooldown))
		recent := without(state.PastRepairs[c.Table], func(a policy.PastRepair) bool { return now.Sub(a.Started) > keep })
		state.PastRepairs[c.Table] = append(recent, policy.NewPastRepair(c.Symptom, now))
	}
	if entry := openEntry(state, c.Table); entry != nil {
		if !isFirst {
			charge.entryBefore = new(*entry)
		}
		entry.Treat(c, step.Action, step.Goals)
	}
	return charge
}

// Refund takes back the charge for a step that certainly changed nothing. It touches no other repair's entries.
func (b *Brakes) Refund(charge Charge) {
	if charge.table == "" {
		return
	}
	state := b.edit()
	state.Restarts = without(state.Restarts, func(r policy.PastRestart) bool { return r.Table == charge.table && r.Started.Equal(charge.time) })
	entry := openEntry(state, charge.table)
	switch entries := state.PastRepairs[charge.table]; {
	case entry == nil:
	case charge.entryBefore != nil:
		*entry = *charge.entryBefore
	case entry.Started.Equal(charge.time):
		state.PastRepairs[charge.table] = entries[:len(entries)-1]
	}
}

// NoteStuck remembers where a partition stood when it was treated, so that it is not treated there again.
func (b *Brakes) NoteStuck(table string, place policy.Place) {
	if entry := openEntry(b.edit(), table); entry != nil {
		entry.Stuck = append(slices.Clone(entry.Stuck), place)
	}
}

// RepairEnded starts a table's cooldown.
func (b *Brakes) RepairEnded(table string, now time.Time) {
	if entry := openEntry(b.edit(), table); entry != nil {
		entry.Ended = now
	}
}

// RestartEnded starts a server's cooldown.
func (b *Brakes) RestartEnded(started, now time.Time) {
	restarts := b.edit().Restarts
	for i := range restarts {
		if restarts[i].Started.Equal(started) {
			restarts[i].Ended = now
		}
	}
}

// openEntry returns the entry of the repair under way. There is none if a person asked for that, or has acknowledged the table since.
func openEntry(state *journal.Brakes, table string) *policy.PastRepair {
	entries := state.PastRepairs[table]
	if last := len(entries) - 1; last >= 0 && entries[last].Ended.IsZero() {
		return &entries[last]
	}
	return nil
}
