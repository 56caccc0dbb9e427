package page

import (
	"fmt"
	"net/http"
	"slices"
)

// A tableView is where an alert's link leads if the table has no open incident.
type tableView struct {
	frame
	Table    string
	Tone     tone
	Heading  string
	Excluded bool
	Check    step
	Notices  []notice
	Gaps     excerpt[gapCard]
	Past     excerpt[incidentCard]
}

func (s Site) serveTable(w http.ResponseWriter, table string) {
	v := tableView{frame: s.frame("./", table), Table: table}
	standing := s.standing(v.frame)
	incidents := s.incidentCards(standing, table)
	if open := slices.IndexFunc(incidents, incidentCard.Open); open >= 0 {
		redirect(w, fmt.Sprint("incidents/", incidents[open].ID))
		return
	}
	v.Refresh = true // a person can follow an alert's link before the alert has reached us
	v.Excluded = !s.Includes(table)
	v.Check = standing.checkStep(table)
	v.Notices = standing.noticesFor(table)
	gaps := gapCards(v.Root, s.Gaps(table))
	v.Tone, v.Heading = tableHeading(gaps)
	v.Gaps = excerptOf(gaps, mostGaps)
	v.Past = excerptOf(incidents, mostIncidents)
	render(w, http.StatusOK, "table", v)
}

// tableHeading is never green, as most alerts open no incident.
func tableHeading(gaps []gapCard) (tone, string) {
	const none = "No incident is open for this table"
	switch {
	case slices.ContainsFunc(gaps, gapCard.needsPerson):
		return bad, none + ", but it lacks records"
	case slices.ContainsFunc(gaps, gapCard.isCurrent):
		return warn, none + ", but it lacks records"
	}
	return plain, none
}
