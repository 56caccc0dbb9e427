// Package headline decides whether all is well, for the page and for the status. It does no I/O and reads no clock.
package headline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

// A Report is how the remediator and its cluster stand.
type Report struct {
	Headline Headline `json:"headline"`
	status.Status
	status.Heard
}

// A State is one of the three things that a headline can say.
type State string

// The states. A fault is said even if something else is unknown.
const (
	AllClear   State = "all_clear"
	AtFault    State = "at_fault"
	CannotTell State = "cannot_tell"
)

// A Headline is the first thing that a person reads.
type Headline struct {
	State State  `json:"state"`
	Title string `json:"title"`
	// Checked says what an all-clear rests on.
	Checked string `json:"checked,omitempty"`
	// Faults has what is known to be wrong, and Doubts what could not be checked.
	Faults []Point `json:"faults,omitempty"`
	Doubts []Point `json:"doubts,omitempty"`
}

// A Point is one thing that stands against an all-clear.
type Point struct {
	Topic Topic `json:"topic"`
	// Text is a clause, and Examples names some of what it counts.
	Text     string   `json:"text"`
	Examples []string `json:"examples,omitempty"`
	// Next says what to do, or how to check what was left out.
	Next string `json:"next,omitempty"`
	// Mild marks a fault that needs no person now.
	Mild bool `json:"mild,omitempty"`
}

// A Topic is what a point is about. That of a finding of the rules is the finding's name.
type Topic string

// The topics that the code names.
const (
	Incidents     Topic = "incidents"
	NeedsPerson   Topic = "needs_person"
	LostRows      Topic = "lost_rows"
	Gaps          Topic = "gaps"
	Alerts        Topic = "alert_firing"
	Brakes        Topic = "brakes"
	Settings      Topic = "settings"
	Journal       Topic = "journal"
	Pinot         Topic = "pinot"
	Heartbeat     Topic = "heartbeat"
	Coverage      Topic = "coverage"
	ExporterBlind Topic = "exporter_blind"
)

// Doubt returns the doubt on a topic, if there is one.
func (h Headline) Doubt(topic Topic) (_ Point, found bool) {
	for _, p := range h.Doubts {
		if p.Topic == topic {
			return p, true
		}
	}
	return Point{}, false
}

// Sentence is the text with its examples.
func (p Point) Sentence() string {
	text := strings.ToUpper(p.Text[:1]) + p.Text[1:]
	if len(p.Examples) > 0 {
		text += ": " + strings.Join(p.Examples, ", ")
	}
	return text + "."
}

// Of gives the all-clear only if nothing is wrong, and every link of the chain has just shown that it would say so.
func Of(s status.Status, heard status.Heard, gaps []ledger.Report, now time.Time) Report {
	broken, isCurrent := heartbeatDoubt(heard.Heartbeat, now)
	var seen status.Heartbeat // an old heartbeat's findings say nothing of the present
	if isCurrent {
		seen = heard.Heartbeat
	}
	controller := cmp.Or(s.Controllers...)
	h := Headline{
		Faults: slices.Concat(incidentFaults(s), recordFaults(s, gaps), findingsOf(seen, status.Fault, controller), alertFaults(heard, seen), ownFaults(s)),
		Doubts: slices.Concat(pinotDoubt(s.Pinot), broken, findingsOf(seen, status.Doubt, controller)),
	}
	if len(h.Doubts) == 0 {
		h.Doubts = coverageDoubt(s.Pinot, seen)
	}
	switch {
	case len(h.Faults) > 0:
		h.State = AtFault
		h.Title = "At fault: " + h.Faults[0].Text
	case len(h.Doubts) > 0:
		h.State = CannotTell
		h.Title = "Cannot tell: " + h.Doubts[0].Text
	default:
		h.State = AllClear
		h.Title = "All clear"
		h.Checked = whatWasChecked(seen)
	}
	return Report{Headline: h, Status: s, Heard: heard}
}

func whatWasChecked(seen status.Heartbeat) string {
	text := fmt.Sprintf("The exporter has checked %s, and found no stall, missing record or faulty copy. No alert fires, and no incident is open.",
		cli.Count(seen.Finding(Watched).Count, "table"))
	if n := seen.Finding(paused).Count; n > 0 {
		text += " " + counted(n, "table is", "tables are") + " paused or disabled."
	}
	return text
}

// counted writes a count before the words that fit it.
func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}
