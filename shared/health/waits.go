package health

import "time"

// waits dates the records of one partition.
type waits struct {
	*Observation
	limits    Limits
	partition *Partition
	ends      streamEnds
	end       int64
	knowsEnd  bool
}

// at returns for how long the record at a front has waited.
func (w waits) at(f front) Staleness {
	record, isProbed := w.Records[Probe{w.partition.ID, f.offset}]
	_, asksKafka := w.Held(w.partition.ID)
	switch {
	case w.knowsEnd && f.offset > w.end && !f.moved: // it is not this stream's offset
		return Staleness{}
	case isProbed && !record.Found, !isProbed && w.isAtEnd(f):
		return Staleness{HasMost: true}
	case isProbed:
		f.offset = max(f.offset, record.Offset) // past any markers
		return w.byStamp(w.byEnds(f, 0), f, record.Time)
	case asksKafka && f.moved:
		return w.byStamp(w.byEnds(f, w.limits.MarkerLag), f, f.lastRowStamp())
	}
	s := w.belowStamp(w.byEnds(f, w.limits.MarkerLag), f.lastRowStamp())
	switch mayBeAborted := w.Config.StreamOf(w.partition.ID).ReadCommitted && !f.moved && !f.mayBeAsleep; {
	case mayBeAborted:
		s.AtLeast = 0
	case !asksKafka && !s.isNarrow():
		s.AtLeast = max(s.AtLeast, min(w.ageOfBacklog(f), s.AtMost))
	}
	return s
}

// byEnds goes by when the stream's end was seen to pass the front. So many offsets after that may hold no record.
func (w waits) byEnds(f front, markers int64) Staleness {
	s := Staleness{AtLeast: w.ends.shortestWait(f.offset+markers, w.Time), Grows: !f.moved && !f.isFirst}
	s.AtMost, s.HasMost = w.ends.longestWait(f.offset, w.Time)
	return s
}

// belowStamp lowers the upper bound, as a record is not stamped after it has come, nor before the one ahead of it.
// A stamp that the lower bound belies is from a clock that is ahead.
func (w waits) belowStamp(s Staleness, stamp time.Time) Staleness {
	age := w.Time.Sub(stamp)
	if stamp.IsZero() || age < s.AtLeast-exactWithin {
		return s
	}
	if age = max(age, s.AtLeast); !s.HasMost || age < s.AtMost {
		s.AtMost = age
		s.HasMost = true
	}
	return s
}

// byStamp takes the stamp of the front's own record for its arrival, unless something speaks against that.
func (w waits) byStamp(s Staleness, f front, stamp time.Time) Staleness {
	age := w.Time.Sub(stamp)
	fitsEnds := !stamp.IsZero() && age >= s.AtLeast-exactWithin && (!s.HasMost || age <= s.AtMost+exactWithin)
	if !fitsEnds {
		return s
	}
	clock := stampsAreArrivals
	if cameUnseen := !s.HasMost; cameUnseen {
		clock = w.producersClock(f, age)
	}
	if clock != stampsAreAhead {
		s = w.belowStamp(s, stamp)
	}
	if clock == stampsAreArrivals {
		s.AtLeast = s.AtMost
	}
	return s
}

// A live consumer stays one offset short of the marker that ends a transaction.
func (w waits) isAtEnd(f front) bool {
	marker := int64(0)
	if f.consumer != nil && !f.consumer.Dead {
		marker = 1
	}
	return w.knowsEnd && w.end-f.offset <= marker
}

// Pinot gives the time of the last row, and how old its record was then. The server's clock is in both, and drops out.
func (f front) lastRowStamp() time.Time {
	if f.consumer == nil || f.consumer.AvailabilityLag == nil {
		return time.Time{}
	}
	return f.consumer.LastRow.Add(-*f.consumer.AvailabilityLag)
}

// A clock says what a producer's stamps are worth.
type clock int

const (
	stampsAreArrivals clock = iota
	stampsMayBeOlder
	stampsAreAhead
)

// producersClock is for a record that came before we watched. It goes by the first record that came after. If none has, the stamps are believed.
func (w waits) producersClock(f front, age time.Duration) clock {
	witness, _ := w.ends.witness(f.offset)
	record, isProbed := w.Records[Probe{w.partition.ID, witness.offset}]
	hasCome := w.end > witness.offset
	retention := w.topic(w.partition.ID).Retention
	switch {
	case hasCome && !record.Time.IsZero() && w.Time.Sub(record.Time) < w.ends.shortestWait(record.Offset, w.Time)-exactWithin:
		return stampsAreAhead
	case hasCome && !record.Time.IsZero() && witness.last().Sub(record.Time) > exactWithin:
		return stampsMayBeOlder
	case hasCome && !isProbed, !hasCome && witness.stood == 0, retention > 0 && age > retention:
		return stampsMayBeOlder
	}
	return stampsAreArrivals
}

// ageOfBacklog is for one that came while we did not watch, where Kafka cannot be asked. The last row's stamp may be far older
// than its record, so it counts only as far as the producer would need to write such a backlog.
func (w waits) ageOfBacklog(f front) time.Duration {
	flow := w.partition.Flow
	backlog := w.end - f.offset
	if flow == nil || !w.knowsEnd || backlog <= w.limits.MarkerLag || f.lastRowStamp().IsZero() {
		return 0
	}
	age := *f.consumer.AvailabilityLag
	if flow.Arrives*age.Seconds() > float64(backlog) {
		return time.Duration(float64(backlog) / flow.Arrives * float64(time.Second))
	}
	return age
}
