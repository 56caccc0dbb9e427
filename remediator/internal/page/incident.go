package page

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

type incidentView struct {
	frame
	Incident incidentCard
	// OpenNow is the table's open incident, if this one is closed. Otherwise it is 0.
	OpenNow  uint64
	Check    step
	Notices  []notice
	Alerts   excerpt[status.Alert]
	Faults   []fault
	Gaps     excerpt[gapCard]
	Attempts []attemptRow
	Timeline []timelineRow
}

func (s Site) serveIncident(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.ParseUint(r.PathValue("id"), 10, 64) // there is no incident 0
	incident, err := s.Engine.Incident(r.Context(), id)
	if err != nil {
		render(w, http.StatusNotFound, "problem", problemView{frame: s.frame("../", "No such incident"), Problem: err.Error()})
		return
	}
	v := incidentView{frame: s.frame("../", fmt.Sprintf("%s, incident %d", incident.Table, id))}
	standing := s.standing(v.frame)
	gaps := gapCards(v.Root, s.Gaps(incident.Table))
	v.Incident = standing.incidentCard(incident, gaps)
	v.Refresh = incident.Open() || v.Incident.lacksRecords()
	v.Check = standing.checkStep(incident.Table)
	v.Faults = faultsOf(incident)
	v.Attempts = attemptRows(v.Incident)
	v.Timeline = timelineRows(incident.Timeline)
	// Every alert of a table leads to its open incident, so that shows all that is wrong with the table.
	concerns := func(g gapCard) bool { return incident.Left(g.Gap) || (incident.Open() && g.isCurrent()) }
	v.Gaps = excerptOf(only(gaps, concerns), mostGaps)
	if incident.Open() {
		v.Notices = standing.noticesFor(incident.Table)
		v.Alerts = standing.alertsOf(incident.Table)
	}
	for _, open := range standing.Open {
		if open.Table == incident.Table && open.ID != id {
			v.OpenNow = open.ID
		}
	}
	render(w, http.StatusOK, "incident", v)
}

// HasOldAdvice reports whether the attempts of a closed incident may tell a person to do something.
func (v incidentView) HasOldAdvice() bool {
	return !v.Incident.Open() && slices.ContainsFunc(v.Attempts, func(a attemptRow) bool { return a.Detail != "" })
}

type attemptRow struct {
	journal.Attempt
	Tag     tag
	Actions string
}

func attemptRows(c incidentCard) []attemptRow {
	var rows []attemptRow
	for _, attempt := range c.Attempts {
		t := tag{plain, words(attempt.Outcome)}
		switch {
		case attempt.Outcome == journal.Failed:
			t.Tone = bad
		case attempt.Outcome == journal.Healed && c.Tone() == good:
			t.Tone = good
		}
		if c.Open() && attempt.Detail == c.Detail { // the top of the page has it, or says that it no longer holds
			attempt.Detail = ""
		}
		rows = append(rows, attemptRow{Attempt: attempt, Tag: t, Actions: actions(attempt.Actions)})
	}
	return rows
}

type timelineRow struct {
	journal.Event
	StartsDay bool
	// Dropped is how many entries before this one a full timeline has lost.
	Dropped int
}

func timelineRows(events []journal.Event) []timelineRow {
	var rows []timelineRow
	var previous journal.Event
	for _, event := range events {
		rows = append(rows, timelineRow{
			Event:     event,
			StartsDay: day(event.Time) != day(previous.Time),
			Dropped:   max(0, event.Seq-previous.Seq-1),
		})
		previous = event
	}
	return rows
}
