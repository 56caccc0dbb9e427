package policy

import (
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

func (e evidence) fullest() pinot.Copy { return pinot.Fullest(e.Copies) }

func (e evidence) poorest() pinot.Copy { return pinot.Poorest(e.Copies) }

// The replicas of a segment read the same records in the same order, so of any two copies one is the beginning of the other.
// If that is not so, each may hold rows that the other lacks. Pinot commits the one with the higher offset, whatever it holds.
func copiesAgree(e evidence) Objection {
	hashes, samplesAgree := merged(e.Samples)
	fullestBeginsLater := later(e.fullest().Oldest, e.poorest().Oldest) && !tellsRowsApart(hashes)
	hasEmptyCopy := e.poorest().Rows == 0 // which gives no sample
	moreThanOffsetsExplain := hasEmptyCopy && e.countsAreComparable() && e.fullest().Rows-e.poorest().Rows > e.highestLater-e.lowest+1
	if !samplesAgree || fullestBeginsLater || moreThanOffsetsExplain {
		return e.copiesDiffer()
	}
	return none
}

func (e evidence) copiesDiffer() Objection {
	return CopiesDiffer.because("The replicas of %s hold different rows: %d and %d, which their offsets do not explain. "+
		"A commit or a reset could keep only the poorer copy. Save the segment's rows with a query if you need them. %s", e.p.Segment, e.poorest().Rows, e.fullest().Rows, e.acceptLoss())
}

// merged returns the rows of all the samples, and whether each is the same wherever it was found.
func merged(samples []pinot.Sample) (hashes map[int64]uint64, agree bool) {
	hashes = map[int64]uint64{}
	for _, sample := range samples {
		for position, hash := range sample.Hashes {
			if known, found := hashes[position]; found && known != hash {
				return nil, false
			}
			hashes[position] = hash
		}
	}
	return hashes, true
}

// A commit keeps a live replica's copy, and so does a stand-down. Whatever only a stalled one holds is gone from the answers.
func liveCopyIsFullest(e evidence) Objection {
	live := where(e.p.Replicas, isLive)
	stalled := where(e.p.Replicas, func(r health.Replica) bool { return !isLive(r) && e.mayHoldRows(r) })
	if len(live) == 0 || len(stalled) == 0 || e.p.Uneven || e.fullest().Rows == 0 {
		return none
	}
	reached := e.furthest(live)
	isBehind := reached < e.furthest(stalled)
	var isFullest bool
	if named := where(e.Copies, func(c pinot.Copy) bool { return e.isOnlyOn(c, live) }); len(named) > 0 {
		isFullest = pinot.Fullest(named).Rows == e.fullest().Rows
	} else { // the hosts' names do not say which copy is whose, so the offsets must
		tooManyForStalled := e.countsAreComparable() && e.fullest().Rows > e.furthest(stalled)-e.start+1
		isFullest = e.poorest().Rows > 0 && (!isBehind || tooManyForStalled)
	}
	switch {
	case isFullest:
		return none
	case isBehind && slices.ContainsFunc(live, func(r health.Replica) bool { return r.Activity != health.Idle }):
		return AwaitingPeer.because("The live replica of partition %d has yet to read all the rows that the stalled one serves. Nothing is changed until it has.", e.p.ID)
	}
	return e.copiesDiffer()
}

func (e evidence) mayHoldRows(r health.Replica) bool {
	return isSilent(r) || (r.Consumer != nil && !e.HasNoRow(*r.Consumer))
}

// furthest takes a silent replica to have read at least an offset for each row.
func (e evidence) furthest(replicas []health.Replica) (offset int64) {
	for _, r := range replicas {
		if r.Consumer == nil {
			offset = max(offset, e.start+e.fullest().Rows)
			continue
		}
		before, _ := r.Consumer.Offset.Number()
		after, _ := e.LaterOf(*r.Consumer).Offset.Number()
		offset = max(offset, before, after)
	}
	return offset
}

// isOnlyOn reports whether a copy's host is that of one of some replicas, and of no other.
func (e evidence) isOnlyOn(c pinot.Copy, replicas []health.Replica) bool {
	isThere := func(r health.Replica) bool { return c.Host != "" && isSameHost(facts.HostOf(r.Server), c.Host) }
	there := len(where(replicas, isThere))
	return there > 0 && there == len(where(e.p.Replicas, isThere))
}

// isSameHost lets one of two names lack the domain.
func isSameHost(a, b string) bool {
	return strings.HasPrefix(a+".", b+".") || strings.HasPrefix(b+".", a+".")
}

// notExamined stands until the rows of a partition have been counted. ToExamine says which need that.
var notExamined = EvidenceIncomplete.because("The rows of the segment have not been counted yet. Try again in a moment.")

func (c Case) examinationOf(p health.Partition) Objection {
	examination, done := c.Examined[p.ID]
	switch {
	case !done:
		return notExamined
	case examination.Err != nil:
		return EvidenceIncomplete.because("What partition %d holds could not be read: %v. It takes a query of the table, so check the broker and the login.", p.ID, examination.Err)
	case examination.Unseen > 0 && !c.Request.isAttended():
		return EvidenceIncomplete.because("The broker never asked a replica of partition %d, so nothing shows which rows that one holds. "+
			"It may prefer one server, as with adaptive server selection. %s can go ahead without that count.", p.ID, c.heal())
	case !c.Unqueried && c.Config.StreamOf(p.ID).IsKafka() && slices.ContainsFunc(p.Replicas, mayYetReport):
		return EvidenceIncomplete.because("A server of partition %d does not report its offset just now. Try again in a moment. If this lasts, check that it can reach the stream.", p.ID)
	}
	return none
}

// mayYetReport is false for a server that went silent at its build: no offset of that one will ever be known.
func mayYetReport(r health.Replica) bool {
	silentForGood := r.Cause == health.ConsumerDead && r.Also == health.CommitFailing
	return r.Rows != nil && !silentForGood
}

// committed returns the partitions whose consumers the action tells to commit.
func (c Case) committed(a Action) []health.Partition {
	return where(c.reached(a), func(p health.Partition) bool { return a.Commits() && c.hasConsumingReplica(p) })
}

// leftToPeers returns the partitions of which only a live replica's copy will be kept.
func (c Case) leftToPeers(a Action) []health.Partition {
	if a.StandsDown() {
		return c.reached(a)
	}
	return c.committed(a)
}

// touched returns the partitions in which the action can change what is served.
func (c Case) touched(a Action) []health.Partition {
	return slices.Concat(c.replayed(a), c.leftToPeers(a))
}

// ToExamine returns the partitions that must be examined before the case can be decided. Once they have been, it may name more.
func ToExamine(c Case) []int {
	if c.TableObjection() != none {
		return nil
	}
	// What a cure loses shows only once its rows are counted, so until then it cannot be held against a confirmed plan.
	if c.Symptom == Stall && c.Request.isConfirmed() {
		unconfirmed := *c.Request
		unconfirmed.Confirmed = nil
		c.Request = &unconfirmed
	}
	var ids []int
	for _, choice := range c.choices() {
		if choice.Action != nil {
			ids = append(ids, ToExamineFor(c, *choice.Action)...)
		}
	}
	// When no cure is left for a replica, a restart of its server is the advice, and that is a replay too.
	ids = append(ids, c.unexamined(where(c.toRepair(), c.mayNeedRestart))...)
	ids = append(ids, c.unexamined(where(c.toRepair(), isBlockedByTransactions))...)
	for _, p := range where(c.toRepair(), c.restartIsTheCure) {
		ids = append(ids, c.unexamined(c.siblings(p))...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (c Case) restartIsTheCure(p health.Partition) bool {
	choice := c.chooseCure(p)
	if choice.Action == nil {
		return c.mayNeedRestart(p)
	}
	refusal := c.guardObjection(*choice.Action).Refusal
	resetHasFailed := refusal == CannotDrain && c.underWay()
	return resetHasFailed || refusal == OrderSensitive || refusal == DedupNotOptedIn || refusal == ReplicaStuck
}

// ToExamineFor returns the partitions that must be examined before one action can be judged. If a guard refuses it anyway, there are none.
func ToExamineFor(c Case, a Action) []int {
	if c.guardObjection(a) != notExamined {
		return nil
	}
	return c.unexamined(c.touched(a))
}

func (c Case) unexamined(partitions []health.Partition) []int {
	return idsWhere(partitions, func(p health.Partition) bool {
		_, done := c.Examined[p.ID]
		return !done
	})
}
