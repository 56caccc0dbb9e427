// Package policy decides what to do about a table, or names why nothing may be done. It does no I/O and reads no clock.
package policy

import (
	"cmp"
	"slices"

	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// A guard objects to an action, or returns none. In every list they run in order, and the first objection wins.
type guard func(Case, Action) Objection

// tableGuards apply before any remedy is chosen.
var tableGuards = []func(Case) Objection{
	tableWasRead,
	notPausedByOthers,
	notRebalancing,
	noTopicLeftBehind,
}

// commonGuards keep any remedy from losing or repeating records, or from making matters worse.
// Each goes by what the remedy's definition says that it does. A definition may add guards of its own.
func commonGuards() []guard {
	return []guard{
		noRestartInHand,
		badRecordHasAPerson,
		evidenceComplete,
		noServerRestarting,
		errorHasSettled,
		noCommitPending,
		canDrain,
		streamIsQuick,
		validationHasEveryTopic,
		skipsNothing,
		refillsNothingUnasked,
		noErrorSegmentsAtRisk,
		streamStillHoldsRecords,
		keepsTheFullestCopy,
		sealsNothingUnasked,
		copiesWereCompared,
		noReplicaIsRicher,
		deepStoreHasTheCopy,
		// A restart is the way out of the next three, so they come after the guards that would forbid it.
		offlineReplicasHaveLetGo,
		keepsUpsertValues,
		dedupOptedIn,
		replayIsProved,
	}
}

// stops are the brakes that hold a person's request back too.
var stops = []guard{
	noRowsLost,
	notOnHold,
	notKeptInDryRun,
}

// brakes limit what happens unattended.
func brakes() []guard {
	return []guard{
		remedyAllowed,
		notAStorm,
		notStuckHereBefore,
		withinBudget,
		validationCanFollow,
		withinRestartBudget,
		cooledDown,
		serverCooledDown,
		copiesGiveWay,
		roomForARepair,
	}
}

// A Decision is an action, or an objection, or neither if there is nothing to repair.
type Decision struct {
	Action *Action
	Objection
}

// Decide chooses the next action. If one partition's cure is refused, another's may still go ahead.
func Decide(c Case) Decision {
	if objection := c.TableObjection(); objection != none {
		return Decision{Objection: objection}
	}
	var guarded, braked Objection
	for _, choice := range c.choices() {
		if choice.Action == nil {
			guarded = cmp.Or(guarded, choice.Objection)
			continue
		}
		if objection := c.guardObjection(*choice.Action); objection != none {
			guarded = cmp.Or(guarded, objection)
			continue
		}
		objection := c.brakeObjection(*choice.Action)
		if objection == none {
			return Decision{Action: new(c.withCosts(*choice.Action))}
		}
		braked = cmp.Or(braked, objection)
	}
	// A brake passes, and its refusal invites a person to do the cure by hand. So it never hides a guard's.
	first := cmp.Or(guarded, braked)
	if first != none { // the way out that a guard names may be a change, and after lost rows there must be none
		first = cmp.Or(noRowsLost(c, Action{}), first)
	}
	targeted := c.Request.namesPartition() || c.Request.isConfirmed()
	unexplained := c.Symptom != Copies && !c.underWay() && !targeted && !Recovered(c.Verdict)
	if first == none && unexplained {
		first = c.whyNothingToRepair()
	}
	return Decision{Objection: first}
}

// choices returns what could be done next, before any guard has been asked.
func (c Case) choices() []Decision {
	if c.Symptom == Lag {
		return []Decision{c.chooseSkip()}
	}
	if c.Symptom == Copies {
		return c.copyChoices()
	}
	if c.Request.asksForRestart() && !c.allows(config.RestartServer) {
		return []Decision{{Objection: restartNotNamed}}
	}
	if restart, found := c.restartOfFailedServer(); found {
		return []Decision{{Action: &restart}}
	}
	var choices []Decision
	for _, p := range c.toRepair() {
		choices = append(choices, c.chooseCureOrRestart(p))
	}
	return choices
}

// Plan lists the actions that a repair would take if each of them worked.
func Plan(c Case) ([]Action, Objection) {
	first := Decide(c)
	if first.Action == nil {
		return nil, first.Objection
	}
	if first.Action.Restarts() {
		return c.planFrom(*first.Action), none
	}
	if c.Symptom == Copies {
		return c.planOfCopies(), none
	}
	validates := func(a Action) bool { return a.definition().validates }
	if validates(*first.Action) || c.Symptom == Lag {
		return []Action{*first.Action}, none
	}
	var plan []Action
	for _, p := range c.toRepair() {
		for _, action := range c.firstCures(p) {
			covered := validates(action) && slices.ContainsFunc(plan, validates)
			if !covered && !slices.ContainsFunc(plan, action.same) && c.objectTo(action) == none {
				plan = append(plan, c.withCosts(action))
			}
		}
		plan = c.commitAfterFirstReset(plan, p)
	}
	return plan, none
}

// commitAfterFirstReset corrects a plan that resets several replicas which serve rows. After the first, there is a live peer.
func (c Case) commitAfterFirstReset(plan []Action, p health.Partition) []Action {
	first := slices.IndexFunc(plan, func(a Action) bool { return a.Partition == p.ID && a.Partial != nil })
	if first < 0 || first == len(plan)-1 || c.Request.namesRemedy() {
		return plan
	}
	corrected := slices.Clone(plan[:first+1])
	for _, reset := range plan[first+1:] {
		if c.mayChooseStandDown() {
			corrected = append(corrected, c.standDownOf(p, reset.targets(p)[0]))
		}
	}
	return append(corrected, c.aim(config.ForceCommit, p))
}

// PlanPastBrakes is Plan as it would be once the holds, and the brakes that pass with time, are gone. It is for a dry run.
func PlanPastBrakes(c Case) []Action {
	c.Fleet = Fleet{MaxConcurrent: 1, Shortfall: c.Fleet.Shortfall}
	c.PastRepairs = nil
	plan, _ := Plan(c)
	return plan
}

// Finished reports whether an attempt whose last action was proved has left nothing undone. planned is its plan's length.
// A guard that objects then has nothing to object to, and a look that fails proves neither more work nor none.
func (c Case) Finished(planned int) bool {
	if c.Symptom == Copies {
		return Copies.Over(c.Look)
	}
	if c.Failure != "" && c.Tried[len(c.Tried)-1].StandsDown() { // that leaves a replica OFFLINE
		return false
	}
	if c.Failure != "" || c.Request != nil {
		return len(c.Tried) >= planned
	}
	return !c.Stalled()
}

// HasRestarted reports whether the attempt's last action was a restart.
func (c Case) HasRestarted() bool { return c.underWay() && c.Tried[len(c.Tried)-1].Restarts() }

// NoLongerNeeded reports whether the table that a person wanted healed has got well since the plan.
func (c Case) NoLongerNeeded() bool {
	return c.Symptom == Stall && !c.Request.namesPartition() && c.Fleet.Shortfall == nil && Recovered(c.Verdict)
}

// Safe reports whether the guards allow an action, whatever the brakes say.
func Safe(c Case, action Action) bool {
	return c.TableObjection() == none && c.guardObjection(action) == none
}

func (c Case) objectTo(a Action) Objection {
	return cmp.Or(c.guardObjection(a), c.brakeObjection(a))
}

func (c Case) guardObjection(a Action) Objection {
	return c.firstObjection(a, slices.Concat(commonGuards(), a.definition().guards))
}

func (c Case) brakeObjection(a Action) Objection {
	if c.Request != nil {
		return c.firstObjection(a, stops)
	}
	return c.firstObjection(a, slices.Concat(stops, brakes()))
}

func (c Case) whyNothingToRepair() Objection {
	switch v := c.Verdict; v.Status {
	case health.NoConsumingSegments:
		return NoSafeCure.because("The table has no stream segments, so nothing says where it should start. Check its stream settings, then resume it.")
	case health.Healthy, health.DroppingRecords:
		return CommitPending.because("A partition stands still, but for no longer yet than a commit may take. It is looked at again at the next notification.")
	case health.Unknown:
		return EvidenceIncomplete.because("The table cannot be judged: %s. %s", v.Explain().Summary, v.Explain().NextStep)
	case health.Paused:
		return PausedByOthers.because("Every topic of the table is paused. Whoever paused them must resume them.")
	}
	return EvidenceIncomplete.because("A consumer stands still, but has not done so for the whole of the observation window. Try again in a moment.")
}

// TableObjection says why nothing may be done on the table, whatever its fault.
func (c Case) TableObjection() Objection { return firstOf(tableGuards, c) }

func (c Case) firstObjection(a Action, guards []guard) Objection {
	for _, guard := range guards {
		if objection := guard(c, a); objection != none {
			return objection
		}
	}
	return none
}

// firstOf is firstObjection for the lists whose checks take one argument.
func firstOf[T any](checks []func(T) Objection, subject T) Objection {
	for _, check := range checks {
		if objection := check(subject); objection != none {
			return objection
		}
	}
	return none
}
