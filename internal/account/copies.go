package account

import (
	"github.com/pinot-guard/pinot-guard/internal/command"
)

// The kinds that package copies finds. They are about what the servers hold, so they put no offset into a class.
const (
	CopiesDiffer      Kind = "copies_differ"
	ValuesDiffer      Kind = "values_differ"
	Scattered         Kind = "partition_scattered"
	Mispartitioned    Kind = "rows_mispartitioned"
	ReplicaFailed     Kind = "replica_failed"
	ReplicaMissing    Kind = "replica_missing"
	NotInDeepStore    Kind = "deep_store_copy_missing"
	CopiesNotCompared Kind = "copies_not_compared"
)

var copyExplanations = map[Kind]Explanation{
	CopiesDiffer:      {Weight: Flaw, Summary: "the replicas of a finished segment hold different numbers of rows, so the same query gives different answers"},
	ValuesDiffer:      {Weight: Flaw, Summary: "the replicas hold different values or valid keys for the same offsets, so the same query gives different answers"},
	Scattered:         {Weight: Flaw, Summary: "a partition's segments lie on different servers, so a key can be in an answer twice"},
	Mispartitioned:    {Weight: Flaw, Summary: "rows are not in the partition that segmentPartitionConfig gives them, so a query by key can miss the newest"},
	ReplicaFailed:     {Weight: Flaw, Summary: "a server has a finished segment in ERROR"},
	ReplicaMissing:    {Weight: Flaw, Summary: "a server has not loaded a finished segment that it should have"},
	NotInDeepStore:    {Weight: Flaw, Summary: "the deep store has no copy of a finished segment, so its rows are lost if its servers' disks are"},
	CopiesNotCompared: {Weight: Doubt, Summary: "a replica did not answer, so the replicas could not be compared"},
}

// IsOfCopies reports whether a kind is one of those above.
func (k Kind) IsOfCopies() bool {
	_, found := copyExplanations[k]
	return found
}

func (k Kind) nextStepForCopies(table, controller string) string {
	switch k {
	case CopiesDiffer, ReplicaFailed, NotInDeepStore:
		return "Run " + command.Heal(table) + ", which repairs that or says how to."
	case ValuesDiffer:
		return "Save each server's values with a query that groups by $hostName. Then restart the servers one at a time, which makes them agree. " +
			"Do that before the next commit if you can: from Pinot 1.6, a commit can give the wrong values to every replica. " +
			"Send the right values again for the keys that are still wrong."
	case Scattered:
		rebalance := controller + "/tables/" + table + "/rebalance?type=REALTIME&includeConsuming=true&dryRun=false"
		return "Rebalance the table with its consuming segments: " + command.Join("curl", "-X", "POST", rebalance) + ". " +
			"On a partial upsert or dedup table, then restart its servers one at a time."
	case Mispartitioned:
		return "Remove partition from the table's routing.segmentPrunerTypes. " +
			"Put it back once the producer partitions by the column and the function of segmentPartitionConfig."
	case ReplicaMissing:
		return "Wait if the server is loading segments. Otherwise start it, or restart it."
	case CopiesNotCompared:
		return "Run it again once every server is up. If this lasts, use a broker that takes the replicas in turn."
	}
	return ""
}
