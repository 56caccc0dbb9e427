package journal

import (
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
)

const maxControls = 100

// Brakes is the state of the brakes. It is kept apart from the incidents, so that trimming the history restores no budget.
type Brakes struct {
	// Holds may have some that have expired.
	Holds []policy.Hold     `json:"holds,omitempty"`
	Storm policy.StormBrake `json:"storm"`
	// StormEnded is when a person last ended a storm. Stalls that were reported before count towards no other.
	StormEnded  time.Time                      `json:"storm_ended,omitzero"`
	PastRepairs map[string][]policy.PastRepair `json:"attempts,omitempty"` // by table
	// Shortfalls has the tables that are stopped because a repair lost rows.
	Shortfalls map[string]policy.Shortfall `json:"shortfalls,omitempty"`
	Controls   []Control                   `json:"controls,omitempty"` // oldest first
	// Restarts has the recent ones that were unattended. RestartsStopped is set while one that failed stops all others.
	Restarts        []policy.PastRestart   `json:"restarts,omitempty"`
	RestartsStopped *policy.RestartFailure `json:"restarts_stopped,omitempty"`
	// LastID is the highest id that an incident had when it was dropped.
	LastID uint64 `json:"last_id,omitempty"`
}

// A Control is the record of a command that steers the remediator, or of its end.
type Control struct {
	Time time.Time   `json:"time"`
	Kind ControlKind `json:"kind"`
	// By is the name that the person gave. Nothing checks it.
	By   string `json:"by,omitempty"`
	Text string `json:"text"`
}

// A ControlKind sorts the records of commands.
type ControlKind string

// The kinds of control.
const (
	HoldControl         ControlKind = "hold"
	ReleaseControl      ControlKind = "release"
	HoldExpiredControl  ControlKind = "hold_expired"
	StormControl        ControlKind = "release_storm"
	AckControl          ControlKind = "ack"
	HealAllControl      ControlKind = "heal_all"
	HealAllEndedControl ControlKind = "heal_all_ended"
)

// AddControl appends a record, and drops the oldest of too many.
func (b *Brakes) AddControl(c Control) {
	kept := b.Controls[max(0, len(b.Controls)+1-maxControls):]
	b.Controls = append(slices.Clone(kept), c) // clones share the old ones
}

// Clone returns brakes that can be changed without changing these. Its maps are never nil.
func (b Brakes) Clone() Brakes {
	repairs := map[string][]policy.PastRepair{}
	for table, list := range b.PastRepairs {
		repairs[table] = slices.Clone(list)
	}
	b.PastRepairs = repairs
	shortfalls := map[string]policy.Shortfall{}
	maps.Copy(shortfalls, b.Shortfalls)
	b.Shortfalls = shortfalls
	b.Holds = slices.Clone(b.Holds)
	b.Restarts = slices.Clone(b.Restarts)
	return b
}
