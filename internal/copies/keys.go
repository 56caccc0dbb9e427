package copies

import (
	"fmt"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Spread is how far apart a partition's replicas were, from before some queries until after them.
type Spread struct {
	Offsets int64
	// IsKnown means that every replica gave its offset in the same segment, both times.
	IsKnown bool
}

// SpreadOf takes a partition's newest segment, and its consumers from both reads.
func SpreadOf(newest pinot.Segment, consumers []pinot.Consumer) Spread {
	var offsets []int64
	for _, consumer := range consumers {
		offset, isNumber := consumer.Offset.Number()
		if !isNumber || consumer.Segment != newest.Name {
			return Spread{}
		}
		offsets = append(offsets, offset)
	}
	if len(offsets) == 0 {
		return Spread{IsKnown: newest.Count(pinot.Online) == len(newest.Replicas)}
	}
	return Spread{Offsets: slices.Max(offsets) - slices.Min(offsets), IsKnown: len(offsets) == 2*len(newest.Replicas)}
}

// StoredRowsFault takes a consuming segment whose replicas have added up the same first rows. A row never changes once it is
// stored, so that needs no common offset. The spread shows only that no commit has put the rows in another order meanwhile.
func StoredRowsFault(s Segment, spread Spread) (Fault, bool) {
	evidence := fmt.Sprintf("the replicas of %s have stored different values in the same rows", s.Name)
	return Fault{Kind: account.ValuesDiffer, Segment: s, Evidence: evidence}, spread.IsKnown && s.ValuesDiffer()
}

// ValidRowsFault takes a segment of an upsert table whose replicas have added up the rows that have not been replaced.
// Each record changes their number by one at most, and may change any value.
func ValidRowsFault(s Segment, spread Spread) (Fault, bool) {
	fault := Fault{Kind: account.ValuesDiffer, Segment: s}
	switch {
	case !spread.IsKnown:
	case s.Most()-s.Fewest() > spread.Offsets:
		fault.Evidence = fmt.Sprintf("the replicas of %s have from %d to %d valid keys", s.Name, s.Fewest(), s.Most())
	case spread.Offsets == 0 && s.ValuesDiffer():
		fault.Evidence = fmt.Sprintf("the valid keys of %s have different values on its replicas", s.Name)
	}
	return fault, fault.Evidence != ""
}

// UnseenFault takes a segment of either kind. A replica with no row to show gives no host, so only the others can be told apart.
func UnseenFault(s Segment, _ Spread) (Fault, bool) {
	return Fault{Kind: account.CopiesNotCompared, Segment: s, Evidence: notAnswered(s)}, s.Unseen > 0 && s.Fewest() > 0
}
