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
	Match      Pattern        `yaml:"match"`
	LongerThan model.Duration `yaml:"longer_than"`
}

// For returns the time of the first rule that matches a table, or 0 if none does.
func (n NeverIdle) For(table string) time.Duration {
	for _, rule := range n {
		if rule.Match.MatchesTable(table) {
			return time.Duration(rule.LongerThan)
		}
	}
	return 0
}

func (r *IdleRule) validate() error {
	if r.LongerThan <= 0 {
		return errors.New("needs longer_than, such as longer_than: 15m")
	}
	return nil
}
