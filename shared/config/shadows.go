package config

import (
	"fmt"
	"regexp/syntax"
	"slices"
)

// anyText stands, in a made-up name, for a part that may be any text. Only a .* matches it.
const anyText = "\x00"

// covers reports whether one pattern is certain to match every table that another does.
// Where that is not plain from the patterns, Unmatched finds it from the tables.
func (p tablePattern) covers(other tablePattern) bool {
	if other.isName() {
		return p.matches(other.text)
	}
	if p.isName() {
		return false
	}
	_, isGlob := p.outline()
	widestName, _ := other.outline()
	return p.spelling() == other.spelling() || (isGlob && p.matches(widestName))
}

// outline puts anyText in place of each part that is not plain text. isGlob means that all those parts are .*.
func (p tablePattern) outline() (name string, isGlob bool) {
	tree, _ := syntax.Parse(p.expression, syntax.Perl) // it has been compiled
	parts := []*syntax.Regexp{tree}
	if tree.Op == syntax.OpConcat {
		parts = tree.Sub
	}
	isGlob = true
	for _, part := range parts {
		switch part.Op {
		case syntax.OpLiteral:
			name += string(part.Rune)
		case syntax.OpBeginText, syntax.OpEndText:
		default:
			name += anyText
			isGlob = isGlob && part.String() == "(?-s:.*)"
		}
	}
	return name, isGlob || p.expression == ".+"
}

// covers reports whether a list is certain to have every table of one item.
func (t Tables) covers(item Tables) bool {
	return t.IsZero() || slices.ContainsFunc(t.items, func(p tablePattern) bool { return p.covers(item.items[0]) })
}

func (t Tables) coversAll(other Tables) bool {
	return !slices.ContainsFunc(other.spelledOut(), func(item Tables) bool { return !t.covers(item) })
}

// spelledOut is Items, with a pattern for the zero value.
func (t Tables) spelledOut() []Tables {
	if t.IsZero() {
		t, _ = ParseTables(".*")
	}
	return t.Items()
}

// A listedRule is an entry of a list in which a table takes the first that matches it.
type listedRule struct {
	tables Tables
	line   int
}

// checkOrder refuses a rule that earlier ones leave no table.
func checkOrder(path string, rules []listedRule) error {
	for i, rule := range rules {
		if by, isShadowed := shadowOf(rule, rules[:i]); isShadowed {
			return shadowed(path, rule.line, rule.tables, by)
		}
	}
	return nil
}

// shadowOf returns one of the earlier rules that together take all of a rule's tables.
func shadowOf(rule listedRule, earlier []listedRule) (by listedRule, isShadowed bool) {
	for _, item := range rule.tables.spelledOut() {
		i := slices.IndexFunc(earlier, func(e listedRule) bool { return e.tables.covers(item) })
		if i < 0 {
			return listedRule{}, false
		}
		by = earlier[i]
	}
	return by, true
}

func shadowed(path string, line int, tables Tables, earlier listedRule) error {
	const text = "%s: this rule would never apply to %s, because the rule for %s on line %d comes first. Put the narrower rule first, or merge the two"
	return &mistake{line, fmt.Sprintf(text, path, tables.Words(), earlier.tables.Words(), earlier.line)}
}
