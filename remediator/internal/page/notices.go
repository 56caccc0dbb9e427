package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/headline"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

const mostNotices = 3 // of a kind

// A notice explains a part of the standing that is not as it should be.
type notice struct {
	Tone        tone
	Title, Text string
	Steps       []step
	Link        link
}

type link struct{ Text, Address string }

func (s standing) runbook(anchor string) link {
	return link{"Runbook", s.frame.Root + "docs/runbooks.md#" + anchor}
}

// noticesFor returns what bears on a table's repair, or with "" on any table's, the worst first.
func (s standing) noticesFor(table string) []notice {
	var tables config.Tables
	if table != "" {
		tables = config.OneTable(table)
	}
	blocked := map[status.BlockKind][]notice{}
	for _, block := range s.Blocks(tables) {
		blocked[block.Kind] = append(blocked[block.Kind], s.noticesOf(block, table)...)
	}
	return slices.Concat(
		abridged(blocked[status.RowsLost], "table has lost rows", "tables have lost rows"),
		blocked[status.RestartsStopped],
		blocked[status.PinotSilent],
		s.listingNotice(),
		blocked[status.JournalFailing],
		s.heartbeatNotice(table),
		s.healAllNotice(),
		blocked[status.StormOn],
		s.liftingNotice(),
		abridged(blocked[status.Held], "hold is in force", "holds are in force"),
		s.ignoredNotices(),
		blocked[status.GatesClosed],
		blocked[status.ConfigDryRun],
	)
}

func (s standing) noticesOf(block status.Block, table string) []notice {
	switch block.Kind {
	case status.RowsLost:
		return s.lostRows(block.Tables)
	case status.RestartsStopped:
		return []notice{{Tone: bad, Title: "Restarts are stopped.", Text: block.Text, Link: s.runbook("restarts")}}
	case status.PinotSilent:
		return []notice{s.silentPinotNotice()}
	case status.JournalFailing:
		help := link{"What to do", s.frame.Root + "docs/remediator.md#a-damaged-journal"}
		return []notice{{Tone: bad, Title: "The journal cannot be written.", Text: "No alert is recorded, and no repair starts.", Link: help}}
	case status.StormOn:
		return []notice{{
			Tone:  bad,
			Title: "The storm brake is on.",
			Text:  "Many tables failed together, so no automatic repair starts until " + when(s.StormUntil) + ". Look for a common cause.",
			Steps: []step{{"To end it", remediator("release", "--storm")}, {"To repair them now", remediator("heal", "--all")}},
		}}
	case status.Held:
		return []notice{holdNotice(block.Hold, table)}
	case status.GatesClosed:
		return []notice{{Tone: warn, Title: "Dry run: Pinot is not changed.", Text: "The remediator runs without " + status.ClosedGates(s.AutoRemediate, s.DryRun) + "."}}
	case status.ConfigDryRun:
		return s.dryRunNotice(block.Tables, table)
	}
	return nil
}

func (s standing) healAllNotice() []notice {
	if s.HealAll == nil {
		return nil
	}
	text := fmt.Sprintf("%s started it at %s. Its tables: %s.", cmp.Or(s.HealAll.By, "A person"), when(s.HealAll.Started), s.HealAll.Tally())
	return []notice{{Tone: warn, Title: "A heal --all is running.", Text: text}}
}

func (s standing) lostRows(tables []string) []notice {
	var notices []notice
	for _, name := range tables {
		lost := s.Shortfalls[name]
		notices = append(notices, notice{
			Tone:  bad,
			Title: fmt.Sprintf("A repair of %s lost rows, in incident %d.", name, lost.Incident),
			Text:  lost.Objection(name).Detail,
			Link:  s.runbook("pinotrepairlostrows"),
		})
	}
	return notices
}

func holdNotice(hold status.HoldStatus, table string) notice {
	text := "It is for " + hold.Words() + "."
	if table == "" && len(hold.Covers) > 0 && !hold.Tables.IsOneTable() {
		text += " It covers " + counted(len(hold.Covers), "table", "tables") + "."
	}
	return notice{Tone: warn, Title: "A hold stops repairs.", Text: text, Steps: []step{{"To end it", hold.ReleaseCommand()}}}
}

func abridged(notices []notice, one, many string) []notice {
	if len(notices) <= mostNotices {
		return notices
	}
	rest := notice{
		Tone:  notices[0].Tone,
		Title: counted(len(notices)-mostNotices, "more "+one, "more "+many) + ".",
		Steps: []step{{"To list them", remediator("status")}},
	}
	return append(notices[:mostNotices], rest)
}

func (s standing) silentPinotNotice() notice {
	last := "It has not answered since the remediator started."
	if !s.Pinot.Answered.IsZero() {
		last = "It last answered at " + when(s.Pinot.Answered) + "."
	}
	text := last + " No repair starts without it, and a stall may go unseen."
	if s.Pinot.Failure != "" {
		text += " The error was: " + s.Pinot.Failure + "."
	}
	return notice{Tone: bad, Title: "Pinot's controller does not answer.", Text: text, Link: s.runbook("pinotcontrollerunreachable")}
}

func (s standing) listingNotice() []notice {
	switch {
	case !s.Pinot.Reachable:
	case s.Pinot.Failure != "":
		return []notice{{Tone: warn, Title: "Pinot's list of tables is incomplete.", Text: "The error was: " + s.Pinot.Failure + "."}}
	case s.Pinot.Tables == 0:
		return []notice{{Tone: warn, Title: "No table is guarded.", Text: "Pinot has no real-time table that the table filters let through."}}
	}
	return nil
}

// heartbeatNotice is for a table's pages. The first page has it in its headline.
func (s standing) heartbeatNotice(table string) []notice {
	doubt, isInDoubt := s.Headline.Doubt(headline.Heartbeat)
	if !isInDoubt || table == "" {
		return nil
	}
	return []notice{{Tone: warn, Title: doubt.Sentence(), Text: doubt.Next, Link: s.runbook("pinotguardheartbeat")}}
}

func (s standing) liftingNotice() []notice {
	const lifting = "The storm brake is lifting."
	switch s.Storm.Phase {
	case policy.StormProbing:
		return []notice{{Tone: warn, Title: lifting, Text: "One table goes first. If its repair works, more follow."}}
	case policy.StormWidening:
		text := fmt.Sprintf("Up to %d tables may be repaired at once. Waiting for a turn: %s.", s.Storm.Width, number(len(s.Queue)))
		return []notice{{Tone: warn, Title: lifting, Text: text}}
	}
	return nil
}

func (s standing) ignoredNotices() []notice {
	var notices []notice
	for _, text := range s.Ignored() {
		notices = append(notices, notice{Tone: warn, Title: "A setting does nothing.", Text: text, Link: s.runbook("pinotsettingignored")})
	}
	return abridged(notices, "setting does nothing", "settings do nothing")
}

func (s standing) dryRunNotice(kept []string, table string) []notice {
	switch {
	case !s.Live: // the notice of the gates says it all
		return nil
	case table == "":
		return []notice{{Tone: warn, Title: "The config keeps " + counted(len(kept), "table", "tables") + " in dry run.", Text: cli.Names(kept) + "."}}
	}
	steps := []step{{"To see where that is set", command.Explain(table)}}
	return []notice{{Tone: warn, Title: "Dry run: this table is not changed.", Text: "The config has dry_run: true for it.", Steps: steps}}
}
