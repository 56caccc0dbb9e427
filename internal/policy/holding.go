package policy

import (
	"slices"
	"strconv"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Holding is what a partition's newest segment held before an action. Afterwards no replica may hold less.
// An offset says only where a consumer is, so passing a mark does not show that.
type Holding struct {
	Partition int    `json:"partition"`
	Topic     string `json:"topic,omitempty"`
	Segment   string `json:"segment"`
	Sequence  int    `json:"sequence"`
	// Copy has no rows if the segment held none, or if a person has accepted their loss.
	pinot.Copy
	// Checksum is nil in a holding of an earlier release, if the rows look too much alike, or if a replica went away while they were sampled.
	Checksum *Checksum `json:"checksum,omitempty"`
	// Offset is how far the copy reached, if offsets have an order.
	Offset *int64 `json:"offset,omitempty"`
	// Behind has the poorer copies of the replicas that the action leaves alone.
	Behind []pinot.Copy `json:"behind,omitempty"`
	// Spreads means that the copy is one that other replicas are to get, so they need not have it if the action fails.
	Spreads bool `json:"spreads,omitempty"`
	// Jumps means that the action is a skip, so that the next segment does not go on where this one ends.
	Jumps bool `json:"jumps,omitempty"`
}

// Holdings returns what must be there after an action, for each partition of its goals in which it can change what is served.
func Holdings(c Case, a Action, goals []Goal) []Holding {
	var holdings []Holding
	for _, goal := range goals {
		isOfGoal := func(p health.Partition) bool { return p.ID == goal.Partition }
		if slices.ContainsFunc(c.touched(a), isOfGoal) {
			p, _ := c.partition(goal.Partition)
			h := c.holding(a, p, goal)
			h.Checksum = c.evidenceOn(p).checksumOf(h.Rows)
			holdings = append(holdings, h)
		}
	}
	return holdings
}

// After a commit every replica must have the fullest copy, and after a stand-down some replica must.
// After a reset the floor is the poorest, unless the replica stands furthest ahead and must therefore have the fullest.
func (c Case) holding(a Action, p health.Partition, goal Goal) Holding {
	e := c.evidenceOn(p)
	h := Holding{Partition: p.ID, Topic: c.Config.StreamOf(p.ID).Topic, Segment: p.Segment, Sequence: p.Sequence}
	if _, accepted := a.LossOf(p.ID); accepted {
		return h
	}
	if a.Commits() {
		h.Copy = e.fullest()
		h.Offset = goal.Offset
		h.Spreads = true
		if goal.Jump {
			h.Offset = &e.highestLater
			h.Jumps = true
		}
		return h
	}
	if a.StandsDown() {
		h.Copy = e.fullest()
		h.Offset = new(e.furthest(where(p.Replicas, isLive)))
		h.Behind = where(e.Copies, func(c pinot.Copy) bool { return c.Rows < h.Rows })
		return h
	}
	h.Copy = e.poorest()
	h.Spreads = !slices.ContainsFunc(a.targets(p), func(r health.Replica) bool { return r.Consumer != nil || r.Rows != nil })
	if e.numeric && !slices.ContainsFunc(p.Replicas, isSilent) {
		h.Offset = &e.lowest
	}
	standsAhead := func(r health.Replica) bool {
		return r.Consumer != nil && r.Activity != health.Moving && r.Consumer.Offset == pinot.Offset(strconv.FormatInt(e.highestLater, 10))
	}
	if slices.ContainsFunc(a.targets(p), standsAhead) {
		h.Copy = e.fullest()
		h.Offset = &e.highest
		h.Behind = where(e.Copies, func(c pinot.Copy) bool { return c.Rows < h.Rows })
	}
	return h
}

// ToRecount returns the holdings that must be there now. When the goals were not met, that is those that a replica had and
// may have dropped. A partition with no consumer left cannot be counted, and its goal has failed already.
func ToRecount(holdings []Holding, progress Progress, look *observe.Look) []Holding {
	return where(holdings, func(h Holding) bool {
		countable := look.Failure != "" || look.IsRead(h.Partition)
		return h.Rows > 0 && (progress.Healed || (!h.Spreads && countable && !look.Gone))
	})
}

// StillRead reports whether some replica is on its way through the rows, so that it is too early to count them.
func (h Holding) StillRead(look *observe.Look) bool {
	p, _ := Case{Look: look}.partition(h.Partition)
	return h.Offset != nil && slices.ContainsFunc(p.Replicas, func(r health.Replica) bool {
		reads := r.Activity == health.Moving || r.Activity == health.Restarting // a restarted server reads its rows again too
		if !reads || r.Consumer == nil {
			return false
		}
		offset, _ := r.Consumer.Offset.Number()
		return offset < *h.Offset
	})
}

// MayStillBeRead is StillRead for a replica with no offset. Too few rows show no loss while they grow.
func (h Holding) MayStillBeRead(look *observe.Look) bool {
	p, _ := Case{Look: look}.partition(h.Partition)
	return slices.ContainsFunc(p.Replicas, func(r health.Replica) bool { return isSilent(r) && r.Activity == health.Moving })
}

func isSilent(r health.Replica) bool { return r.Rows != nil }

// LeftUnread reports whether no replica can go on to the rest of the rows now, so that too few of them show no loss.
// A pause commits the segment wherever its replay has got to, and leaves the rest to the segment after the resume.
func (h Holding) LeftUnread(look *observe.Look, segments []observe.Segment) bool {
	committedAll := slices.ContainsFunc(segments, func(s observe.Segment) bool {
		end, committed := s.End.Number()
		return committed && h.Offset != nil && end >= *h.Offset
	})
	stopped := look.Pause.Active || !look.IsRead(h.Partition)
	return stopped && !committedAll
}

// Where returns the segments that should have the rows now. It takes the holding's segment and those after it.
// A commit at a lower offset leaves some of the rows to the next segment.
func (h Holding) Where(segments []observe.Segment) []observe.Segment {
	return where(segments, func(s observe.Segment) bool {
		start, _ := s.Start.Number()
		hasSome := s.Name == h.Segment || h.Offset == nil || start < *h.Offset
		return hasSome && !wholly(s.Segment, pinot.Offline)
	})
}

// WithoutGap leaves out the rows that a skip has handed to the backfill. Pinot waits only seconds for the replicas
// to report, so it can commit below one that sleeps under its rate limit. The offsets from there on are in the gap.
func (h Holding) WithoutGap(segments []observe.Segment) Holding {
	gap, followed := h.GapAfter(segments)
	if !h.Jumps || !followed || h.Offset == nil {
		return h
	}
	if inGap := min(*h.Offset, gap.From+gap.Records) - gap.From; inGap > 0 {
		h.Rows = max(0, h.Rows-inGap)
		h.Checksum = nil
	}
	return h
}

// GapAfter returns the offsets between the holding's segment and the next, and whether there is a next.
func (h Holding) GapAfter(segments []observe.Segment) (Loss, bool) {
	if len(segments) < 2 || segments[0].Name != h.Segment {
		return Loss{}, false
	}
	end := segments[0].End
	if end == "" { // it was never committed, and holds nothing
		end = segments[0].Start
	}
	from, _ := end.Number()
	to, _ := segments[1].Start.Number()
	return h.loss(RecordsExpired).between(from, max(from, to)), true
}

// PassedOver returns the records before a new consumer that stands below its segment's start.
// Its stream ended before that offset, so Kafka's client has gone to the end. Without Kafka access, nothing shows that any earlier.
func (h Holding) PassedOver(look *observe.Look, segments []observe.Segment) (Loss, bool) {
	for _, consumer := range look.ConsumersOf(h.Partition) {
		offset, numeric := consumer.Offset.Number()
		startsLater := func(s observe.Segment) bool {
			start, _ := s.Start.Number()
			return s.Name == consumer.Segment && start > offset
		}
		if numeric && slices.ContainsFunc(segments, startsLater) {
			loss := h.loss(StreamChanged)
			loss.To = offset
			loss.Records = offset
			loss.PassedOver = true
			return loss, true
		}
	}
	return Loss{}, false
}

func (h Holding) loss(reason Refusal) Loss {
	return Loss{Partition: h.Partition, Topic: h.Topic, Segment: h.Segment, Sequence: h.Sequence, Reason: reason}
}

// AcceptedLoss returns what has become of a loss that a person accepted. It has not happened
// if the segment is still being consumed, or if the stream turned out to hold all of it.
func (h Holding) AcceptedLoss(accepted Loss, segments []observe.Segment) (Loss, bool) {
	gap, followed := h.GapAfter(segments)
	switch {
	case !followed:
		return accepted, len(segments) > 0 && wholly(segments[0].Segment, pinot.Offline)
	case !accepted.showsAtSeam():
		return accepted, true
	case accepted.Exact:
		return accepted.between(accepted.From, max(accepted.To, gap.To)), true
	}
	return gap, gap.Records > 0
}
