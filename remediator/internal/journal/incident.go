package journal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/pausenote"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// An Outcome is what came of the latest look at an incident.
type Outcome string

// The outcomes.
const (
	Observing  Outcome = "observing"
	Repairing  Outcome = "repairing"
	Healed     Outcome = "healed"
	Failed     Outcome = "failed"
	Refused    Outcome = "refused"
	DryRun     Outcome = "dry_run"
	NotStalled Outcome = "not_stalled"
	Done       Outcome = "done" // of a Task
)

// An Incident is one table's trouble, from the first notification until the table consumes again.
// This is both the stored form and that of the JSON API.
type Incident struct {
	ID    uint64 `json:"id"`
	Table string `json:"table"`
	// Freshness marks an incident about a table that moves, but is too far behind.
	Freshness bool `json:"freshness,omitempty"`
	// Copies marks an incident about the copies of finished segments.
	Copies bool `json:"copies,omitempty"`
	// Task names a change that a person asked for and that is no repair, such as freshness setup.
	Task string `json:"task,omitempty"`
	// Began is when the stall began, as far as is known. Opened is when we were told.
	Began  time.Time `json:"began"`
	Opened time.Time `json:"opened"`
	// Closed is zero while the incident is open. Recovered says whether the table was then seen consuming.
	Closed    time.Time `json:"closed,omitzero"`
	Recovered bool      `json:"recovered"`

	Notifications int       `json:"notifications"`
	LastNotified  time.Time `json:"last_notified,omitzero"`

	// AskedBy is the person who last asked for a repair.
	AskedBy string `json:"asked_by,omitempty"`

	// EchoOf is set if the incident found nothing wrong, and its alert was a late one of that earlier incident.
	EchoOf uint64 `json:"echo_of,omitempty"`
	// Partitions has each that was seen in trouble, by number.
	Partitions []Partition `json:"partitions,omitempty"`
	// Attempts has those that have ended, oldest first.
	Attempts []Attempt `json:"attempts,omitempty"`

	// Outcome is that of the latest attempt. Result is the one to show to people.
	Outcome Outcome      `json:"outcome"`
	Decided time.Time    `json:"decided,omitzero"`
	Cause   health.Cause `json:"cause,omitempty"`
	policy.Objection
	// Actions and Calls are those of the latest repair. If Rehearsed, it was a dry run, and none was made.
	Rehearsed  bool            `json:"rehearsed,omitempty"`
	Actions    []policy.Action `json:"actions,omitempty"`
	Calls      []string        `json:"calls,omitempty"`
	Proof      string          `json:"proof,omitempty"`
	RowsBefore *int64          `json:"rows_before,omitempty"`
	RowsAfter  *int64          `json:"rows_after,omitempty"`
	// Losses is what the table lacks since a repair: records that a person gave up, or that the stream had already deleted.
	Losses []policy.Loss `json:"losses,omitempty"`
	// DroppedGaps has the gaps that it left unfilled, once the ledger no longer has them.
	DroppedGaps []Gap `json:"dropped_gaps,omitempty"`

	// Step is the action under way. It is written before the call, so that a restart can finish the work.
	Step     *Step   `json:"step,omitempty"`
	Timeline []Event `json:"timeline"`
}

// A Step is the intent to take an action.
type Step struct {
	Action policy.Action `json:"action"`
	Goals  []policy.Goal `json:"goals"`
	// Baselines is what the replicas held before, and must hold afterwards.
	Baselines []policy.Baseline `json:"holdings,omitempty"`
	// Pause is set for as long as a pause of ours may be on the table.
	Pause *pausenote.Note `json:"pause,omitempty"`
	// Resuming means that our pause or auto reset was seen on the table, and that its undo has been, or was about to be, sent.
	Resuming bool `json:"resuming,omitempty"`
	// AutoReset is set for as long as a skip of ours may have Pinot's offset auto reset on.
	AutoReset *pausenote.Note `json:"auto_reset,omitempty"`
	// Restart is set if the action restarts a server.
	Restart *PendingRestart `json:"restart,omitempty"`
	// Requested means that a person asked for the repair.
	Requested bool `json:"requested,omitempty"`
}

// A PendingRestart is what it takes to prove a restart, in this process or a later one. It is never grounds for sending one again.
type PendingRestart struct {
	policy.ServerGoal
	Started time.Time `json:"started"`
}

// OnlyPrepares reports whether the step is a restart that cures nothing by itself, and clears the way for a later one.
func (s Step) OnlyPrepares() bool { return s.Restart != nil && len(s.Goals) == 0 }

// ToUndo returns the note on what the step may have left on the table, or nil.
func (s Step) ToUndo() *pausenote.Note { return cmp.Or(s.Pause, s.AutoReset) }

// Temporary says which setting ToUndo is the note of.
func (s Step) Temporary() policy.Temporary {
	switch {
	case s.Pause != nil:
		return policy.Pause
	case s.AutoReset != nil:
		return policy.AutoReset
	}
	return policy.NothingToUndo
}

// SetToUndo notes that the action's temporary setting, if it has one, may be on the table.
func (s *Step) SetToUndo(note pausenote.Note) {
	switch s.Action.Temporary() {
	case policy.Pause:
		s.Pause = &note
	case policy.AutoReset:
		s.AutoReset = &note
	}
}

// SetUndone notes that nothing of ours is on the table any more.
func (s *Step) SetUndone() {
	s.Pause = nil
	s.AutoReset = nil
}

