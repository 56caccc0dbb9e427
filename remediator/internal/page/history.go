package page

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

type historyView struct {
	frame
	Filter    filter
	Problem   string
	Incidents []incidentCard
	Pager     pager
}

func (s Site) serveHistory(w http.ResponseWriter, r *http.Request) {
	v := historyView{frame: s.frame("./", "History")} // a refresh would wipe what is being typed
	cards := s.incidentCards(s.standing(v.frame), "")
	var tables []string
	for _, card := range cards {
		tables = append(tables, card.Table)
	}
	var err error
	if v.Filter, err = parseFilter(r.URL.Query(), tables); err != nil {
		v.Problem = err.Error()
		render(w, http.StatusBadRequest, "history", v)
		return
	}
	found := only(cards, v.Filter.admits)
	v.Incidents, v.Pager = paginate(found, r.URL.Query())
	render(w, http.StatusOK, "history", v)
}

// A menu is one list of the form.
type menu struct {
	Name, Label, Chosen string
	Options             []option
}

type option struct{ Value, Text string }

func (m menu) values() []string {
	var values []string
	for _, o := range m.Options {
		values = append(values, o.Value)
	}
	return values
}

func (m menu) check() error {
	if m.Chosen == "" || slices.Contains(m.values(), m.Chosen) {
		return nil
	}
	return fmt.Errorf("%s takes one of %s", m.Name, strings.Join(m.values(), ", "))
}

// choices are the menus that take nothing but their options.
func (f filter) choices() []menu {
	state := menu{Name: "state", Label: "State", Chosen: f.State}
	state.Options = []option{{"open", "open"}, {"needs_person", "needs a person"}, {"closed", "closed"}, {"lost", "lost records"}}
	outcome := menu{Name: "outcome", Label: "Outcome", Chosen: f.Outcome}
	for _, o := range []journal.Outcome{journal.Healed, journal.Failed, journal.Refused, journal.DryRun, journal.NotStalled, journal.Done, journal.Observing, journal.Repairing} {
		outcome.Options = append(outcome.Options, option{string(o), words(o)})
	}
	cause := menu{Name: "cause", Label: "Cause", Chosen: f.Cause}
	for _, c := range slices.Sorted(slices.Values(health.Causes())) {
		cause.Options = append(cause.Options, option{string(c), string(c)})
	}
	return []menu{state, outcome, cause}
}

// Menus are the lists of the form.
func (f filter) Menus() []menu {
	since := menu{Name: "since", Label: "In the last", Chosen: f.Since}
	since.Options = []option{{"1h", "hour"}, {"1d", "day"}, {"7d", "7 days"}, {"30d", "30 days"}}
	if since.check() != nil { // an address may hold any duration
		since.Options = append(since.Options, option{f.Since, f.Since})
	}
	return append(f.choices(), since)
}
