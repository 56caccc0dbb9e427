package pinot

import (
	"encoding/json"
	"slices"
)

// Partitioning says where the table's partition function puts a segment's rows. It is zero if the segment has no such function.
type Partitioning struct {
	// Count is the number of partitions that the function was given.
	Count int
	// Lowest and Highest are the partitions that it gives for the rows.
	Lowest, Highest int
}

// A consumer partitions by one column at most.
func parsePartitioning(text string) Partitioning {
	var metadata struct {
		Columns map[string]struct {
			Count      int   `json:"numPartitions"`
			Partitions []int `json:"partitions"`
		} `json:"columnPartitionMap"`
	}
	if text == "" || json.Unmarshal([]byte(text), &metadata) != nil { // the broker then prunes nothing either
		return Partitioning{}
	}
	for _, column := range metadata.Columns {
		if len(column.Partitions) > 0 && len(metadata.Columns) == 1 {
			return Partitioning{Count: column.Count, Lowest: slices.Min(column.Partitions), Highest: slices.Max(column.Partitions)}
		}
	}
	return Partitioning{}
}
