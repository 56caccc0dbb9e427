package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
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
	return slices.Concat(
		s.lostRows(table),
		s.restartsNotice(),
		s.pinotNotice(),
		s.journalNotice(),
		s.heartbeatNotice(),
		s.healAllNotice(),
		s.stormNotice(),
		s.holds(table),
		s.ignoredNotices(),
		s.gatesNotice(),
		s.dryRunNotice(table),
	)
}

func (s standing) healAllNotice() []notice {
	if s.HealAll == nil {
		return nil
	}
	text := fmt.Sprintf("%s started it at %s. Its tables: %s.", cmp.Or(s.HealAll.By, "A person"), when(s.HealAll.Started), s.HealAll.Tally())
	return []notice{{Tone: warn, Title: "A heal --all is running.", Text: text}}
}

func (s standing) restartsNotice() []notice {
	if s.RestartsStopped == nil {
		return nil
	}
	return []notice{{Tone: bad, Title: "Restarts are stopped.", Text: s.RestartsStopped.Objection().Detail, Link: s.runbook("restarts")}}
}

func (s standing) lostRows(table string) []notice {
	var notices []notice
	for _, name := range slices.Sorted(maps.Keys(s.Shortfalls)) {
		if table != "" && name != table {
			continue
		}
		lost := s.Shortfalls[name]
		notices = append(notices, notice{
			Tone:  bad,
			Title: fmt.Sprintf("A repair of %s lost rows, in incident %d.", name, lost.Incident),
			Text:  lost.Objection(name).Detail,
			Link:  s.runbook("pinotrepairlostrows"),
		})
	}
	return abridged(notices, "table has lost rows", "tables have lost rows")
}

func (s standing) holds(table string) []notice {
	var notices []notice
	for _, hold := range s.Holds {
		if table != "" && !hold.Tables.Match(table) {
			continue
		}
		text := "It is for " + hold.Words() + "."
		if table == "" && len(hold.Covers) > 0 && !hold.Tables.IsOneTable() {
			text += " It covers " + counted(len(hold.Covers), "table", "tables") + "."
		}
		notices = append(notices, notice{Tone: warn, Title: "A hold stops repairs.", Text: text, Steps: []step{{"To end it", hold.ReleaseCommand()}}})
	}
	return abridged(notices, "hold is in force", "holds are in force")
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

func (s standing) pinotNotice() []notice {
	switch {
	case s.pinotIsDown():
		last := "It has not answered since the remediator started."
		if !s.Pinot.Answered.IsZero() {
			last = "It last answered at " + when(s.Pinot.Answered) + "."
		}
		text := last + " No repair starts without it, and a stall may go unseen."
		if s.Pinot.Failure != "" {
			text += " The error was: " + s.Pinot.Failure + "."
		}
		return []notice{{Tone: bad, Title: "Pinot's controller does not answer.", Text: text, Link: s.runbook("pinotcontrollerunreachable")}}
	case s.Pinot.Failure != "":
		return []notice{{Tone: warn, Title: "Pinot's list of tables is incomplete.", Text: "The error was: " + s.Pinot.Failure + "."}}
	case s.seesPinot() && s.Pinot.Tables == 0:
		return []notice{{Tone: warn, Title: "No table is guarded.", Text: "Pinot has no real-time table that the table filters let through."}}
	}
	return nil
}

func (s standing) journalNotice() []notice {
	if s.JournalWritable {
		return nil
	}
	help := link{"What to do", s.frame.Root + "docs/remediator.md#a-damaged-journal"}
	return []notice{{Tone: bad, Title: "The journal cannot be written.", Text: "No alert is recorded, and no repair starts.", Link: help}}
}

func (s standing) heartbeatNotice() []notice {
	if s.silence() <= heartbeatPatience {
		return nil
	}
	title := "No heartbeat has come from Alertmanager for " + span(s.silence()) + "."
	return []notice{{Tone: bad, Title: title, Text: "Its alerts may not be reaching the remediator.", Link: s.runbook("pinotguardimpaired")}}
}

func (s standing) stormNotice() []notice {
	const lifting = "The storm brake is lifting."
	switch s.Storm.Phase {
	case policy.StormOn:
		return []notice{{
			Tone:  bad,
			Title: "The storm brake is on.",
			Text:  "Many tables failed together, so no automatic repair starts until " + when(s.StormUntil) + ". Look for a common cause.",
			Steps: []step{{"To end it", remediator("release", "--storm")}, {"To repair them now", remediator("heal", "--all")}},
		}}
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

func (s standing) dryRunNotice(table string) []notice {
	switch {
	case !s.Live || len(s.DryRunTables) == 0:
		return nil
	case table == "":
		title := "The config keeps " + counted(len(s.DryRunTables), "table", "tables") + " in dry run."
		return []notice{{Tone: warn, Title: title, Text: cli.Names(s.DryRunTables) + "."}}
	case slices.Contains(s.DryRunTables, table):
		steps := []step{{"To see where that is set", command.Explain(table)}}
		return []notice{{Tone: warn, Title: "Dry run: this table is not changed.", Text: "The config has dry_run: true for it.", Steps: steps}}
	}
	return nil
}

func (s standing) gatesNotice() []notice {
	if s.Live {
		return nil
	}
	return []notice{{Tone: warn, Title: "Dry run: Pinot is not changed.", Text: "The remediator runs without " + engine.ClosedGates(s.AutoRemediate, s.DryRun) + "."}}
}
