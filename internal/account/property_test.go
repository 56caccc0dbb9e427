package account

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// What an offset holds.
type content int

const (
	good content = iota
	empty
	filtered
	unreadable
)

// A history is a random log and what Pinot made of it. It knows how often each offset is in a segment.
type history struct {
	*rand.Rand
	Partition
	log    []content
	copies []int
	faults bool
}

func newHistory(seed uint64, faults bool) *history {
	h := &history{Rand: rand.New(rand.NewPCG(seed, 1)), faults: faults}
	h.Rules = Rules{Drops: h.oneIn(4), Splits: h.oneIn(8), ReadCommitted: h.oneIn(4), MarkerLag: 10}
	h.Cleanup = stream.NeverCompacted
	if h.oneIn(3) {
		h.Cleanup = stream.Compacted
	}
	h.writeLog()
	h.consume()
	h.StreamEnd = int64(len(h.log))
	if !h.oneIn(3) {
		expired := h.Int64N(h.Segments[len(h.Segments)-1].From + 1)
		if faults {
			expired = h.Int64N(h.StreamEnd)
		}
		h.Held = &offsets.Range{From: expired * int64(h.IntN(2)), To: h.StreamEnd}
	}
	return h
}

func (h *history) oneIn(n int) bool { return h.IntN(n) == 0 }

func (h *history) add(c content, n int) {
	for range n {
		h.log = append(h.log, c)
	}
}

func (h *history) writeLog() {
	markers, garbage := h.oneIn(2), h.faults && h.oneIn(3)
	for len(h.log) < 2000 {
		h.add(good, 1+h.IntN(40))
		switch {
		case markers && h.oneIn(3):
			h.add(empty, 1)
		case (h.ReadCommitted || h.Cleanup == stream.Compacted) && h.oneIn(10):
			h.add(empty, 1+h.IntN(60))
		case h.Drops && h.oneIn(2):
			h.add(filtered, 1+h.IntN(60))
		case garbage && h.oneIn(5):
			h.add(unreadable, 1+h.IntN(20))
		}
	}
	h.copies = make([]int, len(h.log))
}

// read adds some offsets to a segment, and reports each run of empty ones as a loss, as Pinot may.
func (h *history) read(s *Segment, n int64) {
	runFrom := s.To
	for ; n > 0; n-- {
		h.copies[s.To]++
		if h.log[s.To] == good {
			s.Rows++
			if h.Splits {
				s.Rows += h.Int64N(3)
			}
		}
		if h.log[s.To] != empty {
			if runFrom < s.To && !h.ReadCommitted && h.oneIn(2) {
				s.Jumps = []offsets.Range{{From: runFrom, To: s.To}, {From: runFrom, To: s.To}}
			}
			runFrom = s.To + 1
		}
		s.To++
	}
}

func (h *history) consume() {
	strikes := func() bool { return h.faults && h.oneIn(12) }
	var at int64
	for sequence := 0; at < 1200; sequence++ {
		s := Segment{Name: fmt.Sprint("s", sequence), Sequence: sequence, Created: time.Unix(1, 0), Range: offsets.Range{From: at, To: at}, Replicas: 2}
		if strikes() && sequence > 0 { // it is deleted
			at += 1 + h.Int64N(100)
			continue
		}
		h.read(&s, h.Int64N(100))
		if strikes() {
			jump := offsets.Range{From: s.To, To: s.To + 1 + h.Int64N(100)}
			s.To = jump.To
			h.read(&s, 1+h.Int64N(50))
			s.Jumps = []offsets.Range{jump, jump}
		}
		s.Uncounted = h.oneIn(30)
		h.Segments = append(h.Segments, s)
		at = s.To
		if strikes() {
			at = max(0, at+h.Int64N(200)-100)
		}
	}
	h.openSegment(at)
}

// openSegment counts the rows while the consumer reads on.
func (h *history) openSegment(at int64) {
	s := Segment{Name: "open", Sequence: h.Segments[len(h.Segments)-1].Sequence + 1, Range: offsets.Range{From: at, To: at}, Replicas: 2}
	h.read(&s, h.Int64N(100))
	h.Open = &Sighting{Least: s.To, AllHeard: true}
	for range 2 {
		h.read(&s, h.Int64N(20)*h.Int64N(2))
		h.Open.Rows = append(h.Open.Rows, s.Rows)
	}
	h.read(&s, h.Int64N(20)*h.Int64N(2))
	h.Open.Most = s.To
	s.To, s.Rows = s.From, 0
	h.Segments = append(h.Segments, s)
}

