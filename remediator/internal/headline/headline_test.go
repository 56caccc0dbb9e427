package headline

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

var now = time.Date(2025, 3, 9, 12, 0, 0, 0, time.UTC)

func ago(seconds int) time.Time { return now.Add(-time.Duration(seconds) * time.Second) }

// A scene is what a headline rests on. In a new one, all is well.
type scene struct {
	status.Status
	status.Heard
}

func newScene() *scene {
	s := &scene{}
	s.JournalWritable = true
	s.Pinot = status.PinotView{Checked: ago(9), Answered: ago(9), Reachable: true, Tables: 3}
	s.Heartbeat = status.Heartbeat{Listening: ago(600), Previous: ago(29), Last: ago(14), Renewed: ago(90), Clusters: []string{"prod"}}
	s.find(status.Note, Watched, 3)
	return s
}

func (s *scene) find(kind status.FindingKind, name string, count int, examples ...string) {
	s.Heartbeat.Findings = append(s.Heartbeat.Findings, status.Finding{Kind: kind, Name: name, Count: count, Examples: examples})
}

func (s *scene) headline() Headline {
	s.Pinot = s.Pinot.At(now)
	return Of(s.Status, s.Heard, nil, now).Headline
}

func TestTitles(t *testing.T) {
	for want, change := range map[string]func(*scene){
		"All clear":                                 func(s *scene) { s.find(status.Note, paused, 1) },
		"Cannot tell: Pinot's answer is overdue":    func(s *scene) { s.Pinot.Answered = ago(26) },
		"Cannot tell: no heartbeat has come yet":    func(s *scene) { s.Heartbeat = status.Heartbeat{Listening: ago(5)} },
		"Cannot tell: no heartbeat has come for 1m": func(s *scene) { s.Heartbeat = status.Heartbeat{Listening: ago(60)} },
		"Cannot tell: no heartbeat has come for 46s": func(s *scene) {
			s.find(status.Fault, "server_down", 1) // it is no longer known to be so
			s.Heartbeat.Last = ago(46)
		},
		"Cannot tell: only one heartbeat has come yet":                   func(s *scene) { s.Heartbeat.Previous = time.Time{} },
		"Cannot tell: the last two heartbeats came 2m15s apart":          func(s *scene) { s.Heartbeat.Previous = ago(14 + 135) },
		"Cannot tell: the alert rules are from an earlier release":       func(s *scene) { s.Heartbeat.Renewed = time.Time{} },
		"Cannot tell: Prometheus has not renewed the heartbeat for 2m1s": func(s *scene) { s.Heartbeat.Renewed = ago(121) },
		"Cannot tell: heartbeats have come from several clusters":        func(s *scene) { s.Heartbeat.Clusters = []string{"prod", "test"} },
		"Cannot tell: the exporter is known to watch only 3 of 4 tables": func(s *scene) { s.Pinot.Tables = 4 },
		"Cannot tell: the exporter is known to watch only 0 of 3 tables": func(s *scene) { s.Heartbeat.Findings = nil },
		"Cannot tell: an exporter is down, or cannot list the tables":    func(s *scene) { s.find(status.Doubt, "exporter_blind", 1) },
		"Cannot tell: 2 tables cannot be judged":                         func(s *scene) { s.find(status.Doubt, "table_unknown", 2) },
		"At fault: the alert rules have found gremlins":                  func(s *scene) { s.find(status.Fault, "gremlins", 1) },
		"At fault: 1 server is down": func(s *scene) {
			s.find(status.Doubt, "table_unknown", 2)
			s.find(status.Fault, "server_down", 1)
		},
		"At fault: 1 alert is firing": func(s *scene) {
			s.find(status.Fault, "alert_firing", 1, "PinotCriticalLag orders")
			s.Alerts = []status.Alert{{Name: "PinotCriticalLag", Table: "orders"}}
		},
		"At fault: 2 alerts are firing": func(s *scene) {
			s.find(status.Fault, "alert_firing", 1, "PinotRetentionAtRisk orders")
			s.Alerts = []status.Alert{{Name: "DiskFull"}}
		},
		"At fault: more alerts have fired than can be listed": func(s *scene) { s.MoreAlerts = true },
	} {
		s := newScene()
		change(s)
		h := s.headline()
		state := State(strings.ReplaceAll(strings.ToLower(strings.Split(want, ":")[0]), " ", "_"))
		if h.Title != want || h.State != state {
			t.Errorf("want %q, have %+v", want, h)
		}
		if slices.ContainsFunc(h.Doubts, func(p Point) bool { return p.Next == "" }) {
			t.Errorf("%s: a doubt does not say how to check it: %+v", want, h.Doubts)
		}
	}
}

func TestAPointNamesAFewAndCountsTheRest(t *testing.T) {
	s := newScene()
	s.find(status.Fault, "records_missing", 40, "clicks", "orders")
	s.Controllers = []string{"http://pinot:9000"}
	point := s.headline().Faults[0]
	if have := point.Sentence(); have != "40 tables lack records: clicks, orders, and 38 more." {
		t.Error(have)
	}
	if point.Next != "To see which: pinot-exporter audit clicks --pinot.controller-url=http://pinot:9000 --kafka.enabled" {
		t.Error(point.Next)
	}
}

func TestTheRulesAndTheWordsHaveTheSameFindings(t *testing.T) {
	rules, err := os.ReadFile("../../../alerts/rules.yml")
	if err != nil {
		t.Fatal(err)
	}
	var recorded []string
	for _, labels := range regexp.MustCompile(`labels: \{finding: (\w+), kind: (?:fault|doubt|note)\}`).FindAllStringSubmatch(string(rules), -1) {
		recorded = append(recorded, labels[1])
	}
	worded := []string{Watched, paused, string(Alerts)}
	for _, w := range wordings {
		worded = append(worded, w.finding)
	}
	slices.Sort(recorded)
	slices.Sort(worded)
	if !slices.Equal(slices.Compact(recorded), worded) {
		t.Errorf("the rules record %q, and there are words for %q", recorded, worded)
	}
}
