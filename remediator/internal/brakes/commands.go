package brakes

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// mostHolds bounds the holds of tables and patterns, and with them the series of their metrics.
const mostHolds = 200

// A Command is a change of the brakes that goes on record. It is made from a View, and loosens only what
// that view had: a brake that goes on while the command waits for its write stays on.
type Command struct {
	journal.Control
	// Tables are those that it is about.
	Tables          config.Tables
	tighten, loosen func(*journal.Brakes)
}

func (c *Command) complete(state *journal.Brakes) {
	if c.loosen != nil {
		c.loosen(state)
	}
	state.AddControl(c.Control)
}

// NewCommand returns one that changes no brake, and only goes on record.
func NewCommand(kind journal.ControlKind, by, text string, now time.Time) *Command {
	return &Command{Control: journal.Control{Time: now, Kind: kind, By: by, Text: text}}
}

// Hold replaces only the same owner's hold of the same tables, so nobody shortens another's.
// Until it is stored, it lasts at least as long as the one that it replaces.
func (v View) Hold(hold policy.Hold, now time.Time) (*Command, error) {
	others := without(v.Holds, hold.Replaces)
	isFirstOfAll := hold.Tables.IsZero() && !slices.ContainsFunc(v.Holds, func(h policy.Hold) bool { return h.Tables.IsZero() })
	if len(others) >= mostHolds && !isFirstOfAll {
		return nil, fmt.Errorf("there are %d holds; release some, or use one pattern for several tables", len(others))
	}
	done := "Repairs are on hold for " + hold.Words() + "."
	if i := slices.IndexFunc(v.Holds, hold.Replaces); i >= 0 {
		done += " That replaces the hold for " + v.Holds[i].Words() + "."
	}
	cmd := NewCommand(journal.HoldControl, hold.Owner, done, now)
	cmd.Tables = hold.Tables
	cmd.tighten = func(state *journal.Brakes) {
		unshortened := hold
		if longest := policy.LongestHold(append([]policy.Hold{hold}, state.Holds...), now, hold.Replaces); longest != nil {
			unshortened.Expires = longest.Expires
		}
		state.Holds = append(without(state.Holds, hold.Replaces), unshortened)
	}
	cmd.loosen = func(state *journal.Brakes) {
		if slices.ContainsFunc(state.Holds, sameAs(hold)) {
			state.Holds = append(without(state.Holds, sameAs(hold)), hold)
		}
	}
	return cmd, nil
}

func sameAs(hold policy.Hold) func(policy.Hold) bool {
	return func(other policy.Hold) bool { return hold.Replaces(other) && hold.Since.Equal(other.Since) }
}

func removing(holds ...policy.Hold) func(*journal.Brakes) {
	return func(state *journal.Brakes) {
		for _, hold := range holds {
			state.Holds = without(state.Holds, sameAs(hold))
		}
	}
}

// Release ends every hold that was set for just these tables. It is nil if there is none.
func (v View) Release(tables config.Tables, by string, now time.Time) *Command {
	ended := without(v.Holds, func(h policy.Hold) bool { return !h.Tables.Equal(tables) })
	if len(ended) == 0 {
		return nil
	}
	var sentences []string
	for _, hold := range ended {
		sentences = append(sentences, "The hold is released"+ByWhom(by)+". It was for "+hold.Words()+".")
	}
	cmd := NewCommand(journal.ReleaseControl, by, strings.Join(sentences, " "), now)
	cmd.Tables = tables
	cmd.loosen = removing(ended...)
	return cmd
}

// Expire puts on record the holds that have expired. They stop nothing after their time, with or without that.
func (v View) Expire(now time.Time) []*Command {
	var commands []*Command
	for _, hold := range without(v.Holds, func(h policy.Hold) bool { return h.InForce(now) }) {
		cmd := NewCommand(journal.HoldExpiredControl, "", "The hold has expired. It was for "+hold.Words()+".", now)
		cmd.Tables = hold.Tables
		cmd.loosen = removing(hold)
		commands = append(commands, cmd)
	}
	return commands
}

// ReleaseStorm ends the whole storm, with any stall that joins it during the write. The stalls so far count towards no other.
// It is nil if the brake is not on.
func (v View) ReleaseStorm(by string, now time.Time) *Command {
	if !v.Storm.IsOn(now) {
		return nil
	}
	done := "The storm brake is released" + ByWhom(by) + ". It was on until " + policy.Clock(v.Storm.Until) + "."
	cmd := NewCommand(journal.StormControl, by, done, now)
	cmd.loosen = func(state *journal.Brakes) {
		state.StormEnded = now
		state.Storm.Lift(now)
	}
	return cmd
}

// ReconsiderStorm holds a storm brake that is on to the settings of today. It is nil if they change nothing.
func (v View) ReconsiderStorm(settings config.Remediation, now time.Time) *Command {
	window := time.Duration(settings.StormWindow)
	if !v.Storm.Reconsider(now, settings.StormTables, window) {
		return nil
	}
	done := "With the new storm_tables and storm_window, the storm brake ends at " + policy.Clock(v.Storm.Until) + "."
	cmd := NewCommand(journal.StormControl, "", done, now)
	cmd.loosen = func(state *journal.Brakes) { state.Storm.Reconsider(now, settings.StormTables, window) }
	return cmd
}

// HasToAck reports whether an ack of a table would find a budget or a stop to end.
func (v View) HasToAck(table string) bool {
	return len(v.PastRepairs[table]) > 0 || v.IsStopped(table) || v.stopsRestarts(table)
}

func (v View) stopsRestarts(table string) bool {
	return v.RestartsStopped != nil && v.RestartsStopped.Table == table
}

// Ack restores a table's budget, forgets its cooldown and where it stuck, and ends a stop for lost rows.
// It does the same for the restarts that were made for the table.
func (v View) Ack(table, by string, now time.Time) *Command {
	done := table + " was acknowledged" + ByWhom(by) + ", which restores its budget and ends any stop for lost rows."
	if v.stopsRestarts(table) {
		done += " Servers may be restarted again."
	}
	cmd := NewCommand(journal.AckControl, by, done, now)
	cmd.Tables = config.OneTable(table)
	cmd.loosen = func(state *journal.Brakes) {
		state.PastRepairs[table] = without(state.PastRepairs[table], func(entry policy.PastRepair) bool {
			return slices.ContainsFunc(v.PastRepairs[table], func(seen policy.PastRepair) bool { return seen.Started.Equal(entry.Started) })
		})
		if len(state.PastRepairs[table]) == 0 {
			delete(state.PastRepairs, table)
		}
		state.Restarts = without(state.Restarts, func(entry policy.PastRestart) bool {
			return slices.ContainsFunc(v.Restarts, func(seen policy.PastRestart) bool { return entry.Table == table && seen.Started.Equal(entry.Started) })
		})
		if v.IsStopped(table) && state.Shortfalls[table].Time.Equal(v.Shortfalls[table].Time) {
			delete(state.Shortfalls, table)
		}
		if v.stopsRestarts(table) && state.RestartsStopped == v.RestartsStopped {
			state.RestartsStopped = nil
		}
	}
	return cmd
}

// ByWhom returns the words that name a person in a record, if there is a name.
func ByWhom(name string) string {
	if name == "" {
		return ""
	}
	return " by " + name
}
