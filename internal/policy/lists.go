package policy

import (
	"slices"

	"github.com/pinot-guard/pinot-guard/shared/health"
)

// where returns the items that are wanted, in a new slice.
func where[T any](items []T, wanted func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// find returns the first item that is wanted.
func find[T any](items []T, wanted func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, wanted); i >= 0 {
		return items[i], true
	}
	return item, false
}

// idsWhere returns the ids of the partitions that are wanted.
func idsWhere(partitions []health.Partition, wanted func(health.Partition) bool) []int {
	var ids []int
	for _, p := range where(partitions, wanted) {
		ids = append(ids, p.ID)
	}
	return ids
}

func withoutRepeats(texts []string) []string {
	var kept []string
	for _, text := range texts {
		if !slices.Contains(kept, text) {
			kept = append(kept, text)
		}
	}
	return kept
}
