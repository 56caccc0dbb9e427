package engine

import (
	"cmp"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// A result is how an attempt ended.
type result struct {
	outcome journal.Outcome
	policy.Objection
	plan []policy.Action // of a dry run, also under a brake
	// surveys name the targets of the plan's restarts.
	surveys map[string]policy.Survey
	proof   string
	// stillStalled has the partitions that a healed repair has not reached.
	stillStalled []int
	// unattended marks a repair that no person asked for.
	unattended bool
	tableRows  *int64 // after a repair
}

var (
	noSuchTable     = result{outcome: journal.NotStalled, Objection: policy.Objection{Detail: "Pinot has no such real-time table."}}
	commitNeverSent = policy.Objection{Detail: "The table is consuming again. " +
		"Nothing shows that the forced commit reached Pinot before the remediator was stopped, so Pinot may have recovered by itself."}
)

func refused(objection policy.Objection) result {
	return result{outcome: journal.Refused, Objection: objection}
}

func failed(detail string) result {
	return result{outcome: journal.Failed, Objection: policy.Objection{Detail: detail}}
}

func (r result) healedAll() bool { return r.outcome == journal.Healed && len(r.stillStalled) == 0 }

// ending says how the incident ends if it ends with this result.
func (r result) ending() ending {
	foundWell := r.outcome == journal.NotStalled && (r.Detail == "" || r.Objection == commitNeverSent)
	return ending(foundWell || r.healedAll() || r.Objection == policy.NoLongerStalled)
}

func rehearse(c policy.Case) result {
	plan, objection := policy.Plan(c)
	if len(plan) == 0 {
		return nothingDone(c, objection)
	}
	return result{outcome: journal.DryRun, plan: plan, surveys: c.Surveys}
}

func nothingDone(c policy.Case, objection policy.Objection) result {
	switch {
	case objection.Refusal != "":
		return refused(objection)
	case c.Request != nil && c.NoLongerNeeded():
		return refused(policy.NoLongerStalled)
	case c.Request != nil:
		return refused(policy.PlanOutdated)
	}
	return result{outcome: journal.NotStalled}
}

// withNoMoreSteps takes a case for which the policy has no action, and the progress of its last step if it had one.
func withNoMoreSteps(c policy.Case, planned int, progress policy.Progress, proofs []string, objection policy.Objection) result {
	switch {
	case len(c.Tried) == 0:
		return nothingDone(c, objection)
	case progress.OnlyPrepared && !policy.Recovered(c.Verdict):
		return afterLastStep(progress, proofs, cmp.Or(objection, policy.CureUnfinished(c.Table)))
	case progress.Healed && c.Finished(planned):
		r := afterLastStep(progress, proofs, policy.Objection{})
		r.stillStalled = stillStalled(c)
		return r
	}
	return afterLastStep(progress, proofs, objection)
}

// afterLastStep takes the progress of the last step, and why no other follows.
func afterLastStep(progress policy.Progress, proofs []string, objection policy.Objection) result {
	proof := strings.Join(proofs, "; ")
	switch {
	case !progress.Healed:
		objection.Detail = strings.TrimSpace("The cure did not work: " + progress.Text + ". " + objection.Detail)
		return result{outcome: journal.Failed, Objection: objection}
	case objection.Refusal != "":
		return result{outcome: journal.Refused, Objection: objection, proof: proof}
	}
	return result{outcome: journal.Healed, proof: proof}
}

// stillStalled takes the look after a repair's last step. A person may have asked for less than the table needs.
func stillStalled(c policy.Case) []int {
	if c.Symptom != policy.Stall || c.Failure != "" {
		return nil
	}
	var ids []int
	for _, p := range policy.Troubled(c.Look, c.Symptom, c.Window) {
		ids = append(ids, p.ID)
	}
	return ids
}
