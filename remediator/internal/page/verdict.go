package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// A verdict is the top of an incident's page. Only that of an open incident gives advice.
type verdict struct {
	Heading string
	Subject string
	Lines   []string
}

// Verdict says whether the incident is over, and how it stands.
func (c incidentCard) Verdict() verdict {
	if c.Open() {
		return c.openVerdict()
	}
	lines := slices.Concat(c.costs(), []string{"It was closed at " + when(c.Closed) + ". " + c.ending()})
	return verdict{Heading: c.closedHeading(), Lines: lines}
}

func (c incidentCard) openVerdict() verdict {
	v := verdict{Heading: "Open: " + c.whoActs(), Subject: c.Subject(), Lines: []string{c.Account()}}
	if v.Subject != "" && c.Duration() != "" {
		v.Subject += " (" + c.Duration() + ")"
	}
	// A refusal stands until the next notification, even if its reason has gone.
	if age := c.now.Sub(c.Decided); !c.Busy() && !c.Decided.IsZero() && age >= time.Minute {
		v.Lines = append(v.Lines, "That was decided "+span(age)+" ago.")
	}
	return v
}

func (c incidentCard) whoActs() string {
	switch {
	case c.needsPerson:
		return "it needs a person"
	case c.Busy():
		return "the remediator is at work"
	case c.HoldEnded:
		return "it waits for the next notification"
	}
	return "it waits for its turn"
}

func (c incidentCard) closedHeading() string {
	switch {
	case !c.Recovered && c.Task == "" && c.lostRecords():
		return "Closed with records lost, and the table was not seen to recover"
	case c.lostRecords():
		return "Over, but records were lost"
	case c.Task != "":
		return "Over"
	case !c.Recovered:
		return "Closed, but the table was not seen to recover"
	case c.lacksRecords():
		return "Over, but records are still missing"
	case c.Outcome == journal.NotStalled:
		return "Over: nothing was wrong"
	}
	return "Over: the table was " + c.Symptom().Wording().Over + " again"
}

// costs says which records Pinot lacks since the incident.
func (c incidentCard) costs() []string {
	var costs []string
	for _, loss := range c.Losses {
		costs = append(costs, "Lost: "+loss.Words()+".")
	}
	if c.lostRows() {
		costs = append(costs, "After a repair, a replica held fewer rows than before.")
	}
	costly := only(c.gaps, func(g gapCard) bool { return g.State != journal.GapClosed && g.Accepted == nil })
	for _, gap := range excerptOf(costly, mostNotices).Shown {
		costs = append(costs, fmt.Sprintf("Gap %d: %s", gap.ID, gap.Headline()))
	}
	return costs
}

// ending says what part the remediator had in the end.
func (c incidentCard) ending() string {
	acted := slices.ContainsFunc(c.Attempts, journal.Attempt.Acted)
	switch {
	case c.HealedInPart():
		return "Only some partitions were healed, by " + actions(c.Actions) + "."
	case c.Outcome == journal.Healed:
		return "Healed by " + actions(c.Actions) + "."
	case c.Task != "" && c.Outcome != journal.Done:
		return "The " + c.Task + " was not carried out. The timeline says why."
	case c.Task != "", c.Outcome == journal.NotStalled:
		return c.Account()
	case !c.Recovered && c.Notifications == 0:
		return cmp.Or(c.AskedBy, "A person") + " asked for " + c.Symptom().Wording().Remedy + ", and the outcome was: " + words(c.Outcome) + "."
	case !c.Recovered:
		return c.closingNote() + "A new alert opens a new incident."
	case acted:
		return "Nothing proves that the remediator ended the " + c.Symptom().Wording().Name + "."
	}
	return "The remediator changed nothing."
}

// closingNote is why the incident was closed, if its timeline ends with that.
func (c incidentCard) closingNote() string {
	if len(c.Timeline) == 0 {
		return ""
	}
	last := c.Timeline[len(c.Timeline)-1]
	if last.Kind != journal.NoteEvent || last.Time.Before(c.Closed) {
		return ""
	}
	return last.Text + " "
}

func actions(list []policy.Action) string {
	var texts []string
	for _, action := range list {
		texts = append(texts, action.String())
	}
	return strings.Join(texts, ", then ")
}
