package notice

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

var opened = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// everyState returns an incident that is open, closed, and closed with its table recovered, from an alert and from a person.
func everyState(outcome journal.Outcome) (incidents []journal.Incident) {
	for _, freshness := range []bool{false, true} {
		for notifications := range 2 {
			i := journal.Incident{
				Table: "orders", Outcome: outcome, Freshness: freshness, Notifications: notifications, Began: opened, Opened: opened,
				Actions: []policy.Action{{Remedy: config.Validate}}, Calls: []string{"POST /periodictask/run"},
			}
			incidents = append(incidents, i)
			i.Closed = opened.Add(time.Minute)
			incidents = append(incidents, i)
			i.Recovered = true
			incidents = append(incidents, i)
		}
	}
	return incidents
}

func TestEveryStateOfAnIncidentGetsATrueNotice(t *testing.T) {
	debris := regexp.MustCompile(`%[!a-z]|-\d|  |^ |\.\.`)
	for outcome, headlineWhileOpen := range map[journal.Outcome]string{
		journal.Observing:  "is being looked at",
		journal.Repairing:  "is being repaired",
		journal.Healed:     "again",
		journal.Failed:     "could not be repaired",
		journal.Refused:    "needs a person",
		journal.DryRun:     "would have been repaired",
		journal.NotStalled: "was not repaired",
		"a later outcome":  "needs a person",
	} {
		for _, i := range everyState(outcome) {
			headline, body := describe(i, opened.Add(time.Hour))
			says := func(part string) bool { return strings.Contains(headline+"\n"+body, part) }
			alerted := i.Notifications > 0
			for claim, holds := range map[string]bool{
				"names the table":           strings.HasPrefix(headline, "orders ") && body != "",
				"has no debris":             !debris.MatchString(headline) && !debris.MatchString(body),
				"says how it stands":        !i.Open() || says(headlineWhileOpen),
				"claims only seen recovery": says(" again") == (outcome == journal.Healed || i.Recovered && alerted),
				"claims only our cures":     says("Healed by") == (outcome == journal.Healed),
				"claims no stall unasked":   alerted || !says(" lasted "),
				"claims no deletion":        !says("no longer exists"),
				"claims no work once over":  i.Open() || !says("is being") && !says("Looking at") && !says("Repairing:"),
				"tells lag from a stall":    !i.Freshness || !says("stall"),
				"asks for a person rightly": (urgencyOf(i) == needsPerson) == (says("needs a person") || says("could not be repaired")),
			} {
				if !holds {
					state := fmt.Sprintf("%s, open %v, recovered %v, alerted %v", outcome, i.Open(), i.Recovered, alerted)
					t.Errorf("%s: it is not so that it %s:\n%s\n%s", state, claim, headline, body)
				}
			}
		}
	}
}

func TestNoticesOfIncidentsThatEndedWithoutUs(t *testing.T) {
	ended := journal.Incident{Table: "orders", Began: opened, Opened: opened, Closed: opened.Add(time.Minute)}
	interrupted := ended
	interrupted.Outcome = journal.NotStalled
	interrupted.Recovered = true
	deleted := ended
	deleted.Outcome = journal.Refused
	deleted.Notifications = 1
	deleted.Add(ended.Closed, journal.NoteEvent, "The table no longer exists.")
	for want, i := range map[string]journal.Incident{
		"orders was not repaired\nThe repair that a person asked for was not carried out. The table is consuming.": interrupted,
		"orders was not seen to recover, and its incident is closed\nThe table no longer exists.":                  deleted,
	} {
		if headline, body := describe(i, ended.Closed); headline+"\n"+body != want {
			t.Errorf("want %q, have %q and %q", want, headline, body)
		}
	}
}
