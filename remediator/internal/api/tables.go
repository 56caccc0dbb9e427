package api

import (
	"fmt"

	"github.com/pinot-guard/pinot-guard/internal/policy"
)

// namedTables reads a name or a pattern that was given. One that comes to nothing, as "${TABLE}_REALTIME" may, does not mean all tables.
func namedTables(text string) (policy.Tables, error) {
	tables, err := policy.ParseTables(text)
	switch {
	case err != nil:
		return policy.Tables{}, fmt.Errorf("%w: tables: %w", errBadRequest, err)
	case tables.IsZero():
		return policy.Tables{}, fmt.Errorf("%w: the name or pattern of the tables is empty in %q", errBadRequest, text)
	}
	return tables, nil
}

// tablesToHold takes "" for all tables.
func tablesToHold(text string) (policy.Tables, error) {
	if text == "" {
		return policy.Tables{}, nil
	}
	return namedTables(text)
}
