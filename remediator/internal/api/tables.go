package api

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/pinot-guard/pinot-guard/shared/config"
)

const maxPatternLength = 512

// namedTables reads tables that were given. If they come to nothing, as "${TABLE}_REALTIME" may, that does not mean all tables.
func namedTables(text string) (config.Tables, error) {
	tables, err := config.ParseTables(text)
	switch {
	case len(text) > maxPatternLength:
		return config.Tables{}, fmt.Errorf("%w: a pattern of tables takes up to %d characters", errBadRequest, maxPatternLength)
	case err != nil:
		return config.Tables{}, fmt.Errorf("%w: tables: %w", errBadRequest, err)
	case strings.ContainsFunc(tables.String(), func(r rune) bool { return !unicode.IsPrint(r) }):
		return config.Tables{}, fmt.Errorf("%w: %q has a character that no table's name has", errBadRequest, text)
	}
	return tables, nil
}

// tablesOrAll takes "" for all tables.
func tablesOrAll(text string) (config.Tables, error) {
	if text == "" {
		return config.Tables{}, nil
	}
	return namedTables(text)
}
