package page

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// Few of each kind are shown, so that no kind hides another.
const (
	mostIncidents = 10
	mostGaps      = 10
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
	Gaps     excerpt[gapCard]
	Recent   excerpt[incidentCard]
	Controls excerpt[journal.Control]
}

// A summary is the first thing that a person reads. Its lines lead to their lists.
type summary struct {
	Tone    tone
	Heading string
	Text    string
	Lines   []link
}

type causeCount struct {
	Cause health.Cause
	Count int
}

func (s Site) serveNow(w http.ResponseWriter) {
	v := nowView{frame: s.frame("./", "")}
	standing := s.standing(v.frame)
	incidents := s.incidentCards(standing, "")
	open := only(incidents, incidentCard.Open)
	slices.SortStableFunc(open, worstFirst)
	closed := only(incidents, func(c incidentCard) bool { return !c.Open() })
	slices.SortStableFunc(closed, func(a, b incidentCard) int { return b.Closed.Compare(a.Closed) })
	gaps := only(gapCards(v.Root, s.Gaps("")), gapCard.isCurrent)

	v.Summary = summarise(standing, open, gaps)
	v.Title = v.Summary.Heading
	v.Refresh = true
	v.Lights = standing.lights()
	v.Notices = standing.noticesFor("")
	v.Open = excerptOf(open, mostIncidents)
	v.ByCause = countCauses(open)
	v.Gaps = excerptOf(gaps, mostGaps)
	v.Recent = excerptOf(closed, mostRecent)
	v.Controls = excerptOf(standing.Controls, mostRecent)
	render(w, http.StatusOK, "now", v)
}

func worstFirst(a, b incidentCard) int {
	return cmp.Or(
		trueFirst(a.lostRecords(), b.lostRecords()),
		trueFirst(a.isBeyondUs(), b.isBeyondUs()),
		trueFirst(a.needsPerson(), b.needsPerson()),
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

// summarise gives the all-clear only if nothing is wrong, and we would know if something were.
func summarise(s standing, open []incidentCard, gaps []gapCard) summary {
	var found summary
	add := func(count int, t tone, one, many, address string) {
		if count > 0 {
			found.Tone = cmp.Or(found.Tone, t)
			found.Lines = append(found.Lines, link{counted(count, one, many), address})
		}
	}
	undecided := len(only(gaps, gapCard.needsPerson))
	add(len(only(open, incidentCard.needsPerson)), bad, "incident needs a person", "incidents need a person", "history?state=needs_person")
	add(len(s.Shortfalls), bad, "table has lost rows", "tables have lost rows", "history?state=lost")
	add(undecided, bad, "gap needs a person", "gaps need a person", "gaps")
	add(len(gaps)-undecided, warn, "gap is being backfilled", "gaps are being backfilled", "gaps")

	switch {
	case len(open) > 0:
		found.Heading = counted(len(open), "incident is open", "incidents are open")
	case s.pinotIsDown():
		found.Heading = "Pinot does not answer"
		found.Text = "No incident is open, but that proves nothing."
	case len(found.Lines) > 0:
		found.Heading = "Records are missing"
		found.Text = "No incident is open."
	case s.RestartsStopped != nil:
		found.Heading = "A server did not come back from its restart"
		found.Text = "No incident is open."
	case !s.JournalWritable:
		found.Heading = "Alerts cannot be recorded"
		found.Text = "No incident is open, but that proves nothing."
	case !s.seesAll():
		found.Heading = "No incident is open"
		found.Text = "That is no all-clear: the remediator cannot tell that it would hear of a stall."
	case len(s.Holds) > 0 || s.Storm.Phase == policy.StormOn:
		found.Heading = "No incident is open"
		found.Text = "But a hold or the storm brake would keep a stall from being repaired."
	case len(s.Ignored()) > 0:
		found.Heading = "No incident is open"
		found.Text = "But a setting does nothing, so a table may lack a protection that it was meant to have."
	default:
		return summary{Tone: good, Heading: "All clear", Text: "No incident is open, and no gap waits for a backfill or a person."}
	}
	found.Tone = cmp.Or(found.Tone, warn)
	cannotRepair := s.pinotIsDown() || !s.JournalWritable || s.Storm.Phase == policy.StormOn
	if cannotRepair || s.RestartsStopped != nil {
		found.Tone = bad
	}
	return found
}
