package config

import (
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

// OneTable returns the table of that name, whatever characters it has.
func OneTable(name string) Tables { return Tables{text: name, items: []tablePattern{{text: name}}} }

var (
	// Helm prints a list as [a b], and JSON as ["a","b"].
	bracketedList = regexp.MustCompile(`^\[([^\[\]]*[,\s"'][^\[\]]*)\]$`)
	plainName     = regexp.MustCompile(`^[\w-]+(\.[\w-]+)?$`)
	// As a regular expression, orders* would match order and orderss, and not orders_eu.
	globStar = regexp.MustCompile(`\\.|(^|[\w(|-])\*`)
	// Braces around numbers alone are a count.
	globChoice = regexp.MustCompile(`\{[\w-]*[A-Za-z][\w-]*(,[\w-]+)+\}`)
)

// splitList cuts at what no table's name has, unless it is in brackets or escaped.
func splitList(text string) []string {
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
	expression string
	// bare is for a table's name, and typed for the same with _REALTIME.
	bare, typed *regexp.Regexp
}

func parsePattern(text string) (tablePattern, error) {
	if plainName.MatchString(text) {
		return tablePattern{text: pinot.TableName(text)}, nil
	}
	expression := globChoice.ReplaceAllStringFunc(text, strings.NewReplacer("{", "(", ",", "|", "}", ")").Replace)
	expression = globStar.ReplaceAllStringFunc(expression, widenStar)
	if _, err := regexp.Compile(expression); err != nil {
		return tablePattern{}, err
	}
	p := tablePattern{text: text, expression: expression}
	var bareErr, typedErr error
	p.bare, bareErr = regexp.Compile("(?i)^(?:" + expression + ")$")
	p.typed = p.bare
	if !strings.Contains(expression, typeSuffix) { // in any letter case, .*time would match every table by its suffix
		p.typed, typedErr = regexp.Compile("^(?:" + expression + ")$")
	}
	return p, errors.Join(bareErr, typedErr)
}

func widenStar(found string) string {
	if isEscape := found[0] == '\\'; isEscape {
		return found
	}
	return strings.TrimSuffix(found, "*") + ".*"
}

func (p tablePattern) isName() bool { return p.bare == nil }

func (p tablePattern) matches(table string) bool {
	if p.isName() {
		return strings.EqualFold(p.text, table) || strings.EqualFold(p.text, table+typeSuffix)
	}
	if p.bare.MatchString(table) || p.typed.MatchString(table+typeSuffix) {
		return true
	}
	namesDefaultDatabase := strings.HasPrefix(p.expression, "default")
	return namesDefaultDatabase && !strings.Contains(table, ".") && p.matches("default."+table)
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
