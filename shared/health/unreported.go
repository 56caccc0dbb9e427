package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// Where nobody says where the stream ends, two things can still show that records wait: a user's word that the
// table is never idle, and a peer's rows.

// standsThoughNeverIdle takes the user's word for it that records have come.
func standsThoughNeverIdle(s subject) (Replica, bool) {
	if !s.standsUnexplained() {
		return pass()
	}
	if s.consumer != nil {
		if r, due := waitingToCommit(s); due {
			return r, true
		}
	}
	r, _ := found(ConsumerFrozen, "%s on %s reads nothing, and the table is declared never idle for longer than %s", s.segment.Name, s.server, s.limits.MaxIdle)
	switch {
	case s.consumer != nil:
		anyFreeze, _ := frozen(s)
		r.Also = anyFreeze.Also
	case s.Config.StreamOf(s.id).FlushTimeIsGuess:
		r.Also = CommitFailing
	}
	return r, true
}

// standsUnexplained reports whether a replica of a table that is never idle stands still, and no offset says whether records wait.
func (s subject) standsUnexplained() bool {
	switch {
	case s.limits.MaxIdle == 0 || s.history.partition(s.id).standingCopy.leftBehind:
		return false
	case s.consumer == nil:
		return s.counted() && !s.Config.StreamOf(s.id).IsKafka()
	}
	endIsUnknown := s.lag == nil && !s.work(s.Observation, s.limits)
	return endIsUnknown && !s.moved && !s.consumer.Dead && s.topic(s.id).Error == ""
}

// weighIdleness is weigh for a replica that standsUnexplained. Until the declared time has passed, it may be idle.
func (s subject) weighIdleness(f Finding, dated bool) Finding {
	weighed := s.limits.weigh(f, &s.track.episode, max(s.limits.MaxIdle, s.limits.CommitGrace), dated)
	if weighed.Status == Unknown {
		weighed.Reason = NoStreamOffsets
	}
	return weighed
}

// A standingCopy follows the poorest copy of a segment for as long as its rows stay the same.
type standingCopy struct {
	segment string
	poorest pinot.Copy
	// fullest is the most rows that any copy had when the poorest was first seen, and ahead the most since.
	fullest, ahead int64
	// leftBehind means that another copy had grown by the look before, so records have waited for this one.
	// One look does not show that, as a record can come between its queries.
	leftBehind bool
	// missed counts the looks in a row that did not find the copy.
	missed int
}

// The broker picks the replica for each query, so a look can miss a copy.
const mostMissedLooks = 3

func (c standingCopy) after(newest string, rows rowCount) standingCopy {
	sameSegment := newest == c.segment
	switch {
	case sameSegment && rows.segment == "": // they were not counted
		return c
	case sameSegment && rows.least.Rows == c.poorest.Rows:
		c.missed = 0
		c.leftBehind = c.ahead > c.fullest
		c.ahead = max(c.ahead, rows.most.Rows)
		return c
	case sameSegment && c.leftBehind && rows.least.Rows >= c.ahead && c.missed < mostMissedLooks:
		c.missed++
		return c
	}
	return standingCopy{segment: rows.segment, poorest: rows.least, fullest: rows.most.Rows}
}

func (c standingCopy) evidence() string {
	return fmt.Sprintf("a replica of %s stands at %d rows while another has read on to %d; Pinot does not say which", c.segment, c.poorest.Rows, c.ahead)
}

// stoodFor dates the standstill from the copy's rows, if they have times. A copy that was level with the others at first may have been idle until then.
func (c standingCopy) stoodFor(o *Observation, maxIdle time.Duration) (time.Duration, bool) {
	stopped := o.idleSince(c.poorest, c.segment)
	age := o.Time.Sub(stopped)
	wasNotIdle := c.fullest > c.poorest.Rows || (maxIdle > 0 && age >= maxIdle)
	return age, !stopped.IsZero() && wasNotIdle
}

// idleSince is the latest time at which a copy can have got its last row, or zero.
func (o *Observation) idleSince(rows pinot.Copy, segment string) time.Time {
	read := lastRowRead(rows, o.Segments[segment].Created)
	if read.IsZero() || rows.Rows == 0 {
		return read
	}
	return read.Add(o.RowsTimeUnit)
}

// StillInDoubt leaves out the doubts that growing rows have settled, on a stream whose consumers are not asked for.
func (h *History) StillInDoubt(o *Observation, doubts []int) []int {
	return slices.DeleteFunc(slices.Clone(doubts), func(id int) bool {
		segment := o.Ideal.Newest[id]
		allConsume := segment.Count(pinot.Consuming) == len(segment.Replicas) && len(o.Committing[id]) == 0
		return allConsume && !o.Config.StreamOf(id).IsKafka() && o.countOf(segment.Name).since(h.partition(id).rows).grew
	})
}
