package journal

import (
	"cmp"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
)

// A Partition is one that was stalled, or far behind, at some time in an incident.
type Partition struct {
	ID int `json:"partition"`
	// Cause is the latest that was seen, and Evidence is what showed it. In a very wide table, only the first partitions have Evidence.
	Cause    health.Cause `json:"cause"`
	Evidence string       `json:"evidence,omitempty"`
	// Exception is the whole message that Pinot has kept. It may quote records, so it is only for readers who have a key.
	Exception string `json:"exception,omitempty"`
	// ExceptionSummary is its class and its place, which anyone may see. It may be missing beside an Exception.
	ExceptionSummary string `json:"exception_summary,omitempty"`
	// LogSearch may say where to find an exception that Pinot has not kept. These three are limited as Evidence is.
	LogSearch string `json:"log_search,omitempty"`
	// DeadConsumer is the evidence of the last consumer that was seen dead. It stays when the cause changes, as it does after a peer's commit.
	DeadConsumer string `json:"dead_consumer,omitempty"`
	// Began is when its trouble began, as far as is known. Seen is when the remediator first saw that.
	Began time.Time `json:"began"`
	Seen  time.Time `json:"seen"`
	// Recovered is when it was seen to be well again. It is zero until then.
	Recovered time.Time `json:"recovered,omitzero"`
}

const mostWithEvidence = 50

func (i Incident) findPartition(id int) (index int, found bool) {
	return slices.BinarySearchFunc(i.Partitions, id, func(p Partition, id int) int { return cmp.Compare(p.ID, id) })
}

// Partition returns what the incident knows of a partition.
func (i Incident) Partition(id int) (Partition, bool) {
	if index, found := i.findPartition(id); found {
		return i.Partitions[index], true
	}
	return Partition{}, false
}

// KeepsEvidenceOf reports whether a partition is among the first, whose texts are kept.
func (i Incident) KeepsEvidenceOf(id int) bool {
	index, _ := i.findPartition(id)
	return index < mostWithEvidence
}

// SetPartition adds a partition, or replaces what the incident knows of it.
func (i *Incident) SetPartition(p Partition) {
	index, found := i.findPartition(p.ID)
	if !i.KeepsEvidenceOf(p.ID) {
		p.Evidence = ""
		p.Exception = ""
		p.ExceptionSummary = ""
		p.LogSearch = ""
	}
	switch {
	case p.Cause == health.ConsumerDead:
		p.DeadConsumer = p.Evidence
	case found && p.Cause != health.BadRecord: // that is no fault of the server's
		p.DeadConsumer = i.Partitions[index].DeadConsumer
	}
	i.Partitions = slices.Clone(i.Partitions) // copies of the incident share the old ones
	if found {
		i.Partitions[index] = p
	} else {
		i.Partitions = slices.Insert(i.Partitions, index, p)
	}
}

// HealedInPart reports whether the latest repair worked, but was not for every partition that is stalled.
func (i Incident) HealedInPart() bool { return i.Outcome == Healed && len(i.Unrecovered()) > 0 }

// Unrecovered returns the numbers of the partitions that have not been seen to be well again.
func (i Incident) Unrecovered() []int {
	var ids []int
	for _, p := range i.Partitions {
		if p.Recovered.IsZero() {
			ids = append(ids, p.ID)
		}
	}
	return ids
}
