package health

import (
	"cmp"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Finding is what is so of a replica, a partition or a table.
type Finding struct {
	Status Status
	Cause  Cause
	// Also is a second cause, which the evidence cannot tell from the first.
	Also   Cause
	Reason Reason // with Unknown
	// For is how long the cause has lasted, leaving out any time in which it could not be seen.
	For time.Duration
	// Proved is for how long a Stuck cause has had no routine explanation, such as a commit. It is 0 while one is possible.
	Proved   time.Duration
	Evidence string
}

// Explain puts the finding in plain words. It is empty if there is nothing to say.
func (f Finding) Explain() Explanation {
	if f.Status == Unknown {
		return f.Reason.Explain()
	}
	e := f.Cause.Explain()
	if f.Also != "" {
		e.Summary += "; or else " + f.Also.Explain().Summary
	}
	return e
}

func (f Finding) graverThan(other Finding) bool {
	if f.Status != other.Status {
		return f.Status.before(other.Status)
	}
	if f.Cause == other.Cause && f.Reason == other.Reason {
		return f.For > other.For
	}
	return cmp.Or(cmp.Compare(f.Cause.rank(), other.Cause.rank()), cmp.Compare(f.Reason.rank(), other.Reason.rank())) < 0
}

// Stall returns how long there has been work and no progress. It is not known while the status is Unknown.
func (f Finding) Stall() (time.Duration, bool) {
	if f.Status == StalledCommit {
		return f.For, true
	}
	return 0, f.Status != Unknown
}

// An Activity says what a replica is doing, where that is not a fault.
type Activity string

// The activities.
const (
	Moving      Activity = "moving"
	Idle        Activity = "idle"
	Throttled   Activity = "throttled" // asleep between two batches, under its rate limit
	Committing  Activity = "committing"
	Restarting  Activity = "restarting"
	Rebalancing Activity = "rebalancing"
)

// A Table is the verdict on a table. Its Finding is the gravest of its partitions'.
type Table struct {
	Finding
	Partitions []Partition // by id
	// Fresh means that a fault has just appeared, and that a look within seconds would bear it out.
	Fresh bool
}

// A Partition is the verdict on one stream partition. A nil field is unknown.
type Partition struct {
	Finding
	ID int
	// Backfill marks a partition of a backfill stream. It is fed in bursts, with old records, so its lag says nothing of freshness.
	Backfill bool
	// Segment is the newest, and is empty if the partition is missing from Pinot.
	Segment  string
	Sequence int
	Replicas []Replica // by server
	// Clue is not the judge's: whoever observes adds it to a stall, or to dropped records.
	Clue Clue

	// Uneven means that one replica reads on and another stands still, and that nothing shows which is which.
	Uneven bool

	Expected  int
	Consuming *int
	// Lag and LagTime are those of the replica that is furthest behind. A Backfill partition has neither.
	Lag     *int64
	LagTime *time.Duration
	// PausedBacklog is how many offsets have come since a pause. It needs Kafka access.
	PausedBacklog *int64
	Flow          *Flow
	Staleness     Staleness
	// Late is set if records wait long, though the partition is not stalled, and a reason shows.
	Late       *Lateness
	LastCommit Commit
	// RetentionLeft is the time until the stream deletes the oldest record that Pinot has not committed.
	RetentionLeft *time.Duration
	Retention     time.Duration
}

// A Clue says what lies behind a stall, or behind dropped records.
type Clue struct {
	// Exception is the one that Pinot has kept.
	Exception pinot.Exception
	// Search says which log has the exception, and how to find it there. For dropped records, it first says what their form shows.
	Search string
}

// HasException reports whether Pinot has kept one.
func (c Clue) HasException() bool { return c.Exception != pinot.Exception{} }

// replicaOn is zero if the server has no replica that was judged.
func (p *Partition) replicaOn(server string) Replica {
	for i := range p.Replicas {
		if p.Replicas[i].Server == server {
			return p.Replicas[i]
		}
	}
	return Replica{}
}

// ReadsOn estimates how many records a second the table reads on a server.
func (t Table) ReadsOn(server string) (reads float64) {
	for i := range t.Partitions {
		p := &t.Partitions[i]
		switch r := p.replicaOn(server); {
		case p.Flow == nil || r.Lag == nil:
		case *r.Lag*farMore >= *p.Lag:
			reads += p.Flow.Reads
		default:
			reads += p.Flow.Arrives
		}
	}
	return reads
}

// A Replica is the verdict on one server's part in a partition. A nil field is unknown.
type Replica struct {
	Finding
	Server   string
	Activity Activity
	// Consumer is the one that the server should be getting on with. It may be of an older segment than the newest.
	Consumer *pinot.Consumer
	Upstream *int64
	Lag      *int64
	LagTime  *time.Duration
	// Rows is set if the server is silent and the broker has answered in its place. It is the count of the poorest replica.
	Rows *int64
	// Standing is how long the replica has stood still with work to do, even if that is not yet a stall.
	Standing time.Duration
	// Waited is how long records have waited while the offset stood, whatever the verdict. It is nil until two reports show that.
	Waited *time.Duration
	// Barren is zero unless it has read offsets since its last row.
	Barren Barren
	// ErrorSegment is the older segment behind BlockedByErrorSegment.
	ErrorSegment string
	// IsMidway means that it stands in the middle of its segment, with no reason for a commit in sight.
	IsMidway bool
	// isDue means that it stands because its segment should commit.
	isDue bool
}
