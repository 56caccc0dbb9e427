package policy

import (
	"maps"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A SupposedFault is a fault that a table does not have. Put into a real look, it is decided as a real one would be.
type SupposedFault struct {
	Cause health.Cause `json:"cause"`
	// LivePeer means that it strikes one replica, and that the others read on.
	LivePeer bool `json:"live_peer"`
}

// supposedAge is past every wait that a fault can have.
const supposedAge = 2 * maxCompletionTime

// SubjectOf returns the partition in which faults are supposed: one that consumes, and if possible has rows to lose.
func SubjectOf(look *facts.Look) (health.Partition, bool) {
	consuming := where(look.Verdict.Partitions, func(p health.Partition) bool {
		isWell := p.Status != health.StalledCommit && p.Status != health.Paused
		return isWell && !p.Backfill && len(p.Replicas) > 0 && wholly(look.Ideal.Newest[p.ID], pinot.Consuming)
	})
	if len(consuming) == 0 {
		return health.Partition{}, false
	}
	withRows := slices.IndexFunc(consuming, func(p health.Partition) bool { return !look.HoldsNothing(p.ID) })
	return consuming[max(0, withRows)], true
}

// SupposedFaults lists the faults with a cure that a partition of this table can be seen to have.
func SupposedFaults(look *facts.Look, p health.Partition) []SupposedFault {
	var all []SupposedFault
	for _, livePeer := range []bool{true, false} {
		for _, cause := range health.Causes() {
			s := SupposedFault{cause, livePeer}
			if _, curable := cures[cause]; curable && s.canStrike(look, p) {
				all = append(all, s)
			}
		}
	}
	return all
}

func (s SupposedFault) canStrike(look *facts.Look, p health.Partition) bool {
	if s.LivePeer && len(p.Replicas) < 2 {
		return false
	}
	isKafka := look.Config.StreamOf(p.ID).IsKafka()
	switch s.Cause {
	case health.BadRecord: // its cure depends on the exception
		return false
	case health.ConsumerFrozen, health.ReplicaError:
		return true
	case health.ConsumerDead, health.OffsetAheadOfStream, health.OffsetBehindRetention:
		return isKafka
	case health.SomeReplicasOffline:
		return s.LivePeer
	case health.BlockedByErrorSegment:
		return !s.LivePeer && (look.Config.Dedup || look.Config.OrderSensitive)
	case health.PauselessCommitStuck:
		return !s.LivePeer && look.Config.Pauseless
	case health.PartitionMissing:
		return !s.LivePeer && isKafka
	}
	return !s.LivePeer
}

// Supposing returns the case as it would be with a fault in one partition, and no other stall. That partition has been examined.
func (c Case) Supposing(s SupposedFault, p health.Partition) Case {
	c.Look = detached(c.Look, p.ID)
	fault := health.Finding{Status: health.StalledCommit, Cause: s.Cause, For: supposedAge}
	if s.Cause == health.ConsumerFrozen && !s.LivePeer && c.Config.StreamOf(p.ID).FlushTimeIsGuess {
		fault.Also = health.CommitFailing
	}
	others := where(c.Verdict.Partitions, func(other health.Partition) bool {
		return other.ID != p.ID && other.Status != health.StalledCommit
	})
	p.Uneven = false
	p.Replicas = slices.SortedStableFunc(slices.Values(p.Replicas), byOffset)
	for i := range p.Replicas {
		p.Replicas[i].Finding = health.Finding{Status: health.Healthy}
		p.Replicas[i].Activity = health.Moving
	}
	switch s.Cause {
	case health.PartitionMissing:
		others = append(others, p)
		p = health.Partition{ID: slices.Max(slices.Collect(maps.Keys(c.Ideal.Newest))) + 1}
	case health.NoSuccessor:
		for _, r := range p.Replicas {
			c.endConsumer(p, r.Server, pinot.Online, pinot.Online)
		}
		p.Replicas = nil
	case health.PauselessCommitStuck:
	case health.ConsumerFrozen:
		// Other streams' replicas are judged by their rows, which do not say which one stands still.
		p.Uneven = s.LivePeer && !c.Config.StreamOf(p.ID).IsKafka()
		if !p.Uneven {
			c.strike(&p, fault, s.LivePeer)
		}
	default:
		c.strike(&p, fault, s.LivePeer)
	}
	p.Finding = fault
	c.Verdict = health.Table{Finding: fault, Partitions: append(others, p)}
	if c.HoldsNothing(p.ID) {
		c.editExamination(p.ID, func(x *facts.Examination) {
			*x = facts.Examination{OldestRecord: x.OldestRecord, FirstRecord: x.FirstRecord, RecordsDenied: x.RecordsDenied}
		})
	}
	return c
}

// detached copies what a supposed fault changes of a look.
func detached(original *facts.Look, partition int) *facts.Look {
	look := *original
	look.Consumers.List = slices.Clone(look.Consumers.List)
	look.Examined = maps.Clone(look.Examined)
	for _, view := range []*pinot.View{&look.Ideal, &look.External} {
		segment := original.Ideal.Newest[partition]
		segment.Replicas = maps.Clone(segment.Replicas)
		newest := map[int]pinot.Segment{}
		maps.Copy(newest, view.Newest)
		newest[partition] = segment
		view.Newest = newest
	}
	return &look
}

// strike gives the fault to every replica, or to the one that has read least.
func (c Case) strike(p *health.Partition, fault health.Finding, livePeer bool) {
	struck := p.Replicas
	if livePeer {
		struck = struck[:1]
		c.editExamination(p.ID, func(x *facts.Examination) { leaveBehind(x, struck[0].Server) })
	}
	for i := range struck {
		r := &struck[i]
		r.Finding = fault
		r.Activity = ""
		switch fault.Cause {
		case health.AllReplicasOffline, health.SomeReplicasOffline:
			c.endConsumer(*p, r.Server, pinot.Offline, pinot.Offline)
			*r = health.Replica{Finding: fault, Server: r.Server}
		case health.ReplicaError:
			c.endConsumer(*p, r.Server, pinot.Consuming, pinot.Error)
			*r = health.Replica{Finding: fault, Server: r.Server}
		case health.BlockedByErrorSegment:
			r.ErrorSegment = "an older segment"
		}
	}
}

func (c Case) endConsumer(p health.Partition, server string, ideal, external pinot.State) {
	c.Ideal.Newest[p.ID].Replicas[server] = ideal
	c.External.Newest[p.ID].Replicas[server] = external
	c.Consumers.List = slices.DeleteFunc(c.Consumers.List, func(consumer pinot.Consumer) bool {
		return consumer.Partition == p.ID && consumer.Server == server
	})
}

// leaveBehind takes away what a replica read while its rows were counted, which a stalled one would not have.
func leaveBehind(x *facts.Examination, server string) {
	x.Later = where(x.Later, func(later pinot.Consumer) bool { return later.Server != server })
	if len(x.Copies) > 0 {
		peers := pinot.Fullest(x.Copies)
		peers.Host = ""
		x.Copies = []pinot.Copy{peers}
	}
}

func (c Case) editExamination(partition int, change func(*facts.Examination)) {
	if examination, done := c.Examined[partition]; done {
		change(&examination)
		c.Examined[partition] = examination
	}
}
