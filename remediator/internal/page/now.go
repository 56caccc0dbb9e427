package page

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/pinot-guard/pinot-guard/remediator/internal/headline"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// Few of each kind are shown, so that no kind hides another.
const (
	mostIncidents = 10
	mostGaps      = 10
	mostAlerts    = 10
	mostLines     = 2
	mostRecent    = 5
)

// A nowView is what is wrong now.
type nowView struct {
	frame
	Summary  summary
	Lights   []light
	Notices  []notice
	Open     excerpt[incidentCard]
	ByCause  []causeCount
	Alerts   excerpt[status.Alert]
	Gaps     excerpt[gapCard]
	Recent   excerpt[incidentCard]
	Controls excerpt[journal.Control]
}

// A summary is the headline as the page shows it.
type summary struct {
	Tone    tone
	Heading string
	Text    string
	// Folded has the lines that would push the notices off a phone's screen.
	Lines, Folded []summaryLine
}

// A summaryLine is a point of the headline. It may lead to a list.
type summaryLine struct {
	link
	Next string
}

type causeCount struct {
	Cause health.Cause
	Count int
}

func (s Site) serveNow(w http.ResponseWriter) {
	v := nowView{frame: s.frame("./", "Now")}
	standing := s.standing(v.frame)
	incidents := s.incidentCards(standing, "")
	open := only(incidents, incidentCard.Open)
	slices.SortStableFunc(open, worstFirst)
	closed := only(incidents, func(c incidentCard) bool { return !c.Open() })
	slices.SortStableFunc(closed, func(a, b incidentCard) int { return b.Closed.Compare(a.Closed) })
	gaps := only(gapCards(v.Root, s.Gaps("")), gapCard.isCurrent)

	v.Summary = summarise(standing.Headline)
	if standing.Headline.State != headline.AllClear { // a tab's title cannot go out of date with its page
		v.Title = v.Summary.Heading
	}
	v.Refresh = true
	v.Lights = standing.lights()
	v.Notices = standing.noticesFor("")
	v.Open = excerptOf(open, mostIncidents)
	v.ByCause = countCauses(open)
	v.Alerts = excerptOf(standing.Alerts, mostAlerts)
	v.Gaps = excerptOf(gaps, mostGaps)
	v.Recent = excerptOf(closed, mostRecent)
	v.Controls = excerptOf(standing.Controls, mostRecent)
	render(w, http.StatusOK, "now", v)
}

func worstFirst(a, b incidentCard) int {
	return cmp.Or(
		trueFirst(a.lostRecords(), b.lostRecords()),
		trueFirst(a.isBeyondUs(), b.isBeyondUs()),
		trueFirst(a.needsPerson, b.needsPerson),
		trueFirst(a.Busy(), b.Busy()),
	)
}

func countCauses(incidents []incidentCard) []causeCount {
	counts := map[health.Cause]int{}
	for _, incident := range incidents {
		for _, cause := range incident.causes() {
			counts[health.Cause(cause)]++
		}
	}
	var sorted []causeCount
	for _, cause := range slices.Sorted(maps.Keys(counts)) {
		sorted = append(sorted, causeCount{cause, counts[cause]})
	}
	slices.SortStableFunc(sorted, func(a, b causeCount) int { return cmp.Compare(b.Count, a.Count) })
	return sorted
}

// listOf has the addresses of the lists that a point may lead to.
var listOf = map[headline.Topic]string{
	headline.NeedsPerson: "history?state=needs_person",
	headline.LostRows:    "history?state=lost",
	headline.Gaps:        "gaps",
}

func summarise(h headline.Headline) summary {
	s := summary{Tone: warn, Heading: h.Title, Text: h.Checked}
	switch {
	case h.State == headline.AllClear:
		s.Tone = good
	case slices.ContainsFunc(h.Faults, func(p headline.Point) bool { return !p.Mild }):
		s.Tone = bad
	}
	for i, p := range slices.Concat(h.Faults, h.Doubts) {
		headingSaysIt := i == 0 && len(p.Examples) == 0 && listOf[p.Topic] == ""
		if headingSaysIt {
			s.Text = p.Next
			continue
		}
		s.Lines = append(s.Lines, summaryLine{link{p.Sentence(), listOf[p.Topic]}, p.Next})
	}
	if len(s.Lines) > mostLines+1 {
		s.Lines, s.Folded = s.Lines[:mostLines], s.Lines[mostLines:]
	}
	return s
}
