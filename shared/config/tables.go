package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const typeSuffix = "_REALTIME"

// Tables names some tables, wherever a person does so: in a flag, the config, a hold or a command.
// It is a list of names, globs and regular expressions, in any letter case. The zero value stands for every table.
type Tables struct {
	text  string
	items []tablePattern
}

// ParseTables reads tables as people write them.
func ParseTables(text string) (Tables, error) {
	text = strings.Join(strings.Fields(text), " ")
	if pinot.TableName(text) == "" { // as from "${TABLE}_REALTIME" with no such variable
		return Tables{}, fmt.Errorf("the name or pattern of the tables is empty in %q", text)
	}
	items, err := parseItems(splitList(text))
	if err != nil { // it may be one expression that has a separator in it
		items, _ = parseItems([]string{text})
	}
	if len(items) == 0 {
		return Tables{}, fmt.Errorf("%q is not a table's name, a list, a glob or a regular expression: %w", text, err)
	}
	if len(items) == 1 && items[0].isName() {
		text = items[0].text
	}
	return Tables{text: text, items: items}, nil
}

// NameOrPattern returns the one known table that has exactly that name, since a name may read as a pattern. Otherwise it is ParseTables.
func NameOrPattern(text string, known []string) (Tables, error) {
	if name := pinot.TableName(text); slices.Contains(known, name) {
		return Tables{text: name, items: []tablePattern{{text: name, isExact: true}}}, nil
	}
	return ParseTables(text)
}

// OneTable returns the table of that name, whatever characters it has.
func OneTable(name string) Tables { return Tables{text: name, items: []tablePattern{{text: name}}} }

var (
	// Helm prints a list as [a b], and JSON as ["a","b"].
	bracketedList = regexp.MustCompile(`^\[([^\[\]]*[,\s"'][^\[\]]*)\]$`)
	plainName     = regexp.MustCompile(`^[\w-]+(\.[\w-]+)?$`)
	// As a regular expression, orders* would match order and orderss, and not orders_eu.
	globStar = regexp.MustCompile(`\\.|(^|[\w(|-])\*`)
	// Braces around numbers alone are a count.
	globChoice = regexp.MustCompile(`\{[\w*-]*(,[\w*-]*)+\}`)
	count      = regexp.MustCompile(`^\{\d+,\d*\}$`)
	// In a glob, a dot before a name is the one after a database.
	globDot = regexp.MustCompile(`\\.|\.[\w(]`)
)

// splitList cuts at what no table's name has, unless it is in brackets or escaped.
func splitList(text string) []string {
	if strings.HasPrefix(text, "(?-i)") { // that flag is for the whole text
		return []string{text}
	}
	var depth int
	var escaped bool
	return strings.FieldsFunc(bracketedList.ReplaceAllString(text, "$1"), func(r rune) bool {
		switch {
		case escaped:
			escaped = false
		case r == '\\':
			escaped = true
		case strings.ContainsRune("([{", r):
			depth++
		case strings.ContainsRune(")]}", r):
			depth--
		default:
			return depth == 0 && strings.ContainsRune(` ,;|'"`, r)
		}
		return false
	})
}

