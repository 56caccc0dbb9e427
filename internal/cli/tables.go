package cli

import (
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/shared/config"
)

type tableFilter struct{ include, exclude []config.Pattern }

func (a *App) addTableFlags() {
	a.Flag("pinot.table-include", "Only the tables that match this regular expression. Repeatable.").PlaceHolder("REGEXP").SetValue(patterns(&a.filter.include))
	a.Flag("pinot.table-exclude", "Not the tables that match this regular expression. Repeatable.").PlaceHolder("REGEXP").SetValue(patterns(&a.filter.exclude))
}

// Includes reports whether the table filters let a table through.
func (a *App) Includes(table string) bool {
	matches := func(p config.Pattern) bool { return p.MatchesTable(table) }
	return (len(a.filter.include) == 0 || slices.ContainsFunc(a.filter.include, matches)) && !slices.ContainsFunc(a.filter.exclude, matches)
}

func patterns(into *[]config.Pattern) value {
	return value{func(text string) error {
		if strings.TrimSpace(text) == "" { // an unset variable in a unit file or a manifest
			return nil
		}
		var p config.Pattern
		err := p.UnmarshalText([]byte(text))
		*into = append(*into, p)
		return err
	}, true}
}
