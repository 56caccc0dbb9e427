package policy

import (
	"slices"
	"strconv"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Baseline is what a partition's newest segment held before an action. Afterwards no replica may hold less.
// An offset says only where a consumer is, so passing a mark does not show that.
type Baseline struct {
	Partition int    `json:"partition"`
	Topic     string `json:"topic,omitempty"`
	Segment   string `json:"segment"`
	Sequence  int    `json:"sequence"`
	// Copy has no rows if the segment held none, or if a person has accepted their loss.
	pinot.Copy
	// Checksum is nil in a baseline of an earlier release, if the rows look too much alike, or if a replica went away while they were sampled.
	Checksum *Checksum `json:"checksum,omitempty"`
	// Offset is how far the copy reached, if offsets have an order.
	Offset *int64 `json:"offset,omitempty"`
	// Behind has the poorer copies of the replicas that the action leaves alone.
	Behind []pinot.Copy `json:"behind,omitempty"`
	// Spreads means that the copy is one that other replicas are to get, so they need not have it if the action fails.
	Spreads bool `json:"spreads,omitempty"`
	// MayGainRows means that dropped records may become rows among the old ones. The checksum then fails, though none is lost.
	MayGainRows bool `json:"may_gain_rows,omitempty"`
	// Jumps means that the action is a skip, so that the next segment does not go on where this one ends.
	Jumps bool `json:"jumps,omitempty"`
}

// Baselines returns what must be there after an action, for each partition of its goals in which it can change what is served.
func Baselines(c Case, a Action, goals []Goal) []Baseline {
	var baselines []Baseline
	for _, goal := range goals {
		isOfGoal := func(p health.Partition) bool { return p.ID == goal.Partition }
		if p, found := find(c.touched(a), isOfGoal); found {
			b := c.baseline(a, p, goal)
			b.Checksum = c.evidenceOn(p).checksumOf(b.Rows)
			b.MayGainRows = a.Passage != nil || (c.asksToReadAgain() && c.evidenceOn(p).dropped() > 0)
			baselines = append(baselines, b)
		}
	}
	return baselines
}

// After a commit every replica must have the fullest copy, and after a stand-down some replica must.
// After a reset the floor is the poorest, unless the replica stands furthest ahead and must therefore have the fullest.
func (c Case) baseline(a Action, p health.Partition, goal Goal) Baseline {
	e := c.evidenceOn(p)
	b := Baseline{Partition: p.ID, Topic: c.Config.StreamOf(p.ID).Topic, Segment: p.Segment, Sequence: p.Sequence}
	if _, accepted := a.LossOf(p.ID); accepted || (a.Passage != nil && a.Passage.DropsRows) {
		return b
	}
	if a.Commits() {
		b.Copy = e.fullest()
		b.Offset = goal.Offset
		b.Spreads = true
		if goal.Jump {
			b.Offset = &e.highestLater
			b.Jumps = true
		}
		return b
	}
	if a.StandsDown() {
		b.Copy = e.fullest()
		b.Offset = new(e.furthest(where(p.Replicas, isLive)))
		b.Behind = where(e.Copies, func(c pinot.Copy) bool { return c.Rows < b.Rows })
		return b
	}
	b.Copy = e.poorest()
	b.Spreads = !slices.ContainsFunc(a.targets(p), func(r health.Replica) bool { return r.Consumer != nil || r.Rows != nil })
	if e.numeric && !slices.ContainsFunc(p.Replicas, isSilent) {
		b.Offset = &e.lowest
	}
	standsAhead := func(r health.Replica) bool {
		return r.Consumer != nil && r.Activity != health.Moving && r.Consumer.Offset == pinot.Offset(strconv.FormatInt(e.highestLater, 10))
	}
	if slices.ContainsFunc(a.targets(p), standsAhead) {
		b.Copy = e.fullest()
		b.Offset = &e.highest
		b.Behind = where(e.Copies, func(c pinot.Copy) bool { return c.Rows < b.Rows })
	}
	return b
}

// ToRecount returns the baselines that must be there now. When the goals were not met, that is those that a replica had and
// may have dropped. A partition with no consumer left cannot be counted, and its goal has failed already.
func ToRecount(baselines []Baseline, progress Progress, look *facts.Look) []Baseline {
	return where(baselines, func(b Baseline) bool {
		countable := look.Failure != "" || look.IsRead(b.Partition)
		return b.Rows > 0 && (progress.Healed || (!b.Spreads && countable && !look.Gone))
	})
}

// StillRead reports whether some replica is on its way through the rows, so that it is too early to count them.
func (b Baseline) StillRead(look *facts.Look) bool {
	p, _ := look.Partition(b.Partition)
	return b.Offset != nil && slices.ContainsFunc(p.Replicas, func(r health.Replica) bool {
		reads := r.Activity == health.Moving || r.Activity == health.Restarting // a restarted server reads its rows again too
		if !reads || r.Consumer == nil {
			return false
		}
		offset, _ := r.Consumer.Offset.Number()
		return offset < *b.Offset
	})
}

// MayStillBeRead is StillRead for a replica with no offset. Too few rows show no loss while they grow.
func (b Baseline) MayStillBeRead(look *facts.Look) bool {
	p, _ := look.Partition(b.Partition)
	return slices.ContainsFunc(p.Replicas, func(r health.Replica) bool { return isSilent(r) && r.Activity == health.Moving })
}

func isSilent(r health.Replica) bool { return r.Rows != nil }

// LeftUnread reports whether no replica can go on to the rest of the rows now, so that too few of them show no loss.
// A pause commits the segment wherever its replay has got to, and leaves the rest to the segment after the resume.
func (b Baseline) LeftUnread(look *facts.Look, segments []facts.Segment) bool {
	committedAll := slices.ContainsFunc(segments, func(s facts.Segment) bool {
		end, committed := s.End.Number()
		return committed && b.Offset != nil && end >= *b.Offset
	})
	stopped := look.Pause.Active || !look.IsRead(b.Partition)
	return stopped && !committedAll
}

// Where returns the segments that should have the rows now. It takes the baseline's segment and those after it.
// A commit at a lower offset leaves some of the rows to the next segment.
func (b Baseline) Where(segments []facts.Segment) []facts.Segment {
	return where(segments, func(s facts.Segment) bool {
		start, _ := s.Start.Number()
		hasSome := s.Name == b.Segment || b.Offset == nil || start < *b.Offset
		return hasSome && !wholly(s.Segment, pinot.Offline)
	})
}

// WithoutGap leaves out the rows that a skip has handed to the backfill. Pinot waits only seconds for the replicas
// to report, so it can commit below one that sleeps under its rate limit. The offsets from there on are in the gap.
func (b Baseline) WithoutGap(segments []facts.Segment) Baseline {
	gap, followed := b.GapAfter(segments)
	if !b.Jumps || !followed || b.Offset == nil {
		return b
	}
	if inGap := min(*b.Offset, gap.From+gap.Records) - gap.From; inGap > 0 {
		b.Rows = max(0, b.Rows-inGap)
		b.Checksum = nil
	}
	return b
}

// GapAfter returns the offsets between the baseline's segment and the next, and whether there is a next.
func (b Baseline) GapAfter(segments []facts.Segment) (Loss, bool) {
	if len(segments) < 2 || segments[0].Name != b.Segment {
		return Loss{}, false
	}
	end := segments[0].End
	if end == "" { // it was never committed, and holds nothing
		end = segments[0].Start
	}
	from, _ := end.Number()
	to, _ := segments[1].Start.Number()
	return b.loss(RecordsExpired).between(from, max(from, to)), true
}

// PassedOver returns the records before a new consumer that stands below its segment's start.
// Its stream ended before that offset, so Kafka's client has gone to the end. Without Kafka access, nothing shows that any earlier.
func (b Baseline) PassedOver(look *facts.Look, segments []facts.Segment) (Loss, bool) {
	for _, consumer := range look.ConsumersOf(b.Partition) {
		offset, numeric := consumer.Offset.Number()
		startsLater := func(s facts.Segment) bool {
			start, _ := s.Start.Number()
			return s.Name == consumer.Segment && start > offset
		}
		if numeric && slices.ContainsFunc(segments, startsLater) {
			loss := b.loss(StreamChanged)
			loss.To = offset
			loss.Records = offset
			loss.PassedOver = true
			return loss, true
		}
	}
	return Loss{}, false
}

func (b Baseline) loss(reason Refusal) Loss {
	return Loss{Partition: b.Partition, Topic: b.Topic, Segment: b.Segment, Sequence: b.Sequence, Reason: reason}
}

// AcceptedLoss returns what has become of a loss that a person accepted. It has not happened
// if the segment is still being consumed, or if the stream turned out to hold all of it.
func (b Baseline) AcceptedLoss(accepted Loss, segments []facts.Segment) (Loss, bool) {
	gap, followed := b.GapAfter(segments)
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
