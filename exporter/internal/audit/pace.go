package audit

import (
	"sync"
	"time"
)

// A request costs the controller about as much as the metadata of this many segments in one reply.
const segmentsPerRequest = 25

// A Pace spaces the reads of the tables' histories, which cost the controller a read of ZooKeeper for each segment.
type Pace struct {
	// Two lanes, so that a table which has changed does not wait behind all those that are yet to be read.
	routine, changed lane
}

// NewPace gives each of the two lanes half of the rate.
func NewPace(segmentsPerSecond float64) *Pace {
	perSegment := time.Duration(2 * float64(time.Second) / segmentsPerSecond)
	return &Pace{routine: lane{perSegment: perSegment}, changed: lane{perSegment: perSegment}}
}

// A lane lets one table read at a time, and then rests for as long as that read has earned.
type lane struct {
	perSegment time.Duration

	mu        sync.Mutex
	isBusy    bool
	restUntil time.Time
}

// enter never waits. A table that is turned away asks again at its next poll.
func (l *lane) enter() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isBusy || time.Now().Before(l.restUntil) {
		return false
	}
	l.isBusy = true
	return true
}

func (l *lane) leave(segments int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.isBusy = false
	l.restUntil = time.Now().Add(time.Duration(segments) * l.perSegment)
}
