package offsets

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"
)

const end = 12

func list(ranges ...Range) (all []int64) {
	for _, r := range ranges {
		for offset := r.From; offset < r.To; offset++ {
			all = append(all, offset)
		}
	}
	return all
}

func where(holds func(offset int64) bool) []int64 {
	return slices.DeleteFunc(list(Range{0, end}), func(offset int64) bool { return !holds(offset) })
}

// Some of the ranges are empty, and some end before they start.
func TestTheArithmeticAgreesWithSingleOffsets(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() Range { return Range{random.Int64N(end), random.Int64N(end)} }
	for range 5000 {
		r, a, b := pick(), pick(), pick()
		common := where(func(o int64) bool { return r.Has(o) && a.Has(o) })
		either := where(func(o int64) bool { return a.Has(o) || b.Has(o) })
		rest := where(func(o int64) bool { return r.Has(o) && !a.Has(o) && !b.Has(o) })
		set := NewSet(a).With(b)
		for name, agrees := range map[string]bool{
			"Size":     r.Size() == int64(len(list(r))),
			"Within":   slices.Equal(list(r.Within(a)), common),
			"Overlaps": r.Overlaps(a) == (len(common) > 0),
			"Without":  slices.Equal(list(r.Without(a, b)...), rest),
			"With":     slices.Equal(list(set...), either) && (len(set) < 2 || set[0].To < set[1].From),
			"Count":    set.Count(r) == r.Size()-int64(len(rest)),
		} {
			if !agrees {
				t.Fatalf("%s is wrong for %v, %v and %v", name, r, a, b)
			}
		}
	}
}

func TestHowARangeIsWritten(t *testing.T) {
	text, err := json.Marshal(Range{0, 5})
	have := []string{string(text), Range{0, 5}.Words(), Range{0, 5}.Phrase(), Range{5, 5}.Words(), Range{5, 5}.Phrase()}
	want := []string{`{"from":0,"to":5}`, "0 to 4", "offsets 0 to 4", "none, at 5", "at offset 5"}
	if err != nil || !slices.Equal(have, want) {
		t.Errorf("want %q, have %q (%v)", want, have, err)
	}
}
