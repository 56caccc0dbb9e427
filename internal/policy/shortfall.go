package policy

import (
	"fmt"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// A Shortfall is a repair after which a replica held fewer rows than before. It stops the repairs of its table, until every row is back or a person runs ack.
type Shortfall struct {
	Incident  uint64    `json:"incident"`
	Time      time.Time `json:"time"`
	Partition int       `json:"partition"`
	Segment   string    `json:"segment"`
	Before    int64     `json:"rows_before"`
	After     int64     `json:"rows_after"`
	// Replaced means that After is no less than Before only because other rows have taken the place of some.
	Replaced bool `json:"replaced,omitempty"`
	// Baseline is what must be back. Earlier releases kept none.
	Baseline *Baseline `json:"holding,omitempty"`
}

// Shortfall takes the rows that a replica has now, which may be others than the baseline's.
func (b Baseline) Shortfall(rows int64) *Shortfall {
	return &Shortfall{Partition: b.Partition, Segment: b.Segment, Before: b.Rows, After: min(rows, b.Rows), Replaced: rows >= b.Rows, Baseline: &b}
}

// Objection gives the numbers, and the way out.
func (s Shortfall) Objection(table string) Objection {
	after := fmt.Sprintf("held %d of them", s.After)
	if s.Replaced {
		after = "lacked some of them, and held other rows in their place"
	}
	numbers := fmt.Sprintf("Before the repair of incident %d, %s held %d rows. Afterwards a replica %s.", s.Incident, s.Segment, s.Before, after)
	return RowsLost.because("%s Every repair of the table is stopped. Do not reset, commit or restart anything: another replica may still hold the rows. "+
		"Each query reaches one replica, so repeat one until you have the fullest answer, and save it. Then run %s. If every row comes back, the stop ends by itself.", numbers, command.Ack(table))
}

// Stop says why nothing at all may be changed on the table in hand, not even at a person's request.
func (f Fleet) Stop(table string) Objection {
	c := NewCase(facts.Unread(table, time.Time{}), config.TableSettings{}, 0)
	c.Fleet = f
	return c.firstObjection(Action{}, stops)
}

// A stand-down of the replica that lacks the rows leaves the queries to a peer that has been shown to hold them.
func noRowsLost(c Case, a Action) Objection {
	shortfall := c.Fleet.Shortfall
	if shortfall == nil || (a.StandsDown() && a.Segment == shortfall.Segment) {
		return none
	}
	return shortfall.Objection(c.Table)
}
