package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/suggest"
)

// A Use is one setting's list of tables.
type Use struct {
	// Setting is the flag, the config key, or hold.
	Setting string
	Tables  Tables

	// after has the tables of the rules that go before this one.
	after []Tables
	// lostTo returns the protection of this rule that a table lacks if it takes the earlier rule at that position. It may be nil.
	lostTo func(earlier int) (key string)
}

// An Unmatched is a name or a pattern that applies to no table, or whose protection misses one that it matches.
type Unmatched struct {
	Setting string `json:"setting"`
	Pattern string `json:"pattern"`
	Detail  string `json:"detail"`
}

// Uses returns the config's lists of tables that protect or watch them.
func (c *Config) Uses() []Use {
	uses := usesOf(tableRulesPath, c.Remediation.listed())
	for i, rule := range c.Remediation.Tables {
		uses[i].lostTo = func(earlier int) string { return rule.protectionLostTo(c.Remediation.Tables[earlier]) }
	}
	return append(uses, usesOf(neverIdlePath, c.NeverIdle.listed())...)
}

func usesOf(setting string, rules []listedRule) []Use {
	var uses []Use
	var before []Tables
	for _, rule := range rules {
		uses = append(uses, Use{Setting: setting, Tables: rule.tables, after: before})
		before = append(before, rule.tables)
	}
	return uses
}

// protectionLostTo takes an earlier rule that sets the key itself for a deliberate exception.
func (r TableRule) protectionLostTo(earlier TableRule) (key string) {
	onlyHere := func(key string) bool { return r.origin.sets(key) && !earlier.origin.sets(key) }
	isForbiddenHere := func(remedy Remedy) bool { return !slices.Contains(r.Remedies, remedy) }
	switch {
	case onlyHere("dry_run") && r.DryRun && !earlier.DryRun:
		return "dry_run"
	case onlyHere("remedies") && slices.ContainsFunc(earlier.Remedies, isForbiddenHere):
		return "remedies"
	}
	return ""
}

// FindUnmatched takes all of Pinot's real-time tables, in order. It names a setting's pattern once.
func FindUnmatched(uses []Use, tables []string) []Unmatched {
	found := []Unmatched{}
	for _, use := range uses {
		for _, item := range use.Tables.Items() {
			isTold := func(u Unmatched) bool { return u.Setting == use.Setting && u.Pattern == item.text }
			if why := use.whatIsAmiss(item, tables); why != "" && !slices.ContainsFunc(found, isTold) {
				found = append(found, Unmatched{use.Setting, item.text, fmt.Sprintf(`"%s" in %s %s`, item, use.Setting, why)})
			}
		}
	}
	return found
}

func (u Use) whatIsAmiss(item Tables, tables []string) string {
	matching := slices.DeleteFunc(slices.Clone(tables), func(table string) bool { return !item.Match(table) })
	if len(matching) == 0 {
		return "matches no real-time table" + cmp.Or(suggest.DidYouMean(item.text, tables), ".")
	}
	for _, table := range matching {
		earlier := u.takerOf(table)
		if earlier < 0 || u.lostTo == nil {
			continue
		}
		if key := u.lostTo(earlier); key != "" {
			return fmt.Sprintf("does not give its %s to %s, which takes the earlier rule for %s. Set %[1]s in that rule too.", key, table, u.after[earlier])
		}
	}
	isLeftToThisRule := func(table string) bool { return u.Tables.Match(table) && u.takerOf(table) < 0 }
	if !slices.ContainsFunc(tables, isLeftToThisRule) {
		return "matches only tables that an earlier rule takes."
	}
	return ""
}

// takerOf returns the position of the first earlier rule that matches a table, or -1.
func (u Use) takerOf(table string) int {
	return slices.IndexFunc(u.after, func(earlier Tables) bool { return earlier.Match(table) })
}
