package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// Outlook says, in a few sentences, whether some tables will be repaired without a person, and what is in the way.
func (s Status) Outlook(tables config.Tables) []string {
	blocks := s.blocks(tables)
	exceptions := s.exceptions(tables)
	if len(blocks) > 0 {
		return append(blocks, exceptions...)
	}
	return append([]string{s.whatStarts()}, exceptions...)
}

// outlook is Outlook for what a command has named, which may be a table that the filters leave out.
func (e *Engine) outlook(s Status, tables config.Tables) []string {
	if tables.IsOneTable() && !e.world.Includes(tables.String()) {
		return []string{excluded.Detail}
	}
	return s.Outlook(tables)
}

// blocks are the reasons for which none of the tables is repaired.
func (s Status) blocks(tables config.Tables) []string {
	var blocks []string
	if !s.Live {
		blocks = append(blocks, "The remediator is in dry run, so it repairs nothing. It needs both --auto-remediate and --no-dry-run.")
	}
	if kept := s.keptInDryRun(tables); tables.IsOneTable() && len(kept) > 0 {
		blocks = append(blocks, KeptInDryRun(kept[0]))
	}
	if !s.JournalWritable {
		blocks = append(blocks, "The journal cannot be written, so no repair starts.")
	}
	if s.Pinot.Failure != "" && !s.Pinot.Reachable {
		blocks = append(blocks, "Pinot's controller did not answer when it was last asked, and no repair starts without it.")
	}
	for _, hold := range s.Holds {
		if hold.coversAll(tables) {
			blocks = append(blocks, hold.stillInForce())
		}
	}
	if s.Storm.Phase == policy.StormOn {
		blocks = append(blocks, "The storm brake is on until "+policy.Clock(s.StormUntil)+", so no automatic repair starts. "+
			"End it with pinot-remediator release --storm, or repair by hand with pinot-remediator heal --all.")
	}
	return blocks
}

// exceptions are the reasons for which some of the tables are not repaired.
func (s Status) exceptions(tables config.Tables) []string {
	const mostTold = 5
	var exceptions []string
	for _, hold := range s.Holds {
		overlaps := tables.IsZero() || slices.ContainsFunc(hold.Covers, tables.Match) // Covers is empty until Pinot has listed a match
		if overlaps && !hold.coversAll(tables) {
			exceptions = append(exceptions, hold.stillInForce())
		}
	}
	if more := len(exceptions) - mostTold; more > 0 {
		exceptions = append(exceptions[:mostTold], fmt.Sprintf("pinot-remediator status lists the other holds (%d).", more))
	}
	if kept := s.keptInDryRun(tables); !tables.IsOneTable() && len(kept) > 0 {
		exceptions = append(exceptions, KeptInDryRun(cli.Names(kept)))
	}
	stopped := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Shortfalls)), func(table string) bool { return !tables.Match(table) })
	if len(stopped) > 0 {
		exceptions = append(exceptions, "A repair lost rows of "+cli.Names(stopped)+". Such a table is not repaired until its ack, such as "+command.Ack(stopped[0])+".")
	}
	if s.RestartsStopped != nil {
		exceptions = append(exceptions, s.RestartsStopped.Objection().Detail)
	}
	return exceptions
}

func (s Status) keptInDryRun(tables config.Tables) []string {
	return slices.DeleteFunc(slices.Clone(s.DryRunTables), func(table string) bool { return !tables.Match(table) })
}

func (h HoldStatus) coversAll(tables config.Tables) bool {
	return h.Tables.IsZero() || (tables.IsOneTable() && h.Tables.Match(tables.String()))
}

func (h HoldStatus) stillInForce() string {
	return "Repairs stay on hold for " + h.Words() + ". End that with " + h.ReleaseCommand() + "."
}

func (s Status) whatStarts() string {
	const provided = ", if the guards and the table's own brakes allow it."
	start := "A stalled table is repaired at its next notification" + provided
	if len(s.Queue) > 0 {
		start = fmt.Sprintf("The tables in the queue (%d) are repaired worst first, and any other at its next notification%s", len(s.Queue), provided)
	}
	switch s.Storm.Phase {
	case policy.StormProbing:
		return start + " After the storm, one table goes first. If its repair works, more follow. If it fails, the storm brake goes on again."
	case policy.StormWidening:
		return fmt.Sprintf("%s After the storm, %d may be repaired at once.", start, s.Storm.Width)
	}
	return start
}

// afterHold says what follows from a new hold.
func (s Status) afterHold(hold policy.Hold) []string {
	next := []string{"No repair, skip or backfill starts there, and only the hold's owner can heal, by adding --despite-hold. Alerts still fire."}
	var underWay []string
	for _, incident := range s.Open {
		if incident.Outcome == journal.Repairing && hold.Tables.Match(incident.Table) {
			underWay = append(underWay, incident.Table)
		}
	}
	if len(underWay) > 0 {
		next = append(next, "Repairs under way ("+cli.Names(underWay)+") finish their current action, and take no other.")
	}
	if dropped := s.waitingInHealAll(hold.Tables); len(dropped) > 0 {
		next = append(next, "The heal --all that is running gives up "+cli.Names(dropped)+". Run it again when the hold has ended.")
	}
	if hold.Expires.IsZero() {
		return append(next, "It lasts until "+hold.ReleaseCommand()+".")
	}
	return append(next, "It ends by itself at "+policy.Clock(hold.Expires)+", or sooner with "+hold.ReleaseCommand()+".")
}

func (s Status) waitingInHealAll(tables config.Tables) []string {
	if s.HealAll == nil {
		return nil
	}
	return slices.DeleteFunc(s.HealAll.TablesIn(BatchWaiting), func(table string) bool { return !tables.Match(table) })
}
