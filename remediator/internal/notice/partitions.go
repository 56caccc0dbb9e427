package notice

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// partitionLines names every partition of an incident, with a line for each cause.
func partitionLines(i journal.Incident) []string {
	byState := map[string][]int{}
	for _, p := range i.Partitions {
		state := string(p.Cause)
		if !p.Recovered.IsZero() {
			state += ", and now well again"
		}
		byState[state] = append(byState[state], p.ID)
	}
	var lines []string
	for _, state := range slices.Sorted(maps.Keys(byState)) {
		lines = append(lines, fmt.Sprintf("%s: %s.", namePartitions(byState[state]), state))
	}
	return lines
}

// clueLines has one exception, or else one place to search, since partitions mostly fail for one reason.
// While any partition still fails, the clue of one that has recovered would mislead.
func clueLines(i journal.Incident) (lines []string) {
	partitions := slices.DeleteFunc(slices.Clone(i.Partitions), func(p journal.Partition) bool { return !p.Recovered.IsZero() })
	if len(partitions) == 0 {
		partitions = i.Partitions
	}
	for _, p := range partitions {
		if p.ExceptionSummary != "" {
			return []string{"Pinot's exception: " + p.ExceptionSummary + ". The incident's page has its message."}
		}
		if p.Exception != "" { // an earlier release kept only the message
			lines = []string{"The incident's page has Pinot's exception."}
		}
		if p.LogSearch != "" && lines == nil {
			lines = []string{p.LogSearch}
		}
	}
	return lines
}

// nameInList is the table's name, and its partitions if more than one has failed.
func nameInList(i journal.Incident) string {
	if len(i.Partitions) < 2 {
		return i.Table
	}
	var ids []int
	for _, p := range i.Partitions {
		ids = append(ids, p.ID)
	}
	return fmt.Sprintf("%s (%.200s)", i.Table, strings.ToLower(namePartitions(ids)))
}

// namePartitions takes numbers in order, and writes a long run of them as a range.
func namePartitions(ids []int) string {
	if len(ids) == 1 {
		return fmt.Sprint("Partition ", ids[0])
	}
	var parts []string
	for len(ids) > 0 {
		run := 1
		for run < len(ids) && ids[run] == ids[0]+run {
			run++
		}
		if run > 3 {
			parts = append(parts, fmt.Sprintf("%d to %d", ids[0], ids[run-1]))
		} else {
			parts = append(parts, cli.Numbers(ids[:run])...)
		}
		ids = ids[run:]
	}
	return "Partitions " + strings.Join(parts, ", ")
}
