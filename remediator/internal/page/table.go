package page

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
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
	Alerts   excerpt[status.Alert]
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
	v.Alerts = standing.alertsOf(table)
	v.Tone, v.Heading = tableHeading(gaps, v.Alerts.Shown)
	v.Gaps = excerptOf(gaps, mostGaps)
	v.Past = excerptOf(incidents, mostIncidents)
	render(w, http.StatusOK, "table", v)
}

func (s standing) alertsOf(table string) excerpt[status.Alert] {
	return excerptOf(only(s.Alerts, func(a status.Alert) bool { return a.Table == table }), mostAlerts)
}

// tableHeading is never green, as most alerts open no incident.
func tableHeading(gaps []gapCard, alerts []status.Alert) (tone, string) {
	const none = "No incident is open for this table"
	switch {
	case len(alerts) > 0:
		return bad, alerts[0].Name + " is firing, and no incident is open"
	case slices.ContainsFunc(gaps, gapCard.NeedsPerson), slices.ContainsFunc(gaps, gapCard.StandsStill):
		return bad, none + ", but it lacks records"
	case slices.ContainsFunc(gaps, gapCard.isCurrent):
		return warn, none + ", but it lacks records"
	}
	return plain, none
}
