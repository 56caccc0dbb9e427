package health

import (
	"math"
	"slices"
	"time"
)

// Pinot's API does not say when a commit began. But a consumer reads nothing during one, so the looks that find it standing time it.

// A Commit is for how long a partition's last commit kept it from reading, to within the time between two looks.
type Commit struct {
	Took time.Duration // 0 until there has been one
	// IsBound means that no look saw all of it, and that it took no longer.
	IsBound bool
}

// LastCommit is the longest of the partitions' last commits. One that was timed says more than a bound.
func (t Table) LastCommit() (longest Commit) {
	for i := range t.Partitions {
		c := t.Partitions[i].LastCommit
		isFirstTimed := longest.IsBound && !c.IsBound
		if c.Took > 0 && (longest.Took == 0 || isFirstTimed || (c.IsBound == longest.IsBound && c.Took > longest.Took)) {
			longest = c
		}
	}
	return longest
}

// A commitClock times one partition's commits.
type commitClock struct {
	segment string
	// noted is when a replica was last read.
	noted time.Time
	// wasFirst means that the last look was the first, which cannot tell for how long a consumer has stood.
	wasFirst bool
	// stood is how long the slowest replica had stood before records at the last look, which may turn out to be a commit.
	// sampled is the time that the looks which found it so stand for. Over many commits, that is fair to short ones too.
	stood, sampled time.Duration
	// inCommits is how much of watched went to commits. Both fade with time.
	inCommits, watched time.Duration
	// hasFinished means that a commit has ended in that time.
	hasFinished bool
	last        Commit
}

const (
	// A consumer that has records before it makes a row more often than this.
	longestBetweenRows = time.Second
	commitsFadeIn      = 10 * time.Minute
)

// note takes the slowest replica, and the time since the last look.
func (c *commitClock) note(o *Observation, r Replica, elapsed time.Duration) {
	fade := math.Exp(-elapsed.Seconds() / commitsFadeIn.Seconds())
	c.watched = time.Duration(fade*float64(c.watched)) + elapsed
	c.inCommits = time.Duration(fade * float64(c.inCommits))
	if isNext := c.segment != "" && r.Consumer.Segment != c.segment; isNext {
		c.finish(o.Time.Sub(o.Segments[r.Consumer.Segment].Created), elapsed, o.Time.Sub(c.noted))
	}
	c.noted = o.Time
	c.wasFirst = elapsed == 0
	hasMoved := r.Activity == Moving
	c.segment = r.Consumer.Segment
	sinceLastRow := o.Time.Sub(r.Consumer.LastRow)
	mayBeCommitting := *r.Lag > 0 && r.Activity != Throttled && (r.isDue || r.Status != StalledCommit)
	switch {
	case mayBeCommitting && !hasMoved:
		c.stood += elapsed
		c.sampled += elapsed
	case mayBeCommitting && !r.Consumer.LastRow.IsZero() && sinceLastRow > longestBetweenRows:
		c.stood = min(sinceLastRow, elapsed)
		c.sampled = elapsed
	default:
		c.stood = 0
		c.sampled = 0
	}
}

// finish takes the age of the next segment, which is far too great if its metadata has not been read.
// unseen is longer than elapsed if some looks read no replica, as while a server before Pinot 1.5 builds.
func (c *commitClock) finish(nextAge, elapsed, unseen time.Duration) {
	c.inCommits += c.sampled
	c.hasFinished = true
	switch {
	case c.wasFirst:
	case c.stood == 0 || unseen > elapsed:
		c.last = Commit{Took: c.stood + unseen, IsBound: true}
	case nextAge >= 0 && nextAge <= elapsed:
		c.last = Commit{Took: c.stood + elapsed - nextAge}
	default:
		c.last = Commit{Took: c.stood + elapsed/2}
	}
}

// share is that of the time since the partition last kept up. A commit counts before it has ended if it is due,
// or if the replica has just stopped for far longer than it takes between two rows.
func (c *commitClock) share(r Replica, flow Flow) float64 {
	const farLonger = 10
	inCommits := c.inCommits
	if r.isDue || (r.Activity == Moving && c.stood.Seconds()*flow.Reads > farLonger) {
		inCommits += c.sampled
	}
	if c.watched == 0 {
		return 0
	}
	return min(1, inCommits.Seconds()/c.watched.Seconds())
}

func (c *commitClock) noteKeptUp() {
	c.inCommits = 0
	c.watched = 0
	c.hasFinished = false
}

// IsCommittingOn reports whether some replica on a server stands still for what may be a commit.
func (t Table) IsCommittingOn(server string) bool {
	return slices.ContainsFunc(t.Partitions, func(p Partition) bool { return p.replicaOn(server).Activity == Committing })
}
