package engine

import (
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
)

const (
	// While a brake is on, the guards of a table are asked again this often, and less often the more incidents are open.
	askGuardsEvery       = 10 * time.Minute
	incidentsPerGuardAsk = 100
)

var excluded = policy.Objection{
	Refusal: policy.TableExcluded,
	Detail:  "The remediator's table filters leave this table out. Change --pinot.table-include or --pinot.table-exclude to have it repaired.",
}

// A guardsAnswer says what the incident's refusal rests on. The zero value has the guards asked at the next attempt.
// The engine's lock guards it.
type guardsAnswer struct {
	faults []policy.Fault
	until  time.Time
}

// noteGuardsAsked takes the look of an unattended attempt. The caller holds the lock.
func (w *worker) noteGuardsAsked(look *facts.Look) {
	longest := askGuardsEvery * time.Duration(1+len(w.workers)/incidentsPerGuardAsk)
	w.answer = guardsAnswer{faults: policy.Faults(look.Verdict), until: look.Time.Add(policy.GuardsHoldFor(look, longest))}
}

// forgetAnswer is for when the table, or what is asked of it, has changed. The caller holds the lock.
func (w *worker) forgetAnswer() { w.answer = guardsAnswer{} }

// objectionOnSight spares Pinot the looks that could lead to nothing. Each table is
// still looked at first, and again from time to time, so that a brake does not hide what a guard has to say.
func (w *worker) objectionOnSight(request *policy.Request) policy.Objection {
	if !w.world.Includes(w.table) {
		return excluded
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	if request != nil || w.stopped() || !now.Before(w.answer.until) {
		return policy.Objection{}
	}
	c := policy.NewCase(facts.Unread(w.table, now), w.world.Settings().For(w.table), w.Window)
	c.Symptom = w.incident.Symptom()
	c.PastRepairs = w.attemptsAt(w.table, c.Symptom)
	c.Fleet = w.fleet(w.table)
	return policy.ObjectionWithoutLook(c, w.answer.faults, w.incident.Objection)
}
