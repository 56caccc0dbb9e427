package pinottest

import (
	"slices"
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
	InStream Span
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
			Sequence:    p.sequence,
			Sealed:      p.sealed,
			Start:       p.start,
			InMemory:    map[int][]Span{},
			InStream:    p.log.span(p.log.start, p.log.lastRecord),
			EverRead:    slices.Clone(p.everRead),
			PassedOver:  slices.Clone(p.passedOver),
			WrongValues: p.wrongValues,
		}
		if p.sealed {
			records.Start = p.end
		}
		for sequence := range p.sequence + 1 {
			records.Committed = append(records.Committed, p.committed[sequence].spans()...)
		}
		for server, r := range p.replicas {
			if r.consumer != nil {
				records.InMemory[server] = r.consumer.held.spans()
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
}

func (h *holding) add(l log, from, to int64) {
	last := len(*h) - 1
	if last >= 0 && (*h)[last].to == from && (*h)[last].log.remakes == l.remakes {
		from = (*h)[last].from
		*h = (*h)[:last]
	}
	*h = append(*h, stretch{from, to, l})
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
		rows += t.rowsBetween(s.log, s.from, s.to)
	}
	return rows
}

func (t *Table) rowsBetween(l log, from, to int64) int64 {
	if t.spec.DropAllRows {
		return 0
	}
	kept := func(from, to int64) int64 {
		n := t.spec.KeepOneIn
		return max(0, (to+n-1)/n-(from+n-1)/n)
	}
	rows := kept(from, to)
	for _, hole := range l.holes {
		rows -= kept(max(from, hole.From), min(to, hole.To))
	}
	return rows
}

// copyOf answers a query about a holding. firstRows and until are as in a pinot.CopyQuery.
func (t *Table) copyOf(h holding, firstRows int64, until time.Time) (c pinot.Copy) {
	for _, s := range h {
		to := s.to
		if firstRows > 0 {
			to = min(to, s.from+(firstRows-c.Rows)*t.spec.KeepOneIn)
		}
		if !until.IsZero() {
			to = s.log.firstAfter(until, s.from, to)
		}
		rows := t.rowsBetween(s.log, s.from, to)
		if rows == 0 {
			continue
		}
		if c.Rows == 0 {
			c.Oldest = s.log.timeOf(s.from)
		}
		c.Rows += rows
		c.Newest = s.log.timeOf(to - 1)
	}
	return c
}

func (p *partition) noteRead(read Span) {
	touches := func(s Span) bool { return s.From <= read.To && read.From <= s.To }
	if i := slices.IndexFunc(p.everRead, touches); i >= 0 {
		p.everRead[i] = Span{min(p.everRead[i].From, read.From), max(p.everRead[i].To, read.To)}
	} else {
		p.everRead = append(p.everRead, read)
	}
}
