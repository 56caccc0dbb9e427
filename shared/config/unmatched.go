package config

import (
	"fmt"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/suggest"
)

// A Use is one setting's list of tables.
type Use struct {
	// Setting is the flag, the config key, or hold.
	Setting string
	Tables  Tables
	// After has the tables of the rules that go before this one.
	After []Tables
}

// An Unmatched is a name or a pattern that applies to no table, so that its setting does nothing.
type Unmatched struct {
	Setting string `json:"setting"`
	Pattern string `json:"pattern"`
	Detail  string `json:"detail"`
}

// Uses returns the config's lists of tables that protect or watch them.
func (c *Config) Uses() []Use {
	var uses []Use
	add := func(setting string, rules []listedRule) {
		var before []Tables
		for _, rule := range rules {
			uses = append(uses, Use{Setting: setting, Tables: rule.tables, After: before})
			before = append(before, rule.tables)
		}
	}
	add(tableRulesPath, c.Remediation.listed())
	add(neverIdlePath, c.NeverIdle.listed())
	return uses
}

// FindUnmatched takes all of Pinot's real-time tables. It names a setting's pattern once.
func FindUnmatched(uses []Use, tables []string) []Unmatched {
	found := []Unmatched{}
	for _, use := range uses {
		for _, item := range use.Tables.Items() {
			isTold := func(u Unmatched) bool { return u.Setting == use.Setting && u.Pattern == item.text }
			if why := use.whyIdle(item, tables); why != "" && !slices.ContainsFunc(found, isTold) {
				found = append(found, Unmatched{use.Setting, item.text, fmt.Sprintf("%q in %s %s", item, use.Setting, why)})
			}
		}
	}
	return found
}

func (u Use) whyIdle(item Tables, tables []string) string {
	applies := func(table string) bool {
		return item.Match(table) && !slices.ContainsFunc(u.After, func(earlier Tables) bool { return earlier.Match(table) })
	}
	switch {
	case slices.ContainsFunc(tables, applies):
		return ""
	case slices.ContainsFunc(tables, item.Match):
		return "matches only tables that an earlier rule takes."
	}
	if question := suggest.DidYouMean(item.text, tables); question != "" {
		return "matches no real-time table" + question
	}
	return "matches no real-time table."
}