// Open reports whether the incident has not been closed.
func (i Incident) Open() bool { return i.Closed.IsZero() }

// Busy reports whether the remediator is at work on the incident.
func (i Incident) Busy() bool { return i.Outcome == Observing || i.Outcome == Repairing }

// BelongsToAnother reports whether the incident adds nothing to another: its alert was a late one, or its fault is that one's server's.
func (i Incident) BelongsToAnother() bool {
	return i.EchoOf != 0 || (i.PartOf != 0 && len(i.Actions) == 0)
}

// Symptom is what the incident is about.
func (i Incident) Symptom() policy.Symptom {
	switch {
	case i.Freshness:
		return policy.Lag
	case i.Copies:
		return policy.Copies
	}
	return policy.Stall
}

// SetSymptom changes what the incident is about.
func (i *Incident) SetSymptom(symptom policy.Symptom) {
	i.Freshness = symptom == policy.Lag
	i.Copies = symptom == policy.Copies
}

// Lasted is how long the stall went on, or has so far. For an incident that was healed, it is the time to heal.
func (i Incident) Lasted(now time.Time) time.Duration {
	if !i.Open() {
		now = i.Closed
	}
	return now.Sub(i.Began)
}

// Account says in a sentence or two how the incident stands.
func (i Incident) Account() string {
	account := i.standing()
	if i.Outcome == Refused && i.Rehearsed && i.Refusal.Passes() {
		account += " A dry run found that a repair would send " + strings.Join(i.Calls, ", then ")
	}
	if failure := i.StandingFailure(); i.Result() != i.Outcome {
		account = "The last repair failed. " + failure.Detail + " Since then: " + account
	}
	if i.HealedInPart() {
		account += " Still stalled: partition " + cli.Names(cli.Numbers(i.Unrecovered())) + "."
	}
	for _, loss := range i.Losses {
		account += " Lost: " + loss.Words() + "."
	}
	return account
}

func (i Incident) standing() string {
	var actions []string
	for _, action := range i.Actions {
		actions = append(actions, action.String())
	}
	switch i.Outcome {
	case Observing:
		if i.Task != "" {
			return "Carrying out " + i.Task + "."
		}
		return "Looking at the table."
	case Done:
		return "Carried out " + i.Task + "."
	case Repairing:
		return "Repairing: " + strings.Join(actions, ", then ") + "." + i.replayNote()
	case Healed:
		return "Healed by " + strings.Join(actions, ", then ") + "."
	case DryRun:
		return "Dry run: nothing was changed. A live run would send " + strings.Join(i.Calls, ", then ")
	case Refused:
		return "Refused (" + string(i.Refusal) + "). " + i.Detail
	case Failed:
		return "Failed. " + i.Detail
	}
	if i.EchoOf != 0 {
		return fmt.Sprintf("This was a late alert of incident %d. %s", i.EchoOf, cmp.Or(i.Detail, i.Symptom().Wording().Missing))
	}
	return cmp.Or(i.Detail, i.Symptom().Wording().Missing)
}

func (i Incident) replayNote() string {
	if i.Step == nil || i.Step.Action.Partial == nil {
		return ""
	}
	return " " + i.Step.Action.Partial.Words()
}

// RecoveryNote follows the news that a table is well again, though no repair of ours has healed it. It begins with a space.
func (i Incident) RecoveryNote() string {
	const byItself = " Pinot recovered by itself, or with a person's help."
	if len(i.Actions) > 0 && !i.Rehearsed {
		return " Nothing proves that the repair did that." + i.BrokenServerNote()
	}
	return byItself + i.BrokenServerNote()
}

// BrokenServerNote is for an incident that no repair has healed. A peer's commit ends the stall of a dead consumer, and mends nothing.
func (i Incident) BrokenServerNote() string {
	for _, p := range i.Partitions {
		if p.DeadConsumer != "" {
			return " The server whose consumer died may still be broken, and fail its next build too (" + p.DeadConsumer + "). " + health.ConsumerDead.Explain().NextStep
		}
	}
	return ""
}

// An EventKind sorts the entries of a timeline.
type EventKind string

// The kinds of event.
const (
	AlertEvent    EventKind = "alert"
	EvidenceEvent EventKind = "evidence"
	CallEvent     EventKind = "call"
	NoteEvent     EventKind = "note"
	ProofEvent    EventKind = "proof"
	OutcomeEvent  EventKind = "outcome"
)

// An Event is one entry of a timeline. Seq counts from 1, and has gaps where entries were dropped.
type Event struct {
	Seq  int       `json:"seq"`
	Time time.Time `json:"time"`
	Kind EventKind `json:"kind"`
	Text string    `json:"text"`
}

const (
	maxEvents  = 200
	keptAtHead = 50
)

// Add appends an event. A timeline that is full loses the middle, and keeps how it began and how it stands.
func (i *Incident) Add(now time.Time, kind EventKind, text string) {
	seq := 1
	if n := len(i.Timeline); n > 0 {
		seq = i.Timeline[n-1].Seq + 1
	}
	i.Timeline = append(slices.Clone(i.Timeline), Event{seq, now, kind, text}) // copies of the incident share the old one
	if len(i.Timeline) > maxEvents {
		i.Timeline = slices.Delete(i.Timeline, keptAtHead, keptAtHead+1)
	}
}
