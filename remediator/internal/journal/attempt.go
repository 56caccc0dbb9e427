package journal

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
)

const maxAttempts = 50

// An Attempt is what came of one notification, or of one request of a person's.
// Those in a row that changed nothing and ended alike are kept as one.
type Attempt struct {
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`
	// Count is how many attempts this stands for, and Ended is when the last of them ended.
	Count   int     `json:"count"`
	Outcome Outcome `json:"outcome"`
	policy.Objection
	// Requested means that a person asked for it, and By is their name.
	Requested bool   `json:"requested,omitempty"`
	By        string `json:"by,omitempty"`
	// Actions is what was done. If Rehearsed, it is the plan of a dry run.
	Rehearsed bool            `json:"rehearsed,omitempty"`
	Actions   []policy.Action `json:"actions,omitempty"`
	Proof     string          `json:"proof,omitempty"`
}

// Acted reports whether the attempt may have changed Pinot.
func (a Attempt) Acted() bool { return len(a.Actions) > 0 && !a.Rehearsed }

func (a Attempt) isRepair() bool { return a.Acted() || a.Outcome == Failed }

func (a Attempt) repeats(earlier Attempt) bool {
	endedAlike := a.Outcome == earlier.Outcome && a.Refusal == earlier.Refusal && a.Requested == earlier.Requested && a.By == earlier.By
	return endedAlike && !a.isRepair() && !earlier.isRepair()
}

// AddAttempt appends an attempt that has ended. A list that is full loses the oldest that changed nothing.
func (i *Incident) AddAttempt(a Attempt) {
	attempts := slices.Clone(i.Attempts) // copies of the incident share the old ones
	a.Count = 1
	if last := len(attempts) - 1; last >= 0 && a.repeats(attempts[last]) {
		earlier := attempts[last]
		a.Started = earlier.Started
		a.Count += earlier.Count
		if len(a.Actions) == 0 { // a refusal with no look has no plan of its own
			a.Rehearsed = earlier.Rehearsed
			a.Actions = earlier.Actions
		}
		attempts = attempts[:last]
	}
	if len(attempts) == maxAttempts {
		oldest := max(0, slices.IndexFunc(attempts, func(a Attempt) bool { return !a.isRepair() }))
		attempts = slices.Delete(attempts, oldest, oldest+1)
	}
	attempts = append(attempts, a)
	i.Attempts = attempts
}

// StandingFailure returns the latest repair if it failed, and otherwise nil.
func (i Incident) StandingFailure() *Attempt {
	for _, a := range slices.Backward(i.Attempts) {
		switch {
		case a.Outcome == Failed:
			return &a
		case a.Acted():
			return nil
		}
	}
	return nil
}

// Result is the outcome to show to people. It is Outcome, but a failed repair stays failed through the refusals that follow it.
func (i Incident) Result() Outcome {
	changedNothing := i.Outcome == Refused || i.Outcome == DryRun
	if changedNothing && i.StandingFailure() != nil {
		return Failed
	}
	return i.Outcome
}
