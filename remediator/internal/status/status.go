// Package status has what the API, the page and the commands say of the remediator itself. It does no I/O.
package status

import (
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// Status is the state of the gates and brakes, and of the work in hand.
type Status struct {
	Controllers []string `json:"controllers"`
	// Live means that both gates are open: AutoRemediate is set, and DryRun is not.
	Live          bool `json:"live"`
	AutoRemediate bool `json:"auto_remediate"`
	DryRun        bool `json:"dry_run"`
	// DryRunTables has the known tables that the config keeps in dry run, whatever the gates say.
	DryRunTables []string `json:"dry_run_tables,omitempty"`
	Off          []Off    `json:"off"`
	// Unmatched and IgnoredOverrides have the settings that do nothing.
	Unmatched        []config.Unmatched `json:"unmatched"`
	IgnoredOverrides []string           `json:"ignored_overrides,omitempty"`
	// Hold is the hold of all tables that ends last. Holds has every hold in force.
	Hold  *policy.Hold `json:"hold,omitempty"`
	Holds []HoldStatus `json:"holds"`
	// StormUntil is zero unless the storm brake is on.
	StormUntil time.Time   `json:"storm_until,omitzero"`
	Storm      StormStatus `json:"storm"`
	Repairing  int         `json:"repairing"`
	// Queue has the tables that wait for their repair, in order.
	Queue           []string `json:"queue"`
	JournalWritable bool     `json:"journal_writable"`
	// Shortfalls has the tables that are stopped because a repair lost rows.
	Shortfalls map[string]policy.Shortfall `json:"shortfalls,omitempty"`
	Open       []OpenIncident              `json:"open_incidents"` // oldest first
	Pinot      PinotView                   `json:"pinot"`
	Controls   []journal.Control           `json:"controls"` // newest first
	// RestartsStopped is set while a server that did not come back stops all restarts.
	RestartsStopped *policy.RestartFailure `json:"restarts_stopped,omitempty"`
	// HealAll is set while a heal --all runs.
	HealAll *Batch `json:"heal_all,omitempty"`
}

// A HoldStatus is a hold in force.
type HoldStatus struct {
	policy.Hold
	// Covers has the known tables that match. It is empty for a hold of all tables.
	Covers []string `json:"covers,omitempty"`
}

// A PinotView is what came of asking a controller for its tables.
type PinotView struct {
	// Checked is when it was last asked. It is zero until then, and Reachable then says nothing.
	Checked   time.Time `json:"checked,omitzero"`
	Reachable bool      `json:"reachable"`
	// Overdue means that the last question was answered, and that the answer to the next should have come by now.
	Overdue bool `json:"overdue,omitempty"`
	// Failure is why the last answer was missing, or incomplete.
	Failure string `json:"failure,omitempty"`
	// Answered is when a controller last answered, and Tables counts those of its tables that the filters let through.
	Answered time.Time `json:"answered,omitzero"`
	Tables   int       `json:"tables"`
}

// A service asks for the tables at least every AskPinotEvery. A request to a controller that hangs takes minutes to fail, with its retries.
const (
	AskPinotEvery = 10 * time.Second
	pinotPatience = AskPinotEvery + 15*time.Second
)

// At returns the view as it stands at a later time.
func (v PinotView) At(now time.Time) PinotView {
	v.Overdue = v.Reachable && now.Sub(v.Answered) > pinotPatience
	return v
}

// IsSilent reports whether a question has failed, or waits too long for its answer.
func (v PinotView) IsSilent() bool { return v.Overdue || (!v.Checked.IsZero() && !v.Reachable) }

// StormStatus is how the storm brake stands.
type StormStatus struct {
	Phase policy.StormPhase `json:"phase"`
	// Tables is how many stalled together. It is 0 if that is not known.
	Tables int `json:"tables,omitempty"`
	// Width is how many tables may be repaired at once.
	Width int `json:"width"`
}

// An OpenIncident is the outline of an incident.
type OpenIncident struct {
	ID    uint64    `json:"id"`
	Table string    `json:"table"`
	Began time.Time `json:"began"`
	// Outcome is the incident's Result.
	Outcome    journal.Outcome `json:"outcome"`
	Refusal    policy.Refusal  `json:"refusal,omitempty"`
	Cause      health.Cause    `json:"cause,omitempty"`
	Partitions []int           `json:"partitions,omitempty"`
	// Copies marks one about the copies of finished segments.
	Copies bool `json:"copies,omitempty"`
	// HoldEnded means that it was refused for a hold that is no longer in force. A refusal stands until the next notification.
	HoldEnded bool `json:"hold_ended,omitempty"`

	// waits means that the remediator is at work on it, or will be without a person's help.
	waits bool
}

// NeedsPerson reports whether the remediator is neither at work on an incident, nor about to be.
func (s Status) NeedsPerson(i OpenIncident) bool {
	inHealAll := s.HealAll != nil && slices.Contains(s.HealAll.TablesIn(BatchWaiting), i.Table)
	return !i.waits && !inHealAll
}

func (s Status) holds() (holds []policy.Hold) {
	for _, hold := range s.Holds {
		holds = append(holds, hold.Hold)
	}
	return holds
}

// HoldOf returns the hold that keeps a table from being repaired for longest, or nil.
func (s Status) HoldOf(table string) *policy.Hold {
	return policy.LongestHold(s.holds(), time.Now(), func(h policy.Hold) bool { return h.Tables.Match(table) })
}

// Outline returns that of an open incident, under the holds of the status.
func (s Status) Outline(i journal.Incident) OpenIncident { return Outline(i, s.holds()) }

// Outline returns the outline of an open incident. holds are those in force.
func Outline(i journal.Incident, holds []policy.Hold) OpenIncident {
	// A restart is refused for the hold of another table too, which the refusal then names.
	isInTheWay := func(h policy.Hold) bool { return h.Tables.Match(i.Table) || strings.Contains(i.Detail, h.Words()) }
	holdEnded := i.Refusal == policy.OnHold && !slices.ContainsFunc(holds, isInTheWay)
	hasTurnComing := (i.Refusal.Queues() || holdEnded) && i.Result() != journal.Failed
	return OpenIncident{
		ID:         i.ID,
		Table:      i.Table,
		Began:      i.Began,
		Outcome:    i.Result(),
		Refusal:    i.Refusal,
		Cause:      i.Cause,
		Partitions: i.Unrecovered(),
		Copies:     i.Copies,
		HoldEnded:  holdEnded,
		waits:      i.Busy() || hasTurnComing || i.PartOf != 0 || i.HealedInPart(),
	}
}
