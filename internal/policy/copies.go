package policy

import (
	"cmp"
	"slices"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

func byRows(a, b pinot.Copy) int { return cmp.Compare(a.Rows, b.Rows) }

func (e evidence) fullest() pinot.Copy {
	if len(e.Copies) == 0 {
		return pinot.Copy{}
	}
	return slices.MaxFunc(e.Copies, byRows)
}

func (e evidence) poorest() pinot.Copy {
	if len(e.Copies) == 0 {
		return pinot.Copy{}
	}
	return slices.MinFunc(e.Copies, byRows)
}

// The replicas of a segment read the same records in the same order, so of any two copies one is the beginning of the other.
// If that is not so, each may hold rows that the other lacks. Pinot commits the one with the higher offset, whatever it
// holds, and the broker does not say which replica has which copy.
func copiesAgree(e evidence) Objection {
	for _, a := range e.Copies {
		for _, b := range e.Copies {
			if e.lacksRowsOf(a, b) {
				return CopiesDiffer.because("The replicas of %s hold different rows: %d and %d, which their offsets do not explain. "+
					"A commit or a reset could keep only the poorer copy. Save the segment's rows with a query if you need them. %s", e.p.Segment, a.Rows, b.Rows, acceptLoss)
			}
		}
	}
	return none
}

// lacksRowsOf reports whether a has read at least as far as b, and still lacks some of b's rows.
func (e evidence) lacksRowsOf(a, b pinot.Copy) bool {
	furtherOn := later(a.Newest, b.Newest)
	asFar := !a.Newest.Before(b.Newest) || a.Rows >= b.Rows
	if later(a.Oldest, b.Oldest) && (asFar || e.FirstRowsDiffer) {
		return true
	}
	if furtherOn && (a.Rows < b.Rows || e.HoleInCopy) {
		return true
	}
	earlierState := a.Oldest.Equal(b.Oldest) && a.Newest.Before(b.Newest)
	return !earlierState && e.countsAreComparable() && b.Rows-a.Rows > e.highestLater-e.lowest+1
}

// notExamined stands until the rows of a partition have been counted. ToExamine says which need that.
var notExamined = EvidenceIncomplete.because("The rows of the segment have not been counted. Run pinot-exporter check on the table, which does that.")

func (c Case) examinationOf(p health.Partition) Objection {
	examination, done := c.Examined[p.ID]
	switch {
	case !done:
		return notExamined
	case examination.Err != nil:
		return EvidenceIncomplete.because("What partition %d holds could not be read: %v. It takes a query of the table, so check the broker and the login.", p.ID, examination.Err)
	case !c.Unqueried && c.Config.StreamOf(p.ID).IsKafka() && slices.ContainsFunc(p.Replicas, mayYetReport):
		return EvidenceIncomplete.because("A server of partition %d does not report its offset just now. Try again in a moment.", p.ID)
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

// ToExamine returns the partitions that must be examined before the case can be decided. Once they have been, it may name more.
func ToExamine(c Case) []int {
	if c.tableObjection() != none {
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
	return refusal == OrderSensitive || refusal == DedupNotOptedIn
}

// ToExamineFor returns the partitions that must be examined before one action can be judged. If a guard refuses it anyway, there are none.
func ToExamineFor(c Case, a Action) []int {
	if c.guardObjection(a) != notExamined {
		return nil
	}
	return c.unexamined(slices.Concat(c.replayed(a), c.committed(a)))
}

func (c Case) unexamined(partitions []health.Partition) []int {
	var ids []int
	for _, p := range partitions {
		if _, done := c.Examined[p.ID]; !done {
			ids = append(ids, p.ID)
		}
	}
	return ids
}
