package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// FewestDropped is the least that is no stray record.
	FewestDropped = 5
	// lastingReports is in how many reports a consumer must have moved with no row, unless its records are known to be no tombstones.
	lastingReports = 2
	// noticeReports is for the notice, which a table with a filter gets too.
	noticeReports = 3
)

// A Barren is the offsets that a consumer has read since its last row.
type Barren struct {
	offsets.Range
	reports int
	grew    time.Time
}

// GoesOn reports whether more and more come. A burst of tombstones ends before it can page.
func (b Barren) GoesOn(now time.Time) bool {
	const longestRest = 20 * time.Second
	return b.reports >= lastingReports && now.Sub(b.grew) <= longestRest
}

// noteBarren goes by the time of the last row, which Pinot also sets for a record that a rollup or dedup has taken.
// The run goes on through a time with no record, and ends with its segment.
func (s subject) noteBarren() Barren {
	run := &s.track.barren
	if s.consumer == nil {
		return Barren{}
	}
	was := find(s.track.consumers, s.consumer.Segment)
	hasSameRow := was != nil && !s.consumer.LastRow.IsZero() && s.consumer.LastRow.Equal(was.LastRow)
	switch {
	case was == nil, !hasSameRow && !s.consumer.NoRowYet, s.offset < run.To:
		*run = Barren{}
	case s.moved:
		if run.reports == 0 {
			run.From, _ = was.Offset.Number()
		}
		run.To = s.offset
		run.reports++
		run.grew = s.Time
	}
	return *run
}

// Barren returns the offsets of which no replica has made a row, and one of those replicas.
func (p Partition) Barren() (run Barren, consumer pinot.Consumer, found bool) {
	reading := slices.DeleteFunc(slices.Clone(p.Replicas), func(r Replica) bool { return r.Consumer == nil })
	isShort := func(r Replica) bool { return r.Barren.Size() < FewestDropped }
	isWell := p.Status == Healthy || p.Status == CriticalLag || p.Reason == NoStreamOffsets
	if !isWell || len(reading) == 0 || slices.ContainsFunc(reading, isShort) {
		return Barren{}, pinot.Consumer{}, false
	}
	return reading[0].Barren, *reading[0].Consumer, true
}

// MarkDropping is for a partition whose barren offsets are taken to have held records.
func (p *Partition) MarkDropping(run Barren, doubt string) {
	evidence := fmt.Sprintf("partition %d has read offsets %d to %d, and has made no row of them%s", p.ID, run.From, run.To-1, doubt)
	p.Finding = Finding{Status: DroppingRecords, Cause: RowsDropped, Evidence: evidence}
}

// MarkTombstones is for a partition whose barren offsets are known to have held no record.
func (p *Partition) MarkTombstones() {
	if p.Cause == RowsDropped {
		p.Finding = Finding{Status: Healthy}
	}
	for i, r := range p.Replicas {
		if r.Cause == RowsDropped {
			p.Replicas[i].Finding = Finding{Status: Healthy}
		}
	}
}
