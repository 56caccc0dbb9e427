package policy

import (
	"fmt"
	"slices"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Comeback is what must come true of a server after its restart: it is a new process, has loaded its segments, and has caught up.
type Comeback struct {
	Server string `json:"server"`
	// Session is the one that it had before, unless it was down.
	Session string `json:"session,omitempty"`
	// Excuses has the tables on which something was already amiss there.
	Excuses []Excuse `json:"excuses,omitempty"`
}

// An Excuse is what a server need not make good of one table.
type Excuse struct {
	Table pinot.TypedTable `json:"table"`
	// Unloaded counts the segments that it did not serve before, and Stalled has the partitions that it did not read.
	Unloaded int   `json:"unloaded,omitempty"`
	Stalled  []int `json:"stalled,omitempty"`
}

// ComebackOf takes a restart that the guards have let pass.
func ComebackOf(c Case, a Action) Comeback {
	survey := c.Surveys[a.Server]
	comeback := Comeback{Server: a.Server, Session: survey.Session}
	for table, share := range survey.Shares {
		excuse := Excuse{Table: table, Unloaded: share.Unloaded}
		if survey.State.Down { // it serves nothing, so that says nothing of what it can load
			excuse.Unloaded = share.Unserved
		}
		if table.Type == pinot.RealtimeTable {
			excuse.Stalled = survey.Stalled[table.Name]
		}
		if excuse.Unloaded > 0 || len(excuse.Stalled) > 0 {
			comeback.Excuses = append(comeback.Excuses, excuse)
		}
	}
	slices.SortFunc(comeback.Excuses, func(a, b Excuse) int { return a.Table.Compare(b.Table) })
	return comeback
}

func (b Comeback) excuseFor(table pinot.TypedTable) Excuse {
	for _, excuse := range b.Excuses {
		if excuse.Table == table {
			return excuse
		}
	}
	return Excuse{}
}

// LacksOfProcess says why a live server is not yet a new process that has finished its start. It is empty if it is.
func (b Comeback) LacksOfProcess(session pinot.Session, restarting bool) string {
	switch {
	case session.ID == b.Session || !session.Started:
		return "its old process is still running"
	case restarting:
		return "it has not finished its start"
	}
	return ""
}

// LacksOfSegments is empty if the server serves as much of a table as before.
func (b Comeback) LacksOfSegments(table pinot.TypedTable, share pinot.Share) string {
	if share.Unloaded > b.excuseFor(table).Unloaded {
		return fmt.Sprintf("it has not loaded %d segments of %s", share.Unloaded, table)
	}
	return ""
}

// Marks returns, by partition, the offset that the server must reach: that of its furthest peer.
func (b Comeback) Marks(consumers []pinot.Consumer) map[int]int64 {
	marks := map[int]int64{}
	for _, consumer := range consumers {
		if offset, numeric := consumer.Offset.Number(); numeric && consumer.Server != b.Server {
			marks[consumer.Partition] = max(marks[consumer.Partition], offset)
		}
	}
	return marks
}

// LacksOfRecords is empty if the server has reached every mark of a table.
func (b Comeback) LacksOfRecords(table pinot.TypedTable, ideal pinot.View, consumers []pinot.Consumer, marks map[int]int64) string {
	for id, segment := range ideal.Newest {
		mark, known := marks[id]
		if !known || segment.Replicas[b.Server] != pinot.Consuming || slices.Contains(b.excuseFor(table).Stalled, id) {
			continue
		}
		reached := func(consumer pinot.Consumer) bool {
			offset, _ := consumer.Offset.Number()
			return consumer.Server == b.Server && consumer.Partition == id && !consumer.Dead && offset >= mark
		}
		if !slices.ContainsFunc(consumers, reached) {
			return fmt.Sprintf("it has not caught up with offset %d in partition %d of %s", mark, id, table)
		}
	}
	return ""
}
