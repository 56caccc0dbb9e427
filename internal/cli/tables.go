package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/shared/config"
)

const (
	includeFlag = "pinot.table-include"
	excludeFlag = "pinot.table-exclude"
)

type tableFilter struct{ include, exclude []config.Tables }

func (a *App) addTableFlags() {
	const forms = ": names, globs or regular expressions, with commas between them. Repeatable."
	a.Flag(includeFlag, "Only these tables"+forms).PlaceHolder("TABLES").SetValue(tables(includeFlag, &a.filter.include))
	a.Flag(excludeFlag, "Not these tables"+forms).PlaceHolder("TABLES").SetValue(tables(excludeFlag, &a.filter.exclude))
}

// Includes reports whether the table filters let a table through.
func (a *App) Includes(table string) bool { return a.LeftOutBy(table) == "" }

// LeftOutBy returns the flag that leaves a table out, or "".
func (a *App) LeftOutBy(table string) string {
	matches := func(t config.Tables) bool { return t.Match(table) }
	if i := slices.IndexFunc(a.filter.exclude, matches); i >= 0 {
		return fmt.Sprintf("--%s=%s", excludeFlag, a.filter.exclude[i])
	}
	if len(a.filter.include) > 0 && !slices.ContainsFunc(a.filter.include, matches) {
		return "--" + includeFlag
	}
	return ""
}

// Unmatched takes all of Pinot's tables, and returns what does nothing in the flags and in the config in use.
func (r *Runtime) Unmatched(tables []string) []config.Unmatched {
	s := r.current.Load()
	last := s.lastMatching.Load()
	if last == nil || !slices.Equal(last.tables, tables) {
		uses := append(r.app.filter.uses(), s.config.Uses()...)
		last = &matching{slices.Clone(tables), config.FindUnmatched(uses, tables)}
		s.lastMatching.Store(last)
	}
	return last.unmatched
}

// A matching is kept, as it holds every pattern against every table.
type matching struct {
	tables    []string
	unmatched []config.Unmatched
}

func (f tableFilter) uses() []config.Use {
	var uses []config.Use
	for _, excluded := range f.exclude {
		uses = append(uses, config.Use{Setting: "--" + excludeFlag, Tables: excluded})
	}
	for _, included := range f.include {
		uses = append(uses, config.Use{Setting: "--" + includeFlag, Tables: included})
	}
	return uses
}

func tables(flag string, into *[]config.Tables) value {
	set := func(text string) error {
		if strings.TrimSpace(text) == "" { // an unset variable in a unit file or a manifest
			return nil
		}
		parsed, err := config.ParseTables(text)
		if err != nil {
			return fmt.Errorf("--%s: %w", flag, err)
		}
		*into = append(*into, parsed)
		return nil
	}
	return value{set: set, repeatable: true}
}
