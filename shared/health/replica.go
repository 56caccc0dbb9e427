package health

import (
	"fmt"
	"slices"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A subject is one replica under judgement.
type subject struct {
	reading
	*Observation
	limits  Limits
	history *History
	track   *replicaTrack
	segment pinot.Segment // the newest, as the ideal state has it
	rows    rowCount
}

// replicaRules run in order; the first that has something to say wins.
var replicaRules = []func(subject) (Replica, bool){
	offline,
	serverDown,
	inError,
	halfCommitted,
	byRows,
	standsThoughNeverIdle,
	unreported,
	threadDead,
	moving,
	outOfRange,
	nothingToRead,
	waitingToCommit,
	onlyTransactions,
	waitingForErrorSegment,
	frozen,
}

func found(cause Cause, format string, args ...any) (Replica, bool) {
	return Replica{Finding: Finding{Status: StalledCommit, Cause: cause, Evidence: fmt.Sprintf(format, args...)}}, true
}

func unknown(reason Reason, format string, args ...any) (Replica, bool) {
	return Replica{Finding: Finding{Status: Unknown, Reason: reason, Evidence: fmt.Sprintf(format, args...)}}, true
}

func well(activity Activity) (Replica, bool) {
	return Replica{Finding: Finding{Status: Healthy}, Activity: activity}, true
}

func pass() (Replica, bool) { return Replica{}, false }

// A server whose consume loop throws asks the controller to take its replica OFFLINE.
func offline(s subject) (Replica, bool) {
	switch {
	case s.segment.Replicas[s.server] != pinot.Offline:
		return pass()
	case s.segment.Count(pinot.Consuming) == 0:
		return found(AllReplicasOffline, "%s is OFFLINE on every server", s.segment.Name)
	}
	return found(SomeReplicasOffline, "%s is OFFLINE on %s", s.segment.Name, s.server)
}

func serverDown(s subject) (Replica, bool) {
	if s.consumer != nil || !s.Servers[s.server].Down {
		return pass()
	}
	return found(ServerDown, "%s is not connected to ZooKeeper", s.server)
}

func inError(s subject) (Replica, bool) {
	if s.ExternalState(s.id, s.server) != pinot.Error || s.moved {
		return pass()
	}
	return found(ReplicaError, "%s is in ERROR on %s", s.segment.Name, s.server)
}

// A commit writes the segment's metadata first and the ideal state last.
func halfCommitted(s subject) (Replica, bool) {
	status := s.Segments[s.segment.Name].Status
	if s.moved || status == "" || status == pinot.InProgress {
		return pass()
	}
	return found(CommitHalfFinished, "%s is %s in its metadata and CONSUMING in the ideal state", s.segment.Name, status)
}

// A server that cannot get one offset from the stream reports none of its consumers.
func unreported(s subject) (Replica, bool) {
	isConsuming := s.ExternalState(s.id, s.server) == pinot.Consuming
	switch kind := s.Config.StreamOf(s.id).Type; {
	case s.consumer != nil:
		return pass()
	case s.topic(s.id).Error != "":
		return unknown(StreamUnreachable, "%s", s.topic(s.id).Error)
	case isConsuming && s.Unasked != "":
		return unknown(ServersNotAnswering, "%s", s.Unasked)
	case isConsuming && (kind == "kinesis" || kind == "pulsar"):
		if s.RowsFailure != "" {
			return unknown(s.RowsFailure, "the rows could not be counted: %s", s.RowsError)
		}
		return unknown(NoStreamOffsets, "no new rows show, and nothing says whether this %s stream has more", kind)
	case isConsuming && s.justRolledOver():
		return well(Committing)
	case isConsuming:
		return unknown(ServersNotAnswering, "%s has %s CONSUMING, but does not report it", s.server, s.segment.Name)
	}
	_, known := s.Servers[s.server]
	if was := s.history.outages[s.server]; !known && was.down && !was.over {
		return unknown(ReadFailed, "%s was down, and the live servers could not be listed", s.server)
	}
	r, _ := found(ConsumerNotStarted, "%s has not taken up %s", s.server, s.segment.Name)
	if first := s.troubleOf(ConsumerNotStarted).segment; first != s.segment.Name {
		r.Evidence += ", nor any segment since " + first
	}
	if !known {
		r.Also = ServerDown
	}
	return r, true
}

// The consumers are read before the external view, and a successor may start in between.
func (s subject) justRolledOver() bool {
	last := s.track.consumers
	return s.track.wasClear && !s.track.silent && s.track.stuck.segment == "" && len(last) > 0 && last[len(last)-1].Sequence < s.segment.Sequence
}

func threadDead(s subject) (Replica, bool) {
	if !s.consumer.Dead {
		return pass()
	}
	return found(ConsumerDead, "%s on %s is NOT_CONSUMING at offset %s", s.consumer.Segment, s.server, s.consumer.Offset)
}

func moving(s subject) (Replica, bool) {
	if !s.moved {
		return pass()
	}
	return well(Moving)
}

func outOfRange(s subject) (Replica, bool) {
	if s.lag != nil && *s.lag < 0 {
		return found(OffsetAheadOfStream, "%s is at offset %d, and the stream ends at %d", s.server, s.offset, *s.upstream)
	}
	// Retention takes a quiet partition's last marker too, which leaves an idle consumer just short of the start.
	if held, ok := s.Held(s.id); ok && s.lag != nil && held.From-s.offset > s.limits.MarkerLag {
		return found(OffsetBehindRetention, "%s is at offset %d, and the stream starts at %d", s.server, s.offset, held.From)
	}
	return pass()
}

func nothingToRead(s subject) (Replica, bool) {
	switch {
	case s.work(s.Observation, s.limits):
		return pass()
	case s.lag != nil:
		return well(Idle)
	case s.topic(s.id).Error != "":
		return unknown(StreamUnreachable, "%s", s.topic(s.id).Error)
	case s.first:
		return unknown(TooEarly, "")
	}
	return unknown(NoStreamOffsets, "%s stands at offset %s", s.server, s.consumer.Offset)
}

func (s subject) standing() string {
	waiting := s.behindPeer
	if s.lag != nil {
		waiting = *s.lag
	}
	return fmt.Sprintf("%s on %s stands at offset %d with %d records waiting", s.consumer.Segment, s.server, s.offset, waiting)
}

// Replicas stop reading when their segment is due, and say CONSUMING for as long as its commit takes or fails.
func waitingToCommit(s subject) (Replica, bool) {
	metadata := s.Segments[s.segment.Name]
	start, _ := metadata.Start.Number()
	read := s.offset - start // more than the rows, if some records were dropped
	if s.consumer.Segment != s.segment.Name || s.peerLeftUs() {
		return pass()
	}
	why, due := s.whyDue(s.id, read)
	if !due {
		return pass()
	}
	r, _ := found(CommitFailing, "%s; %s", s.standing(), why)
	if read != metadata.FlushRows {
		r.Also = ConsumerFrozen
	}
	return r, true
}

// whyDue says why a partition's newest segment should commit, once so much has been read into it.
func (s subject) whyDue(id int, read int64) (why string, due bool) {
	name := s.Ideal.Newest[id].Name
	metadata := s.Segments[name]
	switch {
	case metadata.FlushRows > 0 && read >= metadata.FlushRows:
		return fmt.Sprintf("it has reached its flush threshold of %d rows", metadata.FlushRows), true
	case slices.Contains(s.Jobs.ForceCommitted, name) || slices.Contains(s.history.sealing, name):
		return "it has been told to commit", true
	case read > 0 && !metadata.Created.IsZero() && s.Time.Sub(metadata.Created) >= s.Config.StreamOf(id).FlushTime:
		return "its flush time has passed", true
	}
	return "", false
}

// peerLeftUs rules a commit out: for one, every replica stops, and those behind are told to catch up.
// A peer on a later segment does not, since a replica that lost the commit still has to build or download its copy.
func (s subject) peerLeftUs() bool {
	if s.consumer == nil {
		return s.track.leftBehindIn == s.segment.Name
	}
	return s.peerReadsOn() || s.track.leftBehindIn == s.consumer.Segment
}

func (s subject) peerReadsOn() bool {
	for server := range s.segment.Replicas {
		peer := s.history.read(s.Observation, s.id, server)
		if peer.moved && peer.consumer.Segment == s.consumer.Segment && peer.offset > s.offset {
			return true
		}
	}
	return false
}

// Pinot's offset does not step over aborted records until a committed one follows them.
func onlyTransactions(s subject) (Replica, bool) {
	_, probed := s.Records[Probe{s.id, s.offset}]
	if probed || !s.Config.StreamOf(s.id).ReadCommitted || s.behindPeer > s.limits.MarkerLag {
		return pass()
	}
	return unknown(BacklogUnconfirmed, "%s", s.standing())
}

// Dedup and partial-upsert consumers do not start until all the table's older segments have loaded on their server.
func waitingForErrorSegment(s subject) (Replica, bool) {
	if !s.Config.Dedup && !s.Config.OrderSensitive || !s.consumer.LastRow.IsZero() {
		return pass()
	}
	for _, segment := range s.External.Errors {
		if segment.Replicas[s.server] == pinot.Error && !s.isNewest(segment.Name) {
			r, _ := found(BlockedByErrorSegment, "%s; %s is in ERROR there", s.standing(), segment.Name)
			r.ErrorSegment = segment.Name
			return r, true
		}
	}
	for _, segment := range s.Followed {
		if segment.Replicas[s.server] == pinot.Offline {
			r, _ := found(BlockedByErrorSegment, "%s; %s has not been loaded there since its reset", s.standing(), segment.Name)
			r.ErrorSegment = segment.Name
			return r, true
		}
	}
	return pass()
}

func (o *Observation) isNewest(name string) bool {
	for _, segment := range o.Ideal.Newest {
		if segment.Name == name {
			return true
		}
	}
	return false
}

// Kafka's client jumps to the end of the log when its offset has expired, and Pinot shows the old one until a record comes.
func frozen(s subject) (Replica, bool) {
	r, _ := found(ConsumerFrozen, "%s", s.standing())
	if _, known := s.Held(s.id); !known && s.behindPeer <= 0 && !s.ignoredNewRecords() {
		r.Also = OffsetBehindRetention
	}
	if _, known := s.Segments[s.segment.Name]; !known && !s.peerLeftUs() {
		r.Also = CommitFailing
	}
	if s.Config.StreamOf(s.id).FlushTimeIsGuess && !s.consumer.NoRowYet && !s.peerLeftUs() {
		r.Also = CommitFailing
		r.Evidence += "; its flush time is a placeholder, so it may be due"
	}
	return r, true
}

// ignoredNewRecords reports whether records came while the replica stood still, a whole look ago.
// A consumer that had only jumped to the end would have read them.
func (s subject) ignoredNewRecords() bool {
	before := find(s.track.consumers, s.consumer.Segment)
	if before == nil || s.track.endWhenStopped == nil {
		return false
	}
	end, known := before.Upstream.Number()
	return known && end > *s.track.endWhenStopped
}
