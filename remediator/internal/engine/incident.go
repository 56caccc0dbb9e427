package engine

import (
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// An openIncident is an incident, and what the engine knows of it that the journal does not. It is part of the fleet.
// Only its table, logger and jobs may be used without the lock.
type openIncident struct {
	table  string
	logger log.Logger
	// jobs has room for one. A job is sent only on leaving the phase waiting, and ends by returning to it.
	jobs chan job

	state
	queueState
	serverRole
	answer guardsAnswer
	// inStorm means that the incident's news goes out with that of a storm's other tables.
	inStorm bool
	// looked means that an attempt has watched the table to the end.
	looked bool
	// partitionsUntold means that a partition has failed since the last notice.
	partitionsUntold bool
}

// A job is an attempt for the worker to make. The zero value is one for a notification.
type job struct {
	request *policy.Request
	// unfinished asks it to finish the incident's step.
	unfinished bool
}

// A guardsAnswer says what the incident's refusal rests on. The zero value has the guards asked at the next attempt.
type guardsAnswer struct {
	faults []policy.Fault
	until  time.Time
}

// forgetAnswer is for when the table, or what is asked of it, has changed.
func (o *openIncident) forgetAnswer() { o.answer = guardsAnswer{} }

// announce puts the outcome into the timeline and the log.
func (o *openIncident) announce() {
	i := o.incident
	i.Add(i.Decided, journal.OutcomeEvent, i.Account())
	severity := level.Info
	if i.Outcome == journal.Failed || i.Outcome == journal.Refused {
		severity = level.Warn
	}
	severity(o.logger).Log("msg", i.Account(), "outcome", i.Outcome, "cause", i.Cause, "refusal", i.Refusal)
}
