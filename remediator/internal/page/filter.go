package page

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const maxSearchWords = 10

// A filter is what a person asks of the history. An empty field lets everything through.
type filter struct {
	Search, Table, State, Outcome, Cause, Since string

	tables config.Tables
	words  []string
	// named has the words that are a table's whole name. Such a word finds that table, and no other.
	named map[string]bool
	age   time.Duration
}

func tableOf(query url.Values) string { return pinot.TableName(query.Get("table")) }

// parseFilter returns what it could read even with an error, so that the form keeps it.
func parseFilter(query url.Values, tables []string) (filter, error) {
	f := filter{
		Search:  strings.TrimSpace(query.Get("q")),
		Table:   tableOf(query),
		State:   query.Get("state"),
		Outcome: query.Get("outcome"),
		Cause:   query.Get("cause"),
		Since:   query.Get("since"),
	}
	f.words = strings.Fields(strings.ToLower(f.Search))
	if len(f.words) > maxSearchWords {
		return f, fmt.Errorf("search for at most %d words", maxSearchWords)
	}
	f.named = map[string]bool{}
	for i, word := range f.words {
		name := strings.TrimSuffix(word, "_realtime")
		if slices.ContainsFunc(tables, func(table string) bool { return strings.EqualFold(table, name) }) {
			f.words[i] = name
			f.named[name] = true
		}
	}
	if f.Table != "" {
		var err error
		if f.tables, err = config.NameOrPattern(query.Get("table"), tables); err != nil { // it then finds nothing
			f.tables = config.OneTable(f.Table)
		}
	}
	for _, m := range f.choices() {
		if err := m.check(); err != nil {
			return f, err
		}
	}
	if f.Since == "" {
		return f, nil
	}
	var err error
	if f.age, err = config.ParseDuration(f.Since); err != nil {
		return f, fmt.Errorf("since: %w", err)
	}
	return f, nil
}

// Narrows reports whether the filter may leave anything out.
func (f filter) Narrows() bool { return f.Search+f.Table+f.State+f.Outcome+f.Cause+f.Since != "" }

func (f filter) admits(c incidentCard) bool {
	if !f.tables.Match(c.Table) {
		return false
	}
	tooOld := f.Since != "" && !c.Open() && c.now.Sub(c.Closed) > f.age
	switch {
	case tooOld:
		return false
	case f.State != "" && !states[f.State](c):
		return false
	case f.Outcome != "" && !slices.Contains(c.outcomes(), f.Outcome):
		return false
	case f.Cause != "" && !slices.Contains(c.causes(), f.Cause):
		return false
	}
	return f.finds(c)
}

var states = map[string]func(incidentCard) bool{
	"open":         incidentCard.Open,
	"needs_person": func(c incidentCard) bool { return c.needsPerson },
	"closed":       func(c incidentCard) bool { return !c.Open() },
	"lost":         incidentCard.lostRecords,
}

// finds reports whether each word is somewhere in the incident. A word such as #12 asks for that number.
func (f filter) finds(c incidentCard) bool {
	if len(f.words) == 0 {
		return true
	}
	text := strings.ToLower(c.searchText())
	for _, word := range f.words {
		digits, isNumbered := strings.CutPrefix(word, "#")
		id, err := strconv.ParseUint(digits, 10, 64)
		found := strings.Contains(text, word)
		switch {
		case isNumbered && err == nil:
			found = id == c.ID
		case f.named[word]:
			found = strings.EqualFold(c.Table, word)
		}
		if !found {
			return false
		}
	}
	return true
}

func (c incidentCard) searchText() string {
	parts := slices.Concat([]string{c.Table, when(c.Opened), c.Account()}, c.outcomes(), c.causes(), c.findings())
	for _, event := range c.Timeline {
		parts = append(parts, event.Text)
	}
	return strings.Join(parts, "\n")
}
