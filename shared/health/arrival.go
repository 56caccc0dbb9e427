package health

import (
	"slices"
	"time"
)

// A record's time stamp is whatever its producer chose, often the time of the event. So it can be far older than the
// record's wait. The ends of the stream that we have seen bound that wait: a record came after any end at or before it,
// and before any end beyond it.
type streamEnds []streamEnd

type streamEnd struct {
	offset int64
	// first is when it was first seen, and stood for how long after that.
	first time.Time
	stood time.Duration
}

func (e streamEnd) last() time.Time { return e.first.Add(e.stood) }

const mostStreamEnds = 32

// add notes the stream's end, and forgets the ends that no replica at or after the offset slowest has use for.
func (ends streamEnds) add(offset int64, now time.Time, slowest int64) streamEnds {
	ends = slices.DeleteFunc(ends, func(e streamEnd) bool { return e.offset > offset })
	if newest := len(ends) - 1; newest >= 0 && ends[newest].offset == offset {
		ends[newest].stood = now.Sub(ends[newest].first)
	} else {
		ends = append(ends, streamEnd{offset: offset, first: now})
	}
	for len(ends) > 1 && ends[1].offset <= slowest {
		ends = slices.Delete(ends, 0, 1)
	}
	if len(ends) <= mostStreamEnds {
		return ends
	}
	closest := 1
	span := func(i int) time.Duration { return ends[i+1].first.Sub(ends[i-1].last()) }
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
			return now.Sub(end.last()), true
		}
	}
	return 0, false
}

// shortestWait returns the least that the record at an offset has waited.
func (ends streamEnds) shortestWait(offset int64, now time.Time) time.Duration {
	for _, end := range ends {
		if end.offset > offset {
			return now.Sub(end.first)
		}
	}
	return 0
}

// witness returns an offset whose record came after a time that we know, for when the record at a lower one came before we watched.
// Its time stamp shows whether the producer's stamps are times of arrival.
func (ends streamEnds) witness(offset int64) (streamEnd, bool) {
	if len(ends) == 0 || ends[0].offset <= offset {
		return streamEnd{}, false
	}
	return ends[0], true
}
