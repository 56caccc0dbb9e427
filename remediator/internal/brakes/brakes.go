// Package brakes owns the stored state of the brakes: holds, budgets, the storm brake and the stops.
// It has no lock, reads no clock and does no I/O. What the brakes forbid is decided in policy.
//
// One rule orders a change and its write: tighten before the write, and loosen after it.
// So no repair gets past a brake whose end could not be stored.
// A brake that ends by itself needs no write first, as the next process would find it ended too.
package brakes

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// Brakes are the brakes in force, and the commands that wait for their write.
type Brakes struct {
	inForce journal.Brakes
	waiting []*Command
	changed bool
}

// New returns the brakes that a journal had.
func New(stored journal.Brakes) *Brakes { return &Brakes{inForce: stored} }

// InForce returns the brakes as they are now.
func (b *Brakes) InForce() View { return View(b.inForce) }

// edit returns a copy to change, since views and writes share the old one.
func (b *Brakes) edit() *journal.Brakes {
	b.inForce = b.inForce.Clone()
	b.changed = true
	return &b.inForce
}

// HasChanged reports whether TakeChange has anything.
func (b *Brakes) HasChanged() bool { return b.changed }

// TakeChange returns what the journal must hold, with the commands that wait. It is nil if nothing has been changed since the last call.
func (b *Brakes) TakeChange() *journal.Brakes {
	if !b.changed {
		return nil
	}
	b.changed = false
	toStore := b.inForce.Clone()
	for _, cmd := range b.waiting {
		cmd.complete(&toStore)
	}
	return &toStore
}

// Begin applies what a command tightens. The rest goes into the next write, and waits for End.
func (b *Brakes) Begin(cmd *Command) {
	state := b.edit()
	if cmd.tighten != nil {
		cmd.tighten(state)
	}
	b.waiting = append(b.waiting, cmd)
}

// End applies the rest of a command if it has been stored, and otherwise drops that.
func (b *Brakes) End(cmd *Command, stored bool) {
	b.waiting = slices.DeleteFunc(b.waiting, func(other *Command) bool { return other == cmd })
	if !stored {
		b.changed = true // the writer still has the command
		return
	}
	b.inForce = b.inForce.Clone()
	cmd.complete(&b.inForce)
}

// StopTable stops a table's repairs, until every row is back or a person acknowledges it.
func (b *Brakes) StopTable(table string, shortfall policy.Shortfall) {
	b.edit().Shortfalls[table] = shortfall
}

// RowsAreBack ends a table's stop.
func (b *Brakes) RowsAreBack(table string) { delete(b.edit().Shortfalls, table) }

// StopRestarts stops every restart in the cluster, until a person acknowledges the failure's table.
func (b *Brakes) StopRestarts(failure policy.RestartFailure) { b.edit().RestartsStopped = &failure }

// EngageStorm starts or prolongs a storm, in which some tables have failed up to a time.
func (b *Brakes) EngageStorm(tables int, last time.Time, window time.Duration, now time.Time) {
	storm := &b.edit().Storm
	if !storm.IsOn(now) {
		storm.Tables = 0 // that of an earlier storm
	}
	storm.Engage(last, window)
	storm.Tables = max(storm.Tables, tables)
}

// ProbeStorm takes the result of an unattended repair. Only those show whether a storm is over.
func (b *Brakes) ProbeStorm(failed bool, settings config.Remediation, now time.Time) {
	storm := &b.edit().Storm
	if failed {
		storm.RepairFailed(now, time.Duration(settings.StormWindow))
	} else {
		storm.RepairWorked(now, settings.MaxConcurrent, settings.MaxConcurrentAfterStorm)
	}
}

// ForgetStorm goes back to max_concurrent.
func (b *Brakes) ForgetStorm() { b.edit().Storm = policy.StormBrake{} }

// RetireID keeps the id of an incident that is dropped from being given again after a restart.
func (b *Brakes) RetireID(id uint64) {
	if id > b.inForce.LastID {
		b.edit().LastID = id
	}
}
