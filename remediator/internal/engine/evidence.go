package engine

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/inspect"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// noteEvidence writes down what a look shows, unless the incident already has it.
func (o *openIncident) noteEvidence(look *facts.Look, window time.Duration) {
	i := o.incident
	cause, lines := inspect.Diagnose(look, i.Symptom())
	if cause == "" || cause == i.Cause || o.isOurDoing(cause, anyPartition) {
		o.notePartitions(look, window)
		return
	}
	began := look.Time.Add(-look.Verdict.For)
	if began.Before(i.Began) {
		i.Began = began
	}
	i.Cause = cause
	o.updatePartitions(look, window)
	o.addEvidence(look, lines)
}

// notePartitions writes down the partitions that have failed, changed their cause or recovered. It reports whether there are any.
func (o *openIncident) notePartitions(look *facts.Look, window time.Duration) (changed bool) {
	failed, changed := o.updatePartitions(look, window)
	o.addEvidence(look, inspect.Describe(failed))
	return changed
}

// noteWatched takes a look between two attempts, and reports whether it shows anything new.
func (o *openIncident) noteWatched(look *facts.Look, window time.Duration) (changed bool) {
	if o.incident.Cause == "" && look.Verdict.Status == health.StalledCommit {
		o.noteEvidence(look, window)
		return true
	}
	return o.notePartitions(look, window)
}

func (o *openIncident) addEvidence(look *facts.Look, lines []string) {
	for _, line := range lines {
		o.incident.Add(look.Time, journal.EvidenceEvent, line)
	}
}

// updatePartitions returns the partitions whose fault is new to the incident. A look that failed shows nothing.
func (o *openIncident) updatePartitions(look *facts.Look, window time.Duration) (failed []health.Partition, changed bool) {
	if look.Failure != "" || look.Gone {
		return nil, false
	}
	i := o.incident
	troubled := policy.Troubled(look, i.Symptom(), window)
	for _, p := range troubled {
		if o.noteFault(p, look.Time) {
			failed = append(failed, p)
		}
	}
	var well []int
	for _, p := range look.Verdict.Partitions {
		isTroubled := slices.ContainsFunc(troubled, func(other health.Partition) bool { return other.ID == p.ID })
		if !isTroubled && !policy.MayBeStalled(p) && p.Status != health.Paused {
			well = append(well, p.ID)
		}
	}
	anyRecovered := markRecovered(i, well, look.Time)
	return failed, len(failed) > 0 || anyRecovered
}

// noteFault reports whether the fault is new. Only a partition that is new, or has long been well, is worth a notice of its own.
func (o *openIncident) noteFault(p health.Partition, now time.Time) (isNew bool) {
	found := journal.Partition{ID: p.ID, Cause: inspect.CauseOf(p), Evidence: p.Evidence, Began: now.Add(-p.For), Seen: now}
	found.Exception = p.Clue.Exception.Whole()
	found.ExceptionSummary = p.Clue.Exception.String()
	found.LogSearch = p.Clue.Search
	known, isKnown := o.incident.Partition(p.ID)
	stillFailing := isKnown && known.Recovered.IsZero()
	gainsException := known.ExceptionSummary == "" && p.Clue.HasException() && o.incident.KeepsEvidenceOf(p.ID)
	switch {
	case stillFailing && known.Cause == found.Cause && !gainsException, stillFailing && o.isOurDoing(found.Cause, p.ID):
		return false
	case stillFailing:
		found.Began = known.Began
		found.Seen = known.Seen
	case !isKnown || now.Sub(known.Recovered) >= echoTime:
		o.partitionsUntold = true
	}
	if found.Cause == health.BadRecord { // it may show only after a reset
		o.incident.Cause = found.Cause
	}
	o.incident.SetPartition(found)
	return true
}

// isOurDoing reports whether a cause is only what a stand-down leaves. The incident then keeps the cause that led to that.
func (o *openIncident) isOurDoing(cause health.Cause, partition int) bool {
	stoodDown := func(a policy.Action) bool {
		return a.StandsDown() && (partition == anyPartition || a.Partition == partition)
	}
	return cause == health.SomeReplicasOffline && !o.incident.Rehearsed && slices.ContainsFunc(o.incident.Actions, stoodDown)
}

const anyPartition = -1

// markRecovered reports whether the incident had any of these partitions as failing.
func markRecovered(i *journal.Incident, ids []int, now time.Time) (changed bool) {
	for _, id := range ids {
		if p, known := i.Partition(id); known && p.Recovered.IsZero() {
			p.Recovered = now
			i.SetPartition(p)
			changed = true
		}
	}
	return changed
}
