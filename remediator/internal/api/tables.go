package api

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/policy"
)

var (
	// As a regular expression, orders* covers orders and not orders_eu, so it would pass for a hold of both.
	globStar    = regexp.MustCompile(`((?:^|[^\\])[\w-])\*`)
	listOfNames = regexp.MustCompile(`^[\w.-]+(\s*,\s*[\w.-]+)+$`)
	comma       = regexp.MustCompile(`\s*,\s*`)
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

// tablesToHold takes "" for all tables. It refuses what would hold fewer tables than it seems to.
func tablesToHold(text string) (policy.Tables, error) {
	const mistaken = "%w: nothing is held, as %q looks like a %s, but is read as a regular expression; did you mean '%s'?"
	switch given := strings.TrimSpace(text); {
	case text == "":
		return policy.Tables{}, nil
	case globStar.MatchString(given):
		return policy.Tables{}, fmt.Errorf(mistaken, errBadRequest, given, "glob", globStar.ReplaceAllString(given, "$1.*"))
	case listOfNames.MatchString(given):
		return policy.Tables{}, fmt.Errorf(mistaken, errBadRequest, given, "list", comma.ReplaceAllString(given, "|"))
	}
	return namedTables(text)
}
