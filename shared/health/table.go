package health

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// From this many partitions stuck in a commit, the fault is taken to be the table's.
const manyPartitions = 3

// Judge adds an observation to the history and gives the verdict. Observations must come in order of time.
func (h *History) Judge(o *Observation, limits Limits) Table {
	defer func() { h.previous = o.Time }()
	switch {
	case o.Failure != "":
		return Table{Finding: Finding{Status: Unknown, Reason: o.Failure, Evidence: o.Error}}
	case o.Pause.Disabled:
		*h = History{lastPause: o.Time}
		return Table{Finding: Finding{Status: Paused, Evidence: "the table is disabled"}}
	case o.Pause.Active:
		h.lastPause, h.sealing = o.Time, o.Pause.Consuming
	case len(o.Ideal.Newest) == 0:
		return h.judgeEmpty(o, limits)
	}
	h.empty.clear()
	h.hasFreshFault = false
	h.noteServers(o, limits.RestartGrace)
	h.noteReaders(o)
	if limits.Backdate {
		h.noteClocks(o)
	}

	missing := o.missing()
	ids := slices.Clone(missing)
	for id := range h.partitions { // one that only Kafka showed is not forgotten when Kafka fails
		if _, present := o.Ideal.Newest[id]; !present && o.topic(id).Error != "" && !slices.Contains(missing, id) {
			ids = append(ids, id)
		}
	}
	for id, segment := range o.Ideal.Newest {
		if segment.Count(pinot.Online) < len(segment.Replicas) || !o.retired(id) {
			ids = append(ids, id)
		}
	}
	if last, hasStopped := o.lastOfSealedShards(); hasStopped {
		ids = append(ids, last)
	}
	slices.Sort(ids)
	maps.DeleteFunc(h.partitions, func(id int, _ *partitionTrack) bool {
		_, current := slices.BinarySearch(ids, id)
		return !current
	})
	t := Table{Partitions: make([]Partition, len(ids))}
	for i, id := range ids {
		t.Partitions[i] = h.judgePartition(o, limits, id, missing)
	}
	t.Fresh = h.hasFreshFault
	t.joinBlockedCommits()
	t.SumUp(o.Pause)
	return t
}

// A Kinesis shard that is closed has children with higher ids, so a table in which every shard is sealed has stopped.
// Nothing shows which of them are closed. But the last lacks either its next segment or its children, and validation starts both.
func (o *Observation) lastOfSealedShards() (last int, hasStopped bool) {
	for id, segment := range o.Ideal.Newest {
		if segment.Count(pinot.Online) < len(segment.Replicas) || o.Config.StreamOf(id).Type != "kinesis" {
			return 0, false
		}
		last = max(last, id)
	}
	return last, len(o.Ideal.Newest) > 0
}

func (h *History) judgeEmpty(o *Observation, limits Limits) Table {
	h.partitions = nil
	if h.empty.sight(o.Time, h.previous); !h.empty.confirmed() || o.Time.Sub(h.lastPause) < limits.ResumeGrace {
		return Table{Finding: Finding{Status: Unknown, Reason: TooEarly}}
	}
	return Table{Finding: Finding{Status: NoConsumingSegments, For: h.empty.lasted, Evidence: "the ideal state has no stream segments"}}
}

// Commits queue for the table's ideal-state lock after they have reached the deep store. So if none
// has got that far, a failing deep store explains them as well.
func (t *Table) joinBlockedCommits() {
	var waiting []*Partition
	also := CommitFailing
	for i := range t.Partitions {
		if p := &t.Partitions[i]; p.Cause == CommitFailing || p.Cause == CommitHalfFinished {
			waiting = append(waiting, p)
			if p.Cause == CommitHalfFinished {
				also = CommitHalfFinished
			}
		}
	}
	if len(waiting) < manyPartitions {
		return
	}
	for _, p := range waiting {
		p.Cause, p.Also = CommitsBlocked, also
		p.Evidence = fmt.Sprintf("%d of %d partitions wait to commit; %s", len(waiting), len(t.Partitions), p.Evidence)
	}
}

// SumUp gives the table the gravest finding of its partitions.
func (t *Table) SumUp(pause pinot.Pause) {
	if pause.Active {
		t.Finding = Finding{Status: Paused, Evidence: pause.Comment}
		return
	}
	t.Finding = Finding{Status: Healthy}
	paused := 0
	for _, p := range t.Partitions {
		if p.Status == Paused {
			paused++
		} else if p.graverThan(t.Finding) {
			t.Finding = p.Finding
		}
	}
	if paused > 0 && paused == len(t.Partitions) {
		t.Finding = Finding{Status: Paused, Evidence: "every topic is paused"}
	}
}
