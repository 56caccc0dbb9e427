package facts

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// An Examination is the evidence on whether a partition's newest segment can be read again, or committed, without loss.
// It costs queries, so a look does not gather it by itself.
type Examination struct {
	// Err is the failure of a read that the rest cannot do without.
	Err error

	// Census is empty if no replica holds anything. Shape is read only if one does.
	Census
	Shape Shape
	// Later is what the partition's consumers reported after those queries.
	Later []pinot.Consumer
	// FirstRowsTime is the newest time among the segment's first few rows, so that one late event does not move it.
	FirstRowsTime time.Time
	// TimeUnit is how much later than its time a row may have come.
	TimeUnit time.Duration
	// PrecedingTime is what the segments before say of the first record's age. It is read only if neither rows nor Kafka can tell.
	PrecedingTime time.Time
	// UsualRowsPerOffset is that of the segment before, or 0. It and ReportedJump are read only if rows and offsets differ.
	UsualRowsPerOffset float64
	ReportedJump       int64
	// JumpUnknown is why ReportedJump could not be read.
	JumpUnknown error

	// With Kafka access: the partition's oldest record, the segment's first, and the last that each server has read.
	OldestRecord, FirstRecord stream.Record
	LastRecords               map[string]stream.Record
	// EmptyShare is that of the last offsets which hold no record. It is read only if rows and offsets differ.
	EmptyShare *float64
	// RecordsDenied means that Kafka gives us its offsets, and refuses us its records.
	RecordsDenied bool

	// Restarted says, on a table with keys, which servers have been restarted since their replica went OFFLINE.
	Restarted map[string]bool
	// RestartUnknown is why that could not be read. The /zk routes may be closed to us.
	RestartUnknown error
}

// LaterOf returns a consumer as it was after the queries. If it was not reported again, that is as it was before.
func (x Examination) LaterOf(before pinot.Consumer) pinot.Consumer {
	for _, later := range x.Later {
		if later.Server == before.Server && later.Segment == before.Segment {
			return later
		}
	}
	return before
}

// RowsMatchOffsets reports whether each copy of a partition's newest segment has a row for each offset that some replica has read.
func (l *Look) RowsMatchOffsets(id int, x Examination) bool {
	segment := l.Ideal.Newest[id].Name
	start, numeric := l.Segments[segment].Start.Number()
	explained := func(found pinot.Copy) bool {
		return slices.ContainsFunc(l.ConsumersOf(id), func(before pinot.Consumer) bool {
			from, _ := before.Offset.Number()
			to, _ := x.LaterOf(before).Offset.Number()
			return from <= start+found.Rows && start+found.Rows <= to
		})
	}
	return numeric && !slices.ContainsFunc(x.Copies, func(found pinot.Copy) bool { return !explained(found) })
}
