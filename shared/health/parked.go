package health

import (
	"cmp"
	"slices"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// From Pinot 1.6, a server whose heap is nearly full parks all the consumers of its protected tables at once.
// So a consumer that stands still there may be parked, unless another of its table reads on.

// A Protection says whether a server may park a table's consumers. The zero value means that it may not.
type Protection int

// The other values.
const (
	Protected Protection = iota + 1
	ProtectionUnknown
)

// StandingOn names the servers on which a consumer may be frozen. For a healthy table there are none.
func (h *History) StandingOn(o *Observation, limits Limits) []string {
	var servers []string
	for id, segment := range o.Ideal.Newest {
		for server, state := range segment.Replicas {
			if state != pinot.Consuming || slices.Contains(servers, server) {
				continue
			}
			r := h.read(o, id, server)
			standsUnheard := limits.MaxIdle > 0 && o.isSilent(id, server)
			if standsUnheard || (r.consumer != nil && !r.consumer.Dead && r.standsInDoubt(o, limits)) {
				servers = append(servers, server)
			}
		}
	}
	return servers
}

// noteReaders finds the servers on which some consumer has read since the last look. A new segment alone does not count, as a parked consumer commits.
func (h *History) noteReaders(o *Observation) {
	h.readers = nil
	if len(o.Protection) == 0 {
		return
	}
	h.readers = map[string]bool{}
	for _, c := range o.Consumers.List {
		if was := find(h.reported(c.Partition, c.Server), c.Segment); was != nil && was.Offset != c.Offset {
			h.readers[c.Server] = true
		}
	}
}

// mayBeParked adds ConsumerParked to a freeze that cannot be told from it.
func (s subject) mayBeParked(f *Finding) {
	// At the first look that finds it standing, the others may have read before they were parked too.
	stoodAllAlong := s.consumer != nil && s.track.endWhenStopped != nil && !s.track.silent
	if stoodAllAlong && s.history.readers[s.server] {
		s.track.stoodAloneAt = position{s.consumer.Segment, s.consumer.Offset}
	}
	if s.consumer != nil && s.track.stoodAloneAt == (position{s.consumer.Segment, s.consumer.Offset}) {
		return
	}
	switch s.Protection[s.server] {
	case Protected:
		f.Cause = ConsumerParked
		f.Also = cmp.Or(f.Also, ConsumerFrozen)
		f.Evidence += "; OOM protection applies to it, and no other partition is seen to read on that server"
	case ProtectionUnknown:
		f.Also = cmp.Or(f.Also, ConsumerParked)
		f.Evidence += "; whether OOM protection applies to it could not be read"
	}
}