func (h *history) count(r offsets.Range, which func(offset int64) bool) (n int64) {
	for offset := r.From; offset < r.To; offset++ {
		if which(offset) {
			n++
		}
	}
	return n
}

func (h *history) audit(t *testing.T, deep bool) Result {
	records := func(r offsets.Range) int64 {
		if !h.Held.Covers(r) {
			t.Fatalf("it asks for %v, and Kafka holds %v", r, *h.Held)
		}
		return h.count(r, func(offset int64) bool { return h.log[offset] != empty })
	}
	h.HasRecord, h.Records = map[offsets.Range]bool{}, map[offsets.Range]int64{}
	for _, r := range Reconcile(h.Partition).Probes {
		h.HasRecord[r] = records(r) > 0
	}
	for _, r := range Reconcile(h.Partition).Counts {
		if deep {
			h.Records[r] = records(r)
		}
	}
	return Reconcile(h.Partition)
}

func (c Classes) all() []int64 {
	return []int64{c.InPinot, c.NotARecord, c.DroppedByConfig, c.DroppedOtherwise, c.NotYetRead,
		c.MissingRecoverable, c.MissingExpired, c.MissingUnchecked, c.Repeated, c.NotKnown}
}

func eachHistory(t *testing.T, faults bool, check func(h *history, r Result, deep bool) string) {
	for seed := range uint64(5000) {
		h := newHistory(seed, faults)
		for _, deep := range []bool{false, true} {
			r := h.audit(t, deep)
			if wrong := check(h, r, deep); wrong != "" {
				t.Fatalf("seed %d, deep %v: %s\n%+v\n%+v", seed, deep, wrong, h.Partition, r)
			}
		}
	}
}

func TestClassesAddUpToTheOffsets(t *testing.T) {
	var total Classes
	for _, faults := range []bool{false, true} {
		eachHistory(t, faults, func(h *history, r Result, _ bool) string {
			total.Add(r.Classes)
			var sum int64
			for _, n := range r.Classes.all() {
				if n < 0 {
					return "a class is negative"
				}
				sum += n
			}
			if sum != h.StreamEnd || r.Size() != sum {
				return fmt.Sprintf("the classes add up to %d", sum)
			}
			return ""
		})
	}
	for i, n := range total.all() {
		const droppedByConfig = 2 // only retention proves that, and these histories have none
		if (n == 0) != (i == droppedByConfig) {
			t.Errorf("the histories have %d offsets of class %d", n, i)
		}
	}
}

func TestAHistoryWithNoLossReportsNone(t *testing.T) {
	eachHistory(t, false, func(h *history, r Result, deep bool) string {
		for _, f := range r.Findings {
			weight := f.Kind.Explain().Weight
			cannotBeCounted := f.Kind == ShortAndExpired || f.Kind == RowsNotCounted || f.Kind == MaybeDropped && h.Drops || f.Kind == RowsNotOffsets && h.Splits
			if weight > Doubt || weight == Doubt && deep && h.Held != nil && !cannotBeCounted {
				return "it reports " + string(f.Kind)
			}
		}
		return ""
	})
}

func TestWhatIsReportedHasHappened(t *testing.T) {
	eachHistory(t, true, func(h *history, r Result, _ bool) string {
		absent := h.count(r.Range, func(offset int64) bool { return h.copies[offset] == 0 })
		garbage := h.count(r.Range, func(offset int64) bool { return h.log[offset] == unreadable })
		// A jump that is too short to be told from markers shows as dropped records.
		if r.Classes.DroppedOtherwise > garbage+absent {
			return "too many are dropped"
		}
		for _, f := range r.Findings {
			isRange := f.Kind == Hole || f.Kind == Gap || f.Kind == Jump
			if isRange && h.count(f.Range, func(offset int64) bool { return h.copies[offset] > 0 && h.log[offset] == good }) > 0 {
				return fmt.Sprintf("Pinot has records of %v", f.Range)
			}
		}
		return ""
	})
}

func TestALossIsNeverCalledFine(t *testing.T) {
	eachHistory(t, true, func(h *history, r Result, _ bool) string {
		// Without a count in Kafka, the records that the open segment read meanwhile can make up for some.
		finished := offsets.Range{From: 0, To: h.Segments[len(h.Segments)-1].From}
		lost := h.count(finished, func(offset int64) bool {
			return h.log[offset] == unreadable || h.log[offset] == good && h.copies[offset] == 0
		})
		c := r.Classes
		if flagged := c.Missing() + c.DroppedOtherwise + c.NotKnown + c.Repeated; flagged < lost {
			return fmt.Sprintf("%d records are lost, and %d offsets are flagged", lost, flagged)
		}
		return ""
	})
}
