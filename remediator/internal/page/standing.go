package page

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
)

const (
	// heartbeatPatience is that of PinotGuardImpaired.
	heartbeatPatience = 10 * time.Minute
	// The controller is asked every few seconds, so an answer of this age means that the next question hangs.
	pinotPatience = 2 * time.Minute
	mostNotices   = 3 // of a kind
)

// A standing is how the remediator itself stands: its gates and brakes, and what it can see.
type standing struct {
	engine.Status
	frame     frame
	started   time.Time
	heartbeat time.Time
}

func (s Site) standing(f frame) standing {
	return standing{Status: s.Engine.Status(), frame: f, started: s.Started, heartbeat: s.Heartbeat()}
}

// A light is one part of the standing, in a few words.
type light struct {
	Name string
	tag
}

func (s standing) lights() []light {
	return []light{
		{"Repairs", s.repairsTag()},
		{"Holds", s.holdsTag()},
		{"Storm brake", s.stormTag()},
		{"Pinot", s.pinotTag()},
		{"Alertmanager", s.heartbeatTag()},
	}
}

// repairsTag is green only if nothing keeps a repair from starting.
func (s standing) repairsTag() tag {
	switch {
	case !s.Live:
		return tag{warn, "dry run"}
	case !s.JournalWritable:
		return tag{bad, "stopped"}
	case s.Hold != nil:
		return tag{warn, "on hold"}
	case s.Storm.Phase == policy.StormOn:
		return tag{bad, "braked"}
	case !s.seesPinot():
		return tag{warn, "waiting for Pinot"}
	case len(s.Holds)+len(s.Shortfalls) > 0:
		return tag{warn, "live for some tables"}
	}
	return tag{good, "live"}
}

func (s standing) holdsTag() tag {
	switch {
	case s.Hold != nil:
		return tag{warn, "all tables"}
	case len(s.Holds) > 0:
		return tag{warn, number(len(s.Holds))}
	}
	return tag{plain, "none"}
}

func (s standing) stormTag() tag {
	switch s.Storm.Phase {
	case policy.StormOn:
		return tag{bad, "on"}
	case policy.StormProbing, policy.StormWidening:
		return tag{warn, "lifting"}
	}
	return tag{plain, "off"}
}

func (s standing) seesPinot() bool {
	return s.Pinot.Reachable && s.frame.Now.Sub(s.Pinot.Answered) < pinotPatience
}

func (s standing) pinotIsDown() bool { return !s.Pinot.Checked.IsZero() && !s.seesPinot() }

func (s standing) pinotTag() tag {
	switch {
	case s.pinotIsDown():
		return tag{bad, "no answer"}
	case !s.seesPinot():
		return tag{warn, "no answer yet"}
	case s.Pinot.Failure != "":
		return tag{warn, "answers in part"}
	case s.Pinot.Tables == 0:
		return tag{warn, "no tables"}
	}
	return tag{good, counted(s.Pinot.Tables, "table", "tables")}
}

// silence is how long no heartbeat has come.
func (s standing) silence() time.Duration {
	if s.heartbeat.IsZero() {
		return s.frame.Now.Sub(s.started)
	}
	return s.frame.Now.Sub(s.heartbeat)
}

func (s standing) heartbeatTag() tag {
	switch {
	case s.silence() > heartbeatPatience:
		return tag{bad, "silent"}
	case s.heartbeat.IsZero():
		return tag{warn, "not heard yet"}
	}
	return tag{good, "heard " + span(s.silence()) + " ago"}
}

// seesAll reports whether a stall would have reached us, so that having no incident means something.
func (s standing) seesAll() bool { return s.pinotTag().Tone == good && s.heartbeatTag().Tone == good }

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

// noticesFor returns what stands in the way of a table's repair, or with "" of any table's, the worst first.
func (s standing) noticesFor(table string) []notice {
	return slices.Concat(s.lostRows(table), s.pinotNotice(), s.journalNotice(), s.heartbeatNotice(), s.stormNotice(), s.holds(table), s.gatesNotice())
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
			Text:  lost.Objection().Detail,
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

func (s standing) gatesNotice() []notice {
	if s.Live {
		return nil
	}
	var missing []string
	if !s.AutoRemediate {
		missing = append(missing, "--auto-remediate")
	}
	if s.DryRun {
		missing = append(missing, "--no-dry-run")
	}
	return []notice{{Tone: warn, Title: "Dry run: Pinot is not changed.", Text: "The remediator runs without " + strings.Join(missing, " and ") + "."}}
}
