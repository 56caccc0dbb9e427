package policy

import (
	"cmp"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// expiresSoon is how near the loss of records must be for a table to go before those that are further down.
const expiresSoon = time.Hour

// A Severity is how badly a table needs its repair.
type Severity struct {
	// Expires is when the stream deletes records that a stalled partition has not committed. It is zero unless that is soon.
	Expires time.Time
	// Down counts the partitions with no consuming replica, and Stalled those with any that is stalled.
	Down, Stalled int
	Since         time.Time
}

// SeverityOf weighs a look at a table whose trouble began at a given time.
func SeverityOf(look *facts.Look, began time.Time) Severity {
	s := Severity{Since: began}
	soonest := expiresSoon
	for _, p := range look.Verdict.Partitions {
		if p.Status != health.StalledCommit {
			continue
		}
		s.Stalled++
		if p.Consuming != nil && *p.Consuming == 0 {
			s.Down++
		}
		if p.RetentionLeft != nil && *p.RetentionLeft < soonest {
			soonest = *p.RetentionLeft
			s.Expires = look.Time.Add(soonest)
		}
	}
	return s
}

// WorstFirst orders the tables that wait for a repair.
func WorstFirst(a, b Severity) int {
	switch {
	case a.Expires.IsZero() == b.Expires.IsZero():
	case a.Expires.IsZero():
		return 1
	default:
		return -1
	}
	return cmp.Or(
		a.Expires.Compare(b.Expires),
		cmp.Compare(b.Down, a.Down),
		cmp.Compare(b.Stalled, a.Stalled),
		a.Since.Compare(b.Since),
	)
}
