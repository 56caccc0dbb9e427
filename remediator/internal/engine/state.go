package engine

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// A phase is what the remediator is doing about an incident.
//
//	             startObserving            startStep
//	open -> waiting ---------> observing ---------> repairing --+ startStep
//	         | ^ ^                |  ^                |  | ^----+
//	         | | +--- finish -----+  +---- revert ----+  |
//	         | +------------------ finish ---------------+
//	         +-- close --> closed
//
// takeOver goes from waiting to repairing, for a step that an earlier process began.
type phase int

const (
	// waiting: nothing is under way. The incident has no Step, and its Outcome is that of the last attempt.
	waiting phase = iota
	// observing: the worker is looking at the table, and has not changed it. The incident has no Step.
	// Its Outcome stays that of the last attempt, so that a refusal does not flicker at each notification.
	observing
	// repairing: an intent has been written down, and Pinot may have been changed. The incident has a Step,
	// and its Outcome is Repairing. It counts towards max_concurrent, and only it outlives a restart.
	repairing
	// closed: the incident has its Closed time, no Step and no worker. It is never opened again.
	closed
)

// A state is an incident and its phase.
// Only the methods here change the phase or the incident's Outcome and Closed, or begin and end its Step.
type state struct {
	incident *journal.Incident
	phase    phase
	// started is when the latest attempt began, and requested says whether a person asked for it.
	started   time.Time
	requested bool
	// request is set while this process works on a person's.
	request *policy.Request
}

func (s *state) busy() bool { return s.phase == observing || s.phase == repairing }

func (s *state) startObserving() {
	s.phase = observing
	s.started = time.Now()
	s.requested = false
}

// startRequest is startObserving for a person, who follows the Outcome to see when the work has ended.
func (s *state) startRequest(request *policy.Request) {
	s.startObserving()
	s.request = request
	s.requested = true
	s.incident.AskedBy = request.By
	s.incident.SetSymptom(request.Symptom())
	s.incident.Outcome = journal.Observing
	s.incident.Objection = policy.Objection{}
}

// startStep notes the intent to take an action. The first step of an attempt clears what the last attempt left.
func (s *state) startStep(step *journal.Step) {
	i := s.incident
	if s.phase != repairing {
		i.Rehearsed = false
		i.Actions = nil
		i.Calls = nil
		i.Proof = ""
		i.RowsBefore = nil
		i.RowsAfter = nil
	}
	s.phase = repairing
	step.Requested = s.requested
	i.Outcome = journal.Repairing
	i.Objection = policy.Objection{}
	i.Step = step
	i.Actions = append(slices.Clone(i.Actions), step.Action)
}

// revert goes back to the state before some work that has changed nothing. The timeline keeps its lines.
func (s *state) revert(before state, incident journal.Incident) {
	i := s.incident
	if i.Step != nil {
		forgetLastAction(i)
	}
	*s = before
	i.Step = incident.Step
	i.Outcome = incident.Outcome
	i.Objection = incident.Objection
	i.AskedBy = incident.AskedBy
	i.SetSymptom(incident.Symptom())
}

// forgetLastAction is for one that was not carried out, so that it gets no credit for the cure.
func forgetLastAction(i *journal.Incident) { i.Actions = i.Actions[:len(i.Actions)-1] }

// takeOver goes on with a step that the journal shows unfinished.
func (s *state) takeOver() {
	s.phase = repairing
	s.requested = s.incident.Step.Requested
}

// finish ends an attempt. The incident stays open until close.
func (s *state) finish(outcome journal.Outcome, objection policy.Objection, now time.Time) {
	s.dropAttempt()
	s.incident.Outcome = outcome
	s.incident.Objection = objection
	s.incident.Decided = now
}

// dropAttempt ends an attempt that has nothing to add to the Outcome.
func (s *state) dropAttempt() {
	s.phase = waiting
	s.request = nil
	s.incident.Step = nil
}

// An ending says whether the table was seen to be well when its incident was closed.
type ending bool

const (
	recovered    ending = true
	notRecovered ending = false
)

func (s *state) close(how ending, now time.Time) {
	s.phase = closed
	if s.incident.Busy() { // it was never looked at
		s.incident.Outcome = journal.NotStalled
	}
	s.incident.Closed = now
	s.incident.Recovered = bool(how)
	if how == recovered {
		markRecovered(s.incident, s.incident.Unrecovered(), now)
	}
}
