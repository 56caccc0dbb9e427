package policy

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// A Symptom is what an alert, or a person, complains of. It decides which remedies are considered.
type Symptom int

// The symptoms, the most urgent first.
const (
	Stall  Symptom = iota // something should consume, and does not
	Lag                   // everything consumes, but too far behind
	Copies                // a finished segment lacks a copy, or its replicas differ
)

// Wording is how a symptom is spoken of.
type Wording struct {
	Name    string // "The stall lasted"
	Remedy  string // "A person asked for a repair"
	Over    string // "The table is consuming again"
	Missing string // a sentence for a look that did not find it
}

// Wording returns the words for the symptom.
func (s Symptom) Wording() Wording {
	switch s {
	case Copies:
		return Wording{Name: "fault", Remedy: "a repair", Over: "whole", Missing: "No finished segment lacks a copy or rows, so nothing was changed."}
	case Lag:
		return Wording{Name: "lag", Remedy: "a skip", Over: "current", Missing: "No partition is far behind, so nothing was changed."}
	}
	return Wording{Name: "stall", Remedy: "a repair", Over: "consuming", Missing: "Nothing is stalled, so nothing was changed."}
}

// SymptomOf returns what a remedy treats.
func SymptomOf(remedy config.Remedy) Symptom {
	switch remedy {
	case config.Skip:
		return Lag
	case config.Reload, config.Upload:
		return Copies
	}
	return Stall
}

// Over reports whether a look shows that the symptom has gone.
func (s Symptom) Over(look *facts.Look) bool {
	if s == Copies {
		return look.CopyReport != nil && look.CopyReport.Err == nil && len(look.CopyReport.Faults) == 0
	}
	if s == Lag && len(Behind(look, nil)) > 0 {
		return false
	}
	return Recovered(look.Verdict)
}

// Recovered reports whether a table is consuming again, as far as its stream lets anyone see.
func Recovered(t health.Table) bool {
	if len(t.Partitions) == 0 || t.Status == health.Paused {
		return false
	}
	return !slices.ContainsFunc(t.Partitions, MayBeStalled)
}

// MayBeStalled reports whether a partition is stalled, or shows too little to say that it is not.
func MayBeStalled(p health.Partition) bool {
	standing := slices.ContainsFunc(p.Replicas, func(r health.Replica) bool { return r.Activity == health.Committing })
	return standing || p.Uneven || p.Status == health.StalledCommit || mayHideFault(p.Finding)
}

// Where Pinot gives no stream offsets, quiet partitions are always UNKNOWN. Any other UNKNOWN may hide a fault.
func mayHideFault(f health.Finding) bool {
	alwaysUnknown := f.Reason == health.NoStreamOffsets || f.Reason == health.BacklogUnconfirmed
	return f.Status == health.Unknown && !alwaysUnknown
}

// Stalled reports whether any partition is stalled.
func (c Case) Stalled() bool {
	return slices.ContainsFunc(c.Verdict.Partitions, func(p health.Partition) bool { return c.stalled(p.Finding) })
}

// Troubled returns the partitions that are stalled, and for a complaint of lag also those that are far behind.
func Troubled(look *facts.Look, symptom Symptom, window time.Duration) []health.Partition {
	if symptom == Copies {
		return nil
	}
	var behind []health.Partition
	if symptom == Lag {
		behind = Behind(look, &Request{})
	}
	return where(look.Verdict.Partitions, func(p health.Partition) bool {
		return isStalled(p.Finding, window) || slices.ContainsFunc(behind, func(other health.Partition) bool { return other.ID == p.ID })
	})
}

func (c Case) stalled(f health.Finding) bool { return isStalled(f, c.Window) }

// The alert may have been about another partition, so a consumer that stood still for a moment is not reset.
func isStalled(f health.Finding, window time.Duration) bool {
	briefFreeze := f.Cause == health.ConsumerFrozen && f.For < window
	return f.Status == health.StalledCommit && !briefFreeze
}
