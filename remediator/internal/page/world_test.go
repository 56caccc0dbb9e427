package page

import (
	"context"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/headline"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// A world is the facts behind the page. In a new one, all is well.
type world struct {
	status    status.Status
	incidents []journal.Incident // oldest first
	gaps      []ledger.Report
	heard     status.Heard
}

func newWorld() *world {
	now := time.Now()
	heartbeat := status.Heartbeat{Listening: now, Previous: now, Last: now, Renewed: now}
	heartbeat.Findings = []status.Finding{{Name: headline.Watched, Kind: status.Note, Count: 200}}
	return &world{heard: status.Heard{Heartbeat: heartbeat}, status: status.Status{
		Controllers:     []string{"http://pinot:9000"},
		Live:            true,
		AutoRemediate:   true,
		JournalWritable: true,
		Storm:           status.StormStatus{Phase: policy.StormOff},
		Pinot:           status.PinotView{Checked: now, Answered: now, Reachable: true, Tables: 200},
	}}
}

func (w *world) report() headline.Report {
	s := w.status
	s.Pinot = s.Pinot.At(time.Now())
	for _, i := range only(w.incidents, journal.Incident.Open) {
		s.Open = append(s.Open, s.Outline(i))
	}
	return headline.Of(s, w.heard, w.gaps, time.Now())
}

func (w *world) Incidents(table string) []journal.Incident {
	incidents := only(w.incidents, func(i journal.Incident) bool { return table == "" || i.Table == table })
	slices.Reverse(incidents)
	return incidents
}

func (w *world) Incident(_ context.Context, id uint64) (journal.Incident, error) {
	if id == 0 || id > uint64(len(w.incidents)) {
		return journal.Incident{}, status.ErrNotFound
	}
	return w.incidents[id-1], nil
}

func (w *world) site() http.Handler {
	mux := http.NewServeMux()
	RegisterManual(mux.Handle)
	Site{
		Engine: w,
		Report: w.report,
		Gaps: func(table string) []ledger.Report {
			return only(w.gaps, func(g ledger.Report) bool { return table == "" || g.Table == table })
		},
		Includes: func(table string) bool { return table != "excluded" },
	}.Register(mux.Handle)
	return mux
}

var opened = time.Date(2025, 3, 9, 23, 58, 0, 0, time.UTC)

// add opens a refused incident, which the changes may turn into any other.
func (w *world) add(table string, changes ...func(*journal.Incident)) {
	i := journal.Incident{
		ID:            uint64(len(w.incidents) + 1),
		Table:         table,
		Began:         opened.Add(-time.Minute),
		Opened:        opened,
		Notifications: 1,
		Cause:         health.ConsumerDead,
		Outcome:       journal.Refused,
		Objection:     policy.Objection{Refusal: policy.OrderSensitive, Detail: "Restart server 1 now."},
	}
	for _, change := range changes {
		change(&i)
	}
	w.incidents = append(w.incidents, i)
}

func expired(i *journal.Incident) { i.Closed = opened.Add(5 * time.Minute) }

func recovered(i *journal.Incident) {
	expired(i)
	i.Recovered = true
}

func healed(i *journal.Incident) {
	recovered(i)
	i.Outcome = journal.Healed
	i.Objection = policy.Objection{}
	i.Actions = []policy.Action{{Remedy: "reset"}}
}

// addGap adds one of 18,422 offsets, which was found during the incidents of add.
func (w *world) addGap(table string, state journal.GapState, changes ...func(*ledger.Report)) {
	g := ledger.Report{Gap: journal.Gap{ID: len(w.gaps) + 1, Table: table, Range: offsets.Range{To: 18422}, State: state, Found: opened.Add(time.Minute)}}
	if state == journal.GapClosed || state == journal.GapLost {
		g.Done = 1
		g.Next = g.To
	}
	for _, change := range changes {
		change(&g)
	}
	w.gaps = append(w.gaps, g)
}

func partlyLost(g *ledger.Report) { g.Lost = []offsets.Range{{To: 13922}} }

var (
	notText = regexp.MustCompile(`(?s)<style>.*</style>|<form.*</form>|<[^>]*>`)
	toned   = regexp.MustCompile(`<[^>]*class="[^"]*\b(good|bad|warn|plain)"[^>]*>`)
)

// read returns a page's text, with each colour in brackets before what it colours.
func (w *world) read(path string) string {
	page := toned.ReplaceAllString(get(w.site(), path).Body.String(), " [$1] ")
	return strings.Join(strings.Fields(html.UnescapeString(notText.ReplaceAllString(page, " "))), " ")
}

// expect also follows every link of the page.
func (w *world) expect(t *testing.T, path string, wants ...string) {
	t.Helper()
	text := w.read(path)
	if missing := clitest.Missing(text, wants...); missing != nil {
		t.Errorf("%s: want %q in\n%.3000s", path, missing, text)
	}
	site := w.site()
	for _, link := range linksOf(t, site, path) {
		mustOpen(t, site, path, link)
	}
}
