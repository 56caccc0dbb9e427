// Package recordtest tells a test what has become of the records of a simulated partition.
package recordtest

import (
	"cmp"
	"slices"

	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// An Audit is what is wrong with a partition's records. In each list the spans are in order, and do not touch.
type Audit struct {
	// Gone has the records that Pinot has read, and that now neither it nor the stream holds.
	Gone []pinottest.Span
	// Unread has the records that the stream holds, and some replica does not.
	Unread []pinottest.Span
	// Missing has the records that Pinot has read, and some replica does not hold.
	Missing []pinottest.Span
	// Repeated has the records that some replica holds twice.
	Repeated    []pinottest.Span
	WrongValues bool
}

// Of audits a partition. A replica that has no consumer is left out, unless none has one.
func Of(records pinottest.Records) Audit {
	anywhere := slices.Concat(records.Committed, []pinottest.Span{records.InStream})
	var replicas [][]pinottest.Span
	for _, inMemory := range records.InMemory {
		replicas = append(replicas, slices.Concat(records.Committed, inMemory))
		anywhere = append(anywhere, inMemory...)
	}
	if len(replicas) == 0 {
		replicas = append(replicas, records.Committed)
	}
	audit := Audit{Gone: without(records.EverRead, anywhere), WrongValues: records.WrongValues}
	for _, held := range replicas {
		audit.Unread = merged(audit.Unread, without([]pinottest.Span{records.InStream}, held))
		audit.Missing = merged(audit.Missing, without(records.EverRead, held))
		audit.Repeated = merged(audit.Repeated, overlaps(held))
	}
	return audit
}

// Harmless reports whether no record is gone or repeated, and no value is wrong.
func (a Audit) Harmless() bool { return len(a.Gone)+len(a.Repeated) == 0 && !a.WrongValues }

// Whole reports whether every replica holds every record exactly once, with the right values.
func (a Audit) Whole() bool { return a.Harmless() && len(a.Unread)+len(a.Missing) == 0 }

// Count returns the number of records in some spans.
func Count(spans []pinottest.Span) (records int64) {
	for _, s := range spans {
		records += s.To - s.From
	}
	return records
}

func merged(lists ...[]pinottest.Span) []pinottest.Span {
	spans := slices.Concat(lists...)
	slices.SortFunc(spans, func(a, b pinottest.Span) int { return cmp.Compare(a.From, b.From) })
	var result []pinottest.Span
	for _, s := range spans {
		switch last := len(result) - 1; {
		case s.From >= s.To:
		case last >= 0 && s.From <= result[last].To:
			result[last].To = max(result[last].To, s.To)
		default:
			result = append(result, s)
		}
	}
	return result
}

func without(spans, cuts []pinottest.Span) []pinottest.Span {
	left := merged(spans)
	for _, cut := range merged(cuts) {
		var parts []pinottest.Span
		for _, s := range left {
			parts = append(parts, pinottest.Span{From: s.From, To: min(s.To, cut.From)})
			parts = append(parts, pinottest.Span{From: max(s.From, cut.To), To: s.To})
		}
		left = merged(parts)
	}
	return left
}

func overlaps(spans []pinottest.Span) []pinottest.Span {
	var found []pinottest.Span
	for i, a := range spans {
		for _, b := range spans[:i] {
			found = append(found, pinottest.Span{From: max(a.From, b.From), To: min(a.To, b.To)})
		}
	}
	return merged(found)
}
