package pinottest

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Span is some consecutive records of a partition, from From up to and not including To.
// A record's number is its offset, plus TopicStride for each time that the topic had been made again.
type Span struct{ From, To int64 }

// TopicStride keeps the records of a topic that was made again apart from those of the old one.
const TopicStride = 1 << 40

// Records says where each record of a partition is.
type Records struct {
	// Sequence is that of the newest segment, and Sealed means that it has been committed.
	Sequence int
	Sealed   bool
	// Start is the offset at which a new consumer begins: the newest segment's start, or its end once it is sealed.
	Start int64
	// Committed has what the finished segments hold. A record that is there twice is in two spans.
	Committed []Span
	// InMemory has what each server's consumer holds.
	InMemory map[int][]Span
	// Rows counts the rows of the finished segments, and RowsInMemory those of each server's consumer.
	Rows         int64
	RowsInMemory map[int]int64
	InStream     Span
	// EverRead has all that any consumer has ever held.
	EverRead []Span
	// PassedOver has what the stream held, and a new consumer passed over because its segment's start was out of range.
	PassedOver []Span
	// WrongValues means that a partial upsert table has read records again on a server that had lost the earlier rows of their keys.
	WrongValues bool
}

// Records returns where each record of a partition is.
func (t *Table) Records(partition int) (records Records) {
	t.change(func() {
		p := t.partition(partition)
		records = Records{
			Sequence:     p.sequence,
			Sealed:       p.sealed,
			Start:        p.start,
			InMemory:     map[int][]Span{},
			RowsInMemory: map[int]int64{},
			InStream:     p.log.span(p.log.start, p.log.lastRecord),
			EverRead:     slices.Clone(p.everRead),
			PassedOver:   slices.Clone(p.passedOver),
			WrongValues:  p.wrongValues,
		}
		if p.sealed {
			records.Start = p.end
		}
		for sequence := range p.sequence + 1 {
			records.Committed = append(records.Committed, p.committed[sequence].spans()...)
			records.Rows += t.rowsIn(p.committed[sequence])
		}
		for server, r := range p.replicas {
			if r.consumer != nil {
				records.InMemory[server] = r.consumer.held.spans()
				records.RowsInMemory[server] = r.consumer.rows
			}
		}
	})
	return records
}

// A holding is one copy of a segment: the stretches of the stream that were read into it, in order.
type holding []stretch

// A stretch keeps the log as it was, for the times of its records.
type stretch struct {
	from, to int64
	log      log
	shape    shape
}

func (h *holding) add(s stretch) {
	last := len(*h) - 1
	if last >= 0 && (*h)[last].to == s.from && (*h)[last].log.remakes == s.log.remakes {
		s.from = (*h)[last].from
		*h = (*h)[:last]
	}
	*h = append(*h, s)
}

func (h holding) spans() []Span {
	var spans []Span
	for _, s := range h {
		spans = append(spans, s.log.span(s.from, s.to))
	}
	return spans
}

func (t *Table) rowsIn(h holding) (rows int64) {
	for _, s := range h {
		rows += t.rowsBetween(s, s.from, s.to)
	}
	return rows
}

func (t *Table) rowsBetween(s stretch, from, to int64) int64 {
	if t.spec.DropAllRows {
		return 0
	}
	kept := func(from, to int64) int64 {
		n := s.shape.keepOneIn
		return max(0, (to+n-1)/n-(from+n-1)/n)
	}
	rows := kept(from, to)
	for _, hole := range s.log.holes {
		rows -= kept(max(from, hole.From), min(to, hole.To))
	}
	return s.decoded(from, to, rows)
}

// copyOf answers a query about a holding. firstRows and until are as in a pinot.CopyQuery.
func (t *Table) copyOf(h holding, firstRows int64, until time.Time) (c pinot.Copy) {
	for _, s := range h {
		to := s.to
		if firstRows > 0 {
			to = min(to, s.from+(firstRows-c.Rows)*s.shape.keepOneIn)
		}
		if !until.IsZero() {
			to = s.firstAfter(until, to)
		}
		rows := t.rowsBetween(s, s.from, to)
		if rows == 0 {
			continue
		}
		if c.Rows == 0 {
			c.Oldest = s.timeOf(s.from)
		}
		c.Rows += rows
		c.Newest = s.timeOf(to - 1)
	}
	return c
}

// timeOf is the value of the time column in a record's row.
func (s stretch) timeOf(offset int64) time.Time {
	return cmp.Or(s.shape.filledTime, s.log.timeOf(offset))
}

// firstAfter returns the first offset whose row is later than a time, or else to.
func (s stretch) firstAfter(at time.Time, to int64) int64 {
	return s.from + int64(sort.Search(int(to-s.from), func(i int) bool { return s.timeOf(s.from + int64(i)).After(at) }))
}

// recordAt returns the number of the record that became the row at a position.
func (t *Table) recordAt(h holding, position int64) (record int64, found bool) {
	for _, s := range h {
		rows := t.rowsBetween(s, s.from, s.to)
		if position < rows {
			isThrough := func(i int) bool { return t.rowsBetween(s, s.from, s.from+int64(i)+1) > position }
			offset := s.from + int64(sort.Search(int(s.to-s.from), isThrough))
			return s.log.span(offset, offset).From, true
		}
		position -= rows
	}
	return 0, false
}

func (p *partition) noteRead(read Span) {
	touches := func(s Span) bool { return s.From <= read.To && read.From <= s.To }
	if i := slices.IndexFunc(p.everRead, touches); i >= 0 {
		p.everRead[i] = Span{min(p.everRead[i].From, read.From), max(p.everRead[i].To, read.To)}
	} else {
		p.everRead = append(p.everRead, read)
	}
}
