package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Setting is a value that is in force for a table, and where it comes from.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	From  string `json:"from"`
}

// FromDefault is the origin of a setting that nobody has made.
const FromDefault = "default"

// An origin is where a block of settings stands in the file.
type origin struct {
	line int
	// keys has the line of each key that the block sets.
	keys map[string]int
}

func originOf(block *yaml.Node) origin {
	var values map[string]yaml.Node
	_ = block.Decode(&values) // it has been decoded before
	o := origin{line: block.Line, keys: map[string]int{}}
	for key, value := range values {
		o.keys[key] = value.Line
	}
	return o
}

func (o origin) sets(key string) bool { return o.keys[key] != 0 }

// Explain lists a table's settings.
func (c *Config) Explain(table string) []Setting {
	r := c.Remediation
	own := slices.IndexFunc(r.Tables, func(rule TableRule) bool { return rule.Match.Match(table) })
	settings := r.For(table).listed()
	for i := range settings {
		s := &settings[i]
		s.From = FromDefault
		if line, isSet := r.origin.keys[s.Name]; isSet {
			s.From = fmt.Sprintf("remediation, line %d of the config", line)
		}
		if own >= 0 && r.Tables[own].origin.sets(s.Name) {
			s.From = ruleWords(r.Tables[own].Match, r.Tables[own].origin.keys[s.Name])
		}
	}
	idle := Setting{neverIdlePath, "off", FromDefault}
	if rule, found := c.NeverIdle.ruleFor(table); found {
		idle = Setting{neverIdlePath, rule.LongerThan.String(), ruleWords(rule.Match, rule.line)}
	}
	return append(settings, idle)
}

// PassedOver names the rules that match a table and give it nothing, as it takes only the first.
func (r Remediation) PassedOver(table string) []string {
	var matching []string
	for _, rule := range r.Tables {
		if rule.Match.Match(table) {
			matching = append(matching, ruleWords(rule.Match, rule.origin.line))
		}
	}
	return matching[min(1, len(matching)):]
}

func ruleWords(tables Tables, line int) string {
	return fmt.Sprintf("the rule for %s, line %d of the config", tables.Words(), line)
}

func (s TableSettings) listed() []Setting {
	remedies := make([]string, len(s.Remedies))
	for i, remedy := range s.Remedies {
		remedies[i] = string(remedy)
	}
	return []Setting{
		{Name: "dry_run", Value: strconv.FormatBool(s.DryRun)},
		{Name: "remedies", Value: "[" + strings.Join(remedies, ", ") + "]"},
		{Name: "cooldown", Value: s.Cooldown.String()},
		{Name: "budget", Value: strconv.Itoa(s.Budget)},
		{Name: "budget_window", Value: s.BudgetWindow.String()},
		{Name: "max_replay_age", Value: s.MaxReplayAge.String()},
		{Name: "replay_dedup", Value: strconv.FormatBool(s.ReplayDedup)},
		{Name: "pause_without_comment", Value: strconv.FormatBool(s.PauseWithoutComment)},
		{Name: "freshness", Value: strconv.FormatBool(s.Freshness)},
		{Name: "backfill_rate", Value: strconv.Itoa(s.BackfillRate)},
	}
}
