package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A live server can be silent about all its consumers of a table. From Pinot 1.0 to 1.4 it is so from the start of any
// segment's build, and for good if that build fails. On Kinesis and Pulsar most releases are always silent.
// The broker can still count the rows, and they are then the witness.

// Unheard returns the newest segments that a live server has CONSUMING, and does not report. Their rows should be counted.
func (o *Observation) Unheard() []pinot.Segment {
	var segments []pinot.Segment
	for id, segment := range o.Ideal.Newest {
		for server := range segment.Replicas {
			if o.isSilent(id, server) {
				segments = append(segments, segment)
				break
			}
		}
	}
	slices.SortFunc(segments, func(a, b pinot.Segment) int { return cmp.Compare(a.Name, b.Name) })
	return segments
}

func (o *Observation) isSilent(id int, server string) bool {
	hasIt := o.Ideal.Newest[id].Replicas[server] == pinot.Consuming && o.ExternalState(id, server) == pinot.Consuming
	return hasIt && !o.Servers[server].Down && len(o.Consumers.Of(id, server)) == 0
}

// A rowCount is what the broker found of a partition's newest segment. It does not say which replica holds which copy.
type rowCount struct {
	segment     string // empty if the rows were not counted
	least, most pinot.Copy
	// grew means that even the poorest replica has more rows than at the last look, or that the segment has been committed since.
	grew bool
}

func (o *Observation) countOf(segment string) rowCount {
	copies := o.Rows[segment]
	if len(copies) == 0 {
		return rowCount{}
	}
	return rowCount{segment: segment, least: pinot.Poorest(copies), most: pinot.Fullest(copies)}
}

func (c rowCount) since(before rowCount) rowCount {
	if before.segment == c.segment {
		c.grew = c.least.Rows > before.least.Rows
	} else {
		c.grew = before.segment != "" && c.segment != ""
	}
	return c
}

// counted reports whether the replica's server is silent, and the broker has answered in its place.
func (s subject) counted() bool { return s.rows.segment != "" && s.isSilent(s.id, s.server) }

// byRows judges a silent replica. If the rows show nothing either, it is left to the next rule.
func byRows(s subject) (Replica, bool) {
	if !s.counted() {
		return pass()
	}
	var reported Replica
	if s.track.reportedFault != nil && s.track.lastSegment() == s.segment.Name {
		reported = *s.track.reportedFault
	}
	why, due := s.whyDue(s.id, s.rows.most.Rows)
	switch {
	case reported.Cause == ConsumerDead && !s.rows.grew:
		return reported, true
	case due:
		return silentAtCommit(s, why)
	case s.rows.grew:
		return well(Moving)
	case reported.Cause != "":
		return reported, true
	case s.silenceIsRoutine():
		return well("")
	}
	return pass()
}

// A build that has failed and an upload that keeps failing look the same. But Pinot lets a live peer
// commit in a dead replica's place after two minutes, so with one that still waits it is the commit that fails.
func silentAtCommit(s subject, why string) (Replica, bool) {
	const evidence = "%s on %s stands at %d rows, and the server does not report it; %s"
	for server := range s.segment.Replicas {
		if peer := s.history.read(s.Observation, s.id, server); peer.consumer != nil && !peer.consumer.Dead {
			return found(CommitFailing, evidence, s.segment.Name, s.server, s.rows.most.Rows, why)
		}
	}
	r, _ := found(ConsumerDead, evidence, s.segment.Name, s.server, s.rows.most.Rows, why)
	r.Also = CommitFailing
	return r, true
}

// silenceIsRoutine lets a replica that was well stay so for one lost reply, or while its server builds another partition's segment.
func (s subject) silenceIsRoutine() bool {
	switch {
	case !s.track.wasClear || !s.Config.StreamOf(s.id).IsKafka():
		return false
	case !s.track.silent:
		return true
	}
	return s.Time.Sub(s.track.silentSince) < s.limits.CommitGrace && s.serverMayBeBuilding()
}

// The replicas that lose a commit build their own copies after the next segment has been opened. The winner reports meanwhile.
func (s subject) serverMayBeBuilding() bool {
	for id, segment := range s.Ideal.Newest {
		_, due := s.whyDue(id, s.countOf(segment.Name).most.Rows)
		justOpened := segment.Sequence > 0 && s.Time.Sub(s.Segments[segment.Name].Created) < s.limits.CommitGrace
		lostCommit := justOpened && len(s.Consumers.List) > 0
		if segment.Replicas[s.server] == pinot.Consuming && (due || lostCommit) {
			return true
		}
	}
	return false
}

// lastRowRead estimates when a silent replica stopped. A consumer that was behind when it opened the segment
// is taken to have stayed as far behind. It is zero if the rows have no times.
func lastRowRead(rows pinot.Copy, created time.Time) time.Time {
	if rows.Rows == 0 {
		return created
	}
	if created.IsZero() || rows.Newest.IsZero() {
		return time.Time{}
	}
	behind := max(0, created.Sub(rows.Oldest))
	return rows.Newest.Add(behind)
}
