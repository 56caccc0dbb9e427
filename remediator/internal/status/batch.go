package status

import (
	"fmt"
	"strings"
	"time"
)

// A Batch is the work of one heal --all. It lives in memory: a restart starts none of its tables.
type Batch struct {
	Started time.Time `json:"started,omitzero"`
	By      string    `json:"by,omitempty"`
	// Ended is zero while it runs.
	Ended  time.Time    `json:"ended,omitzero"`
	Tables []BatchTable `json:"tables"`
}

// A BatchTable is one table's part in a Batch.
type BatchTable struct {
	Table    string     `json:"table"`
	State    BatchState `json:"state"`
	Incident uint64     `json:"incident,omitempty"`
	// Detail is a sentence or two on how it ended.
	Detail string `json:"detail,omitempty"`
}

// A BatchState is how a table of a Batch stands.
type BatchState string

// The states. A table ends in any but the first two.
const (
	BatchWaiting      BatchState = "waiting"
	BatchWorking      BatchState = "working"
	BatchHealed       BatchState = "healed"
	BatchHealedInPart BatchState = "healed_in_part"
	BatchRecovered    BatchState = "recovered" // before its turn came
	BatchFailed       BatchState = "failed"
	BatchRefused      BatchState = "refused"
	BatchNotStarted   BatchState = "not_started"
)

// BatchStates has every state, in the order in which people are told of them.
var BatchStates = []BatchState{BatchHealed, BatchHealedInPart, BatchRecovered, BatchFailed, BatchRefused, BatchNotStarted, BatchWorking, BatchWaiting}

// IsOver reports whether nothing more will be done about the table.
func (s BatchState) IsOver() bool { return s != BatchWaiting && s != BatchWorking }

// IsWell reports whether the table consumes again.
func (s BatchState) IsWell() bool { return s == BatchHealed || s == BatchRecovered }

// Words is the state for people.
func (s BatchState) Words() string { return strings.ReplaceAll(string(s), "_", " ") }

// Tally counts the tables by their state, in words.
func (b Batch) Tally() string {
	var parts []string
	for _, state := range BatchStates {
		if tables := b.TablesIn(state); len(tables) > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", len(tables), state.Words()))
		}
	}
	return strings.Join(parts, ", ")
}

// TablesIn returns the names of the tables in a state.
func (b Batch) TablesIn(state BatchState) []string {
	var names []string
	for _, t := range b.Tables {
		if t.State == state {
			names = append(names, t.Table)
		}
	}
	return names
}
