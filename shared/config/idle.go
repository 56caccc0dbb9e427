package config

import (
	"errors"
	"time"

	"github.com/prometheus/common/model"
)

// NeverIdle declares, for some tables, the longest time for which a partition may get no record.
type NeverIdle []IdleRule

// An IdleRule is one such declaration.
type IdleRule struct {
	Match      Tables         `yaml:"match"`
	LongerThan model.Duration `yaml:"longer_than"`

	line int
}

const neverIdlePath = "never_idle"

// For returns the time of the first rule that matches a table, or 0 if none does.
func (n NeverIdle) For(table string) time.Duration {
	rule, _ := n.ruleFor(table)
	return time.Duration(rule.LongerThan)
}

func (n NeverIdle) ruleFor(table string) (IdleRule, bool) {
	for _, rule := range n {
		if rule.Match.Match(table) {
			return rule, true
		}
	}
	return IdleRule{}, false
}

func (n NeverIdle) listed() []listedRule {
	var rules []listedRule
	for _, rule := range n {
		rules = append(rules, listedRule{rule.Match, rule.line})
	}
	return rules
}

func (r *IdleRule) validate() error {
	if r.LongerThan <= 0 {
		return errors.New("needs longer_than, such as longer_than: 15m")
	}
	return nil
}
