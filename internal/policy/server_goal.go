package policy

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A ServerGoal is what must come true of a server after its restart: it is a new process, has loaded its segments, and has caught up.
type ServerGoal struct {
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

// ServerGoalOf takes a restart that the guards have let pass.
func ServerGoalOf(c Case, a Action) ServerGoal {
	survey := c.Surveys[a.Server]
	goal := ServerGoal{Server: a.Server, Session: survey.Session}
	for table, share := range survey.Shares {
		excuse := Excuse{Table: table, Unloaded: share.Unloaded}
		if survey.State.Down { // it serves nothing, so that says nothing of what it can load
			excuse.Unloaded = share.Unserved
		}
		if table.Type == pinot.RealtimeTable {
			excuse.Stalled = survey.Stalled[table.Name]
		}
		if excuse.Unloaded > 0 || len(excuse.Stalled) > 0 {
			goal.Excuses = append(goal.Excuses, excuse)
		}
	}
	slices.SortFunc(goal.Excuses, func(a, b Excuse) int { return a.Table.Compare(b.Table) })
	return goal
}

func (g ServerGoal) excuseFor(table pinot.TypedTable) Excuse {
	excuse, _ := find(g.Excuses, func(e Excuse) bool { return e.Table == table })
	return excuse
}

// CheckProcess says why a live server is not yet a new process that has finished its start. It is empty if it is.
func (g ServerGoal) CheckProcess(session pinot.Session, restarting bool) string {
	switch {
	case session.ID == g.Session || !session.Started:
		return "its old process is still running"
	case restarting:
		return "it has not finished its start"
	}
	return ""
}

// CheckSegments is empty if the server serves as much of a table as before.
func (g ServerGoal) CheckSegments(table pinot.TypedTable, share pinot.Share) string {
	if share.Unloaded > g.excuseFor(table).Unloaded {
		return fmt.Sprintf("it has not loaded %d of its segments of %s", share.Unloaded, table)
	}
	return ""
}

// CheckRecords is empty if the server has caught up in every partition of a table. The text changes as the server reads on.
// Of a stream whose consumers Pinot never reports, it asks nothing.
func (g ServerGoal) CheckRecords(table pinot.TypedTable, config pinot.TableConfig, ideal pinot.View, readings Readings) string {
	for _, id := range slices.Sorted(maps.Keys(ideal.Newest)) {
		segment := ideal.Newest[id]
		excused := slices.Contains(g.excuseFor(table).Stalled, id) || !config.StreamOf(id).IsKafka()
		if excused || segment.Replicas[g.Server] != pinot.Consuming {
			continue
		}
		own, peers, reported := consumersOn(g.Server, id, readings.Now)
		if !reported || own.Dead {
			return fmt.Sprintf("it is not reading partition %d of %s", id, table)
		}
		hasPeer := segment.Count(pinot.Consuming) > 1
		isAhead := func(peer pinot.Consumer) bool { return !readings.keepsUp(own, peer) }
		keepsUp := len(peers) > 0 && !slices.ContainsFunc(peers, isAhead)
		if hasPeer && !keepsUp && !readings.keepsUpWithStream(own) {
			return fmt.Sprintf("it has only reached offset %s in partition %d of %s", own.Offset, id, table)
		}
	}
	return ""
}
