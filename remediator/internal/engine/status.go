package engine

import (
	"cmp"
	"maps"
	"slices"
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
}

// HoldOf returns the hold that keeps a table from being repaired for longest, or nil.
func (s Status) HoldOf(table string) *policy.Hold {
	var holds []policy.Hold
	for _, hold := range s.Holds {
		holds = append(holds, hold.Hold)
	}
	return holdOf(holds, table)
}

// Status returns the state of the gates and brakes, and of the work in hand. It asks Pinot nothing.
func (e *Engine) Status() Status {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.status()
}

func (e *Engine) status() Status {
	now := time.Now()
	s := Status{
		Controllers:      e.Controllers,
		Live:             e.Live(),
		DryRunTables:     e.dryRunTables(),
		Off:              e.world.Off(),
		IgnoredOverrides: e.ignoredOverrides,
		AutoRemediate:    e.AutoRemediate,
		DryRun:           e.DryRun,
		Hold:             policy.LongestHold(e.brakes.Holds, now, func(h policy.Hold) bool { return h.Tables.IsZero() }),
		Holds:            e.holdsInForce(now),
		Storm:            e.stormStatus(now),
		Queue:            []string{},
		JournalWritable:  e.writeFailure == nil,
		Shortfalls:       maps.Clone(e.brakes.Shortfalls),
		RestartsStopped:  e.brakes.RestartsStopped,
		Open:             []OpenIncident{},
		Pinot:            e.pinot,
		Controls:         append([]journal.Control{}, e.brakes.Controls...),
	}
	s.Unmatched = e.unmatched(s.Holds)
	slices.Reverse(s.Controls)
	if e.batch != nil && e.batch.Ended.IsZero() {
		s.HealAll = new(e.batch.clone())
	}
	if e.brakes.Storm.IsOn(now) {
		s.StormUntil = e.brakes.Storm.Until
	}
	for _, w := range e.queue(now) {
		s.Queue = append(s.Queue, w.table)
	}
	for _, w := range e.workers {
		if w.phase == repairing {
			s.Repairing++
		}
		s.Open = append(s.Open, outline(*w.incident))
	}
	slices.SortFunc(s.Open, func(a, b OpenIncident) int { return cmp.Compare(a.ID, b.ID) })
	return s
}

func outline(i journal.Incident) OpenIncident {
	return OpenIncident{
		ID:         i.ID,
		Table:      i.Table,
		Began:      i.Began,
		Outcome:    i.Result(),
		Refusal:    i.Refusal,
		Cause:      i.Cause,
		Partitions: i.Unrecovered(),
	}
}

func (e *Engine) holdsInForce(now time.Time) []HoldStatus {
	holds := []HoldStatus{}
	for _, hold := range e.brakes.Holds {
		if !hold.InForce(now) {
			continue
		}
		status := HoldStatus{Hold: hold}
		if !hold.Tables.IsZero() {
			status.Covers = e.knownTables(hold.Tables)
		}
		holds = append(holds, status)
	}
	return holds
}

func (e *Engine) stormStatus(now time.Time) StormStatus {
	storm := e.brakes.Storm
	status := StormStatus{Phase: storm.Phase(now), Tables: storm.Tables}
	if status.Phase != policy.StormOn {
		status.Width = e.fleet("").Width()
	}
	return status
}