func parseItems(texts []string) ([]tablePattern, error) {
	if len(texts) == 0 {
		return nil, errors.New("it names no table")
	}
	items := make([]tablePattern, len(texts))
	for i, text := range texts {
		var err error
		if items[i], err = parsePattern(text); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// A tablePattern is one item of a list. A name has only its text.
type tablePattern struct {
	text       string
	isExact    bool // of a name: in this letter case only
	expression string
	// Both are needed, since in any letter case [^A-Z] matches no letter at all.
	asWritten, anyCase *regexp.Regexp
	// start is the plain text that a table's name must begin with. It spares most tables the expressions.
	start string
}

func parsePattern(text string) (tablePattern, error) {
	if plainName.MatchString(text) {
		return tablePattern{text: pinot.TableName(text)}, nil
	}
	p := tablePattern{text: text, expression: fromGlob(text)}
	unanchored, err := regexp.Compile(p.expression)
	if err != nil {
		return tablePattern{}, err
	}
	p.start, _ = unanchored.LiteralPrefix()
	var writtenErr, anyCaseErr error
	p.asWritten, writtenErr = regexp.Compile("^(?:" + p.expression + ")$")
	p.anyCase, anyCaseErr = regexp.Compile("(?i)^(?:" + p.expression + ")$")
	return p, cmp.Or(writtenErr, anyCaseErr)
}

// fromGlob returns the regular expression for a glob, and any other text as it is.
func fromGlob(text string) string {
	expression := globChoice.ReplaceAllStringFunc(text, func(braces string) string {
		if count.MatchString(braces) {
			return braces
		}
		return strings.NewReplacer("{", "(", ",", "|", "}", ")").Replace(braces)
	})
	expression = replaceUnescaped(globStar, expression, "*", ".*")
	if expression == text {
		return text
	}
	return replaceUnescaped(globDot, expression, ".", `\.`)
}

// replaceUnescaped takes an expression that also matches every escape, so that those are passed over.
func replaceUnescaped(places *regexp.Regexp, text, old, with string) string {
	return places.ReplaceAllStringFunc(text, func(place string) string {
		if strings.HasPrefix(place, `\`) {
			return place
		}
		return strings.Replace(place, old, with, 1)
	})
}

func (p tablePattern) isName() bool { return p.anyCase == nil }

func (p tablePattern) matches(table string) bool {
	if p.isExact {
		return p.text == table
	}
	if p.isName() {
		return strings.EqualFold(p.text, table) || strings.EqualFold(p.text, table+typeSuffix)
	}
	shared := min(len(p.start), len(table)) // the rest of start may be in the suffix
	if strings.EqualFold(p.start[:shared], table[:shared]) && (p.fits(table) || p.fitsWithType(table)) {
		return true
	}
	namesDefaultDatabase := strings.HasPrefix(p.expression, "default")
	return namesDefaultDatabase && !strings.Contains(table, ".") && p.matches("default."+table)
}

func (p tablePattern) fits(name string) bool {
	return p.anyCase.MatchString(name) || p.asWritten.MatchString(name)
}

// fitsWithType is for a pattern that spells the type out, or ends in a wildcard as orders_* does.
// Without that condition, *time would match every table.
func (p tablePattern) fitsWithType(table string) bool {
	const anyOtherType = "_QQQQQQQQ"
	return p.fits(table+typeSuffix) && (strings.Contains(p.expression, "REALTIME") || p.fits(table+anyOtherType))
}

// Match reports whether a table is one of them.
func (t Tables) Match(table string) bool {
	return t.IsZero() || slices.ContainsFunc(t.items, func(p tablePattern) bool { return p.matches(table) })
}

// Items returns each name or pattern of the list by itself.
func (t Tables) Items() []Tables {
	items := make([]Tables, len(t.items))
	for i, item := range t.items {
		items[i] = Tables{text: item.text, items: []tablePattern{item}}
	}
	return items
}

// Equal reports whether two lists have the same items, in whatever order and letter case.
func (t Tables) Equal(other Tables) bool { return slices.Equal(t.spelling(), other.spelling()) }

func (t Tables) spelling() []string {
	var texts []string
	for _, item := range t.items {
		texts = append(texts, item.spelling())
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

func (p tablePattern) spelling() string {
	switch {
	case p.isName():
		return strings.ToLower(p.text)
	case strings.ContainsAny(p.expression, `\?`): // \d is not \D, and after (?-i) every letter's case counts
		return p.expression
	}
	return strings.ToLower(p.expression)
}

// UnmarshalText is ParseTables.
func (t *Tables) UnmarshalText(text []byte) (err error) {
	*t, err = ParseTables(string(text))
	return err
}

// MarshalText gives them as they were written.
func (t Tables) MarshalText() ([]byte, error) { return []byte(t.text), nil }

// String gives them as they were written. It is empty for every table.
func (t Tables) String() string { return t.text }

// IsZero reports whether every table is meant.
func (t Tables) IsZero() bool { return len(t.items) == 0 }

// IsOneTable reports whether it is one name.
func (t Tables) IsOneTable() bool { return len(t.items) == 1 && t.items[0].isName() }

// Words names the tables in a sentence.
func (t Tables) Words() string {
	if t.IsZero() {
		return "all tables"
	}
	return t.text
}
