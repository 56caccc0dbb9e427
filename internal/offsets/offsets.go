// Package offsets has the arithmetic of a partition's offsets.
package offsets

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
)

// A Range is the offsets from From up to, and not including, To.
type Range struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// Size is the number of offsets. Transaction markers and compaction make the records fewer.
// It is 0 for a range that ends before it starts.
func (r Range) Size() int64 { return max(0, r.To-r.From) }

// Has reports whether an offset lies in the range.
func (r Range) Has(offset int64) bool { return r.From <= offset && offset < r.To }

// Covers reports whether all of another range lies in this one.
func (r Range) Covers(other Range) bool { return r.From <= other.From && other.To <= r.To }

// Overlaps reports whether the two have an offset in common.
func (r Range) Overlaps(other Range) bool { return r.Within(other).Size() > 0 }

// Within returns the part that lies in another range.
func (r Range) Within(other Range) Range {
	from := max(r.From, other.From)
	return Range{from, max(from, min(r.To, other.To))}
}

// Below returns the part that lies below an offset.
func (r Range) Below(offset int64) Range { return r.Within(Range{r.From, offset}) }

// Without returns the parts that lie in none of the others, in order.
func (r Range) Without(others ...Range) []Range { return NewSet(others...).Outside(r) }

// Words gives the first and the last offset, for a place that already says that they are offsets.
func (r Range) Words() string {
	if r.Size() == 0 {
		return fmt.Sprintf("none, at %d", r.From)
	}
	return fmt.Sprintf("%d to %d", r.From, r.To-1)
}

// Phrase is Words for a sentence.
func (r Range) Phrase() string {
	if r.Size() == 0 {
		return fmt.Sprintf("at offset %d", r.From)
	}
	return "offsets " + r.Words()
}

// Total adds up the sizes of some ranges.
func Total(ranges []Range) (size int64) {
	for _, r := range ranges {
		size += r.Size()
	}
	return size
}

// A Set is some offsets, as ranges that are in order and do not touch.
type Set []Range

// NewSet takes ranges in any order.
func NewSet(ranges ...Range) Set {
	var set Set
	for _, r := range slices.SortedFunc(slices.Values(ranges), func(a, b Range) int { return cmp.Compare(a.From, b.From) }) {
		last := len(set) - 1
		switch {
		case r.Size() == 0:
		case last >= 0 && r.From <= set[last].To:
			set[last].To = max(set[last].To, r.To)
		default:
			set = append(set, r)
		}
	}
	return set
}

// With returns the set with a range added.
func (s Set) With(r Range) Set { return NewSet(append(slices.Clip(s), r)...) }

// Outside returns the parts of a range that are not in the set.
func (s Set) Outside(r Range) []Range {
	var parts []Range
	first := sort.Search(len(s), func(i int) bool { return s[i].To > r.From })
	for _, member := range s[first:] {
		if member.From >= r.To {
			break
		}
		if member.From > r.From {
			parts = append(parts, Range{r.From, member.From})
		}
		r.From = member.To
	}
	if r.Size() > 0 {
		parts = append(parts, r)
	}
	return parts
}

// Count returns how many offsets of a range are in the set.
func (s Set) Count(r Range) int64 { return r.Size() - Total(s.Outside(r)) }
