package status

import (
	"maps"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// A BlockKind is a reason for which no repair starts, whatever a look at the table would show.
type BlockKind int

// The kinds, in the order of Blocks.
const (
	GatesClosed BlockKind = iota
	ConfigDryRun
	JournalFailing
	Held
	StormOn
	PinotSilent
	RowsLost
	RestartsStopped
)

// A Block is one thing that keeps repairs from starting.
type Block struct {
	Kind BlockKind
	// Whole means that it is for all of the tables that were asked about.
	Whole bool
	// Text says what it is, and how to end it.
	Text string
	// Hold is set for Held, and Tables for ConfigDryRun and RowsLost.
	Hold   HoldStatus
	Tables []string
}

// Blocks is the one list of what keeps some tables from being repaired. The commands, the notices and the page all go by it.
func (s Status) Blocks(tables config.Tables) []Block {
	var blocks []Block
	addIf := func(applies bool, kind BlockKind, text string) {
		if applies {
			blocks = append(blocks, Block{Kind: kind, Whole: true, Text: text})
		}
	}
	addIf(!s.Live, GatesClosed, "The remediator is in dry run, so it repairs nothing. It needs both --auto-remediate and --no-dry-run.")
	if kept := matching(s.DryRunTables, tables); len(kept) > 0 {
		whole := tables.IsOneTable() || len(kept) == s.Pinot.Tables
		blocks = append(blocks, Block{Kind: ConfigDryRun, Whole: whole, Tables: kept, Text: policy.KeptInDryRun(cli.Names(kept))})
	}
	addIf(!s.JournalWritable, JournalFailing, "The journal cannot be written, so no repair starts.")
	for _, hold := range s.Holds {
		whole := hold.Tables.IsZero() || (tables.IsOneTable() && hold.Tables.Match(tables.String()))
		overlaps := tables.IsZero() || slices.ContainsFunc(hold.Covers, tables.Match) // Covers is empty until Pinot has listed a match
		if whole || overlaps {
			text := "Repairs stay on hold for " + hold.Words() + ". End that with " + hold.ReleaseCommand() + "."
			blocks = append(blocks, Block{Kind: Held, Whole: whole, Hold: hold, Text: text})
		}
	}
	addIf(s.Storm.Phase == policy.StormOn, StormOn, "The storm brake is on until "+policy.Clock(s.StormUntil)+", so no automatic repair starts. "+
		"End it with pinot-remediator release --storm, or repair by hand with pinot-remediator heal --all.")
	addIf(s.Pinot.IsSilent(), PinotSilent, "Pinot's controller did not answer when it was last asked, and no repair starts without it.")
	if stopped := matching(slices.Sorted(maps.Keys(s.Shortfalls)), tables); len(stopped) > 0 {
		text := "A repair lost rows of " + cli.Names(stopped) + ". Such a table is not repaired until its ack, such as " + command.Ack(stopped[0]) + "."
		blocks = append(blocks, Block{Kind: RowsLost, Whole: tables.IsOneTable(), Tables: stopped, Text: text})
	}
	if s.RestartsStopped != nil {
		blocks = append(blocks, Block{Kind: RestartsStopped, Text: s.RestartsStopped.Objection().Detail})
	}
	return blocks
}

func matching(names []string, tables config.Tables) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !tables.Match(name) })
}
