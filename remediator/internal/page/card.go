package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
)

// An incidentCard is an incident as a list shows it.
type incidentCard struct {
	journal.Incident
	Root string
	now  time.Time
	gaps []gapCard // those that it left
	// These two are only true of one that is open.
	needsPerson, HoldEnded bool
}

// incidentCards returns a table's incidents, or with "" those of all, newest first.
func (s Site) incidentCards(standing standing, table string) []incidentCard {
	gapsByTable := map[string][]gapCard{}
	for _, gap := range gapCards(standing.frame.Root, s.Gaps(table)) {
		gapsByTable[gap.Table] = append(gapsByTable[gap.Table], gap)
	}
	incidents := s.Engine.Incidents(table)
	cards := make([]incidentCard, len(incidents))
	for i, incident := range incidents {
		cards[i] = standing.incidentCard(incident, gapsByTable[incident.Table])
	}
	return cards
}

func (s standing) incidentCard(incident journal.Incident, gapsOfTable []gapCard) incidentCard {
	card := incidentCard{Incident: incident, Root: s.frame.Root, now: s.frame.Now}
	card.gaps = only(gapsOfTable, func(g gapCard) bool { return incident.Left(g.Gap) })
	for _, dropped := range incident.DroppedGaps {
		if !slices.ContainsFunc(card.gaps, func(g gapCard) bool { return g.SameAs(dropped) }) {
			card.gaps = append(card.gaps, gapCard{Report: ledger.Report{Gap: dropped}})
		}
	}
	if incident.Open() {
		outline := s.Outline(incident)
		card.needsPerson = s.NeedsPerson(outline)
		card.HoldEnded = outline.HoldEnded
	}
	return card
}

// Account leaves out the advice to end a hold that has ended.
func (c incidentCard) Account() string {
	if c.HoldEnded {
		c.Detail = "That hold has ended. The table is looked at again at its next notification."
	}
	return c.Incident.Account()
}

// isBeyondUs reports whether a repair has failed or would be unsafe. Ending a hold or a brake does not help then.
func (c incidentCard) isBeyondUs() bool { return c.Result() == journal.Failed || c.Refusal.IsGuards() }

func (c incidentCard) lostRows() bool {
	return slices.ContainsFunc(c.Attempts, func(a journal.Attempt) bool { return a.Refusal == policy.RowsLost })
}

func (c incidentCard) lostRecords() bool {
	return len(c.Losses) > 0 || c.lostRows() || slices.ContainsFunc(c.gaps, gapCard.costsRecords)
}

// lacksRecords reports whether a gap of the incident may yet be filled.
func (c incidentCard) lacksRecords() bool {
	return slices.ContainsFunc(c.gaps, func(g gapCard) bool { return !g.Settled() })
}

// Tone is green only for an incident that is over and has left no record out.
func (c incidentCard) Tone() tone {
	switch {
	case c.needsPerson, c.lostRecords():
		return bad
	case c.Open(), c.lacksRecords():
		return warn
	case c.Outcome == journal.Healed && !c.HealedInPart(), c.Outcome == journal.Done:
		return good
	}
	return plain
}

// Tags say whether the incident is open, what came of it, and whether it cost records.
func (c incidentCard) Tags() []tag {
	state := tag{plain, "closed"}
	result := tag{c.Tone(), words(c.Result())}
	if c.HealedInPart() {
		result.Text = "healed in part"
	}
	if c.Open() {
		state = tag{c.Tone(), "open"}
	}
	if !c.Open() && c.Tone() != good {
		result.Tone = plain
	}
	switch {
	case c.lostRecords():
		return []tag{state, result, {bad, "lost records"}}
	case c.lacksRecords():
		return []tag{state, result, {warn, "records missing"}}
	}
	return []tag{state, result}
}

// Subject is what the incident is about, in a line.
func (c incidentCard) Subject() string {
	if c.EchoOf != 0 {
		return fmt.Sprint("a late alert of #", c.EchoOf)
	}
	var parts []string
	for _, f := range faultsOf(c.Incident) {
		parts = append(parts, f.words())
	}
	return cmp.Or(strings.Join(parts, "; "), c.Task, "reported "+c.Symptom().Wording().Name+", no cause seen")
}

// Duration is how long the trouble went on. It is empty if there was none.
// Nothing shows how long a stall had lasted before it was first seen, and only a repair's proof dates its end.
func (c incidentCard) Duration() string {
	lasted := span(c.Lasted(c.now))
	switch {
	case c.Task != "", c.Outcome == journal.NotStalled:
		return ""
	case c.Open():
		return "at least " + lasted + " so far"
	case c.Recovered && c.Outcome != journal.Healed:
		return "about " + lasted
	}
	return "at least " + lasted
}

// outcomes has that of every attempt, so that a search for failures finds one that a later repair made good.
func (c incidentCard) outcomes() []string {
	outcomes := []string{string(c.Outcome)}
	for _, attempt := range c.Attempts {
		outcomes = append(outcomes, string(attempt.Outcome))
	}
	return outcomes
}

func (c incidentCard) causes() []string {
	var causes []string
	if c.Cause != "" {
		causes = append(causes, string(c.Cause))
	}
	for _, p := range c.Partitions {
		if !slices.Contains(causes, string(p.Cause)) {
			causes = append(causes, string(p.Cause))
		}
	}
	return causes
}

// findings are the texts of the partitions and the attempts, which a full timeline may have dropped.
func (c incidentCard) findings() []string {
	var texts []string
	for _, p := range c.Partitions {
		texts = append(texts, p.Evidence, p.Exception, p.ExceptionSummary)
	}
	for _, attempt := range c.Attempts {
		texts = append(texts, string(attempt.Refusal), attempt.Detail)
	}
	return texts
}
