package engine_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// A rowSet is some rows of one partition, none of them twice. Two filters make other rows of the same records.
type rowSet []pinottest.RowSpan

func (s rowSet) count() (rows int64) {
	for _, span := range s {
		keptBelow := func(record int64) int64 { return (offsetOf(record) + span.KeepOneIn - 1) / span.KeepOneIn }
		rows += keptBelow(span.To) - keptBelow(span.From)
	}
	return rows
}

// and returns the rows that are in both.
func (s rowSet) and(other rowSet) (both rowSet) {
	for _, a := range s {
		for _, b := range other {
			shared := pinottest.Span{From: max(a.From, b.From), To: min(a.To, b.To)}
			if shared.From < shared.To {
				both = append(both, pinottest.RowSpan{Span: shared, KeepOneIn: leastCommonMultiple(a.KeepOneIn, b.KeepOneIn)})
			}
		}
	}
	return both
}

func leastCommonMultiple(a, b int64) int64 {
	multiple := a
	for multiple%b != 0 {
		multiple += a
	}
	return multiple
}

// lackingIn counts the rows that none of the others has.
func (s rowSet) lackingIn(others ...rowSet) int64 {
	if len(others) == 0 {
		return s.count()
	}
	return s.lackingIn(others[1:]...) - s.and(others[0]).lackingIn(others[1:]...)
}

func (s rowSet) records() (records recordSet) {
	for _, span := range s {
		records = append(records, setOf(span.Span)...)
	}
	return records
}

// served is what queries can get of a partition at one moment.
type served struct{ pinottest.Served }

func (s served) servers() []int { return slices.Sorted(maps.Keys(s.Replicas)) }

// answers has what a query gets, for each replica that it can reach.
func (s served) answers() []rowSet {
	if len(s.Replicas) == 0 {
		return []rowSet{s.Committed}
	}
	var answers []rowSet
	for _, server := range s.servers() {
		answers = append(answers, slices.Concat(s.Committed, s.Replicas[server].Rows))
	}
	return answers
}

func (s served) inEveryAnswer() rowSet {
	answers := s.answers()
	rows := answers[0]
	for _, answer := range answers[1:] {
		rows = rows.and(answer)
	}
	return rows
}

func (s served) inMemory() (rows rowSet) {
	for _, server := range s.servers() {
		rows = append(rows, s.Replicas[server].Rows...)
	}
	return rows
}

func (s served) String() string {
	var parts []string
	for _, server := range s.servers() {
		r := s.Replicas[server]
		parts = append(parts, fmt.Sprintf("server %d serves %d rows (live: %v)", server, rowSet(r.Rows).count(), r.Live))
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// A shrinkage counts the rows that queries got at one moment, and do not get at a later one.
type shrinkage struct {
	// fromSome were in every answer, and some answer lacks them.
	fromSome int64
	// fromAll were in some answer, and every answer lacks them.
	fromAll int64
}

func shrinkageBetween(before, after served) (s shrinkage) {
	inEveryAnswer := before.inEveryAnswer()
	answers := after.answers()
	for _, answer := range answers {
		s.fromSome = max(s.fromSome, inEveryAnswer.lackingIn(answer))
	}
	for _, answer := range before.answers() {
		s.fromAll = max(s.fromAll, answer.lackingIn(answers...))
	}
	return s
}

func (s shrinkage) none() bool { return s == shrinkage{} }

func (s shrinkage) String() string {
	return fmt.Sprintf("%d rows gone from some answers, %d from all", s.fromSome, s.fromAll)
}
