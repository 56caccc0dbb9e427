package engine

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// The callers of this file's methods hold the lock.

// noteEvidence writes down what a look shows, unless the incident already has it.
func (w *worker) noteEvidence(look *facts.Look) {
	i := w.incident
	cause, lines := diagnose(look, i.Symptom())
	if cause == "" || cause == i.Cause || w.isOurDoing(cause, anyPartition) {
		w.notePartitions(look)
		return
	}
	began := look.Time.Add(-look.Verdict.For)
	if began.Before(i.Began) {
		i.Began = began
	}
	i.Cause = cause
	w.updatePartitions(look)
	w.addEvidence(look, lines)
}

// notePartitions writes down the partitions that have failed, changed their cause or recovered. It reports whether there are any.
func (w *worker) notePartitions(look *facts.Look) (changed bool) {
	failed, changed := w.updatePartitions(look)
	var lines []string
	for _, p := range failed {
		lines = append(lines, partitionLine(p))
	}
	w.addEvidence(look, abridged(lines))
	return changed
}

// noteWatched takes a look between two attempts. Under a brake, it is the only one that sees a second partition fail.
func (w *worker) noteWatched(look *facts.Look) {
	if w.incident.Cause == "" && look.Verdict.Status == health.StalledCommit {
		w.noteEvidence(look)
	} else if !w.notePartitions(look) {
		return
	}
	w.markChanged(w.incident)
	w.saveSoon()
	if w.partitionsUntold && !w.incident.Busy() {
		w.sendNotice()
	}
}

func (w *worker) addEvidence(look *facts.Look, lines []string) {
	for _, line := range lines {
		w.incident.Add(look.Time, journal.EvidenceEvent, line)
	}
}

// updatePartitions returns the partitions whose fault is new to the incident. A look that failed shows nothing.
func (w *worker) updatePartitions(look *facts.Look) (failed []health.Partition, changed bool) {
	if look.Failure != "" || look.Gone {
		return nil, false
	}
	i := w.incident
	troubled := policy.Troubled(look, i.Symptom(), w.Window)
	for _, p := range troubled {
		if w.noteFault(p, look.Time) {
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
func (w *worker) noteFault(p health.Partition, now time.Time) (isNew bool) {
	found := journal.Partition{ID: p.ID, Cause: causeOf(p), Evidence: p.Evidence, Began: now.Add(-p.For), Seen: now}
	found.Exception = p.Clue.Exception.Whole()
	found.ExceptionSummary = p.Clue.Exception.String()
	found.LogSearch = p.Clue.Search
	known, isKnown := w.incident.Partition(p.ID)
	stillFailing := isKnown && known.Recovered.IsZero()
	gainsException := known.ExceptionSummary == "" && p.Clue.HasException() && w.incident.KeepsEvidenceOf(p.ID)
	switch {
	case stillFailing && known.Cause == found.Cause && !gainsException, stillFailing && w.isOurDoing(found.Cause, p.ID):
		return false
	case stillFailing:
		found.Began = known.Began
		found.Seen = known.Seen
	case !isKnown || now.Sub(known.Recovered) >= echoTime:
		w.partitionsUntold = true
	}
	w.incident.SetPartition(found)
	return true
}

// isOurDoing reports whether a cause is only what a stand-down leaves. The incident then keeps the cause that led to that.
func (w *worker) isOurDoing(cause health.Cause, partition int) bool {
	stoodDown := func(a policy.Action) bool {
		return a.StandsDown() && (partition == anyPartition || a.Partition == partition)
	}
	return cause == health.SomeReplicasOffline && !w.incident.Rehearsed && slices.ContainsFunc(w.incident.Actions, stoodDown)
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
