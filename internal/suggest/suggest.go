// Package suggest finds the names that someone may have meant.
package suggest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const most = 3

// DidYouMean returns a question that lists the closest names, to follow a sentence, or "" if none is close.
func DidYouMean(given string, names []string) string {
	given = strings.ToLower(given)
	distances := map[string]int{}
	var near []string
	for _, name := range names {
		lower := strings.ToLower(name)
		distances[name] = distance(given, lower)
		if distances[name] <= max(2, len(given)/4) || len(given) > 2 && strings.Contains(lower, given) {
			near = append(near, name)
		}
	}
	if len(near) == 0 {
		return ""
	}
	slices.SortStableFunc(near, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	return fmt.Sprintf("; did you mean %s?", strings.Join(near[:min(len(near), most)], " or "))
}

// distance is Levenshtein's, over bytes.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
