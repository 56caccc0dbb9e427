package health

import (
	"slices"
	"time"
)

// A record's time stamp is whatever its producer chose, often the time of the event. So it can be far older than the
// record's wait. The ends of the stream that we have seen bound that wait: a record came after any end at or before it.
type streamEnds []streamEnd

type streamEnd struct {
	offset int64
	seen   time.Time
}

const mostStreamEnds = 32

// add notes the stream's end, and forgets the ends that no replica at or after the offset slowest has use for.
func (ends streamEnds) add(end streamEnd, slowest int64) streamEnds {
	ends = slices.DeleteFunc(ends, func(e streamEnd) bool { return e.offset >= end.offset })
	ends = append(ends, end)
	for len(ends) > 1 && ends[1].offset <= slowest {
		ends = slices.Delete(ends, 0, 1)
	}
	if len(ends) <= mostStreamEnds {
		return ends
	}
	closest := 1
	span := func(i int) time.Duration { return ends[i+1].seen.Sub(ends[i-1].seen) }
	for i := 2; i < len(ends)-1; i++ {
		if span(i) < span(closest) {
			closest = i
		}
	}
	return slices.Delete(ends, closest, closest+1)
}

// longestWait returns the most that the record at an offset can have waited, if that is known.
func (ends streamEnds) longestWait(offset int64, now time.Time) (time.Duration, bool) {
	for _, end := range slices.Backward(ends) {
		if end.offset <= offset {
			return now.Sub(end.seen), true
		}
	}
	return 0, false
}

func (t *partitionTrack) noteStreamEnd(now time.Time, subjects []subject) {
	var ends, offsets []int64
	for _, s := range subjects {
		if s.upstream != nil {
			ends = append(ends, *s.upstream)
			offsets = append(offsets, s.offset)
		}
	}
	if len(ends) > 0 {
		t.ends = t.ends.add(streamEnd{slices.Max(ends), now}, slices.Min(offsets))
	}
}
