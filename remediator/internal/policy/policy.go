// Package policy decides what to do about a table, or names why nothing may be done. It does no I/O and reads no clock.
package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// tableGuards apply whatever the cure. Here and below they run in order, and the first objection wins.
var tableGuards = []func(Case) Objection{
	tableWasRead,
	notPausedByOthers,
	notRebalancing,
}

// cureGuards keep a cure from losing or repeating records, or from making matters worse. Nobody can override them.
var cureGuards = []func(Case, Action) Objection{
	keepsUpsertValues,
	noServerRestarting,
	evidenceComplete,
	errorHasSettled,
	noCommitPending,
	dedupOptedIn,
	streamStillHoldsRecords,
	noErrorSegmentsAtRisk,
	streamIsQuick,
	skipsNothing,
	repeatsNothing,
	canDrain,
	pauseCanBeRecognised,
}

// brakes limit what happens unattended. A person's request passes all but the hold.
var brakes = []func(Case, Action) Objection{
	remedyAllowed,
	notAStorm,
	notStuckHereBefore,
	withinBudget,
	cooledDown,
	roomForARepair,
}

// A Case is all that a decision rests on.
type Case struct {
	*observe.Look
	Settings config.TableSettings
	// OnlyCycle keeps to the pause/resume cycle.
	OnlyCycle bool
	// Window is how long the table was watched. A freeze must have lasted that long.
	Window time.Duration
	// Tried has the actions that this attempt has taken so far.
	Tried    []Action
	Attempts []Attempt // the table's earlier ones, oldest first
	Fleet    Fleet
	Request  *Request // nil unless a person asks
	// Freshness asks for a skip, and for no cure. Only then is Backfill known.
	Freshness bool
	Backfill  Backfill
}

// A Request is what a person asks of heal.
type Request struct {
	Partition *int          `json:"partition,omitempty"`
	Remedy    config.Remedy `json:"remedy,omitempty"`
	// Confirmed, once the person has seen the plan, has the only actions that may be taken.
	Confirmed []Action `json:"confirmed,omitempty"`
}

// A Decision is an action, or an objection, or neither if there is nothing to repair.
type Decision struct {
	Action *Action
	Objection
}

// Decide chooses the next action. If one partition's cure is refused, another's may still go ahead.
func Decide(c Case) Decision {
	for _, guard := range tableGuards {
		if objection := guard(c); objection != none {
			return Decision{Objection: objection}
		}
	}
	if c.Freshness {
		return c.decideSkip()
	}
	var first Objection
	for _, p := range c.patients() {
		action, objection := c.cureFor(p)
		if action != nil {
			objection = c.objectTo(*action)
		}
		if action != nil && objection == none {
			return Decision{Action: action}
		}
		first = cmp.Or(first, objection)
	}
	if first == none && !c.underWay() && (c.Request == nil || c.Request.Partition == nil) && !Recovered(c.Verdict) {
		first = c.whyNoPatient()
	}
	return Decision{Objection: first}
}

// Safe reports whether the guards allow an action, whatever the brakes say.
func Safe(c Case, action Action) bool {
	return !slices.ContainsFunc(tableGuards, func(guard func(Case) Objection) bool { return guard(c) != none }) &&
		!slices.ContainsFunc(cureGuards, func(guard func(Case, Action) Objection) bool { return guard(c, action) != none })
}

func (c Case) objectTo(action Action) Objection {
	guards := cureGuards
	if action.Remedy == config.Skip {
		guards = skipGuards
	}
	for _, guard := range guards {
		if objection := guard(c, action); objection != none {
			return objection
		}
	}
	if objection := c.Fleet.hold(); objection != none || c.Request != nil {
		return objection
	}
	for _, brake := range brakes {
		if objection := brake(c, action); objection != none {
			return objection
		}
	}
	return none
}

// Plan lists the actions that a repair would take if each of them worked.
func Plan(c Case) ([]Action, Objection) {
	first := Decide(c)
	if first.Action == nil {
		return nil, first.Objection
	}
	if first.Action.validates() || c.Freshness {
		return []Action{*first.Action}, none
	}
	var plan []Action
	for _, p := range c.patients() {
		for _, action := range c.firstCures(p) {
			covered := action.validates() && slices.ContainsFunc(plan, Action.validates)
			if !covered && c.objectTo(action) == none {
				plan = append(plan, action)
			}
		}
	}
	return plan, none
}

// patients returns the partitions to work on: first those where nothing consumes.
func (c Case) patients() []health.Partition {
	var patients []health.Partition
	for _, p := range c.Verdict.Partitions {
		if c.Request != nil && c.Request.Partition != nil {
			if p.ID == *c.Request.Partition {
				return []health.Partition{p}
			}
		} else if c.stalled(p.Finding) {
			patients = append(patients, p)
		}
	}
	consuming := func(p health.Partition) int { return *cmp.Or(p.Consuming, new(1)) }
	slices.SortStableFunc(patients, func(a, b health.Partition) int { return cmp.Compare(consuming(a), consuming(b)) })
	return patients
}

// Stalled reports whether any partition is stalled.
func (c Case) Stalled() bool {
	return slices.ContainsFunc(c.Verdict.Partitions, func(p health.Partition) bool { return c.stalled(p.Finding) })
}

// Recovered reports whether a table is consuming again, as far as its stream lets anyone see.
func Recovered(t health.Table) bool {
	return len(t.Partitions) > 0 && t.Status != health.Paused && !slices.ContainsFunc(t.Partitions, func(p health.Partition) bool {
		standing := slices.ContainsFunc(p.Replicas, func(r health.Replica) bool { return r.Activity == health.Committing })
		return standing || p.Status == health.StalledCommit || blind(p.Finding)
	})
}

// Where Pinot gives no stream offsets, quiet partitions are always UNKNOWN. Any other UNKNOWN may hide a fault.
func blind(f health.Finding) bool {
	return f.Status == health.Unknown && f.Reason != health.NoStreamOffsets && f.Reason != health.BacklogUnconfirmed
}

// The alert may have been about another partition, so a consumer that stood still for a moment is not reset.
func (c Case) stalled(f health.Finding) bool {
	return f.Status == health.StalledCommit && (f.Cause != health.ConsumerFrozen || f.For >= c.Window)
}

func (c Case) whyNoPatient() Objection {
	switch v := c.Verdict; v.Status {
	case health.NoConsumingSegments:
		return NoSafeCure.because("The table has no stream segments, so nothing says where it should start. Check its stream settings, then resume it.")
	case health.Healthy:
		return CommitPending.because("A partition stands still, but for no longer yet than a commit may take.")
	case health.Unknown:
		return EvidenceIncomplete.because("The table cannot be judged: %s. %s", v.Explain().Summary, v.Explain().NextStep)
	case health.Paused:
		return PausedByOthers.because("Every topic of the table is paused.")
	}
	return EvidenceIncomplete.because("A consumer stands still, but has not done so for the whole of the observation window.")
}
